package validate

import (
	"fmt"

	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Streams fails if a plan prunes what a failed renderer may have left out. An empty stream stops any
// prune. Some programs end whole output without a line end, so that stops only a prune of most of the app.
func Streams(p *plan.Plan, files []manifest.File) error {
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
		return nil
	}
	// Old versions of a versioned resource are deleted even if the input is whole.
	owned := plan.Newest(p.Owned)
	pruned := prunedAmong(p, owned)
	problems := empty
	if 2*len(pruned) > len(owned) {
		problems = append(problems, cut...)
	}
	if len(pruned) == 0 || len(problems) == 0 {
		return nil
	}
	return &Error{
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
