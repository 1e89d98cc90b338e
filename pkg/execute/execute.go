// Package execute carries out a plan: it schedules the changes, writes them by their strategies and
// waits for them. It reports through events and prints nothing.
package execute

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Cluster is what an Executor needs of a cluster.
type Cluster interface {
	Get(ctx context.Context, api cluster.API, namespace, name string) (*resource.Object, error)
	List(ctx context.Context, query cluster.Query) (cluster.List, error)
	Watch(ctx context.Context, query cluster.Query, since string, report func(cluster.WatchEvent)) error
	Logs(ctx context.Context, namespace, pod string, options cluster.LogOptions) (io.ReadCloser, error)
	Create(ctx context.Context, api cluster.API, obj *resource.Object, mode cluster.WriteMode) (*resource.Object, error)
	CreateOfNewKind(ctx context.Context, api cluster.API, obj *resource.Object) (*resource.Object, error)
	Update(ctx context.Context, api cluster.API, obj *resource.Object, mode cluster.WriteMode) (*resource.Object, error)
	PatchMetadata(ctx context.Context, api cluster.API, obj *resource.Object, metadata resource.Tree, mode cluster.WriteMode) (*resource.Object, error)
	Delete(ctx context.Context, api cluster.API, obj *resource.Object, mode cluster.WriteMode) (*resource.Object, error)
	DeleteOrphaning(ctx context.Context, api cluster.API, obj *resource.Object, mode cluster.WriteMode) (*resource.Object, error)
	RoundTrip() time.Duration
}

// App is what an Executor needs to know of the app that it works on.
type App interface {
	// API returns how to address an object, and whether the cluster served that at planning time.
	API(obj *resource.Object) (api cluster.API, served bool)
	// Scope returns the query that finds the app's objects of a kind in a namespace, and perhaps in
	// others, and the resource version at which the plan read them, if it did.
	Scope(kind resource.GroupKind, namespace string) (query cluster.Query, since string)
	Belongs(live *resource.Object) bool
	// LabelKeys are the labels that make an object the app's.
	LabelKeys() []string
	// MayWrite is asked before each operation.
	MayWrite() error
	// Recheck has the guard judge a deletion again, given the object as planned and as it is now.
	Recheck(ctx context.Context, planned, current *resource.Object) (*guard.Verdict, error)
	// NamespaceGoing is called just before a Namespace is deleted.
	NamespaceGoing(namespace *resource.Object)
}

// Options tune a run. A zero stands for the default.
type Options struct {
	// Concurrency limits the writes in flight, and WaitConcurrency the polls.
	Concurrency, WaitConcurrency int
	// ApplyTimeout bounds the retries of a write that can succeed later, at up to ApplyInterval apart.
	ApplyTimeout, ApplyInterval time.Duration
	// WaitTimeout bounds the time since a change last finished, ResourceTimeout the wait for each.
	WaitTimeout, ResourceTimeout time.Duration
	// ImageTimeout is how long a new Pod may fail to pull an image. A negative one is no limit.
	ImageTimeout time.Duration
	// WaitInterval is the time between progress reports, and between polls where watching is not allowed.
	WaitInterval time.Duration
	// These finish the changes that do not depend on a failed one, and then report all failures.
	ContinueAfterApplyError, ContinueAfterWaitError bool
}

// The defaults of Options.
const (
	DefaultTimeout       = 15 * time.Minute
	DefaultImageTimeout  = time.Minute
	DefaultApplyInterval = time.Second
	DefaultWaitInterval  = 3 * time.Second
)

func (o Options) withDefaults() Options {
	o.Concurrency = cmp.Or(o.Concurrency, cluster.MaxInFlight)
	o.WaitConcurrency = cmp.Or(o.WaitConcurrency, cluster.MaxInFlight)
	o.ApplyTimeout = cmp.Or(o.ApplyTimeout, DefaultTimeout)
	o.ApplyInterval = cmp.Or(o.ApplyInterval, DefaultApplyInterval)
	o.WaitTimeout = cmp.Or(o.WaitTimeout, DefaultTimeout)
	o.ImageTimeout = cmp.Or(o.ImageTimeout, DefaultImageTimeout)
	o.WaitInterval = cmp.Or(o.WaitInterval, DefaultWaitInterval)
	return o
}

// Executor runs one plan.
type Executor struct {
	Options Options
	Cluster Cluster
	App     App
	Plan    *plan.Plan
	Differ  diff.Differ
	Judge   readiness.Judge
	// WithoutInventory says that the outcomes' fingerprints will not be stored.
	WithoutInventory bool
	// Exemptions get writes past the app's own webhooks while those are down. The caller ends them.
	Exemptions *Exemptions
	// Emit receives the events of Run, from one goroutine.
	Emit func(Event)

	coming prerequisites
	// appNamespace is the change that CreateAppNamespace has carried out, if any.
	appNamespace        *plan.RawChange
	appNamespaceOutcome Outcome
}

// Run carries out the plan, and returns the outcome of each change, also after an error. When ctx
// ends, it starts nothing more and lets the writes in flight return. When permit ends, it abandons them.
func (e Executor) Run(ctx, permit context.Context) ([]Outcome, error) {
	e.Options = e.Options.withDefaults()
	e.coming = prerequisitesOf(e.Plan)
	writeCtx, cancelWrites := context.WithCancel(permit)
	defer cancelWrites()
	readCtx, cancelReads := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelReads()

	s := newScheduler(writeCtx, readCtx, &e)
	err := parallel.Guard(func() error { return s.loop(ctx, cancelWrites) })
	outcomes := make([]Outcome, len(s.tasks))
	for i, t := range s.tasks {
		outcomes[i] = t.finalOutcome()
	}
	return outcomes, err
}

// CreateAppNamespace creates the namespace that is to hold the app's record.
// It comes before Run, as the record has to be written first. Run then takes the change as applied.
func (e *Executor) CreateAppNamespace(ctx context.Context, change *plan.RawChange, appName string) error {
	w := &writer{Executor: e, change: change, subject: change.Input, createdFor: appName}
	if err := w.apply(ctx); err != nil {
		return fmt.Errorf("%s: %w", change, err)
	}
	e.appNamespace = change
	e.appNamespaceOutcome = w.outcome
	return nil
}

// scrub removes secret values from a text that came from the cluster.
func (e *Executor) scrub(text string) string { return e.Differ.Masker.Scrub(text) }

// Outcome is what became of one change.
type Outcome struct {
	// Applied says that the operation was carried out; Uncertain that it may have been.
	Applied, Uncertain bool
	// Finished says that the wait ended well, too.
	Finished bool
	// Object is the latest version that was seen. Gone says that it no longer exists, or no longer as the app's.
	Object *resource.Object
	Gone   bool
	// Successor has taken the name of the object that was to be deleted, and was left alone.
	Successor *resource.Object
	// Fingerprint is set if the resource was written.
	Fingerprint *drift.Fingerprint
}
