package report

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// diagram is the apply order, with a column for each wave and in it a box for each set of change groups.
type diagram struct {
	// boxes are sorted by wave.
	boxes []box
	// boxOf gives the box of each change.
	boxOf []int
	// rows has the number of boxes in each wave.
	rows []int
}

type box struct {
	title     string
	wave, row int
	nodes     []int
	changes   []*plan.RawChange
	// after has the boxes that this one waits for, without those that another of them waits for.
	after []int
}

// mostRows keeps a wave of hundreds of groups in view. Its smallest groups share the last box.
const mostRows = 8

func newDiagram(changes []*plan.RawChange, graph *order.Graph) diagram {
	d := diagram{boxOf: make([]int, len(changes))}
	for wave, nodes := range graph.Waves() {
		members := map[string][]int{}
		for _, node := range nodes {
			title := boxTitle(changes[node], graph.Groups(node))
			members[title] = append(members[title], node)
		}
		titles := largestFirst(members, func(nodes []int) int { return len(nodes) })
		for row, title := range titles {
			if row < mostRows {
				d.boxes = append(d.boxes, box{title: title, wave: wave, row: row})
			}
			last := &d.boxes[len(d.boxes)-1]
			if row >= mostRows {
				last.title = fmt.Sprintf("%d more groups", len(titles)-mostRows+1)
			}
			last.nodes = append(last.nodes, members[title]...)
			for _, node := range members[title] {
				d.boxOf[node] = len(d.boxes) - 1
				last.changes = append(last.changes, changes[node])
			}
		}
		d.rows = append(d.rows, min(len(titles), mostRows))
	}
	d.connect(graph)
	return d
}

func largestFirst[V any](groups map[string]V, size func(V) int) []string {
	names := resource.SortedKeys(groups)
	slices.SortStableFunc(names, func(a, b string) int { return size(groups[b]) - size(groups[a]) })
	return names
}

// boxTitle has the user's groups, then the built-in ones by their short names, without those that
// only narrow another to one namespace or kind.
func boxTitle(change *plan.RawChange, groups []string) string {
	var own, builtIn []string
	for _, group := range groups {
		if name, found := strings.CutPrefix(group, "change-groups.kapp.k14s.io/"); !found {
			own = append(own, name)
		} else if !slices.ContainsFunc(builtIn, func(wider string) bool { return strings.HasPrefix(name, wider+"-") }) {
			builtIn = append(builtIn, name)
		}
	}
	title := cmp.Or(strings.Join(slices.Concat(own, builtIn), ", "), "no group")
	if change.Op == plan.Noop {
		return "wait: " + title
	}
	if change.Op == plan.Delete {
		return "delete: " + title
	}
	return title
}

func (d diagram) connect(graph *order.Graph) {
	reaches := make([]big.Int, len(d.boxes))
	for at := range d.boxes {
		var waitsFor []int
		for _, node := range graph.Before(d.boxes[at].nodes) {
			waitsFor = append(waitsFor, d.boxOf[node])
		}
		slices.Sort(waitsFor)
		// Going from the nearest box backwards, one that is reached already needs no arrow of its own.
		reached := &reaches[at]
		for _, earlier := range slices.Backward(waitsFor) {
			if reached.Bit(earlier) == 0 {
				d.boxes[at].after = append(d.boxes[at].after, earlier)
				reached.SetBit(reached.Or(reached, &reaches[earlier]), earlier, 1)
			}
		}
	}
}

// The measures of the drawing, in pixels.
const (
	boxWidth, boxHeight    = 232, 54
	columnPitch, rowPitch  = boxWidth + 44, boxHeight + 18
	margin, headingHeight  = 4, 28
	titleRunes, kindsRunes = 20, 32
)

func (b box) corner() (x, y int) { return margin + b.wave*columnPitch, headingHeight + b.row*rowPitch }

func (d diagram) draw(m markup) {
	m.add(`<div id="order"><svg width="%d" height="%d" role="group" aria-label="Apply order">`,
		len(d.rows)*columnPitch-columnPitch+boxWidth+2*margin, headingHeight+slices.Max(d.rows)*rowPitch)
	m.add(`<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto">`)
	m.add(`<path d="M0 0 8 4 0 8z"/></marker>`)
	for wave := range d.rows {
		m.add(`<text class="step" x="%d" y="14">Step %d</text>`, margin+wave*columnPitch, wave+1)
	}
	for at, b := range d.boxes {
		for _, earlier := range b.after {
			m.add(`<path class="edge" data-from="%d" data-to="%d" d="%s"/>`+"\n", earlier, at, route(d.boxes[earlier], b))
		}
	}
	for at, b := range d.boxes {
		x, y := b.corner()
		kinds := b.kinds()
		m.add(`<g class="box %s" data-box="%d" transform="translate(%d %d)" tabindex="0" role="button" aria-pressed="false">`, b.colour(), at, x, y)
		m.add(`<title>%s: %s</title><rect width="%d" height="%d" rx="8"/>`, b.title, kinds, boxWidth, boxHeight)
		m.add(`<text x="12" y="22">%s</text><text class="size" x="%d" y="22">%d</text><text class="kinds" x="12" y="41">%s</text></g>`+"\n",
			clip(b.title, titleRunes), boxWidth-12, len(b.changes), clip(kinds, kindsRunes))
	}
	m.add("</svg></div>")
}

// route leads an arrow that passes other waves through the gap between two rows, not behind a box.
func route(from, to box) string {
	const gap = columnPitch - boxWidth
	x, y := from.corner()
	endX, endY := to.corner()
	x += boxWidth
	y += boxHeight / 2
	endY += boxHeight / 2
	path := fmt.Sprintf("M%d %d", x, y)
	curve := func(toY int) {
		path += fmt.Sprintf("C%d %d %d %d %d %d", x+gap/2, y, x+gap/3, toY, x+gap, toY)
	}
	if to.wave > from.wave+1 {
		lane := y + rowPitch/2
		curve(lane)
		x = endX - gap
		y = lane
		path += fmt.Sprintf("H%d", x)
	}
	curve(endY)
	return path
}

func (b box) kinds() string {
	counts := map[string]int{}
	for _, change := range b.changes {
		counts[change.Object().Kind()]++
	}
	return strings.Join(largestFirst(counts, func(n int) int { return n }), ", ")
}

// colour is that of the gravest operation in the box.
func (b box) colour() string {
	ops := plan.Summarize(b.changes).Ops
	for _, op := range []plan.Op{plan.Delete, plan.Update, plan.Create} {
		if ops[op] > 0 {
			return string(op)
		}
	}
	return "exists"
}
