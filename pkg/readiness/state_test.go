package readiness_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

var (
	noon        = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	apiVersions = map[string]string{
		"Deployment": "apps/v1", "ReplicaSet": "apps/v1", "DaemonSet": "apps/v1", "StatefulSet": "apps/v1", "Job": "batch/v1",
		"Pod": "v1", "Secret": "v1", "ReplicationController": "v1", "Service": "v1", "Namespace": "v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1",
		"APIService": "apiregistration.k8s.io/v1", "Widget": "example.test/v1", "App": "kappctrl.k14s.io/v1alpha1",
		"PackageInstall": "packaging.carvel.dev/v1alpha1", "Config": "kapp.k14s.io/v1alpha1",
	}
)

// object makes an object from the inside of a YAML flow map.
func object(t *testing.T, kind, fields string) *resource.Object {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte("{" + fields + "}"))
	require.NoError(t, err)
	obj, err := resource.NewDecoder(data).Object(apiVersions[kind], kind)
	require.NoError(t, err)
	return obj
}

func text(state readiness.State) string { return state.Status.String() + ": " + state.Message }

type row struct{ kind, fields, want string }

func checkRows(t *testing.T, judge readiness.Judge, rows []row) {
	t.Helper()
	for _, r := range rows {
		assert.Equal(t, r.want, text(judge.State(object(t, r.kind, r.fields), readiness.Context{})), "%s {%s}", r.kind, r.fields)
	}
}

const unobserved = `metadata: {generation: 2}, status: {observedGeneration: 1}`

func withCondition(name, status string) string {
	return `status: {conditions: [{type: ` + name + `, status: "` + status + `", reason: Why, message: text}]}`
}

func TestDeployment(t *testing.T) {
	const d, two = "Deployment", `spec: {replicas: 2}, status: `
	checkRows(t, readiness.Judge{}, []row{
		{d, unobserved, "ongoing: Waiting for generation 2 to be observed"},
		{d, withCondition("Progressing", "False"), "fail: Deployment is not progressing: Why (message: text)"},
		{d, withCondition("ReplicaFailure", "True"), "ongoing: Deployment has encountered replica failure: Why (message: text)"},
		{d, two + `{unavailableReplicas: 1}`, "ongoing: Waiting for 1 unavailable replicas"},
		{d, two + `{readyReplicas: 1}`, "ongoing: Waiting for 1/2 replicas to be ready"},
		{d, two + `{replicas: 2, readyReplicas: 2, availableReplicas: 2}`, "ongoing: Waiting for 2 replicas to be updated"},
		{d, two + `{replicas: 3, updatedReplicas: 2, readyReplicas: 2}`, "ongoing: Waiting for 1 old replicas to be deleted"},
		{d, two + `{replicas: 2, updatedReplicas: 2, readyReplicas: 2}`, "ongoing: Waiting for 2 replicas to be available"},
		{d, two + `{replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2}`, "ok: "},
		{d, `spec: {replicas: 0}`, "ok: "},
		{d, `spec: {replicas: 2, paused: true}`, "ok: Rollout is paused"},
		{d, `spec: {replicas: 2, paused: true}, status: {replicas: 3, updatedReplicas: 1}`, "ok: Rollout is paused"},
		{d, `spec: {replicas: 2, paused: true}, status: {replicas: 1, updatedReplicas: 1, readyReplicas: 1}`, "ongoing: Waiting for 1/2 replicas to be ready"},
	})
}

