package input

import (
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// CRDAdoption says which CRDs of a chart's crds/ a deploy takes, of those that it finds installed.
type CRDAdoption int

const (
	// AdoptNoCRDs leaves them to whoever installed them, as Helm does.
	AdoptNoCRDs CRDAdoption = iota
	// AdoptReleaseCRDs is for the takeover of a release. Helm does not record who installed a CRD, so
	// one counts as the release's unless it is an app's, or defines more than the chart's.
	AdoptReleaseCRDs
	// AdoptAllCRDs leaves the decision to the check of ownership.
	AdoptAllCRDs
)

// WithSharedCRDs returns the input with care taken of the CRDs of crds/ that the app did not create,
// and that other releases may use. They are only awaited or, if adopted, marked to be kept.
func (in Input) WithSharedCRDs(snapshot app.Snapshot, adoption CRDAdoption) Input {
	if len(in.packagedCRDs) == 0 {
		return in
	}
	installed := map[resource.Key]*resource.Object{}
	for _, live := range slices.Concat(snapshot.Named, snapshot.Labelled.Objects) {
		if live.GroupKind() == resource.CRD && slices.ContainsFunc(in.packagedCRDs, func(crd *resource.Object) bool { return crd.Name() == live.Name() }) {
			installed[live.Key()] = live
		}
	}
	in.Objects = slices.Clone(in.Objects)
	for i, crd := range in.Objects {
		live := installed[crd.Key()]
		switch {
		case live == nil, snapshot.Labelled.Matches(live) && !guard.Kept(live):
		case snapshot.Labelled.Matches(live), adoption.takes(crd, live):
			in.Objects[i] = crd.WithAnnotation(resource.AnnotationDeleteStrategy, string(plan.Orphan))
		default:
			in.Objects[i] = crd.WithAnnotation(resource.AnnotationExists, "")
			if !definesAllOf(crd, live) || !definesAllOf(live, crd) {
				in.Notes = append(in.Notes, leftCRDNote(crd))
			}
		}
	}
	return in
}

func (a CRDAdoption) takes(crd, live *resource.Object) bool {
	_, inApp := live.Label(resource.LabelApp)
	return a == AdoptAllCRDs || a == AdoptReleaseCRDs && !inApp && definesAllOf(crd, live)
}

func leftCRDNote(crd *resource.Object) plan.Note {
	const format = "Leaving %s as it is, although the chart's differs: the app did not install it, and others may use it. " +
		"To update it, pass --dangerous-override-ownership-of-existing-resources"
	return plan.Note{Kind: plan.NoteSkipped, Resource: crd.Ref(), Text: fmt.Sprintf(format, crd)}
}

// definesAllOf reports whether a CRD serves every version and field that another does.
func definesAllOf(crd, other *resource.Object) bool {
	schemas := servedSchemas(crd)
	for version, otherSchema := range servedSchemas(other) {
		if schema, served := schemas[version]; !served || !hasFieldsOf(schema, otherSchema) {
			return false
		}
	}
	return true
}

func servedSchemas(crd *resource.Object) map[string]resource.Tree {
	schemas := map[string]resource.Tree{}
	for _, version := range resource.Maps(crd.Tree(), "spec", "versions") {
		if resource.Bool(version, "served") {
			schemas[resource.String(version, "name")] = resource.Map(version, "schema", "openAPIV3Schema")
		}
	}
	return schemas
}

func hasFieldsOf(schema, other resource.Tree) bool {
	if len(other) == 0 {
		return true
	}
	for name := range resource.Map(other, "properties") {
		field := resource.Map(schema, "properties", name)
		if field == nil || !hasFieldsOf(field, resource.Map(other, "properties", name)) {
			return false
		}
	}
	allowed, limited := schema["enum"].([]any)
	otherAllowed, _ := other["enum"].([]any)
	for _, value := range otherAllowed {
		if limited && !slices.ContainsFunc(allowed, func(item any) bool { return resource.Equal(item, value) }) {
			return false
		}
	}
	return hasFieldsOf(resource.Map(schema, "items"), resource.Map(other, "items")) &&
		hasFieldsOf(resource.Map(schema, "additionalProperties"), resource.Map(other, "additionalProperties"))
}
