package execute

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// failure is an error, and the awaited tasks that it is about.
type failure struct {
	err   error
	about []*task
}

// A diagnosis has to be short enough to be read, and must not hold up the exit for long.
const (
	maxDiagnosed  = 5
	maxPods       = 2
	maxEvents     = 4
	maxLogLines   = 10
	diagnosisTime = 5 * time.Second
)

// explain returns the run's error: what failed, then why, then what was held back.
func (s *scheduler) explain(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, diagnosisTime)
	defer cancel()
	var errs []error
	var about []*task
	for _, f := range s.failures {
		errs = append(errs, f.err)
		about = append(about, f.about...)
	}
	// What only goes along with its owner says nothing about why that is stuck.
	if slices.ContainsFunc(about, func(t *task) bool { return !awaitsItsOwner(t) }) {
		about = slices.DeleteFunc(about, awaitsItsOwner)
	}
	shown := about[:min(len(about), maxDiagnosed)]
	children := s.listChildren(ctx, objectsOf(shown))
	causes := make([]string, len(shown))
	_ = parallel.Each(shown, len(shown), func(i int, t *task) error {
		causes[i] = s.diagnose(ctx, t, children[i])
		return nil
	})
	if len(about) > len(shown) {
		causes = append(causes, fmt.Sprintf("%d more resources are not ready", len(about)-len(shown)))
	}
	causes = append(causes, s.heldBack())
	return &Error{Failures: errs, Causes: slices.DeleteFunc(causes, func(cause string) bool { return cause == "" })}
}

func awaitsItsOwner(t *task) bool {
	obj := t.outcome.Object
	return t.change.Wait == plan.WaitDelete && !obj.Terminating() && len(obj.Owners()) > 0
}

// Error is the end of a run that failed.
type Error struct {
	Failures []error
	// Causes are paragraphs that tell why, and what follows from it.
	Causes []string
}

func (e *Error) Error() string {
	text := e.Failures[0].Error()
	if len(e.Failures) > 1 {
		text = "\n- " + strings.ReplaceAll(errors.Join(e.Failures...).Error(), "\n", "\n- ")
	}
	return strings.Join(append([]string{text}, e.Causes...), "\n\n")
}

func (e *Error) Unwrap() []error { return e.Failures }

func (s *scheduler) heldBack() string {
	var names []string
	for _, t := range s.tasks {
		if t.change.Op == plan.Delete && !t.outcome.Applied && !t.outcome.Uncertain {
			names = append(names, t.subject.String())
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "These were not deleted:\n" + resource.Bulleted(names)
}

func (s *scheduler) diagnose(ctx context.Context, t *task, children []*resource.Object) string {
	var lines []string
	if t.failedBeforeRun() {
		lines = append(lines, "The failure predates this run")
	}
	lines = append(lines, stuckPodAdvice(t.outcome.Object, children)...)
	lines = append(lines, s.events(ctx, t.outcome.Object)...)
	lines = append(lines, s.unreadablePods(ctx, t, children)...)
	pods := 0
	for _, child := range append(children, t.outcome.Object) {
		if child.GroupKind() != resource.Pod {
			continue
		}
		problems := readiness.Problems(child)
		if len(problems) == 0 || pods == maxPods {
			continue
		}
		pods++
		for _, problem := range problems {
			lines = append(lines, problem.Describe(s.scrub))
			lines = append(lines, s.lastLogLines(ctx, problem)...)
		}
		if child != t.outcome.Object {
			lines = append(lines, indent(s.events(ctx, child))...)
		}
	}
	if len(lines) == 0 && t.wait.readiness.Status != readiness.Ongoing {
		return "" // the error has said it all
	}
	heading := fmt.Sprintf("Cause for %s:", t.change.Object())
	if t.wait.readiness.Status == readiness.Ongoing && t.wait.readiness.Message != "" {
		lines = append([]string{t.wait.readiness.Message}, lines...)
	}
	return strings.Join(append([]string{heading}, indent(lines)...), "\n")
}

// unreadablePods explains a diagnosis without Pods, if the reason is that they cannot be listed.
func (s *scheduler) unreadablePods(ctx context.Context, t *task, children []*resource.Object) []string {
	hasPods := slices.ContainsFunc(children, func(child *resource.Object) bool { return child.GroupKind() == resource.Pod })
	if hasPods || t.change.Wait != plan.WaitReconcile || len(readiness.ChildKinds(t.subject)) == 0 {
		return nil
	}
	scope, _ := s.App.Scope(resource.Pod, t.subject.Namespace())
	_, err := s.Cluster.List(ctx, cluster.Query{API: scope.API, Namespace: t.subject.Namespace(), MetadataOnly: true, AtMost: 1, Once: true})
	if status, answered := cluster.Status(err); answered {
		return []string{"Its Pods could not be read, so a failing image or container would not show: " + s.scrub(status.Message)}
	}
	return nil
}

func indent(lines []string) []string {
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	return lines
}

// events and lastLogLines return nothing where the user may not read them.
func (s *scheduler) events(ctx context.Context, obj *resource.Object) []string {
	query := cluster.Query{API: cluster.Events, Namespace: obj.Namespace(), Fields: "involvedObject.uid=" + obj.UID(), Once: true}
	if obj.Terminating() {
		query.Fields += ",type=Warning" // the normal events are from when it was set up
	}
	list, _ := s.Cluster.List(ctx, query)
	slices.SortStableFunc(list.Items, func(a, b *resource.Object) int { return strings.Compare(eventTime(a), eventTime(b)) })
	var lines []string
	for _, event := range list.Items[max(0, len(list.Items)-maxEvents):] {
		field := func(name string) string { return resource.String(event.Tree(), name) }
		lines = append(lines, fmt.Sprintf("Event: %s %s: %s", field("type"), field("reason"), s.scrub(field("message"))))
	}
	return lines
}

func eventTime(event *resource.Object) string {
	return max(resource.String(event.Tree(), "lastTimestamp"), resource.String(event.Tree(), "metadata", "creationTimestamp"))
}

func (s *scheduler) lastLogLines(ctx context.Context, problem readiness.Problem) []string {
	if !problem.HasLogs {
		return nil
	}
	options := cluster.LogOptions{Container: problem.Container, Lines: maxLogLines, Previous: problem.Previous}
	log, err := s.Cluster.Logs(ctx, problem.Pod.Namespace, problem.Pod.Name, options)
	if err != nil {
		return nil
	}
	defer func() { _ = log.Close() }()
	const maxBytes = 64 << 10
	text, _ := io.ReadAll(io.LimitReader(log, maxBytes))
	if len(text) == maxBytes {
		text = text[:bytes.LastIndexByte(text, '\n')+1] // a cut line could end in the first half of a masked value
	}
	var lines []string
	for line := range strings.Lines(s.scrub(string(text))) {
		lines = append(lines, "  Log: "+strings.TrimRight(line, "\r\n"))
	}
	return lines[max(0, len(lines)-maxLogLines):]
}
