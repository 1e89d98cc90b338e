package clusters

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

const takeOver = "--dangerous-override-ownership-of-existing-resources"

func TestAForeignConfigMapWithTheAppsNameHasAWayForward(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Kubectl("create", "configmap", "app", "--from-literal=a=b").OK()
	foreign := h.Get("configmap/app").String()
	input := h.Manifest(settings("a"))
	assert.Contains(t, deploy(h, input).Exits(1).Stderr, "KAPP_FQ_CONFIGMAP_NAMES=true")

	deploy(h, input).Env("KAPP_FQ_CONFIGMAP_NAMES=true").OK()
	preview(h, input).Exits(2)
	h.Davit("delete", "-a", "app", "-y").OK()
	assert.Equal(t, foreign, h.Get("configmap/app").String())
}

func TestADamagedOrLostRecordHasAWayForward(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	input := h.Manifest(web)
	deploy(h, h.Manifest(web, settings("dropped"))).OK()
	uid := h.Get("deployment/web").String("metadata", "uid")

	h.Kubectl("patch", "configmap/app", "-p", `{"data": {"spec": "{"}}`).OK()
	assert.Contains(t, deploy(h, input).Exits(1).Stderr, "kubectl delete configmap -n "+h.Namespace+" app")
	h.Kubectl("delete", "configmap/app").OK()
	said := deploy(h, input).Exits(1).Stderr
	assert.Contains(t, said, takeOver)
	oldApp := regexp.MustCompile(`label:[\w./]+=\d+`).FindString(said)
	require.NotEmpty(t, oldApp)

	deploy(h, input, takeOver).OK()
	preview(h, input).Exits(2)
	assert.Equal(t, uid, h.Get("deployment/web").String("metadata", "uid"))
	assert.Contains(t, column(rows(t, h, "inspect", "-a", oldApp), "name"), "settings")
}
