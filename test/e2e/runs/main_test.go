// Package runs tests that a run ends, soon, with an exit code that is true.
package runs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/davit-deploy/davit/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// deploy prepares a deploy that looks at its Pods often, and that gives up well before the test does.
func deploy(h *harness.Env, manifest string, flags ...string) *harness.Command {
	args := []string{"deploy", "-a", "app", "-y", "-f", h.Manifest(manifest), "--wait-check-interval=300ms", "--wait-timeout=90s", "--apply-timeout=90s"}
	return h.Davit(append(args, flags...)...)
}

// object returns a document. Annotations are written as "name: value", without kapp's prefix.
func object(apiVersion, kind, name, body string, annotations ...string) string {
	var entries []string
	for _, annotation := range annotations {
		entries = append(entries, "kapp.k14s.io/"+annotation)
	}
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %q, annotations: {%s}}\n%s\n", apiVersion, kind, name, strings.Join(entries, ", "), body)
}

func configMap(name string, annotations ...string) string {
	return object("v1", "ConfigMap", name, "data: {key: value}", annotations...)
}

// workload has one container, given by its fields. The sandbox cannot pull an image with "missing" in its name.
func workload(kind, name, container string, spec ...string) string {
	return object("apps/v1", kind, name, fmt.Sprintf(`spec:
  selector: {matchLabels: {run: %[1]s}}
  template: {metadata: {labels: {run: %[1]s}}, spec: {containers: [{name: main, %[2]s}]}}
  %[3]s`, name, container, strings.Join(spec, "\n  ")))
}

func job(image, spec string, annotations ...string) string {
	return object("batch/v1", "Job", "task", "spec:\n  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "+image+"}]}}\n  "+spec, annotations...)
}

const (
	goesFirst = "change-group: first"
	follows   = "change-rule: upsert after upserting first"
)

// definition returns a CRD for the kind Widget, in a group of the test's own.
func definition(plural, rest string) string {
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+".${NS}.example.test", `spec:
  group: ${NS}.example.test
  scope: Namespaced
  names: {kind: Widget, plural: `+plural+`}
  versions:
  - {name: v1, served: true, storage: true, schema: &any {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  `+rest)
}

// installWidgets defines the kind outside of any app, and returns its name for kubectl.
func installWidgets(h *harness.Env) string {
	h.Apply(definition("widgets", ""))
	name := "widgets." + h.Namespace + ".example.test"
	h.Eventually("widgets are served", func() bool { return h.Kubectl("get", name).Run().Code == 0 })
	return name
}

func widget(body string) string { return object("${NS}.example.test/v1", "Widget", "one", body) }

func patch(h *harness.Env, id, fields string, flags ...string) {
	h.Kubectl(append([]string{"patch", id, "--type=merge", "-p", fields}, flags...)...).OK()
}

// awaitFailedPull returns the name of a Pod that cannot pull its image.
func awaitFailedPull(h *harness.Env) (pod string) {
	h.Eventually("a pull has failed", func() bool {
		for _, item := range h.List("/api/v1/namespaces/" + h.Namespace + "/pods") {
			if item.String("status", "containerStatuses", "0", "state", "waiting", "reason") == "ImagePullBackOff" {
				pod = "pod/" + item.String("metadata", "name")
			}
		}
		return pod != ""
	})
	return pod
}

func makeReady(h *harness.Env, pod string) {
	patch(h, pod, `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`, "--subresource=status")
}
