package execute_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

// In these tests a Gate is awaited until it has one of these conditions, and a Note is ready at once.
const gateRules = `waitRules:
- resourceMatchers: [{apiGroupKindMatcher: {apiGroup: example.test, kind: Gate}}]
  conditionMatchers:
  - {type: Ready, status: "True", success: true}
  - {type: Broken, status: "True", failure: true}
  - {type: Serving, status: "True", unblockChanges: true}
  - {type: Slow, status: "True", timeout: 10s}`

var (
	errRejected    = apierrors.NewBadRequest("rejected")
	errWebhookDown = apierrors.NewInternalError(errors.New(`failed calling webhook "other.example.test"`))
)

// scenario is one run on a fake clock.
type scenario struct {
	// input and pruned have objects written as "KIND NAME" or "KIND NAME after OTHER".
	input, pruned []string
	behaviours    map[string]behaviour
	options       execute.Options
	watchErr      error
	silentWatch   bool
	writeErr      error
	interruptAt   time.Duration

	// want has, for each change, what became of it and the second in which it was applied and ended.
	want    []string
	wantErr string
	// wantTook is the run's duration in whole seconds.
	wantTook int
}

func object(t *testing.T, description string) *resource.Object {
	t.Helper()
	words := strings.Fields(description)
	obj := sample.Object(t, fmt.Sprintf("{apiVersion: example.test/v1, kind: %s, metadata: {name: %s, namespace: shop}}", words[0], words[1]))
	obj = obj.WithAnnotation(resource.AnnotationChangeGroup, words[1])
	if len(words) > 2 {
		obj = obj.WithAnnotation(resource.AnnotationChangeRule, "upsert after upserting "+words[3])
	}
	return obj
}

func (s scenario) executor(t *testing.T) execute.Executor {
	t.Helper()
	cfg := sample.Config(t, gateRules)
	app := fakeApp{writeErr: s.writeErr}
	request := &plan.Request{
		Differ:   diff.Differ{Config: cfg, Masker: mask.New(cfg.MaskRules)},
		Judge:    readiness.Judge{Rules: cfg.WaitRules},
		Labeller: prepare.Labeller{Config: cfg, App: resource.Label{Key: resource.LabelApp, Value: "1"}},
		Belongs:  app.Belongs,
	}
	for _, description := range s.input {
		request.Input = append(request.Input, object(t, description))
	}
	for _, description := range s.pruned {
		live := object(t, description)
		live = live.WithAnnotation(resource.AnnotationIdentity, live.Identity()).With(live.Name(), "metadata", "uid")
		request.Labelled = append(request.Labelled, live)
	}
	p, err := plan.Build(request)
	require.NoError(t, err)
	fake := &fakeCluster{
		behaviours: s.behaviours, watchErr: s.watchErr, silent: s.silentWatch,
		objects: map[string]*resource.Object{}, attempts: map[string]int{},
	}
	return execute.Executor{Options: s.options, Cluster: fake, App: app, Plan: p, Differ: request.Differ, Judge: request.Judge}
}

func (s scenario) run(t *testing.T) {
	ctx, interrupt := context.WithCancelCause(t.Context())
	defer interrupt(nil)
	if s.interruptAt > 0 {
		time.AfterFunc(s.interruptAt, func() { interrupt(errors.New("Interrupted")) })
	}
	start := time.Now()
	times := map[string]string{}
	executor := s.executor(t)
	executor.Emit = func(event execute.Event) {
		ended := event.Kind == execute.Progress && event.State.Status != readiness.Ongoing
		if ended || event.Kind == execute.Applied {
			times[event.Change.Object().Name()] += fmt.Sprint(" ", int(time.Since(start).Seconds()))
		}
	}

	outcomes, err := executor.Run(ctx, t.Context())

	var got []string
	for i, outcome := range outcomes {
		name := executor.Plan.Changes[i].Object().Name()
		got = append(got, name+" "+describe(outcome)+times[name])
	}
	assert.Equal(t, s.want, got)
	assert.Equal(t, s.wantTook, int(time.Since(start).Seconds()))
	if s.wantErr == "" {
		assert.NoError(t, err)
	} else {
		assert.ErrorContains(t, err, s.wantErr)
	}
}