func TestOtherWorkloads(t *testing.T) {
	const d, s, onDelete = "DaemonSet", "StatefulSet", "ok: Old pods are updated only when deleted (OnDelete)"
	const partitioned = `spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: `
	checkRows(t, readiness.Judge{}, []row{
		{d, unobserved, "ongoing: Waiting for generation 2 to be observed"},
		{d, `status: {desiredNumberScheduled: 3, updatedNumberScheduled: 1}`, "ongoing: Waiting for 2 updated pods to be scheduled"},
		{d, `status: {numberUnavailable: 1}`, "ongoing: Waiting for 1 unavailable pods"},
		{d, `spec: {updateStrategy: {type: OnDelete}}, status: {desiredNumberScheduled: 3}`, onDelete},
		{d, `status: {desiredNumberScheduled: 3, updatedNumberScheduled: 3}`, "ok: "},
		{s, unobserved, "ongoing: Waiting for generation 2 to be observed"},
		{s, `spec: {replicas: 3}, status: {updatedReplicas: 1}`, "ongoing: Waiting for 2 replicas to be updated"},
		{s, partitioned + `{}`, "ongoing: Waiting for 1 replicas to be updated (updating only 1 of 3 total)"},
		{s, partitioned + `{updatedReplicas: 1, readyReplicas: 2}`, "ongoing: Waiting for 1 replicas to be ready"},
		{s, partitioned + `{updatedReplicas: 1, readyReplicas: 3, currentRevision: a, updateRevision: b}`, "ok: "},
		{s, `spec: {replicas: 0}, status: {replicas: 2}`, "ongoing: Waiting for 2 replicas to be deleted"},
		{s, `spec: {replicas: 1, minReadySeconds: 5}, status: {updatedReplicas: 1, readyReplicas: 1}`, "ongoing: Waiting for 1 replicas to be available"},
		{s, `spec: {replicas: 1, updateStrategy: {type: OnDelete}}, status: {readyReplicas: 1}`, onDelete},
		{"ReplicaSet", unobserved, "ongoing: Waiting for generation 2 to be observed"},
		{"ReplicaSet", withCondition("ReplicaFailure", "True"), "ongoing: ReplicaSet has encountered replica failure: Why (message: text)"},
		{"ReplicaSet", `spec: {replicas: 1}, status: {replicas: 1, availableReplicas: 1}`, "ok: "},
		{"ReplicaSet", `metadata: {ownerReferences: [{kind: Deployment}]}, spec: {replicas: 1}`, "ok: "},
		{"ReplicationController", `spec: {replicas: 2}, status: {availableReplicas: 1}`, "ongoing: Waiting for 1/2 replicas to be available"},
		{"Job", `spec: {suspend: true}`, "ok: Suspended"},
		{"Job", withCondition("Complete", "True"), "ok: Completed"},
		{"Job", withCondition("Failed", "True"), "fail: Failed with reason Why: text"},
		{"Job", `status: {active: 1, failed: 2, succeeded: 3}`, "ongoing: Waiting to complete (1 active, 2 failed, 3 succeeded)"},
	})
}

func TestOtherKinds(t *testing.T) {
	const token = `type: kubernetes.io/service-account-token, metadata: {annotations: {kubernetes.io/service-account.name: robot}}`
	checkRows(t, readiness.Judge{}, []row{
		{"Service", `spec: {type: ExternalName}`, "ok: External service"},
		{"Service", ``, "ongoing: ClusterIP is empty"},
		{"Service", `spec: {type: LoadBalancer, clusterIP: a}`, "ongoing: Load balancer ingress is empty"},
		{"Service", `spec: {type: LoadBalancer, clusterIP: a}, status: {loadBalancer: {ingress: [{ip: b}]}}`, "ok: "},
		{"CustomResourceDefinition", withCondition("Established", "True"), "ongoing: Condition NamesAccepted is not set"},
		{"CustomResourceDefinition", withCondition("NamesAccepted", "False"), "fail: Names are not accepted: Why (message: text)"},
		{"Secret", token, "ongoing: Waiting for the token of ServiceAccount robot"},
		{"Secret", token + `, data: {token: YQ==}`, "ok: "},
		{"APIService", withCondition("Available", "False"), "ongoing: Condition Available is not True (False)"},
		{"Widget", withCondition("Ready", "False"), "ok: "},
		{"Widget", `metadata: {deletionTimestamp: now, finalizers: [a, b]}`, "ongoing: Waiting on finalizers: a, b"},
		{"App", unobserved, "ongoing: Waiting for generation 2 to be observed"},
		{"App", withCondition("Reconciling", "True"), "ongoing: Reconciling"},
		{"App", `metadata: {deletionTimestamp: now}, ` + withCondition("DeleteFailed", "True"), "fail: Delete failed: Why (message: text)"},
		{"App", `metadata: {deletionTimestamp: now}`, "ongoing: Deleting"},
		{"App", withCondition("ReconcileFailed", "False"), "ok: "},
		{"PackageInstall", `status: {usefulErrorMessage: useful, conditions: [{type: ReconcileFailed, status: "True", reason: Why}]}`,
			"fail: Reconcile failed: Why (message: useful)"},
	})
	checkRows(t, readiness.Judge{IgnoreFailingAPIServices: true}, []row{
		{"APIService", ``, "ok: Ignoring (Condition Available is not set)"},
		{"APIService", withCondition("Available", "True"), "ok: "},
	})
}

func staleCondition(name, status string) string {
	return `metadata: {generation: 2}, status: {conditions: [{type: ` + name + `, status: "` + status + `", observedGeneration: 1}]}`
}

func TestCustomResources(t *testing.T) {
	const w, stale = "Widget", "ongoing: Waiting for generation 2 to be observed by status condition(s)"
	checkRows(t, readiness.Judge{CustomResources: true}, []row{
		{w, `metadata: {generation: 1}`, "ok: "},
		{w, unobserved, "ongoing: Waiting for generation 2 to be observed"},
		{w, withCondition("Reconciling", "True"), "ongoing: Reconciling=True: Why (message: text)"},
		{w, withCondition("Stalled", "True"), "fail: Stalled=True: Why (message: text)"},
		{w, withCondition("Ready", "Unknown"), "ongoing: Ready=Unknown: Why (message: text)"},
		{w, withCondition("Ready", "True"), "ok: "},
		{w, staleCondition("Stalled", "True"), stale},
		{w, staleCondition("Ready", "True"), stale},
		{"Service", ``, "ongoing: ClusterIP is empty"},
	})
}

