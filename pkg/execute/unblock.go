package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Pruning comes last, so a renamed object can wait for ever for a port or a quota that its
// predecessor holds. The predecessor goes first only once the cluster has said that it is in the
// way: with room for both, deleting it early would be a needless outage.

// makeWayForWrite returns the error of a write, as one to retry if another change will remove its cause.
func (s *scheduler) makeWayForWrite(t *task, err error) error {
	status, answered := cluster.Status(err)
	if !answered {
		return err
	}
	coming, impasse := s.makeWay(t, status.Message)
	if !coming && impasse == nil {
		coming, impasse = s.awaitAddress(t, status.Message)
	}
	switch {
	case impasse != nil:
		return fmt.Errorf("%s\n%w", err.Error(), impasse)
	case coming:
		return retryable{err}
	}
	return err
}

// makeWayForWait does the same for an object that is written and cannot become ready.
func (s *scheduler) makeWayForWait(t *task) {
	if t.change.Wait != plan.WaitReconcile {
		return
	}
	for _, cause := range causesOfWait(t) {
		s.exemptPods(t, cause)
		coming, impasse := s.makeWay(t, cause)
		if impasse != nil {
			t.wait.err = fmt.Errorf("%s\n%w", cause, impasse)
			s.judge(t)
			return
		}
		// No deletion brings an image, or revives a Job or a Pod.
		mayRecover := !t.wait.readiness.LacksImage && !runsOnce(t.subject)
		if coming && mayRecover && t.wait.readiness.Status == readiness.Failed {
			t.wait.readiness = readiness.State{Status: readiness.Ongoing, Message: t.wait.readiness.Message, Recheck: time.Now().Add(time.Second)}
		}
	}
}

func causesOfWait(t *task) []string {
	causes := append([]string{t.wait.readiness.Message}, t.wait.warnings...)
	for _, child := range t.wait.children {
		if child.GroupKind() == resource.Pod && !child.Terminating() {
			for _, problem := range readiness.Problems(child) {
				causes = append(causes, problem.Message)
			}
		}
	}
	slices.Sort(causes)
	return slices.Compact(causes)
}

// makeWay starts the deletions that remove a cause, and reports whether one is coming. It returns
// an impasse if the cause is an object that may not go first.
func (s *scheduler) makeWay(t *task, cause string) (coming bool, impasse error) {
	if len(s.deletes) == 0 || s.stopping || !order.MayHaveHolder(cause) {
		return false, nil
	}
	candidates := slices.DeleteFunc(slices.Clone(s.deletes), func(other *task) bool { return other == t || !mayStillHold(other) })
	slices.SortStableFunc(candidates, func(a, b *task) int { return cmp.Compare(costOfDeleting(a, t), costOfDeleting(b, t)) })
	holders := order.Holders(t.subject, cause, objectsOf(candidates))
	for _, holder := range holders {
		if reason := s.whyNotFirst(candidates[holder.Index], t); reason != "" {
			return false, fmt.Errorf("%s has %s. It is due to be deleted, but not first, because %s", candidates[holder.Index].subject, holder.Holds, reason)
		}
	}
	for _, holder := range holders {
		if h := candidates[holder.Index]; h.unstarted() && h.makesWayFor == nil {
			s.deleteFirst(h, t)
			s.emitFor(h, Event{Kind: Notice, Text: fmt.Sprintf("Deleting %s first: it has %s, which blocks %s", h.subject, holder.Holds, t.subject)})
		}
	}
	return len(holders) > 0, nil
}

// holdsData is the guard's verdict, except for a claim that has no volume yet.
func holdsData(deletion *plan.RawChange) bool {
	unbound := deletion.Live.GroupKind() == resource.Claim && resource.String(deletion.Live.Tree(), "spec", "volumeName") == ""
	return deletion.DestroysData() && !unbound
}

// mayStillHold allows for the time that Pods take to stop, and a quota to be counted again.
func mayStillHold(deletion *task) bool {
	if deletion.state != finished {
		return deletion.state != failed
	}
	settle := 15 * time.Second
	if template := deletion.subject.PodTemplate(); template != nil {
		settle += time.Duration(resource.Int(template, "spec", "terminationGracePeriodSeconds")) * time.Second
	}
	return deletion.outcome.Applied && time.Since(deletion.since) < settle
}

// costOfDeleting ranks the deletions that could free a quota for the blocked task.
func costOfDeleting(deletion, blocked *task) int {
	switch {
	case deletion.makesWayFor == blocked, deletion.makesWayFor == nil && !deletion.unstarted():
		return 0
	case deletion.makesWayFor != nil:
		return 2 // what it frees is meant for another
	case holdsData(deletion.change):
		return 3
	}
	return 1
}

// whyNotFirst returns why a deletion may not come before the blocked task, or "".
func (s *scheduler) whyNotFirst(deletion, blocked *task) string {
	const advice = "To delete it first all the same, pass --prune=first"
	if !deletion.unstarted() {
		return ""
	}
	if holdsData(deletion.change) {
		return "it holds data. " + advice
	}
	for _, index := range s.Plan.Graph.Requires(deletion.index) {
		switch earlier := s.tasks[index]; {
		case earlier == blocked:
			return "a change rule puts it after " + blocked.subject.String()
		case earlier.unstarted() && earlier.change.Op == plan.Delete && holdsData(earlier.change):
			return fmt.Sprintf("it has to follow %s, which holds data. %s", earlier.subject, advice)
		}
	}
	return ""
}

func (s *scheduler) deleteFirst(deletion, blocked *task) {
	deletion.makesWayFor = blocked
	s.lastProgress = time.Now()
	if deletion.state == held {
		s.startBatch([]*task{deletion})
		return
	}
	s.order.Hasten(deletion.index)
}

// checkAddressClash looks behind a Service's clash with one that is to be deleted. The server hands
// out addresses before it validates, and nothing must be deleted for a Service that it would reject anyway.
func (w *writer) checkAddressClash(ctx context.Context, err error) error {
	status, _ := cluster.Status(err)
	if w.subject.GroupKind() != resource.Service || !strings.Contains(status.Message, addressTaken) {
		return err
	}
	holders := order.Holders(w.subject, status.Message, w.coming.deleted)
	if len(holders) == 0 {
		return err
	}
	trial := w.subject.Without("metadata", "resourceVersion").Without("metadata", "uid")
	for _, holder := range holders {
		trial = withoutAddressesOf(w.coming.deleted[holder.Index], trial)
	}
	_, rejection := w.Cluster.Create(ctx, w.api, trial, max(w.mode, cluster.DryRun))
	if !apierrors.IsInvalid(rejection) {
		return err
	}
	// Without the server's status, the error is not taken for one that a deletion can remove.
	return errors.New(w.apiError("Checking", w.subject, rejection).Error())
}

// namespacesWithObstacles returns where awaited workloads may be kept from having Pods by the app itself.
func (s *scheduler) namespacesWithObstacles(waits []*task) []string {
	prunes := map[string]bool{}
	for _, t := range s.deletes {
		// A webhook, which is filed under "", reaches into every namespace.
		if t.unstarted() && (t.subject.Namespace() != "" || t.subject.IsWebhookConfiguration()) {
			prunes[t.subject.Namespace()] = true
		}
	}
	var namespaces []string
	for _, t := range waits {
		namespace := t.subject.Namespace()
		atRisk := prunes[namespace] || prunes[""] || s.Exemptions.serves(t.subject.Key())
		if t.subject.IsWorkload() && atRisk && !slices.Contains(namespaces, namespace) {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}