func describe(outcome execute.Outcome) string {
	switch {
	case outcome.Finished:
		return "finished"
	case outcome.Applied:
		return "applied"
	case outcome.Uncertain:
		return "uncertain"
	}
	return "untouched"
}

func runAll(t *testing.T, scenarios map[string]scenario) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) { synctest.Test(t, s.run) })
	}
}

func becomes(condition string, seconds time.Duration) behaviour {
	return behaviour{condition: condition, after: seconds * time.Second}
}

func TestOrder(t *testing.T) {
	runAll(t, map[string]scenario{
		"an empty plan": {},
		"a change starts when the one before it is ready": {
			input:      []string{"Gate a", "Note b after a", "Note c"},
			behaviours: map[string]behaviour{"a": becomes("Ready", 5)},
			want:       []string{"a finished 0 5", "b finished 5 5", "c finished 0 0"}, wantTook: 5,
		},
		"pruning comes last": {
			input: []string{"Gate a"}, pruned: []string{"Note old"},
			behaviours: map[string]behaviour{"a": becomes("Ready", 5)},
			want:       []string{"a finished 0 5", "old finished 5 5"}, wantTook: 5,
		},
		"a condition can unblock while the wait goes on": {
			input:      []string{"Gate a", "Note b after a"},
			behaviours: map[string]behaviour{"a": becomes("Serving", 2)},
			options:    execute.Options{WaitTimeout: 10 * time.Second},
			want:       []string{"a applied 0", "b finished 2 2"}, wantTook: 12, wantErr: "Timed out waiting after 10s",
		},
		"a slow write holds up only what follows it": {
			input:      []string{"Note slow", "Note a", "Note b after a"},
			behaviours: map[string]behaviour{"slow": {latency: 9 * time.Second}},
			want:       []string{"slow finished 9 9", "a finished 0 0", "b finished 0 0"}, wantTook: 9,
		},
		"writes in flight are limited": {
			input:      []string{"Note a", "Note b"},
			behaviours: map[string]behaviour{"a": {latency: time.Second}, "b": {latency: time.Second}},
			options:    execute.Options{Concurrency: 1},
			want:       []string{"a finished 1 1", "b finished 2 2"}, wantTook: 2,
		},
	})
}

func TestFailures(t *testing.T) {
	input := []string{"Gate a", "Note b after a", "Gate c", "Note d after c"}
	rejected := map[string]behaviour{"a": {refusals: []error{errRejected}}, "c": becomes("Ready", 5)}
	broken := map[string]behaviour{"a": becomes("Broken", 2), "c": becomes("Ready", 5)}
	runAll(t, map[string]scenario{
		"a rejected write stops the run": {
			input: input, behaviours: rejected,
			want: []string{"a untouched 0", "b untouched", "c applied 0", "d untouched"}, wantErr: "rejected",
		},
		"going on after a rejected write": {
			input: input, behaviours: rejected, options: execute.Options{ContinueAfterApplyError: true},
			want: []string{"a untouched 0", "b untouched", "c finished 0 5", "d finished 5 5"}, wantErr: "rejected", wantTook: 5,
		},
		"a failed wait stops the run": {
			input: input, behaviours: broken,
			want: []string{"a applied 0 2", "b untouched", "c applied 0", "d untouched"}, wantErr: "Broken == True", wantTook: 2,
		},
		"going on after a failed wait": {
			input: input, behaviours: broken, options: execute.Options{ContinueAfterWaitError: true},
			want: []string{"a applied 0 2", "b untouched", "c finished 0 5", "d finished 5 5"}, wantErr: "Broken == True", wantTook: 5,
		},
		"a failed run prunes nothing": {
			input: []string{"Gate a"}, pruned: []string{"Note old"}, behaviours: broken,
			want: []string{"a applied 0 2", "old untouched"}, wantErr: "These were not deleted:\n- note/old", wantTook: 2,
		},
		"nothing is written without the lock": {
			input: []string{"Note a"}, writeErr: errors.New("lock lost"),
			want: []string{"a untouched 0"}, wantErr: "lock lost",
		},
	})
}

