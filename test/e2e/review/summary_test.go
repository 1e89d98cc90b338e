package review

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

// bindClaim makes a bound claim as an operator would.
func bindClaim(t *testing.T, h *harness.Env, namespace, name string) {
	t.Helper()
	const storage = `accessModes: [ReadWriteOnce]`
	_, err := h.Cluster.Do(t.Context(), http.MethodPost, "/api/v1/persistentvolumes", fmt.Sprintf(
		`{metadata: {name: %s-%s}, spec: {capacity: {storage: 1Gi}, %s, hostPath: {path: /data}, claimRef: {namespace: %[1]s, name: %[2]s}}}`, namespace, name, storage))
	require.NoError(t, err)
	_, err = h.Cluster.Do(t.Context(), http.MethodPost, "/api/v1/namespaces/"+namespace+"/persistentvolumeclaims",
		fmt.Sprintf(`{metadata: {name: %s}, spec: {volumeName: %s-%[1]s, %[3]s, resources: {requests: {storage: 1Gi}}}}`, name, namespace, storage))
	require.NoError(t, err)
	h.Eventually("the claim is bound", func() bool { return h.Get("pvc/"+name, "-n", namespace).String("status", "phase") == "Bound" })
}

// workload takes more fields for its metadata, its spec and its container.
func workload(kind, name, metadata, spec, container string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s, %s}, spec: {selector: {matchLabels: {app: %[2]s}}, %[4]s
  template: {metadata: {labels: {app: %[2]s}}, spec: {terminationGracePeriodSeconds: 0, containers: [{name: web, %[5]s}]}}}}`, kind, name, metadata, spec, container)
}

func TestEveryFormOpensWithTheConsequences(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	app := func(revision int, verbs string) string {
		documents := []string{
			workload("Deployment", "web", "", "replicas: 2,", fmt.Sprintf(`image: "example.invalid/web:%d", env: [{name: MODE, value: m%[1]d}]`, revision)),
			workload("Deployment", "reader", "", "", `image: example.invalid/reader, envFrom: [{secretRef: {name: db}}]`),
			fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: canary-%d}}`, revision),
			`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: ops}, rules: [{apiGroups: [""], resources: [pods], verbs: [` + verbs + `]}]}`,
		}
		for i := range 5 {
			documents = append(documents, reviewedConfigMap(fmt.Sprintf("item-%d, labels: {version: v%d}", i, revision)))
		}
		return h.Manifest(documents...)
	}
	h.Davit("deploy", "-a", "app", "-y", "-f", app(1, "get, watch")).OK()
	next := app(2, "delete, get")

	for _, format := range []string{"summary", "markdown", "html"} {
		text := previewAs(h, format, next)
		opening, _, _ := strings.Cut(strings.ReplaceAll(text, "-&gt;", "->"), "<details")
		for _, want := range []string{
			h.Cluster.Server + " (context: sandbox)", "Nothing is destroyed or replaced", "image 1 -> 2", "containers[web].env[MODE] m1 -> m2", "restarts 2 Pods",
			"may now delete pods", "may no longer watch pods", "5 configmaps", "only the label version", "1 Pod of deployment/reader", "kapp.k14s.io/versioned",
		} {
			assert.Contains(t, opening, want, format)
		}
		assertNoReviewCanary(t, text)
	}
	bothStreams := h.Davit("deploy", "-a", "app", "-f", next, "--diff-run", "-o", "summary").OK().Output()
	assert.Equal(t, 1, strings.Count(bothStreams, "Masked values change in secret/db"))
	assert.Contains(t, previewAs(h, "yaml", next), "# Planned for cluster "+h.Cluster.Server+" (context: sandbox)")

	plan := decodePlan(t, h, previewAs(h, "json", next))
	changes := plannedChanges(plan)
	assert.Equal(t, "sandbox", plan.String("cluster", "context"))
	assert.Equal(t, "spec.template.spec.containers[web].env[MODE].value", changes["update Deployment/web"].String("namedFields", "0", "path"))
	assert.Equal(t, "spec.template.spec.containers[0].env[0].value", changes["update Deployment/web"].String("fields", "0", "path"))
	assert.Equal(t, "reader", changes["update Secret/db"].String("consequences", "stalePods", "0", "workload", "name"))

	requests := func(flags ...string) int {
		p := h.Proxy()
		assert.Contains(t, p.Davit(append([]string{"deploy", "-a", "app", "-f", next, "--diff-run"}, flags...)...).OK().Output(), "1 Pod of deployment/reader")
		return len(p.Requests())
	}
	requests() // fills the cache of schemas
	assert.LessOrEqual(t, requests("-o", "summary"), requests())
	assert.NotContains(t, h.DavitAsKapp("deploy", "-a", "app", "-f", next, "--diff-run").OK().Output(), "reader")
}

