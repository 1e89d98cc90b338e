package consequence

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Count returns "1 Pod" or "2 Pods".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Name returns "deployment/web".
func Name(ref resource.Ref) string { return kindName(ref) + "/" + ref.Name }

func names(refs []resource.Ref) []string {
	texts := make([]string, len(refs))
	for i, ref := range refs {
		texts[i] = Name(ref)
	}
	return texts
}

func kindName(ref resource.Ref) string {
	if ref.Key().GroupKind == resource.CRD {
		return "crd"
	}
	return strings.ToLower(ref.Kind)
}

func list(items []string) string { return strings.Join(items, ", ") }

// labelled returns nothing for no items.
func labelled(prefix string, items []string) []string {
	if len(items) == 0 {
		return nil
	}
	return []string{prefix + list(items)}
}

// facts words the effects that are never cut short, except those on Pods.
func (e Effects) facts() []string {
	facts := labelled("still needed, so new Pods cannot start: ", resource.Abridge(names(e.Blocked), 10))
	facts = append(facts, labelled("its claims stay, with their data: ", e.KeptClaims)...)
	for _, image := range e.Images {
		facts = append(facts, image.String())
	}
	for _, size := range e.Sizes {
		facts = append(facts, size.String())
	}
	gains := "may now "
	if e.Temporary {
		gains = "may meanwhile "
	}
	facts = append(facts, grantFacts(gains, e.Gained)...)
	facts = append(facts, grantFacts("may no longer ", e.Lost)...)
	for _, binding := range e.Bindings {
		facts = append(facts, binding.String())
	}
	return slices.Concat(facts,
		labelled("reachable from outside: ", e.Exposed), labelled("no longer reachable: ", e.Unexposed),
		labelled("privileged: ", e.Privileges), e.Schema.facts())
}

// shortDigests cuts the digests of two images to twelve characters, or to as many as tell them apart.
func shortDigests(from, to string) (string, string) {
	_, a, _ := strings.Cut(from, "@sha256:")
	_, b, _ := strings.Cut(to, "@sha256:")
	length := 12
	for a != b && length < min(len(a), len(b)) && a[:length] == b[:length] {
		length++
	}
	return from[:len(from)-max(0, len(a)-length)], to[:len(to)-max(0, len(b)-length)]
}

func (i Image) String() string {
	from, to := shortDigests(i.From, i.To)
	repo := repository(to)
	switch {
	case from == "":
		return "image " + to
	case to == "":
		return "drops image " + from
	case repository(from) != repo:
		return "image " + from + " -> " + to
	}
	version := func(image string) string { return cmp.Or(strings.TrimPrefix(image[len(repo):], ":"), "latest") }
	if i.alone {
		return fmt.Sprintf("image %s -> %s", version(from), version(to))
	}
	return fmt.Sprintf("image %s %s -> %s", path.Base(repo), version(from), version(to))
}

func (s Size) String() string {
	name := strings.TrimSpace(s.Container + " " + s.Name)
	if s.From == "" {
		return name + " " + s.To
	}
	return fmt.Sprintf("%s %s -> %s", name, s.From, cmp.Or(s.To, "unset"))
}

// grantFacts has one text for each set of verbs.
func grantFacts(prefix string, grants []Grant) []string {
	var order []string
	targets := map[string][]string{}
	for _, grant := range grants {
		verbs := list(grant.Verbs)
		if slices.Contains(grant.Verbs, "*") {
			verbs = "do anything (*) to"
		}
		if targets[verbs] == nil {
			order = append(order, verbs)
		}
		targets[verbs] = append(targets[verbs], grant.target())
	}
	facts := make([]string, len(order))
	for i, verbs := range order {
		facts[i] = prefix + verbs + " " + list(targets[verbs])
	}
	return facts
}

