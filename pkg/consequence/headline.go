package consequence

import (
	"fmt"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Refusal says that the plan cannot be applied, or returns "".
func Refusal(all []Effects) string {
	var rejected []string
	for _, e := range all {
		if e.Rejection != "" {
			rejected = append(rejected, Name(e.Ref))
		}
	}
	if len(rejected) == 0 {
		return ""
	}
	return "This plan will be refused, because the server would reject " + list(resource.Abridge(missingFrom(nil, rejected), 5)) + "."
}

// Headline answers a reviewer's first questions, in a sentence each.
func Headline(all []Effects) []string {
	actions := map[Action]int{}
	var restarted, stopped int64
	var workloads, perhaps int
	var down, blocked []string
	for _, e := range all {
		actions[e.Action]++
		blocked = append(blocked, names(e.Blocked)...)
		if e.Pods == nil {
			continue
		}
		restarted += e.Pods.Restarted
		stopped += e.Pods.Stopped
		if e.Pods.Restarted > 0 {
			workloads++
		}
		if e.Pods.Remark == mayRestart {
			perhaps++
		}
		if e.Pods.Downtime != "" {
			down = append(down, Name(e.Ref))
		}
	}
	sentences := []string{destruction(actions)}
	switch {
	case restarted > 0:
		sentences = append(sentences, fmt.Sprintf("Restarts %s of %s.", Count(restarted, "Pod"), Count(workloads, "workload")))
	case perhaps == 0 && stopped == 0:
		sentences = append(sentences, "No Pod restarts.")
	}
	if perhaps > 0 {
		sentences = append(sentences, fmt.Sprintf("May restart the Pods of %s.", Count(perhaps, "resource")))
	}
	if stopped > 0 {
		sentences = append(sentences, fmt.Sprintf("Stops %s.", Count(stopped, "Pod")))
	}
	if len(down) > 0 {
		sentences = append(sentences, "Downtime for "+list(resource.Abridge(down, 5))+".")
	}
	if len(blocked) > 0 {
		sentences = append(sentences, "New Pods of "+list(resource.Abridge(missingFrom(nil, blocked), 5))+" cannot start.")
	}
	return sentences
}

func destruction(actions map[Action]int) string {
	var parts []string
	for _, part := range []struct {
		verb   string
		action Action
	}{{"destroys", Delete}, {"replaces", Replace}, {"may replace", UpdateOrReplace}} {
		if actions[part.action] > 0 {
			parts = append(parts, part.verb+" "+Count(actions[part.action], "resource"))
		}
	}
	if len(parts) == 0 {
		return "Nothing is destroyed or replaced."
	}
	text := list(parts)
	return strings.ToUpper(text[:1]) + text[1:] + "."
}