func TestPodsRestartExactlyWhenThePlanSaysSo(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const one, two = "image: example.invalid/web:1", "image: example.invalid/web:2"
	const replaced = "annotations: {kapp.k14s.io/update-strategy: always-replace}"
	reads := func(name string) string { return one + ", envFrom: [{configMapRef: {name: " + name + "}}]" }
	// Each has the fields of the metadata, the spec and the container, before and after.
	type fields [3]string
	workloads := []struct {
		kind, name    string
		before, after fields
		restarts      int
	}{
		{"Deployment", "image", fields{"", "replicas: 2,", one}, fields{"", "replicas: 2,", two}, 2},
		{"Deployment", "recreate", fields{"", "strategy: {type: Recreate},", one}, fields{"", "strategy: {type: Recreate},", two}, 1},
		{"Deployment", "label", fields{"", "", one}, fields{"labels: {a: b}", "minReadySeconds: 1,", one}, 0},
		{"Deployment", "scaled", fields{"", "replicas: 1,", one}, fields{"", "replicas: 2,", one}, 0},
		{"Deployment", "default-spelt", fields{"", "", one}, fields{"labels: {a: b}", "", one + ", imagePullPolicy: IfNotPresent"}, 0},
		{"Deployment", "default-dropped", fields{"", "", one + ", imagePullPolicy: IfNotPresent"}, fields{"labels: {a: b}", "", one}, 0},
		{"Deployment", "policy-dropped", fields{"", "", one + ", imagePullPolicy: Always"}, fields{"", "", one}, 1},
		{"Deployment", "quantity", fields{"", "", one + ", resources: {limits: {cpu: 1000m}}"}, fields{"labels: {a: b}", "", one + ", resources: {limits: {cpu: 1}}"}, 0},
		{"Deployment", "paused", fields{"", "", one}, fields{"annotations: {kapp.k14s.io/disable-wait: ''}", "paused: true,", two}, 0},
		{"Deployment", "replaced", fields{replaced, "", one}, fields{replaced, "minReadySeconds: 1,", one}, 1},
		{"Deployment", "plain-config", fields{"", "", reads("plain")}, fields{"", "", reads("plain")}, 0},
		{"Deployment", "versioned-config", fields{"", "", reads("versioned")}, fields{"", "", reads("versioned")}, 1},
		{"DaemonSet", "daemon", fields{"", "", one}, fields{"", "", two}, 1},
		{"StatefulSet", "single", fields{"", "", one}, fields{"", "", two}, 1},
		{"StatefulSet", "partition", fields{"", "replicas: 3,", one}, fields{"", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}},", two}, 1},
		{"StatefulSet", "on-delete", fields{"", "", one}, fields{"annotations: {kapp.k14s.io/disable-wait: ''}", "updateStrategy: {type: OnDelete},", two}, 0},
		{"StatefulSet", "taken-over", fields{replaced, "", one}, fields{replaced, "podManagementPolicy: Parallel,", one}, 0},
	}
	manifest := func(revision int) string {
		documents := []string{
			fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {a: r%d}}`, revision),
			fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: versioned, annotations: {kapp.k14s.io/versioned: ""}}, data: {a: r%d}}`, revision),
		}
		for _, w := range workloads {
			f := []fields{w.before, w.after}[revision]
			documents = append(documents, workload(w.kind, w.name, f[0], f[1], f[2]))
		}
		return h.Manifest(documents...)
	}
	running := func() map[string][]string {
		uids := map[string][]string{}
		for _, pod := range h.List("/api/v1/namespaces/" + h.Namespace + "/pods") {
			if name := pod.String("metadata", "labels", "app"); pod.String("metadata", "deletionTimestamp") == "" {
				uids[name] = append(uids[name], pod.String("metadata", "uid"))
			}
		}
		return uids
	}
	h.Davit("deploy", "-a", "app", "-y", "-f", manifest(0)).OK()
	before := running()

	changes := plannedChanges(decodePlan(t, h, h.Davit("deploy", "-a", "app", "-y", "-f", manifest(1), "-o", "json").OK().Stdout))

	gone := func(now map[string][]string, name string) int {
		return len(slices.DeleteFunc(slices.Clone(before[name]), func(uid string) bool { return slices.Contains(now[name], uid) }))
	}
	// The garbage collector takes a replaced Deployment's Pods in its own time.
	h.Eventually("the replaced Pod has gone", func() bool { return gone(running(), "replaced") > 0 })
	after := running()
	for _, w := range workloads {
		require.NotEmpty(t, before[w.name], w.name)
		planned, _ := strconv.Atoi(changes["update "+w.kind+"/"+w.name].String("consequences", "pods", "restarted"))
		assert.Equal(t, w.restarts, gone(after, w.name), "%s on the cluster", w.name)
		assert.Equal(t, w.restarts, planned, "%s in the plan", w.name)
	}
	assert.Equal(t, "plain-config", changes["update ConfigMap/plain"].String("consequences", "stalePods", "0", "workload", "name"))
}

