package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"strings"

	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/textdiff"
)

var (
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// markup builds HTML.
type markup struct{ *bytes.Buffer }

// add formats as fmt does, and escapes every value that is not a number.
func (m markup) add(format string, values ...any) {
	for i, value := range values {
		if _, isNumber := value.(int); !isNumber {
			values[i] = escape(fmt.Sprint(value))
		}
	}
	fmt.Fprintf(m, format, values...)
}

func escape(text string) string { return html.EscapeString(resource.Printable(text, "\t")) }

// inline returns the text as a browser reads it, whatever line ends git gave the file, and the
// source expression by which a content security policy allows it.
func inline(text string) (content, source string) {
	content = strings.ReplaceAll(text, "\r\n", "\n")
	sum := sha256.Sum256([]byte(content))
	return content, "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// html writes a page that is complete without its script, which only adds the filters.
func (r *Report) html(out *bytes.Buffer) error {
	m, entries := markup{out}, r.entries()
	picture := newDiagram(r.raw.Changes, r.raw.Graph)
	rows, err := parallel.Map(entries, func(e entry) ([]byte, error) { return row(e, picture.boxOf[e.node], r.options.Context) })
	if err != nil {
		return err
	}
	style, styleSource := inline(pageStyle)
	script, scriptSource := inline(pageScript)
	m.WriteString(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src ` +
		styleSource + `; script-src ` + scriptSource + `">
<link rel="icon" href="data:,">
<style>` + style + "</style>\n")
	r.overview(m)
	if len(picture.boxes) > 0 {
		m.add("<section><h2>Apply order <small>left to right, by change group; choose a box to list its changes</small></h2>\n")
		picture.draw(m)
		m.add("</section>\n")
	}
	m.add(`<section><h2>Changes <small id="shown" role="status"></small></h2>` + "\n")
	if len(entries) == 0 {
		m.add(`<p class="empty">No changes.</p>`)
	} else {
		toolbar(m, entries)
	}
	m.add(`<div id="changes">` + "\n")
	for _, row := range rows {
		m.Write(row)
	}
	m.WriteString(`</div><p id="nothing" class="empty" hidden>No change matches the filter.</p></section></main>` + "\n<script>" + script + "</script>\n</html>\n")
	return nil
}

func (r *Report) overview(m markup) {
	app, s := r.plan.App, r.summary()
	m.add("<title>Plan to %s %s</title>\n", r.command(), app.Name)
	m.add("<main><header><h1>Plan to %s <b>%s</b> <small>in namespace %s</small></h1>\n", r.command(), app.Name, app.Namespace)
	m.add(`<dl class="counts">`)
	for _, tile := range []struct {
		name string
		n    int
	}{{"create", s.Create}, {"update", s.Update}, {"delete", s.Delete}, {"exists", s.Exists}, {"unready", s.Unready}, {"unchanged", s.Unchanged}} {
		m.add(`<div class="%s" data-count="%d"><dt>%s</dt><dd>%d</dd></div>`, tile.name, tile.n, tile.name, tile.n)
	}
	m.add("</dl></header>\n")
	losses, others := plan.SplitNotes(r.raw.Notes)
	if r.options.Unmasked {
		callout(m, "delete", "Not masked", []string{"This page shows secret values."})
	}
	callout(m, "delete", "Data loss", losses)
	callout(m, "update", "Notes", others)
	callout(m, "unready", "Unchanged, but not ready", r.unreadyLines())
}

func callout(m markup, class, title string, lines []string) {
	if len(lines) == 0 {
		return
	}
	m.add(`<aside class="%s"><h2>%s</h2><ul>`, class, title)
	for _, line := range lines {
		m.add("<li>%s</li>\n", line)
	}
	m.add("</ul></aside>\n")
}

func toolbar(m markup, entries []entry) {
	tags := map[string]int{}
	for _, e := range entries {
		if tags[string(e.Change.Op)]++; e.destructive {
			tags["destructive"]++
		}
	}
	m.add(`<div id="tools" hidden><input id="search" type="search" aria-label="Filter" placeholder="Filter by kind, name, namespace or field  ( / )">`)
	for _, tag := range []string{"destructive", "create", "update", "delete", "exists"} {
		if tags[tag] > 0 {
			m.add(`<button class="%s" data-tag="%s" aria-pressed="false">%s <b>%d</b></button>`, tag, tag, tag, tags[tag])
		}
	}
	m.add(`<button id="reset">Reset</button><button id="expand">Expand all</button></div>` + "\n")
}

func row(e entry, box, context int) ([]byte, error) {
	const namedFields = 12
	lines, err := e.lines(context)
	m, ref, class := markup{new(bytes.Buffer)}, e.Change.Object().Ref(), string(e.Change.Op)
	if e.destructive {
		class += " destructive"
	}
	var paths []string
	for _, field := range e.fields() {
		paths = append(paths, field.Path.String())
	}
	var tally [len(signs)]int
	for _, line := range lines {
		tally[line.Op]++
	}
	m.add(`<details class="%s" data-box="%d" data-fields="%s"><summary><i>%s</i> <span><small>%s</small> <b>%s</b></span> <small>%s</small> <small>%s</small> <span><ins>+%d</ins> <del>−%d</del></span></summary>`,
		class, box, strings.Join(paths, " "), e.verb, ref.Kind, ref.Name, strings.Join(resource.Abridge(paths, namedFields), ", "), ref.Namespace, tally[textdiff.Added], tally[textdiff.Removed])
	m.add("<p>%s", ref)
	if e.Change.Strategy != "" {
		m.add(", strategy: %s", e.Change.Strategy)
	}
	m.add("</p><pre>")
	writeDiff(m, lines)
	m.add("</pre></details>\n")
	return m.Bytes(), err
}

var lineTags = [...]string{textdiff.Same: "span", textdiff.Removed: "del", textdiff.Added: "ins"}

// writeDiff makes one element of each run of like lines, which keeps a page of huge diffs quick.
func writeDiff(m markup, lines []textdiff.Line) {
	startsRun := func(i int) bool { return i == 0 || i == len(lines) || lines[i].Gap || lines[i].Op != lines[i-1].Op }
	for i, line := range lines {
		if line.Gap && i > 0 {
			m.WriteString("<small>  ⋯\n</small>")
		}
		if startsRun(i) {
			m.WriteString("<" + lineTags[line.Op] + ">")
		}
		m.WriteString(signs[line.Op])
		m.WriteString(escape(line.Text))
		m.WriteByte('\n')
		if startsRun(i + 1) {
			m.WriteString("</" + lineTags[line.Op] + ">")
		}
	}
}
