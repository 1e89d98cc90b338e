package report

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	documentKind = "davit.dev/plan"
	// documentVersion rises when a field goes or changes its meaning, not when one is added.
	documentVersion = 1
)

// header tells a plan from other JSON.
type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// document is the JSON form of a plan, which docs/plan.schema.json describes.
type document struct {
	header
	Command        string       `json:"command"`
	App            appName      `json:"app"`
	Partial        bool         `json:"partial"`
	Masked         bool         `json:"masked"`
	Summary        summary      `json:"summary"`
	UsedNamespaces []string     `json:"usedNamespaces"`
	Notes          []note       `json:"notes"`
	Unready        []unready    `json:"unready"`
	Changes        []changeJSON `json:"changes"`
}

type appName struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

type note struct {
	Kind     plan.NoteKind `json:"kind"`
	Resource resource.Ref  `json:"resource"`
	Text     string        `json:"text"`
}

type changeJSON struct {
	Op plan.Op `json:"op"`
	resource.Ref
	Strategy plan.Strategy `json:"strategy"`
	// UID tells the object that is updated or deleted from a later one of the same name.
	UID    string         `json:"uid,omitzero"`
	Fields []fieldJSON    `json:"fields"`
	Object jsontext.Value `json:"object,omitzero"`

	TakesAlong []guard.Loss        `json:"takesAlong,omitempty"`
	Erases     []guard.ErasedField `json:"erases,omitempty"`
	Unread     []guard.Unread      `json:"unread,omitempty"`
}

// fieldJSON lacks the side on which the field does not exist.
type fieldJSON struct {
	Path   string         `json:"path"`
	Before jsontext.Value `json:"before,omitzero"`
	After  jsontext.Value `json:"after,omitzero"`
}

func (r *Report) json(out *bytes.Buffer) error {
	doc, err := r.document()
	if err != nil {
		return err
	}
	return json.MarshalEncode(jsontext.NewEncoder(out, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)), doc)
}

func (r *Report) document() (document, error) {
	doc := document{
		header: header{documentKind, documentVersion}, Command: r.command(), App: appName{r.plan.App.Name, r.plan.App.Namespace},
		Partial: r.plan.Partial, Masked: !r.options.Unmasked,
		Summary: r.summary(), UsedNamespaces: r.plan.Inventory().UsedNamespaces, Unready: r.unready(),
	}
	for _, n := range r.raw.Notes {
		doc.Notes = append(doc.Notes, note(n))
	}
	source := r.source()
	source.FoldSecrets = true
	var acting []Sides
	for _, sides := range source.Sides(true) {
		if sides.Change.Op != plan.Noop {
			acting = append(acting, sides)
		}
	}
	var err error
	doc.Changes, err = parallel.Map(acting, func(sides Sides) (changeJSON, error) { return sides.json(), nil })
	return doc, err
}

func (s Sides) json() changeJSON {
	change := changeJSON{Op: s.Change.Op, Ref: s.Change.Object().Ref(), Strategy: s.Change.Strategy}
	if change.Op == plan.Update || change.Op == plan.Delete {
		change.UID = s.Change.Live.UID()
	}
	// A replacement that would be refused takes nothing along.
	if verdict := s.Change.Verdict; verdict != nil && (verdict.Refusal == nil || len(verdict.After) > 0) {
		change.TakesAlong = verdict.Losses
		change.Erases = verdict.Erased
		change.Unread = verdict.Unread
	}
	if s.After != nil {
		change.Object = resource.JSON(s.After.Tree())
	}
	for _, changed := range s.fields() {
		field := fieldJSON{Path: changed.Path.String()}
		if !changed.Added {
			field.Before = resource.AppendJSON(nil, changed.Before)
		}
		if !changed.Removed {
			field.After = resource.AppendJSON(nil, changed.After)
		}
		change.Fields = append(change.Fields, field)
	}
	return change
}

// fields compares the sides as they are shown, so that no path leads into a masked value.
func (s Sides) fields() []diff.FieldChange {
	if s.Before == nil || s.After == nil {
		return nil
	}
	return diff.Changes(s.Before.Tree(), s.After.Tree())
}
