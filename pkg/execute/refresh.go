package execute

import (
	"context"
	"slices"
	"time"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// refreshLevel is how much a refresh reads. Each level includes those before it.
type refreshLevel uint8

const (
	refreshNothing refreshLevel = iota
	// refreshChildren lists ReplicaSets, Pods and claims. Few runs wait long enough to need them, so they are not watched.
	refreshChildren
	// refreshQuiet lists the awaited kinds whose watch is quiet. Behind a proxy that buffers, it always is.
	refreshQuiet
	// refreshAll reads every awaited object.
	refreshAll
)

const (
	// quietAfter is how long after its last event a watch is no longer trusted.
	quietAfter = 500 * time.Millisecond
	// refreshTimeout keeps a read that hangs from putting off a timeout for long.
	refreshTimeout = 30 * time.Second
	// watchLag is how long a watch gets to deliver the last state of an object that a list lacks.
	watchLag = 2 * time.Second
)

// refresher keeps one refresh in flight at a time.
type refresher struct {
	running, wanted refreshLevel
	// startedAt is when the running refresh began, and confirmedAt when the last complete refreshAll did.
	startedAt, confirmedAt time.Time
}

// confirmedPast reports whether a deadline has passed, and everything awaited has been read since.
// If only that reading is missing, it asks for it.
func (s *scheduler) confirmedPast(deadline time.Time) bool {
	if !s.refresh.confirmedAt.Before(deadline) {
		return true
	}
	underWay := s.refresh.running == refreshAll && !s.refresh.startedAt.Before(deadline)
	if !underWay && !time.Now().Before(deadline) {
		s.requestRefresh(refreshAll)
	}
	return false
}

func (s *scheduler) requestRefresh(level refreshLevel) {
	if s.refresh.running != refreshNothing {
		s.refresh.wanted = max(s.refresh.wanted, level)
		return
	}
	s.refresh.running = level
	s.refresh.wanted = refreshNothing
	s.refresh.startedAt = time.Now()
	reads := s.refreshReads(level)
	results := make([]func(), len(reads))
	readAll := func() error {
		ctx, cancel := context.WithTimeout(s.readCtx, refreshTimeout)
		defer cancel()
		return parallel.Each(reads, s.Options.WaitConcurrency, func(i int, read read) error {
			results[i] = read(ctx)
			return nil
		})
	}
	s.inBackground(readAll, func(panicked error) {
		if panicked != nil {
			s.abort(failure{err: panicked})
			return
		}
		for _, takeIn := range results {
			takeIn()
		}
		s.refreshed()
	})
}

// read runs on any goroutine, and returns what the scheduler's goroutine is to do with the result.
// A read that fails changes nothing: the next refresh tries again.
type read func(context.Context) (takeIn func())

func (s *scheduler) refreshReads(level refreshLevel) []read {
	parents := slices.DeleteFunc(slices.Clone(s.waits), func(t *task) bool { return !t.waiting() || t.change.Wait != plan.WaitReconcile })
	reads := []read{s.readChildren(parents)}
	if level == refreshChildren {
		return reads
	}
	for _, namespace := range s.namespacesWithObstacles(parents) {
		reads = append(reads, s.readWarnings(namespace, parents))
	}
	for _, w := range s.watches {
		trusted := level == refreshQuiet && time.Since(w.lastEvent) < quietAfter
		if !w.ended && !trusted && slices.ContainsFunc(s.waits, w.covers) {
			reads = append(reads, s.readKind(w))
		}
	}
	for _, t := range s.waits {
		if level == refreshAll && t.wait.source == fromPolling {
			reads = append(reads, s.readObject(t))
		}
	}
	return reads
}

func (s *scheduler) readChildren(parents []*task) read {
	objects := objectsOf(parents)
	return func(ctx context.Context) func() {
		children := s.listChildren(ctx, objects)
		return func() {
			for i, t := range parents {
				t.wait.children = children[i]
				t.wait.stale = true
			}
		}
	}
}

func (s *scheduler) readKind(w *watch) read {
	return func(ctx context.Context) func() {
		list, err := s.Cluster.List(ctx, w.query)
		return func() {
			if err != nil {
				return
			}
			for _, t := range s.listed(w, list.Items) {
				if t.waiting() {
					s.missing(t, watchLag)
				}
			}
		}
	}
}

func (s *scheduler) readObject(t *task) read {
	api, _ := s.App.API(t.subject)
	return func(ctx context.Context) func() {
		obj, err := s.Cluster.Get(ctx, api, t.subject.Namespace(), t.subject.Name())
		return func() {
			if err == nil && t.waiting() {
				s.got(t, obj)
			}
		}
	}
}

// readWarnings reads events, which are all that tells why a StatefulSet, a DaemonSet or a Job cannot create a Pod.
func (s *scheduler) readWarnings(namespace string, parents []*task) read {
	return func(ctx context.Context) func() {
		list, _ := s.Cluster.List(ctx, cluster.Query{API: cluster.Events, Namespace: namespace, Fields: "type=Warning", Once: true})
		return func() {
			messages := map[string][]string{}
			for _, event := range list.Items {
				uid := resource.String(event.Tree(), "involvedObject", "uid")
				messages[uid] = append(messages[uid], resource.String(event.Tree(), "message"))
			}
			for _, t := range parents {
				if t.subject.Namespace() == namespace {
					t.wait.warnings = currentWarnings(t, messages)
				}
			}
		}
	}
}

// currentWarnings picks the events that can still explain a wait. An event outlives its cause, so a
// workload's own count only while it has no unready Pod to blame.
func currentWarnings(t *task, messagesByUID map[string][]string) []string {
	var warnings []string
	hasUnreadyPod := false
	for _, child := range t.wait.children {
		if child.GroupKind() == resource.Pod && len(readiness.Problems(child)) > 0 {
			hasUnreadyPod = true
			warnings = append(warnings, messagesByUID[child.UID()]...)
		}
	}
	if hasUnreadyPod {
		return warnings
	}
	return messagesByUID[t.outcome.Object.UID()]
}

// refreshed acts on what a refresh has read, and reports progress.
func (s *scheduler) refreshed() {
	for _, t := range s.waits {
		if t.state != awaited || s.stopping {
			continue
		}
		if t.wait.stale {
			s.judge(t)
		}
		if t.wait.readiness.Status == readiness.Ongoing {
			s.report(t)
			s.makeWayForWait(t)
			s.deleteStuckPods(t)
		}
	}
	if s.refresh.running == refreshAll {
		s.refresh.confirmedAt = s.refresh.startedAt
	}
	s.refresh.running = refreshNothing
	if s.refresh.wanted != refreshNothing {
		s.requestRefresh(s.refresh.wanted)
	}
}
