package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"
)

// results holds a scenario's samples, with steps and tools in the order of their first appearance.
type results struct {
	steps, tools []string
	samples      map[cell]samples
}

type cell struct{ step, tool string }

type samples []sample

func (r *results) add(step, tool string, s sample) {
	if r.samples == nil {
		r.samples = map[cell]samples{}
	}
	if !slices.Contains(r.steps, step) {
		r.steps = append(r.steps, step)
	}
	if !slices.Contains(r.tools, tool) {
		r.tools = append(r.tools, tool)
	}
	r.samples[cell{step, tool}] = append(r.samples[cell{step, tool}], s)
}

func (r *results) failed(tool string) bool {
	return slices.ContainsFunc(r.steps, func(step string) bool { return r.samples[cell{step, tool}].failed() })
}

func (all samples) failed() bool {
	return slices.ContainsFunc(all, func(s sample) bool { return s.Failed })
}

// median takes the median of each figure on its own.
func (all samples) median() sample {
	of := func(figure func(sample) float64) float64 {
		var values []float64
		for _, s := range all {
			values = append(values, figure(s))
		}
		slices.Sort(values)
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return sample{
		Wall:     of(func(s sample) float64 { return s.Wall }),
		CPU:      of(func(s sample) float64 { return s.CPU }),
		PeakMB:   of(func(s sample) float64 { return s.PeakMB }),
		Requests: of(func(s sample) float64 { return s.Requests }),
		Writes:   of(func(s sample) float64 { return s.Writes }),
	}
}

func writeHeading(out io.Writer, o options) {
	fmt.Fprintf(out, "Medians (runs: %d) on %s/%s, with %d cores shared by the tool and the control plane.\n",
		o.runs, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
}

func (r *results) write(out io.Writer, s scenario, roundTrip time.Duration) {
	fmt.Fprintf(out, "\n### %s: %s", s.name, s.about)
	if !s.offline {
		fmt.Fprintf(out, "; round trip %s", roundTrip)
	}
	if len(r.steps) == 0 {
		fmt.Fprint(out, "\n\nIt has none of the chosen steps for the chosen tools.\n")
		return
	}
	fmt.Fprint(out, "\n\n| Step | Tool | Wall s | CPU s | Peak MB | Requests | Writes | Wall / davit's |\n|---|---|--:|--:|--:|--:|--:|--:|\n")
	for _, step := range r.steps {
		for _, tool := range r.tools {
			all := r.samples[cell{step, tool}]
			if len(all) == 0 {
				continue // the step is another tool's alone
			}
			if all.failed() {
				fmt.Fprintf(out, "| %s | %s | failed | | | | | |\n", step, tool)
				continue
			}
			m, ratio := all.median(), ""
			if own := r.samples[cell{step, davit}]; tool != davit && len(own) > 0 && !own.failed() {
				ratio = fmt.Sprintf("%.1fx", m.Wall/own.median().Wall)
			}
			fmt.Fprintf(out, "| %s | %s | %.3f | %.2f | %.0f | %.0f | %.0f | %s |\n", step, tool, m.Wall, m.CPU, m.PeakMB, m.Requests, m.Writes, ratio)
		}
	}
}
