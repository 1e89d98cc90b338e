package execute

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// A workload is ready, or gone, while its old Pods are still shutting down. They may need what is
// about to be pruned, so prunes are held until a list of Pods shows none of them.

// podOverdueAfter is how long past its grace period a Pod is taken to be on a node that is lost.
const podOverdueAfter = 5 * time.Minute

// oldPods is what is known about the Pods that hold prunes back.
type oldPods struct {
	// workloads are the app's workloads as they were before the run. Only those can have old Pods.
	workloads []*resource.Object
	// changedAt is when a workload last finished. A list from before then is out of date.
	changedAt, listedAt time.Time
	listing             bool
	backoff             cluster.Backoff
	// leaving are the Pods that are on their way out.
	leaving []*resource.Object
	// users has, for each object that only an old Pod which is staying still uses, one such Pod.
	users map[resource.Key]*resource.Object
}

func (s *scheduler) prepareOldPods() {
	if !s.Plan.PrunesLast() || !slices.ContainsFunc(s.deletes, func(t *task) bool { return t.change.Wait == plan.WaitDelete }) {
		return
	}
	s.oldPods.backoff = cluster.Backoff{First: 2 * firstPause, Max: min(time.Second, s.Options.WaitInterval)}
	for _, live := range s.Plan.LiveWorkloads() {
		if live.GroupKind() != resource.Pod {
			s.oldPods.workloads = append(s.oldPods.workloads, live)
		}
	}
	// If the run touches no workload, the answer is good already, and comes while the writes are made.
	if len(s.oldPods.workloads) > 0 && !slices.ContainsFunc(s.tasks, func(t *task) bool { return t.subject.IsWorkload() }) {
		s.listOldPods(0)
	}
}

func (s *scheduler) awaitsOldPods(t *task) bool {
	isAwaitedPrune := t.change.Op == plan.Delete && t.change.Removes() && t.change.Wait == plan.WaitDelete
	return isAwaitedPrune && len(s.oldPods.workloads) > 0 && t.makesWayFor == nil
}

// releaseHeld returns the held prunes that may start. It finishes, without deleting, those that an old Pod will go on using.
func (s *scheduler) releaseHeld() []*task {
	if s.count[held] == 0 {
		return nil
	}
	tasks := slices.DeleteFunc(slices.Clone(s.deletes), func(t *task) bool { return t.state != held })
	verified := s.verifiedSince(s.verification.upsertWaitEnded)
	if i := slices.IndexFunc(tasks, s.awaitsOldPods); i >= 0 && !s.oldPodsGone(tasks[i]) {
		tasks = slices.DeleteFunc(tasks, s.awaitsOldPods)
	}
	if !verified {
		return nil
	}
	var free []*task
	for _, t := range tasks {
		pod := s.oldPods.users[t.subject.Key()]
		if pod == nil || !s.awaitsOldPods(t) {
			s.setState(t, pending)
			free = append(free, t)
			continue
		}
		text := fmt.Sprintf("Leaving %s for a later deploy to prune: Pod %s, of an earlier revision, still uses it", t.subject, pod.Name())
		s.emitFor(t, Event{Kind: Notice, Text: text})
		s.report(t)
		s.finish(t)
	}
	return free
}

// oldPodsGone reports whether a current list shows no Pod on its way out. If not, it asks for another.
func (s *scheduler) oldPodsGone(prune *task) bool {
	switch {
	case s.oldPods.listing:
	case s.oldPods.listedAt.IsZero() || s.oldPods.listedAt.Before(s.oldPods.changedAt):
		s.listOldPods(0)
	case len(s.oldPods.leaving) > 0:
		if time.Since(prune.since) > time.Second {
			s.reportOngoing(prune, "Waiting for old Pods to go: "+s.describeLeavingPods())
		}
		s.listOldPods(s.oldPods.backoff.Next())
	default:
		return true
	}
	return false
}

