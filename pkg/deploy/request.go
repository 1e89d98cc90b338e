package deploy

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Request says what to plan. Only App and some input are needed; a delete takes no input.
type Request struct {
	App App
	// Files are files, folders, URLs, or "-" for Stdin. Objects are deployed along with them.
	// Either may hold Config documents.
	Files   []string
	Stdin   io.Reader
	Objects []*resource.Object
	// Placement's Namespace defaults to the client's.
	Placement prepare.Placement
	// Labels are added to the app's record.
	Labels map[string]string

	plan.Options
	ReadOptions

	// DryRun makes a plan that cannot be applied. It does not wait for other runs, and it has fixed
	// values where a real one has the time: in nonces, renewals and the label of a new app.
	DryRun bool
	// LockTimeout bounds the wait for another run on the same app. Zero is 15 minutes.
	LockTimeout time.Duration
	// OnNotice is told why planning has to wait.
	OnNotice func(text string)

	// AllowEmpty accepts an input without resources, which deletes all that the app has.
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

// input is a request's manifests, read once however often they are planned.
type input struct {
	objects  []*resource.Object
	config   *config.Config
	warnings []string
}

func (r Request) read(ctx context.Context) (input, error) {
	if len(r.Files) == 0 && r.Objects == nil {
		return input{}, errors.New("Expected at least one --file (-f) specified with a file or directory path")
	}
	files, err := manifest.Read(ctx, r.Files, r.Stdin)
	if err != nil {
		return input{}, err
	}
	in := input{warnings: files.Warnings}
	if in.objects, in.config, err = config.Extract(slices.Concat(files.Objects(), r.Objects)); err != nil {
		return input{}, err
	}
	if in.objects, err = prepare.Validate(in.objects); err != nil {
		return input{}, err
	}
	if len(in.objects) == 0 && !r.AllowEmpty {
		return input{}, errEmpty
	}
	return in, nil
}

var errEmpty = errors.New("Trying to apply empty set of resources will result in deletion of resources on cluster. " +
	"Refusing to continue unless --dangerous-allow-empty-list-of-resources is specified.")

func refsOf(objects []*resource.Object) []resource.Ref {
	refs := make([]resource.Ref, len(objects))
	for i, obj := range objects {
		refs[i] = obj.Ref()
		if apiVersion, written := obj.WrittenAs(); written {
			refs[i].APIVersion = apiVersion
		}
	}
	return refs
}
