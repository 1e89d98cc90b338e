package charts

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/test/harness"
)

func uid(h *harness.Env, name string) string { return h.Get(name).String("metadata", "uid") }

func TestUnchangedHooksAreANoopOnceTheyAreGone(t *testing.T) {
	t.Parallel()
	for _, app := range []string{"shop", "label:shop=${NS}"} {
		h := harness.New(t)
		file := h.Manifest(web("web:1"),
			hook{name: "seed", events: "post-install", spec: "ttlSecondsAfterFinished: 1,"}.job(),
			hook{name: "migrate", events: "pre-install,pre-upgrade", spec: "ttlSecondsAfterFinished: 0,"}.job(),
			hook{name: "backup", events: "pre-upgrade", script: "exit 1"}.job(),
			hook{name: "by-hand", events: "post-install,post-upgrade"}.job(),
		)
		run := func(h *harness.Env) *harness.Command {
			return h.Davit("deploy", "-a", strings.ReplaceAll(app, "${NS}", h.Namespace), "-y", "-f", file)
		}
		run(h).OK()
		h.Kubectl("delete", "job/by-hand").OK()
		h.Eventually("the hooks are gone", func() bool { return len(h.Names("jobs")) == 0 })
		requireNoop(t, h, run)
	}
}

func TestAChangeInAHookAloneRunsTheHooks(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	run := func(script, password, seed string) string {
		return deployFiles(h, web("web:1"),
			hook{name: "login", events: "pre-upgrade", policy: "hook-succeeded"}.as("Secret", "stringData: {password: "+password+"}"),
			hook{name: "migrate", events: "pre-upgrade", policy: "hook-succeeded", script: script}.job(),
			hook{name: "seed", events: "pre-install"}.as("Secret", "stringData: {key: "+seed+"}"),
		).OK().Stdout
	}
	const ran = "create job/migrate"
	assert.NotContains(t, run("a", "canary-1", "first"), ran)
	assert.Contains(t, run("b", "canary-1", "first"), ran)
	assert.Contains(t, run("b", "canary-2", "first"), ran)
	assert.NotContains(t, run("b", "canary-2", "second"), ran, "an upgrade has no use for an install hook")
	assert.Equal(t, "Zmlyc3Q=", h.Get("secret/seed").String("data", "key"))
	assert.False(t, h.Exists("secret/login"))
}

func TestAFailedInstallIsTakenUpWhereItStopped(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.AppendLog("reset", "the schema is locked\n")
	run := func(reset, announce string) *harness.Command {
		return deployFiles(h, web("web:1"), "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}",
			hook{name: "reset", events: "pre-install", policy: "hook-failed", script: reset}.job(),
			hook{name: "seed", events: "pre-install"}.job(),
			hook{name: "announce", events: "post-install", policy: "hook-succeeded", script: announce}.job(),
			hook{name: "backup", events: "pre-upgrade"}.job(),
		)
	}
	assert.Contains(t, run("exit 1", "exit 1").Exits(1).Output(), "the schema is locked")
	assert.Empty(t, h.Names("jobs,deployments"))
	assert.False(t, h.Exists("configmap/settings"))

	run("true", "exit 1").Exits(1)
	seeded := uid(h, "job/seed")
	failed := uid(h, "job/announce")
	run("true", "exit 1").Exits(1)
	assert.NotEqual(t, failed, uid(h, "job/announce"), "a hook that failed runs again, although nothing changed")

	run("true", "true").OK()
	assert.Equal(t, []string{"job.batch/reset", "job.batch/seed"}, h.Names("jobs"))
	assert.Equal(t, seeded, uid(h, "job/seed"), "a pre-install hook must not run against the live app")
	assert.Contains(t, run("true", "true").OK().Stdout, "0 create, 0 delete, 0 update")
}

func TestAKilledRunsHooksAreMadeGood(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	announce := hook{name: "announce", events: "post-upgrade"}.job()
	deployFiles(h, web("web:1"), announce).OK()
	proxy := h.Proxy()
	proxy.Inject(harness.KillBefore, harness.Writes, harness.Path("/jobs"))
	require.Equal(t, -1, deployFiles(proxy.Env, web("web:2"), announce).Run().Code)

	plan := h.Davit("deploy", "-a", "shop", "--diff-run", "-f", h.Manifest(web("web:2"), announce)).OK().Stdout
	assert.Contains(t, plan, "1 create, 0 delete, 0 update")
}

