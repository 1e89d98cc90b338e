// Package consequence works out what a plan means to those who run the app: which Pods restart, which
// images and permissions change, what is opened up. It reads only the plan's masked objects.
//
// Of makes the model, and Lines words it. What a deletion takes along is the guard's to say.
package consequence

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/treediff"
)

// Action is an operation, or what its strategy makes of it.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	// UpdateOrReplace is an update that becomes a replacement if the server rejects it.
	UpdateOrReplace Action = "update or replace"
	// RunHook runs the Job or the Pod of a Helm hook, in place of its last run.
	RunHook Action = "run hook"
	Delete  Action = "delete"
	Orphan  Action = "orphan"
	Skip    Action = "skip"
	Exists  Action = "exists"
)

// Destroys reports whether the action deletes the live object, or may.
func (a Action) Destroys() bool { return a == Delete || a == Replace || a == UpdateOrReplace }

func (a Action) writes() bool {
	return a == Create || a == Update || a == Replace || a == UpdateOrReplace || a == RunHook
}

// Change is one change of a plan. Its objects are masked.
type Change struct {
	Action Action
	Ref    resource.Ref
	// Before and After are the sides of the diff. Either may be nil. A new version of a versioned
	// resource has both.
	Before, After *resource.Object
	// Live is the object as the cluster has it. It is needed only for the kinds that NeedsLive names.
	Live *resource.Object
	// DataKeys are the keys of a ConfigMap or a Secret that the change adds, removes or gives another value.
	DataKeys []string
	// DestroysData says that the guard found data in what is deleted, or in what goes along.
	DestroysData bool
	// Rejection says why the server is known to reject the write, or is "".
	Rejection string
	// Temporary is for a Helm hook that is deleted when its phase is over, and Repeated for the
	// second run of one that runs both before and after.
	Temporary, Repeated bool
}

// Plan is what the model is made from.
type Plan struct {
	Changes []Change
	// Unchanged returns the app's live objects of a kind that the plan leaves alone, masked.
	Unchanged func(resource.GroupKind) []*resource.Object
}

// Effects is what one change does. docs/plan.schema.json describes it.
type Effects struct {
	Action    Action   `json:"action"`
	Rejection string   `json:"rejection,omitempty"`
	Temporary bool     `json:"temporary,omitzero"`
	Repeated  bool     `json:"repeated,omitzero"`
	Pods      *Pods    `json:"pods,omitempty"`
	Stale     []Reader `json:"stalePods,omitempty"`
	// Blocked has the workloads whose next Pod cannot start without the ConfigMap, the Secret or the key that goes.
	Blocked []resource.Ref `json:"blockedWorkloads,omitempty"`
	Images  []Image        `json:"images,omitempty"`
	// KeptClaims has patterns like data-db-* for the claims that a deleted StatefulSet leaves.
	KeptClaims []string `json:"keptClaims,omitempty"`
	// Sizes are counts of replicas, and requests and limits.
	Sizes    []Size    `json:"sizes,omitempty"`
	Gained   []Grant   `json:"permissionsGained,omitempty"`
	Lost     []Grant   `json:"permissionsLost,omitempty"`
	Bindings []Binding `json:"bindings,omitempty"`
	// Exposed is what becomes reachable from outside, and Unexposed what stops being so.
	Exposed    []string `json:"exposed,omitempty"`
	Unexposed  []string `json:"unexposed,omitempty"`
	Privileges []string `json:"privileges,omitempty"`
	Schema     *Schema  `json:"crd,omitempty"`

	Ref resource.Ref `json:"-"`
	// Fields is all that differs between the sides, and Rest what none of the above stands for.
	Fields []treediff.Field `json:"-"`
	Rest   []treediff.Field `json:"-"`

	destroysData bool
}

// Of returns the effects of each change, in the plan's order.
func Of(p Plan) ([]Effects, error) {
	all, err := parallel.Map(p.Changes, func(change Change) (Effects, error) { return effectsOf(change), nil })
	if err != nil {
		return nil, err
	}
	for at, readers := range StaleReaders(p) {
		all[at].Stale = readers
	}
	addBlocked(p, all)
	addScaleDowns(p, all)
	addBindings(p, all)
	addPolicies(p, all)
	addKeptClaims(p, all)
	return all, nil
}

func effectsOf(change Change) Effects {
	e := Effects{
		Action: change.Action, Rejection: change.Rejection, Temporary: change.Temporary, Repeated: change.Repeated,
		Ref: change.Ref, destroysData: change.DestroysData,
	}
	if change.Before != nil && change.After != nil {
		e.Fields = treediff.Fields(change.Before.Tree(), change.After.Tree())
	}
	if !change.Action.writes() && change.Action != Delete {
		return e
	}
	e.Rest = e.Fields
	e.takeImages(change)
	e.takeSizes(change)
	e.takeSchema(change)
	e.takeGrants(change)
	e.Pods = podsOf(change)
	if change.Action != Create && change.Ref.Key().Custom() && slices.ContainsFunc(e.Fields, shapesPods) {
		e.Pods = &Pods{Remark: mayRestart}
	}
	e.Exposed, e.Unexposed = exposureOf(change)
	e.Privileges = privilegesOf(change)
	return e
}

// take removes from Rest the fields that an effect stands for.
func (e *Effects) take(standsFor func(treediff.Field) bool) {
	var rest []treediff.Field
	for _, field := range e.Rest {
		if !standsFor(field) {
			rest = append(rest, field)
		}
	}
	e.Rest = rest
}

// OnlyLabels reports whether the change does nothing but change labels.
func (e Effects) OnlyLabels() bool {
	for _, field := range e.Fields {
		if !field.Path.HasPrefix("metadata", "labels") {
			return false
		}
	}
	return e.Action == Update && len(e.Fields) > 0 && len(e.Privileges) == 0
}

// deletedOrCreatedNamespaces returns what the plan does to the Namespaces that come or go.
func deletedOrCreatedNamespaces(p Plan) map[string]Action {
	actions := map[string]Action{}
	for _, change := range p.Changes {
		if change.Ref.Key().GroupKind == resource.Namespace && (change.Action == Create || change.Action == Delete) {
			actions[change.Ref.Name] = change.Action
		}
	}
	return actions
}

// treeOf returns nil for an absent side.
func treeOf(obj *resource.Object) resource.Tree {
	if obj == nil {
		return nil
	}
	return obj.Tree()
}

// missingFrom returns the items that the other list lacks, each once.
func missingFrom[T comparable](other, items []T) []T {
	seen := make(map[T]bool, len(other))
	for _, item := range other {
		seen[item] = true
	}
	var missing []T
	for _, item := range items {
		if !seen[item] {
			seen[item] = true
			missing = append(missing, item)
		}
	}
	return missing
}
