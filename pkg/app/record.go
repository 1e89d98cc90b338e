// Package app keeps what is stored on a cluster about an app: its record, history, lock and
// inventory. The record and the history are in kapp's format.
package app

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	// nameSuffix keeps a record's name apart from the app's own ConfigMaps.
	nameSuffix = ".apps.k14s.io"

	annotationChangesUseLabel = "kapp.k14s.io/app-changes-use-app-label"
	annotationMigrated        = "kapp.k14s.io/is-configmap-migrated"

	// kapp drops what it does not know from a record's data, and keeps annotations.
	annotationLock    = "davit.dev/lock"
	annotationMasks   = "davit.dev/mask-rules"
	annotationSummary = "davit.dev/summary"

	// ClusterScope stands for no namespace in a change's list of them.
	ClusterScope = "(cluster)"
)

// Spec is the JSON in a record, with its fields in the stored order.
type Spec struct {
	LabelKey       string         `json:"labelKey"`
	LabelValue     string         `json:"labelValue"`
	LastChangeName string         `json:"lastChangeName,omitempty"`
	LastChange     Change         `json:"lastChange"`
	UsedGVs        []GroupVersion `json:"usedGVs,omitempty"`
	// UsedGKs is nil if the kinds are unknown.
	UsedGKs []GroupKind `json:"usedGKs"`
}

// GroupVersion is an API version as records spell it.
type GroupVersion struct{ Group, Version string }

// APIVersion returns "group/version", or the bare version in the core group.
func (gv GroupVersion) APIVersion() string { return strings.TrimPrefix(gv.Group+"/"+gv.Version, "/") }

// GroupKind is a kind as records spell it.
type GroupKind struct{ Group, Kind string }

// Change is one run that wrote to the app.
type Change struct {
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt"`
	// Successful is nil until the change has finished.
	Successful  *bool    `json:"successful,omitempty"`
	Description string   `json:"description,omitempty"`
	Namespaces  []string `json:"namespaces,omitempty"`
}

// Unfinished reports whether the change has begun and has no result.
func (c Change) Unfinished() bool { return !c.StartedAt.IsZero() && c.Successful == nil }

// Failed reports whether the change finished without success.
func (c Change) Failed() bool { return c.Successful != nil && !*c.Successful }

func (c Change) closed(successful bool, remark string) Change {
	c.FinishedAt = time.Now().UTC()
	c.Successful = &successful
	if remark != "" {
		c.Description += " (" + remark + ")"
	}
	return c
}

// Summary is what a list of apps shows without reading their inventories.
type Summary struct {
	// AsOf is the start of the change that the summary follows.
	AsOf      time.Time `json:"asOf"`
	Resources int       `json:"resources"`
	Outputs   []string  `json:"outputs,omitempty"`
	// Namespace is where the record was then, which tells a copy from its original.
	Namespace string `json:"namespace,omitempty"`
	// ByKapp says that kapp made the change, and davit only summarized it later.
	ByKapp bool `json:"byKapp,omitempty"`
}

// Record is an app's ConfigMap. It is a value: an edit reaches the cluster only through Records.
type Record struct {
	Name, Namespace string
	Spec            Spec

	object *resource.Object
	// superseded are copies that an interrupted rename left behind.
	superseded []*resource.Object
	// writer is the lock under which this run has stored the record, if it has.
	writer *Lock
}

// NewRecord returns the record of an app that does not exist yet.
func NewRecord(namespace, name, labelValue string, suffixed bool) Record {
	record := Record{
		Spec: Spec{LabelKey: resource.LabelApp, LabelValue: labelValue, UsedGKs: []GroupKind{}},
		object: resource.New(resource.Tree{"apiVersion": "v1", "kind": "ConfigMap", "metadata": resource.Tree{
			"labels":      resource.Tree{resource.LabelIsApp: ""},
			"annotations": resource.Tree{annotationChangesUseLabel: ""},
		}}, resource.Origin{}),
	}
	return record.Renamed(namespace, name, suffixed)
}

// ShortName returns an app's name without the suffix that its record may have.
func ShortName(name string) string { return strings.TrimSuffix(name, nameSuffix) }

// Renamed returns a copy under another name, which is not stored yet.
func (r Record) Renamed(namespace, name string, suffixed bool) Record {
	metadata := resource.Tree{"name": name, "namespace": namespace, "labels": r.object.Labels(), "annotations": resource.Clone(r.object.Annotations())}
	if suffixed {
		metadata["name"] = name + nameSuffix
		metadata["annotations"] = resource.With(r.object.Annotations(), "", annotationMigrated)
	}
	return Record{Name: name, Namespace: namespace, Spec: r.Spec, object: r.object.With(metadata, "metadata")}
}

// NotARecordError says that a ConfigMap has an app's name and holds something else.
type NotARecordError struct {
	ConfigMap *resource.Object
	cause     error
}

func (e *NotARecordError) Error() string {
	name := e.ConfigMap.Name()
	text := fmt.Sprintf("App '%s' (namespace: %s) backed by ConfigMap '%s' did not contain parseable app metadata: %s "+
		"(hint: ConfigMap was overriden by another user?)\n", //nolint:misspell // scripts match on this text
		ShortName(name), e.ConfigMap.Namespace(), name, e.cause)
	if e.foreign() {
		return text + "That ConfigMap is not an app's record, and is left alone. Choose another app name or --app-namespace, " +
			"or deploy with KAPP_FQ_CONFIGMAP_NAMES=true, which names the record '" + name + nameSuffix + "'"
	}
	return text + fmt.Sprintf("Restore the record, or delete it (kubectl delete configmap -n %s %s) and deploy with "+
		"--dangerous-override-ownership-of-existing-resources to take the app's resources back", e.ConfigMap.Namespace(), name)
}

