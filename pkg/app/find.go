package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/davit-deploy/davit/pkg/cluster"
)

// ID names an app.
type ID struct {
	// Name is a name, or "label:<selector>" for an app that is whatever the selector finds and has no record.
	Name string
	// Namespace holds the app's record. It defaults to the client's.
	Namespace string
	// Previous is an earlier name, which is used if the app does not exist.
	Previous string
	// Suffixed stores the record as "<name>.apps.k14s.io".
	Suffixed bool
}

const labelPrefix = "label:"

// Finder finds the apps of one cluster.
type Finder struct{ Cluster *cluster.Client }

// Records returns the access to their ConfigMaps.
func (s Finder) Records() Records { return Records{Cluster: s.Cluster} }

// Resolve returns the app under the name and the namespace that it goes by.
func (s Finder) Resolve(id ID) ID {
	id.Namespace = cmp.Or(id.Namespace, s.Cluster.Namespace())
	if !strings.HasPrefix(id.Name, labelPrefix) {
		id.Name = ShortName(id.Name)
	}
	return id
}

// ErrNoName is the error for an ID without a name.
var ErrNoName = errors.New("Expected app name to be non-empty")

// Find returns an app's store. It fails with a *NotFoundError for a named app without a record.
func (s Finder) Find(ctx context.Context, id ID) (Store, error) {
	id = s.Resolve(id)
	if selector, isLabelApp := strings.CutPrefix(id.Name, labelPrefix); isLabelApp {
		return ParseLabelStore(selector)
	}
	if id.Name == "" {
		return nil, ErrNoName
	}
	names := []string{id.Name}
	if id.Previous != "" {
		names = append(names, id.Previous)
	}
	record, err := s.Records().Find(ctx, id.Namespace, names...)
	if err != nil {
		return nil, err
	}
	if !record.Stored() {
		return nil, &NotFoundError{Name: id.Name, Namespace: id.Namespace}
	}
	return s.Records().Store(record), nil
}

// FindExisting is Find with a hint at other namespaces, for the commands that need the app to exist.
func (s Finder) FindExisting(ctx context.Context, id ID) (Store, error) {
	store, err := s.Find(ctx, id)
	if absent, ok := errors.AsType[*NotFoundError](err); ok {
		records, _, _ := s.Records().List(ctx, "", "") // only a hint, and not for everyone to see
		for _, record := range records {
			if record.Name == absent.Name {
				absent.Elsewhere = append(absent.Elsewhere, record.Namespace)
			}
		}
	}
	return store, err
}

// NotFoundError says that an app has no record.
type NotFoundError struct {
	Name, Namespace string
	// Elsewhere has the other namespaces in which an app has this name, where those were looked up.
	Elsewhere []string
}

func (e *NotFoundError) Error() string {
	text := e.Brief() + ": "
	if len(e.Elsewhere) > 0 {
		text += fmt.Sprintf(" (hint: found app '%s' in other namespaces: %s)", e.Name, strings.Join(e.Elsewhere, ", "))
	}
	return text
}

// Brief returns the error without hints.
func (e *NotFoundError) Brief() string {
	return fmt.Sprintf("App '%s' (namespace: %s) does not exist", e.Name, e.Namespace)
}