func (s *scheduler) listOldPods(pause time.Duration) {
	s.oldPods.listing = true
	workloads := s.oldPods.workloads
	pattern := cluster.Query{
		Fields:       "status.phase!=Succeeded,status.phase!=Failed",
		MetadataOnly: !slices.ContainsFunc(workloads, func(live *resource.Object) bool { return readiness.KeepsOldPods(s.latest(live)) }),
	}
	onlyPods := func(*resource.Object) []resource.GroupKind { return []resource.GroupKind{resource.Pod} }
	startsAt := time.Now().Add(pause)
	var pods []*resource.Object
	list := func() (err error) {
		if err := cluster.Sleep(s.readCtx, pause); err != nil {
			return err
		}
		pods, err = s.findChildren(s.readCtx, workloads, onlyPods, pattern)
		return err
	}
	s.inBackground(list, func(err error) {
		s.oldPods.listing = false
		if err != nil {
			s.abort(failure{err: fmt.Errorf("Looking for old Pods before pruning: %w", s.Differ.Masker.ScrubError(cluster.Describe(err)))})
			return
		}
		isRepeat := len(s.oldPods.leaving) > 0 && !s.oldPods.listedAt.Before(s.oldPods.changedAt)
		earlier := s.oldPods.leaving
		s.oldPods.listedAt = startsAt
		s.sortOldPods(pods)
		if isRepeat {
			s.oldPods.leaving = stillThere(earlier, s.oldPods.leaving)
		}
		if len(earlier) > 0 && len(s.oldPods.leaving) == 0 {
			s.verification.noteUpsertWait()
		}
	})
}

// stillThere leaves out the Pods that have begun to shut down since. In a large app some always have.
func stillThere(earlier, now []*resource.Object) []*resource.Object {
	known := map[string]bool{}
	for _, pod := range earlier {
		known[pod.UID()] = true
	}
	return slices.DeleteFunc(now, func(pod *resource.Object) bool { return !known[pod.UID()] })
}

// latest returns the newest known version of an object that the app had before the run.
func (s *scheduler) latest(live *resource.Object) *resource.Object {
	if t := s.byKey[live.Key()]; t != nil && t.outcome.Object != nil {
		return t.outcome.Object
	}
	return live
}

// sortOldPods takes in a list of running Pods.
func (s *scheduler) sortOldPods(pods []*resource.Object) {
	// A Pod of the app that is shutting down counts even if an earlier run has pruned its workload.
	leaving := map[*resource.Object]bool{}
	for _, pod := range pods {
		leaving[pod] = pod.Terminating() && s.App.Belongs(pod)
	}
	s.oldPods.users = map[resource.Key]*resource.Object{}
	for i, children := range assignChildren(s.oldPods.workloads, pods) {
		workload := s.latest(s.oldPods.workloads[i])
		t := s.byKey[workload.Key()]
		pruned := t != nil && t.change.Op == plan.Delete
		for _, pod := range children {
			switch {
			case workload.HasAnnotation(resource.AnnotationDisableWait) || pruned && !t.change.Removes():
				leaving[pod] = false
			case pod.Terminating(), pruned && t.outcome.Gone && len(pod.Owners()) > 0:
				leaving[pod] = true
			case !pruned && readiness.KeepsOldPods(workload):
				s.oldPods.noteUses(pod, workload)
			}
		}
	}
	s.oldPods.leaving = slices.DeleteFunc(pods, func(pod *resource.Object) bool { return !leaving[pod] || overdue(pod) })
}

// noteUses notes what a Pod names and its workload's template no longer does.
func (o *oldPods) noteUses(pod, workload *resource.Object) {
	current := workload.PodInputs()
	for _, key := range pod.PodInputs() {
		if !slices.Contains(current, key) {
			o.users[key] = pod
		}
	}
}

func overdue(pod *resource.Object) bool {
	endOfGrace, err := time.Parse(time.RFC3339, resource.String(pod.Tree(), "metadata", "deletionTimestamp"))
	return err == nil && time.Since(endOfGrace) > podOverdueAfter
}

func (s *scheduler) describeLeavingPods() string {
	const most = 3
	var names []string
	for _, pod := range s.oldPods.leaving {
		name := pod.Name()
		if finalizers := pod.Finalizers(); len(finalizers) > 0 {
			name += " (finalizers: " + strings.Join(finalizers, ", ") + ")"
		}
		names = append(names, name)
	}
	return strings.Join(resource.Abridge(names, most), ", ")
}

func (s *scheduler) oldPodsTimeout() failure {
	return failure{err: fmt.Errorf("Timed out waiting after %s for old Pods to go before pruning: %s", s.Options.WaitTimeout, s.describeLeavingPods())}
}
