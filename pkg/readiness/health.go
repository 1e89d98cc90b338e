package readiness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Health is State for an object that nobody is waiting on. It also counts Ready=False on a kind
// that a deploy would not wait for, unless a wait rule has the say.
func (j Judge) Health(obj *resource.Object, c Context) State {
	state := j.State(obj, c)
	if state.Status != OK {
		return state
	}
	for _, rule := range j.Rules {
		if rule.Matches(obj) {
			return state
		}
	}
	if message, found := NotReady(obj); found {
		return ongoing("%s", message)
	}
	return state
}

// Describe returns the problem on one line. Scrub hides masked values in what the cluster said.
func (p Problem) Describe(scrub func(string) string) string {
	text := "Pod " + p.Pod.Name
	if p.Container != "" {
		text += fmt.Sprintf(", container %s (image %s)", p.Container, scrub(p.Image))
	}
	details := []string{p.Reason, scrub(p.Message)}
	if p.ExitCode != nil {
		details = append(details, fmt.Sprintf("exit code %d", *p.ExitCode))
	}
	return text + ": " + strings.Join(slices.DeleteFunc(details, func(detail string) bool { return detail == "" }), ", ")
}
