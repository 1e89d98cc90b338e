package app

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Inventory is what an app held after a run. The label alone decides what belongs to an app, so the
// inventory is a record and a cache: losing it loses nothing.
type Inventory struct {
	// AsOf is the start of the change that the inventory follows.
	AsOf         time.Time
	Resources    []resource.Ref
	Fingerprints map[resource.Key]*drift.Fingerprint
	Outputs      []Output
	// Intent is nil in an inventory that was written without one.
	Intent *Intent

	// parts are the ConfigMaps that it was read from.
	parts []*resource.Object
}

// Current reports whether the inventory follows the record's last change.
func (i Inventory) Current(r Record) bool {
	_, current := r.Summary()
	return current && i.AsOf.Equal(r.Spec.LastChange.StartedAt)
}

// Summarized returns the record with the summary of an inventory that follows its last change, which that tool made.
func (r Record) Summarized(inventory Inventory, tool string) Record {
	return r.annotated(annotationSummary, compactJSON(Summary{
		AsOf:      r.Spec.LastChange.StartedAt,
		Resources: len(inventory.Resources),
		Outputs:   OutputNames(inventory.Outputs),
		Namespace: r.Namespace,
		ByKapp:    tool == Kapp,
	}))
}

// The tools that make changes.
const (
	Davit = "davit"
	Kapp  = "kapp"
)

// LastTool returns the tool that made the record's last change. kapp leaves neither a summary nor a lock.
func (r Record) LastTool() string {
	summary, current := r.Summary()
	if current && !summary.ByKapp || r.Spec.LastChange.Unfinished() && r.lock().Holder != "" {
		return Davit
	}
	return Kapp
}

const (
	inventoryFormat = 1
	inventoryKey    = "inventory.json.gz"
	labelInventory  = "davit.dev/inventory"
	// partSize leaves room for metadata within a ConfigMap's megabyte.
	partSize         = 960 << 10
	maxParts         = 64
	maxInventorySize = 256 << 20
)

// storedInventory groups resources by type and namespace, which compresses far better than a flat list.
type storedInventory struct {
	Format  int           `json:"format"`
	AsOf    time.Time     `json:"asOf"`
	Groups  []storedGroup `json:"groups"`
	Outputs []Output      `json:"outputs,omitempty"`
	Intent  *Intent       `json:"intent,omitzero"`
}

type storedGroup struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Namespace  string   `json:"namespace"`
	Names      []string `json:"names"`
	// Fingerprints run parallel to Names: the input's hash and then the marks, or empty for none.
	Fingerprints [][]uint32 `json:"fingerprints"`
}

