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
	// Sign is "-" for what is deleted, "!" for what is replaced, "+" for what is created or gains
	// permissions, "~" for other updates and "=" for what is not written.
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
	// Changes has the positions in the plan.
	Changes []int
	Rank    Rank
}

// Text joins the facts, the texts that were chosen for the first details, a count of the rest, and the outcome.
func (l Line) Text(details []string) string {
	named := list(details)
	switch left := len(l.Details) - len(details); {
	case left > 0 && len(details)+len(l.Facts) > 0:
		named = joinSet(", ", named, Count(left, "more field"))
	case left > 0:
		named = Count(left, "field")
	}
	text := strings.Join(l.Facts, "; ")
	if len(details) == 0 {
		text = joinSet(", ", text, named)
	} else {
		text = joinSet("; ", text, named)
	}
	return joinSet("   ", text, l.Outcome)
}

// joinSet leaves out the separator if either text is empty.
func joinSet(separator, a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + separator + b
}

// Rank orders lines, the gravest first.
type Rank int

// The ranks.
const (
	Destructive Rank = iota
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
		line := e.line()
		signature := fmt.Sprint(line.Sign, line.Facts, line.Details, line.Outcome, e.podsSignature())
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
	for i := range lines {
		lines[i].name(all, namespace)
	}
	slices.SortStableFunc(lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(len(a.Names), len(b.Names)), cmp.Compare(a.Subject, b.Subject))
	})
	return lines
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
	Delete:          {"-", "deleted"},
	Orphan:          {"=", "leaves the app, and stays on the cluster"},
	Skip:            {"=", "differs, and is not updated"},
	Exists:          {"=", "awaited until something else creates it"},
}

func (e Effects) line() Line {
	words := actionWords[e.Action]
	line := Line{Sign: words.sign, Facts: e.facts(), Rank: e.rank()}
	switch {
	case words.fact != "":
		line.Facts = slices.Insert(line.Facts, 0, words.fact)
	case e.Action == Update && len(e.Gained) > 0:
		line.Sign = "+"
	}
	if len(e.Stale) > 0 {
		line.Outcome = StaleText(e.Stale)
	}
	if line.Rank == MetadataOnly {
		line.Facts = []string{onlyMetadata(e.Rest)}
		return line
	}
	counts, added := e.Schema.details()
	line.Facts = append(line.Facts, counts...)
	line.Details = added
	for _, field := range slices.SortedStableFunc(slices.Values(e.Rest), func(a, b treediff.Field) int { return dullness(a) - dullness(b) }) {
		if e.Schema == nil || dullness(field) == 0 {
			line.Details = append(line.Details, detailOf(field))
		}
	}
	return line
}

// dullness puts labels and annotations after the fields that do something.
func dullness(field treediff.Field) int {
	switch field.Path.FromEnd(1) {
	case "labels":
		return 2
	case "annotations":
		return 1
	}
	return 0
}

func isMetadata(field treediff.Field) bool {
	return len(field.Path) == 3 && field.Path.HasPrefix("metadata") && dullness(field) > 0
}

// onlyMetadata names the keys. It gives the values of annotations too, as controllers act on those.
func onlyMetadata(fields []treediff.Field) string {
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
	return "only " + strings.Join(slices.Concat(named("label", labels), named("annotation", annotations)), " and ")
}

func (e Effects) rank() Rank {
	switch {
	case e.Action.Destroys():
		return Destructive
	case e.Pods != nil && e.Pods.Downtime != "":
		return Downtime
	case e.Pods != nil:
		return Restart
	case len(e.Stale) > 0:
		return Stale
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
			pods = Pods{pods.Restarted + e.Pods.Restarted, pods.Stopped + e.Pods.Stopped, pods.AtMost || e.Pods.AtMost, e.Pods.Downtime, e.Pods.Remark}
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

// Headline answers a reviewer's first questions, in a sentence each.
func Headline(all []Effects) []string {
	actions := map[Action]int{}
	var restarted, stopped int64
	var workloads, perhaps int
	var down []string
	for _, e := range all {
		actions[e.Action]++
		if e.Pods == nil {
			continue
		}
		restarted += e.Pods.Restarted
		stopped += e.Pods.Stopped
		if e.Pods.Restarted > 0 {
			workloads++
		}
		if e.Pods.Remark == operatorRemark {
			perhaps++
		}
		if e.Pods.Downtime != "" {
			down = append(down, Name(e.Ref))
		}
	}
	sentences := []string{destruction(actions)}
	switch {
	case restarted > 0:
		sentences = append(sentences, fmt.Sprintf("Restarts %s of %s.", Count(restarted, "Pod"), Count(workloads, "workload")))
	case perhaps == 0:
		sentences = append(sentences, "No Pod restarts.")
	}
	if perhaps > 0 {
		sentences = append(sentences, fmt.Sprintf("Operators may restart the Pods of %s.", Count(perhaps, "custom resource")))
	}
	if stopped > 0 {
		sentences = append(sentences, fmt.Sprintf("Stops %s.", Count(stopped, "Pod")))
	}
	if len(down) > 0 {
		sentences = append(sentences, "Downtime for "+list(resource.Abridge(down, 5))+".")
	}
	return sentences
}

func destruction(actions map[Action]int) string {
	var parts []string
	for _, part := range []struct {
		verb   string
		action Action
	}{{"destroys", Delete}, {"replaces", Replace}, {"may replace", UpdateOrReplace}} {
		if actions[part.action] > 0 {
			parts = append(parts, part.verb+" "+Count(actions[part.action], "resource"))
		}
	}
	if len(parts) == 0 {
		return "Nothing is destroyed or replaced."
	}
	text := list(parts)
	return strings.ToUpper(text[:1]) + text[1:] + "."
}
