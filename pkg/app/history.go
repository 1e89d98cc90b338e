package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Entry is one change in an app's history.
type Entry struct {
	Name string
	Change
	object *resource.Object
	// lagging says that its object lacks the result which the record has: the run died in its closing writes.
	lagging bool
}

// Opened returns the record with a new, unfinished last change. That gets an entry in the history
// only if it is to be kept.
func (r Record) Opened(description string, kept bool) Record {
	r.Spec.LastChange = Change{StartedAt: time.Now().UTC(), Description: description, Namespaces: r.Spec.LastChange.Namespaces}
	r.Spec.LastChangeName = ""
	if kept {
		r.Spec.LastChangeName = resource.GeneratedName(r.Name + "-change-")
	}
	return r
}

// Closed returns the record with the result of its last change, and a remark on it, which may be empty.
func (r Record) Closed(successful bool, remark string) Record {
	r.Spec.LastChange = r.Spec.LastChange.closed(successful, remark)
	return r
}

// DeleteDescription describes the change that a delete opens.
const DeleteDescription = "delete"

// IsDelete reports whether the change is a delete.
func (c Change) IsDelete() bool { return strings.HasPrefix(c.Description, DeleteDescription) }

// Remarks on changes that did not run to their end.
const (
	Interrupted = "interrupted"
	Abandoned   = "abandoned"
	rolledBack  = "rolled back"
)

// RolledBack reports whether the change failed, and what it had changed was put back.
func (c Change) RolledBack() bool {
	return c.Failed() && strings.HasSuffix(c.Description, "("+rolledBack+")")
}

// SaveChange writes the record's last change to the history. Expected says that its entry exists.
func (s Records) SaveChange(ctx context.Context, r Record, expected bool) error {
	if r.Spec.LastChangeName == "" {
		return nil
	}
	labels := resource.Tree{resource.LabelIsAppChange: "", resource.LabelChangeAppLabel: r.Spec.LabelValue}
	if len(r.Name) <= validation.LabelValueMaxLength {
		labels[resource.LabelChangeApp] = r.Name
	}
	entry := resource.New(resource.Tree{
		"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": resource.Tree{"name": r.Spec.LastChangeName, "generateName": r.Name + "-change-", "namespace": r.Namespace, "labels": labels},
		"data":     resource.Tree{"spec": compactJSON(r.Spec.LastChange)},
	}, resource.Origin{})
	var previous *resource.Object
	if expected {
		previous = entry // in any version, as no other change has this name
	}
	if _, err := s.Put(ctx, r, cluster.ConfigMaps, entry, previous); err != nil {
		return fmt.Errorf("Recording app change: %w", err)
	}
	return nil
}

// History returns an app's changes, newest first.
func (s Records) History(ctx context.Context, r Record) ([]Entry, error) {
	own := resource.Label{Key: resource.LabelChangeApp, Value: r.Name}
	if r.object.HasAnnotation(annotationChangesUseLabel) {
		own = resource.Label{Key: resource.LabelChangeAppLabel, Value: r.Spec.LabelValue}
	}
	list, err := s.Cluster.List(ctx, cluster.Query{API: cluster.ConfigMaps, Namespace: r.Namespace, Labels: resource.LabelIsAppChange + "," + own.String()})
	if err != nil {
		return nil, fmt.Errorf("Listing app changes: %w", err)
	}
	entries := make([]Entry, len(list.Items))
	for i, configMap := range list.Items {
		entries[i] = Entry{Name: configMap.Name(), object: configMap}
		// An entry that cannot be read stays in the list, empty, so that it is trimmed first.
		_ = json.Unmarshal([]byte(resource.String(configMap.Tree(), "data", "spec")), &entries[i].Change)
		switch {
		case entries[i].Name != r.Spec.LastChangeName:
		case r.Abandoned(s.Cluster.Now()):
			entries[i].Change = r.Spec.LastChange
			entries[i].Successful = new(false)
			entries[i].Description += " (" + Abandoned + ")"
		case entries[i].Unfinished() && !r.Spec.LastChange.Unfinished():
			entries[i].Change = r.Spec.LastChange
			entries[i].lagging = true
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(b.StartedAt.Compare(a.StartedAt), strings.Compare(a.Name, b.Name)) })
	return entries, nil
}

// DeleteEntries removes changes from the history.
func (s Records) DeleteEntries(ctx context.Context, entries []Entry) error {
	configMaps := make([]*resource.Object, len(entries))
	for i, entry := range entries {
		configMaps[i] = entry.object
	}
	if err := s.removeAll(ctx, configMaps); err != nil {
		return fmt.Errorf("Deleting app changes: %w", err)
	}
	return nil
}

// Trim keeps the newest changes, and returns how many it deleted.
func (s Records) Trim(ctx context.Context, r Record, keep int) (int, error) {
	entries, err := s.History(ctx, r)
	if err != nil || len(entries) <= keep {
		return 0, err
	}
	return len(entries) - keep, s.DeleteEntries(ctx, entries[keep:])
}

// MoveHistory takes an app's changes along to another namespace, where alone they would be found and cleaned up.
func (s Records) MoveHistory(ctx context.Context, old, moved Record) error {
	entries, err := s.History(ctx, old)
	if err != nil {
		return err
	}
	if err := s.saveEntries(ctx, moved, entries); err != nil {
		return err
	}
	return s.DeleteEntries(ctx, entries)
}

func (s Records) saveEntries(ctx context.Context, r Record, entries []Entry) error {
	return parallel.Each(entries, cluster.MaxInFlight, func(_ int, entry Entry) error {
		asLast := r
		asLast.Spec.LastChangeName = entry.Name
		asLast.Spec.LastChange = entry.Change
		return s.SaveChange(ctx, asLast, false)
	})
}
