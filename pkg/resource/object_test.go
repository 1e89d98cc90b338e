package resource_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
)

func parse(t testing.TB, text string) *resource.Object {
	t.Helper()
	obj, err := resource.ParseObject([]byte(text))
	require.NoError(t, err)
	return obj
}

const web = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web","namespace":"default"}}`

func TestDescriptions(t *testing.T) {
	obj := parse(t, web)
	assert.Equal(t, "deployment/web (apps/v1) namespace: default", obj.String())
	assert.Equal(t, "Deployment.apps", obj.GroupKind().String())
	assert.Equal(t, "v1;default/apps/Deployment/web;apps/v1", obj.Identity())
	assert.Equal(t, obj.Key(), obj.Ref().Key())
	assert.Equal(t, "namespace/shop-* (v1) cluster", parse(t, `{"apiVersion":"v1","kind":"Namespace","metadata":{"generateName":"shop-"}}`).String())
}

func TestAssociationIsTheOneKappWrites(t *testing.T) {
	key := resource.Key{GroupKind: resource.ConfigMap, Namespace: "default", Name: "new"}
	assert.Equal(t, "v1.b1fec7df247a2602591fdceec900495b", key.Association())
}

func TestOnlyAnObjectWithItsOwnIdentityWasWritten(t *testing.T) {
	obj := parse(t, web)
	assert.True(t, obj.Transient())

	obj = obj.WithAnnotation(resource.AnnotationIdentity, obj.Identity())
	apiVersion, written := obj.With("apps/v2", "apiVersion").WrittenAs()
	assert.True(t, written)
	assert.Equal(t, "apps/v1", apiVersion)
	assert.True(t, obj.With("ReplicaSet", "kind").Transient())
}

func TestMetadata(t *testing.T) {
	obj := parse(t, `{"metadata":{"creationTimestamp":"2030-01-01T12:00:00Z","deletionTimestamp":"now","finalizers":["a"],
		"labels":{"empty":""},"ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"p","uid":"1"}],
		"annotations":{"rule.b":"3","rule":"1","rules":"other","rule.a":"2"}}}`)
	assert.Equal(t, time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), obj.CreatedAt())
	assert.True(t, obj.Terminating())
	assert.Equal(t, []string{"a"}, obj.Finalizers())
	assert.Equal(t, []resource.Owner{{APIVersion: "v1", Kind: "Pod", Name: "p", UID: "1"}}, obj.Owners())
	assert.True(t, obj.HasLabel(resource.Label{Key: "empty"}))
	assert.False(t, obj.HasLabel(resource.Label{Key: "absent"}))
	assert.Equal(t, []resource.Annotation{{Name: "rule", Value: "1"}, {Name: "rule.a", Value: "2"}, {Name: "rule.b", Value: "3"}}, obj.AnnotationFamily("rule"))
}

func TestEditsLeaveTheOriginalAlone(t *testing.T) {
	obj := parse(t, web)
	edited := obj.With("api", "metadata", "name").Without("metadata", "namespace").WithAnnotation(resource.AnnotationOriginal, "{}")
	assert.Equal(t, "deployment/api (apps/v1) cluster", edited.String())
	assert.Equal(t, resource.Tree{}, edited.WithoutBookkeeping().Annotations())
	assert.True(t, edited.HasAnnotation(resource.AnnotationOriginal))
	assert.JSONEq(t, web, string(resource.JSON(obj.Tree())))
}

func TestCustom(t *testing.T) {
	for group, want := range map[string]bool{
		"": false, "apps": false, "networking.k8s.io": false, "rbac.authorization.k8s.io": false,
		"networking": true, "gateway.networking.k8s.io": true, "example.test": true,
	} {
		assert.Equal(t, want, resource.GroupKind{Group: group}.Custom(), group)
	}
}

func TestRefsSortByNamespaceThenName(t *testing.T) {
	assert.Negative(t, resource.Ref{Name: "z"}.Compare(resource.Ref{Namespace: "a", Name: "a"}))
	assert.Negative(t, resource.Ref{Name: "a", Kind: "Z"}.Compare(resource.Ref{Name: "b", Kind: "A"}))
}

type pathLength struct{}

func (pathLength) Line(path resource.Path) int { return len(path) }

func TestOrigin(t *testing.T) {
	origin := resource.Origin{File: "a.yml", Line: 9}
	assert.Empty(t, resource.Origin{}.String())
	assert.Equal(t, "a.yml:9", origin.At(resource.NewPath("a", "b")).String())
	origin.Locator = pathLength{}
	assert.Equal(t, "a.yml:2", resource.New(nil, origin).With("x", "kind").Origin().At(resource.NewPath("a", "b")).String())
}
