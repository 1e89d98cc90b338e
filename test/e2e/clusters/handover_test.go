package clusters

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

const blog = "test/e2e/clusters/testdata/blog.yaml"

// The sum is the one that kapp stores for this object.
func TestKappFindsItsOwnFingerprint(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	crd := widgets("Namespaced", `spec: {type: object, properties: {same: {type: integer}, big: {type: integer, default: 2000000}, f: {type: number, default: 0.5},
      l: {type: array, items: {type: integer}, default: [3000000]}}}`)
	deploy(h, h.Manifest(crd, `
apiVersion: ${NS}.example.test/v1
kind: Widget
metadata: {name: one, annotations: {kapp.k14s.io/update-strategy: always-replace}}
spec: {same: 5000000, pruned: 7000000, pruned2: {a: [8000000, 1.5, 12]}}`)).OK()
	assert.Equal(t, "a6a987fa36788fec32e94735449aa59c", h.Get("widgets."+h.Namespace+".example.test", "one").String("metadata", "annotations", "kapp.k14s.io/original-diff-md5"))
}

func TestVersionedDataWithoutAStoredInputHasNothingThatKappWouldRemove(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	versioned := func(data string) string {
		return h.Manifest(`{apiVersion: v1, kind: ConfigMap, metadata: {name: large, annotations: {kapp.k14s.io/versioned: ""}}, data: {text: `+strings.Repeat("x", 300_000)+data+`}}`,
			`{apiVersion: v1, kind: Secret, metadata: {name: key, annotations: {kapp.k14s.io/versioned: "", kapp.k14s.io/disable-original: ""}}, stringData: {a: b`+data+`}}`)
	}
	deploy(h, versioned(", more: data")).OK()
	assert.NotContains(t, h.Get("configmap/large-ver-1").String("metadata")+h.Get("secret/key-ver-1").String("metadata"), "davit.dev/")
	preview(h, versioned(", more: data")).Exits(2)
	assert.Contains(t, deploy(h, versioned("")).OK().Stdout, "2 create, 0 delete, 0 update")
}

func kapp(h *harness.Env, command string, flags ...string) *harness.Command {
	if command == "deploy" || command == "delete" {
		flags = append(flags, "-y", "--wait-check-interval=100ms")
	}
	return h.PeerKapp(append([]string{command, "-a", "app"}, flags...)...)
}

// identities tells whether anything was created, deleted, restarted or moved to another port.
func identities(h *harness.Env) []string {
	label := strings.TrimSpace(h.Davit("label", "-a", "app").OK().Stdout)
	return strings.Fields(h.Kubectl("get", "-A", "-l", label, "all,configmaps,secrets,persistentvolumeclaims,controllerrevisions", "-o",
		`jsonpath={range .items[*]}{.kind}/{.metadata.name}/{.metadata.uid}/{.spec.ports[0].nodePort} {end}`).OK().Stdout)
}

func TestHandoverWithKapp(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"kapp", "davit"} {
		t.Run(first+" first", func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			input := h.Repo(blog)
			byKapp := kapp(h, "deploy", "-f", input)
			if first == "kapp" {
				byKapp.OK()
			} else {
				deploy(h, input).OK()
			}
			before := identities(h)
			preview(h, input).Exits(2)
			assert.Regexp(t, `0 create, 0 delete`, kapp(h, "deploy", "-f", input).OK().Stdout)
			preview(h, input).Exits(2)
			assert.Equal(t, before, identities(h))

			changed := h.Manifest(strings.Replace(read(t, input), "level: info", "level: debug", 1))
			deploy(h, changed).OK()
			assert.Regexp(t, `0 create, 0 delete`, kapp(h, "deploy", "-f", changed).OK().Stdout)
			assert.Contains(t, h.PeerKapp("ls").OK().Stdout, "true")
			assert.Contains(t, kapp(h, "inspect").OK().Stdout, "settings-ver-2")
			kapp(h, "delete").OK()
			h.Eventually("the inventory goes with the record", func() bool { return len(h.Names("configmaps")) == 1 })
		})
	}
}
