package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/revision"
	"github.com/davit-deploy/davit/pkg/source"
)

// Sources are where manifests come from. deploy.Request describes each.
type Sources struct {
	Files          []string
	Stdin          io.Reader
	Objects        []*resource.Object
	Unstructured   []*unstructured.Unstructured
	Chart          *source.Chart
	Kustomizations []string

	AllowEmpty, SkipDefaultScoping bool
}

// Empty reports whether no source is given.
func (s Sources) Empty() bool {
	return s.Chart == nil && len(s.Files)+len(s.Kustomizations) == 0 && s.Objects == nil && s.Unstructured == nil
}

// ErrNone says that no source is given.
var ErrNone = errors.New("Expected at least one --file (-f) specified with a file or directory path")

// ErrEmpty refuses an input without resources.
var ErrEmpty = errors.New("Trying to apply empty set of resources will result in deletion of resources on cluster. " +
	"Refusing to continue unless --dangerous-allow-empty-list-of-resources is specified.")

// Read returns all of the input but a chart.
func (s Sources) Read(ctx context.Context) (Input, error) {
	files, err := s.readFiles(ctx)
	if err != nil {
		return Input{}, err
	}
	return s.inputOf(files)
}

// readFiles returns the kustomizations' manifests and then those of the files.
func (s Sources) readFiles(ctx context.Context) (*manifest.Input, error) {
	switch {
	case s.Empty():
		return nil, ErrNone
	case s.Chart != nil && s.Chart.Ref == "":
		return nil, errors.New("Expected --chart to name a chart")
	case s.Chart != nil && slices.Contains(s.Chart.Values, "-") && slices.Contains(s.Files, "-"):
		return nil, errors.New("Expected '-' to be given only once, to --file or to --values")
	}
	built, err := parallel.Map(s.Kustomizations, func(folder string) (*manifest.Input, error) { return source.Kustomize(ctx, folder) })
	if err != nil {
		return nil, err
	}
	files, err := manifest.Read(ctx, s.Files, s.Stdin)
	if err != nil {
		return nil, err
	}
	return manifest.Join(append(built, files)...), nil
}

// inputOf joins manifests with the objects in memory, and takes out the Config.
func (s Sources) inputOf(files *manifest.Input) (Input, error) {
	inMemory, err := s.inMemory()
	if err != nil {
		return Input{}, err
	}
	documents := slices.Concat(files.Objects(), inMemory)
	objects, cfg, err := config.Extract(documents)
	if err != nil {
		return Input{}, err
	}
	objects, err = prepare.Validate(objects)
	if err != nil {
		return Input{}, err
	}
	if err := checkNoPlaceholders(objects); err != nil {
		return Input{}, err
	}
	if len(objects) == 0 && !s.AllowEmpty {
		return Input{}, ErrEmpty
	}
	return Input{
		Objects:            objects,
		Config:             cfg,
		Configs:            revision.Manifests{Objects: documents}.Configs(),
		Files:              files.Files,
		SkipDefaultScoping: s.SkipDefaultScoping,
		Warnings:           slices.Concat(files.Warnings, cfg.Warnings),
	}, nil
}

// inMemory returns copies of the caller's objects that hold only the values of a resource.Tree.
func (s Sources) inMemory() ([]*resource.Object, error) {
	given := slices.Clone(s.Objects)
	for i, obj := range s.Unstructured {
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
