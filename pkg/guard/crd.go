package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// ErasedField is a field of a stored object that a new schema does not have.
type ErasedField struct {
	Resource resource.Ref `json:"resource"`
	// Path has * for a list's index and a map's key, which are the user's values.
	Path string `json:"path"`
}

func (f ErasedField) String() string {
	return fmt.Sprintf("the field %s of %s", resource.Printable(f.Path, ""), f.Resource)
}

// DroppedVersions returns the versions that a CRD's objects may be stored in, and that its next form
// lacks. The server rejects such an update.
func DroppedVersions(live, next *resource.Object) []string {
	if live.GroupKind() != resource.CRD {
		return nil
	}
	return slices.DeleteFunc(storedVersions(live), func(name string) bool { return Version(next, name) != nil })
}

func storedVersions(crd *resource.Object) []string {
	return resource.Strings(crd.Tree(), "status", "storedVersions")
}

// Version returns the entry of a CRD's spec.versions with this name, or nil.
func Version(crd *resource.Object, name string) resource.Tree {
	for _, version := range resource.Maps(crd.Tree(), "spec", "versions") {
		if resource.String(version, "name") == name {
			return version
		}
	}
	return nil
}

func storageVersion(crd *resource.Object) string {
	for _, version := range resource.Maps(crd.Tree(), "spec", "versions") {
		if resource.Bool(version, "storage") {
			return resource.String(version, "name")
		}
	}
	return ""
}

// readableVersion prefers the storage version, which can be read while a conversion webhook is down.
func readableVersion(crd *resource.Object) string {
	readable := ""
	for _, version := range resource.Maps(crd.Tree(), "spec", "versions") {
		if resource.Bool(version, "served") && (readable == "" || resource.Bool(version, "storage")) {
			readable = resource.String(version, "name")
		}
	}
	return readable
}

// CheckCRDUpdates returns a verdict on each update of a CRD that harms, or may harm, stored objects.
func CheckCRDUpdates(ctx context.Context, cluster Cluster, request Request) ([]*Verdict, error) {
	var updates []Change
	for _, change := range request.Changes {
		if change.Live.GroupKind() == resource.CRD && (change.Action == Update || change.Action == ReplaceIfRejected) {
			updates = append(updates, Change{Action: Update, Live: change.Live, Target: change.Target})
		}
	}
	verdicts := make([]*Verdict, len(updates))
	err := parallel.Each(updates, len(updates), func(i int, update Change) error {
		verdicts[i] = judgeDefinition(ctx, cluster, request, update)
		return context.Cause(ctx)
	})
	return slices.DeleteFunc(verdicts, func(verdict *Verdict) bool { return verdict == nil }), err
}

// judgeDefinition returns nil for an update that leaves the stored objects as they are.
func judgeDefinition(ctx context.Context, cluster Cluster, request Request, update Change) *Verdict {
	verdict := &Verdict{Resource: update.Live.Ref(), Action: Update}
	if dropped := DroppedVersions(update.Live, update.Target); len(dropped) > 0 {
		verdict.Refusal = newRefusal(update, []error{&StoredVersionError{dropped}})
		return verdict
	}
	for version, schemas := range narrowedSchemas(update.Live, update.Target) {
		objects, err := listInstances(ctx, cluster, update.Live, version)
		if err != nil {
			verdict.Unread = []Unread{newUnread(update.Live, servedKind(update.Live), err)}
		}
		verdict.Erased = append(verdict.Erased, erasedFields(objects, schemaOf(update.Live, version), schemas, request.Changes)...)
	}
	var dangers []error
	if len(verdict.Erased) > 0 {
		slices.SortFunc(verdict.Erased, ErasedField.compare)
		verdict.Erased = slices.Compact(verdict.Erased)
		dangers = append(dangers, &ErasedFieldError{verdict.Erased})
	}
	if len(verdict.Unread) > 0 {
		dangers = append(dangers, &UnreadError{verdict.Unread})
	}
	if len(dangers) == 0 {
		return nil
	}
	if !request.AllowDataLoss && !update.allowsDataLoss() {
		verdict.Refusal = newRefusal(update, dangers)
	}
	verdict.AllowedByAnnotation = !request.AllowDataLoss && update.allowsDataLoss()
	return verdict
}

func (f ErasedField) compare(other ErasedField) int {
	return cmp.Or(f.Resource.Compare(other.Resource), cmp.Compare(f.Path, other.Path))
}

// narrowedSchemas returns the new schemas that stored objects will pass through and that may drop
// fields, by the live version in which to read those objects.
func narrowedSchemas(live, next *resource.Object) map[string][]resource.Tree {
	if resource.Bool(next.Tree(), "spec", "preserveUnknownFields") || servedKind(live).Kind == "" {
		return nil
	}
	converts := resource.String(next.Tree(), "spec", "conversion", "strategy") == "Webhook"
	narrowed := map[string][]resource.Tree{}
	for _, version := range resource.Maps(next.Tree(), "spec", "versions") {
		name := resource.String(version, "name")
		after := schemaOf(next, name)
		stored := slices.Contains(storedVersions(live), name)
		if after == nil || !stored && !resource.Bool(version, "served") && !resource.Bool(version, "storage") {
			continue
		}
		// Without a webhook, every version has the same fields. With one, only it knows how they map.
		becomesStorage := resource.Bool(version, "storage") && !converts && narrows(schemaOf(live, storageVersion(live)), after)
		narrower := narrows(schemaOf(live, name), after)
		switch {
		case !becomesStorage && narrower && resource.Bool(Version(live, name), "served"):
			narrowed[name] = append(narrowed[name], after)
		case becomesStorage || narrower && stored && !converts:
			narrowed[readableVersion(live)] = append(narrowed[readableVersion(live)], after)
		}
	}
	return narrowed
}

func schemaOf(crd *resource.Object, version string) resource.Tree {
	schema := resource.Map(Version(crd, version), "schema", "openAPIV3Schema")
	if resource.Bool(crd.Tree(), "spec", "preserveUnknownFields") {
		return resource.Tree{preservesUnknown: true}
	}
	if schema == nil {
		return nil
	}
	return resource.With(schema, true, embedsResource)
}

func listInstances(ctx context.Context, cluster Cluster, crd *resource.Object, version string) ([]*resource.Object, error) {
	query, err := instancesQuery(crd, version, cluster.Down())
	if err != nil {
		return nil, err
	}
	query.Whole = true
	objects, failures := cluster.List(ctx, query)
	return objects, failures[wholeCluster]
}

// erasedFields leaves out what the plan itself removes: an object that it deletes, and a field that
// it takes out of an object.
func erasedFields(objects []*resource.Object, before resource.Tree, schemas []resource.Tree, changes []Change) []ErasedField {
	planned := make(map[string]Change, len(changes))
	for _, change := range changes {
		planned[change.Live.UID()] = change
	}
	var fields []ErasedField
	for _, obj := range objects {
		change := planned[obj.UID()]
		if change.Action == Delete || obj.Terminating() {
			continue
		}
		for _, after := range schemas {
			for _, path := range prunedPaths(obj.Tree(), before, after, "") {
				// An update neither sends nor removes the status.
				inStatus := path == "status" || strings.HasPrefix(path, "status.")
				if change.Target == nil || inStatus || slices.Contains(prunedPaths(change.Target.Tree(), before, after, ""), path) {
					fields = append(fields, ErasedField{Resource: obj.Ref(), Path: path})
				}
			}
		}
	}
	return fields
}
