package report

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/consequence"
)

// fitLines names every field that the height allows. Labels and annotations are the first to be
// only counted, and then the fields that a CRD gains, which can break nothing.
func fitLines(lines []consequence.Line, width, height int) []SummaryRow {
	p := linePage{lineLayout: newLineLayout(lines, width), lines: lines, rows: make([][]SummaryRow, len(lines)), spare: height}
	var crds, others []int
	for i, line := range lines {
		details, _ := p.fitting(line, 0)
		p.rows[i] = p.lineRows(line, details, 0)
		p.spare -= len(p.rows[i])
		if line.Rank == consequence.Definition {
			crds = append(crds, i)
		} else {
			others = append(others, i)
		}
	}
	othersWhole := p.share(others)
	crdsWhole := p.share(crds)
	if othersWhole && crdsWhole {
		p.addLabels()
	}
	return slices.Concat(p.rows...)
}

// linePage has the rows of each line, and counts those that are still spare.
type linePage struct {
	lineLayout
	lines []consequence.Line
	rows  [][]SummaryRow
	spare int
}

// replace gives a line other rows if there is room for them.
func (p *linePage) replace(at int, rows []SummaryRow) (more int, replaced bool) {
	more = len(rows) - len(p.rows[at])
	if more > p.spare {
		return 0, false
	}
	p.spare -= more
	p.rows[at] = rows
	return more, true
}

// share gives these lines more rows, round by round and the gravest first. It reports whether they
// all came to name their main details.
func (p *linePage) share(wanting []int) bool {
	// A long path takes a row of its own, and the count of the rest another.
	const firstRound = 2
	lastRound := p.spare + mostNameRows
	taken := make([]int, len(p.lines))
	for round := firstRound; round <= lastRound && len(wanting) > 0; round++ {
		var still []int
		for _, at := range wanting {
			if p.spare <= 0 {
				return false
			}
			line := p.lines[at]
			extra := min(round, taken[at]+p.spare)
			details, whole := p.fitting(line, extra)
			more, replaced := p.replace(at, p.lineRows(line, details, extra))
			taken[at] += more
			if !replaced || !whole || len(line.Names) > 0 && round < mostNameRows {
				still = append(still, at)
			}
		}
		wanting = still
	}
	return len(wanting) == 0
}

// addLabels names all of a line's labels and annotations, or leaves them counted.
func (p *linePage) addLabels() {
	for at, line := range p.lines {
		if p.spare > 0 && len(line.MainDetails()) < len(line.Details) {
			p.replace(at, p.lineRows(line, consequence.FullTexts(line.Details), mostNameRows))
		}
	}
}
