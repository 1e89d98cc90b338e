package execute

import (
	"context"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// refreshState keeps one refresh in flight at a time.
type refreshState uint8

const (
	refreshIdle refreshState = iota
	refreshRunning
	// refreshRepeat: another refresh was asked for while one was running.
	refreshRepeat
)

// refreshChildren reads the ReplicaSets, Pods and claims of the awaited objects, and then reports
// progress. Few runs wait long enough to need them, so they are listed on demand and not watched.
func (s *scheduler) refreshChildren() {
	if s.refresh != refreshIdle {
		s.refresh = refreshRepeat
		return
	}
	s.refresh = refreshRunning
	parents := slices.DeleteFunc(slices.Clone(s.waits), func(t *task) bool { return t.change.Wait != plan.WaitReconcile })
	go func() {
		children := s.listChildren(s.readCtx, subjectsOf(parents))
		s.post(func() { s.childrenListed(parents, children) })
	}()
}

func (s *scheduler) childrenListed(parents []*task, children [][]*resource.Object) {
	for i, t := range parents {
		t.wait.children = children[i]
		t.wait.stale = t.wait.stale || t.wait.readiness.Status == readiness.Ongoing
	}
	for _, t := range s.waits {
		if t.state != awaited {
			continue
		}
		if t.wait.stale {
			s.judge(t)
		}
		if t.wait.readiness.Status == readiness.Ongoing && !s.stopping {
			s.report(t)
		}
	}
	repeat := s.refresh == refreshRepeat
	s.refresh = refreshIdle
	if repeat {
		s.refreshChildren()
	}
}

// listChildren returns each parent's associated resources, in reverse order of description. They
// only explain a wait, so those that cannot be read are left out.
func (e *Executor) listChildren(ctx context.Context, parents []*resource.Object) [][]*resource.Object {
	var queries []cluster.Query
	for _, parent := range parents {
		for _, kind := range readiness.ChildKinds(parent) {
			query, _ := e.App.Scope(kind, parent.Namespace())
			query.Once = true
			same := func(other cluster.Query) bool {
				return other.API.Kind == query.API.Kind && other.Namespace == query.Namespace
			}
			if !slices.ContainsFunc(queries, same) {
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