func TestNotReady(t *testing.T) {
	for _, r := range []row{
		{"Widget", withCondition("Ready", "False"), "Ready=False: Why (message: text)"},
		{"Widget", `metadata: {generation: 2}, status: {conditions: [{type: Ready, status: "False"}]}`, "Ready=False"},
		{"Widget", withCondition("Ready", "True"), ""},
		{"Widget", staleCondition("Ready", "False"), ""},
		{"Pod", `status: {phase: Succeeded, conditions: [{type: Ready, status: "False"}]}`, ""},
	} {
		message, found := readiness.NotReady(object(t, r.kind, r.fields))
		assert.Equal(t, r.want, message)
		assert.Equal(t, r.want != "", found, r.fields)
	}
}

func TestDeleting(t *testing.T) {
	for _, r := range []row{
		{"Pod", ``, "ongoing: "},
		{"Pod", `metadata: {deletionTimestamp: now, finalizers: [a]}, ` + withCondition("Ready", "True"), "ongoing: Waiting on finalizers: a"},
		{"Namespace", `metadata: {deletionTimestamp: now}, ` + withCondition("NamespaceContentRemaining", "False"), "ongoing: Deleting"},
		{"Namespace", `metadata: {deletionTimestamp: now}, ` + withCondition("NamespaceContentRemaining", "True"), "ongoing: Deleting (text)"},
	} {
		assert.Equal(t, r.want, text(readiness.Deleting(object(t, r.kind, r.fields))))
	}
}

func TestMinimumReplicas(t *testing.T) {
	replicaSet := func(revision, owner string, available int64) *resource.Object {
		return object(t, "ReplicaSet", `metadata: {ownerReferences: [{kind: Deployment, uid: `+owner+`}]}`).
			WithAnnotation(resource.AnnotationRevision, revision).With(available, "status", "availableReplicas")
	}
	others := []*resource.Object{replicaSet("1", "this", 4), replicaSet("2", "replaced", 4)}
	deployment := object(t, "Deployment", `metadata: {uid: this}, spec: {replicas: 5}, status: {unavailableReplicas: 3}`).
		WithAnnotation(resource.AnnotationRevision, "2")
	assert.False(t, readiness.NeedsChildren(deployment))

	for _, tt := range []struct {
		minimum string
		current *resource.Object
		want    string
	}{
		{"2", replicaSet("2", "this", 2), "ok: "},
		{"50%", replicaSet("2", "this", 2), "ok: "},
		{"80%", replicaSet("2", "this", 1), "ongoing: Waiting for at least 3 available replicas (currently 1 available)"},
		{"0", replicaSet("2", "this", 0), "ongoing: Waiting for at least 1 available replicas (currently 0 available)"},
		{"9", replicaSet("2", "this", 5), "ok: "},
		{"1", replicaSet("2", "this", 5).With(int64(3), "metadata", "generation"), "ongoing: Waiting for generation 3 to be observed"},
		{"1", object(t, "Pod", ``), "ongoing: Waiting for the ReplicaSet of the current revision"},
		{"few", replicaSet("2", "this", 5), "fail: Annotation " + resource.AnnotationMinimumReplicasAvailable + " must be a count or a percentage, as in 2 or 50%"},
	} {
		obj := deployment.WithAnnotation(resource.AnnotationMinimumReplicasAvailable, tt.minimum)
		assert.True(t, readiness.NeedsChildren(obj))
		assert.Equal(t, tt.want, text(readiness.Judge{}.State(obj, readiness.Context{Children: append(others, tt.current), Started: noon})))
		assert.Equal(t, "ongoing: Waiting for 3 unavailable replicas", text(readiness.Judge{}.State(obj, readiness.Context{})), "at plan time")
	}
}

func TestChildKinds(t *testing.T) {
	assert.Equal(t, []resource.GroupKind{resource.ReplicaSet, resource.Pod}, readiness.ChildKinds(object(t, "Deployment", ``)))
	assert.Equal(t, []resource.GroupKind{resource.Claim, resource.Pod}, readiness.ChildKinds(object(t, "StatefulSet", ``)))
	assert.Equal(t, []resource.GroupKind{resource.Job, resource.Pod}, readiness.ChildKinds(object(t, "Job", ``)))
	assert.Nil(t, readiness.ChildKinds(object(t, "Service", ``)))
}
