package resource_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/sample"
)

func TestPodInputs(t *testing.T) {
	cronJob := sample.Object(t, `
apiVersion: batch/v1
kind: CronJob
metadata: {namespace: shop}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers:
          - name: main
            env: [{name: A, valueFrom: {secretKeyRef: {name: env, key: a}}}]
            envFrom: [{configMapRef: {name: env}}]
          imagePullSecrets: [{name: pull}]
          serviceAccountName: robot
          volumes:
          - {name: a, secret: {secretName: tls}}
          - {name: b, projected: {sources: [{configMap: {name: env}}, {secret: {name: projected}}]}}
          - {name: c, persistentVolumeClaim: {claimName: data}}
          - {name: d, csi: {nodePublishSecretRef: {name: csi}}}`)
	var names []string
	for _, key := range cronJob.PodInputs() {
		assert.Equal(t, "shop", key.Namespace)
		names = append(names, key.Kind+" "+key.Name)
	}
	assert.Equal(t, []string{
		"Secret env", "ConfigMap env", "Secret pull", "ServiceAccount robot", "Secret tls", "Secret projected", "PersistentVolumeClaim data", "Secret csi",
	}, names)
	assert.Empty(t, cronJob.With("example.test/v1", "apiVersion").PodInputs())
}
