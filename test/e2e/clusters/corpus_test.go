package clusters

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

// No load balancer gives the shop's Service an address.
const withoutLoadBalancer = `
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
waitRules:
- supportsObservedGeneration: false
  ytt:
    funcContractV1:
      resource.star: |
        def is_done(resource):
          return {"done": True, "successful": True, "message": ""}
        end
  resourceMatchers: [{apiVersionKindMatcher: {apiVersion: v1, kind: Service}}]`

// deleteWhole deletes the app, and checks that nothing has its label any more.
func deleteWhole(t *testing.T, h *harness.Env) {
	t.Helper()
	label := strings.TrimSpace(h.Davit("label", "-a", "app").OK().Stdout)
	h.Davit("delete", "-a", "app", "-y").OK()
	assert.Empty(t, rows(t, h, "inspect", "-a", "label:"+label))
	assert.Equal(t, []string{"configmap/kube-root-ca.crt"}, h.Names("configmaps"))
}

// handOver has kapp take an app from davit and give it back, and then davit take one that kapp made.
// Jobs are left out: these delete themselves, so that every deploy creates them.
func handOver(t *testing.T, input string, flags ...string) {
	t.Helper()
	h := harness.New(t)
	lasting := append([]string{"--filter", `{"not": {"resource": {"kinds": ["Job"]}}}`}, flags...)
	byKapp := func() { kapp(h, "deploy", append([]string{"-f", input}, lasting...)...).OK() }
	h.PeerKapp("version").OK()

	deploy(h, input, flags...).OK()
	label := strings.TrimSpace(h.Davit("label", "-a", "app").OK().Stdout)
	h.Eventually("the Jobs have gone", func() bool {
		return !h.Exists("jobs", "-A", "-l", label) && !h.Exists("pods", "-A", "-l", label+",job-name")
	})
	before := identities(h)
	byKapp()
	assert.Equal(t, before, identities(h))
	preview(h, input, lasting...).Exits(2)
	kapp(h, "delete").OK()

	byKapp()
	preview(h, input, lasting...).Exits(2)
	deleteWhole(t, h)
}

func TestOnlineBoutique(t *testing.T) {
	t.Parallel()
	input := beside(t, "corpus/online-boutique.yaml")
	h := harness.New(t)
	config := []string{"-f", h.Manifest(withoutLoadBalancer)}
	deploy(h, input, config...).OK()
	preview(h, input, config...).Exits(2)
	deleteWhole(t, h)
	t.Run("handover", func(t *testing.T) { handOver(t, input, config...) })
}

func TestIngressNginx(t *testing.T) {
	t.Parallel()
	input := beside(t, "corpus/ingress-nginx.yaml")
	h := harness.New(t)
	deploy(h, input).OK()
	preview(h, input, "--filter", `{"not": {"resource": {"kinds": ["Job"]}}}`).Exits(2)
	deleteWhole(t, h)
	t.Run("handover", func(t *testing.T) { handOver(t, input) })
}

func TestKubePrometheus(t *testing.T) {
	t.Parallel()
	old, next := beside(t, "corpus/kube-prometheus-v0.15.0"), beside(t, "corpus/kube-prometheus-v0.18.0")
	h := harness.New(t)
	deploy(h, old).OK()
	preview(h, old).Exits(2)
	preview(h, next).Exits(3)
	deploy(h, next).OK()
	preview(h, next).Exits(2)
	deleteWhole(t, h)
	t.Run("handover", func(t *testing.T) {
		if os.Getenv("DAVIT_TEST_CORPUS") == "" {
			t.Skip("DAVIT_TEST_CORPUS is not set")
		}
		handOver(t, old)
	})
}
