package consequence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/treediff"
)

// Line is one change, or the same change to several resources, in words. Its texts are not escaped.
type Line struct {
	// Sign is "-" for what is deleted, "!" for what is replaced or rejected, "+" for what is created or
	// gains permissions, "~" for other updates and "=" for what is not written.
	Sign string
	// Subject is like "deployment/web" or "55 resources".
	Subject string
	// Facts are to be shown whole. Details are shown as far as there is room, and the rest counted.
	Facts   []string
	Details []Detail
	// Names has the resources of a line that stands for several.
	Names []string
	// Outcome is what becomes of running Pods.
	Outcome string
	// Changes has the positions in the plan, in the order of Names. The second runs of hooks follow.
	Changes []int
	Rank    Rank
}

// Phrases returns the facts, the texts that were chosen for the first details, and a count of the
// rest. Each ends in the punctuation that joins it to the next.
func (l Line) Phrases(details []string) []string {
	phrases := slices.Concat(l.Facts, details)
	switch left := l.Details[len(details):]; {
	case len(left) > 0 && len(phrases) > 0:
		phrases = append(phrases, countText(left, "more field"))
	case len(left) > 0:
		phrases = append(phrases, countText(left, "field"))
	}
	for i := range len(phrases) - 1 {
		if i < len(l.Facts) && (i+1 < len(l.Facts)+len(details) || strings.Contains(phrases[i], ",")) {
			phrases[i] += ";"
		} else {
			phrases[i] += ","
		}
	}
	return phrases
}

// MainDetails returns the first details, up to the labels and annotations unless the line has nothing else.
func (l Line) MainDetails() []Detail {
	end := slices.IndexFunc(l.Details, func(detail Detail) bool { return detail.interest >= annotation })
	if end < 0 || end+len(l.Facts) == 0 {
		return l.Details
	}
	return l.Details[:end]
}

// FullTexts returns each detail with its values.
func FullTexts(details []Detail) []string {
	texts := make([]string, len(details))
	for i, detail := range details {
		texts[i] = detail.Full
	}
	return texts
}

// Rank orders lines, the gravest first.
type Rank int

// The ranks.
const (
	Rejected Rank = iota
	DataLoss
	Destructive
	Downtime
	Restart
	Stale
	Access
	Sized
	Definition
	Other
	MetadataOnly
)

// Lines words the effects, the gravest first. It leaves out a resource's namespace if it is that one.
func Lines(all []Effects, namespace string) []Line {
	var lines []Line
	position := map[string]int{}
	for at, e := range all {
		if e.Repeated {
			continue
		}
		line := e.line()
		signature := fmt.Sprint(line.Rank, line.Sign, line.Facts, line.Details, line.Outcome, e.podsSignature())
		if e.Action != Update {
			signature += e.Ref.Kind
		}
		if _, found := position[signature]; !found {
			position[signature] = len(lines)
			lines = append(lines, line)
		}
		same := &lines[position[signature]]
		same.Changes = append(same.Changes, at)
	}
	lines = joinTextEdits(lines, all)
	for i := range lines {
		lines[i].name(all, namespace)
	}
	addRepeats(lines, all)
	slices.SortStableFunc(lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(len(a.Names), len(b.Names)), cmp.Compare(a.Subject, b.Subject))
	})
	return lines
}

// addRepeats lets the line of a hook's first run stand for its second too.
func addRepeats(lines []Line, all []Effects) {
	repeats := map[resource.Ref][]int{}
	for at, e := range all {
		if e.Repeated {
			repeats[e.Ref] = append(repeats[e.Ref], at)
		}
	}
	for i, line := range lines {
		for _, at := range line.Changes {
			lines[i].Changes = append(lines[i].Changes, repeats[all[at].Ref]...)
			delete(repeats, all[at].Ref)
		}
	}
}

// joinTextEdits makes one line of many ConfigMaps, such as dashboards, in which only texts change that no line could show.
func joinTextEdits(lines []Line, all []Effects) []Line {
	const many = 8
	joined := Line{Sign: "~", Rank: Other}
	var others []Line
	for _, line := range lines {
		if line.Rank == Other && all[line.Changes[0]].onlyEditsTexts() {
			joined.Changes = append(joined.Changes, line.Changes...)
		} else {
			others = append(others, line)
		}
	}
	if len(lines)-len(others) < many {
		return lines
	}
	var texts, labels []treediff.Field
	for _, at := range joined.Changes {
		for _, field := range all[at].Rest {
			if isMetadata(field) {
				labels = append(labels, field)
			} else {
				texts = append(texts, field)
			}
		}
	}
	joined.Facts = []string{Count(len(texts), "text") + " in data" + changedLines(texts...)}
	if len(labels) > 0 {
		joined.Facts = append(joined.Facts, metadataText(labels))
	}
	return append(others, joined)
}

func (e Effects) onlyEditsTexts() bool {
	other := func(field treediff.Field) bool {
		return !field.Path.HasPrefix("metadata", "labels") && (!field.Path.HasPrefix("data") || !isMultiline(field))
	}
	return e.Action == Update && e.Ref.Key().GroupKind == resource.ConfigMap && len(e.Rest) > 0 && !slices.ContainsFunc(e.Rest, other)
}

// UsualNamespace returns the namespace that most of the changes are in.
func UsualNamespace(all []Effects) string {
	counts := map[string]int{}
	usual := ""
	for _, e := range all {
		if e.Ref.Namespace == "" {
			continue
		}
		counts[e.Ref.Namespace]++
		if counts[e.Ref.Namespace] > counts[usual] {
			usual = e.Ref.Namespace
		}
	}
	return usual
}

