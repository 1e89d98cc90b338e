package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/davit-deploy/davit/pkg/consequence"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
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
func (r *Report) html(w io.Writer) error {
	v, err := r.view()
	if err != nil {
		return err
	}
	m := markup{new(bytes.Buffer)}
	entries := r.pageEntries(v)
	ids := anchors(r.raw.Changes)
	picture := newDiagram(r.raw.Changes, r.raw.Graph)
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
	r.writeHeader(m)
	r.writeOverview(m, v, ids)
	if len(picture.boxes) > 0 {
		m.add("<section><h2>Apply order <small>left to right, by change group; choose a box to list its changes</small></h2>\n")
		picture.draw(m)
		m.add("</section>\n")
	}
	m.add(`<section><h2>Changes <small id="shown" role="status"></small></h2>` + "\n")
	if len(v.entries) == 0 {
		m.add(`<p class="empty">No changes.</p>`)
	}
	if len(entries) > 0 {
		writeToolbar(m, entries)
	}
	m.add(`<div id="changes">` + "\n")
	row := func(e entry) ([]byte, error) { return e.row(ids[e.node], picture.boxOf[e.node], r.options.Context) }
	err = parallel.MapInBatches(entries, row, func(rows [][]byte) error {
		for _, row := range rows {
			m.Write(row)
		}
		_, err := m.WriteTo(w)
		return err
	})
	if err != nil {
		return err
	}
	m.WriteString(`</div><p id="nothing" class="empty" hidden>No change matches the filter.</p></section></main>` + "\n<script>" + script + "</script>\n</html>\n")
	_, err = m.WriteTo(w)
	return err
}

func (r *Report) writeHeader(m markup) {
	app := r.plan.App
	s := r.counts()
	m.add("<title>Plan to %s %s</title>\n", r.purpose(), app.Name)
	m.add("<main><header><h1>Plan to %s <b>%s</b> <small>in namespace %s</small></h1>\n", r.purpose(), app.Name, app.Namespace)
	m.add(`<p id="cluster">On cluster %s</p><dl class="counts">`, r.plan.Cluster())
	for _, tile := range []struct {
		name string
		n    int
	}{{"create", s.Create}, {"update", s.Update}, {"delete", s.Delete}, {"exists", s.Exists}, {"unready", s.Unready}, {"unchanged", s.Unchanged}} {
		m.add(`<div class="%s" data-count="%d"><dt>%s</dt><dd>%d</dd></div>`, tile.name, tile.n, tile.name, tile.n)
	}
	m.add("</dl></header>\n")
}

// writeOverview writes the consequences. The ids are those of the rows, by the position in the plan.
func (r *Report) writeOverview(m markup, v view, ids []string) {
	if r.options.Unmasked {
		writeCallout(m, "delete", "Not masked", []string{"This page shows secret values."})
	}
	losses, _ := plan.SplitNotes(r.raw.Notes)
	writeCallout(m, "delete loss", "Data loss", losses)
	if len(v.lines) > 0 {
		m.add(`<section id="summary"><h2>Summary</h2><p>%s</p><ul>`+"\n", v.headline())
		for _, line := range v.lines {
			writeLine(m, line, func(at int) string { return ids[v.entries[at].node] })
		}
		m.add("</ul></section>\n")
	}
	writeCallout(m, "update", "Notes", v.notes)
	writeCallout(m, "unready", "Unchanged, but not ready", r.unreadyLines())
}

var signClasses = map[string]string{"+": "create", "~": "update", "-": "delete", "!": "delete", "=": "exists"}

func writeLine(m markup, line consequence.Line, idOf func(entry int) string) {
	const mostDetails, mostNames = 24, 8
	main := line.MainDetails()
	details := consequence.FullTexts(main[:min(len(main), mostDetails)])
	m.add(`<li class="%s"><i>%s</i>`, signClasses[line.Sign], line.Sign)
	if len(line.Names) == 0 {
		m.add(`<a href="#%s">%s</a>`, idOf(line.Changes[0]), line.Subject)
	} else {
		m.add(`<span>%s</span>`, line.Subject)
	}
	phrases := line.Phrases(details)
	facts := strings.TrimRight(strings.Join(phrases[:len(line.Facts)], " "), ",;")
	m.add(`<span>%s <strong>%s</strong> <small>%s</small><small>`, facts, line.Outcome, strings.Join(phrases[len(line.Facts):], " "))
	for i, name := range line.Names {
		if i == mostNames && line.Rank > consequence.Destructive {
			m.add("and %d more", len(line.Names)-i)
			break
		}
		m.add(`<a href="#%s">%s</a> `, idOf(line.Changes[i]), name)
	}
	m.add("</small></span></li>\n")
}

func writeCallout(m markup, class, title string, notes []string) {
	if len(notes) == 0 {
		return
	}
	m.add(`<aside class="%s"><h2>%s</h2><ul>`, class, title)
	for _, note := range notes {
		first, items := splitNote(note)
		m.add("<li>%s", first)
		if len(items) > 0 {
			m.add("<ul>")
			for _, item := range items {
				m.add("<li>%s</li>", item)
			}
			m.add("</ul>")
		}
		m.add("</li>\n")
	}
	m.add("</ul></aside>\n")
}
