package rebase_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

func TestWhichAutoscalersCanStopAWorkload(t *testing.T) {
	autoscaler := func(kind, metadata, spec string) *resource.Object {
		apiVersion := map[string]string{"HorizontalPodAutoscaler": "autoscaling/v2", "ScaledObject": "keda.sh/v1alpha1"}[kind]
		return sample.Object(t, "{apiVersion: "+apiVersion+", kind: "+kind+", metadata: {namespace: shop, "+metadata+"}, spec: {scaleTargetRef: {name: web}, "+spec+"}}")
	}
	const plain, scaled = "HorizontalPodAutoscaler", "ScaledObject"
	owned := autoscaler(plain, "ownerReferences: [{uid: scaled}]", "")
	for name, test := range map[string]struct {
		objects []*resource.Object
		want    rebase.Autoscaling
	}{
		"a plain one":           {[]*resource.Object{autoscaler(plain, "", "")}, rebase.Autoscaled},
		"one with a minimum 0":  {[]*resource.Object{autoscaler(plain, "", "minReplicas: 0")}, rebase.AutoscaledToZero},
		"an operator's":         {[]*resource.Object{owned}, rebase.AutoscaledToZero},
		"KEDA by default":       {[]*resource.Object{autoscaler(scaled, "", "")}, rebase.AutoscaledToZero},
		"KEDA with a minimum":   {[]*resource.Object{owned, autoscaler(scaled, "", "minReplicaCount: 1")}, rebase.Autoscaled},
		"in the other order":    {[]*resource.Object{autoscaler(scaled, "", "minReplicaCount: 1"), owned}, rebase.Autoscaled},
		"KEDA with an idle one": {[]*resource.Object{autoscaler(scaled, "", "minReplicaCount: 1, idleReplicaCount: 0")}, rebase.AutoscaledToZero},
	} {
		web := resource.Key{GroupKind: resource.Deployment, Namespace: "shop", Name: "web"}
		assert.Equal(t, map[resource.Key]rebase.Autoscaling{web: test.want}, rebase.AutoscaledWorkloads(test.objects), name)
	}
}

func TestANewJobDropsTheOldOnesUID(t *testing.T) {
	job := func(spec string) *resource.Object {
		return sample.Object(t, "{apiVersion: batch/v1, kind: Job, spec: {"+spec+"}}")
	}
	const copied = "selector: {matchLabels: {controller-uid: old}}, template: {metadata: {labels: {controller-uid: old, app: web}}}"
	assert.Equal(t, job("template: {metadata: {labels: {app: web}}}").Tree(), rebase.WithoutGeneratedSelector(job(copied)).Tree())
	manual := job("manualSelector: true, " + copied)
	assert.Same(t, manual, rebase.WithoutGeneratedSelector(manual))
}
