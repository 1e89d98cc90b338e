package app

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/resource"
)

// LabelStore is the Store of an app that is whatever a selector finds. It has no record, lock or history.
type LabelStore struct{ selector labels.Selector }

// NewLabelStore returns the store of the objects that a selector matches.
func NewLabelStore(selector labels.Selector) LabelStore { return LabelStore{selector} }

// ParseLabelStore reads the selector in the name of a label app.
func ParseLabelStore(text string) (LabelStore, error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return LabelStore{}, fmt.Errorf("Parsing app name (or label selector): %w", err)
	}
	if selector.Empty() {
		return LabelStore{}, errors.New("Expected label selector to be non-empty: an empty one would select everything on the cluster")
	}
	return LabelStore{selector}, nil
}

// Selector implements Store.
func (s LabelStore) Selector() labels.Selector { return s.selector }

// Label fails unless the selector asks for one value of one label. Any selector can be read and deleted by.
func (s LabelStore) Label() (resource.Label, error) {
	requirements, _ := s.selector.Requirements()
	if len(requirements) != 1 {
		return resource.Label{}, errors.New("Expected exactly one label selector")
	}
	only := requirements[0]
	isEquality := only.Operator() == selection.Equals || only.Operator() == selection.In
	if !isEquality || only.Values().Len() != 1 {
		return resource.Label{}, errors.New("Expected label selector to check for equality")
	}
	return resource.Label{Key: only.Key(), Value: only.ValuesUnsorted()[0]}, nil
}

// Record implements Store.
func (LabelStore) Record() Record { return Record{} }

// RecordKeys implements Store.
func (LabelStore) RecordKeys() []resource.Key { return nil }

// IsNew implements Store.
func (LabelStore) IsNew() bool { return false }

// Metadata implements Store.
func (s LabelStore) Metadata(usage live.Usage) []byte {
	label, _ := s.Label() // empty for a selector that cannot be deployed with
	return Record{Spec: Spec{LabelKey: label.Key, LabelValue: label.Value}}.WithUsage(usage).SpecJSON()
}

// ReadInventory implements Store.
func (LabelStore) ReadInventory(context.Context) (Inventory, error) { return Inventory{}, nil }

// History implements Store.
func (LabelStore) History(context.Context) ([]Entry, error) { return nil, nil }

// ForDeploy implements Store.
func (s LabelStore) ForDeploy(Naming) (Store, error) { return s, nil }

// Settled implements Store.
func (LabelStore) Settled() bool { return true }

// Refresh implements Store.
func (s LabelStore) Refresh(ctx context.Context, _ Opening, ending Ending) (Recorded, error) {
	return Unrecorded(s).Finish(ctx, ending)
}

// Begin implements Store.
func (s LabelStore) Begin(context.Context, Opening) (Recording, error) { return Unrecorded(s), nil }

// Unrecorded returns the Recording of a run that takes no lock and stores nothing.
func Unrecorded(store Store) Recording { return unrecorded{store} }

type unrecorded struct{ store Store }

func (unrecorded) Record() Record { return Record{} }

func (u unrecorded) Store(Inventory) Store { return u.store }

func (unrecorded) MayWrite() error { return nil }

func (unrecorded) NamespaceGoing() {}

func (u unrecorded) Finish(_ context.Context, ending Ending) (Recorded, error) {
	return Recorded{Metadata: u.store.Metadata(ending.Usage)}, ending.Err
}

func (unrecorded) RemoveHistory(context.Context) error { return nil }

func (u unrecorded) Remove(ctx context.Context, ending Ending) (Recorded, error) {
	return u.Finish(ctx, ending)
}
