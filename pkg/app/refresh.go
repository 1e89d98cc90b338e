package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Refresh implements Store.
func (s NamedStore) Refresh(ctx context.Context, opening Opening, ending Ending) (Recorded, error) {
	if s.upToDate(opening, ending) {
		publish(ctx, s.found, opening, ending)
		return Recorded{Metadata: s.found.SpecJSON()}, nil
	}
	r, err := s.acquire(ctx, opening, func(record Record) Record { return opening.withMasks(record.WithUsage(ending.Usage), ending) })
	if err != nil {
		return Recorded{}, err
	}
	ctx, cancel := WithGracePeriod(ctx)
	defer cancel()
	locked := r.underLock(ctx)
	storeErr := parallel.All(
		func() error { return r.storeInventory(locked, r.lock.Record(), ending) },
		func() error {
			publish(locked, r.lock.Record(), opening, ending)
			return nil
		},
	)
	releaseErr := r.lock.Release(ctx, func(record Record) Record { return record.Summarized(ending.Inventory, s.found.LastTool()) })
	recorded := Recorded{Metadata: r.lock.Record().SpecJSON()}
	if err := errors.Join(storeErr, releaseErr); err != nil {
		return recorded, fmt.Errorf("Recording app: %w", err)
	}
	return recorded, nil
}

func (s NamedStore) upToDate(opening Opening, ending Ending) bool {
	if opening.withMasks(s.next, ending).Differs(s.found) || !s.found.covers(ending.Usage) {
		return false
	}
	stored, wanted := opening.Stored, ending.Inventory
	if !stored.Current(s.found) {
		// One that lags behind davit's own change was left by a run that died in its closing writes.
		lagging := len(stored.Resources) > 0 && s.found.LastTool() == Davit
		// The app that kapp deployed last needs no inventory until it has outputs to keep.
		return !lagging && len(wanted.Outputs) == 0
	}
	// An inventory without an intent is not worth a write of its own.
	if stored.Intent != nil && wanted.Intent != nil && !stored.Intent.equal(*wanted.Intent) {
		return false
	}
	resources := slices.SortedFunc(slices.Values(stored.Resources), resource.Ref.Compare)
	return slices.Equal(stored.Outputs, wanted.Outputs) && slices.Equal(resources, wanted.Resources)
}
