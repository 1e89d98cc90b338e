package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Cluster is what Records need of a cluster.
type Cluster interface {
	Get(ctx context.Context, api cluster.API, namespace, name string) (*resource.Object, error)
	List(ctx context.Context, query cluster.Query) (cluster.List, error)
	Create(ctx context.Context, api cluster.API, obj *resource.Object, mode cluster.WriteMode) (*resource.Object, error)
	Update(ctx context.Context, api cluster.API, obj *resource.Object, mode cluster.WriteMode) (*resource.Object, error)
	Delete(ctx context.Context, api cluster.API, obj *resource.Object, mode cluster.WriteMode) (*resource.Object, error)
	Now() time.Time
}

// Records reads and writes the ConfigMaps in which apps are kept.
type Records struct{ Cluster Cluster }

// ErrStale says that another run changed the app's record after it was read.
var ErrStale = errors.New("the app was changed by another run after the plan was made")

// Find returns the record of the first of the named apps that exists, or one that is not Stored.
// A ConfigMap that has the first name and is no record gives a *NotARecordError.
func (s Records) Find(ctx context.Context, namespace string, names ...string) (Record, error) {
	var candidates []string
	for _, name := range names {
		candidates = append(candidates, ShortName(name)+nameSuffix, ShortName(name))
	}
	configMaps := make([]*resource.Object, len(candidates))
	err := parallel.Each(candidates, len(candidates), func(i int, name string) (err error) {
		configMaps[i], err = s.Cluster.Get(ctx, cluster.ConfigMaps, namespace, name)
		return err
	})
	if err != nil {
		return Record{}, fmt.Errorf("Getting app: %w", err)
	}
	var found Record
	var notARecord error
	for i, configMap := range configMaps {
		if configMap == nil {
			continue
		}
		record, err := parseRecord(configMap)
		_, marked := configMap.Label(resource.LabelIsApp)
		switch {
		case err != nil && marked && !found.Stored():
			return Record{}, err
		case err != nil && i < 2:
			notARecord = cmp.Or(notARecord, err)
		case err == nil && !found.Stored():
			found = record
		case err == nil && record.Label() == found.Label():
			found.superseded = append(found.superseded, configMap)
		}
	}
	if found.Stored() {
		return found, nil
	}
	return Record{}, notARecord
}

// List returns the apps in a namespace, or in all for "", that match a selector, which may be empty.
// It returns an error for each record that it had to pass over.
func (s Records) List(ctx context.Context, namespace, selector string) (records []Record, broken []error, err error) {
	list, err := s.Cluster.List(ctx, cluster.Query{
		API: cluster.ConfigMaps, Namespace: namespace, Labels: strings.TrimSuffix(resource.LabelIsApp+","+selector, ","),
	})
	if err != nil {
		return nil, nil, err
	}
	for _, configMap := range list.Items {
		if record, err := parseRecord(configMap); err != nil {
			broken = append(broken, err)
		} else {
			records = append(records, record)
		}
	}
	slices.SortFunc(records, func(a, b Record) int {
		return resource.Ref{Namespace: a.Namespace, Name: a.Name}.Compare(resource.Ref{Namespace: b.Namespace, Name: b.Name})
	})
	return records, broken, nil
}

// Move stores a renamed record and removes the old one, unless that has changed since it was read.
func (s Records) Move(ctx context.Context, old, renamed Record) (Record, error) {
	stored, err := s.Cluster.Create(ctx, cluster.ConfigMaps, renamed.configMap(), cluster.Store)
	if apierrors.IsAlreadyExists(err) {
		// An interrupted move has left the copy already.
		earlier, _ := s.Find(ctx, renamed.Namespace, renamed.Name)
		if earlier.Stored() && earlier.Key() == renamed.Key() && earlier.Label() == old.Label() {
			if earlier.Locked(s.Cluster.Now()) || earlier.Spec.LastChange.StartedAt.After(old.Spec.LastChange.StartedAt) {
				return Record{}, ErrStale // another run has moved it, and gone on
			}
			stored = earlier.object
			err = nil
		}
	}
	if err != nil {
		return Record{}, fmt.Errorf("Creating app: %w", err)
	}
	_, err = s.Cluster.Delete(ctx, cluster.ConfigMaps, old.object, cluster.Store)
	if apierrors.IsConflict(err) {
		_, err = s.Cluster.Delete(ctx, cluster.ConfigMaps, stored, cluster.Store)
		return Record{}, errors.Join(ErrStale, err)
	}
	if err != nil {
		return Record{}, fmt.Errorf("Deleting app: %w", err)
	}
	return parseRecord(stored)
}

// remove deletes one of davit's own ConfigMaps, in whatever version.
func (s Records) remove(ctx context.Context, obj *resource.Object) error {
	_, err := s.Cluster.Delete(ctx, cluster.ConfigMaps, obj.Without("metadata", "resourceVersion"), cluster.Store)
	return err
}

func (s Records) removeAll(ctx context.Context, configMaps []*resource.Object) error {
	return parallel.Each(configMaps, cluster.MaxInFlight, func(_ int, obj *resource.Object) error { return s.remove(ctx, obj) })
}

// Put stores an object that is kept beside a record, in place of the previous one, which may be nil.
// A run's closing writes go beside the release of its lock, so one may come late. It then finds another
// version than it expects, and gives way if a later run has begun.
func (s Records) Put(ctx context.Context, record Record, api cluster.API, obj, previous *resource.Object) (*resource.Object, error) {
	stored, err := s.createOrUpdate(ctx, api, obj, previous)
	vanished := previous != nil && apierrors.IsNotFound(err)
	if !vanished && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
		return stored, err
	}
	if overtaken, err := record.writer.overtaken(ctx); overtaken || err != nil {
		return obj, err
	}
	if vanished {
		return s.Cluster.Create(ctx, api, obj, cluster.Store)
	}
	return s.Cluster.Update(ctx, api, obj, cluster.Store)
}

func (s Records) createOrUpdate(ctx context.Context, api cluster.API, obj, previous *resource.Object) (*resource.Object, error) {
	if previous == nil {
		return s.Cluster.Create(ctx, api, obj, cluster.Store)
	}
	return s.Cluster.Update(ctx, api, obj.With(previous.ResourceVersion(), "metadata", "resourceVersion"), cluster.Store)
}
