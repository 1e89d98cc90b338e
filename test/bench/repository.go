package main

import (
	_ "embed" // for repository-rule.yaml
	"fmt"
	"strings"
)

//go:embed repository-rule.yaml
var repositoryRule string

// repository does what kapp-controller does for a PackageRepository, with a CRD in place of its API.
// The rule returns early for a repository's own packages, and compares those of a second repository whole.
func repository(n int) scenario {
	inputs := files{"crd.yaml": packageCRD, "rule.yaml": repositoryRule}
	for _, name := range []string{"first", "second"} {
		var packages strings.Builder
		for i := range n {
			packages.WriteString(packageOf(name, i))
		}
		inputs[name+".yaml"] = packages.String()
	}
	about := fmt.Sprintf("a ytt rule like kapp-controller's on %d packages of 10 kB, synced again and then offered by a second repository", n)
	return scenario{name: "repository", about: about, files: inputs, steps: func(t tool) []step {
		sync := func(name string) []string {
			return t.applying("deploy", "-a", name, "-f", name+".yaml", "-f", "rule.yaml", "--wait=false", "--dangerous-override-ownership-of-existing-resources")
		}
		return []step{
			{args: []string{"deploy", "-a", "crd", "-f", "crd.yaml", "--yes"}, byDavit: true},
			{args: sync("first")},
			{name: "noop", args: sync("first")},
			{name: "second", args: sync("second")},
		}
	}}
}

const packageCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: packages.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Package, plural: packages}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

// packageOf returns a package that is, as real ones are, mostly the schema of its values.
func packageOf(repository string, i int) string {
	var text strings.Builder
	fmt.Fprintf(&text, `---
apiVersion: example.test/v1
kind: Package
metadata:
  name: package-%[2]d
  annotations: {example.test/repository: %[1]s, kapp.k14s.io/disable-original: "", kapp.k14s.io/disable-wait: ""}
spec:
  version: 1.%[2]d.0
  fetch: [{image: example.test/package-%[2]d}]
  valuesSchema:
    properties:
`, repository, i)
	for part := range 7 {
		fmt.Fprintf(&text, "      part%d:\n        type: object\n        properties:\n", part)
		for setting := range 10 {
			fmt.Fprintf(&text, `          setting%[1]d:
            type: string
            default: value%[1]d
            description: What setting %[1]d does to part %[2]d of the package
`, setting, part)
		}
	}
	return text.String()
}
