package readiness_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/readiness"
)

const unschedulable = `phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: full}]`

func TestPod(t *testing.T) {
	const p = "Pod"
	checkRows(t, readiness.Judge{}, []row{
		{p, ``, "ongoing: Undetermined phase"},
		{p, `status: {phase: Pending}`, "ongoing: Pending"},
		{p, `status: {` + unschedulable + `}`, "ongoing: Pending: Unschedulable (message: full)"},
		{p, `status: {phase: Pending, containerStatuses: [{state: {waiting: {reason: Main}}}],
			initContainerStatuses: [{state: {waiting: {reason: Init, message: text}}}]}`, "ongoing: Pending: Init (message: text)"},
		{p, `status: {phase: Running, conditions: [{type: Initialized, status: "True"}, {type: Ready, status: "False"}]}`,
			"ongoing: Condition Ready is not True (False)"},
		{p, `metadata: {generation: 2}, status: {phase: Running, observedGeneration: 1}`, "ongoing: Waiting for generation 2 to be observed"},
		{p, `metadata: {generation: 2}, status: {phase: Running, conditions: [
			{type: Initialized, status: "True"}, {type: Ready, status: "True"}, {type: PodScheduled, status: "True"}]}`, "ok: "},
		{p, `status: {phase: Succeeded}`, "ok: "},
		{p, `status: {phase: Failed}`, "fail: Phase is failed"},
		{p, `status: {phase: Unknown}`, "fail: Phase is unknown"},
	})
}

func TestProblems(t *testing.T) {
	type problems = []readiness.Problem
	for name, tt := range map[string]struct {
		status string
		want   problems
	}{
		"ready":         {`containerStatuses: [{name: main, ready: true, state: {running: {}}}]`, nil},
		"succeeded":     {`phase: Succeeded, initContainerStatuses: [{name: setup, state: {terminated: {exitCode: 143}}}]`, nil},
		"unschedulable": {unschedulable, problems{{Reason: "Unschedulable", Message: "full"}}},
		"evicted":       {`phase: Failed, reason: Evicted, message: disk`, problems{{Reason: "Evicted", Message: "disk"}}},
		"image": {`containerStatuses: [{name: main, image: resolved, state: {waiting: {reason: ImagePullBackOff, message: absent}}}]`,
			problems{{Container: "main", Image: "main:1", Reason: "ImagePullBackOff", Message: "absent"}}},
		"init container failed": {`initContainerStatuses: [{name: setup, state: {terminated: {exitCode: 3}}}],
			containerStatuses: [{name: main, state: {waiting: {reason: PodInitializing}}}]`,
			problems{{Container: "setup", Image: "setup:1", Reason: "Error", ExitCode: new(int64(3)), HasLogs: true}}},
		"crash loop": {`containerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff, message: back-off}},
			lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]`,
			problems{{Container: "main", Image: "main:1", Reason: "CrashLoopBackOff", Message: "back-off (the last run ended with OOMKilled)",
				ExitCode: new(int64(137)), HasLogs: true, Previous: true}}},
		"not ready": {`initContainerStatuses: [{name: setup, state: {terminated: {exitCode: 0}}}], containerStatuses: [{name: main, state: {running: {}}}]`,
			problems{{Container: "main", Image: "main:1", Reason: "NotReady", Message: "running, but not ready", HasLogs: true}}},
	} {
		pod := object(t, "Pod", `metadata: {name: web}, status: {`+tt.status+`},
			spec: {initContainers: [{name: setup, image: "setup:1"}], containers: [{name: main, image: "main:1"}]}`)
		for i := range tt.want {
			tt.want[i].Pod = pod.Ref()
		}
		assert.Equal(t, tt.want, readiness.Problems(pod), name)
	}
}
