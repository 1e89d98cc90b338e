package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Formats are those that Write knows.
var Formats = []string{"yaml", "json", "markdown", "html", "summary"}

// Options say how a plan is shown.
type Options struct {
	// Unmasked shows secret values.
	Unmasked bool
	// Context is the number of unchanged lines around a change in a diff. A negative one keeps all.
	Context int
	// Width is the number of columns of the summary. Zero is 120.
	Width int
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

// Write writes the plan in one of the Formats, piece by piece. It works out the plan's consequences
// first, and writes nothing if that fails.
func (r *Report) Write(w io.Writer, format string) error {
	switch format {
	case "yaml":
		return r.yaml(w)
	case "json":
		return r.json(w)
	case "markdown":
		return r.markdown(w)
	case "html":
		return r.html(w)
	case "summary":
		return r.summaryText(w)
	}
	return fmt.Errorf("Expected the output format to be one of %s, but it was '%s'", strings.Join(Formats, ", "), format)
}

// source is for people.
func (r *Report) source() Source {
	source := SourceOf(r.plan)
	source.Unmasked = r.options.Unmasked
	source.FixStamps = r.raw.WithFixedStamps
	return source
}

// programSource also folds Secrets, since what a program reads may be applied.
func (r *Report) programSource() Source {
	source := r.source()
	source.FoldSecrets = true
	return source
}

// yaml names the cluster last, where a comment adds no empty document for any parser.
// It is made whole before any of it is written, as a part of it could be applied.
func (r *Report) yaml(w io.Writer) error {
	documents, err := r.programSource().YAML()
	if err != nil || len(documents) == 0 {
		return err
	}
	for _, document := range documents {
		if _, err := io.WriteString(w, document); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintf(w, "# Planned for cluster %s\n", resource.Printable(r.plan.Cluster().String(), ""))
	return err
}

func (r *Report) command() string {
	if r.plan.Deleting {
		return "delete"
	}
	return "deploy"
}

// purpose completes the heading "Plan to".
func (r *Report) purpose() string {
	if r.plan.RollingBack {
		return "roll back"
	}
	return r.command()
}

// counts has the changes by operation, and the resources that are not written by their state.
type counts struct {
	Create    int `json:"create"`
	Update    int `json:"update"`
	Delete    int `json:"delete"`
	Exists    int `json:"exists"`
	Unready   int `json:"unready"`
	Unchanged int `json:"unchanged"`
}

func (r *Report) counts() counts {
	ops := plan.Summarize(r.raw.Changes).Ops
	return counts{
		Create: ops[plan.Create], Update: ops[plan.Update], Delete: ops[plan.Delete], Exists: ops[plan.Exists],
		Unready: len(r.unready()), Unchanged: len(r.raw.Unchanged),
	}
}

// String returns "2 to create, 1 to delete, 7 unchanged".
func (c counts) String() string {
	var parts []string
	for _, part := range []struct {
		n     int
		words string
	}{{c.Create, "to create"}, {c.Update, "to update"}, {c.Delete, "to delete"}, {c.Exists, "to await"}, {c.Unready + c.Unchanged, "unchanged"}} {
		if part.n > 0 {
			parts = append(parts, fmt.Sprint(part.n, " ", part.words))
		}
	}
	return strings.Join(parts, ", ")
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
