// Package input gathers what is to be deployed: from files, charts, kustomizations and objects in
// memory, or from an earlier revision.
package input

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Input is the resources and the Config of one deploy.
type Input struct {
	Objects []*resource.Object
	Config  *config.Config
	// Configs are the documents that Config was compiled from.
	Configs            []*resource.Object
	Files              []manifest.File
	SkipDefaultScoping bool
	// Rollback is set if the manifests are those of an earlier time.
	Rollback *Rollback
	// Warnings, Notices and Notes go into the plan.
	Warnings, Notices []string
	Notes             []plan.Note

	// packagedCRDs are those from a chart's crds/.
	packagedCRDs []*resource.Object
}

// WithSharedCRDs returns the input with those of a chart's crds/ only awaited that another app has
// installed. Releases of one chart share them, as under Helm.
func (in Input) WithSharedCRDs(snapshot app.Snapshot) Input {
	if len(in.packagedCRDs) == 0 {
		return in
	}
	othersCRDs := map[string]bool{}
	for _, live := range snapshot.Named {
		if _, inApp := live.Label(resource.LabelApp); inApp && live.GroupKind() == resource.CRD && !snapshot.Labelled.Matches(live) {
			othersCRDs[live.Name()] = true
		}
	}
	shared := map[string]bool{}
	for _, crd := range in.packagedCRDs {
		shared[crd.Name()] = othersCRDs[crd.Name()]
	}
	objects := slices.Clone(in.Objects)
	for i, obj := range objects {
		if obj.GroupKind() == resource.CRD && shared[obj.Name()] {
			objects[i] = obj.WithAnnotation(resource.AnnotationExists, "")
		}
	}
	in.Objects = objects
	return in
}
