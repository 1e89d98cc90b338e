package consequence

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/textdiff"
	"github.com/davit-deploy/davit/pkg/treediff"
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

func kindName(ref resource.Ref) string {
	if ref.Key().GroupKind == resource.CRD {
		return "crd"
	}
	return strings.ToLower(ref.Kind)
}

func list(items []string) string { return strings.Join(items, ", ") }

// labelled returns nothing for no items.
func labelled(label string, items []string) []string {
	if len(items) == 0 {
		return nil
	}
	return []string{label + list(items)}
}

// facts words the effects that are never cut short, except those on Pods.
func (e Effects) facts() []string {
	var facts []string
	for _, image := range e.Images {
		facts = append(facts, image.String())
	}
	for _, size := range e.Sizes {
		facts = append(facts, size.String())
	}
	facts = append(facts, grantFacts("may now ", e.Gained)...)
	facts = append(facts, grantFacts("may no longer ", e.Lost)...)
	for _, binding := range e.Bindings {
		facts = append(facts, binding.String())
	}
	return slices.Concat(facts,
		labelled("reachable from outside: ", e.Exposed), labelled("no longer reachable: ", e.Unexposed),
		labelled("privileged: ", e.Privileges), e.Schema.facts())
}

var longDigest = regexp.MustCompile(`(@sha256:[0-9a-f]{12})[0-9a-f]+`)

func (i Image) String() string {
	from := longDigest.ReplaceAllString(i.From, "$1")
	to := longDigest.ReplaceAllString(i.To, "$1")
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
		labelled("removes ", s.FieldsRemoved), labelled("now requires ", resource.Abridge(s.FieldsRequired, 3)))
}

// details counts what a CRD gains, and names the fields nearest to the top first.
func (s *Schema) details() (counts []string, added []Detail) {
	if s == nil {
		return nil, nil
	}
	if len(s.FieldsChanged) > 0 {
		counts = append(counts, Count(len(s.FieldsChanged), "field")+" redefined")
	}
	if s.Descriptions > 0 {
		counts = append(counts, Count(s.Descriptions, "description"))
	}
	byDepth := func(a, b string) int { return strings.Count(a, ".") - strings.Count(b, ".") }
	for _, name := range slices.SortedStableFunc(slices.Values(s.FieldsAdded), byDepth) {
		added = append(added, Detail{Full: "+" + name, Brief: "+" + name})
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

// StaleAdvice is the way to make Pods follow a ConfigMap or a Secret.
const StaleAdvice = "To roll Pods whenever a ConfigMap or Secret changes, annotate it with " + resource.AnnotationVersioned + `: "". ` +
	"To roll them once, run 'kubectl rollout restart' after the deploy."

// Detail is a changed field, with its values and without.
type Detail struct{ Full, Brief string }

func detailOf(field treediff.Field) Detail {
	name := shortPath(field.Path)
	before := valueText(field.Path, field.Before)
	after := valueText(field.Path, field.After)
	switch {
	case field.Reordered:
		return Detail{name + " reordered", name + " reordered"}
	case field.Added:
		return Detail{strings.TrimSpace("+" + name + " " + after), "+" + name}
	case field.Removed && isPosition(field.Path):
		return Detail{strings.TrimSpace("-" + name + " " + before), "-" + name}
	case field.Removed:
		return Detail{"-" + name, "-" + name}
	case before != "" && after != "":
		return Detail{name + " " + before + " -> " + after, name}
	}
	return Detail{name + changedLines(field), name}
}

// isPosition reports whether a path ends in an item without a name.
func isPosition(path treediff.Path) bool {
	return path[len(path)-1].IsItem && strings.Trim(path.FromEnd(0), "0123456789") == ""
}

// shortPath leaves out the steps that every workload has.
func shortPath(path treediff.Path) string {
	if path.FromEnd(0) == "value" && path.FromEnd(2) == "env" {
		path = path[:len(path)-1]
	}
	for _, prefix := range [][]string{
		{"spec", "jobTemplate", "spec", "template", "spec"}, {"spec", "template", "spec"}, {"spec"}, {"metadata"},
	} {
		if len(path) > len(prefix) && path.HasPrefix(prefix...) {
			return path[len(prefix):].String()
		}
	}
	return path.String()
}

// valueText returns "" for a value that is masked, or too large for a line.
func valueText(path treediff.Path, value any) string {
	const longest = 48
	if variable, _ := value.(resource.Tree); path.FromEnd(1) == "env" && variable["value"] != nil {
		value = variable["value"]
	}
	text, isText := value.(string)
	switch {
	case !isText || text == "":
		text = string(resource.JSON(value))
	case path[len(path)-1].IsItem && text == path.FromEnd(0):
		return ""
	case path[len(path)-1].IsItem:
		text = strings.TrimPrefix(text, path.FromEnd(0)+"=")
	}
	if len(text) > longest || strings.Contains(text, "\n") || strings.Contains(text, mask.Placeholder) {
		return ""
	}
	return text
}

// changedLines returns " (+3 -1 lines)" for a text of several lines.
func changedLines(field treediff.Field) string {
	before, _ := field.Before.(string)
	after, _ := field.After.(string)
	if !strings.Contains(before, "\n") && !strings.Contains(after, "\n") {
		return ""
	}
	tally := map[textdiff.Op]int{}
	for _, line := range textdiff.Lines(before, after, 0) {
		tally[line.Op]++
	}
	return fmt.Sprintf(" (+%d -%d lines)", tally[textdiff.Added], tally[textdiff.Removed])
}