// foreign tells a ConfigMap that only happens to have the app's name from a damaged record.
func (e *NotARecordError) foreign() bool {
	_, marked := e.ConfigMap.Label(resource.LabelIsApp)
	return !marked && e.ConfigMap.Name() == ShortName(e.ConfigMap.Name())
}

func parseRecord(configMap *resource.Object) (Record, error) {
	record := Record{Name: ShortName(configMap.Name()), Namespace: configMap.Namespace(), object: configMap}
	spec := resource.String(configMap.Tree(), "data", "spec")
	err := json.Unmarshal([]byte(spec), &record.Spec)
	switch {
	case spec == "":
		err = errors.New("it has no data.spec")
	case err != nil:
		err = fmt.Errorf("Parsing app metadata: %w", err)
	case record.Spec.LabelKey == "" || record.Spec.LabelValue == "":
		err = errors.New("it names no label")
	default:
		return record, nil
	}
	return Record{}, &NotARecordError{ConfigMap: configMap, cause: err}
}

func (r Record) configMap() *resource.Object {
	return r.object.With(resource.Tree{"spec": compactJSON(r.Spec)}, "data")
}

// SpecJSON returns the record's content, as the metadata file holds it.
func (r Record) SpecJSON() []byte { return []byte(compactJSON(r.Spec)) }

func compactJSON[T Spec | Change | Summary | lock](value T) string {
	text, _ := json.Marshal(value) // these types hold nothing that can fail
	return string(text)
}

// Stored reports whether the record is on the cluster.
func (r Record) Stored() bool { return r.object != nil && r.object.UID() != "" }

// UID returns that of the record's ConfigMap.
func (r Record) UID() string { return r.object.UID() }

// Key returns the key of the record's ConfigMap.
func (r Record) Key() resource.Key { return r.object.Key() }

// Suffixed reports whether the ConfigMap's name has the suffix.
func (r Record) Suffixed() bool { return r.object.Name() != r.Name }

// CreatedAt returns when the record was stored under its present name.
func (r Record) CreatedAt() time.Time { return r.object.CreatedAt() }

// Label returns what marks the app's resources.
func (r Record) Label() resource.Label {
	return resource.Label{Key: r.Spec.LabelKey, Value: r.Spec.LabelValue}
}

// Masks returns the mask rules that the app was deployed with, as config.ParseMasks takes them.
func (r Record) Masks() string {
	if r.object == nil {
		return ""
	}
	stored, _ := r.object.Annotation(annotationMasks)
	return stored
}

// WithMasks returns the record with other mask rules.
func (r Record) WithMasks(rules string) Record { return r.annotated(annotationMasks, rules) }

// WithMoreMasks returns the record with mask rules added to those that it has.
func (r Record) WithMoreMasks(rules string) Record {
	var had, added []json.RawMessage
	if json.Unmarshal([]byte(rules), &added) != nil {
		return r
	}
	_ = json.Unmarshal([]byte(r.Masks()), &had) // they were parsed when the plan was made
	texts := make([]string, 0, len(had)+len(added))
	for _, rule := range append(had, added...) {
		if !slices.Contains(texts, string(rule)) {
			texts = append(texts, string(rule))
		}
	}
	return r.WithMasks("[" + strings.Join(texts, ",") + "]")
}

func (r Record) annotated(name, value string) Record {
	if value == "" {
		r.object = r.object.Without("metadata", "annotations", name)
	} else {
		r.object = r.object.WithAnnotation(name, value)
	}
	return r
}

// WithLabels returns the record with more labels. A label's value cannot be changed.
func (r Record) WithLabels(labels map[string]string) (Record, error) {
	for _, key := range resource.SortedKeys(labels) {
		if value, found := r.object.Label(key); found && value != labels[key] {
			return r, fmt.Errorf("Expected label '%s' value to remain same", key)
		}
		r.object = r.object.With(labels[key], "metadata", "labels", key)
	}
	return r, nil
}

// Differs reports whether storing the record would change what other holds, or tidy up after it.
func (r Record) Differs(other Record) bool {
	return len(other.superseded) > 0 || !resource.Equal(r.configMap().Tree(), other.configMap().Tree())
}

// Summary returns what the last change left, if that was made by davit and has finished.
func (r Record) Summary() (summary Summary, current bool) {
	if !r.Stored() {
		return Summary{}, false
	}
	stored, _ := r.object.Annotation(annotationSummary)
	if json.Unmarshal([]byte(stored), &summary) != nil || !summary.AsOf.Equal(r.Spec.LastChange.StartedAt) || r.Spec.LastChange.Unfinished() {
		return Summary{}, false
	}
	return summary, true
}

// OwnerReferences make the garbage collector remove an object when the record goes, also by kapp's hand.
func (r Record) OwnerReferences() []any {
	return []any{resource.Tree{"apiVersion": "v1", "kind": "ConfigMap", "name": r.object.Name(), "uid": r.object.UID()}}
}
