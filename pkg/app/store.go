package app

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Store is where one app is kept. A NamedStore has a record on the cluster; a LabelStore keeps nothing.
type Store interface {
	// Selector finds the app's resources, and Label is what a deploy puts on them.
	Selector() labels.Selector
	Label() (resource.Label, error)
	// Record is the record as it was found. It is not Stored for a new app or a label app.
	Record() Record
	// RecordKeys are the keys of the record before and after a deploy. A label app has none.
	RecordKeys() []resource.Key
	// IsNew reports whether nothing can have the app's label yet.
	IsNew() bool
	// Metadata returns the JSON that the record would hold with this usage.
	Metadata(live.Usage) []byte
	ReadInventory(context.Context) (Inventory, error)
	// History returns the app's changes, newest first.
	History(context.Context) ([]Entry, error)

	// ForDeploy returns the store with the name and the labels that a deploy gives the record.
	ForDeploy(Naming) (Store, error)
	// Settled reports whether no earlier run is left to make good, so that a deploy without
	// changes only needs Refresh.
	Settled() bool
	// Refresh brings what is stored up to date without a change. It writes nothing if it is already.
	Refresh(context.Context, Opening, Ending) (Recorded, error)
	// Begin takes the lock and opens a change. It fails with ErrStale if another run came first.
	Begin(context.Context, Opening) (Recording, error)
}

// Recording is an open change.
type Recording interface {
	// Record returns the record with the open change. It is not Stored if the run is not recorded.
	Record() Record
	// Store returns the app as it is under this change, for a second plan within it.
	Store(Inventory) Store
	// MayWrite fails once the lock can no longer cover a write.
	MayWrite() error
	// NamespaceGoing tells it that the record's namespace, and so the record, is about to be deleted.
	NamespaceGoing()
	// Finish records the run's result and releases the lock. Its error includes the run's.
	Finish(context.Context, Ending) (Recorded, error)
	// RemoveHistory comes before Remove, as nothing else would collect those entries. Finish puts them back.
	RemoveHistory(context.Context) error
	// Remove deletes the rest of what is stored of an app whose resources are gone.
	Remove(context.Context, Ending) (Recorded, error)
}

// Opening is what is known of a run before its first write.
type Opening struct {
	// Description is the change's line in the history, where it is entered only if KeepInHistory.
	Description   string
	KeepInHistory bool
	// Usage covers all that the app has or that the run may create.
	Usage live.Usage
	// Stored is the inventory that the plan was made with, and Current what the app holds until the run changes it.
	Stored, Current Inventory
	// Masks are the input's mask rules. ReplacesMasks drops the stored ones once the run has succeeded.
	Masks         string
	ReplacesMasks bool
	// Hooks, if set, is what the record says of the app's Helm hooks until the run has ended.
	Hooks     *hooks.State
	Publisher Publisher
	// OnNotice is told of bookkeeping that failed without failing the run.
	OnNotice   func(text string)
	OnLockLost func(error)
}

// Ending is how a run ended.
type Ending struct {
	// Err is the run's failure, and Stopped why its context had ended, if it had.
	Err, Stopped error
	Inventory    Inventory
	// Usage also covers what may exist: writes without an answer, and kinds that could not be read.
	Usage live.Usage
	// Hooks, if set, is what the record says of the app's Helm hooks from now on.
	Hooks *hooks.State
	// HistoryLimit is how many changes to keep.
	HistoryLimit int
	// Publisher may differ from the opening's, as a run can install or remove its CRD.
	Publisher Publisher
	// RolledBack says that the run failed, and that what it had changed was put back.
	RolledBack bool
	// Beside, if set, runs beside the closing writes. Like those, it may only use Put, or delete.
	Beside func(context.Context, Record)
}

func (e Ending) beside(ctx context.Context, record Record) error {
	if e.Beside != nil {
		e.Beside(ctx, record)
	}
	return nil
}

// Recorded is what a run left in the store.
type Recorded struct {
	// Metadata is the JSON of the record.
	Metadata []byte
	// Trimmed is how many changes were deleted from the history.
	Trimmed int
}

// Publisher shows an app to kubectl.
type Publisher interface {
	Publish(context.Context, Record, Inventory) error
	Unpublish(context.Context, Record) error
}

const gracePeriod = 10 * time.Second

// WithGracePeriod returns a context that ends a while after its parent, so that an interrupted run
// can still record what it did.
func WithGracePeriod(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		time.AfterFunc(gracePeriod, func() { cancel(context.Cause(parent)) })
	})
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
