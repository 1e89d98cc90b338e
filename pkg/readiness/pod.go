package readiness

import (
	"cmp"
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	phaseSucceeded = "Succeeded"
	phaseFailed    = "Failed"
)

func phase(pod *resource.Object) string { return resource.String(pod.Tree(), "status", "phase") }

func podState(pod *resource.Object) State {
	switch phase(pod) {
	case "Pending":
		reason, message := pendingCause(pod)
		return ongoing("%s", describe("Pending", reason, message))
	case "Running":
		if statusIsStale(pod) {
			return awaitGeneration(pod)
		}
		return requireTrue(pod, "Initialized", "Ready", "PodScheduled")
	case phaseSucceeded:
		return State{}
	case phaseFailed:
		return failed("Phase is failed")
	case "Unknown":
		return failed("Phase is unknown")
	}
	return ongoing("Undetermined phase")
}

func pendingCause(pod *resource.Object) (reason, message string) {
	for _, container := range slices.Concat(containerStatuses(pod)) {
		if waiting := resource.Map(container, "state", "waiting"); waiting != nil {
			return resource.String(waiting, "reason"), resource.String(waiting, "message")
		}
	}
	if scheduled := findCondition(pod, "PodScheduled"); scheduled.reason == "Unschedulable" {
		return scheduled.reason, scheduled.message
	}
	return "", ""
}

func containerStatuses(pod *resource.Object) (initial, main []resource.Tree) {
	status := resource.Map(pod.Tree(), "status")
	return resource.Maps(status, "initContainerStatuses"), resource.Maps(status, "containerStatuses")
}

// Problem is one reason why a Pod is not running or has failed.
type Problem struct {
	Pod resource.Ref
	// Container and Image are empty for a problem of the whole Pod.
	Container, Image, Reason, Message string
	// ExitCode is that of the container's latest run that ended, if any has.
	ExitCode *int64
	// HasLogs says that the container has run. Previous says that the logs which tell why it
	// ended are those of the run before the current one.
	HasLogs, Previous bool
}

// Problems lists what keeps a Pod from being ready: first what concerns the whole Pod, then its
// init containers, then the others. A Pod that has succeeded has none.
func Problems(pod *resource.Object) []Problem {
	if phase(pod) == phaseSucceeded {
		return nil
	}
	var problems []Problem
	if scheduled := findCondition(pod, "PodScheduled"); scheduled.status == conditionFalse {
		problems = append(problems, Problem{Pod: pod.Ref(), Reason: scheduled.reason, Message: scheduled.message})
	}
	if reason := resource.String(pod.Tree(), "status", "reason"); reason != "" {
		problems = append(problems, Problem{Pod: pod.Ref(), Reason: reason, Message: resource.String(pod.Tree(), "status", "message")})
	}
	for _, status := range slices.Concat(containerStatuses(pod)) {
		problem, found := containerProblem(status)
		// The containers that only wait for an init container add nothing to its problem.
		if !found || problem.Reason == "PodInitializing" && len(problems) > 0 {
			continue
		}
		problem.Pod = pod.Ref()
		problem.Container = resource.String(status, "name")
		problem.Image = cmp.Or(declaredImage(pod, problem.Container), resource.String(status, "image"))
		problems = append(problems, problem)
	}
	return problems
}

func containerProblem(status resource.Tree) (problem Problem, found bool) {
	exitCode := func(ended resource.Tree) *int64 { return new(resource.Int(ended, "exitCode")) }
	if ended := resource.Map(status, "state", "terminated"); ended != nil {
		problem = Problem{ExitCode: exitCode(ended), HasLogs: true}
		problem.Reason = cmp.Or(resource.String(ended, "reason"), "Error")
		problem.Message = resource.String(ended, "message")
		return problem, *problem.ExitCode != 0
	}
	earlier := resource.Map(status, "lastState", "terminated")
	if earlier != nil {
		problem = Problem{ExitCode: exitCode(earlier), HasLogs: true, Previous: true}
	}
	if waiting := resource.Map(status, "state", "waiting"); waiting != nil {
		problem.Reason = resource.String(waiting, "reason")
		problem.Message = resource.String(waiting, "message")
	} else {
		problem.Reason = "NotReady"
		problem.Message = "running, but not ready"
		problem.HasLogs = resource.Has(status, "state", "running")
	}
	if reason := resource.String(earlier, "reason"); reason != "" && reason != "Error" {
		problem.Message += " (the last run ended with " + reason + ")"
	}
	return problem, !resource.Bool(status, "ready")
}

// declaredImage returns the image as the manifest names it; a status may hold a resolved or an old one.
func declaredImage(workload *resource.Object, name string) string {
	for _, container := range workload.Containers() {
		if resource.String(container, "name") == name {
			return resource.String(container, "image")
		}
	}
	return ""
}
