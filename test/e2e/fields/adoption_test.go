package fields

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// earlierTools are the ways in which an object can have been deployed before.
var earlierTools = map[string][]string{
	"kubectl apply":       {"apply"},
	"server-side kubectl": {"apply", "--server-side"},
	"Helm 3":              {"create", "--field-manager=helm"},
	"Helm 4":              {"apply", "--server-side", "--field-manager=helm"},
}

func TestWhatTheEarlierToolAppliedCountsAsTheLastInput(t *testing.T) {
	t.Parallel()
	manifest := func(old string) string {
		return documents(
			object("v1", "Secret", "login", "labels: {"+old+"}", "stringData: {kept: x, "+old+"}"),
			workload("Deployment", "", strings.Replace(old, "old: x", "minReadySeconds: 1,", 1), ""),
		)
	}
	for name, command := range earlierTools {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			a.Kubectl(append(command, "-f", a.Manifest(manifest("old: x")))...).OK()
			a.patch(controller, "secret/login", "stringData: {theirs: x}")
			a.patch(person, "secret/login", "metadata: {labels: {theirs: x}}")
			a.deploy(manifest("")).OK()

			login := a.Get("secret/login")
			assert.JSONEq(t, `{"kept": "eA==", "theirs": "eA=="}`, login.String("data"))
			assert.Equal(t, "x", login.String("metadata", "labels", "theirs"))
			assert.Empty(t, login.String("metadata", "labels", "old"))
			assert.NotContains(t, login.String("metadata", "annotations"), "last-applied-configuration")
			assert.Empty(t, a.Get("deployment/web").String("spec", "minReadySeconds"))
			a.assertUnchanged(manifest(""))
		})
	}
}

func TestAnAdoptedWorkloadGetsTheLabelsWithItsNextRealChange(t *testing.T) {
	t.Parallel()
	for name, command := range earlierTools {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			manifest := func(spec string) string {
				return documents(workload("Deployment", "", spec, "ports: [{containerPort: 80}],"), workload("StatefulSet", "", spec, ""), workload("DaemonSet", "", "", ""))
			}
			templates := func() string {
				return a.Kubectl("get", "deployments,statefulsets,daemonsets", "-o", "jsonpath={.items[*].spec.template}").OK().Stdout
			}
			a.Kubectl(append(command, "-f", a.Manifest(manifest("")))...).OK()
			before := templates()
			a.deploy(manifest(""), "--wait").OK()
			a.assertUnchanged(manifest(""))
			a.deploy(manifest("replicas: 0,")).OK()
			assert.Equal(t, before, templates())

			a.deploy(newImage(manifest(""))).OK()
			assert.Equal(t, 3, strings.Count(templates(), "kapp.k14s.io/app"))
			a.assertUnchanged(newImage(manifest("")))
		})
	}
}

func TestAWorkloadMovesBetweenAppsAsItIs(t *testing.T) {
	t.Parallel()
	const claims = "replicas: 0, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],"
	manifest := documents(
		workload("Deployment", "", "", ""),
		workload("StatefulSet", "", claims, ""),
		object("batch/v1", "Job", "task", "", `spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "example.invalid/job:1"}]}}}`),
		object("v1", "Service", "web", "", "spec: {selector: {app: web}, ports: [{port: 80}]}"),
	)
	for _, route := range [][2]string{{"old", "new"}, {"label:team=moved-from", "new"}, {"old", "label:team=moved-to"}} {
		t.Run(route[0]+" to "+route[1], func(t *testing.T) {
			t.Parallel()
			from := newApp(t).named(route[0])
			to := from.named(route[1])
			workloads := func() string {
				return to.Kubectl("get", "deployments,statefulsets,jobs", "-o", "jsonpath={.items[*]['metadata.uid', 'spec']}").OK().Stdout
			}
			from.deploy(manifest).OK()
			before := workloads()
			to.deploy(manifest, "--dangerous-override-ownership-of-existing-resources").OK()
			assert.Equal(t, before, workloads())
			to.assertUnchanged(manifest)

			from.Davit("delete", "-a", from.name, "-y").OK()
			to.deploy(newImage(manifest), "--wait").OK()
			to.assertUnchanged(newImage(manifest))
			assert.JSONEq(t, `{"app": "web"}`, to.Get("service/web").String("spec", "selector"))
		})
	}
}

func TestNotesOfOneSortAreGrouped(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	var all []string
	for _, name := range []string{"a", "b", "c"} {
		all = append(all, object("v1", "ConfigMap", name, "", ""))
	}
	a.Apply(all...)
	assert.Contains(t, a.preview(documents(all...)),
		"Adopting each of 3 resources from kubectl-client-side-apply\n- namespace "+a.Namespace+": configmap/a, configmap/b, configmap/c\n")
}

func TestAFieldThatTheServerDroppedFromAnEarlierToolIsNoDrift(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	manifest := object("v1", "ConfigMap", "settings", "", "extra: x, data: {a: x, b: x}")
	a.Kubectl("apply", "--validate=false", "-f", a.Manifest(manifest)).OK()
	a.patch(person, "configmap/settings", "data: {b: null}")

	preview := a.preview(manifest)
	assert.Contains(t, preview, "data.b was changed")
	assert.NotContains(t, preview, "extra was changed")
}
