package validate

import (
	"fmt"
	"strings"

	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Streams fails if a plan prunes what a failed renderer may have left out. An empty stream stops any
// prune. Some programs end whole output without a line end, so that stops only a prune of most of the app,
// and a smaller one gets a warning.
func Streams(p *plan.Plan, files []manifest.File) (warnings []string, err error) {
	var empty, cut []string
	for _, file := range files {
		switch file.Truncation {
		case manifest.EmptyStream:
			empty = append(empty, file.Source+" is empty")
		case manifest.EndsMidLine:
			cut = append(cut, file.Source+" ends in the middle of a line")
		}
	}
	if len(empty) == 0 && len(cut) == 0 {
		return nil, nil
	}
	// Old versions of a versioned resource are deleted even if the input is whole.
	owned := plan.Newest(p.Owned)
	pruned := prunedAmong(p, owned)
	problems := empty
	if 2*len(pruned) > len(owned) {
		problems = append(problems, cut...)
	}
	if len(pruned) == 0 {
		return nil, nil
	}
	if len(problems) == 0 {
		return []string{fmt.Sprintf("The input may be incomplete: %s, and the plan deletes %d of the app's %d resources, such as %s. "+
			"Check that the program which writes the input succeeded", strings.Join(cut, ", "), len(pruned), len(owned), pruned[0])}, nil
	}
	return nil, &Error{
		Summary: fmt.Sprintf("Refusing to delete %d of the app's %d resources, such as %s, because the input looks incomplete",
			len(pruned), len(owned), pruned[0]),
		Problems: problems,
		Advice: "Check that the program which writes the input succeeded. " +
			"If the input is complete, pass --dangerous-allow-empty-list-of-resources.",
	}
}

func prunedAmong(p *plan.Plan, objects []*resource.Object) []*resource.Object {
	deleted := map[resource.Key]bool{}
	for _, change := range p.Changes {
		if change.Op == plan.Delete && change.Input == nil {
			deleted[change.Live.Key()] = true
		}
	}
	var pruned []*resource.Object
	for _, obj := range objects {
		if deleted[obj.Key()] {
			pruned = append(pruned, obj)
		}
	}
	return pruned
}
