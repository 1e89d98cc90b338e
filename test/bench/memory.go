package main

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
)

// memory has the inputs whose peak memory counts, at a scale of 1 ten times the usual size.
func memory(scaled func(int) int) scenario {
	const secretSize, denseLists = 700_000, 5
	size := scaled(50000)
	secrets := scaled(30)
	items := scaled(1_900_000)
	inputs := twoRevisions(size)
	inputs["secrets.yaml"] = largeSecrets(secrets, secretSize)
	inputs["dense.yaml"] = denseResources(denseLists, items)
	about := fmt.Sprintf("dry runs of a new app of %d resources, %d Secrets of 700 kB, and %d lists of %d zeros", size, secrets, denseLists, items)
	return scenario{name: "memory", about: about, files: inputs, steps: func(t tool) []step {
		steps := []step{
			{name: "dry-run", args: t.deploy(before, "--diff-run")},
			{name: "diff", args: t.deploy(before, "--diff-run", "-c")},
			{name: "changes-yaml", args: t.deploy(before, "--diff-run", "--diff-changes-yaml")},
			{name: "secrets", args: []string{"tools", "inspect", "--raw", "-f", "secrets.yaml"}},
			{name: "dense", args: []string{"tools", "inspect", "-f", "dense.yaml"}},
		}
		if t.name != davit {
			return steps
		}
		for _, format := range []string{"json", "markdown", "html", "summary"} {
			steps = append(steps, step{name: format, args: t.deploy(before, "--diff-run", "-o="+format)})
		}
		return steps
	}}
}

// largeSecrets have an annotation, in which every spelling of every value has to be searched for.
func largeSecrets(n, encodedSize int) string {
	var text strings.Builder
	random := rand.NewChaCha8([32]byte{})
	value := make([]byte, base64.StdEncoding.DecodedLen(encodedSize))
	for i := range n {
		_, _ = random.Read(value) // it cannot fail
		fmt.Fprintf(&text, "---\napiVersion: v1\nkind: Secret\nmetadata: {name: large-%d, annotations: {team: shop}}\n", i)
		fmt.Fprintf(&text, "data: {blob: %s}\n", base64.StdEncoding.EncodeToString(value))
	}
	return text.String()
}

func denseResources(n, items int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "---\napiVersion: example.test/v1\nkind: Dense\nmetadata: {name: dense-%d}\n", i)
		fmt.Fprintf(&text, "spec:\n  values: [%s0]\n", strings.Repeat("0,", items-1))
	}
	return text.String()
}
