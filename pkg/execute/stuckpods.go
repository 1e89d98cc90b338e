package execute

import (
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// startingPatience is how long an unready Pod that shows no fault may take to become ready by itself.
const startingPatience = 15 * time.Second

// podDeletion is how far the deletion of a stuck Pod has come.
type podDeletion uint8

const (
	podUntried podDeletion = iota
	podDeleting
	podForbidden
)

// deleteStuckPods deletes the Pods that block a StatefulSet's rollout, if the plan has named them.
func (s *scheduler) deleteStuckPods(t *task) {
	if len(t.change.StuckPods) == 0 {
		return
	}
	if t.wait.stuckPods == nil {
		t.wait.stuckPods = map[string]podDeletion{}
	}
	for _, pod := range readiness.StuckPods(t.outcome.Object, t.wait.children) {
		patient := readiness.Starting(pod) && time.Since(t.wait.started) < startingPatience
		if patient || t.wait.stuckPods[pod.UID()] != podUntried || !slices.Contains(t.change.StuckPods, pod.Name()) {
			continue
		}
		t.wait.stuckPods[pod.UID()] = podDeleting
		deletePod := func() error {
			if err := s.App.MayWrite(); err != nil {
				return err
			}
			_, err := s.Cluster.Delete(s.writeCtx, cluster.Pods, pod, cluster.Store)
			return err
		}
		s.inBackground(deletePod, func(err error) { s.stuckPodDeleted(t, pod, err) })
	}
}

func (s *scheduler) stuckPodDeleted(t *task, pod *resource.Object, err error) {
	switch {
	case err == nil:
		s.lastProgress = time.Now()
		s.emitFor(t, Event{Kind: Notice, Text: fmt.Sprintf("Deleted %s, which was not ready and blocked the rollout of %s", pod, t.subject)})
	case apierrors.IsConflict(err):
		t.wait.stuckPods[pod.UID()] = podUntried // it has changed, and may be ready by now
	case apierrors.IsForbidden(err) && readiness.Starting(pod):
		t.wait.stuckPods[pod.UID()] = podForbidden
		s.emitFor(t, Event{Kind: Notice, Text: adviseDeleting(pod.Namespace(), pod.Name())})
	default:
		t.endWait(s.apiError("Deleting", pod, err))
	}
}

func adviseDeleting(namespace, pod string) string {
	return fmt.Sprintf("Pod %s is of an earlier revision, and blocks the rollout while it is not ready. To replace it, run: kubectl delete pod %s -n %s",
		pod, pod, namespace)
}

// stuckPodAdvice returns the commands that get a StatefulSet's rollout going again.
func stuckPodAdvice(set *resource.Object, children []*resource.Object) []string {
	if !readiness.MayBeStuck(set) {
		return nil
	}
	if !slices.ContainsFunc(children, func(child *resource.Object) bool { return child.GroupKind() == resource.Pod }) {
		return []string{fmt.Sprintf("Its Pods cannot be read. If one of an earlier revision is not ready, run: kubectl delete pod %s-ORDINAL -n %s",
			set.Name(), set.Namespace())}
	}
	var lines []string
	for _, pod := range readiness.StuckPods(set, children) {
		lines = append(lines, adviseDeleting(pod.Namespace(), pod.Name()))
	}
	return lines
}
