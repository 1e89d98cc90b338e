package charts

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestADeleteLeavesTheDataOfHooks(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deployFiles(h, web("web:1"),
		hook{name: "data", events: "pre-install"}.as("PersistentVolumeClaim", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"),
		hook{name: "password", events: "pre-install"}.as("Secret", "stringData: {password: canary}"),
		hook{name: "${NS}-hook", events: "pre-install"}.as("Namespace", ""),
		hook{name: "seed", events: "pre-install"}.job(),
		hook{name: "backup", events: "pre-delete"}.job(),
	).OK()

	said := h.Davit("delete", "-a", "shop", "-y").OK().Stdout

	assert.Contains(t, said, "it is a hook that may hold data")
	assert.Contains(t, said, "delete hooks, which davit does not run: job/backup")
	for _, name := range []string{"pvc/data", "secret/password", "namespace/" + h.Namespace + "-hook"} {
		assert.Empty(t, h.Get(name).String("metadata", "deletionTimestamp"), name)
	}
	assert.Empty(t, h.Names("jobs,deployments"))
	assert.False(t, h.Exists("configmap/shop"))
}

func TestCRDsThatPredateTheAppAreNeitherNarrowedNorDeleted(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	helm := helmOf(t, h, "helm")
	chartWith := func(fields string) {
		definition := strings.Replace(crd("Widget", "widgets"), "{type: object}", "{type: object, properties: {"+fields+"}}", 1)
		writeChart(h, map[string]string{"crds/widget.yaml": definition, "templates/db.yaml": generatedPassword})
	}
	name := "crd/widgets." + h.Namespace + ".example.com"
	fields := func() any {
		return h.Get(name).Field("spec", "versions", "0", "schema", "openAPIV3Schema", "properties")
	}
	const a, b, c = "a: {type: string},", "b: {type: string},", "c: {type: string},"
	chartWith(a + b)
	helm.run(h, "install", "shop", "shop").OK()

	chartWith(a)
	installed, takenOver := h.NewNamespace(), h.NewNamespace()
	helm.run(h, "install", "shop", "shop", "-n", takenOver, "--skip-crds").OK()
	for _, namespace := range []string{installed, takenOver} {
		assert.Contains(t, helm.deploy(h, "-n", namespace).OK().Stdout, "although the chart's differs")
		h.Davit("delete", "-a", "shop", "-n", namespace, "-y").OK()
		assert.Len(t, fields(), 2)
	}

	chartWith(a + b)
	helm.deploy(h).OK()
	requireNoop(t, h, func(h *harness.Env) *harness.Command { return helm.deploy(h) })
	chartWith(a + b + c)
	helm.deploy(h).OK()
	h.Davit("delete", "-a", "shop", "-y").OK()
	assert.Len(t, fields(), 3)
	assert.Empty(t, h.Get(name).String("metadata", "deletionTimestamp"))
}
