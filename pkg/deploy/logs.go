package deploy

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// LogOptions select the logs of an app's Pods.
type LogOptions struct {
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

// LogLine is a line of a container's log with its prefix, or a remark on that log.
type LogLine struct {
	Text   string
	Remark bool
}

// Logs calls show, one call at a time, with each line. Values that the app masks are hidden.
func (c *Client) Logs(ctx context.Context, a App, options LogOptions, show func(LogLine)) error {
	r, err := c.beginReading(ctx, a, ReadOptions{})
	if err != nil {
		return err
	}
	// The app's other objects are read only to learn their masked values, as far as the user may see them.
	r.survey.needed = func(at place) bool { return at.kind == resource.Pod }
	r.survey.used.Kinds = append(r.survey.used.Kinds, resource.Pod, resource.Secret)
	objects, err := r.objects(ctx, r.survey.apis(false))
	if err != nil {
		return err
	}
	t := newTailer(ctx, c.cluster, r.masker, options, show)
	t.containers = func(pod *resource.Object) ([]string, bool) {
		return options.Containers, options.Pod == "" || resource.MatchWildcard(options.Pod, pod.Name())
	}
	for _, obj := range objects {
		if obj.GroupKind() == resource.Pod {
			t.offer(obj)
		}
	}
	if options.Follow {
		err = t.watch(r.survey, r.survey.namespaces)
		t.cancel()
	}
	if streamErr := t.wait(); err == nil || ctx.Err() != nil {
		return streamErr
	}
	return err
}

// streamLogs shows the logs that were asked for while a deploy runs. The returned function lets
// them catch up, and ends them.
func (r *run) streamLogs(ctx context.Context) (stop func()) {
	if r.Deleting || !r.options.AllLogs && (!r.options.Logs || !slices.ContainsFunc(r.Declared, func(obj *resource.Object) bool { return asksForLogs(obj.Tree()) })) {
		return func() {}
	}
	namespaces := func() []string {
		return slices.DeleteFunc(r.Inventory().UsedNamespaces, func(name string) bool { return name == "" })
	}
	t := newTailer(ctx, r.client.cluster, r.Masker, LogOptions{Follow: true, Lines: -1}, func(line LogLine) {
		event := execute.Event{Kind: execute.Log, Text: "logs | " + line.Text}
		if line.Remark {
			event.Kind = execute.LogRemark
		}
		r.emit(event)
	})
	existing := map[string]bool{}
	pods, err := t.list(r.survey, namespaces)
	for _, pod := range pods {
		existing[pod.UID()] = true
	}
	t.containers = func(pod *resource.Object) ([]string, bool) {
		which, annotated := pod.Annotation(resource.AnnotationDeployLogs)
		names, _ := pod.Annotation(resource.AnnotationDeployLogsContainerNames)
		wanted := which == "for-new-or-existing" || which == "for-existing" && existing[pod.UID()] || (which == "" || which == "for-new") && !existing[pod.UID()]
		return strings.FieldsFunc(names, func(c rune) bool { return c == ',' || c == ' ' }), r.options.AllLogs || annotated && wanted
	}
	if err != nil {
		r.noticef("Pod watching error: %s", err)
		return t.cancel
	}
	watching := parallel.Start(func() (struct{}, error) { return struct{}{}, t.watch(r.survey, namespaces) })
	return func() {
		// The watch may not have told yet of a Pod whose end has just finished the run.
		pods, _ := t.list(r.survey, namespaces)
		for _, pod := range pods {
			t.offer(pod)
		}
		t.drain()
		if _, err := watching(); !errors.Is(err, context.Canceled) && err != nil && ctx.Err() == nil {
			r.noticef("Pod watching error: %s", err)
		}
		if err := t.wait(); err != nil {
			r.noticef("%s", err)
		}
	}
}

func asksForLogs(value any) bool {
	switch value := value.(type) {
	case resource.Tree:
		for key, child := range value {
			if key == resource.AnnotationDeployLogs || asksForLogs(child) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, asksForLogs)
	}
	return false
}
