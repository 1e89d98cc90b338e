package history

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func database(image string) string {
	return workload("StatefulSet", "db", "image: '"+image+"'") + "\n  serviceName: db"
}

func TestGoodBadRollback(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	good := []string{web("web:1"), database("db:1"), login("first-canary"), settings("one"), configMap("pruned"), job("migrate-1", "one")}
	deploy(h, good).OK()
	healthy := runningPods(h)
	deploy(h, []string{web("web:1"), database("db:1"), login("second-canary"), settings("two"), claim, job("migrate-2", "two")}).OK()
	bad := []string{web("missing:3"), database("missing:3"), login("second-canary"), settings("three"), claim, job("migrate-2", "two")}
	deploy(h, bad, giveUp).Exits(1)
	h.Davit("status", "-a", "app").Exits(3)

	assert.Contains(t, rollback(h, "--diff-run").OK().Stdout, "Revision 2 (succeeded)", "the default is the last good one")
	assert.Equal(t, "missing:3", image(h, "deployment/web"))
	output := rollback(h, "--to", "1", "-m", "Back to the start", "-c").OK().Output()

	assert.Equal(t, "web:1", image(h, "deployment/web"))
	assert.Equal(t, healthy, runningPods(h))
	assert.Equal(t, "db:1", h.Get("pod/db-0").String("spec", "containers", "0", "image"))
	assert.Equal(t, "one", h.Get("configmap/settings").String("data", "value"))
	assert.True(t, h.Exists("configmap/pruned"))
	assert.Equal(t, "second-canary", password(t, h))
	assert.Contains(t, output, "the live ones stay as they are in secret/login")
	assert.True(t, h.Exists("persistentvolumeclaim/data"))
	assert.Contains(t, output, "Keeping persistentvolumeclaim/data")
	assert.Empty(t, h.Names("jobs"))
	assert.Contains(t, output, "Not running job/migrate-1")
	assert.NotContains(t, output, "canary")
	h.Davit("status", "-a", "app").OK()

	latest := revisions(t, h)[3]
	assert.Equal(t, []string{"succeeded", "1", "Back to the start"}, []string{latest.String("result"), latest.String("rollbackTo"), latest.String("message")})
	rollback(h, "--to", "1", "--diff-run", "--diff-exit-status").Exits(2)
}

func TestARollbackNeedsAGoodRevision(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	assert.Contains(t, rollback(h).Exits(1).Stderr, "does not exist")
	deploy(h, []string{job("migrate", "exit 1")}).Exits(1)
	deploy(h, []string{settings("one")}).OK()
	assert.Contains(t, rollback(h).Exits(1).Stderr, "no successful revision before its latest. To go back to revision 1 (failed) all the same, pass --to 1")
	assert.Contains(t, rollback(h, "--to", "5").Exits(1).Stderr, "There is no revision 5")
}

func TestAMaskedValueThatIsGoneHasToBeSupplied(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	good := []string{login("first-canary"), settings("one")}
	deploy(h, good).OK()
	deploy(h, []string{settings("two")}).OK()

	p := h.Proxy()
	assert.Regexp(t, `secret/login .*: stringData.password`, rollback(p.Env).Exits(1).Stderr)
	assert.Empty(t, p.Requests(harness.Writes))

	rollback(h, "-f", h.Manifest(login("first-canary"), settings("ignored"))).OK()
	assert.Equal(t, "first-canary", password(t, h))
	requireNoChanges(h, good)
}

func TestMaskedValuesAreFoundByName(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const rule = `{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, diffMaskRules: [{resourceMatchers: [{allMatcher: {}}],
      path: [spec, template, spec, containers, {allIndexes: true}, env, {allIndexes: true}, value]}]}`
	good := []string{rule, workload("Deployment", "web", "image: web, env: [{name: TOKEN, value: token-canary}]")}
	deploy(h, good).OK()
	deploy(h, []string{rule, workload("Deployment", "web", "image: web, env: [{name: OTHER, value: other-canary}, {name: TOKEN, value: token-canary}]")}).OK()

	assert.NotContains(t, rollback(h, "-c").OK().Output()+storedText(t, h), "canary")
	requireNoChanges(h, good)
}

