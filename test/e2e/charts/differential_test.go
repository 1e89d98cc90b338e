package charts

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/harness"
)

// journal lists the objects that a tool wrote, in their order, as the API server received them.
type journal struct {
	*harness.Proxy
	mu      sync.Mutex
	written []string
}

func newJournal(h *harness.Env) *journal {
	j := &journal{Proxy: h.Proxy()}
	j.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body, _ := io.ReadAll(r.Body) // a cut body is no object
		r.Body = io.NopCloser(bytes.NewReader(body))
		if r.Method != http.MethodDelete && !r.URL.Query().Has("dryRun") {
			j.add(r.URL.Path, body)
		}
		next.ServeHTTP(w, r)
	}, harness.Writes)
	return j
}

func (j *journal) add(path string, body []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	obj, err := resource.ParseObject(body)
	switch {
	case strings.Contains(path, "/deployments"):
		j.written = append(j.written, "the app")
	case err == nil && obj.HasAnnotation(resource.AnnotationHelmHook):
		j.written = append(j.written, obj.Kind()+" "+obj.Name())
	}
}

// take returns what was written since the last call.
func (j *journal) take() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	written := j.written
	j.written = nil
	return written
}

const everyEvent = "pre-install,post-install,pre-upgrade,post-upgrade"

var hookedChart = map[string]string{
	"values.yaml":        "{image: 'web:1', script: 'true'}",
	"templates/web.yaml": web("{{ .Values.image }}"),
	"templates/a.yaml": strings.Join([]string{
		hook{name: "tenth", events: "pre-install,pre-upgrade", weight: "10"}.job(),
		hook{name: "shared", events: everyEvent, policy: "before-hook-creation,hook-succeeded", podSpec: "serviceAccountName: shared,"}.job(),
		hook{name: "seed", events: "post-install", weight: "heavy"}.job(),
		hook{name: "twice", events: "pre-install", weight: "9", policy: "hook-succeeded"}.job(),
		hook{name: "goodbye", events: "pre-delete"}.job(),
	}, "\n---\n"),
	"templates/b.yaml": strings.Join([]string{
		hook{name: "shared", events: everyEvent, policy: "before-hook-creation,hook-succeeded"}.as("ServiceAccount", ""),
		hook{name: "zero", events: "pre-install, pre-upgrade", weight: "-1"}.as("ConfigMap", ""),
		hook{name: "twice", events: "pre-upgrade", weight: "9", policy: "hook-failed,hook-succeeded", script: "{{ .Values.script }}"}.job(),
		hook{name: "announce", events: "post-upgrade"}.job(),
		hook{name: "check", events: "test"}.job(),
	}, "\n---\n"),
}

func TestHooksRunAsUnderHelm(t *testing.T) {
	eachHelm(t, func(t *testing.T, h *harness.Env, helm helm) {
		writeChart(h, hookedChart)
		peerNamespace := h.NewNamespace()
		peer := newJournal(h)
		ours := newJournal(h)
		hooksIn := func(namespace string) []string {
			names := h.Names("jobs,serviceaccounts,configmaps", "-n", namespace)
			return slices.DeleteFunc(names, func(name string) bool {
				return !slices.Contains([]string{"tenth", "shared", "seed", "twice", "goodbye", "zero", "announce", "check"}, name[strings.Index(name, "/")+1:])
			})
		}
		for _, step := range []struct {
			name, set    string
			code, writes int
		}{
			{name: "install", set: "image=web:1", writes: 9},
			{name: "upgrade", set: "image=web:2", writes: 9},
			{name: "failed upgrade", set: "image=web:3,script=exit 1", code: 1, writes: 4},
			{name: "upgrade after a failure", set: "image=web:3", writes: 9},
		} {
			byHelm := helm.run(peer.Env, "upgrade", "--install", "shop", "shop", "-n", peerNamespace, "--set", step.set).Start()
			helm.deploy(ours.Env, "--set", step.set).Exits(step.code)
			require.Equal(t, step.code, byHelm.Wait().Code, step.name)

			want := peer.take()
			require.Len(t, want, step.writes, step.name)
			assert.Equal(t, want, ours.take(), step.name)
			assert.Equal(t, hooksIn(peerNamespace), hooksIn(h.Namespace), "what the delete policies leave after the %s", step.name)
		}
	})
}
