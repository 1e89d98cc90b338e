package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/textdiff"
)

// Formats are those that Write knows.
var Formats = []string{"yaml", "json", "markdown", "html"}

// Options say how a plan is shown.
type Options struct {
	// Unmasked shows secret values.
	Unmasked bool
	// Context is the number of unchanged lines around a change in a diff. A negative one keeps all.
	Context int
}

// Report is a plan that is ready to be written, served, or matched with a reviewed one.
type Report struct {
	plan    *deploy.Plan
	raw     *plan.Plan
	options Options
}

// New returns the report of a plan. It is the same whether or not the plan is a dry run's.
func New(p *deploy.Plan, options Options) (*Report, error) {
	return &Report{plan: p, raw: p.Unmasked(), options: options}, nil
}

// Write writes the plan in one of the Formats. If that cannot be made, it writes nothing.
func (r *Report) Write(w io.Writer, format string) error {
	var out bytes.Buffer
	var err error
	switch format {
	case "yaml":
		err = r.yaml(&out)
	case "json":
		err = r.json(&out)
	case "markdown":
		err = r.markdown(&out)
	case "html":
		err = r.html(&out)
	default:
		err = fmt.Errorf("Expected the output format to be one of %s, but it was '%s'", strings.Join(Formats, ", "), format)
	}
	if err == nil {
		_, err = out.WriteTo(w)
	}
	return err
}

// source is for people. Documents for programs also fold Secrets, since they may be applied.
func (r *Report) source() Source {
	source := SourceOf(r.plan)
	source.Unmasked = r.options.Unmasked
	source.FixStamps = r.raw.WithFixedStamps
	return source
}

func (r *Report) yaml(out *bytes.Buffer) error {
	source := r.source()
	source.FoldSecrets = true
	documents, err := source.YAML()
	for _, document := range documents {
		out.WriteString(document)
	}
	return err
}

func (r *Report) command() string {
	if r.plan.Deleting {
		return "delete"
	}
	return "deploy"
}

// summary counts the changes by operation, and the resources that are not written by their state.
type summary struct {
	Create    int `json:"create"`
	Update    int `json:"update"`
	Delete    int `json:"delete"`
	Exists    int `json:"exists"`
	Unready   int `json:"unready"`
	Unchanged int `json:"unchanged"`
}

func (r *Report) summary() summary {
	ops := plan.Summarize(r.raw.Changes).Ops
	return summary{
		Create: ops[plan.Create], Update: ops[plan.Update], Delete: ops[plan.Delete], Exists: ops[plan.Exists],
		Unready: len(r.unready()), Unchanged: len(r.raw.Unchanged),
	}
}

// unready is a resource that is not written, only waited for.
type unready struct {
	resource.Ref
	Message string `json:"message"`
}

func (r *Report) unready() []unready {
	var all []unready
	for _, change := range r.raw.Changes {
		if change.Op == plan.Noop && change.Wait == plan.WaitReconcile {
			all = append(all, unready{change.Object().Ref(), r.plan.Masker.Scrub(change.State.Message)})
		}
	}
	return all
}

func (r *Report) unreadyLines() []string {
	var lines []string
	for _, u := range r.unready() {
		lines = append(lines, strings.TrimSuffix(u.String()+": "+u.Message, ": "))
	}
	return lines
}

// entry is a change as people review it.
type entry struct {
	Sides
	// node is the change's position in the plan.
	node int
	// verb is the operation, or what its strategy makes of it.
	verb        string
	destructive bool
}

// lines returns the diff without the empty line that stands for the end of the text.
func (e entry) lines(context int) ([]textdiff.Line, error) {
	lines, err := e.Diff(context)
	if last := len(lines) - 1; last >= 0 && lines[last].Text == "" {
		lines = lines[:last]
	}
	return lines, err
}

var signs = [...]string{textdiff.Same: "  ", textdiff.Removed: "- ", textdiff.Added: "+ "}

// entries returns the changes that do more than wait, the destructive ones first.
func (r *Report) entries() []entry {
	losing := map[resource.Key]bool{}
	for _, note := range r.raw.Notes {
		if note.Kind == plan.NoteDataLoss {
			losing[note.Resource.Key()] = true
		}
	}
	var grave, plain []entry
	for node, sides := range r.source().Sides(true) {
		change := sides.Change
		switch {
		case change.Op == plan.Noop:
		case change.Removes() || change.Strategy == plan.FallbackOnReplace || losing[change.Object().Key()]:
			grave = append(grave, entry{sides, node, verb(change), true})
		default:
			plain = append(plain, entry{sides, node, verb(change), false})
		}
	}
	return slices.Concat(grave, plain)
}

func verb(change *plan.RawChange) string {
	switch {
	case change.Strategy == plan.AlwaysReplace, change.Strategy == plan.FallbackOnReplace && change.ImmutableField() != "":
		return "replace"
	case change.Strategy == plan.FallbackOnReplace:
		return "update or replace"
	case change.Strategy == plan.Orphan, change.Strategy == plan.Skip:
		return string(change.Strategy)
	}
	return string(change.Op)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