func TestPostHooksDoNotWaitForReadiness(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	gated := strings.Replace(web("web:1"), "spec: {containers", "spec: {schedulingGates: [{name: example.com/schema}], containers", 1)
	run := deployFiles(h, gated, hook{name: "migrate", events: "post-install"}.job()).Start()
	h.Eventually("the hook has completed", func() bool {
		return h.Exists("job/migrate") && h.Get("job/migrate").String("status", "succeeded") == "1" && h.Exists("pods", "-l", "app=web")
	})
	h.Kubectl("patch", h.Names("pods", "-l", "app=web")[0], "--type=merge", "-p", `{"spec":{"schedulingGates":null}}`).OK()
	assert.Equal(t, 0, run.Wait().Code)
}

func TestHooksAreAwaitedToTheirEnd(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	file := h.Manifest(web("web:1"), hook{name: "probe", events: "pre-install"}.as("Pod", "spec: {restartPolicy: Never, containers: [{name: probe, image: tool}]}"))
	run := h.Davit("deploy", "-a", "shop", "-y", "--wait=false", "-f", file).Start()
	h.Eventually("the Pod runs", func() bool { return h.Exists("pod/probe") && h.Get("pod/probe").String("status", "phase") == "Running" })
	assert.False(t, h.Exists("deployment/web"))

	h.Kubectl("patch", "pod/probe", "--subresource=status", "--type=merge", "-p", `{"status":{"phase":"Succeeded"}}`).OK()
	assert.Equal(t, 0, run.Wait().Code)
	assert.True(t, h.Exists("deployment/web"))
}

func TestHooksLoseNoData(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	claim := hook{name: "data", events: everyEvent}.as("PersistentVolumeClaim", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
	onlyOnce := hook{name: "password", events: "pre-install"}.as("Secret", "")
	deployFiles(h, web("web:1"), claim, onlyOnce, hook{name: "migrate-1", events: "pre-install,pre-upgrade"}.job()).OK()
	before := uid(h, "pvc/data")

	next := []string{web("web:2"), claim, hook{name: "migrate-2", events: "pre-install,pre-upgrade"}.job()}
	assert.Contains(t, deployFiles(h, next...).OK().Stdout, "Keeping secret/password")

	assert.Equal(t, before, uid(h, "pvc/data"))
	assert.True(t, h.Exists("secret/password"))
	assert.Equal(t, []string{"job.batch/migrate-2"}, h.Names("jobs"))
	requireNoop(t, h, func(h *harness.Env) *harness.Command { return deployFiles(h, next...) })
	h.Davit("delete", "-a", "shop", "-y", "--dangerous-allow-data-loss").OK()
	assert.Empty(t, h.Names("jobs,secrets,pvc"))
}

func TestPreHooksGetWhatTheirPodsNeed(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	documents := []string{
		hook{name: "a", events: "pre-install", podSpec: "serviceAccountName: later-hook,"}.job(),
		hook{name: "b", events: "pre-install", podSpec: "serviceAccountName: ordinary,"}.job(),
		hook{name: "later-hook", events: "pre-install", weight: "1"}.as("ServiceAccount", ""),
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: ordinary}}",
		hook{name: "both", events: "pre-install", policy: "hook-succeeded"}.as("ConfigMap", ""),
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: both}}",
	}
	deployFiles(h, documents...).OK()
	assert.Len(t, h.Names("jobs"), 2)
	assert.True(t, h.Exists("configmap/both"))
	requireNoop(t, h, func(h *harness.Env) *harness.Command { return deployFiles(h, documents...) })
}

func TestAHookThatStaysIsPutBack(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	documents := []string{web("web:1"), hook{name: "settings", events: "pre-install,pre-upgrade"}.as("ConfigMap", "data: {a: b}")}
	deployFiles(h, documents...).OK()
	h.Kubectl("delete", "configmap/settings").OK()
	deployFiles(h, documents...).OK()
	assert.Equal(t, "b", h.Get("configmap/settings").String("data", "a"))
}

