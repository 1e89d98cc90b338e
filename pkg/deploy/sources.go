package deploy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/source"
)

// Chart is a Helm chart with its values.
type Chart = source.Chart

// RenderError says that Helm or kustomize is missing or has failed.
type RenderError = source.RenderError

// sources gives a request's input. Files and kustomizations are read once, while the cluster is.
// A chart looks at the cluster, so it is rendered for each plan.
type sources struct {
	// whole is set for a request without a chart, and the others for one with a chart.
	whole func() (input, error)
	helm  *source.Helm
	files func() (*manifest.Input, error)
}

func (r Request) startSources(ctx context.Context) sources {
	if r.Chart == nil {
		return sources{whole: parallel.Start(func() (input, error) { return r.read(ctx) })}
	}
	return sources{
		helm:  source.StartHelm(ctx, *r.Chart, r.Stdin),
		files: parallel.Start(func() (*manifest.Input, error) { return r.readFiles(ctx) }),
	}
}

// readFiles returns the kustomizations' manifests and then those of the files.
func (r Request) readFiles(ctx context.Context) (*manifest.Input, error) {
	switch {
	case r.Chart == nil && len(r.Files)+len(r.Kustomizations) == 0 && r.Objects == nil && r.Unstructured == nil:
		return nil, errors.New("Expected at least one --file (-f) specified with a file or directory path")
	case r.Chart != nil && r.Chart.Ref == "":
		return nil, errors.New("Expected --chart to name a chart")
	case r.Chart != nil && slices.Contains(r.Chart.Values, "-") && slices.Contains(r.Files, "-"):
		return nil, errors.New("Expected '-' to be given only once, to --file or to --values")
	}
	built, err := parallel.Map(r.Kustomizations, func(folder string) (*manifest.Input, error) { return source.Kustomize(ctx, folder) })
	if err != nil {
		return nil, err
	}
	files, err := manifest.Read(ctx, r.Files, r.Stdin)
	if err != nil {
		return nil, err
	}
	return manifest.Join(append(built, files)...), nil
}

// err returns what is wrong with the input, as far as that can be told without a cluster.
func (s sources) err() error {
	if s.helm != nil {
		_, err := s.files()
		return err
	}
	_, err := s.whole()
	return err
}

// input waits for the manifests, and renders the chart if there is one.
func (d deployer) input(ctx context.Context, found foundApp, operation hooks.Operation) (input, error) {
	slow := time.AfterFunc(5*time.Second, func() { d.client.cluster.ReportWait("Waiting for the input to be read or rendered") })
	defer slow.Stop()
	if d.sources.helm == nil {
		return d.sources.whole()
	}
	files, err := d.sources.files()
	if err != nil {
		return input{}, err
	}
	release := d.release(found)
	release.IsUpgrade = operation == hooks.Upgrade
	chart, err := d.sources.helm.Render(ctx, release)
	if err != nil {
		return input{}, err
	}
	in, err := d.request.inputOf(manifest.Join(chart, files))
	in.packagedCRDs = source.CRDsFolder(chart)
	return in, err
}

// release names a chart's release after the app: for a label app, after the label's value.
func (d deployer) release(found foundApp) source.Release {
	name := found.app.Name
	if found.store.RecordKeys() == nil {
		label, _ := found.store.Label() // it has been checked
		name = label.Value
	}
	namespace := cmp.Or(d.request.Placement.Into, d.request.Placement.Namespace)
	return source.Release{Name: name, Namespace: namespace, Cluster: d.client.cluster, Catalog: found.catalog}
}

// withSharedCRDs returns the input's objects, of which those from a chart's crds/ that another app
// has installed are only awaited. Releases of one chart share them, as under Helm.
func (d deployer) withSharedCRDs(in input, snapshot app.Snapshot) []*resource.Object {
	if len(in.packagedCRDs) == 0 || d.request.TakeOver || len(d.request.TakeOverFrom) > 0 {
		return in.objects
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
	objects := slices.Clone(in.objects)
	for i, obj := range objects {
		if obj.GroupKind() == resource.CRD && shared[obj.Name()] {
			objects[i] = obj.WithAnnotation(resource.AnnotationExists, "")
		}
	}
	return objects
}
