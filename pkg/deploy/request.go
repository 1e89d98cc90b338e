package deploy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/revision"
	"github.com/davit-deploy/davit/pkg/schema"
)

// ReadOptions say how an app's resources are searched for. The zero value never takes a failure for an answer.
type ReadOptions = live.Options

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

// input is a request's manifests, read once however often they are planned.
type input struct {
	objects  []*resource.Object
	config   *config.Config
	warnings []string
	files    []manifest.File
	// schemas are the server's, for one attempt at a plan. A delete has none.
	schemas *schema.Source
	// packagedCRDs are those from a chart's crds/.
	packagedCRDs []*resource.Object
	// configs are the documents that config was compiled from.
	configs            []*resource.Object
	skipDefaultScoping bool
	// rollback is set if the manifests are those of an earlier time, which notices and notes tell of.
	rollback *rollback
	notices  []string
	notes    []plan.Note
}

var errEmpty = errors.New("Trying to apply empty set of resources will result in deletion of resources on cluster. " +
	"Refusing to continue unless --dangerous-allow-empty-list-of-resources is specified.")

// read returns all of the input but a chart.
func (r Request) read(ctx context.Context) (input, error) {
	files, err := r.readFiles(ctx)
	if err != nil {
		return input{}, err
	}
	return r.inputOf(files)
}

// inputOf joins manifests with the request's objects, and takes out the Config.
func (r Request) inputOf(files *manifest.Input) (input, error) {
	inMemory, err := r.inMemory()
	if err != nil {
		return input{}, err
	}
	documents := slices.Concat(files.Objects(), inMemory)
	objects, cfg, err := config.Extract(documents)
	if err != nil {
		return input{}, err
	}
	objects, err = prepare.Validate(objects)
	if err != nil {
		return input{}, err
	}
	if len(objects) == 0 && !r.AllowEmpty {
		return input{}, errEmpty
	}
	return input{
		objects:            objects,
		config:             cfg,
		warnings:           slices.Concat(files.Warnings, cfg.Warnings),
		files:              files.Files,
		configs:            revision.Manifests{Objects: documents}.Configs(),
		skipDefaultScoping: r.SkipDefaultScoping,
	}, nil
}

// inMemory returns copies of the caller's objects that hold only the values of a resource.Tree.
func (r Request) inMemory() ([]*resource.Object, error) {
	given := slices.Clone(r.Objects)
	for i, obj := range r.Unstructured {
		if obj == nil {
			return nil, fmt.Errorf("Expected Unstructured[%d] to be an object, but it is nil", i)
		}
		given = append(given, resource.New(obj.Object, resource.Origin{Source: fmt.Sprintf("Unstructured[%d]", i)}))
	}
	for i, obj := range given {
		if obj == nil {
			return nil, fmt.Errorf("Expected Objects[%d] to be an object, but it is nil", i)
		}
		plain, err := resource.FromValue(obj.Tree(), obj.Origin())
		if err != nil {
			return nil, fmt.Errorf("Reading %s: %w", obj, err)
		}
		given[i] = plain
	}
	return given, nil
}

// selected returns the objects that the request's filter keeps.
func (r Request) selected(objects []*resource.Object) []*resource.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(obj *resource.Object) bool { return !r.Filter.Matches(obj) })
}