func TestAReviewedPlanWithHooksIsApplied(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	both := hook{name: "both", events: everyEvent}.job()
	deployFiles(h, web("web:1"), both).OK()
	next := h.Manifest(web("web:2"), both, hook{name: "goodbye", events: "pre-delete"}.job())
	before := uid(h, "job/both")

	reviewed := h.Davit("deploy", "-a", "shop", "-f", next, "--diff-run", "--server-check", "--explain", "-o", "json").OK().Stdout
	assert.Contains(t, reviewed, "it is a Helm pre-delete hook")
	assert.Equal(t, before, uid(h, "job/both"))
	h.Davit("deploy", "-a", "shop", "-f", next, "-y", "--expect-plan", h.File("plan.json", reviewed)).OK()
	assert.NotEqual(t, before, uid(h, "job/both"))
	assert.False(t, h.Exists("job/goodbye"))
}

func TestSkipHooksLeavesThemAlone(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deployFiles(h, web("web:1"), hook{name: "migrate", events: everyEvent}.job()).OK()
	client, err := deploy.Connect(cluster.Options{Kubeconfig: h.Kubeconfig})
	require.NoError(t, err)
	changed := hook{name: "migrate", events: everyEvent, script: "other"}
	added := hook{name: "added", events: everyEvent}
	request := deploy.Request{App: deploy.App{Name: "shop"}, Files: []string{h.Manifest(web("web:2"), changed.job(), added.job())}}
	request.SkipHooks = true

	p, err := client.Plan(t.Context(), request)

	require.NoError(t, err)
	require.Len(t, p.Changes, 1)
	assert.Equal(t, "web", p.Changes[0].Object().Name())
}

func TestARollbackRunsNoHook(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	release := func(image, check string) string {
		return h.Manifest(web(image),
			hook{name: "migrate", events: "pre-install,pre-upgrade", script: image}.job(),
			hook{name: "check", events: "post-upgrade", script: check}.job())
	}
	h.Davit("deploy", "-a", "shop", "-y", "-f", release("web:1", "true")).OK()
	h.Davit("deploy", "-a", "shop", "-y", "-f", release("web:2", "true")).OK()
	image := func() string {
		return h.Get("deployment/web").String("spec", "template", "spec", "containers", "0", "image")
	}
	migration := uid(h, "job/migrate")

	h.Davit("rollback", "-a", "shop", "-y").OK()
	assert.Equal(t, "web:1", image())
	assert.Equal(t, migration, uid(h, "job/migrate"))

	h.Davit("deploy", "-a", "shop", "-y", "--rollback-on-failure", "-f", release("web:3", "exit 1")).Exits(1)
	assert.Equal(t, "web:1", image())
	assert.Contains(t, h.Get("job/migrate").String("spec", "template"), "web:3")
}

func TestAKeptHookJobKeepsItsLatestRun(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	job := hook{name: "migrate", events: "pre-install,pre-upgrade", policy: "hook-succeeded"}.job()
	job = strings.Replace(job, "annotations: {", "annotations: {helm.sh/resource-policy: keep, ", 1)
	deployFiles(h, web("web:1"), job).OK()
	first := uid(h, "job/migrate")
	deployFiles(h, web("web:2"), job).OK()
	assert.NotEqual(t, first, uid(h, "job/migrate"))
}

func TestABoundClaimIsNotReplacedByItsPolicy(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const storage = "accessModes: [ReadWriteOnce], storageClassName: ${NS}"
	h.Apply("{apiVersion: v1, kind: PersistentVolume, metadata: {name: ${NS}}, spec: {capacity: {storage: 1Gi}, hostPath: {path: /data}, " + storage + "}}")
	claim := hook{name: "data", events: everyEvent, policy: "before-hook-creation"}.as("PersistentVolumeClaim", "spec: {"+storage+", resources: {requests: {storage: 1Gi}}}")
	deployFiles(h, web("web:1"), claim).OK()
	h.Eventually("the claim is bound", func() bool { return h.Get("pvc/data").String("status", "phase") == "Bound" })
	before := uid(h, "pvc/data")

	assert.Contains(t, deployFiles(h, web("web:2"), claim).Exits(1).Stderr, "persistentvolumeclaim/data")
	assert.Equal(t, before, uid(h, "pvc/data"))
}
