package input

import (
	"context"

	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/source"
)

// Pending is an input that is being read while the cluster is. Files and kustomizations are read
// once. A chart looks at the cluster, so it is rendered for each plan.
type Pending struct {
	sources Sources
	// whole is set without a chart, and the others with one.
	whole func() (Input, error)
	helm  *source.Helm
	files func() (*manifest.Input, error)
}

// Start begins to read the sources.
func (s Sources) Start(ctx context.Context) Pending {
	if s.Chart == nil {
		return Start(func() (Input, error) { return s.Read(ctx) })
	}
	return Pending{
		sources: s,
		helm:    source.StartHelm(ctx, *s.Chart, s.Stdin),
		files:   parallel.Start(func() (*manifest.Input, error) { return s.readFiles(ctx) }),
	}
}

// Start begins to read an input that has no chart.
func Start(read func() (Input, error)) Pending { return Pending{whole: parallel.Start(read)} }

// Err returns what is wrong with the input, as far as that can be told without a cluster.
func (p Pending) Err() error {
	if p.helm != nil {
		_, err := p.files()
		return err
	}
	_, err := p.whole()
	return err
}

// Wait returns the input, with the chart rendered for this release if there is one.
func (p Pending) Wait(ctx context.Context, release source.Release) (Input, error) {
	if p.helm == nil {
		return p.whole()
	}
	files, err := p.files()
	if err != nil {
		return Input{}, err
	}
	chart, err := p.helm.Render(ctx, release)
	if err != nil {
		return Input{}, err
	}
	in, err := p.sources.inputOf(manifest.Join(chart, files))
	in.packagedCRDs = source.CRDsFolder(chart)
	return in, err
}
