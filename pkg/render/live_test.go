package render

import (
	"strconv"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

func unpainted(_ ansi.BasicColor, text string) string { return text }

func creation(name string) *plan.Change {
	job := resource.New(resource.Tree{"apiVersion": "batch/v1", "kind": "Job", "metadata": resource.Tree{"name": name, "namespace": "shop"}}, resource.Origin{})
	return &plan.Change{Op: plan.Create, Input: job}
}

func progress(change *plan.Change, status readiness.Status, message string) execute.Event {
	return execute.Event{Kind: execute.Progress, Change: change, State: readiness.State{Status: status, Message: message}}
}

func TestLiveViewFollowsARun(t *testing.T) {
	var view liveView
	done, failed, slow := creation("done"), creation("failed"), creation("slow")
	assert.Empty(t, view.lines(unpainted, 0, 80, 14))

	assert.False(t, view.update(execute.Event{Kind: execute.Applying, Total: 3}))
	for _, change := range []*plan.Change{done, failed, slow} {
		assert.True(t, view.update(execute.Event{Kind: execute.Applied, Change: change}))
		assert.False(t, view.update(progress(change, readiness.Ongoing, "Starting")))
	}
	assert.False(t, view.update(progress(done, readiness.OK, "")))
	assert.True(t, view.update(progress(failed, readiness.Failed, "Gave up")), "a failure stays on the screen")
	waiting := progress(slow, readiness.Ongoing, "Running\nstill")
	waiting.Children = []execute.Child{{Resource: resource.Ref{Kind: "Pod", Name: "slow-1"}, State: readiness.State{Status: readiness.Ongoing, Message: "Pending"}}}
	view.update(waiting)

	assert.Equal(t, []string{
		"████░░░░░░░░ 1/3 done, 3 applied, 1 waiting, 1 failed, 1m1s",
		"job/slow in shop",
		`  Running\nstill`,
		"  Pending in pod/slow-1",
	}, view.lines(unpainted, 61500*time.Millisecond, 59, 14))
}

func TestLiveViewFitsAnyWindow(t *testing.T) {
	view := liveView{total: 50}
	for i := range view.total {
		view.update(progress(creation("job-"+strconv.Itoa(i)), readiness.Ongoing, "広い文字のとても長い理由がここにあります"))
	}
	for width := range 90 {
		for height := range tallestView + 1 {
			lines := view.lines(unpainted, time.Minute, width, height)
			require.LessOrEqual(t, len(lines), height)
			for _, line := range lines {
				require.LessOrEqual(t, ansi.StringWidth(line), width)
			}
		}
	}
	assert.Equal(t, "and 48 more", view.lines(unpainted, time.Minute, 80, 6)[5])
}