func (g Grant) target() string {
	text := g.Resource + g.URL
	switch {
	case g.URL != "":
	case g.Resource == "*" && g.Group == "*":
		text = "every resource (*)"
	case g.Resource == "*":
		text = "every resource (*) of " + cmp.Or(g.Group, "the core API")
	case g.Group != "" && (g.ambiguous || g.Group == "*"):
		text += "." + g.Group
	}
	if g.Name != "" {
		text += "[" + g.Name + "]"
	}
	return text
}

func (b Binding) String() string {
	text := fmt.Sprintf("gives %s to %s", b.Role, list(b.Subjects))
	if b.Lost {
		text = fmt.Sprintf("takes %s from %s", b.Role, list(b.Subjects))
	}
	if len(b.Grants) == 0 {
		return text
	}
	return text + ": " + strings.Join(grantFacts("", b.Grants), "; ")
}

func (s *Schema) facts() []string {
	if s == nil {
		return nil
	}
	return slices.Concat(labelled("adds version ", s.VersionsAdded), labelled("removes version ", s.VersionsRemoved), s.Serving,
		labelled("removes ", s.FieldsRemoved), labelled("now requires ", resource.Abridge(s.FieldsRequired, 10)))
}

// details counts what a CRD gains, and names its new rules and then its new fields, those nearest to the top first.
func (s *Schema) details() (counts []string, added []Detail) {
	if s == nil {
		return nil, nil
	}
	if len(s.FieldsWithNewRules) > 0 {
		counts = append(counts, "new validation rules")
	}
	for _, name := range s.FieldsWithNewRules {
		added = append(added, Detail{Full: "+rule for " + name, Brief: "+rule for " + name, interest: addition})
	}
	if len(s.redefined) > 0 {
		counts = append(counts, Count(len(s.redefined), "field")+" redefined")
	}
	if s.Descriptions > 0 {
		counts = append(counts, Count(s.Descriptions, "description"))
	}
	byDepth := func(a, b string) int { return strings.Count(a, ".") - strings.Count(b, ".") }
	for _, name := range slices.SortedStableFunc(slices.Values(s.FieldsAdded), byDepth) {
		added = append(added, Detail{Full: "+" + name, Brief: "+" + name, interest: addition})
	}
	return counts, added
}

func (p Pods) String() string {
	var parts []string
	if p.Restarted > 0 && p.AtMost {
		parts = append(parts, "restarts up to "+Count(p.Restarted, "Pod"))
	} else if p.Restarted > 0 {
		parts = append(parts, "restarts "+Count(p.Restarted, "Pod"))
	}
	if p.Stopped > 0 {
		parts = append(parts, "stops "+Count(p.Stopped, "Pod"))
	}
	if p.Downtime != "" {
		parts = append(parts, "with downtime ("+p.Downtime+")")
	}
	if p.Remark != "" {
		parts = append(parts, p.Remark)
	}
	return list(parts)
}

// StaleText says which Pods keep running on a ConfigMap or a Secret that changes.
func StaleText(readers []Reader) string {
	const named = 10
	var old, remounted []string
	for _, reader := range readers {
		text := fmt.Sprintf("%s of %s", Count(reader.Pods, "Pod"), Name(reader.Workload))
		if reader.Through == throughVolume {
			remounted = append(remounted, text)
		} else {
			old = append(old, text)
		}
	}
	return strings.Join(slices.Concat(
		labelled("not restarted, so left on the old values: ", resource.Abridge(old, named)),
		labelled("not restarted, so only the mounted files change: ", resource.Abridge(remounted, named))), "; ")
}

// StaleAdvice is the way to make these Pods follow a ConfigMap or a Secret.
func StaleAdvice(readers []Reader) string {
	const restart = "run 'kubectl rollout restart' after the deploy."
	if !slices.ContainsFunc(readers, func(reader Reader) bool { return !reader.ofVersioned }) {
		return "To roll those Pods, " + restart
	}
	return "To roll Pods whenever a ConfigMap or Secret changes, annotate it with " + resource.AnnotationVersioned + `: "". ` +
		"To roll them once, " + restart
}
