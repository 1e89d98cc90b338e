package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

const lifeName = "life"

// life takes one app from first deploy to delete. The app is a number of generated resources or a path.
func life(app string, o options) (scenario, error) {
	s := scenario{name: lifeName, about: app, everyTool: true, files: files{}}
	if size, err := strconv.Atoi(app); err == nil {
		s.about, s.files = app+" resources", twoRevisions(size)
	} else {
		for revision, path := range map[string]string{before: app, after: cmp.Or(o.changed, app)} {
			if err := s.files.load(revision, path); err != nil {
				return s, err
			}
		}
	}
	if !o.wait {
		s.about += ", no wait"
	}
	s.files.addCharts()
	s.steps = func(t tool) []step { return lifeSteps(t, o.wait) }
	return s, nil
}

// addCharts makes a Helm chart of each revision.
func (f files) addCharts() {
	for _, revision := range []string{before, after} {
		// Through .Files, template markers in a manifest stay text.
		chart := filepath.Dir(revision)
		f[chart+"/Chart.yaml"] = "{apiVersion: v2, name: bench, version: 1.0.0}"
		f[chart+"/templates/all.yaml"] = "{{ range $path, $_ := .Files.Glob \"manifests/*\" }}\n---\n{{ $.Files.Get $path }}\n{{ end }}"
	}
}

func lifeSteps(t tool, wait bool) []step {
	waiting := "--wait=" + strconv.FormatBool(wait)
	var apply func(path string) []string
	dryRun, remove := step{name: "dry-run"}, step{name: "delete"}
	switch t.name {
	case kubectl:
		apply = func(path string) []string { return []string{"apply", "--server-side", "-f", path} }
		dryRun.args, dryRun.diffCode = []string{"diff", "--server-side", "-f", after}, 1
		remove.args = []string{"delete", waiting, "--ignore-not-found", "-f", after}
	case helm:
		var flags []string
		if wait {
			flags = []string{"--wait"}
		}
		apply = func(path string) []string {
			return append([]string{"upgrade", "--install", "bench", filepath.Dir(path)}, flags...)
		}
		dryRun.args, remove.args = append(apply(after), "--dry-run=server"), append([]string{"uninstall", "bench"}, flags...)
	default:
		apply = func(path string) []string { return t.deploy(path, waiting) }
		dryRun.args, remove.args = t.deploy(after, "--diff-run", "--diff-changes-yaml"), t.delete(waiting)
	}
	return []step{
		{name: "first", args: apply(before), needed: true},
		{name: "noop", args: apply(before)},
		dryRun,
		{name: "update", args: apply(after)},
		remove,
	}
}

// load adds the manifests at a path, in order, to one flat folder that every tool reads alike.
func (f files) load(folder, root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) {
			return err
		}
		text, err := os.ReadFile(path)
		f[fmt.Sprintf("%s/%05d-%s", folder, len(f), entry.Name())] = string(text)
		return err
	})
}
