package validate

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/schema"
)

// Findings are what Fields has to add to a plan.
type Findings struct {
	Notes    []plan.Note
	Warnings []string
}

// Fields checks the inputs that a plan writes against their schemas, and their keys and annotations.
// It fails with an *Error for a
// field that is surely a mistake: the server would drop it, and with it what it was meant to set.
// others is input that is deployed along with the plan, whose CRDs count like the plan's own.
func Fields(ctx context.Context, p *plan.Plan, masker *mask.Masker, source *schema.Source, others []*resource.Object) (Findings, error) {
	versions := newestVersionsOf(p)
	findings, err := checkAnnotations(p, versions)
	if err != nil {
		return Findings{}, err
	}
	invalidKeys, err := checkKeys(p, masker)
	if err != nil {
		return Findings{}, err
	}
	findings.Notes = append(findings.Notes, invalidKeys...)
	results, err := checkWrites(ctx, p, source, others)
	if err != nil {
		return Findings{}, err
	}
	var mistakes []string
	for _, result := range results {
		if result.err != nil && !slices.Contains(findings.Warnings, result.err.Error()) {
			findings.Warnings = append(findings.Warnings, result.err.Error())
		}
		problems := append(result.problems, undecodable(result.change.Input)...) //nolint:gocritic // result is not used again
		if len(problems) == 0 {
			continue
		}
		w := write{RawChange: result.change, last: versions.lastInput(result.change), masked: masker.Fields(result.change.Input, result.change.Live)}
		notes, refused := w.judge(problems)
		findings.Notes = append(findings.Notes, notes...)
		mistakes = append(mistakes, refused...)
	}
	if len(mistakes) > 0 {
		return Findings{}, &Error{Summary: "The input has fields that the server would drop", Problems: mistakes}
	}
	return findings, nil
}

// undecodable returns the values in a Secret's data that are not base64.
func undecodable(input *resource.Object) []schema.Problem {
	if input.GroupKind() != resource.Secret {
		return nil
	}
	var problems []schema.Problem
	data := resource.Map(input.Tree(), "data")
	for _, key := range resource.SortedKeys(data) {
		if _, err := base64.StdEncoding.DecodeString(resource.String(data, key)); err != nil {
			path := resource.Path{resource.KeyPart("data"), resource.KeyPart(key)}
			problems = append(problems, schema.Problem{Path: path, Value: data[key], Want: wantBase64})
		}
	}
	return problems
}

const wantBase64 = "base64"

// write is a change, with what it takes to judge and describe its problems.
type write struct {
	*plan.RawChange
	// last is the resource's last input, or nil.
	last   resource.Tree
	masked mask.Fields
}

// judge sorts the problems into notes and mistakes, and gives at most maxListed of each kind.
func (w write) judge(problems []schema.Problem) (notes []plan.Note, mistakes []string) {
	var wrongTypes, harmless, refused []schema.Problem
	for _, problem := range problems {
		switch {
		case !problem.Unknown():
			// A webhook may repair a custom resource, as the server validates it only afterwards.
			if !w.Input.GroupKind().Custom() && w.sendsUnchanged(problem) {
				wrongTypes = append(wrongTypes, problem)
			}
		case w.removesOnPurpose(problem):
		case w.isMistake(problem):
			refused = append(refused, problem)
		default:
			harmless = append(harmless, problem)
		}
	}
	for _, problem := range firstOf(wrongTypes) {
		text := "Invalid value: " + w.describeWrongType(problem)
		notes = append(notes, plan.Note{Kind: plan.NoteInvalid, Resource: w.Input.Ref(), Text: text})
	}
	for _, problem := range firstOf(harmless) {
		text := "Will be dropped: " + w.describeUnknown(problem)
		notes = append(notes, plan.Note{Kind: plan.NoteUnknownField, Resource: w.Input.Ref(), Text: text})
	}
	for _, problem := range firstOf(refused) {
		mistakes = append(mistakes, w.describeUnknown(problem))
	}
	return notes, mistakes
}

// maxListed bounds the problems that are described for one resource, as finding a line takes a search.
const maxListed = 20

func firstOf(problems []schema.Problem) []schema.Problem {
	return problems[:min(len(problems), maxListed)]
}

// removesOnPurpose reports whether a rule takes an unknown field out of what is sent. The default
// rules also take out status and unknown metadata, which must not hide a Secret's misplaced value.
func (w write) removesOnPurpose(unknown schema.Problem) bool {
	_, sent := unknown.Path.Value(w.Target.Tree())
	return !sent && w.Input.GroupKind() != resource.Secret && unknown.Path[0].Key != "metadata"
}

func (w write) sendsUnchanged(problem schema.Problem) bool {
	sent, _ := problem.Path.Value(w.Target.Tree())
	return resource.Equal(sent, problem.Value)
}

// isMistake tells a typo from a field that may be meant for another version of Kubernetes or of a CRD.
func (w write) isMistake(unknown schema.Problem) bool {
	// The last input is stored without its status, so it may have had that too.
	if hasField(w.last, unknown.Path) || w.last != nil && unknown.Path[0].Key == "status" {
		return false
	}
	if w.Input.GroupKind() == resource.Secret {
		return !isEmpty(unknown.Value)
	}
	parents := unknown.Path[:len(unknown.Path)-1]
	return unknown.Suggestion != "" && !slices.Contains(parents, resource.KeyPart("metadata"))
}

func isEmpty(value any) bool {
	return slices.ContainsFunc([]any{"", resource.Tree{}, []any{}}, func(empty any) bool { return resource.Equal(value, empty) })
}

func (w write) describeUnknown(problem schema.Problem) string {
	field := `unknown field "` + problem.Path.String() + `"`
	if shown := w.masked.Cut(problem.Path); len(shown) < len(problem.Path) {
		field = `unknown field below "` + shown.String() + `"`
	}
	text := location(w.Input, problem.Path) + field + " in " + w.Input.String()
	switch {
	case problem.Suggestion != "":
		return fmt.Sprintf("%s; did you mean %q?", text, problem.Suggestion)
	case w.Input.GroupKind() == resource.Secret && !isEmpty(problem.Value):
		return text + `; did you mean to put it under "data" or "stringData"?`
	}
	return text
}

func (w write) describeWrongType(problem schema.Problem) string {
	text := fmt.Sprintf("%s%s of %s must be %s", location(w.Input, problem.Path), w.masked.Cut(problem.Path), w.Input, problem.Want)
	if problem.Want == wantBase64 {
		return text + "; plain text belongs under stringData"
	}
	return text + manifest.DescribeMismatch(problem.Want, problem.Value)
}

// location returns "file:line: ", or "" for an object that was not read from a file.
func location(input *resource.Object, field resource.Path) string {
	if origin := input.Origin().At(field).String(); origin != "" {
		return origin + ": "
	}
	return ""
}
