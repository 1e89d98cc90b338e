package consequence

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/treediff"
)

// Pods is what becomes of the Pods that a workload has now.
type Pods struct {
	// Restarted Pods are replaced by new ones, and Stopped ones are not.
	Restarted int64 `json:"restarted"`
	Stopped   int64 `json:"stopped"`
	// AtMost says that a rollout is unfinished, so some of those Pods may match the new template already.
	AtMost bool `json:"atMost,omitzero"`
	// Downtime says why there is a time without any Pod.
	Downtime string `json:"downtime,omitempty"`
	// Remark says why Pods do not follow a new template, or what a count cannot say.
	Remark string `json:"remark,omitempty"`
}

// mayRestart is the remark where an operator decides, or a mask hides the template.
const mayRestart = "may restart Pods"

var (
	replicationController = resource.GroupKind{Kind: "ReplicationController"}
	// longRunning are the built-in kinds whose Pods are meant to keep running.
	longRunning = []resource.GroupKind{
		resource.Deployment, resource.StatefulSet, resource.DaemonSet, resource.ReplicaSet, replicationController, resource.Pod,
	}
	templatePath = resource.NewPath("spec", "template")
)

// NeedsLive reports whether the effects of a change to this kind depend on Change.Live.
func NeedsLive(kind resource.GroupKind) bool {
	return slices.Contains(longRunning, kind) || kind == autoscaler
}

// podTemplate also finds that of a custom kind, if it is in the usual place. A Pod is its own template.
func podTemplate(obj *resource.Object) resource.Tree {
	switch {
	case obj == nil:
		return nil
	case obj.GroupKind() == resource.CronJob:
		return resource.Map(obj.Tree(), "spec", "jobTemplate", "spec", "template")
	case resource.Has(obj.Tree(), "spec", "containers"):
		return obj.Tree()
	}
	return resource.Map(obj.Tree(), "spec", "template")
}

func podSpec(obj *resource.Object) resource.Tree { return resource.Map(podTemplate(obj), "spec") }

func containersOf(spec resource.Tree) []resource.Tree {
	return slices.Concat(resource.Maps(spec, "containers"), resource.Maps(spec, "initContainers"))
}

func replicasOf(obj *resource.Object) (count int64, known bool) {
	value, _ := resource.Get(treeOf(obj), "spec", "replicas")
	count, known = value.(int64)
	return count, known
}

// podCount returns how many Pods a live workload is meant to have.
func podCount(live *resource.Object) int64 {
	if live.GroupKind() == resource.DaemonSet {
		return resource.Int(live.Tree(), "status", "currentNumberScheduled")
	}
	if count, known := replicasOf(live); known {
		return count
	}
	return 1
}

// podsOf returns nil if the change leaves the Pods alone.
func podsOf(c Change) *Pods {
	if c.Action == Create || c.Action == RunHook || !c.Action.writes() && c.Action != Delete {
		return nil
	}
	var pods Pods
	switch kind := c.Ref.Key().GroupKind; {
	case kind == resource.Job && c.Action == Replace:
		pods.Remark = "runs again"
	case slices.Contains(longRunning, kind) && c.Action == Update && resource.Map(c.After.Tree(), "spec") == nil:
		if resource.String(c.Before.Tree(), "spec") != resource.String(c.After.Tree(), "spec") {
			pods.Remark = mayRestart
		}
	case kind == resource.Pod:
		pods = barePod(c)
	case slices.Contains(longRunning, kind):
		pods = workloadPods(c)
	}
	if pods == (Pods{}) {
		return nil
	}
	return &pods
}

// DowntimeOf says why a change leaves a workload without any Pod for a time, or returns "".
func DowntimeOf(c Change) string {
	if pods := podsOf(c); pods != nil {
		return pods.Downtime
	}
	return ""
}

// shapesPods guesses whether a field of a custom resource ends up in Pods.
func shapesPods(field treediff.Field) bool {
	return field.Path.FromEnd(0) == "image" || field.Path.HasPrefix("spec", "containers") ||
		field.Path.HasPrefix("spec", "template", "spec", "containers") || field.Path.HasPrefix("spec", "resources", "limits") ||
		field.Path.HasPrefix("spec", "resources", "requests") || field.Path.HasPrefix("spec", "podMetadata")
}

func barePod(c Change) Pods {
	switch {
	case c.Action == Delete:
		return Pods{Stopped: 1}
	case c.Action == Replace:
		return Pods{Restarted: 1, Downtime: "replaced"}
	case !slices.Equal(appendImages(nil, "", podSpec(c.Before)["containers"]), appendImages(nil, "", podSpec(c.After)["containers"])):
		return Pods{Restarted: 1, Downtime: "a single Pod"}
	}
	return Pods{}
}

