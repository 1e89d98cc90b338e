package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/resource"
)

// mismatch is a mistake by which a matcher selects nothing.
type mismatch struct {
	// meant selects what the matcher was written for.
	meant Matcher
	// text has the file, the line and the mistake.
	text string
}

// customKind selects the custom resources of a kind, in any group.
type customKind string

func (m customKind) Matches(obj *resource.Object) bool {
	return obj.Kind() == string(m) && obj.GroupKind().Custom()
}

// anyKind selects the resources of a kind, in any group.
type anyKind string

func (m anyKind) Matches(obj *resource.Object) bool { return obj.Kind() == string(m) }

// noteKindMismatch notes a mistake in a matcher's group or version. Built-in kinds are awaited without a rule.
func (f *field) noteKindMismatch(kind, mistake string) {
	if !f.doc.inMaskRule {
		f.noteMismatch(customKind(kind), mistake)
		return
	}
	f.warn("is taken to match every %s: %s", kind, mistake)
	f.doc.mismatches = append(f.doc.mismatches, mismatch{meant: anyKind(kind)})
}

func (f *field) noteMismatch(meant Matcher, mistake string) {
	f.warn("matches nothing: %s", mistake)
	f.doc.mismatches = append(f.doc.mismatches, mismatch{meant: meant, text: f.prefix() + mistake})
}

// checkGroupKind notes an apiGroupKindMatcher that has a version in its group, or its group under another key.
func (f *field) checkGroupKind(group, kind *field) {
	if name, _, versioned := strings.Cut(group.text(), "/"); versioned {
		group.noteKindMismatch(kind.text(), fmt.Sprintf("an API group has no version. Did you mean %q?", name))
	}
	for _, key := range resource.SortedKeys(f.tree()) {
		value, _ := f.tree()[key].(string)
		if !group.present && indexFold([]string{"group", "apiGroups", "apiVersion"}, key) >= 0 && value != "" && value != "v1" {
			f.noteKindMismatch(kind.text(), fmt.Sprintf("it has %q in place of \"apiGroup\"", key))
		}
	}
}

// checkMatchersKey notes a wait rule without matchers, which may stand under another key.
func (f *field) checkMatchersKey() {
	for _, key := range resource.SortedKeys(f.tree()) {
		trial := &field{doc: &document{matchers: map[*any]Matcher{}}, value: f.tree()[key]}
		if meant := trial.alternatives(); !trial.empty() && trial.doc.err == nil {
			f.noteMismatch(meant, fmt.Sprintf("it has %q in place of %q", key, matchersKey))
			return
		}
	}
	f.warn("matches nothing: it has no %s", matchersKey)
}

// checkAwaited fails if a mistake in a wait rule leaves one of the objects without the rule that was
// meant for it. The run would report success without having waited.
func (c *Config) checkAwaited(objects []*resource.Object) error {
	for _, mistake := range c.waitMismatches {
		for _, obj := range objects {
			if mistake.meant.Matches(obj) && !slices.ContainsFunc(c.WaitRules, func(rule WaitRule) bool { return rule.Matches(obj) }) {
				return fmt.Errorf("A wait rule does not match the %s %q, which it is meant for: %s", obj.Kind(), obj.Name(), mistake.text)
			}
		}
	}
	return nil
}

func (f *field) waitRule(rule Rule) WaitRule {
	get := f.keys(matchersKey, "supportsObservedGeneration", "conditionMatchers", "ytt")
	rule.Matcher = get(matchersKey).alternatives()
	wait := WaitRule{
		Rule:                       rule,
		SupportsObservedGeneration: get("supportsObservedGeneration").flag(),
		Conditions:                 each(get("conditionMatchers"), (*field).conditionMatcher),
	}
	if ytt := get("ytt"); ytt.value != nil {
		wait.Script = &WaitScript{script: ytt.only("funcContractV1").script(waitScriptFile)}
	}
	if get(matchersKey).empty() {
		f.checkMatchersKey()
	} else if wait.Script == nil && len(wait.Successes()) == 0 {
		f.warn("can never succeed: %s", NeverSucceeds)
	}
	return wait
}

// NeverSucceeds is what is wrong with a wait rule that has neither a script nor Successes.
const NeverSucceeds = "it needs a condition matcher with a status and success: true"

// Successes names the conditions that end the wait well, as in "Ready == True".
func (r WaitRule) Successes() []string {
	var names []string
	for _, matcher := range r.Conditions {
		if matcher.Success && matcher.Status != "" {
			names = append(names, matcher.Type+" == "+matcher.Status)
		}
	}
	return names
}

func (f *field) conditionMatcher() ConditionMatcher {
	get := f.keys("type", "status", "failure", "success", "unblockChanges", "supportsObservedGeneration", "timeout")
	status := get("status")
	condition := ConditionMatcher{
		Type:                       get("type").required().text(),
		Status:                     status.text(),
		Failure:                    get("failure").flag(),
		Success:                    get("success").flag(),
		UnblockChanges:             get("unblockChanges").flag(),
		SupportsObservedGeneration: get("supportsObservedGeneration").flag(),
	}
	// An unquoted True is read as "true", which Kubernetes' conditions never have.
	if _, unquoted := status.value.(bool); unquoted && condition.Success {
		status.fail(`expected a string; write "True" or "False" in quotes`)
	} else if unquoted {
		status.warn(`this matches only the status %q; write "True" or "False" in quotes`, condition.Status)
	}
	if timeout := get("timeout"); timeout.text() != "" {
		var err error
		condition.Timeout, err = time.ParseDuration(timeout.text())
		if err != nil || condition.Timeout < 0 {
			timeout.fail("expected a duration such as 90s or 5m")
		}
	}
	return condition
}
