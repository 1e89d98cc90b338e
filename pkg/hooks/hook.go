// Package hooks is Helm's life cycle: which hooks a deploy runs, in what order, when they are
// deleted, and what has to be remembered from one deploy to the next. It does no I/O.
package hooks

import (
	"slices"
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Operation is what a deploy is to Helm.
type Operation string

// The operations.
const (
	Install Operation = "install"
	Upgrade Operation = "upgrade"
)

// Phase says whether a hook runs before or after the app's other changes.
type Phase string

// The phases.
const (
	Pre  Phase = "pre"
	Post Phase = "post"
)

// Event is a value of the annotation helm.sh/hook, such as "pre-install".
type Event string

// Event returns the event of one phase of the operation.
func (o Operation) Event(phase Phase) Event { return Event(string(phase) + "-" + string(o)) }

var (
	deployEvents = []Event{"pre-install", "post-install", "pre-upgrade", "post-upgrade"}
	otherEvents  = []Event{"pre-delete", "post-delete", "pre-rollback", "post-rollback", "test", "test-success", "test-failure"}
)

const annotationDeletePolicy = "helm.sh/hook-delete-policy"

func listIn(obj *resource.Object, annotation string) []string {
	text, _ := obj.Annotation(annotation)
	return strings.Fields(strings.ToLower(strings.ReplaceAll(text, ",", " ")))
}

func eventsOf(obj *resource.Object) []Event {
	var events []Event
	for _, word := range listIn(obj, resource.AnnotationHelmHook) {
		if event := Event(word); slices.Contains(deployEvents, event) || slices.Contains(otherEvents, event) {
			events = append(events, event)
		}
	}
	return events
}

// Is reports whether an object is a hook. One that names no event of Helm 3 or 4 is an ordinary resource.
func Is(obj *resource.Object) bool { return len(eventsOf(obj)) > 0 }

func runsAt(obj *resource.Object, event Event) bool { return slices.Contains(eventsOf(obj), event) }

// RunsOn reports whether an object is a hook for either phase of an operation.
func RunsOn(obj *resource.Object, operation Operation) bool {
	return runsAt(obj, operation.Event(Pre)) || runsAt(obj, operation.Event(Post))
}

// LeftOut reports whether an object is a hook for nothing but deletes, rollbacks and tests, and names those events.
func LeftOut(obj *resource.Object) (events string, leftOut bool) {
	if !Is(obj) || RunsOn(obj, Install) || RunsOn(obj, Upgrade) {
		return "", false
	}
	return strings.Join(listIn(obj, resource.AnnotationHelmHook), ","), true
}

// Distinct reports whether two objects may have one key, as Helm never has both at the same time:
// one is a hook and the other is not, or they are hooks for different events.
func Distinct(a, b *resource.Object) bool {
	if !Is(a) || !Is(b) {
		return Is(a) || Is(b)
	}
	return !slices.ContainsFunc(deployEvents, func(event Event) bool { return runsAt(a, event) && runsAt(b, event) })
}

// weight is 0 for anything but a number, as in Helm.
func weight(obj *resource.Object) int {
	text, _ := obj.Annotation(resource.AnnotationHelmHookWeight)
	number, _ := strconv.Atoi(text)
	return number
}

// RunsToCompletion reports whether a hook does work that ends. Any other is done once it exists.
func RunsToCompletion(obj *resource.Object) bool {
	return obj.GroupKind() == resource.Job || obj.GroupKind() == resource.Pod
}

// IsStorage reports whether a hook is a claim or a volume.
func IsStorage(obj *resource.Object) bool {
	return obj.GroupKind() == resource.Claim || obj.GroupKind() == resource.Volume
}

// dataless has, by API group, the kinds that hold only what a chart can make again. Nil is all of a group.
var dataless = map[string][]string{
	"":                             {"ConfigMap", "LimitRange", "Pod", "ResourceQuota", "Service", "ServiceAccount"},
	"admissionregistration.k8s.io": nil,
	"apps":                         {"DaemonSet", "Deployment"},
	"batch":                        nil,
	"networking.k8s.io":            nil,
	"policy":                       nil,
	"rbac.authorization.k8s.io":    nil,
	"scheduling.k8s.io":            nil,
}

// MayHoldData reports whether deleting a hook could lose data, or the password to it.
func MayHoldData(hook *resource.Object) bool {
	kinds, known := dataless[hook.Group()]
	return !known || kinds != nil && !slices.Contains(kinds, hook.Kind())
}

// Run is one run of a hook. A hook for both phases has two.
type Run struct {
	Event Event
	Phase Phase
	// Replace says that an object of the hook's name is deleted first. Otherwise it is updated.
	Replace bool
	// DeleteOnSuccess deletes the hook once its phase is over, and DeleteOnFailure once its logs are read.
	DeleteOnSuccess, DeleteOnFailure bool
}

// Existing is what is known of the object that has a hook's name.
type Existing struct {
	Exists, Failed bool
	// Keep says that it, or the hook, is marked never to be deleted.
	Keep bool
}

// NewRun applies a hook's delete policy. Data is never deleted just because that is the default.
func NewRun(hook *resource.Object, operation Operation, phase Phase, existing Existing) *Run {
	policies := listIn(hook, annotationDeletePolicy)
	run := &Run{
		Event:           operation.Event(phase),
		Phase:           phase,
		Replace:         slices.Contains(policies, "before-hook-creation"),
		DeleteOnSuccess: slices.Contains(policies, "hook-succeeded"),
		DeleteOnFailure: slices.Contains(policies, "hook-failed"),
	}
	kind := hook.GroupKind()
	isStorage := IsStorage(hook)
	holdsOthers := kind == resource.CRD || kind == resource.Namespace
	if existing.Keep && RunsToCompletion(hook) {
		// It cannot run again without being replaced, so the mark keeps its latest run.
		return &Run{Event: run.Event, Phase: phase, Replace: true}
	}
	if holdsOthers || existing.Keep || isStorage && existing.Exists && !run.Replace {
		return &Run{Event: run.Event, Phase: phase}
	}
	// What an earlier attempt has left must not stand in the way of the next.
	leftOver := run.DeleteOnSuccess || existing.Failed
	run.Replace = run.Replace || !isStorage && (len(policies) == 0 || leftOver)
	return run
}

// Stays reports whether a hook is meant to be on the cluster between deploys, whichever came last.
// An app's Pods may then depend on it.
func Stays(hook *resource.Object) bool {
	deleted := slices.Contains(listIn(hook, annotationDeletePolicy), "hook-succeeded")
	return !RunsToCompletion(hook) && !deleted && RunsOn(hook, Install) && RunsOn(hook, Upgrade)
}

// Ephemeral reports whether an object is a hook whose work ends, so that nothing is amiss once it is gone.
func Ephemeral(obj *resource.Object) bool { return RunsToCompletion(obj) && Is(obj) }
