package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"
)

type runner struct {
	options
	tools    []tool
	progress io.Writer
}

// measure runs a scenario with each tool in turn, and that several times, so that a slow spell falls on all alike.
func (r runner) measure(ctx context.Context, s scenario, roundTrip time.Duration) (*results, error) {
	var cluster *stage
	defer func() { cluster.close() }()
	all := &results{}
	for range r.runs {
		for _, t := range r.tools {
			if !s.everyTool && !t.speaksKapp() || !slices.ContainsFunc(s.steps(t), r.times) {
				continue
			}
			if cluster == nil || s.crowd.size == 0 && !s.offline {
				cluster.close()
				var err error
				if cluster, err = newStage(ctx, s, roundTrip); err != nil {
					return nil, err
				}
			}
			if clean := r.runSteps(ctx, cluster, s, t, all); !clean {
				cluster.close()
				cluster = nil
			}
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
	}
	return all, nil
}

func (r runner) times(s step) bool { return s.name != "" && r.steps.selects(s.name) }

// runSteps records a sample for each chosen step, and reports whether all succeeded.
func (r runner) runSteps(ctx context.Context, cluster *stage, s scenario, t tool, all *results) bool {
	clean, blocked := true, false
	for _, step := range s.steps(t) {
		timed, needed := r.times(step), step.needed || step.name == ""
		result := sample{Failed: true}
		if !blocked && (timed || needed) {
			if timed {
				cluster.settle(ctx)
			}
			var err error
			result, err = r.runStep(ctx, cluster, t, step)
			if err != nil {
				fmt.Fprintf(r.progress, "%s: %s %v: %v\n", s.name, t.name, step.args, err)
				result.Failed = true
				clean = false
				blocked = needed
			} else if timed {
				fmt.Fprintf(r.progress, "%s: %s %s: %.3f s\n", s.name, t.name, step.name, result.Wall)
			}
		}
		if timed {
			all.add(step.name, t.name, result)
		}
	}
	return clean
}

// runStep adds up the commands of a step.
func (r runner) runStep(ctx context.Context, cluster *stage, t tool, s step) (total sample, err error) {
	if s.edits != nil {
		return total, cluster.edit(ctx, s.edits)
	}
	if s.byDavit {
		t.program, err = filepath.Abs(r.davit)
		if err != nil {
			return total, err
		}
	}
	for _, args := range append([][]string{s.args}, s.further...) {
		s.args = args
		one, err := cluster.run(ctx, t, s, r.limit)
		if err != nil {
			return one, err
		}
		total.Wall += one.Wall
		total.CPU += one.CPU
		total.PeakMB = max(total.PeakMB, one.PeakMB)
		total.Requests += one.Requests
		total.Writes += one.Writes
	}
	return total, nil
}