func workloadPods(c Change) Pods {
	running := podCount(c.Live)
	if c.Action == Delete {
		return Pods{Stopped: running}
	}
	wanted := wantedPods(c, running)
	staying := min(running, wanted)
	var pods Pods
	switch {
	case staying == 0 && running > 0:
		pods.Downtime = "scaled to zero"
	case staying == 0:
	case c.Action == Replace && c.Live.GroupKind() != resource.StatefulSet: // a StatefulSet's successor takes its Pods over
		pods = Pods{Restarted: staying, Downtime: "replaced"}
	case changesTemplate(c) || resumesRollout(c):
		pods = rollout(c, staying)
	}
	pods.Stopped = running - staying
	return pods
}

func wantedPods(c Change, running int64) int64 {
	_, had := replicasOf(c.Before)
	wanted, has := replicasOf(c.After)
	switch {
	case has:
		return wanted
	case had:
		return 1 // the server's default
	}
	return running
}

func changesTemplate(c Change) bool {
	return diff.Result{Baseline: c.Before, Target: c.After}.SurelyChanges(templatePath)
}

// outdatedPods returns how many of a workload's Pods are not of its live template.
func outdatedPods(live *resource.Object) int64 {
	status := resource.Map(live.Tree(), "status")
	if live.GroupKind() == resource.DaemonSet {
		return resource.Int(status, "currentNumberScheduled") - resource.Int(status, "updatedNumberScheduled")
	}
	return resource.Int(status, "replicas") - resource.Int(status, "updatedReplicas")
}

// resumesRollout reports whether the change lets a template that is already live reach more Pods.
func resumesRollout(c Change) bool {
	running := podCount(c.Live)
	before, _ := heldBack(c.Live, running)
	after, _ := heldBack(c.After, running)
	return after < before && outdatedPods(c.Live) > after
}

// heldBack returns how many Pods do not follow a new template, and why.
func heldBack(workload *resource.Object, pods int64) (int64, string) {
	spec := resource.Map(workload.Tree(), "spec")
	partition := resource.Int(spec, "updateStrategy", "rollingUpdate", "partition")
	switch kind := workload.GroupKind(); {
	case kind == resource.ReplicaSet || kind == replicationController:
		return pods, "Pods keep the old template until they are deleted"
	case resource.String(spec, "updateStrategy", "type") == "OnDelete":
		return pods, "OnDelete: Pods keep the old template until they are deleted"
	case resource.Bool(spec, "paused"):
		return pods, "paused: Pods keep the old template"
	case partition > 0:
		return min(pods, partition), fmt.Sprintf("the partition keeps %s as before", Count(min(pods, partition), "Pod"))
	}
	return 0, ""
}

func rollout(c Change, staying int64) Pods {
	held, reason := heldBack(c.After, staying)
	pods := Pods{Restarted: staying - held, Remark: reason}
	if pods.Restarted == 0 {
		return pods
	}
	if changesTemplate(c) {
		pods.AtMost = outdatedPods(c.Live) > 0
	} else {
		pods.Restarted = min(staying, outdatedPods(c.Live)) - held
	}
	if held == 0 {
		pods.Downtime = downtime(c.After, staying)
	}
	return pods
}

func downtime(workload *resource.Object, pods int64) string {
	spec := resource.Map(workload.Tree(), "spec")
	strategy := resource.Map(spec, "strategy")
	if workload.GroupKind() != resource.Deployment {
		strategy = resource.Map(spec, "updateStrategy")
	}
	switch {
	case resource.String(strategy, "type") == "Recreate":
		return "Recreate"
	case workload.GroupKind() == resource.StatefulSet && pods == 1:
		return "its only replica"
	case workload.GroupKind() == resource.StatefulSet:
		return ""
	}
	limit := quantity(resource.Map(strategy, "rollingUpdate")["maxUnavailable"])
	if workload.GroupKind() == resource.DaemonSet {
		if podsWithin(limit, pods, math.Ceil) >= pods {
			return "maxUnavailable " + limit
		}
		return ""
	}
	const byDefault = "25%"
	surge := cmp.Or(quantity(resource.Map(strategy, "rollingUpdate")["maxSurge"]), byDefault)
	switch {
	case podsWithin(cmp.Or(limit, byDefault), pods, math.Floor) >= pods:
		return "maxUnavailable " + limit
	case pods == 1 && podsWithin(surge, pods, math.Ceil) == 0:
		// If both round to zero, Kubernetes lets one Pod be unavailable.
		return "its only replica, and maxSurge " + surge
	}
	return ""
}

// podsWithin turns a count or a percentage into a number of Pods. Anything else is 0.
func podsWithin(limit string, pods int64, round func(float64) float64) int64 {
	digits, isPercentage := strings.CutSuffix(limit, "%")
	number, _ := strconv.ParseInt(digits, 10, 32)
	if isPercentage {
		return int64(round(float64(number*pods) / 100))
	}
	return number
}
