package main

import "fmt"

// manyNamespaces has the guard look into each Namespace for data that is not the app's, which kapp does not.
func manyNamespaces(n int) scenario {
	tenant := func(i, revision int) string {
		name := fmt.Sprintf("tenant-%d", i)
		return fmt.Sprintf("---\napiVersion: v1\nkind: Namespace\nmetadata: {name: %s}\n", name) + serviceIn(name, i, revision)
	}
	about := fmt.Sprintf("the delete of %d Namespaces with %d resources and a Pod in each", n, resourcesPerService)
	return scenario{name: "namespaces", about: about, files: revisions(n, 1, tenant), steps: func(t tool) []step {
		return []step{
			{args: t.deploy(before)},
			{name: "dry-run", args: t.delete("--diff-run")},
			{name: "delete", args: t.delete()},
		}
	}}
}
