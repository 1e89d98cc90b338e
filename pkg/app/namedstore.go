package app

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/resource"
)

// NamedStore is the Store of an app with a record.
type NamedStore struct {
	records Records
	// found is the record as it was read, and next as a deploy will store it.
	found, next Record
	// conflicting is a ConfigMap that has the name which a new app's record would take.
	conflicting *NotARecordError
}

// Store returns the store of the app with this record, which may be a new one.
func (s Records) Store(record Record) NamedStore {
	return NamedStore{records: s, found: record, next: record}
}

// Beside returns the store of a new app whose name is taken by a ConfigMap that is no record.
func (s NamedStore) Beside(conflicting *NotARecordError) NamedStore {
	s.conflicting = conflicting
	return s
}

// Selector implements Store.
func (s NamedStore) Selector() labels.Selector {
	return labels.SelectorFromValidatedSet(labels.Set{s.found.Spec.LabelKey: s.found.Spec.LabelValue})
}

// Label implements Store.
func (s NamedStore) Label() (resource.Label, error) { return s.found.Label(), nil }

// Record implements Store.
func (s NamedStore) Record() Record { return s.found }

// RecordKeys implements Store.
func (s NamedStore) RecordKeys() []resource.Key { return []resource.Key{s.found.Key(), s.next.Key()} }

// IsNew implements Store.
func (s NamedStore) IsNew() bool { return !s.found.Stored() }

// Metadata implements Store.
func (s NamedStore) Metadata(usage live.Usage) []byte { return s.next.WithUsage(usage).SpecJSON() }

// ReadInventory implements Store.
func (s NamedStore) ReadInventory(ctx context.Context) (Inventory, error) {
	return s.records.ReadInventory(ctx, s.found)
}

// History implements Store.
func (s NamedStore) History(ctx context.Context) ([]Entry, error) {
	return s.records.History(ctx, s.found)
}

// Settled implements Store.
func (s NamedStore) Settled() bool {
	last := s.found.Spec.LastChange
	return s.found.Stored() && !last.Failed() && !last.Unfinished()
}

// Naming is what decides the name and the labels of a record.
type Naming struct {
	Name string
	// Suffixed asks for the name "<name>.apps.k14s.io".
	Suffixed bool
	Labels   map[string]string
	Input    []*resource.Object
}

// ForDeploy gives the record the suffix if the input wants its plain name for a ConfigMap.
func (s NamedStore) ForDeploy(naming Naming) (Store, error) {
	plainName := resource.Key{GroupKind: resource.ConfigMap, Namespace: s.found.Namespace, Name: naming.Name}
	inInput := slices.ContainsFunc(naming.Input, func(obj *resource.Object) bool { return obj.Key() == plainName })
	suffixed := inInput || naming.Suffixed || s.found.Suffixed()
	if s.conflicting != nil && (!suffixed || !s.conflicting.foreign()) {
		return nil, s.conflicting
	}
	if suffixed != s.found.Suffixed() || naming.Name != s.found.Name {
		s.next = s.found.Renamed(s.found.Namespace, naming.Name, suffixed)
	}
	if s.IsNew() {
		s.found = s.next
	}
	if _, err := labels.ValidatedSelectorFromSet(naming.Labels); err != nil {
		return nil, fmt.Errorf("Expected valid labels for the app: %w", err)
	}
	var err error
	s.next, err = s.next.WithLabels(naming.Labels)
	return s, err
}

// MoveTo stores the record under another name, with its inventory and its history. It returns the
// stored record, and why anything beside it could not follow.
func (s NamedStore) MoveTo(ctx context.Context, renamed Record) (moved Record, leftBehind []error, err error) {
	inventory, err := s.ReadInventory(ctx)
	if err != nil {
		return Record{}, nil, err
	}
	// From here on, the garbage collector takes what the old record owned.
	moved, err = s.records.Move(ctx, s.found, renamed)
	if err != nil {
		return Record{}, nil, err
	}
	leftBehind = append(leftBehind, s.records.DeleteInventory(ctx, inventory))
	if inventory.Current(s.found) {
		leftBehind = append(leftBehind, s.records.WriteInventory(ctx, moved, inventory, Inventory{}))
	}
	if moved.Namespace != s.found.Namespace {
		leftBehind = append(leftBehind, s.records.MoveHistory(ctx, s.found, moved))
	}
	return moved, leftBehind, nil
}
