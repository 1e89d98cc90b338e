package logs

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
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// selection returns whether a Pod's logs are wanted, and the patterns for its containers; none means all.
type selection func(pod *resource.Object) (containers []string, wanted bool)

// tailer streams the log of each container once that has started, and again after each restart.
type tailer struct {
	ctx      context.Context
	cancel   context.CancelFunc
	source   Source
	options  Options
	selected selection

	mu      sync.Mutex
	show    func(Line)
	seen    map[string]bool
	streams []func() (struct{}, error)
	// opening counts the streams that have no answer yet; lastActive is when one last had news.
	opening    int
	lastActive time.Time
}

func newTailer(ctx context.Context, source Source, options Options, selected selection, show func(Line)) *tailer {
	t := &tailer{source: source, options: options, selected: selected, show: show, seen: map[string]bool{}}
	t.ctx, t.cancel = context.WithCancel(ctx)
	return t
}

// offer starts to stream the wanted containers of a Pod that are not streamed yet.
func (t *tailer) offer(pod *resource.Object) {
	patterns, wanted := t.selected(pod)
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

func remark(format, tag string) Line { return Line{Text: fmt.Sprintf(format, tag), Remark: true} }

func (t *tailer) say(line Line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastActive = time.Now()
	t.show(line)
}

func (t *tailer) copyLines(log io.Reader, tag string) error {
	t.say(remark("# starting tailing '%s' logs", tag))
	defer t.say(remark("# ending tailing '%s' logs", tag))
	lines := bufio.NewReader(log)
	for {
		line, err := lines.ReadString('\n')
		// A line that was cut off could end in the first half of a masked value.
		if line != "" && (err == nil || errors.Is(err, io.EOF)) {
			t.say(Line{Text: tag + " | " + t.source.Masker.Scrub(strings.TrimRight(line, "\r\n"))})
		}
		if err != nil {
			return err
		}
	}
}

func (t *tailer) stream(pod *resource.Object, container, tag string) error {
	options := cluster.LogOptions{Container: container, Lines: t.options.Lines, Follow: t.options.Follow}
	log, err := t.source.Cluster.Logs(t.ctx, pod.Namespace(), pod.Name(), options)
	t.mu.Lock()
	t.opening--
	t.lastActive = time.Now()
	t.mu.Unlock()
	if err == nil {
		err = t.copyLines(log, tag)
		_ = log.Close()
	}
	switch {
	case t.ctx.Err() != nil || apierrors.IsNotFound(err):
		return nil
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("Reading the logs of '%s': %w", tag, t.source.Masker.ScrubError(err))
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
