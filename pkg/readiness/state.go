// Package readiness judges whether an object is ready, and says why not. It reads nothing but
// the objects and the times that it is given.
package readiness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Status is how far an object has come.
type Status uint8

// The statuses. Errored means that the object could not be judged.
const (
	OK Status = iota
	Ongoing
	Failed
	Errored
)

// String returns the word that tables and progress lines use.
func (s Status) String() string {
	return [...]string{OK: "ok", Ongoing: "ongoing", Failed: "fail", Errored: "error"}[s]
}

// State is a status with its reason.
type State struct {
	Status  Status
	Message string
	// Unblocks lets dependent changes start while this one is still ongoing.
	Unblocks bool
	// Recheck, unless zero, is when the state changes even if the object does not.
	Recheck time.Time
	// Deadline, unless zero, is the time whose passing caused a failure. A newer version of the object may overturn that.
	Deadline time.Time
	// Paused says that the object is OK only because its controller has been told to stand still.
	Paused bool
	// LacksImage says that the failure is that of a new Pod which cannot get its image.
	LacksImage bool
}

func ongoing(format string, args ...any) State {
	return State{Status: Ongoing, Message: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) State {
	return State{Status: Failed, Message: fmt.Sprintf(format, args...)}
}

func timedOut(deadline time.Time, format string, args ...any) State {
	state := failed(format, args...)
	state.Deadline = deadline
	return state
}

// Judge holds the settings that decide readiness. Its zero value knows the built-in kinds only.
type Judge struct {
	Rules []config.WaitRule
	// CustomResources judges custom resources without a rule by their standard conditions.
	CustomResources          bool
	IgnoreFailingAPIServices bool
}

// Context is what is known about a wait in progress. It is zero at plan time.
type Context struct {
	// Children are the objects that share the association label.
	Children []*resource.Object
	// Started is when the wait for this object began.
	Started, Now time.Time
	Timers       *Timers
	// ImageTimeout, if positive, is how long a new Pod may fail to pull an image.
	ImageTimeout time.Duration
}

// State judges one version of an object.
func (j Judge) State(obj *resource.Object, c Context) State {
	if c.Timers == nil {
		return j.ownState(obj, c)
	}
	c.Timers.nextRound()
	state := j.ownState(obj, c)
	if state.Status == Ongoing && obj.IsWorkload() {
		return withImageFailures(state, obj, c)
	}
	return state
}

func (j Judge) ownState(obj *resource.Object, c Context) State {
	if reconciledByKappController(obj) {
		return kappControllerState(obj)
	}
	if obj.Terminating() {
		return terminating(obj)
	}
	for _, rule := range j.Rules {
		if rule.Matches(obj) {
			return ruleState(rule, obj, c)
		}
	}
	if j.CustomResources && obj.GroupKind().Custom() {
		return customState(obj)
	}
	return j.builtInState(obj, c)
}

// TakesTime reports whether an object like this one is seldom ready when its write returns.
func (j Judge) TakesTime(obj *resource.Object) bool {
	hasRule := slices.ContainsFunc(j.Rules, func(rule config.WaitRule) bool { return rule.Matches(obj) })
	return hasRule || reconciledByKappController(obj) || len(ChildKinds(obj)) > 0 || obj.GroupKind() == resource.CRD
}

func (j Judge) builtInState(obj *resource.Object, c Context) State {
	switch obj.GroupKind() {
	case resource.Deployment:
		return deploymentState(obj, c)
	case resource.DaemonSet:
		return daemonSetState(obj)
	case resource.StatefulSet:
		return statefulSetState(obj)
	case resource.ReplicaSet, resource.ReplicationController:
		return replicaSetState(obj)
	case resource.Job:
		return jobState(obj)
	case resource.Pod:
		return podState(obj)
	case resource.Service:
		return serviceState(obj)
	case resource.CRD:
		return crdState(obj)
	case resource.Secret:
		return secretState(obj)
	case resource.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}:
		state := requireTrue(obj, "Available")
		if state.Status != OK && j.IgnoreFailingAPIServices {
			return State{Message: "Ignoring (" + state.Message + ")"}
		}
		return state
	}
	return State{}
}

func crdState(obj *resource.Object) State {
	if names := findCondition(obj, "NamesAccepted"); names.status == conditionFalse && !names.stale {
		return failed("Names are not accepted: %s", names.cause())
	}
	return requireTrue(obj, "Established", "NamesAccepted")
}

// secretState awaits a token, because Kubernetes either fills that in or deletes the Secret.
func secretState(obj *resource.Object) State {
	if account, isToken := obj.TokenAccount(); isToken && !resource.Has(obj.Tree(), "data", "token") {
		return ongoing("Waiting for the token of ServiceAccount %s", account.Name)
	}
	return State{}
}

func serviceState(obj *resource.Object) State {
	switch serviceType := resource.String(obj.Tree(), "spec", "type"); {
	case serviceType == "ExternalName":
		return State{Message: "External service"}
	case resource.String(obj.Tree(), "spec", "clusterIP") == "":
		return ongoing("ClusterIP is empty")
	case serviceType == "LoadBalancer" && len(resource.List(obj.Tree(), "status", "loadBalancer", "ingress")) == 0:
		return ongoing("Load balancer ingress is empty")
	}
	return State{}
}

func terminating(obj *resource.Object) State {
	if finalizers := obj.Finalizers(); len(finalizers) > 0 {
		return ongoing("Waiting on finalizers: %s", strings.Join(finalizers, ", "))
	}
	return ongoing("Deleting")
}

// Deleting returns the state of an object that still exists while its deletion is awaited.
func Deleting(obj *resource.Object) State {
	if !obj.Terminating() {
		return State{Status: Ongoing}
	}
	state := terminating(obj)
	if obj.GroupKind() != resource.Namespace {
		return state
	}
	// Each condition of a Namespace is true while it holds up the deletion.
	var obstacles []string
	for _, cond := range conditions(obj) {
		if cond.status == conditionTrue && cond.message != "" {
			obstacles = append(obstacles, cond.message)
		}
	}
	if len(obstacles) > 0 {
		state.Message += " (" + strings.Join(obstacles, "; ") + ")"
	}
	return state
}

// ChildKinds returns the kinds whose objects explain the state of this one.
func ChildKinds(obj *resource.Object) []resource.GroupKind {
	switch obj.GroupKind() {
	case resource.Deployment, resource.DaemonSet:
		return []resource.GroupKind{resource.ReplicaSet, resource.Pod}
	case resource.StatefulSet:
		return []resource.GroupKind{resource.Claim, resource.Pod}
	case resource.Job:
		return []resource.GroupKind{resource.Job, resource.Pod}
	case resource.ReplicaSet, resource.ReplicationController:
		return []resource.GroupKind{resource.Pod}
	}
	return nil
}

// NeedsChildren reports whether the object's state depends on Context.Children.
func NeedsChildren(obj *resource.Object) bool {
	return obj.GroupKind() == resource.Deployment && obj.HasAnnotation(resource.AnnotationMinimumReplicasAvailable)
}