func (i Inventory) encode() ([]byte, error) {
	stored := storedInventory{Format: inventoryFormat, AsOf: i.AsOf, Outputs: i.Outputs, Intent: i.Intent}
	groups := map[resource.Ref]int{}
	for _, ref := range i.Resources {
		group := resource.Ref{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace}
		if _, found := groups[group]; !found {
			groups[group] = len(stored.Groups)
			stored.Groups = append(stored.Groups, storedGroup{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace})
		}
		var numbers []uint32
		if fingerprint := i.Fingerprints[ref.Key()]; fingerprint != nil {
			numbers = append([]uint32{fingerprint.Input}, fingerprint.Marks...)
		}
		entry := &stored.Groups[groups[group]]
		entry.Names = append(entry.Names, ref.Name)
		entry.Fingerprints = append(entry.Fingerprints, numbers)
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if err := json.MarshalWrite(writer, stored); err != nil {
		return nil, err
	}
	err := writer.Close()
	return packed.Bytes(), err
}

// decodeInventory reports false for what a write that was cut short, or a later release, has left.
func decodeInventory(packed []byte) (Inventory, bool) {
	var stored storedInventory
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil || json.UnmarshalRead(io.LimitReader(reader, maxInventorySize), &stored) != nil || stored.Format != inventoryFormat {
		return Inventory{}, false
	}
	inventory := Inventory{AsOf: stored.AsOf, Outputs: stored.Outputs, Intent: stored.Intent, Fingerprints: map[resource.Key]*drift.Fingerprint{}}
	for _, group := range stored.Groups {
		for i, name := range group.Names {
			ref := resource.Ref{APIVersion: group.APIVersion, Kind: group.Kind, Namespace: group.Namespace, Name: name}
			inventory.Resources = append(inventory.Resources, ref)
			if i < len(group.Fingerprints) && len(group.Fingerprints[i]) > 0 {
				inventory.Fingerprints[ref.Key()] = &drift.Fingerprint{Input: group.Fingerprints[i][0], Marks: group.Fingerprints[i][1:]}
			}
		}
	}
	return inventory, true
}

// partName goes by the record's UID, so that the collection of a deleted record's parts cannot touch a new one's.
func (r Record) partName(index int) string {
	return "davit-inventory-" + r.object.UID() + "-" + strconv.Itoa(index)
}

// ReadInventory returns an empty inventory if none is stored, or if it cannot be read or decoded.
func (s Records) ReadInventory(ctx context.Context, r Record) (Inventory, error) {
	return readInventory(r, func(name string) (*resource.Object, error) {
		part, err := s.Cluster.Get(ctx, cluster.ConfigMaps, r.Namespace, name)
		if apierrors.IsForbidden(err) {
			return nil, nil // it is a cache, and kapp needs the right to get only the record
		}
		return part, err
	})
}

// ReadInventories reads the inventories of apps in one namespace, or in all for "", with one list.
func (s Records) ReadInventories(ctx context.Context, namespace string, records []Record) ([]Inventory, error) {
	list, err := s.Cluster.List(ctx, cluster.Query{API: cluster.ConfigMaps, Namespace: namespace, Labels: labelInventory})
	if err != nil {
		return nil, fmt.Errorf("Listing app inventories: %w", err)
	}
	parts := map[string]*resource.Object{}
	for _, part := range list.Items {
		parts[part.Namespace()+"/"+part.Name()] = part
	}
	return parallel.Map(records, func(r Record) (Inventory, error) {
		return readInventory(r, func(name string) (*resource.Object, error) { return parts[r.Namespace+"/"+name], nil })
	})
}

func readInventory(r Record, get func(name string) (*resource.Object, error)) (Inventory, error) {
	var packed []byte
	var parts []*resource.Object
	for count := 1; r.Stored() && len(parts) < min(count, maxParts); {
		part, err := get(r.partName(len(parts)))
		if err != nil {
			return Inventory{}, fmt.Errorf("Getting app inventory: %w", err)
		} else if part == nil {
			break
		}
		count, _ = strconv.Atoi(resource.String(part.Tree(), "data", "parts"))
		packed, _ = base64.StdEncoding.AppendDecode(packed, []byte(resource.String(part.Tree(), "binaryData", inventoryKey)))
		parts = append(parts, part)
	}
	inventory, _ := decodeInventory(packed)
	inventory.parts = parts
	return inventory, nil
}

// WriteInventory stores an inventory in place of the one that was read.
func (s Records) WriteInventory(ctx context.Context, r Record, inventory, previous Inventory) error {
	inventory.AsOf = r.Spec.LastChange.StartedAt
	packed, err := inventory.encode()
	if err != nil {
		return err
	}
	chunks := slices.Collect(slices.Chunk(packed, partSize))
	if len(chunks) > maxParts {
		return fmt.Errorf("Recording app inventory: it needs more than %d ConfigMaps", maxParts)
	}
	err = parallel.Each(chunks, len(chunks), func(i int, chunk []byte) error {
		_, err := s.Put(ctx, r, cluster.ConfigMaps, resource.New(resource.Tree{
			"apiVersion": "v1", "kind": "ConfigMap",
			"metadata": resource.Tree{
				"name": r.partName(i), "namespace": r.Namespace, "ownerReferences": r.OwnerReferences(),
				"labels": resource.Tree{labelInventory: r.Spec.LabelValue},
			},
			"data":       resource.Tree{"parts": strconv.Itoa(len(chunks))},
			"binaryData": resource.Tree{inventoryKey: base64.StdEncoding.EncodeToString(chunk)},
		}, resource.Origin{}), previous.part(i))
		return err
	})
	if err != nil {
		return fmt.Errorf("Recording app inventory: %w", err)
	}
	for _, surplus := range previous.parts[min(len(chunks), len(previous.parts)):] {
		// A conflict means that a later run has use for it.
		if _, err := s.Cluster.Delete(ctx, cluster.ConfigMaps, surplus, cluster.Store); err != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}

// part returns nil for one that was not read.
func (i Inventory) part(index int) *resource.Object {
	if index >= len(i.parts) {
		return nil
	}
	return i.parts[index]
}

// DeleteInventory removes an inventory that was read.
func (s Records) DeleteInventory(ctx context.Context, inventory Inventory) error {
	return s.removeAll(ctx, inventory.parts)
}
