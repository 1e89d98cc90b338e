package main

import "fmt"

// An edit is a strategic merge patch that someone other than the timed tool sends.
type edit struct{ path, manager, patch string }

// editedByOthers gives kapp rules that keep the additions, as davit does unasked, so that both do the same job.
// kapp still rewrites an edited object that has defaults, so its noop is not free of writes.
func editedByOthers(size int) scenario {
	services := (size + resourcesPerService - 1) / resourcesPerService
	app := twoRevisions(size)
	app["keep.yaml"] = keepAdditionsConfig
	about := fmt.Sprintf("%d resources that controllers and a person have all written to; the update changes 2%% and undoes an edit to 1%%", size)
	return scenario{name: "others", about: about, files: app, steps: func(t tool) []step {
		deploy := func(path string, flags ...string) []string {
			if t.name != davit {
				flags = append(flags, "--file=keep.yaml")
			}
			return t.deploy(path, append(flags, "--wait=false")...)
		}
		return []step{
			{args: deploy(before)},
			{edits: additions(services)},
			{name: "noop", args: deploy(before)},
			{edits: drift(services)},
			{name: "dry-run", args: deploy(after, "--diff-run", "--diff-changes")},
			{name: "update", args: deploy(after)},
		}
	}}
}

const keepAdditionsConfig = `
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules:
- resourceMatchers: [{allMatcher: {}}]
  type: copy
  sources: [new, existing]
  paths:
  - [metadata, labels, example.test/cost-center]
  - [metadata, annotations, example.test/scanned]
  - [metadata, annotations, example.test/note]
- resourceMatchers: [{apiVersionKindMatcher: {apiVersion: v1, kind: ConfigMap}}, {apiVersionKindMatcher: {apiVersion: v1, kind: Secret}}]
  type: copy
  sources: [new, existing]
  path: [data, injected]
- resourceMatchers: [{apiVersionKindMatcher: {apiVersion: v1, kind: ServiceAccount}}]
  type: copy
  sources: [new, existing]
  path: [imagePullSecrets]
- resourceMatchers: [{apiVersionKindMatcher: {apiVersion: apps/v1, kind: Deployment}}]
  type: copy
  sources: [new, existing]
  paths:
  - [spec, template, metadata, annotations]
  - [spec, template, spec, initContainers]
  - [spec, template, spec, tolerations]
`

// additions has a controller and a person write to each object of so many services.
func additions(services int) (edits []edit) {
	const (
		scanned = `"metadata": {"labels": {"example.test/cost-center": "north"}, "annotations": {"example.test/scanned": "clean"}}`
		key     = `, "data": {"injected": "dmFsdWU="}`
		proxy   = `, "spec": {"template": {"spec": {"initContainers": [{"name": "proxy", "image": "example.test/proxy"}], ` +
			`"tolerations": [{"key": "example.test/pool", "operator": "Exists"}]}}}`
		note    = `{"metadata": {"annotations": {"example.test/note": "ask before changing"}}}`
		restart = `{"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "2026-01-01T00:00:00Z"}}}}}`
	)
	objects := []struct{ path, fields string }{
		{deploymentPath, proxy},
		{"/api/v1/namespaces/%s/services/service-%d", ""},
		{"/apis/networking.k8s.io/v1/namespaces/%s/ingresses/service-%d", ""},
		{"/apis/networking.k8s.io/v1/namespaces/%s/networkpolicies/service-%d", ""},
		{"/api/v1/namespaces/%s/configmaps/service-%d", key},
		{"/api/v1/namespaces/%s/configmaps/service-%d-env", key},
		{"/api/v1/namespaces/%s/secrets/service-%d", key},
		{"/api/v1/namespaces/%s/serviceaccounts/service-%d", `, "imagePullSecrets": [{"name": "registry"}]`},
		{"/apis/rbac.authorization.k8s.io/v1/namespaces/%s/roles/service-%d", ""},
		{"/apis/rbac.authorization.k8s.io/v1/namespaces/%s/rolebindings/service-%d", ""},
	}
	for i := range services {
		for _, obj := range objects {
			path := fmt.Sprintf(obj.path, namespace(i), i)
			edits = append(edits, edit{path, "policy-controller", "{" + scanned + obj.fields + "}"}, edit{path, "kubectl-annotate", note})
		}
		edits = append(edits, edit{fmt.Sprintf(deploymentPath, namespace(i), i), "kubectl-rollout", restart})
	}
	return edits
}

const deploymentPath = "/apis/apps/v1/namespaces/%s/deployments/service-%d"

// drift has a person set a field of every tenth Deployment, and not of those that the update changes.
func drift(services int) (edits []edit) {
	for i := min(1, services-1); i < services; i += 10 {
		edits = append(edits, edit{fmt.Sprintf(deploymentPath, namespace(i), i), "kubectl-patch", `{"spec": {"minReadySeconds": 5}}`})
	}
	return edits
}
