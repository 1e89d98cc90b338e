package deploy

import (
	"context"
	"maps"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// readObjects finds the app's live objects by its label, and the rest of the input by name.
func (pl planner) readObjects(ctx context.Context, s *snapshot, sweep bool) error {
	wanted := refsOf(slices.DeleteFunc(slices.Clone(s.objects), func(obj *resource.Object) bool { return !plan.Managed(obj) }))
	inputUsage, recorded := app.UsageOf(wanted), s.survey.used
	// The input's namespaces are searched too, but only what the record names has to be readable.
	s.survey.also = append([]string{pl.request.Placement.Namespace}, inputUsage.Namespaces...)
	if pl.request.Patch && s.stored.Current(s.record) {
		s.survey.needed = neededBy(wanted)
	} else if s.stored.Current(s.record) {
		s.survey.needed = neededBy(s.stored.Resources)
	}
	var extra []resource.GroupKind
	if pl.request.DeleteTransient || pl.request.AwaitTransient {
		extra = append(extra, resource.Pod)
	}
	apis := s.survey.apis(sweep, extra...)
	for _, ref := range typesOf(wanted) {
		api, served := s.kinds.readable(ref)
		if served && api.Supports("list") && !slices.ContainsFunc(apis, func(other cluster.API) bool { return other.APIVersion == api.APIVersion && other.Kind == api.Kind }) {
			apis = append(apis, api)
		}
	}
	lookUp := func() (err error) {
		s.named, err = pl.client.lookUp(ctx, s.kinds, pl.unfound(s), pl.request.LookupConcurrency)
		return err
	}
	if isNew := !s.byLabel && !s.record.Stored(); isNew && pl.request.DryRun {
		return lookUp()
	} else if isNew {
		// Nothing has the label yet. The lists only tell where watches can start.
		s.survey.query.Cached = true
		return parallel.All(lookUp, func() error {
			_, err := s.survey.collect(ctx, apis)
			return err
		})
	}
	found, err := s.survey.collect(ctx, apis)
	if err != nil {
		return err
	}
	late, err := s.survey.collect(ctx, addUndiscovered(s.survey.catalog, found))
	if err != nil {
		return err
	}
	found = append(found, late...)
	// Some extension servers ignore selectors.
	s.labelled = slices.DeleteFunc(found, func(obj *resource.Object) bool { return !s.belongs(obj) })
	if recorded.Kinds == nil && len(s.survey.unreadable) > 0 {
		s.survey.warnings = append(s.survey.warnings, "The app's kinds are not recorded and you may not list every kind, so it may have resources that were not found")
	}
	return lookUp()
}

// addUndiscovered adds to the catalog the kinds of established CRDs that discovery, which lags behind
// them, has left out. It returns one version of each.
func addUndiscovered(catalog *cluster.Catalog, live []*resource.Object) []cluster.API {
	var added []cluster.API
	for _, crd := range live {
		if crd.GroupKind() != resource.CRD || !readiness.Holds(crd, "Established") {
			continue
		}
		apis := cluster.DefinedBy(crd)
		if _, known := catalog.Preferred(resource.DefinedKind(crd)); known || len(apis) == 0 {
			continue
		}
		for _, api := range apis {
			catalog.Add(api)
		}
		added = append(added, apis[0])
	}
	return added
}

func typesOf(refs []resource.Ref) []resource.Ref {
	seen := map[resource.Ref]bool{}
	for _, ref := range refs {
		seen[resource.Ref{APIVersion: ref.APIVersion, Kind: ref.Kind}] = true
	}
	return slices.SortedFunc(maps.Keys(seen), resource.Ref.Compare)
}

// unfound returns what the selected input names and the label did not find.
func (pl planner) unfound(s *snapshot) []resource.Ref {
	found := make(map[resource.Key]bool, len(s.labelled))
	versioned := map[resource.Key]bool{}
	for _, obj := range s.labelled {
		found[obj.Key()] = true
		if base, _, ok := prepare.SplitVersion(obj); ok && !obj.Transient() {
			versioned[base] = true
		}
	}
	var refs []resource.Ref
	for _, obj := range s.objects {
		awaited := obj.HasAnnotation(resource.AnnotationExists)
		if pl.request.SkipLookup && !awaited || obj.Name() == "" || !plan.Managed(obj) && !awaited || !pl.request.Filter.Matches(obj) {
			continue
		}
		ref, isVersioned := obj.Ref(), obj.HasAnnotation(resource.AnnotationVersioned)
		if !found[obj.Key()] && (!isVersioned || obj.HasAnnotation(resource.AnnotationVersionedKeepOriginal)) {
			refs = append(refs, ref)
		}
		if ref.Name = prepare.VersionedName(ref.Name, 1); isVersioned && !versioned[obj.Key()] {
			refs = append(refs, ref)
		}
	}
	return refs
}
