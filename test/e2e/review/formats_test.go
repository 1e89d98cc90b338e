package review

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/report"
	"github.com/davit-deploy/davit/test/harness"
)

// reviewedApp returns a manifest whose revisions differ in a plain value, a secret and an image.
// Its Secret always changes, by a nonce.
func reviewedApp(h *harness.Env, revision int, more ...string) string {
	return h.Manifest(append(more,
		fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: "%d"}}`, revision),
		fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: db, annotations: {kapp.k14s.io/nonce: ""}}, stringData: {user: canary-user, password: canary-%d}}`, revision),
		reviewedDeployment(fmt.Sprintf("web:%d", revision)),
	)...)
}

func reviewedDeployment(image string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "example.invalid/` + image + `"}]}}}}`
}

func reviewedConfigMap(name string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `}, data: {key: value}}`
}

func previewAs(h *harness.Env, format, manifest string, flags ...string) string {
	return h.Davit(append([]string{"deploy", "-a", "app", "-f", manifest, "--diff-run", "-o", format}, flags...)...).OK().Stdout
}

// decodePlan also holds the text against the documented schema.
func decodePlan(t *testing.T, h *harness.Env, text string) harness.Object {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(h.Repo("docs/plan.schema.json"))
	require.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	require.NoError(t, err)
	require.NoError(t, schema.Validate(value))
	return h.JSON(text)
}

// plannedChanges returns a plan's changes by "op Kind/name".
func plannedChanges(plan harness.Object) map[string]harness.Object {
	changes := map[string]harness.Object{}
	for _, item := range plan.Field("changes").([]any) {
		change := harness.Object(item.(map[string]any))
		changes[change.String("op")+" "+change.String("kind")+"/"+change.String("name")] = change
	}
	return changes
}

func assertNoReviewCanary(t *testing.T, text string) {
	t.Helper()
	assert.NotContains(t, text, "canary")
	assert.NotContains(t, text, base64.StdEncoding.EncodeToString([]byte("canary")))
}

func TestPlanDocumentsAreMaskedAndRepeatable(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const masks = `{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, diffMaskRules: [{path: [spec], resourceMatchers: [{apiVersionKindMatcher: {apiVersion: v1, kind: Service}}]}]}`
	service := func(key string) string {
		return `{apiVersion: v1, kind: Service, metadata: {name: hidden}, spec: {ports: [{port: 80}], selector: {` + key + `: x}}}`
	}
	const generated = `{apiVersion: v1, kind: ConfigMap, metadata: {generateName: once-}}`
	first := reviewedApp(h, 1, masks, service("canary-a"), `{apiVersion: v1, kind: Secret, metadata: {name: old}, stringData: {key: canary-old}}`)
	second := reviewedApp(h, 2, masks, service("canary-b"), generated)
	check := func(args ...string) {
		for _, format := range report.Formats {
			p := h.Proxy()
			args := slices.Concat(args, []string{"-a", "app", "--diff-run", "--explain", "-c", "-o", format})
			result := p.Davit(args...).OK()
			assertNoReviewCanary(t, result.Output())
			assert.Contains(t, result.Stdout, "settings")
			assert.Contains(t, result.Stderr, "Op:")
			assert.NotContains(t, result.Stdout, "Op:")
			assert.Empty(t, p.Requests(harness.Writes))
			assert.Equal(t, result.Stdout, p.Davit(append(args, "--tty")...).OK().Stdout, format)
		}
	}

	check("deploy", "-f", second)
	h.Davit("deploy", "-a", "app", "-f", first, "-y").OK()
	check("deploy", "-f", second)
	check("delete")
	for _, format := range report.Formats {
		secret := map[bool]string{true: base64.StdEncoding.EncodeToString([]byte("canary-2")), false: "canary-2"}[format == "yaml" || format == "json"]
		assert.Contains(t, previewAs(h, format, second, "--diff-mask=false"), secret, format)
	}
}

func TestPlanOfADeployIsThatOfItsDryRun(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	manifest := reviewedApp(h, 1)
	preview := previewAs(h, "json", manifest)

	assert.Equal(t, preview, h.Davit("deploy", "-a", "app", "-f", manifest, "-o", "json", "-y").OK().Stdout)
	assert.NotEqual(t, plannedChanges(h.JSON(preview))["create Secret/db"].Field("object", "metadata", "labels"), h.Get("secret/db").Field("metadata", "labels"))
}

func TestYAMLPlanPipesIntoKubectlButNotItsMaskedSecrets(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	manifest := reviewedApp(h, 1)
	stream := previewAs(h, "yaml", manifest)

	assert.Equal(t, "configmap/settings\nsecret/db\ndeployment.apps/web\n", h.Kubectl("apply", "--dry-run=client", "-o", "name", "-f", "-").Stdin(stream).OK().Stdout)
	assert.Contains(t, h.Kubectl("create", "-f", "-").Stdin(stream).Exits(1).Stderr, "base64")
	assert.False(t, h.Exists("secret/db"))

	other := harness.New(t)
	args := []string{"deploy", "-a", "app", "-f", manifest, "--diff-run", "--diff-changes-yaml"}
	classic := other.Davit(args...).OK().Stdout
	assert.Contains(t, classic, "stringData:")
	assertNoReviewCanary(t, classic)
	assert.Equal(t, classic, other.Davit(args...).OK().Stdout)
	assert.Contains(t, other.Davit(append(args, "--diff-mask=false")...).OK().Stdout, "password: canary-1")
}

func TestJSONPlan(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	elsewhere := h.NewNamespace()
	const service = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: %d}]}}`
	h.Davit("deploy", "-a", "app", "-y", "-f", reviewedApp(h, 1, reviewedConfigMap("old"), reviewedConfigMap("same"), fmt.Sprintf(service, 80))).OK()

	plan := decodePlan(t, h, previewAs(h, "json", reviewedApp(h, 2, reviewedConfigMap("new, namespace: "+elsewhere), reviewedConfigMap("same"), fmt.Sprintf(service, 81))))

	changes := plannedChanges(plan)
	assert.Len(t, changes, 6)
	assert.JSONEq(t, `{"create": 1, "update": 4, "delete": 1, "exists": 0, "unready": 0, "unchanged": 1}`, plan.String("summary"))
	assert.Equal(t, []any{h.Namespace, elsewhere}, plan.Field("usedNamespaces"))
	assert.Equal(t, elsewhere, changes["create ConfigMap/new"].String("namespace"))
	assert.Equal(t, h.Get("configmap/old").String("metadata", "uid"), changes["delete ConfigMap/old"].String("uid"))
	assert.JSONEq(t, `[{"path": "data.level", "before": "1", "after": "2"}]`, changes["update ConfigMap/settings"].String("fields"))
	assert.Equal(t, h.Get("service/web").String("spec", "clusterIP"), changes["update Service/web"].String("object", "spec", "clusterIP"))
	secret := changes["update Secret/db"]
	assert.Equal(t, "data.password", secret.String("fields", "0", "path"))
	assert.NotEqual(t, secret.String("fields", "0", "before"), secret.String("fields", "0", "after"))
	assert.NotContains(t, secret.String("fields"), "data.user")
	assert.Nil(t, secret.Field("object", "stringData"))

	removal := decodePlan(t, h, h.Davit("delete", "-a", "app", "--diff-run", "-o", "json").OK().Stdout)
	assert.Equal(t, "delete", removal.String("command"))
	assert.Len(t, plannedChanges(removal), 6)
	assert.Equal(t, "[]", removal.String("usedNamespaces"))
	assert.Equal(t, "[]", decodePlan(t, h, h.Davit("delete", "-a", "absent", "-o", "json").OK().Stdout).String("changes"))
}

