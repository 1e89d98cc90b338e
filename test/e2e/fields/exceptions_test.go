package fields

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

// The autoscaler has no metrics, so it leaves every count within its bounds alone.
var autoscaler = object("autoscaling/v2", "HorizontalPodAutoscaler", "web", "",
	"spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")

func (a app) replicas() string { return a.Get("deployment/web").String("spec", "replicas") }

func TestReplicasAreAnAutoscalersWhileOneTargetsTheWorkload(t *testing.T) {
	t.Parallel()
	web := workload("Deployment", "", "replicas: 2,", "")
	for name, inApp := range map[string]string{"inside the app": autoscaler, "outside": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			a.deploy(documents(web, inApp)).OK()
			if inApp == "" {
				a.Apply(autoscaler)
			}
			a.scale("any-scaler", 3)
			a.assertUnchanged(documents(web, inApp))
			a.deploy(documents(newImage(web), inApp)).OK()
			assert.Equal(t, "3", a.replicas())

			a.assertUnchanged(documents(newImage(workload("Deployment", "", "", "")), inApp))
			a.Kubectl("scale", "deployment/web", "--replicas=0").OK()
			assert.Regexp(t, "Drift in .*spec.replicas was changed", a.deploy(documents(web, inApp)).OK().Output())
			assert.Equal(t, "2", a.replicas())

			a.scale("kube-controller-manager", 3)
			if inApp == "" {
				a.Kubectl("delete", "hpa/web").OK()
			}
			a.deploy(web).OK()
			assert.Equal(t, "2", a.replicas())
		})
	}
}

func TestAPrunedAutoscalerGoesBeforeTheCountIsPutBack(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	web := workload("Deployment", "", "replicas: 2,", "")
	a.deploy(documents(web, autoscaler), "--wait").OK()
	a.scale("any-scaler", 3)
	proxy := a.Proxy()
	a.Env = proxy.Env
	a.deploy(web, "--wait").OK()

	var methods []string
	for _, request := range proxy.Requests(harness.Writes, harness.Path("/web")) {
		methods = append(methods, request.Method)
	}
	assert.Equal(t, []string{"DELETE", "PUT"}, slices.Compact(methods)) // a conflict repeats the update
	assert.Equal(t, "2", a.replicas())
}

func TestZeroStaysIfTheAutoscalerCanHaveSetIt(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	web := workload("Deployment", "", "replicas: 2,", "")
	a.deploy(web).OK()
	a.Kubectl("create", "--field-manager", controller, "-f", a.Manifest(autoscaler)).OK()
	a.scale("any-scaler", 0)
	a.assertUnchanged(web)
	a.deploy(newImage(web)).OK()
	assert.Equal(t, "0", a.replicas())

	a.scale("any-scaler", 1)
	a.patch(person, "deployment/web", "spec: {replicas: 0}")
	assert.Contains(t, a.preview(newImage(web)), "spec.replicas was changed by "+person)
}

func TestWithoutTheRightToListAutoscalersTheManagerDecides(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	admin := a
	a.Env = a.As(harness.Rule{Verbs: "*", Resources: "configmaps,deployments"})
	web := workload("Deployment", "", "replicas: 2,", "")
	a.deploy(web).OK()
	admin.scale("any-scaler", 3)
	a.assertUnchanged(web)
	admin.Kubectl("scale", "deployment/web", "--replicas=1").OK()
	assert.Equal(t, []string{"web: spec.replicas"}, a.changedFields(web))
}

func TestACountThatTheInputNeverNamedStays(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	web := workload("Deployment", "", "", "")
	a.deploy(web).OK()
	a.Kubectl("scale", "deployment/web", "--replicas=0").OK()
	a.deploy(newImage(web), "--others=remove").OK()
	assert.Equal(t, "0", a.replicas())

	a.Apply(autoscaler)
	a.deploy(newImage(web)).OK()
	assert.Equal(t, "1", a.replicas(), "a person's zero stops the autoscaler")
}

func TestAGrownClaimIsNotShrunk(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.Apply(
		object("storage.k8s.io/v1", "StorageClass", "${NS}", "", "provisioner: fields.test/none, allowVolumeExpansion: true"),
		object("v1", "PersistentVolume", "${NS}", "", `spec: {storageClassName: "${NS}", accessModes: [ReadWriteOnce], capacity: {storage: 5Gi}, hostPath: {path: /data}}`),
	)
	claim := func(edition, size string) string {
		return object("v1", "PersistentVolumeClaim", "data", "labels: {edition: "+edition+"}",
			`spec: {storageClassName: "${NS}", accessModes: [ReadWriteOnce], resources: {requests: {storage: `+size+`}}}`)
	}
	size := func() string { return a.Get("pvc/data").String("spec", "resources", "requests", "storage") }
	a.deploy(claim("a", "1Gi")).OK()
	a.Eventually("the claim is bound", func() bool { return a.Get("pvc/data").String("status", "phase") == "Bound" })
	a.patch(person, "pvc/data", "spec: {resources: {requests: {storage: 4Gi}}}")

	assert.Contains(t, a.deploy(claim("b", "2Gi")).OK().Output(), "Keeping the size of persistentvolumeclaim/data")
	assert.Equal(t, "4Gi", size())
	a.deploy(claim("b", "5Gi")).OK()
	a.deploy(claim("c", "2Gi")).OK()
	assert.Equal(t, "5Gi", size())
}
