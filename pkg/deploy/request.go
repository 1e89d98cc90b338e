package deploy

import (
	"io"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/davit-deploy/davit/pkg/input"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Request says what to plan. Only App and some input are needed; a delete takes no input.
type Request struct {
	App App
	// Files are files, folders, URLs, or "-" for Stdin. Objects and Unstructured are deployed along
	// with them, and may hold any Go value that has a JSON form. All three may hold Config documents.
	Files        []string
	Stdin        io.Reader
	Objects      []*resource.Object
	Unstructured []*unstructured.Unstructured
	// Chart is rendered by the helm on PATH, and Kustomizations, which are folders or URLs, by kustomize
	// or kubectl. Their resources are deployed along with the others.
	Chart          *Chart
	Kustomizations []string
	// Placement's Namespace defaults to the client's.
	Placement prepare.Placement
	// Labels are added to the app's record.
	Labels map[string]string
	// Group is set if the deploy or the delete is a part of the deploy of several apps.
	Group *Group

	plan.Options
	ReadOptions

	// DryRun makes a plan that cannot be applied. It does not wait for other runs, and it has fixed
	// values where a real one has the time: in nonces, renewals and the label of a new app.
	DryRun bool
	// LockTimeout bounds the wait for another run on the same app. Zero is 15 minutes.
	LockTimeout time.Duration
	// OnNotice is told why planning has to wait.
	OnNotice func(text string)

	// AllowEmpty accepts an input without resources, which deletes all that the app has, and a stream
	// that looks cut off.
	AllowEmpty bool
	// AllKinds searches every kind for resources to prune, not only those that the record names.
	AllKinds bool
	// SkipDefaultScoping does not add the app's label to the selectors of built-in kinds.
	SkipDefaultScoping bool
	// SkipLookup assumes that what the app's label does not find does not exist.
	SkipLookup bool
	// LookupConcurrency caps the requests for objects by name.
	LookupConcurrency int
	// TakeOverFrom names apps, beside this one's record, whose objects may be taken.
	TakeOverFrom []string
	// AgainstLive compares with live objects as they are, server defaults and all.
	AgainstLive bool
	// WaitCustomResources waits on the standard conditions of kinds that have no wait rule.
	WaitCustomResources bool
}

func (r Request) stamps() plan.Stamps {
	stamps := plan.StampsAt(time.Now())
	if r.DryRun {
		return stamps.Fixed()
	}
	return stamps
}

func (r Request) sources() input.Sources {
	return input.Sources{
		Files:              r.Files,
		Stdin:              r.Stdin,
		Objects:            r.Objects,
		Unstructured:       r.Unstructured,
		Chart:              r.Chart,
		Kustomizations:     r.Kustomizations,
		AllowEmpty:         r.AllowEmpty,
		SkipDefaultScoping: r.SkipDefaultScoping,
	}
}

// selected returns the objects that the request's filter keeps.
func (r Request) selected(objects []*resource.Object) []*resource.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(obj *resource.Object) bool { return !r.Filter.Matches(obj) })
}

// previewed returns what a dry run takes for deployed.
func (r Request) previewed() []*resource.Object {
	if r.Group == nil || !r.DryRun {
		return nil
	}
	return r.Group.Previewed
}
