package readiness

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	unblockingPrefix = "Allowing blocked changes to proceed: "
	// scriptInterval is how often a script runs on an unchanged object, since it may read the clock.
	scriptInterval = time.Second
	// scriptPatience is how long a script may fail on a status that its controller may still be filling in.
	scriptPatience = 5 * time.Second
)

func ruleState(rule config.WaitRule, obj *resource.Object, c Context) State {
	switch {
	case rule.SupportsObservedGeneration && !observed(obj):
		return awaitGeneration(obj)
	case rule.Script != nil:
		return scriptState(rule.Script, obj, c)
	}
	return conditionsState(rule, obj, c)
}

func scriptState(script *config.WaitScript, obj *resource.Object, c Context) State {
	verdict, err := script.Run(obj, c.Started, c.Now)
	if err != nil {
		return scriptErrorState(err, obj, c)
	}
	state := State{Message: verdict.Message}
	if verdict.UnblockChanges {
		state.Message = unblockingPrefix + state.Message
	}
	switch {
	case !verdict.Done:
		state.Status = Ongoing
		state.Message = cmp.Or(state.Message, "Waiting for the wait rule's is_done to return done: True")
		state.Unblocks = verdict.UnblockChanges
		if !c.Now.IsZero() {
			state.Recheck = c.Now.Add(scriptInterval)
		}
	case !verdict.Successful:
		state.Status = Failed
		state.Message = cmp.Or(state.Message, "The wait rule's is_done returned done without successful: True")
	}
	return state
}

// scriptErrorState allows for scripts that read fields which a controller has yet to write.
func scriptErrorState(err error, obj *resource.Object, c Context) State {
	message := "Error: Applying ytt wait rule: " + err.Error()
	if errors.Is(err, config.ErrScriptAborted) {
		return State{Status: Errored, Message: message}
	}
	if awaitsStatus(obj) {
		return ongoing("Waiting for a status: %s", message)
	}
	deadline := c.deadline("script", scriptPatience)
	if c.Now.Before(deadline) {
		return State{Status: Ongoing, Message: "Trying again: " + message, Recheck: deadline}
	}
	return State{Status: Errored, Message: message, Deadline: deadline}
}

// awaitsStatus reports whether a controller can be expected to write a status for this generation, and has not.
func awaitsStatus(obj *resource.Object) bool {
	status := resource.Map(obj.Tree(), "status")
	if status == nil {
		return obj.GroupKind().Custom()
	}
	return drift.IsZero(status) || statusIsStale(obj)
}

// match is a condition with a matcher that names it.
type match struct {
	config.ConditionMatcher
	condition
}

func (m match) String() string { return fmt.Sprintf("%s == %s: %s", m.Type, m.Status, m.cause()) }

func findMatches(matchers []config.ConditionMatcher, obj *resource.Object) (matches []match, skippedStale bool) {
	all := conditions(obj)
	for _, matcher := range matchers {
		for _, cond := range all {
			switch {
			case cond.name != matcher.Type || cond.status != matcher.Status:
			case matcher.SupportsObservedGeneration && cond.generation != obj.Generation():
				skippedStale = true
			default:
				matches = append(matches, match{matcher, cond})
			}
		}
	}
	return matches, skippedStale
}

// awaitedConditions says what a rule waits for.
func awaitedConditions(rule config.WaitRule) string {
	if successes := rule.Successes(); len(successes) > 0 {
		return "waiting for " + strings.Join(successes, " or ")
	}
	return "the wait rule can never succeed: " + config.NeverSucceeds
}

func conditionsState(rule config.WaitRule, obj *resource.Object, c Context) State {
	matches, skippedStale := findMatches(rule.Conditions, obj)
	var recheck time.Time
	for _, m := range matches {
		if m.Failure && m.Timeout == 0 {
			return failed("Encountered failure condition %s", m)
		}
		if m.Timeout == 0 {
			continue
		}
		deadline := c.deadline("condition "+m.Type+"="+m.Status, m.Timeout)
		if !deadline.IsZero() && !c.Now.Before(deadline) {
			return timedOut(deadline, "Encountered failure condition %s continuously for %s", m, m.Timeout)
		}
		recheck = earliest(recheck, deadline)
	}
	state := ongoing("No failing or successful conditions found (%s)", awaitedConditions(rule))
	for _, m := range matches {
		if m.Success {
			return State{Message: "Encountered successful condition " + m.String()}
		}
		if m.UnblockChanges && !state.Unblocks {
			state = ongoing("%sEncountered condition %s == %s: %s", unblockingPrefix, m.Type, m.Status, m.reason)
			state.Unblocks = true
		}
	}
	if skippedStale {
		state = awaitConditions(obj)
	}
	state.Recheck = recheck
	return state
}
