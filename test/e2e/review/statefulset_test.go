package review

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func database(size string) string {
	claims := "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: " + size + "}}}}],"
	return workload("StatefulSet", "db", "", claims, "image: example.invalid/db")
}

func TestEveryFormOpensWithARejection(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Davit("deploy", "-a", "app", "-y", "--wait=false", "-f", h.Manifest(database("1Gi"), reviewedConfigMap("old"))).OK()
	next := h.Manifest(database("2Gi"))

	for _, format := range []string{"summary", "markdown", "html"} {
		assert.Regexp(t, `(?s)(\n|<p>)This plan will be refused, because the server would reject statefulset/db\. Destroys 1 resource\.`+
			`.*will be rejected: spec.volumeClaimTemplates cannot be changed.*configmap/old`, previewAs(h, format, next), format)
	}
	changes := plannedChanges(decodePlan(t, h, previewAs(h, "json", next)))
	assert.Equal(t, "spec.volumeClaimTemplates cannot be changed", changes["update StatefulSet/db"].String("consequences", "rejection"))
	assert.Contains(t, h.Davit("deploy", "-a", "app", "-y", "-f", next).Exits(1).Stderr, "Nothing was changed")
}
