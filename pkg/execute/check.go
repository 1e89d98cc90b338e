package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Unchecked is a write on which the server could not give a verdict yet.
type Unchecked struct {
	Resource resource.Ref
	Reason   string
}

// CheckResult is the outcome of a check in which the server rejected nothing.
type CheckResult struct {
	Passed    int
	Unchecked []Unchecked
}

// Check has the server validate and admit every write of the plan without storing any. It returns
// all rejections as one error.
func (e Executor) Check(ctx context.Context) (CheckResult, error) {
	e.Options, e.coming = e.Options.withDefaults(), upcoming(e.Plan)
	writes := slices.DeleteFunc(slices.Clone(e.Plan.Changes), func(c *plan.RawChange) bool { return !c.Writes() && c.Op != plan.Delete })
	reasons, verdicts := make([]string, len(writes)), make([]error, len(writes))
	err := parallel.Each(writes, e.Options.Concurrency, func(i int, change *plan.RawChange) error {
		w := &writer{Executor: &e, change: change, subject: named(change.Object()), mode: cluster.StrictDryRun}
		if _, served := e.App.API(w.subject); !served {
			reasons[i] = "its CRD is not installed yet"
		} else if e.coming.namespaces[w.subject.Namespace()] {
			reasons[i] = "its namespace does not exist yet"
		} else if verdicts[i] = w.apply(ctx); verdicts[i] != nil {
			reasons[i] = e.coming.excuse(w.subject, verdicts[i])
		}
		return context.Cause(ctx)
	})
	var result CheckResult
	var rejections []string
	for i, change := range writes {
		switch {
		case reasons[i] != "":
			result.Unchecked = append(result.Unchecked, Unchecked{Resource: change.Object().Ref(), Reason: reasons[i]})
		case verdicts[i] == nil:
			result.Passed++
		case change.Input != nil:
			rejections = append(rejections, fmt.Sprintf("- %s: %s", change.Input.Origin(), verdicts[i]))
		default:
			rejections = append(rejections, fmt.Sprintf("- %s", verdicts[i]))
		}
	}
	if err == nil && len(rejections) > 0 {
		err = errors.New("Server check errors:\n" + strings.Join(rejections, "\n"))
	}
	return result, err
}

// prerequisites are what a plan puts in place, and what other writes of it may need.
type prerequisites struct {
	namespaces map[string]bool
	redefined  map[resource.GroupKind]bool
	created    []string
}

func upcoming(p *plan.Plan) prerequisites {
	coming := prerequisites{namespaces: map[string]bool{}, redefined: map[resource.GroupKind]bool{}}
	for _, change := range p.Changes {
		obj := change.Object()
		appears := change.Op == plan.Create || change.Op == plan.Exists
		switch {
		case appears && obj.GroupKind() == resource.Namespace:
			coming.namespaces[obj.Name()] = true
		case change.Writes() && obj.GroupKind() == resource.CRD:
			coming.redefined[resource.DefinedKind(obj)] = true
		case appears:
			coming.created = append(coming.created, obj.Name())
		}
	}
	return coming
}

// excuse returns why a rejection may not stand once the plan's earlier changes are made, or "".
func (p prerequisites) excuse(obj *resource.Object, rejection error) string {
	status, _ := cluster.Status(rejection)
	if p.redefined[obj.GroupKind()] && (apierrors.IsInvalid(rejection) || apierrors.IsBadRequest(rejection)) {
		return "its CRD is about to change, and the present one rejects it"
	}
	for _, name := range p.created {
		if strings.Contains(status.Message, `"`+name+`" not found`) || strings.Contains(status.Message, "with name "+name+" was found") {
			return "it needs '" + name + "', which does not exist yet"
		}
	}
	return ""
}
