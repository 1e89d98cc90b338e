package readiness_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

func judgeWith(t *testing.T, rule string) readiness.Judge {
	t.Helper()
	_, cfg, err := config.Extract([]*resource.Object{object(t, "Config", `waitRules: [{resourceMatchers: [{allMatcher: {}}], `+rule+`}]`)})
	require.NoError(t, err)
	return readiness.Judge{Rules: cfg.WaitRules}
}

func TestConditionRules(t *testing.T) {
	judge := judgeWith(t, `conditionMatchers: [
		{type: Ready, status: "True", success: true, supportsObservedGeneration: true},
		{type: Started, status: "True", unblockChanges: true},
		{type: Broken, status: "True", failure: true}]`)
	const w = "Widget"
	checkRows(t, judge, []row{
		{w, withCondition("Ready", "True"), "ok: Encountered successful condition Ready == True: Why (message: text)"},
		{w, `status: {conditions: [{type: Ready, status: "True"}, {type: Broken, status: "True", reason: Why, message: text}]}`,
			"fail: Encountered failure condition Broken == True: Why (message: text)"},
		{w, staleCondition("Ready", "True"), "ongoing: Waiting for generation 2 to be observed by status condition(s)"},
		{w, `metadata: {generation: 1}, ` + withCondition("Ready", "True"), "ongoing: Waiting for generation 1 to be observed by status condition(s)"},
		{w, withCondition("Started", "True"), "ongoing: Allowing blocked changes to proceed: Encountered condition Started == True: Why"},
		{"Job", withCondition("Complete", "True"), "ongoing: No failing or successful conditions found (waiting for Ready == True)"},
		{w, `metadata: {deletionTimestamp: now}, ` + withCondition("Ready", "True"), "ongoing: Deleting"},
	})
	assert.True(t, judge.State(object(t, w, withCondition("Started", "True")), readiness.Context{}).Unblocks)
	assert.False(t, judge.State(object(t, w, withCondition("Started", "False")), readiness.Context{}).Unblocks)

	checkRows(t, judgeWith(t, `supportsObservedGeneration: true, conditionMatchers: [{type: Ready, status: "True", success: true}]`),
		[]row{{w, unobserved, "ongoing: Waiting for generation 2 to be observed"}})
}

func TestAWaitRuleAlwaysGivesAReason(t *testing.T) {
	returning := func(result string) string {
		return `ytt: {funcContractV1: {resource.star: ` + strconv.Quote("def is_done(resource):\n  return "+result+"\nend") + `}}`
	}
	const never = "ongoing: No failing or successful conditions found (the wait rule can never succeed: " + config.NeverSucceeds + ")"
	for rule, want := range map[string]string{
		`conditionMatchers: []`:                              never,
		`conditionMatchers: [{type: Ready, status: "True"}]`: never,
		`conditionMatchers: [{type: Ready, success: true}]`:  never,
		returning(`None`):                                    "ongoing: The wait rule's is_done returned None, and not a map with done: True",
		returning(`{"done": False}`):                         "ongoing: Waiting for the wait rule's is_done to return done: True",
		returning(`{"done": True}`):                          "fail: The wait rule's is_done returned done without successful: True",
	} {
		checkRows(t, judgeWith(t, rule), []row{{"Widget", withCondition("Ready", "True"), want}})
	}
}

func TestConditionTimeout(t *testing.T) {
	judge := judgeWith(t, `conditionMatchers: [{type: Ready, status: "False", timeout: 1m}]`)
	obj := object(t, "Widget", `status: {conditions: [{type: Ready, status: "False", reason: Why, message: text, lastTransitionTime: "2030-01-01T12:00:00Z"}]}`)
	assert.Equal(t, readiness.Ongoing, judge.State(obj, readiness.Context{}).Status, "at plan time")

	timers := &readiness.Timers{}
	at := func(minutes time.Duration, obj *resource.Object) readiness.State {
		return judge.State(obj, readiness.Context{Started: noon, Now: noon.Add(minutes * time.Minute), Timers: timers})
	}
	assert.Equal(t, noon.Add(11*time.Minute), at(10, obj).Recheck, "it counts from when the condition is first seen")
	assert.Zero(t, at(11, object(t, "Widget", withCondition("Ready", "Unknown"))).Recheck)
	assert.Equal(t, readiness.Ongoing, at(12, obj).Status, "a break starts it again")
	assert.Equal(t, "fail: Encountered failure condition Ready == False: Why (message: text) continuously for 1m0s", text(at(13, obj)))
}

func TestScriptRules(t *testing.T) {
	const script = `def is_done(resource):
  s = resource.status
  return {"done": s.done, "successful": s.good, "unblockChanges": s.unblock, "message": "text"}
end`
	judge := judgeWith(t, `ytt: {funcContractV1: {resource.star: `+strconv.Quote(script)+`}}`)
	const unblocking = `status: {done: false, good: false, unblock: true}`
	checkRows(t, judge, []row{
		{"Widget", `status: {done: true, good: true, unblock: false}`, "ok: text"},
		{"Widget", `status: {done: true, good: false, unblock: false}`, "fail: text"},
		{"Widget", `status: {done: false, good: true, unblock: false}`, "ongoing: text"},
		{"Widget", unblocking, "ongoing: Allowing blocked changes to proceed: text"},
	})
	state := judge.State(object(t, "Widget", unblocking), readiness.Context{Started: noon, Now: noon})
	assert.True(t, state.Unblocks)
	assert.Equal(t, noon.Add(time.Second), state.Recheck)

	for _, r := range []row{
		{"Widget", ``, "ongoing"},
		{"StatefulSet", `status: {replicas: 0, conditions: []}`, "ongoing"},
		{"Widget", unobserved, "ongoing"},
		{"Widget", `status: {phase: New}`, "error"},
		{"Secret", ``, "error"},
	} {
		obj := object(t, r.kind, r.fields)
		wait := readiness.Context{Started: noon, Now: noon, Timers: &readiness.Timers{}}
		assert.Equal(t, readiness.Ongoing, judge.State(obj, wait).Status, "the first error is never final")
		wait.Now = noon.Add(time.Minute)
		assert.Regexp(t, "^"+r.want+": .*Error: Applying ytt wait rule: ", text(judge.State(obj, wait)), r.fields)
	}
}