func TestARollbackPointsAtTheVersionThatExists(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	release := func(value, image string) []string {
		return []string{
			`{apiVersion: v1, kind: Secret, metadata: {name: key, annotations: {kapp.k14s.io/versioned: ""}}, stringData: {value: ` + value + `}}`,
			workload("Deployment", "web", "image: '"+image+"', envFrom: [{secretRef: {name: key}}]"),
		}
	}
	reference := func() string {
		return h.Get("deployment/web").String("spec", "template", "spec", "containers", "0", "envFrom", "0", "secretRef", "name")
	}
	versions := func() []string { return h.Names("secrets", "-l", "kapp.k14s.io/app") }
	deploy(h, release("one", "web:1")).OK()
	healthy := runningPods(h)
	deploy(h, release("two", "missing:2"), giveUp).Exits(1)

	rollback(h).OK()
	assert.Equal(t, "key-ver-1", reference())
	assert.Equal(t, healthy, runningPods(h))
	requireNoChanges(h, release("one", "web:1"))
	h.Davit("status", "-a", "app").OK()

	deploy(h, release("two", "web:2")).OK()
	assert.Equal(t, "key-ver-2", reference())
	assert.Equal(t, []string{"secret/key-ver-1", "secret/key-ver-2"}, versions())
}

func widgets(properties string) string {
	return `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: "widgets.${NS}.example.test"}
spec:
  group: ${NS}.example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {
    status: {type: object, x-kubernetes-preserve-unknown-fields: true}, spec: {type: object, properties: {` + properties + `}}}}}}]`
}

func TestARollbackKeepsWhatHoldsData(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, []string{settings("one"), widgets("size: {type: integer}")}).OK()
	deploy(h, []string{settings("two"), widgets("size: {type: integer}, colour: {type: string}"), `{apiVersion: v1, kind: Namespace, metadata: {name: "${NS}-new"}}`}).OK()

	output := rollback(h).OK().Stdout
	assert.Equal(t, "one", h.Get("configmap/settings").String("data", "value"))
	assert.Contains(t, h.Get("crd/widgets."+h.Namespace+".example.test").String("spec"), "colour")
	assert.Equal(t, "Active", h.Get("namespace/"+h.Namespace+"-new").String("status", "phase"))
	assert.Equal(t, 2, strings.Count(output, "Keeping "))
}

func TestARollbackRunsNoJobAgain(t *testing.T) {
	t.Parallel()
	for command, stays := range map[string]bool{"two": true, "exit 1": false} {
		h := harness.New(t)
		deploy(h, []string{settings("one"), job("migrate", "one")}).OK()
		deploy(h, []string{settings("two"), job("migrate", command)}).Run()
		later := uid(h, "job/migrate")

		rollback(h).OK()
		if assert.Equal(t, stays, h.Exists("job/migrate"), command) && stays {
			assert.Equal(t, later, uid(h, "job/migrate"))
		}
		h.Davit("status", "-a", "app").OK()
	}
}

func TestARollbackUsesItsRevisionsConfig(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	labelled := func(team string) string {
		return `{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, additionalLabels: {team: ` + team + `}}`
	}
	deploy(h, []string{settings("one"), labelled("red")}).OK()
	deploy(h, []string{configMap("patched")}, "--patch").OK()
	deploy(h, []string{settings("one"), labelled("blue")}).OK()

	rollback(h).OK()
	assert.Equal(t, "red", h.Get("configmap/settings").String("metadata", "labels", "team"))
	assert.True(t, h.Exists("configmap/patched"), "a partial revision is the whole app as that run left it")
}

func TestARollbackIsAReviewablePlan(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, []string{settings("one")}).OK()
	deploy(h, []string{settings("two")}).OK()
	reviewed := h.File("plan.json", rollback(h, "--diff-run", "-o", "json").OK().Stdout)

	assert.Contains(t, h.Davit("rollback", "-a", "app").Stdin("n\n").Exits(1).Stderr, "Stopped")
	rollback(h, "--expect-plan", reviewed, "--server-check", "--explain").OK()
	assert.Equal(t, "one", h.Get("configmap/settings").String("data", "value"))
}

