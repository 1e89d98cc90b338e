package execute

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// sighting is an object as a watch or a poll saw it, perhaps for the last time.
type sighting struct {
	object *resource.Object
	gone   bool
}

// absorb takes over what was seen, unless that is older than what is known: a watch starts from
// the time of planning, and so replays the states before the write.
func (t *task) absorb() {
	seen := t.seen
	t.seen = sighting{}
	switch {
	case seen.object == nil || t.Gone || t.change.Wait == plan.WaitNoop || older(seen.object, t.Object):
	case seen.object.UID() == t.Object.UID():
		t.Object, t.Gone = seen.object, seen.gone
	default:
		t.Gone = true // another object has taken its name
	}
}

func older(a, b *resource.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.ResourceVersion(), b.ResourceVersion())
	if err != nil {
		// Extension servers may have versions that cannot be ordered.
		return a.Generation() < b.Generation() || a.CreatedAt().Before(b.CreatedAt())
	}
	return order < 0
}

type watchKey struct {
	apiVersion, kind, namespace string
}

// watch follows the app's objects of one kind.
type watch struct {
	query  cluster.Query
	failed bool
}

func (w *watch) covers(t *task) bool {
	return t.subject.GroupKind() == w.query.API.GroupKind() && (w.query.Namespace == "" || w.query.Namespace == t.subject.Namespace())
}

// follow keeps a task's object under observation: by one watch for its whole kind where that is
// possible, and otherwise by polling.
func (r *run) follow(t *task) {
	query, since := r.App.Scope(t.subject.GroupKind(), t.subject.Namespace())
	query.API, _ = r.App.API(t.subject)
	key := watchKey{query.API.APIVersion, query.API.Kind, query.Namespace}
	if !r.App.Belongs(t.Object) || !query.API.Supports("watch") || r.watches[key] != nil && r.watches[key].failed {
		t.polling = true
	} else if r.watches[key] == nil {
		r.watches[key] = &watch{query: query}
		go r.runWatch(r.watches[key], since)
	}
	if t.polling || t.unconfirmed {
		r.poll(t)
	}
}

func (r *run) runWatch(w *watch, since string) {
	// Whatever ends the watch, polling takes over, and reports an error if it meets one too.
	_ = parallel.Guard(func() error {
		return r.Cluster.Watch(r.background, w.query, since, func(event cluster.WatchEvent) {
			r.post(func() { r.watched(w, event) })
		})
	})
	r.post(func() {
		w.failed = true
		for _, t := range slices.Concat(r.awaited, r.arrived) {
			if w.covers(t) && !t.polling {
				t.polling = true
				r.poll(t)
			}
		}
	})
}

func (r *run) watched(w *watch, event cluster.WatchEvent) {
	if event.Object != nil {
		r.see(r.byKey[event.Object.Key()], sighting{event.Object, event.Deleted})
		return
	}
	listed := map[*task]bool{}
	for _, obj := range event.Listed {
		listed[r.byKey[obj.Key()]] = true
		r.see(r.byKey[obj.Key()], sighting{object: obj})
	}
	for _, t := range r.tasks {
		if !w.covers(t) || listed[t] || t.Finished {
			continue
		}
		// What is to be deleted existed before the list was made; what was written may be newer than it.
		if t.change.Wait == plan.WaitDelete {
			t.Gone, t.stale, t.unconfirmed = t.Applied, true, !t.Applied
		} else if t.unconfirmed = true; t.Applied && !t.polling {
			r.poll(t)
		}
	}
}

func (r *run) see(t *task, seen sighting) {
	if t == nil || t.Finished {
		return
	}
	t.seen, t.stale = seen, true
	if t.Applied {
		t.absorb()
		if readiness.NeedsChildren(t.subject) {
			r.listChildren()
		}
	}
}

// poll reads a task's object after a pause, and goes on doing so for as long as the task is polling.
func (r *run) poll(t *task) {
	api, _ := r.App.API(t.subject)
	pause := t.backOff(r.Options.WaitInterval)
	t.unconfirmed = false
	go func() {
		var obj *resource.Object
		err := parallel.Guard(func() (err error) {
			if err := cluster.Sleep(r.background, pause); err != nil {
				return err
			}
			r.polls <- struct{}{}
			defer func() { <-r.polls }()
			obj, err = r.Cluster.Get(r.background, api, t.subject.Namespace(), t.subject.Name())
			return err
		})
		r.post(func() { r.polled(t, obj, err) })
	}()
}

func (r *run) polled(t *task, obj *resource.Object, err error) {
	switch {
	case t.state.Status != readiness.Ongoing:
	case err != nil:
		t.stale, t.state = false, readiness.State{Status: readiness.Errored, Message: r.apiError("Getting", t.subject, err).Error()}
	case obj == nil:
		t.Gone, t.stale = true, true
	default:
		if r.see(t, sighting{object: obj}); t.polling {
			r.poll(t)
		}
	}
}

// listChildren reads the resources associated with the awaited ones, and then reports progress.
// Few runs wait long enough to need them, so they are listed when asked for rather than watched.
func (r *run) listChildren() {
	if r.again = r.listing; r.listing {
		return
	}
	r.listing = true
	parents := slices.DeleteFunc(slices.Concat(r.awaited, r.arrived), func(t *task) bool { return t.change.Wait != plan.WaitReconcile })
	subjects := make([]*resource.Object, len(parents))
	for i, t := range parents {
		subjects[i] = t.subject
	}
	go func() {
		children := r.children(r.background, subjects)
		r.post(func() {
			for i, t := range parents {
				t.children, t.stale = children[i], t.stale || t.state.Status == readiness.Ongoing
			}
			for _, t := range r.awaited {
				if t.stale {
					r.judge(t)
				}
				if t.state.Status == readiness.Ongoing && !r.stopping {
					r.report(t)
				}
			}
			if r.listing = false; r.again {
				r.listChildren()
			}
		})
	}()
}

// children returns each parent's associated resources, in reverse order of description. They only
// explain, so those that cannot be read are left out.
func (e *Executor) children(ctx context.Context, parents []*resource.Object) [][]*resource.Object {
	var queries []cluster.Query
	for _, parent := range parents {
		for _, kind := range readiness.ChildKinds(parent) {
			query, _ := e.App.Scope(kind, parent.Namespace())
			query.Once = true
			if !slices.ContainsFunc(queries, func(other cluster.Query) bool {
				return other.API.Kind == query.API.Kind && other.Namespace == query.Namespace
			}) {
				queries = append(queries, query)
			}
		}
	}
	lists := make([][]*resource.Object, len(queries))
	_ = parallel.Each(queries, e.Options.WaitConcurrency, func(i int, query cluster.Query) error {
		list, _ := e.Cluster.List(ctx, query)
		lists[i] = list.Items
		return nil
	})
	byAssociation := map[string][]*resource.Object{}
	for _, child := range slices.Concat(lists...) {
		association, _ := child.Label(resource.LabelAssociation)
		byAssociation[association] = append(byAssociation[association], child)
	}
	children := make([][]*resource.Object, len(parents))
	for i, parent := range parents {
		association, _ := parent.Label(resource.LabelAssociation)
		children[i] = slices.DeleteFunc(slices.Clone(byAssociation[association]), func(child *resource.Object) bool {
			return association == "" || child.Key() == parent.Key()
		})
		slices.SortFunc(children[i], func(a, b *resource.Object) int { return strings.Compare(b.String(), a.String()) })
	}
	return children
}
