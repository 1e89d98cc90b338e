package plan

import (
	"time"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Options are the user's choices that shape a plan. The zero value is the safe default.
type Options struct {
	// Filter selects resources, and ChangeFilter changes. Nil selects all.
	Filter       *resource.Filter
	ChangeFilter *resource.ChangeFilter
	// Patch leaves alone what the input does not name.
	Patch bool
	// NoWait awaits nothing: ordering then only orders the writes.
	NoWait bool
	// DeleteTransient also deletes objects that the cluster made; AwaitTransient waits until those
	// that the garbage collector will take are gone.
	DeleteTransient, AwaitTransient bool
	DefaultUpdateStrategy           Strategy
	Prune                           order.Prune
	// Others says what becomes of the fields that others added, in resources without an annotation for it.
	Others rebase.Others
	// SkipHooks runs none of Helm's hooks, and does not record them as run.
	SkipHooks bool
	// RefuseAdoption fails on objects that exist and belong to no app.
	RefuseAdoption bool
	// TakeOver takes objects from any other app.
	TakeOver bool
	// AllowDataLoss deletes namespaces, CRDs and bound volumes whatever they hold.
	AllowDataLoss bool
}

// Stamps are the values that differ from run to run.
type Stamps struct {
	Now time.Time
	// Nonce and Renewed are the values of their annotations.
	Nonce, Renewed string
}

// Request is everything that a plan is made from.
type Request struct {
	Options
	// Deleting makes it a plan to remove the app.
	Deleting bool
	// DeleteCopies also deletes the objects that were copied along with the app's record.
	DeleteCopies bool
	// Input is validated and placed in namespaces, and not labelled yet.
	Input    []*resource.Object
	Labeller prepare.Labeller
	Differ   diff.Differ
	Judge    readiness.Judge
	Stamps   Stamps

	// Labelled is every live object with the app's label.
	Labelled []*resource.Object
	// Belongs reports whether a live object has the app's label.
	Belongs func(*resource.Object) bool
	// Named is the live objects that the input names and the label did not find.
	Named []*resource.Object
	// Owners has, by UID, the unlabelled owners of transient objects; nil for one that is gone.
	Owners       map[string]*resource.Object
	Fingerprints map[resource.Key]*drift.Fingerprint
	// VersionsInUse are those of versioned resources; where none is given, it is the newest.
	// VersionsWanted are those that a rollback goes back to.
	VersionsInUse, VersionsWanted []Version
	// Operation is what the deploy is to Helm's hooks, and HookState what the record remembers of them.
	Operation hooks.Operation
	HookState hooks.State
	// Releasing has, by their label values, the names of other apps whose objects may be taken. One
	// whose record is gone has no name.
	Releasing map[string]string
	// Group is zero for an app that is deployed on its own.
	Group Group
	// Record has the keys of the app's ConfigMap, before and after the run, if it has one.
	Record []resource.Key
}
