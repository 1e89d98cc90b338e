package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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
	e.Options = e.Options.withDefaults()
	e.coming = prerequisitesOf(e.Plan)
	writes := slices.DeleteFunc(slices.Clone(e.Plan.Changes), func(c *plan.RawChange) bool { return !c.Writes() && c.Op != plan.Delete })
	reasons := make([]string, len(writes))
	rejections := make([]error, len(writes))
	err := parallel.Each(writes, e.Options.Concurrency, func(i int, change *plan.RawChange) error {
		reasons[i], rejections[i] = e.dryRun(ctx, change)
		return context.Cause(ctx)
	})
	var result CheckResult
	var lines []string
	for i, change := range writes {
		switch {
		case reasons[i] != "":
			result.Unchecked = append(result.Unchecked, Unchecked{Resource: change.Object().Ref(), Reason: reasons[i]})
		case rejections[i] == nil:
			result.Passed++
		case change.Input != nil:
			lines = append(lines, fmt.Sprintf("- %s: %s", change.Input.Origin(), rejections[i]))
		default:
			lines = append(lines, fmt.Sprintf("- %s", rejections[i]))
		}
	}
	if err == nil && len(lines) > 0 {
		err = errors.New("Server check errors:\n" + strings.Join(lines, "\n"))
	}
	return result, err
}

// dryRun returns why the server cannot judge a change yet, or else its rejection, if any.
func (e *Executor) dryRun(ctx context.Context, change *plan.RawChange) (unchecked string, rejection error) {
	subject := withGeneratedName(change.Object())
	if _, served := e.App.API(subject); !served {
		return "its CRD is not installed yet", nil
	}
	if e.coming.namespaces[subject.Namespace()] {
		return "its namespace does not exist yet", nil
	}
	w := &writer{Executor: e, change: change, subject: subject, mode: cluster.StrictDryRun}
	if err := w.checkAddressClash(ctx, w.apply(ctx)); err != nil {
		return e.coming.explain(subject, err), err
	}
	return "", nil
}
