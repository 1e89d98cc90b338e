package guard_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

var (
	appLabel     = resource.Label{Key: resource.LabelApp, Value: "1"}
	errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	errDown      = apierrors.NewServiceUnavailable("down")
)

// types has each kind's API version, and whether it is namespaced.
var types = map[string]struct {
	apiVersion string
	namespaced bool
}{
	"ConfigMap": {"v1", true}, "Secret": {"v1", true}, "Pod": {"v1", true}, "ServiceAccount": {"v1", true},
	"PersistentVolumeClaim": {"v1", true}, "PersistentVolume": {"v1", false}, "Namespace": {"v1", false},
	"StatefulSet": {"apps/v1", true}, "Deployment": {"apps/v1", true}, "ReplicaSet": {"apps/v1", true},
	"ClusterRole":              {"rbac.authorization.k8s.io/v1", false},
	"CustomResourceDefinition": {"apiextensions.k8s.io/v1", false},
	"APIService":               {"apiregistration.k8s.io/v1", false},
	"Lease":                    {"coordination.k8s.io/v1", true},
	"Database":                 {"db.test/v1", true},
	"Endpoints":                {"db.test/v1", true},
}

var abbreviations = map[string]string{"Claim": "PersistentVolumeClaim", "Volume": "PersistentVolume", "CRD": "CustomResourceDefinition"}

// world is a cluster and a plan, written one object to a line as "Kind name word...". An object's
// UID is its name, and its namespace "shop". object and plan list the words.
type world struct {
	objects  []*resource.Object
	request  guard.Request
	failures map[string]error
	down     map[string]error

	mu      sync.Mutex
	queries []guard.Query
}

func newWorld(t *testing.T, text string) *world {
	t.Helper()
	w := &world{request: guard.Request{Belongs: func(obj *resource.Object) bool { return obj.HasLabel(appLabel) }}}
	var lines [][]string
	kinds := map[string]string{}
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ';' || r == '\n' }) {
		if words := strings.Fields(line); len(words) > 0 {
			if kind, short := abbreviations[words[0]]; short {
				words[0] = kind
			}
			lines = append(lines, words)
			kinds[words[1]] = words[0]
		}
	}
	for _, words := range lines {
		obj := object(t, words, kinds)
		w.objects = append(w.objects, obj)
		w.plan(obj, words[2:])
	}
	return w
}

