// Package report turns a plan into documents for people and programs to review: a summary, YAML,
// JSON, Markdown and HTML. All of them are made from masked objects, and hold neither ages nor times.
package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/textdiff"
)

// Source is changes, and what it takes to show them.
type Source struct {
	Changes []*plan.RawChange
	// Masker hides secret values, unless Unmasked asks for them.
	Masker   *mask.Masker
	Unmasked bool
	// Describe leaves the server's defaults out of an object that is deleted. Nil shows it as it is.
	Describe func(live *resource.Object) *resource.Object
	// FixStamps takes the run's time out of an object. Nil leaves it in.
	FixStamps func(*resource.Object, *plan.RawChange) *resource.Object
	// FoldSecrets moves stringData into data, where the server rejects a masked value rather than storing it.
	FoldSecrets bool
}

// SourceOf returns the changes of a plan.
func SourceOf(p *deploy.Plan) Source {
	raw := p.Unmasked()
	return Source{Changes: raw.Changes, Masker: p.Masker, Describe: raw.Describe}
}

// Sides is a change with its objects as they may be shown. Either may be nil.
type Sides struct {
	Change        *plan.RawChange
	Before, After *resource.Object
}

// Sides masks what each change sends and, if asked, what that replaces.
func (s Source) Sides(withBefore bool) []Sides {
	view := s.Masker.View()
	show := func(obj *resource.Object, change *plan.RawChange) *resource.Object {
		if obj == nil {
			return nil
		}
		if s.FixStamps != nil {
			obj = s.FixStamps(obj, change)
		}
		if s.FoldSecrets {
			obj = diff.Fold(obj)
		}
		if !s.Unmasked {
			obj = view.Hide(obj, change.Input, change.Live, change.Target)
		}
		return obj
	}
	all := make([]Sides, len(s.Changes))
	for i, change := range s.Changes {
		all[i].Change = change
		switch {
		case change.Op == plan.Delete && withBefore && s.Describe != nil:
			all[i].Before = show(s.Describe(change.Live), change)
		case change.Op == plan.Delete && withBefore:
			all[i].Before = show(change.Live, change)
		case change.Op == plan.Create || change.Op == plan.Update:
			if withBefore {
				all[i].Before = show(change.Baseline, change)
			}
			all[i].After = show(change.Target, change)
		}
	}
	return all
}

func yamlOf(obj *resource.Object) (string, error) {
	if obj == nil {
		return "", nil
	}
	text, err := resource.YAML(obj.Tree())
	return string(text), err
}

// Diff compares the two sides as YAML, with that many lines of context, or all if it is negative.
func (s Sides) Diff(context int) ([]textdiff.Line, error) {
	before, err := yamlOf(s.Before)
	if err != nil {
		return nil, err
	}
	after, err := yamlOf(s.After)
	return textdiff.Lines(before, after, context), err
}

// YAML returns one document for each change that is no noop: a comment, and what it sends.
func (s Source) YAML() ([]string, error) {
	documents, err := parallel.Map(s.Sides(false), func(sides Sides) (string, error) {
		if sides.Change.Op == plan.Noop {
			return "", nil
		}
		var document strings.Builder
		fmt.Fprintf(&document, "---\n# %s: %s", sides.Change.Op, resource.Printable(sides.Change.Object().String(), ""))
		if sides.Change.Strategy != "" {
			fmt.Fprintf(&document, " (strategy: %s)", sides.Change.Strategy)
		}
		body, err := yamlOf(sides.After)
		if err != nil {
			return "", err
		}
		escaped, err := escapeYAML([]byte(body))
		// A blank line follows each object, unless it would become a part of a "|+" block.
		if !bytes.HasSuffix(escaped, []byte("\n\n")) {
			escaped = append(escaped, '\n')
		}
		return document.String() + "\n" + string(escaped), err
	})
	return slices.DeleteFunc(documents, func(document string) bool { return document == "" }), err
}
