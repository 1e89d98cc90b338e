package report

import (
	"bytes"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/consequence"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/textdiff"
	"github.com/davit-deploy/davit/pkg/treediff"
)

// waitAction names a row that changes nothing. The diagram counts those too.
const waitAction consequence.Action = "wait"

// pageEntries returns a row for every change of the plan, the gravest first.
func (r *Report) pageEntries(v view) []entry {
	entries := v.gravestFirst()
	for node, change := range r.raw.Changes {
		if change.Op == plan.Noop {
			effects := &consequence.Effects{Action: waitAction, Ref: change.Object().Ref()}
			entries = append(entries, entry{Sides: Sides{Change: change}, node: node, effects: effects})
		}
	}
	return entries
}

// anchors returns, by the position in the plan, ids that stay the same from one plan to the next.
func anchors(changes []*plan.RawChange) []string {
	ids := make([]string, len(changes))
	seen := map[string]int{}
	for node, change := range changes {
		ref := change.Object().Ref()
		parts := slices.DeleteFunc([]string{ref.Namespace, strings.ToLower(ref.Kind), ref.Name}, func(part string) bool { return part == "" })
		for i, part := range parts {
			parts[i] = url.QueryEscape(part)
		}
		id := strings.Join(parts, "/")
		seen[id]++
		if seen[id] > 1 { // the same kind in two groups, or one generateName twice
			id += "/" + strconv.Itoa(seen[id])
		}
		ids[node] = id
	}
	return ids
}

func writeToolbar(m markup, entries []entry) {
	tags := map[string]int{}
	kinds := map[string]int{}
	namespaces := map[string]int{}
	onlyLabels := 0
	for _, e := range entries {
		tags[string(e.Change.Op)]++
		kinds[e.effects.Ref.Kind]++
		namespaces[scopeOf(e.effects.Ref)]++
		if e.destructive {
			tags["destructive"]++
		}
		if e.effects.OnlyLabels() {
			onlyLabels++
		}
	}
	m.add(`<div id="tools" hidden><input id="search" type="search" autocomplete="off" aria-label="Search" placeholder="Search names and diffs  ( / )">`)
	writeChoices(m, "namespace", namespaces)
	writeChoices(m, "kind", kinds)
	for _, tag := range []string{"destructive", "create", "update", "delete", "exists"} {
		if tags[tag] > 0 {
			m.add(`<button class="%s" data-tag="%s" aria-pressed="false">%s <b>%d</b></button>`, tag, tag, tag, tags[tag])
		}
	}
	if onlyLabels > 0 {
		m.add(`<button id="labels" aria-pressed="false">Hide label-only <b>%d</b></button>`, onlyLabels)
	}
	m.add(`<button id="reset">Reset</button><button id="expand">Expand all</button></div>` + "\n")
}

func writeChoices(m markup, name string, counts map[string]int) {
	m.add(`<select id="%s" autocomplete="off" aria-label="Filter by %s"><option value="">Any %s</option>`, name, name, name)
	for _, value := range resource.SortedKeys(counts) {
		m.add(`<option value="%s">%s (%d)</option>`, value, value, counts[value])
	}
	m.add("</select>")
}

func scopeOf(ref resource.Ref) string {
	if ref.Namespace == "" {
		return "(cluster)"
	}
	return ref.Namespace
}

func (e entry) classes() string {
	classes := string(e.Change.Op)
	if e.destructive {
		classes += " destructive"
	}
	if e.effects.OnlyLabels() {
		classes += " only-labels"
	}
	return classes
}

// row returns one change with its diff.
func (e entry) row(id string, box, context int) ([]byte, error) {
	const namedFields = 12
	sections, err := e.sections(context)
	var tally [len(signs)]int
	for _, section := range sections {
		for _, line := range section.Lines {
			tally[line.Op]++
		}
	}
	var paths []string
	for _, field := range e.effects.Fields {
		paths = append(paths, field.Path.String())
	}
	m := markup{bytes.NewBuffer(make([]byte, 0, 1024))}
	ref := e.effects.Ref
	m.add(`<details class="%s" data-box="%d" id="%s" data-namespace="%s" data-kind="%s" data-fields="%s">`,
		e.classes(), box, id, scopeOf(ref), ref.Kind, strings.Join(paths, " "))
	m.add(`<summary><i>%s</i> <span class="name"><small>%s</small> <b>%s</b></span> <small class="fields">%s</small> <small class="name">%s</small> `,
		e.effects.Action, ref.Kind, ref.Name, strings.Join(resource.Abridge(paths, namedFields), ", "), ref.Namespace)
	m.add(`<span><ins>+%d</ins> <del>−%d</del></span></summary><p><a href="#%s">%s</a>`, tally[textdiff.Added], tally[textdiff.Removed], id, ref)
	if e.Change.Strategy != "" {
		m.add(", strategy: %s", e.Change.Strategy)
	}
	m.add("</p><pre>")
	for _, section := range sections {
		writeSection(m, section)
	}
	m.add("</pre></details>\n")
	return m.Bytes(), err
}

var lineTags = [...]string{textdiff.Same: "span", textdiff.Removed: "del", textdiff.Added: "ins"}

// writeSection makes one element of each run of like lines, which keeps a page of huge diffs quick.
func writeSection(m markup, section treediff.Section) {
	lines := section.Lines
	hidden := ""
	if !section.IsHunk {
		m.add(`<button>⋯ %s</button>`, consequence.Count(len(lines), "unchanged line"))
		hidden = ` class="context" hidden`
	} else if title := section.Title(); title != "" {
		m.add("<small>@@ %s @@\n</small>", title)
	}
	startsRun := func(i int) bool { return i == 0 || i == len(lines) || lines[i].Op != lines[i-1].Op }
	for i, line := range lines {
		if startsRun(i) {
			m.WriteString("<" + lineTags[line.Op] + hidden + ">")
		}
		m.WriteString(signs[line.Op])
		m.WriteString(escape(line.Text))
		m.WriteByte('\n')
		if startsRun(i + 1) {
			m.WriteString("</" + lineTags[line.Op] + ">")
		}
	}
}
