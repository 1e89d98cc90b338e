package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// event is one line of `go test -json`.
type event struct{ Action, Package, Test, Output string }

type testID struct{ pkg, name string }

// report prints what `go test` prints without -v, and collects the skipped tests.
type report struct {
	out io.Writer
	// running has the output of each test that has not ended.
	running map[testID][]string
	// skipped has the names of the skipped tests by reason.
	skipped map[string][]string
}

func newReport(out io.Writer) *report {
	return &report{out: out, running: map[testID][]string{}, skipped: map[string][]string{}}
}

func (r *report) read(events io.Reader) error {
	decoder := json.NewDecoder(events)
	for decoder.More() {
		var e event
		if err := decoder.Decode(&e); err != nil {
			return err
		}
		if e.Test == "" {
			r.packageEvent(e)
		} else {
			r.testEvent(e)
		}
	}
	return nil
}

func (r *report) packageEvent(e event) {
	if e.Output != "PASS\n" {
		fmt.Fprint(r.out, e.Output)
	}
	if e.Action != "fail" {
		return
	}
	// A crash or a timeout ends a package in the middle of its tests.
	for id := range r.running {
		if id.pkg == e.Package {
			r.testEvent(event{Action: "fail", Package: id.pkg, Test: id.name})
		}
	}
}

func (r *report) testEvent(e event) {
	id := testID{pkg: e.Package, name: e.Test}
	switch e.Action {
	case "output":
		if !strings.HasPrefix(e.Output, "=== ") {
			r.running[id] = append(r.running[id], e.Output)
		}
		return
	case "fail":
		fmt.Fprint(r.out, strings.Join(r.running[id], ""))
	case "skip":
		r.skip(path.Base(id.pkg)+"."+id.name, skipReason(r.running[id]))
	case "pass":
	default:
		return
	}
	delete(r.running, id)
}

var logLine = regexp.MustCompile(`^\s+\w+\.go:\d+: (.+)`)

// skipReason returns the last message that a test logged, which is that of t.Skip.
func skipReason(output []string) string {
	for _, line := range slices.Backward(output) {
		if match := logLine.FindStringSubmatch(line); match != nil {
			return match[1]
		}
	}
	return "no reason is given"
}

func (r *report) skip(name, reason string) {
	if !slices.Contains(r.skipped[reason], name) {
		r.skipped[reason] = append(r.skipped[reason], name)
	}
}

func (r *report) printSkipped() {
	if len(r.skipped) == 0 {
		fmt.Fprintln(r.out, "\nNothing was skipped.")
	}
	for _, reason := range slices.Sorted(maps.Keys(r.skipped)) {
		fmt.Fprintf(r.out, "\nSkipped, because %s:\n", reason)
		for _, name := range slices.Sorted(slices.Values(r.skipped[reason])) {
			fmt.Fprintf(r.out, "  %s\n", name)
		}
	}
}