func TestJSONPlanTellsUnreadyFromChanged(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	manifest := h.Manifest(reviewedDeployment("missing:1"))
	h.Davit("deploy", "-a", "app", "-f", manifest, "-y", "--wait=false").OK()

	result := h.Davit("deploy", "-a", "app", "-f", manifest, "--diff-run", "--diff-exit-status", "-o", "json").Exits(3)

	plan := decodePlan(t, h, result.Stdout)
	assert.Contains(t, result.Stderr, "Exiting after diffing with pending changes")
	assert.Equal(t, "[]", plan.String("changes"))
	assert.Equal(t, "1", plan.String("summary", "unready"))
	assert.Equal(t, "web", plan.String("unready", "0", "name"))
	assert.NotEmpty(t, plan.String("unready", "0", "message"))
}

func TestMarkdownPlanPutsDestructiveChangesFirst(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const replaced = `{apiVersion: v1, kind: ConfigMap, metadata: {name: swapped, annotations: {kapp.k14s.io/update-strategy: always-replace}}, data: {key: %s}}`
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk, annotations: {davit.dev/allow-data-loss: ""}},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	h.Davit("deploy", "-a", "app", "-y", "--wait=false", "-f", reviewedApp(h, 1, claim, reviewedConfigMap("old"), fmt.Sprintf(replaced, "a"))).OK()

	comment := previewAs(h, "markdown", reviewedApp(h, 2, reviewedConfigMap("new"), fmt.Sprintf(replaced, "b")))

	head, diffs, found := strings.Cut(comment, "#### Changes")
	require.True(t, found)
	assert.Contains(t, head, "| 1 | 4 | 2 | 0 | 0 | 0 |")
	assert.Contains(t, head, "- **replace** `configmap/swapped (v1)")
	assert.Contains(t, head, "- **delete** `configmap/old (v1)")
	assert.Contains(t, head, "- **delete** `persistentvolumeclaim/disk (v1)")
	assert.NotContains(t, head, "`configmap/new")
	assert.Less(t, strings.Index(diffs, "configmap/old"), strings.Index(diffs, "configmap/new"))
	assert.Equal(t, 7, strings.Count(diffs, "<details>"))
	assert.Contains(t, diffs, "-   level: \"1\"\n+   level: \"2\"\n")
}

func TestUnknownPlanFormatIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	p := harness.New(t).Proxy()

	result := p.Davit("deploy", "-a", "app", "-f", reviewedApp(p.Env, 1), "-y", "-o", "xml").Exits(1)

	assert.Contains(t, result.Stderr, "markdown")
	assert.Empty(t, p.Requests(harness.Writes))
}
