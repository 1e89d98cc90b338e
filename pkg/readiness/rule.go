package readiness

import (
	"fmt"
	"time"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	unblockingPrefix = "Allowing blocked changes to proceed: "
	// scriptInterval is how often a script runs on an unchanged object, since it may read the clock.
	scriptInterval = time.Second
)

func ruleState(rule config.WaitRule, obj *resource.Object, c Context) State {
	switch {
	case rule.SupportsObservedGeneration && !observed(obj):
		return awaitGeneration(obj)
	case rule.Script != nil:
		return scriptState(rule.Script, obj, c)
	}
	return conditionsState(rule.Conditions, obj, c)
}

func scriptState(script *config.WaitScript, obj *resource.Object, c Context) State {
	verdict, err := script.Run(obj.Tree(), c.Started, c.Now)
	if err != nil {
		return State{Status: Errored, Message: "Error: Applying ytt wait rule: " + err.Error()}
	}
	state := State{Message: verdict.Message}
	if verdict.UnblockChanges {
		state.Message = unblockingPrefix + state.Message
	}
	switch {
	case !verdict.Done:
		state.Status = Ongoing
		state.Unblocks = verdict.UnblockChanges
		if !c.Now.IsZero() {
			state.Recheck = c.Now.Add(scriptInterval)
		}
	case !verdict.Successful:
		state.Status = Failed
	}
	return state
}

// match is a condition with a matcher that names it.
type match struct {
	config.ConditionMatcher
	condition
}

func (m match) String() string { return fmt.Sprintf("%s == %s: %s", m.Type, m.Status, m.cause()) }

// deadline returns when the condition will have held for the matcher's timeout, counting no time
// from before the wait. It is zero if there is no timeout, and at plan time.
func (m match) deadline(started time.Time) time.Time {
	if m.Timeout == 0 || started.IsZero() {
		return time.Time{}
	}
	if since := m.time("lastTransitionTime"); since.After(started) {
		started = since
	}
	return started.Add(m.Timeout)
}

func findMatches(matchers []config.ConditionMatcher, obj *resource.Object) (matches []match, skippedStale bool) {
	all := conditions(obj)
	for _, matcher := range matchers {
		for _, cond := range all {
			switch {
			case cond.name != matcher.Type || cond.status != matcher.Status:
			case matcher.SupportsObservedGeneration && cond.stale:
				skippedStale = true
			default:
				matches = append(matches, match{matcher, cond})
			}
		}
	}
	return matches, skippedStale
}

func conditionsState(matchers []config.ConditionMatcher, obj *resource.Object, c Context) State {
	matches, skippedStale := findMatches(matchers, obj)
	var recheck time.Time
	for _, m := range matches {
		switch deadline := m.deadline(c.Started); {
		case m.Failure && m.Timeout == 0:
			return failed("Encountered failure condition %s", m)
		case deadline.IsZero():
		case !c.Now.Before(deadline):
			return failed("Encountered failure condition %s continuously for %s", m, m.Timeout)
		case recheck.IsZero() || deadline.Before(recheck):
			recheck = deadline
		}
	}
	state := ongoing("No failing or successful conditions found")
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