// podsSignature is the same for effects on Pods whose counts can be added up.
func (e Effects) podsSignature() string {
	if e.Pods == nil {
		return ""
	}
	return fmt.Sprint(e.Pods.Restarted > 0, e.Pods.Stopped > 0, e.Pods.Downtime, e.Pods.Remark)
}

var actionWords = map[Action]struct{ sign, fact string }{
	Create:          {"+", ""},
	Update:          {"~", ""},
	Replace:         {"!", "deleted and created again"},
	UpdateOrReplace: {"!", "replaced if the update is rejected"},
	RunHook:         {"+", "runs as a Helm hook"},
	Delete:          {"-", "deleted"},
	Orphan:          {"=", "leaves the app, and stays on the cluster"},
	Skip:            {"=", "differs, and is not updated"},
	Exists:          {"=", "awaited until something else creates it"},
}

func (e Effects) line() Line {
	words := actionWords[e.Action]
	line := Line{Sign: words.sign, Facts: e.facts(), Rank: e.Rank()}
	switch {
	case words.fact != "":
		line.Facts = slices.Insert(line.Facts, 0, words.fact)
	case e.Action == Update && len(e.Gained) > 0:
		line.Sign = "+"
	}
	if e.Temporary && e.Action != RunHook {
		line.Facts = slices.Insert(line.Facts, 0, "exists only while the Helm hooks run")
	}
	if e.Rejection != "" {
		line.Sign = "!"
		line.Facts = slices.Insert(line.Facts, 0, "will be rejected: "+e.Rejection)
	}
	if len(e.Stale) > 0 {
		line.Outcome = StaleText(e.Stale)
	}
	if line.Rank == MetadataOnly {
		line.Facts = []string{"only " + metadataText(e.Rest)}
		return line
	}
	counts, added := e.Schema.details()
	line.Facts = append(line.Facts, counts...)
	line.Details = detailsOf(slices.DeleteFunc(slices.Clone(e.Rest), e.statesLevel), added)
	if e.Action == Update && len(line.Facts)+len(line.Details) == 0 {
		line.Facts = []string{"written with the values that it has already"}
	}
	return line
}

func isMetadata(field treediff.Field) bool {
	return len(field.Path) == 3 && field.Path.HasPrefix("metadata") && isLabelOrAnnotation(field)
}

// metadataText names the keys. It gives the values of annotations too, as controllers act on those.
func metadataText(fields []treediff.Field) string {
	var labels, annotations []string
	for _, field := range fields {
		key := field.Path.FromEnd(0)
		if field.Path.FromEnd(1) == "labels" {
			labels = append(labels, key)
		} else {
			annotations = append(annotations, strings.Replace(detailOf(field).Full, shortPath(field.Path), key, 1))
		}
	}
	named := func(noun string, keys []string) []string {
		if len(keys) > 1 {
			noun += "s"
		}
		return labelled("the "+noun+" ", resource.Abridge(keys, 6))
	}
	return strings.Join(slices.Concat(named("label", missingFrom(nil, labels)), named("annotation", annotations)), " and ")
}

// Rank returns how grave the change is.
func (e Effects) Rank() Rank {
	switch {
	case e.Rejection != "":
		return Rejected
	case e.destroysData:
		return DataLoss
	case e.Action.Destroys():
		return Destructive
	case e.Pods != nil && e.Pods.Downtime != "", len(e.Blocked) > 0:
		return Downtime
	case e.Pods != nil || e.Action == RunHook:
		return Restart
	case len(e.Stale) > 0:
		return Stale
	case e.Temporary:
		return Other
	case len(e.Gained)+len(e.Lost)+len(e.Bindings)+len(e.Exposed)+len(e.Unexposed)+len(e.Privileges) > 0:
		return Access
	case len(e.Images)+len(e.Sizes) > 0:
		return Sized
	case e.Schema != nil:
		return Definition
	case e.Action == Update && len(e.Rest) > 0 && !slices.ContainsFunc(e.Rest, func(f treediff.Field) bool { return !isMetadata(f) }):
		return MetadataOnly
	}
	return Other
}

// name fills in what depends on all the resources of a line.
func (l *Line) name(all []Effects, namespace string) {
	first := all[l.Changes[0]].Ref
	var pods Pods
	oneKind := true
	for _, at := range l.Changes {
		e := all[at]
		oneKind = oneKind && e.Ref.Kind == first.Kind
		if e.Pods != nil {
			pods.Restarted += e.Pods.Restarted
			pods.Stopped += e.Pods.Stopped
			pods.AtMost = pods.AtMost || e.Pods.AtMost
			pods.Downtime = e.Pods.Downtime
			pods.Remark = e.Pods.Remark
		}
	}
	l.Outcome += pods.String()
	if len(l.Changes) == 1 {
		l.Subject = Name(first) + placeOf(first, namespace)
		return
	}
	l.Subject = Count(len(l.Changes), "resource")
	if oneKind {
		l.Subject = fmt.Sprint(len(l.Changes), " ", plural(kindName(first)))
	}
	for _, at := range l.Changes {
		l.Names = append(l.Names, Name(all[at].Ref)+placeOf(all[at].Ref, namespace))
	}
}

func placeOf(ref resource.Ref, usual string) string {
	if ref.Namespace == "" || ref.Namespace == usual {
		return ""
	}
	return " in " + ref.Namespace
}

func plural(kind string) string {
	switch {
	case kind == "endpoints":
		return kind
	case strings.HasSuffix(kind, "s"):
		return kind + "es"
	case strings.HasSuffix(kind, "y") && !strings.HasSuffix(kind, "ay"):
		return strings.TrimSuffix(kind, "y") + "ies"
	}
	return kind + "s"
}
