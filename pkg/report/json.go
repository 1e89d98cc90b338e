package report

import (
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/davit-deploy/davit/pkg/consequence"
	"github.com/davit-deploy/davit/pkg/deploy"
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
type document[Changes []changeJSON | explainedChanges] struct {
	header
	Command string  `json:"command"`
	App     appName `json:"app"`
	// Cluster is nil in a plan from the first release.
	Cluster        *deploy.Cluster `json:"cluster"`
	Partial        bool            `json:"partial"`
	Masked         bool            `json:"masked"`
	Summary        counts          `json:"summary"`
	UsedNamespaces []string        `json:"usedNamespaces"`
	Notes          []note          `json:"notes"`
	Unready        []unready       `json:"unready"`
	Changes        Changes         `json:"changes"`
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

	// Reviewed is read from a saved plan, and is nil in one from the first release. It is never written.
	Reviewed *reviewedEffects `json:"consequences,omitzero"`

	destroysData bool
	downtime     string
}

// reviewedEffects is the part of a change's consequences that the plan is held to.
type reviewedEffects struct {
	Pods consequence.Pods `json:"pods"`
}

// explainedChange adds what is worked out from a change.
type explainedChange struct {
	changeJSON
	NamedFields  []fieldJSON         `json:"namedFields"`
	Consequences consequence.Effects `json:"consequences"`
}

// fieldJSON lacks the side on which the field does not exist.
type fieldJSON struct {
	Path   string         `json:"path"`
	Before jsontext.Value `json:"before,omitzero"`
	After  jsontext.Value `json:"after,omitzero"`
}

func (r *Report) json(w io.Writer) error {
	acting := r.actingSides()
	effects, err := consequence.Of(consequencePlan(r.plan, acting))
	if err != nil {
		return err
	}
	doc := newDocument[explainedChanges](r)
	doc.Changes = make(explainedChanges, len(acting))
	for i, sides := range acting {
		doc.Changes[i] = sidesAndEffects{sides: sides, effects: &effects[i]}
	}
	encoder := jsontext.NewEncoder(controlEscaper{w}, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return json.MarshalEncode(encoder, doc)
}

// explainedChanges are turned into JSON only as they are written, as that is most of the document.
type explainedChanges []sidesAndEffects

type sidesAndEffects struct {
	sides   Sides
	effects *consequence.Effects
}

// MarshalJSONTo implements json.MarshalerTo.
func (c explainedChanges) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	err := parallel.MapInBatches(c, explain, func(changes []explainedChange) error {
		for i := range changes {
			if err := json.MarshalEncode(encoder, &changes[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return encoder.WriteToken(jsontext.EndArray)
}

func explain(c sidesAndEffects) (explainedChange, error) {
	change := explainedChange{changeJSON: c.sides.json(), Consequences: *c.effects}
	for _, field := range c.effects.Fields {
		changed := diff.FieldChange{Before: field.Before, After: field.After, Added: field.Added, Removed: field.Removed}
		change.NamedFields = append(change.NamedFields, newFieldJSON(field.Path.String(), changed))
	}
	return change, nil
}

// controlEscaper takes JSON in pieces of whole tokens.
type controlEscaper struct{ out io.Writer }

func (w controlEscaper) Write(text []byte) (int, error) {
	_, err := w.out.Write(escapeControls(text))
	return len(text), err
}

// newDocument leaves out the changes.
func newDocument[Changes []changeJSON | explainedChanges](r *Report) document[Changes] {
	doc := document[Changes]{
		header:         header{documentKind, documentVersion},
		Command:        r.command(),
		App:            appName{r.plan.App.Name, r.plan.App.Namespace},
		Cluster:        new(r.plan.Cluster()),
		Partial:        r.plan.Partial,
		Masked:         !r.options.Unmasked,
		Summary:        r.counts(),
		UsedNamespaces: r.plan.Inventory().UsedNamespaces,
		Unready:        r.unready(),
	}
	for _, n := range r.raw.Notes {
		doc.Notes = append(doc.Notes, note(n))
	}
	return doc
}

// actingSides returns the changes that do more than wait.
func (r *Report) actingSides() []Sides {
	return slices.DeleteFunc(r.programSource().Sides(true), func(sides Sides) bool { return sides.Change.Op == plan.Noop })
}

func (s Sides) json() changeJSON {
	change := changeJSON{Op: s.Change.Op, Ref: s.Change.Object().Ref(), Strategy: s.Change.Strategy}
	change.destroysData = s.Change.DestroysData()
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
		change.Fields = append(change.Fields, newFieldJSON(changed.Path.String(), changed))
	}
	return change
}

func newFieldJSON(path string, changed diff.FieldChange) fieldJSON {
	field := fieldJSON{Path: path}
	if !changed.Added {
		field.Before = resource.AppendJSON(nil, changed.Before)
	}
	if !changed.Removed {
		field.After = resource.AppendJSON(nil, changed.After)
	}
	return field
}

// fields compares the sides as they are shown, so that no path leads into a masked value.
func (s Sides) fields() []diff.FieldChange {
	if s.Before == nil || s.After == nil {
		return nil
	}
	return diff.Changes(s.Before.Tree(), s.After.Tree())
}
