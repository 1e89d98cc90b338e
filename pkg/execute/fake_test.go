package execute_test

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/resource"
)

// behaviour is what the fake cluster does with the object of one name.
type behaviour struct {
	// refusals are returned by the first writes, one each.
	refusals []error
	// latency is the time that a write takes.
	latency time.Duration
	// condition, if set, becomes true that long after the write.
	condition string
	after     time.Duration
}

// fakeCluster stores objects by name, and injects the faults and delays that a test asks for.
// A call that it does not expect panics, which the executor reports as an error.
type fakeCluster struct {
	execute.Cluster
	behaviours map[string]behaviour
	// watchErr ends every watch at once. With silent, watches stay open and report nothing.
	watchErr error
	silent   bool

	mu       sync.Mutex
	objects  map[string]*resource.Object
	attempts map[string]int
	version  int
	watchers []func(cluster.WatchEvent)
}

func (*fakeCluster) RoundTrip() time.Duration { return 0 }

func (f *fakeCluster) store(obj *resource.Object) *resource.Object {
	f.mu.Lock()
	f.version++
	obj = obj.With(strconv.Itoa(f.version), "metadata", "resourceVersion").With(obj.Name(), "metadata", "uid")
	f.objects[obj.Name()] = obj
	watchers := slices.Clone(f.watchers)
	f.mu.Unlock()
	for _, report := range watchers {
		report(cluster.WatchEvent{Object: obj})
	}
	return obj
}

// admit plays the latency and the refusals of a write.
func (f *fakeCluster) admit(ctx context.Context, name string) error {
	behaviour := f.behaviours[name]
	if err := cluster.Sleep(ctx, behaviour.latency); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	attempt := f.attempts[name]
	f.attempts[name]++
	if attempt < len(behaviour.refusals) {
		return behaviour.refusals[attempt]
	}
	return nil
}

func (f *fakeCluster) Create(ctx context.Context, _ cluster.API, obj *resource.Object, _ cluster.WriteMode) (*resource.Object, error) {
	if err := f.admit(ctx, obj.Name()); err != nil {
		return nil, err
	}
	if behaviour := f.behaviours[obj.Name()]; behaviour.condition != "" {
		conditions := []any{resource.Tree{"type": behaviour.condition, "status": "True"}}
		time.AfterFunc(behaviour.after, func() { f.store(obj.With(conditions, "status", "conditions")) })
	}
	return f.store(obj), nil
}

func (f *fakeCluster) Delete(ctx context.Context, _ cluster.API, obj *resource.Object, _ cluster.WriteMode) (*resource.Object, error) {
	return nil, f.admit(ctx, obj.Name())
}

func (f *fakeCluster) Get(_ context.Context, _ cluster.API, _, name string) (*resource.Object, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.objects[name], nil
}

func (f *fakeCluster) List(_ context.Context, query cluster.Query) (cluster.List, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var list cluster.List
	for _, obj := range f.objects {
		if obj.Kind() == query.API.Kind {
			list.Items = append(list.Items, obj)
		}
	}
	return list, nil
}

func (f *fakeCluster) Watch(ctx context.Context, _ cluster.Query, _ string, report func(cluster.WatchEvent)) error {
	if f.watchErr != nil {
		return f.watchErr
	}
	if !f.silent {
		f.mu.Lock()
		f.watchers = append(f.watchers, report)
		f.mu.Unlock()
	}
	<-ctx.Done()
	return ctx.Err()
}

// fakeApp owns everything, and may write until it is given an error.
type fakeApp struct {
	execute.App
	writeErr error
}

func (fakeApp) API(obj *resource.Object) (cluster.API, bool) {
	return cluster.API{APIVersion: obj.APIVersion(), Kind: obj.Kind()}, true
}

func (fakeApp) Scope(kind resource.GroupKind, _ string) (cluster.Query, string) {
	return cluster.Query{API: cluster.API{Kind: kind.Kind}}, "1"
}

func (fakeApp) Belongs(*resource.Object) bool { return true }

func (a fakeApp) MayWrite() error { return a.writeErr }