func TestRollbackOnFailurePutsBackWhatTheRunChanged(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	good := []string{web("web:1"), database("db:1"), login("first-canary"), settings("one"), configMap("kept")}
	deploy(h, good).OK()
	healthy := runningPods(h)
	untouched := h.Get("configmap/kept").String("metadata", "resourceVersion")

	bad := []string{web("missing:2"), database("missing:2"), login("second-canary"), settings("two"), configMap("kept"), configMap("added"), claim}
	result := deploy(h, bad, "--rollback-on-failure", giveUp).Exits(1)
	assert.Regexp(t, `(?s)being rolled back.*missing:2.*applying`, result.Stdout)
	assert.Contains(t, result.Stderr, "The deploy was rolled back")
	assert.NotContains(t, result.Output()+storedText(t, h), "canary")

	assert.Equal(t, "first-canary", password(t, h))
	assert.Equal(t, healthy, runningPods(h))
	assert.Equal(t, "db:1", h.Get("pod/db-0").String("spec", "containers", "0", "image"))
	assert.False(t, h.Exists("configmap/added"))
	assert.True(t, h.Exists("persistentvolumeclaim/data"))
	assert.Equal(t, untouched, h.Get("configmap/kept").String("metadata", "resourceVersion"))
	assert.Equal(t, []string{"succeeded", "failed", "succeeded"}, column(revisions(t, h), "result"))
	assert.Len(t, h.Names("configmaps", "-l", "kapp.k14s.io/is-app-change"), 2, "it is one change, under one lock")
	h.Davit("status", "-a", "app").OK()
	requireNoChanges(h, append(slices.Clone(good), claim))
}

func TestRollbackOnFailureRestoresWhatWasPrunedOrEditedByHand(t *testing.T) {
	t.Parallel()
	for _, app := range []string{"app", "label:team=shop"} {
		h := harness.New(t)
		deploy(h, []string{login("first-canary"), settings("one")}, "-a", app).OK()
		h.Kubectl("patch", "configmap/settings", "-p", `{"data": {"value": "fixed by hand"}}`).OK()

		deploy(h, []string{settings("two"), job("migrate", "exit 1")}, "-a", app, "--prune=first", "--rollback-on-failure").Exits(1)
		assert.Equal(t, "first-canary", password(t, h))
		assert.Equal(t, "fixed by hand", h.Get("configmap/settings").String("data", "value"))
		assert.False(t, h.Exists("job/migrate"))
	}
}

func TestEditsThatARollbackRestoredAreStillDrift(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	good := []string{settings("one"), configMap("deleted")}
	deploy(h, good).OK()
	h.Kubectl("patch", "configmap/settings", "-p", `{"data": {"value": "fixed by hand"}}`).OK()
	h.Kubectl("delete", "configmap/deleted").OK()
	before := h.Davit("status", "-a", "app", "-o", "json").Exits(3).Stdout
	drift := func(document string) []any {
		var status struct{ Apps []struct{ Drift []any } }
		require.NoError(t, json.Unmarshal([]byte(document), &status))
		return status.Apps[0].Drift
	}

	deploy(h, append(slices.Clone(good), job("migrate", "exit 1")), "--rollback-on-failure").Exits(1)
	assert.Len(t, drift(before), 2)
	assert.ElementsMatch(t, drift(before), drift(h.Davit("status", "-a", "app", "-o", "json").Exits(3).Stdout))
	deploy(h, good).OK()
	h.Davit("status", "-a", "app").OK()
}

func TestARollbackNamesTheMaskedValuesThatItKeepsAndRemoves(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, []string{login("first-canary, user: same")}).OK()
	deploy(h, []string{login("second-canary, user: same, token: later-canary")}).OK()

	output := rollback(h).OK().Stdout
	assert.Contains(t, output, "Not restoring stringData.password of secret/login")
	assert.Contains(t, output, "Removing stringData.token of secret/login")
	assert.Equal(t, "second-canary", password(t, h))
	assert.Contains(t, rollback(h, "--diff-run", "-f", h.Manifest(login("a, user: same, token: b"))).OK().Stdout, "itself a rollback")
}