func TestRetriesAndTimeouts(t *testing.T) {
	runAll(t, map[string]scenario{
		"a write that can succeed later is retried": {
			input:      []string{"Note a", "Note b after a"},
			behaviours: map[string]behaviour{"a": {refusals: slices.Repeat([]error{errWebhookDown}, 7)}},
			want:       []string{"a finished 2 2", "b finished 2 2"}, wantTook: 2,
		},
		"retries end at the apply timeout": {
			input:      []string{"Note a"},
			behaviours: map[string]behaviour{"a": {refusals: slices.Repeat([]error{errWebhookDown}, 100)}},
			options:    execute.Options{ApplyTimeout: 20 * time.Second},
			want:       []string{"a untouched"}, wantErr: "Timed out waiting after 20s: Last error: create note/a", wantTook: 20,
		},
		"the wait timeout counts from the last progress": {
			input:      []string{"Gate a", "Gate b"},
			behaviours: map[string]behaviour{"a": becomes("Ready", 8)},
			options:    execute.Options{WaitTimeout: 10 * time.Second},
			want:       []string{"a finished 0 8", "b applied 0"}, wantErr: "for resources: [gate/b", wantTook: 18,
		},
		"the resource timeout counts from the write": {
			input:      []string{"Gate a", "Gate b"},
			behaviours: map[string]behaviour{"a": becomes("Ready", 8)},
			options:    execute.Options{ResourceTimeout: 10 * time.Second},
			want:       []string{"a finished 0 8", "b applied 0"}, wantErr: "Resource timed out waiting after 10s", wantTook: 10,
		},
		"polling takes over from a watch that fails": {
			input: []string{"Gate a"}, watchErr: errRejected,
			behaviours: map[string]behaviour{"a": becomes("Ready", 5)},
			want:       []string{"a finished 0 6"}, wantTook: 6,
		},
	})
}

func TestWhatIsAwaitedIsReadAgain(t *testing.T) {
	ready := map[string]behaviour{"a": becomes("Ready", 5)}
	const never = time.Hour
	runAll(t, map[string]scenario{
		"at each tick": {
			input: []string{"Gate a"}, behaviours: ready, silentWatch: true,
			want: []string{"a finished 0 7"}, wantTook: 7,
		},
		"before the wait timeout": {
			input: []string{"Gate a"}, behaviours: ready, silentWatch: true,
			options: execute.Options{WaitInterval: never, WaitTimeout: 10 * time.Second},
			want:    []string{"a finished 0 10"}, wantTook: 10,
		},
		"before the resource timeout": {
			input: []string{"Gate a"}, behaviours: ready, silentWatch: true,
			options: execute.Options{WaitInterval: never, ResourceTimeout: 10 * time.Second},
			want:    []string{"a finished 0 10"}, wantTook: 10,
		},
		"before a timeout between two polls": {
			input: []string{"Gate a"}, behaviours: map[string]behaviour{"a": becomes("Ready", 30)}, watchErr: errRejected,
			options: execute.Options{WaitInterval: never, WaitTimeout: 40 * time.Second},
			want:    []string{"a finished 0 40"}, wantTook: 40,
		},
		"a condition's timeout counts from when it appears": {
			input: []string{"Gate a"}, behaviours: map[string]behaviour{"a": becomes("Slow", 12)},
			want: []string{"a applied 0 22"}, wantErr: "continuously for 10s", wantTook: 22,
		},
	})
}

func TestInterruption(t *testing.T) {
	runAll(t, map[string]scenario{
		"nothing more is started": {
			input: []string{"Gate a", "Note b after a"}, interruptAt: 3 * time.Second,
			want: []string{"a applied 0", "b untouched"}, wantErr: "Interrupted", wantTook: 3,
		},
		"a write in flight may return": {
			input: []string{"Note a", "Note b after a"}, interruptAt: time.Second,
			behaviours: map[string]behaviour{"a": {latency: 3 * time.Second}},
			want:       []string{"a finished 3", "b untouched"}, wantErr: "Interrupted", wantTook: 3,
		},
		"a write that hangs is abandoned": {
			input: []string{"Note a"}, interruptAt: time.Second,
			behaviours: map[string]behaviour{"a": {latency: time.Hour}},
			want:       []string{"a uncertain 6"}, wantErr: "Interrupted", wantTook: 6,
		},
	})
}
