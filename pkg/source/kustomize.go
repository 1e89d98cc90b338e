package source

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Kustomize builds a kustomization with the kustomize on PATH or, without one, with kubectl.
func Kustomize(ctx context.Context, folder string) (*manifest.Input, error) {
	name := credentialsIn(folder).mask(folder)
	hidden := func() secretValues {
		return append(credentialsIn(folder), kustomizationWalk{}.secretsAt(folder)...)
	}
	build, err := kustomizeCommand(folder)
	var printed output
	if err == nil {
		printed, err = build.run(ctx)
	}
	if err != nil {
		return nil, failure(ctx, "kustomization '"+name+"'", err, hidden())
	}
	in, err := manifest.ParseRendered(ctx, []manifest.Rendered{{From: name, Data: printed.data}})
	if err != nil {
		return nil, err
	}
	in.Warnings = append(in.Warnings, warnings(build.program, printed.messages, hidden)...)
	return in, nil
}

func kustomizeCommand(folder string) (command, error) {
	switch {
	case folder == "":
		return command{}, errors.New("its folder is empty; give '.' for the current one")
	case onPath("kustomize"):
		return command{program: "kustomize", args: []string{"build", "--", folder}}, nil
	case onPath("kubectl"):
		return command{program: "kubectl", args: []string{"kustomize", "--", folder}}, nil
	}
	return command{}, errors.New("neither kustomize nor kubectl was found on PATH; install one of them")
}

// kustomizationWalk finds the secret values in a kustomization's local files, as kustomize's errors
// quote whole resources and generators. It holds the paths that were visited.
type kustomizationWalk map[string]bool

func (visited kustomizationWalk) secretsAt(path string) secretValues {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || visited[path] {
		return nil
	}
	visited[path] = true
	values := secretsInManifests(readText(path))
	for _, name := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization"} {
		var kustomization resource.Tree
		_ = yaml.Unmarshal([]byte(readText(filepath.Join(path, name))), &kustomization) // kustomize reports it
		for _, generator := range resource.Maps(kustomization, "secretGenerator") {
			values = append(values, secretsInGenerator(path, generator)...)
		}
		// Any string may be the path of a resource, a base or a patch, or a patch itself.
		for _, text := range textsIn(kustomization) {
			values = slices.Concat(values, secretsInManifests(text), visited.secretsAt(filepath.Join(path, text)))
		}
	}
	return values
}

func secretsInGenerator(folder string, generator resource.Tree) secretValues {
	pairs := textsIn(generator["literals"])
	for _, name := range append(textsIn(generator["envs"]), textsIn(generator["env"])...) {
		pairs = append(pairs, strings.Split(readText(filepath.Join(folder, name)), "\n")...)
	}
	var values secretValues
	for _, pair := range pairs {
		values = append(values, strings.Trim(afterKey(pair), `"'`))
	}
	for _, file := range textsIn(generator["files"]) {
		values = append(values, readText(filepath.Join(folder, afterKey(file))))
	}
	return values
}

// afterKey returns the value of "key=value", and all of a text that has no key.
func afterKey(pair string) string { return pair[strings.Index(pair, "=")+1:] }

var documentMarker = regexp.MustCompile(`(?m)^---`)

// secretsInManifests is lenient, as it reads what kustomize has just refused.
func secretsInManifests(text string) secretValues {
	var values secretValues
	for _, document := range documentMarker.Split(text, -1) {
		var tree resource.Tree
		if strings.Contains(document, "Secret") && yaml.Unmarshal([]byte(document), &tree) == nil {
			values = append(values, secretsIn(tree)...)
		}
	}
	return values
}

// readText returns "" for anything but a readable file of a size that an input may have.
func readText(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > manifest.MaxSize {
		return ""
	}
	content, _ := os.ReadFile(path)
	return string(content)
}
