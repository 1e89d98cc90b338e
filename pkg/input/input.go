// Package input gathers what is to be deployed: from files, charts, kustomizations and objects in
// memory, or from an earlier revision.
package input

import (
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