func object(t *testing.T, words []string, kinds map[string]string) *resource.Object {
	t.Helper()
	kind := words[0]
	obj := sample.Object(t, fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %s, uid: %[3]s, managedFields: [{manager: %s,
  fieldsV1: {"f:metadata": {"f:labels": {"f:kubernetes.io/metadata.name": {}}}}}]}}`,
		types[kind].apiVersion, kind, words[1], map[bool]string{false: "kapp", true: "kubectl"}[slices.Contains(words, "adopted")]))
	if types[kind].namespaced {
		obj = obj.With("shop", "metadata", "namespace")
	}
	if obj.GroupKind() == resource.CRD {
		obj = obj.With(sample.Object(t, `{group: db.test, names: {kind: Database}, versions: [{name: v1, served: true, storage: true}]}`).Tree(), "spec")
	}
	for _, word := range words[2:] {
		name, value, _ := strings.Cut(word, "=")
		if name == "owner" {
			ownerKind := cmp.Or(kinds[value], "Deployment")
			ref := resource.Tree{"apiVersion": types[ownerKind].apiVersion, "kind": ownerKind, "name": value, "uid": value}
			obj = obj.With(append(resource.List(obj.Tree(), "metadata", "ownerReferences"), ref), "metadata", "ownerReferences")
		}
		obj = withWord(obj, name, value)
	}
	return obj
}

func withWord(obj *resource.Object, name, value string) *resource.Object {
	label := func(key, value string) *resource.Object { return obj.With(value, "metadata", "labels", key) }
	switch name {
	case "in":
		return obj.With(value, "metadata", "namespace")
	case "delete", "replace", "fallback", "orphan", "input", "ours", "scale":
		return label(appLabel.Key, appLabel.Value).WithAnnotation(resource.AnnotationIdentity, obj.Identity())
	case "labelled":
		return label(appLabel.Key, cmp.Or(value, appLabel.Value))
	case "theirs":
		return label(appLabel.Key, "2").WithAnnotation(resource.AnnotationIdentity, obj.Identity())
	case "record":
		return label(resource.LabelIsApp, "")
	case "helm":
		return obj.WithAnnotation(resource.AnnotationHelmRelease, "chart")
	case "keep":
		return obj.WithAnnotation(resource.AnnotationDeleteStrategy, "orphan")
	case "helm-keep":
		return obj.WithAnnotation("helm.sh/resource-policy", "keep")
	case "allow":
		return obj.WithAnnotation(resource.AnnotationAllowDataLoss, value)
	case "bound":
		return obj.With("Bound", "status", "phase").With(value, "spec", "volumeName").With(resource.Tree{"namespace": "shop", "name": value}, "spec", "claimRef")
	case "reclaim":
		return obj.With(value, "spec", "persistentVolumeReclaimPolicy")
	case "whenDeleted", "whenScaled":
		return obj.With(value, "spec", "persistentVolumeClaimRetentionPolicy", name).With(int64(2), "spec", "replicas").
			With([]any{resource.Tree{"metadata": resource.Tree{"name": "data"}}}, "spec", "volumeClaimTemplates")
	case "finalizer":
		return obj.With([]any{value}, "metadata", "finalizers")
	case "terminating":
		return obj.With("2020-01-01T00:00:00Z", "metadata", "deletionTimestamp")
	case "group":
		return obj.With(value, "spec", "group")
	case "account":
		return obj.WithAnnotation("kubernetes.io/service-account.uid", value)
	}
	return obj
}

func (w *world) plan(obj *resource.Object, words []string) {
	r := &w.request
	if r.Belongs(obj) {
		r.Live = append(r.Live, obj)
	}
	for _, word := range words {
		switch word {
		case "delete", "orphan":
			r.Changes = append(r.Changes, guard.Change{Action: guard.Action(word), Live: obj})
		case "replace":
			r.Changes = append(r.Changes, guard.Change{Action: guard.Replace, Live: obj, Target: obj})
		case "fallback":
			r.Changes = append(r.Changes, guard.Change{Action: guard.ReplaceIfRejected, Live: obj, Target: obj})
		case "scale":
			r.Changes = append(r.Changes, guard.Change{Action: guard.Update, Live: obj, Target: obj.With(int64(1), "spec", "replicas")})
		case "record=own":
			r.Record = append(r.Record, obj.Key())
		}
		if slices.Contains([]string{"input", "replace", "fallback", "scale"}, word) {
			r.Input = append(r.Input, obj)
		}
	}
}

func (w *world) Kinds() map[resource.GroupKind]bool {
	kinds := map[resource.GroupKind]bool{}
	for kind, info := range types {
		if w.down[info.apiVersion] == nil {
			kinds[resource.Ref{APIVersion: info.apiVersion, Kind: kind}.Key().GroupKind] = info.namespaced
		}
	}
	return kinds
}

func (w *world) Down() map[string]error { return w.down }

func (w *world) List(_ context.Context, query guard.Query) ([]*resource.Object, map[string]error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queries = append(w.queries, query)
	if err := w.failures[query.Kind.Kind]; err != nil {
		failures := map[string]error{"": err}
		for _, namespace := range query.Namespaces {
			failures[namespace] = err
		}
		return nil, failures
	}
	var found []*resource.Object
	for _, obj := range w.objects {
		if obj.GroupKind() != query.Kind || query.Namespaces != nil && !slices.Contains(query.Namespaces, obj.Namespace()) {
			continue
		}
		if !query.Whole {
			obj = obj.Without("spec").Without("status")
		}
		found = append(found, obj)
	}
	return found, nil
}

func (w *world) check(t *testing.T) *guard.Report {
	t.Helper()
	report, err := guard.Check(t.Context(), w, w.request)
	require.NoError(t, err)
	return report
}

// summary gives a verdict as its dangers, then "after:name", "stays", "release:name" and "-name" for a loss.
func summary(verdict *guard.Verdict) string {
	if verdict == nil {
		return ""
	}
	var words []string
	if verdict.Refusal != nil {
		for _, danger := range verdict.Refusal.Dangers {
			words = append(words, strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%T", danger), "*guard."), "Error"))
		}
	}
	for _, key := range verdict.After {
		words = append(words, "after:"+key.Name)
	}
	if verdict.Stay != nil {
		words = append(words, "stays")
	}
	for _, release := range verdict.Releases {
		words = append(words, "release:"+release.Resource.Name)
	}
	for _, loss := range verdict.Losses {
		words = append(words, "-"+loss.Resource.Name)
	}
	return strings.Join(words, " ")
}