func TestMaskedManifestsCannotBeDeployed(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const rule = `{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, diffMaskRules: [{resourceMatchers: [{allMatcher: {}}], path: [data, value]}]}`
	deploy(h, []string{rule, settings("canary")}).OK()
	masked := h.File("masked.yaml", h.Davit("history", "-a", "app", "1", "-o", "yaml").OK().Stdout)

	assert.Regexp(t, `configmap/settings.*masked.yaml:\d+.* placeholder`, h.Davit("deploy", "-a", "app", "-y", "-f", masked).Exits(1).Stderr)
	assert.Equal(t, "canary", h.Get("configmap/settings").String("data", "value"))
}

func TestRevisionsGiveWayToTheAppsOwnSecrets(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Kubectl("create", "quota", "room", "--hard=secrets=1").OK()
	h.Kubectl("wait", "quota/room", "--for=jsonpath={.status.hard.secrets}=1").OK()
	deploy(h, []string{settings("one")}).OK()
	require.Len(t, storedSecrets(h, h.Namespace), 1)

	assert.Contains(t, deploy(h, []string{settings("one"), login("first-canary")}).OK().Output(), "the revisions give way")
	assert.Equal(t, "first-canary", password(t, h))
	deploy(h, []string{settings("two"), login("first-canary")}).OK()
}

func TestAFailedFirstDeployIsLeftForInspection(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	result := deploy(h, []string{settings("one"), job("migrate", "exit 1")}, "--rollback-on-failure").Exits(1)
	assert.Contains(t, result.Stdout, "left for inspection")
	require.True(t, h.Exists("job/migrate"))
}

func TestAFailedDeployOfAWorkloadFromAnotherAppIsPutBackInPlace(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, []string{web("web:1")}, "-a", "former").OK()
	deploy(h, []string{web("web:1")}, "--dangerous-override-ownership-of-existing-resources").OK()
	before := uid(h, "deployment/web")

	failure := deploy(h, []string{web("missing")}, "--rollback-on-failure", "--wait-image-timeout=1s").Exits(1).Stderr
	assert.Contains(t, failure, "The deploy was rolled back")
	assert.Equal(t, "web:1", image(h, "deployment/web"))
	assert.Equal(t, before, uid(h, "deployment/web"))
	requireNoChanges(h, []string{web("web:1")})
	assert.Contains(t, rollback(h, "--to=1", "--diff-run", "-o=summary").OK().Stdout, "Plan to roll back app 'app'")
}

func TestARollbackGoesBackToBeforeARepeatedDeploy(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	target := func() string { return rollback(h, "--diff-run").OK().Stdout }
	release := func(password string) []string {
		return []string{settings("two"), configMap("expires"), login(password)}
	}
	deploy(h, []string{settings("one"), login("first")}).OK()
	deploy(h, release("first")).OK()
	deploy(h, release("second")).OK()
	assert.Contains(t, target(), "Going back to: Revision 2", "a new masked value is no repeat")

	h.Kubectl("delete", "configmap/expires").OK()
	deploy(h, release("second")).OK()
	assert.Contains(t, target(), "Going back to: Revision 2")

	deploy(h, []string{settings("three"), configMap("expires"), login("second")}).OK()
	for range 2 {
		h.Kubectl("delete", "configmap/expires").OK()
		deploy(h, []string{settings("three"), configMap("expires"), login("second")}).OK()
	}
	assert.Contains(t, rollback(h).OK().Stdout, "Revision 7 only repeated revision 5")
	assert.Equal(t, "two", h.Get("configmap/settings").String("data", "value"))
}

func TestARollbackAfterAFailedRepeatKeepsTheInput(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, []string{settings("one")}).OK()
	deploy(h, []string{settings("two")}).OK()
	h.Kubectl("delete", "configmap/settings").OK()
	p := h.Proxy()
	p.Inject(harness.Status(403), harness.Method("POST"), harness.Path("/configmaps"), func(r harness.Request) bool {
		return strings.Contains(r.Body, `"name":"settings"`)
	})
	deploy(p.Env, []string{settings("two")}).Exits(1)

	rollback(h).OK()
	assert.Equal(t, "two", h.Get("configmap/settings").String("data", "value"))
}
