package review

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func database(name, size, spec string) string {
	claims := "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: " + size + "}}}}],"
	return workload("StatefulSet", name, "", spec+claims, "image: example.invalid/db")
}

func TestClaimsStayExactlyWhenThePlanSaysSo(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const deleting = "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete},"
	h.Davit("deploy", "-a", "app", "-y", "--wait=false", "-f", h.Manifest(database("db", "1Gi", ""), database("cache", "1Gi", deleting))).OK()
	h.Eventually("both claims are made", func() bool { return len(h.Names("persistentvolumeclaims")) == 2 })

	summary := h.Davit("delete", "-a", "app", "-y", "-o", "summary").OK().Stdout

	assert.Contains(t, summary, "its claims stay, with their data: data-db-*")
	assert.NotContains(t, summary, "data-cache-*")
	h.Eventually("the cache's claim has gone", func() bool { return !h.Exists("pvc/data-cache-0") })
	assert.True(t, h.Exists("pvc/data-db-0"))
}

func TestEveryFormOpensWithARejection(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Davit("deploy", "-a", "app", "-y", "--wait=false", "-f", h.Manifest(database("db", "1Gi", ""), reviewedConfigMap("old"))).OK()
	next := h.Manifest(database("db", "2Gi", ""))

	for _, format := range []string{"summary", "markdown", "html"} {
		assert.Regexp(t, `(?s)(\n|<p>)This plan will be refused, because the server would reject statefulset/db\. Destroys 1 resource\.`+
			`.*will be rejected: spec.volumeClaimTemplates cannot be changed.*configmap/old`, previewAs(h, format, next), format)
	}
	changes := plannedChanges(decodePlan(t, h, previewAs(h, "json", next)))
	assert.Equal(t, "spec.volumeClaimTemplates cannot be changed", changes["update StatefulSet/db"].String("consequences", "rejection"))
	assert.Contains(t, h.Davit("deploy", "-a", "app", "-y", "-f", next).Exits(1).Stderr, "Nothing was changed")
}
