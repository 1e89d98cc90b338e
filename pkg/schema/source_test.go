package schema_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/schema"
	"github.com/davit-deploy/davit/test/sample"
)

// server publishes the kind Widget, whose spec has one field besides a size. That field is also its ETag.
type server struct {
	field               string
	err                 error
	requests, downloads int
}

func (s *server) Server() string { return "https://cluster.invalid" }

func (s *server) OpenAPI(_ context.Context, apiVersion, knownETag string) ([]byte, string, error) {
	s.requests++
	if s.err != nil || knownETag == s.field {
		return nil, knownETag, s.err
	}
	s.downloads++
	group, version := resource.SplitAPIVersion(apiVersion)
	return fmt.Appendf(nil, `{"components": {"schemas": {
  "Widget": {"x-kubernetes-group-version-kind": [{"group": %q, "version": %q, "kind": "Widget"}],
    "properties": {"apiVersion": {}, "kind": {}, "spec": {"allOf": [{"$ref": "#/components/schemas/Spec"}]}}},
  "Spec": {"properties": {%q: {"type": "string"}, "size": {"$ref": "#/components/schemas/Quantity"}}},
  "Quantity": {"type": "string"}}}}`, group, version, s.field), s.field, nil
}

func check(t *testing.T, s *server, dir, apiVersion, field string) string {
	t.Helper()
	obj := sample.Object(t, fmt.Sprintf("{apiVersion: %s, kind: Widget, spec: {size: 1, %s: a}}", apiVersion, field))
	source := schema.NewSource(s, dir)
	source.Load(t.Context(), obj)
	problems, err := source.Check(t.Context(), obj)
	require.NoError(t, err)
	return summary(problems)
}

func TestTheCachePassesABuiltInKindAndOnlyTheServerFaultsIt(t *testing.T) {
	s := &server{field: "color"}
	dir := t.TempDir()
	assert.Empty(t, check(t, s, dir, "apps/v1", "color"))
	assert.Empty(t, check(t, s, dir, "apps/v1", "color"))
	assert.Equal(t, &server{field: "color", requests: 1, downloads: 1}, s)

	assert.Equal(t, "spec.colors(color)", check(t, s, dir, "apps/v1", "colors"))
	assert.Equal(t, &server{field: "color", requests: 2, downloads: 1}, s)

	s.field = "colors"
	assert.Empty(t, check(t, s, dir, "apps/v1", "colors"))
}

func TestACustomKindIsAlwaysConfirmed(t *testing.T) {
	s := &server{field: "color"}
	dir := t.TempDir()
	assert.Empty(t, check(t, s, dir, "example.com/v1", "color"))
	s.field = "colors"
	assert.Equal(t, "spec.color(colors)", check(t, s, dir, "example.com/v1", "color"))
}

func TestAnUnusableCacheIsPassedOver(t *testing.T) {
	s := &server{field: "color"}
	dir := t.TempDir()
	check(t, s, dir, "apps/v1", "color")
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	require.Len(t, files, 1)
	require.NoError(t, os.Truncate(files[0], 40))

	for _, unusable := range []string{dir, files[0], ""} {
		assert.Equal(t, "spec.colr(color)", check(t, s, unusable, "apps/v1", "colr"))
	}
	assert.Equal(t, 4, s.downloads)
}

func TestAFailedRequestIsReported(t *testing.T) {
	s := &server{err: errors.New("forbidden")}
	problems, err := schema.NewSource(s, "").Check(t.Context(), sample.Object(t, "{apiVersion: v1, kind: Widget, any: 1}"))
	assert.Empty(t, problems)
	assert.ErrorIs(t, err, s.err)
}
