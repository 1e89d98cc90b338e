// Package apply tests how a plan is carried out: order, conflicts, strategies and waiting.
package apply

import (
	"fmt"
	"strings"
	"testing"

	"github.com/davit-deploy/davit/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// deploy prepares a deploy of one manifest, which may have several documents.
func deploy(h *harness.Env, manifest string, flags ...string) *harness.Command {
	return h.Davit(append([]string{"deploy", "-a", "app", "-y", "-f", h.Manifest(manifest)}, flags...)...)
}

// approveAfter does something between the plan and its approval.
func approveAfter(h *harness.Env, manifest string, meanwhile func()) harness.Result {
	run := deploy(h, manifest, "--yes=false").Start()
	run.WaitFor("Continue?")
	meanwhile()
	run.Type("y\n")
	return run.Wait()
}

// object returns a document. Annotations are written as "name: value", without kapp's prefix.
func object(apiVersion, kind, name, body string, annotations ...string) string {
	var entries []string
	for _, annotation := range annotations {
		entries = append(entries, "kapp.k14s.io/"+annotation)
	}
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %q, annotations: {%s}}\n%s\n", apiVersion, kind, name, strings.Join(entries, ", "), body)
}

func configMap(name, value string, annotations ...string) string {
	return object("v1", "ConfigMap", name, "data: {key: "+value+"}", annotations...)
}

// workload is named web. The sandbox cannot pull the image "missing".
func workload(kind, image, spec string, annotations ...string) string {
	return object("apps/v1", kind, "web", fmt.Sprintf(`spec:
  selector: {matchLabels: {run: web}}
  template: {metadata: {labels: {run: web}}, spec: {containers: [{name: main, image: %q}]}}
  %s`, image, spec), annotations...)
}

// job is named task. In the sandbox, the script "exit 1" fails and any other succeeds.
func job(script, spec string, annotations ...string) string {
	return object("batch/v1", "Job", "task", fmt.Sprintf(`spec:
  backoffLimit: 0
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: shell, command: [sh, -c, %q]}]}}
  %s`, script, spec), annotations...)
}

const (
	goesFirst = "change-group: first"
	follows   = "change-rule: upsert after upserting first"
)

func value(h *harness.Env, name string) string { return h.Get("configmap/"+name).String("data", "key") }

func uid(h *harness.Env, id string) string { return h.Get(id).String("metadata", "uid") }

func setStatus(h *harness.Env, id, status string) {
	h.Kubectl("patch", id, "--subresource=status", "--type=merge", "-p", "status: "+status).OK()
}
