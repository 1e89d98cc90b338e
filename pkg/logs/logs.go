// Package logs follows the logs of an app's Pods, with masked values hidden.
package logs

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Options select the logs of an app's Pods.
type Options struct {
	// Follow goes on until the context ends, and takes in new Pods.
	Follow bool
	// Lines is how many of the last lines of each container to start with; negative means all.
	Lines int64
	// Pod and Containers are names, with % or * as a wildcard at either end. Empty selects all.
	Pod        string
	Containers []string
	// NoContainerTag leaves the container's name out of the lines.
	NoContainerTag bool
}

// Line is a line of a container's log with its prefix, or a remark on that log.
type Line struct {
	Text   string
	Remark bool
}

// Show calls show, one call at a time, with each line of the Pods among the objects.
func Show(ctx context.Context, source Source, objects []*resource.Object, options Options, show func(Line)) error {
	selected := func(pod *resource.Object) ([]string, bool) {
		return options.Containers, options.Pod == "" || resource.MatchWildcard(options.Pod, pod.Name())
	}
	t := newTailer(ctx, source, options, selected, show)
	for _, obj := range objects {
		if obj.GroupKind() == resource.Pod {
			t.offer(obj)
		}
	}
	var watchErr error
	if options.Follow {
		watchErr = source.watch(t.ctx, t.offer)
		t.cancel()
	}
	streamErr := t.wait()
	if watchErr != nil && ctx.Err() == nil {
		return watchErr
	}
	return streamErr
}

// Deploy follows logs while a deploy runs.
type Deploy struct {
	Source Source
	// AllPods follows every Pod of the app, not only those that are annotated for it.
	AllPods  bool
	OnLine   func(Line)
	OnNotice func(text string)
}

// Start begins to follow. The returned function lets the logs catch up, and ends them.
func (d Deploy) Start(ctx context.Context) (stop func()) {
	existing, err := d.Source.list(ctx)
	if err != nil {
		d.reportWatchError(err)
		return func() {}
	}
	t := newTailer(ctx, d.Source, Options{Follow: true, Lines: -1}, d.selection(existing), d.showLine)
	watching := parallel.Start(func() (struct{}, error) { return struct{}{}, d.Source.watch(t.ctx, t.offer) })
	return func() {
		// The watch may not have told yet of a Pod whose end has just finished the run.
		pods, _ := d.Source.list(t.ctx)
		for _, pod := range pods {
			t.offer(pod)
		}
		t.drain()
		if _, err := watching(); err != nil && !errors.Is(err, context.Canceled) && ctx.Err() == nil {
			d.reportWatchError(err)
		}
		if err := t.wait(); err != nil {
			d.OnNotice(err.Error())
		}
	}
}

// CheckAccess follows nothing. It tells a user who may not list Pods so, as kapp does on every deploy.
// It runs beside the deploy, and the returned function waits for it.
func (d Deploy) CheckAccess(ctx context.Context) (wait func()) {
	checked := parallel.Start(func() (struct{}, error) {
		if err := d.Source.checkAccess(ctx); err != nil {
			d.reportWatchError(err)
		}
		return struct{}{}, nil
	})
	return func() { _, _ = checked() }
}

// reportWatchError prints among the logs, and not as a notice, because scripts look for it on stdout.
func (d Deploy) reportWatchError(err error) {
	d.OnLine(Line{Text: "Pod watching error: " + d.Source.Masker.Scrub(err.Error()), Remark: true})
}

func (d Deploy) showLine(line Line) {
	line.Text = "logs | " + line.Text
	d.OnLine(line)
}

func (d Deploy) selection(existing []*resource.Object) selection {
	existed := map[string]bool{}
	for _, pod := range existing {
		existed[pod.UID()] = true
	}
	return func(pod *resource.Object) ([]string, bool) {
		names, _ := pod.Annotation(resource.AnnotationDeployLogsContainerNames)
		containers := strings.FieldsFunc(names, func(c rune) bool { return c == ',' || c == ' ' })
		return containers, d.AllPods || asksForLogs(pod, existed[pod.UID()])
	}
}

func asksForLogs(pod *resource.Object, existed bool) bool {
	which, annotated := pod.Annotation(resource.AnnotationDeployLogs)
	switch which {
	case "for-new-or-existing":
		return true
	case "for-existing":
		return existed
	case "", "for-new":
		return annotated && !existed
	}
	return false
}

// Requested reports whether any of the objects, or a Pod template in one, is annotated for logs.
func Requested(objects []*resource.Object) bool {
	return slices.ContainsFunc(objects, func(obj *resource.Object) bool { return hasAnnotation(obj.Tree()) })
}

func hasAnnotation(value any) bool {
	switch value := value.(type) {
	case resource.Tree:
		for key, child := range value {
			if key == resource.AnnotationDeployLogs || hasAnnotation(child) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, hasAnnotation)
	}
	return false
}