func widgetCRD(h *harness.Env, size string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.%s.example.com},
  spec: {group: %[1]s.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: %s}}}}}]}}`, h.Namespace, size)
}

func TestDryRunRunsThePreflightChecksThatOnlyRead(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Davit("deploy", "-a", "app", "-y", "-f", h.Manifest(widgetCRD(h, "string"))).OK()
	p := h.Proxy()

	result := p.Davit("deploy", "-a", "app", "-f", h.Manifest(widgetCRD(h, "integer")), "--diff-run", "--preflight", "CRDUpgradeSafety,PermissionValidation").Exits(1)

	assert.Contains(t, result.Stderr, `running preflight check "CRDUpgradeSafety"`)
	assert.Contains(t, result.Stdout, "PermissionValidation is about the account that deploys")
	assert.Empty(t, p.Requests(harness.Method(http.MethodPost)))
}

func TestGroupPreviewBuildsOnEarlierApps(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	later := h.Namespace + "-later"
	definitions := widgetCRD(h, "string") + "\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + later + "}}"
	widget := fmt.Sprintf(`{apiVersion: %s.example.com/v1, kind: Widget, metadata: {name: one, namespace: %s}, size: large}`, h.Namespace, later)
	h.File("apps/1/app.yaml", definitions)
	h.File("apps/2/app.yaml", widget)
	h.File("reversed/1/app.yaml", widget)
	h.File("reversed/2/app.yaml", definitions)
	p := h.Proxy()

	assert.Regexp(t, later+` +one +Widget +- +create`, p.Davit("app-group", "deploy", "-g", "g", "-d", "apps", "--diff-run").OK().Stdout)
	assert.Contains(t, p.Davit("app-group", "deploy", "-g", "g", "-d", "reversed", "--diff-run").Exits(1).Stderr, "Expected to find kind")
	assert.Empty(t, p.Requests(harness.Writes))
	assert.Contains(t, h.Davit("app-group", "deploy", "-g", "g", "-d", "apps", "--diff-run", "--server-check").OK().Stdout, "1 unchecked")
}
