package deploy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// tailer streams the log of each container once that has started, and again after each restart.
type tailer struct {
	ctx     context.Context
	cancel  context.CancelFunc
	client  *cluster.Client
	masker  *mask.Masker
	options LogOptions
	// containers returns whether a Pod is wanted, and the patterns for its containers; none means all.
	containers func(pod *resource.Object) ([]string, bool)

	mu      sync.Mutex
	show    func(LogLine)
	seen    map[string]bool
	streams []func() (struct{}, error)
	// opening counts the streams that have no answer yet; lastActive is when one last had news.
	opening    int
	lastActive time.Time
}

func newTailer(ctx context.Context, client *cluster.Client, masker *mask.Masker, options LogOptions, show func(LogLine)) *tailer {
	t := &tailer{client: client, masker: masker, options: options, show: show, seen: map[string]bool{}}
	t.ctx, t.cancel = context.WithCancel(ctx)
	return t
}

// eachScope calls use for all namespaces at once or, if that is forbidden, for each of them.
func eachScope(s *survey, namespaces func() []string, use func(cluster.Query) error) error {
	query := cluster.Query{API: cluster.Pods, Labels: s.query.Labels}
	if !s.restricted {
		if err := use(query); !apierrors.IsForbidden(err) {
			return err
		}
	}
	names := namespaces()
	refusals := make([]error, len(names))
	err := parallel.Each(names, len(names), func(i int, namespace string) error {
		query := query
		query.Namespace = namespace
		if refusals[i] = use(query); !apierrors.IsForbidden(refusals[i]) {
			return refusals[i]
		}
		return nil
	})
	if err == nil && len(names) > 0 && !slices.Contains(refusals, nil) {
		return refusals[0]
	}
	return err
}

func (t *tailer) list(s *survey, namespaces func() []string) (pods []*resource.Object, err error) {
	err = eachScope(s, namespaces, func(query cluster.Query) error {
		list, err := t.client.List(t.ctx, query)
		t.mu.Lock()
		defer t.mu.Unlock()
		pods = append(pods, list.Items...)
		return err
	})
	return pods, err
}

// watch offers Pods as they come and change. For a user who may list them but not watch, it polls.
func (t *tailer) watch(s *survey, namespaces func() []string) error {
	return eachScope(s, namespaces, func(query cluster.Query) error {
		for {
			listed := false
			err := t.client.Watch(t.ctx, query, "", func(event cluster.WatchEvent) {
				listed = true
				for _, pod := range append(event.Listed, event.Object) {
					if pod != nil && !event.Deleted {
						t.offer(pod)
					}
				}
			})
			if !listed || !apierrors.IsForbidden(err) {
				return err
			}
			if err := cluster.Sleep(t.ctx, time.Second); err != nil {
				return err
			}
		}
	})
}

func (t *tailer) offer(pod *resource.Object) {
	patterns, wanted := t.containers(pod)
	statuses := slices.Concat(resource.Maps(pod.Tree(), "status", "initContainerStatuses"), resource.Maps(pod.Tree(), "status", "containerStatuses"))
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, status := range statuses {
		name := resource.String(status, "name")
		if !wanted || len(patterns) > 0 && !slices.ContainsFunc(patterns, func(pattern string) bool { return resource.MatchWildcard(pattern, name) }) {
			continue
		}
		tag := pod.Name() + " > " + name
		if t.options.NoContainerTag {
			tag = pod.Name()
		}
		started := !resource.Has(status, "state", "waiting") || resource.Has(status, "lastState", "terminated")
		key := fmt.Sprint(pod.UID(), name, resource.Int(status, "restartCount"), started)
		switch {
		case t.seen[key]:
		case !started:
			t.show(remark("# waiting for '%s' logs to become available...", tag))
		default:
			t.opening++
			t.streams = append(t.streams, parallel.Start(func() (struct{}, error) { return struct{}{}, t.stream(pod, name, tag) }))
		}
		t.seen[key] = true
	}
}

func remark(format, tag string) LogLine { return LogLine{Text: fmt.Sprintf(format, tag), Remark: true} }

func (t *tailer) say(line LogLine) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastActive = time.Now()
	t.show(line)
}

func (t *tailer) stream(pod *resource.Object, container, tag string) error {
	log, err := t.client.Logs(t.ctx, pod.Namespace(), pod.Name(), cluster.LogOptions{Container: container, Lines: t.options.Lines, Follow: t.options.Follow})
	t.mu.Lock()
	t.opening, t.lastActive = t.opening-1, time.Now()
	t.mu.Unlock()
	if err == nil {
		defer func() { _ = log.Close() }()
		t.say(remark("# starting tailing '%s' logs", tag))
		defer t.say(remark("# ending tailing '%s' logs", tag))
		for lines := bufio.NewReader(log); err == nil; {
			var line string
			// A line that was cut off could end in the first half of a masked value.
			if line, err = lines.ReadString('\n'); line != "" && (err == nil || errors.Is(err, io.EOF)) {
				t.say(LogLine{Text: tag + " | " + t.masker.Scrub(strings.TrimRight(line, "\r\n"))})
			}
		}
	}
	switch {
	case t.ctx.Err() != nil || apierrors.IsNotFound(err):
		return nil
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("Reading the logs of '%s': %w", tag, t.masker.ScrubError(err))
	case t.options.Follow:
		t.say(remark("# container stopped '%s' logs", tag))
	}
	return nil
}

// drain ends the streams once they have gone quiet. A followed log has no end to wait for.
func (t *tailer) drain() {
	const quiet, patience = 150 * time.Millisecond, 3 * time.Second
	defer t.cancel()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		t.mu.Lock()
		settled := t.opening == 0 && time.Since(t.lastActive) > quiet
		t.mu.Unlock()
		if settled || cluster.Sleep(t.ctx, quiet/5) != nil {
			return
		}
	}
}

// wait returns when all streams have ended. No Pod may be offered meanwhile.
func (t *tailer) wait() error {
	defer t.cancel()
	var errs []error
	for _, stream := range t.streams {
		_, err := stream()
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
