package readiness_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// waitingPod is named web-0, and has the labels of that revision for a StatefulSet and a DaemonSet.
func waitingPod(t *testing.T, owner, revision, reason, image string) *resource.Object {
	t.Helper()
	return object(t, "Pod", fmt.Sprintf(`metadata: {name: web-0, ownerReferences: [{uid: %s}],
		labels: {controller-revision-hash: %[2]q, pod-template-generation: %[2]q}},
		status: {phase: Pending, containerStatuses: [{name: main, image: %q, state: {waiting: {reason: %s}}}]}`, owner, revision, image, reason))
}

func unreadyWorkload(t *testing.T, kind string) *resource.Object {
	t.Helper()
	return object(t, kind, `metadata: {name: web, uid: web,
		annotations: {deployment.kubernetes.io/revision: "2", deprecated.daemonset.template.generation: "2"}},
		spec: {replicas: 1, template: {spec: {containers: [{name: main, image: new}]}}},
		status: {replicas: 1, numberUnavailable: 1, updateRevision: "2"}`)
}

func TestImageFailures(t *testing.T) {
	replicaSets := []*resource.Object{
		object(t, "ReplicaSet", `metadata: {uid: set-1}`).WithAnnotation(resource.AnnotationRevision, "1"),
		object(t, "ReplicaSet", `metadata: {uid: set-2}`).WithAnnotation(resource.AnnotationRevision, "2"),
	}
	const never = -1
	for _, tt := range []struct {
		kind, owner, revision, reason, image string
		failsAfterMinutes                    int
	}{
		{"Deployment", "set-2", "", "ImagePullBackOff", "new", 1},
		{"Deployment", "set-2", "", "InvalidImageName", "new", 0},
		{"Deployment", "set-2", "", "InvalidImageName", "old", 1},
		{"Deployment", "set-2", "", "ContainerCreating", "new", never},
		{"Deployment", "set-1", "", "InvalidImageName", "old", never},
		{"StatefulSet", "web", "2", "ErrImagePull", "new", 1},
		{"StatefulSet", "web", "1", "ErrImagePull", "new", never},
		{"DaemonSet", "web", "2", "ErrImageNeverPull", "new", 1},
		{"DaemonSet", "web", "1", "ErrImagePull", "old", never},
		{"ReplicaSet", "web", "", "ErrImagePull", "new", 1},
		{"Job", "web", "", "ErrImagePull", "new", 1},
		{"Job", "replaced", "", "ErrImagePull", "new", never},
	} {
		children := append([]*resource.Object{waitingPod(t, tt.owner, tt.revision, tt.reason, tt.image)}, replicaSets...)
		wait := readiness.Context{Children: children, Started: noon, Timers: &readiness.Timers{}, ImageTimeout: time.Minute}
		failedAfter := never
		for minutes := 0; minutes < 3 && failedAfter == never; minutes++ {
			wait.Now = noon.Add(time.Duration(minutes) * time.Minute)
			if state := (readiness.Judge{}).State(unreadyWorkload(t, tt.kind), wait); state.Status == readiness.Failed {
				failedAfter = minutes
				assert.Contains(t, state.Message, "Pod web-0, container main: "+tt.reason)
			}
		}
		assert.Equal(t, tt.failsAfterMinutes, failedAfter, "%+v", tt)
	}
}

func TestStuckPods(t *testing.T) {
	set := unreadyWorkload(t, "StatefulSet")
	old := waitingPod(t, "web", "1", "CrashLoopBackOff", "old")
	stuck := func(set, pod *resource.Object) bool {
		return len(readiness.StuckPods(set, []*resource.Object{pod})) > 0
	}

	assert.True(t, stuck(set, old))
	assert.False(t, stuck(set, waitingPod(t, "web", "2", "CrashLoopBackOff", "new")), "of the new revision")
	assert.False(t, stuck(set, waitingPod(t, "other", "1", "CrashLoopBackOff", "old")), "of another owner")
	assert.False(t, stuck(set, old.With([]any{resource.Tree{"type": "Ready", "status": "True"}}, "status", "conditions")), "ready")
	assert.False(t, stuck(set.With("OnDelete", "spec", "updateStrategy", "type"), old))
	assert.False(t, stuck(set.With(int64(1), "spec", "updateStrategy", "rollingUpdate", "partition"), old))
	assert.False(t, stuck(set.With(int64(2), "metadata", "generation"), old), "the update revision is out of date")

	assert.False(t, readiness.Starting(old))
	assert.True(t, readiness.Starting(waitingPod(t, "web", "1", "ContainerCreating", "old")))
}
