// Package history tests revisions, rollback and status.
package history

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func deploy(h *harness.Env, documents []string, flags ...string) *harness.Command {
	return h.Davit(append([]string{"deploy", "-a", "app", "-y", "-f", h.Manifest(documents...)}, flags...)...)
}

func rollback(h *harness.Env, flags ...string) *harness.Command {
	return h.Davit(append([]string{"rollback", "-a", "app", "-y"}, flags...)...)
}

// giveUp ends the wait for a Pod whose image is missing.
const giveUp = "--wait-image-timeout=1s"

func requireNoChanges(h *harness.Env, documents []string) {
	deploy(h, documents, "--diff-run", "--diff-exit-status", "-c").Exits(2)
}

func revisions(t *testing.T, h *harness.Env) []harness.Object {
	t.Helper()
	var all []harness.Object
	require.NoError(t, json.Unmarshal([]byte(h.Davit("history", "-a", "app", "-o", "json").OK().Stdout), &all))
	return all
}

// column returns one field of each revision.
func column(all []harness.Object, path ...string) []string {
	values := []string{}
	for _, revision := range all {
		values = append(values, revision.String(path...))
	}
	return values
}

func storedSecrets(h *harness.Env, namespace string) []harness.Object {
	return h.List("/api/v1/namespaces/" + namespace + "/secrets?labelSelector=davit.dev/revisions")
}

func settings(value string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {value: "` + value + `"}}`
}

func configMap(name string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `}, data: {name: ` + name + `}}`
}

func login(password string) string {
	return `{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: ` + password + `}}`
}

func workload(kind, name, container string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: %s
metadata: {name: %[2]s}
spec:
  replicas: 1
  selector: {matchLabels: {run: %[2]s}}
  template:
    metadata: {labels: {run: %[2]s}}
    spec: {containers: [{name: main, %[3]s}]}`, kind, name, container)
}

func web(image string) string { return workload("Deployment", "web", "image: '"+image+"'") }

func job(name, command string) string {
	return fmt.Sprintf(`
apiVersion: batch/v1
kind: Job
metadata: {name: %s, annotations: {kapp.k14s.io/update-strategy: fallback-on-replace}}
spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: main, image: migrate, args: [%q]}]}}}`, name, command)
}

const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`

func image(h *harness.Env, workload string) string {
	return h.Get(workload).String("spec", "template", "spec", "containers", "0", "image")
}

func uid(h *harness.Env, name string) string { return h.Get(name).String("metadata", "uid") }

func runningPods(h *harness.Env) []string {
	var uids []string
	for _, pod := range h.List("/api/v1/namespaces/" + h.Namespace + "/pods?fieldSelector=status.phase=Running&labelSelector=run=web") {
		uids = append(uids, pod.String("metadata", "uid"))
	}
	return uids
}
