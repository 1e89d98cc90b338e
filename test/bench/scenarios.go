package main

import (
	"fmt"
	"strings"
)

// A scenario is some commands to time, and what they need.
type scenario struct {
	name, about string
	files       files
	steps       func(tool) []step
	// everyTool includes the tools that do not take kapp's commands.
	everyTool bool
	// offline scenarios send no request, so a round-trip delay means nothing to them.
	offline bool
	// crowd is put into the cluster first. Making it is slow, so all runs share that cluster and must leave it as it was.
	crowd crowd
}

// A crowd is a number of objects, each given as the path of its collection and its text.
type crowd struct {
	size   int
	object func(i int) (path, body string)
}

type step struct {
	// name is empty for a step that only prepares or cleans up.
	name string
	args []string
	// further are more command lines, whose time counts as the same step.
	further [][]string
	// edits are sent in place of a command.
	edits []edit
	// byDavit has davit run it, whichever tool is being timed.
	byDavit bool
	// needed steps run even if they are not chosen for timing.
	needed bool
	// diffCode is a further exit code that means success.
	diffCode int
}

func scenarios(scale float64) []scenario {
	scaled := func(n int) int { return max(1, int(float64(n)*scale)) }
	return []scenario{
		startUp(), longValue(scaled(20000)), formats(scaled(1000)), manyCRDs(scaled(300)), manyApps(scaled(1000)),
		inventory(scaled(1000)), versioned(scaled(500)), changeGroups(scaled(500)), yttRules(scaled(1000)),
		summary(scaled(1000)), appGroup(scaled(20)), toolsDiff(scaled(1000)), crowded(scaled(50000)), chartScenario(scaled(1000)),
		statusOfAll(scaled(200)), rollback(scaled(1000)), editedByOthers(scaled(1000)), manyNamespaces(scaled(100)),
		repository(scaled(400)), memory(scaled),
	}
}

func startUp() scenario {
	return scenario{name: "start-up", about: "no work to do", offline: true, steps: func(tool) []step {
		return []step{{name: "version", args: []string{"version"}}, {name: "help", args: []string{"deploy", "--help"}}}
	}}
}

func longValue(lines int) scenario {
	value := func(_, revision int) string {
		var text strings.Builder
		for i := range lines {
			if i%100 == 0 {
				fmt.Fprintf(&text, "r%d ", revision)
			}
			fmt.Fprintln(&text, i)
		}
		return configMap("long", "", fmt.Sprintf("text: %q", &text))
	}
	return scenario{
		name: "long-value", about: fmt.Sprintf("-c on a value of %d lines, 1%% of them changed", lines), files: revisions(1, 1, value),
		steps: func(t tool) []step {
			return []step{{args: t.deploy(before)}, {name: "diff", args: t.deploy(after, "--diff-run", "-c")}}
		},
	}
}

func formats(size int) scenario {
	return scenario{
		name: "formats", about: fmt.Sprintf("-o on a dry run of %d resources, against kapp's --diff-changes-yaml", size), files: twoRevisions(size),
		steps: func(t tool) []step {
			previews := func(suffix string) (steps []step) {
				for _, format := range []string{"yaml", "json", "markdown", "html"} {
					steps = append(steps, step{name: format + suffix, args: t.deploy(after, "--diff-run", t.either("-o="+format, "--diff-changes-yaml"))})
				}
				return steps
			}
			return append(append(previews("-new"), step{args: t.deploy(before)}), previews("")...)
		},
	}
}

// summary has every resource change, as in an upgrade that bumps a version label.
func summary(size int) scenario {
	app := twoRevisions(size)
	app[after+"/config.yaml"] = versionLabelConfig
	return scenario{
		name: "summary", about: fmt.Sprintf("-o summary beside the plain dry run, with all of %d resources changed", size), files: app,
		steps: func(t tool) []step {
			return []step{
				{args: t.deploy(before, "--wait=false")},
				{name: "table", args: t.deploy(after, "--diff-run")},
				{name: "summary", args: t.deploy(after, "--diff-run", t.either("-o=summary", "--diff-changes"))},
			}
		},
	}
}

const versionLabelConfig = `
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
additionalLabels: {app.kubernetes.io/version: "2"}
`

func manyCRDs(n int) scenario {
	crd := func(i int) (string, string) {
		return "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(`
metadata: {name: kind%[1]ds.group%[2]d.example.test}
spec:
  group: group%[2]d.example.test
  scope: Namespaced
  names: {kind: Kind%[1]d, plural: kind%[1]ds}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`, i, i/10)
	}
	return smallAppAmong("many-crds", "CRDs", crowd{n, crd})
}

func crowded(n int) scenario {
	return smallAppAmong("crowded", "other ConfigMaps", crowd{n, func(i int) (string, string) {
		return configMapsOf(i), configMap(fmt.Sprintf("other-%d", i), "", "owner: another team")
	}})
}

func smallAppAmong(name, what string, others crowd) scenario {
	return scenario{
		name: name, about: fmt.Sprintf("30 resources among %d %s", others.size, what), files: twoRevisions(30), crowd: others,
		steps: func(t tool) []step {
			return []step{
				{name: "first", args: t.deploy(before), needed: true},
				{name: "noop", args: t.deploy(before)},
				// The first list of a new kind makes the server fill its cache, whichever tool sends it.
				{args: []string{"inspect", "-a", "bench"}},
				{name: "inspect", args: []string{"inspect", "-a", "bench"}},
				{name: "delete", args: t.delete(), needed: true},
			}
		},
	}
}

func configMapsOf(i int) string { return "/api/v1/namespaces/" + namespace(i) + "/configmaps" }

func manyApps(n int) scenario {
	record := func(i int) (string, string) {
		spec := fmt.Sprintf(`{"labelKey":"kapp.k14s.io/app","labelValue":"%d","usedGKs":[{"Group":"","Kind":"Secret"}],"lastChange":`+
			`{"startedAt":"2026-01-01T00:00:00Z","finishedAt":"2026-01-01T00:00:01Z","successful":true,"namespaces":[%q]}}`, i+1, namespace(i))
		return configMapsOf(i), configMap(fmt.Sprintf("app-%d", i), `labels: {kapp.k14s.io/is-app: ""}`, fmt.Sprintf("spec: %q", spec))
	}
	return scenario{name: "many-apps", about: fmt.Sprintf("ls -A over %d apps", n), crowd: crowd{n, record}, steps: func(tool) []step {
		return []step{{name: "ls", args: []string{"ls", "-A"}}}
	}}
}

func inventory(size int) scenario {
	return scenario{
		name: "inventory", about: fmt.Sprintf("%d resources, against kapp's inspect", size), files: twoRevisions(size),
		steps: func(t tool) []step {
			return []step{{args: t.deploy(before)}, {name: "inventory", args: []string{t.either("inventory", "inspect"), "-a", "bench"}}}
		},
	}
}

func deploys(t tool) []step {
	return []step{
		{name: "first", args: t.deploy(before), needed: true},
		{name: "noop", args: t.deploy(before)},
		{name: "update", args: t.deploy(after)},
	}
}

func versioned(n int) scenario {
	return scenario{
		name: "versioned", about: fmt.Sprintf("%d versioned ConfigMaps, each with a Pod template that refers to it", n), steps: deploys,
		files: revisions(n, 10, func(i, revision int) string {
			name := fmt.Sprintf("settings-%d", i)
			return configMap(name, `annotations: {kapp.k14s.io/versioned: ""}`, fmt.Sprintf("revision: r%d", revision)) + fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: 0
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: server, image: example.test/server, envFrom: [{configMapRef: {name: %[1]s}}]}]}
`, name)
		}),
	}
}

func changeGroups(n int) scenario {
	return scenario{
		name: "change-groups", about: fmt.Sprintf("a tree of %d change groups with two ConfigMaps each", n), steps: deploys,
		files: revisions(2*n, 1, func(i, revision int) string {
			group := i / 2
			annotations := fmt.Sprintf("kapp.k14s.io/change-group: example.test/g%d", group)
			if group > 0 {
				annotations += fmt.Sprintf(", kapp.k14s.io/change-rule: upsert after upserting example.test/g%d", (group-1)/2)
			}
			return configMap(fmt.Sprintf("ordered-%d", i), "annotations: {"+annotations+"}", fmt.Sprintf("revision: r%d", revision))
		}),
	}
}

const yttConfig = `
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules:
- resourceMatchers:
  - apiVersionKindMatcher: {apiVersion: v1, kind: ConfigMap}
  ytt:
    overlayContractV1:
      overlay.yml: |
        #@ load("@ytt:data", "data")
        #@ load("@ytt:overlay", "overlay")
        #@overlay/match by=overlay.all
        ---
        data:
          seed: #@ data.values.existing.data.seed
`

func yttRules(n int) scenario {
	app := revisions(n, 50, func(i, revision int) string {
		return configMap(fmt.Sprintf("rebased-%d", i), "", fmt.Sprintf("seed: s%[1]d, revision: r%[1]d", revision))
	})
	app[before+"/config.yaml"], app[after+"/config.yaml"] = yttConfig, yttConfig
	return scenario{name: "ytt", about: fmt.Sprintf("a ytt rebase rule on %d ConfigMaps", n), files: app, steps: deploys}
}

func appGroup(n int) scenario {
	apps := files{}
	for i := range n {
		apps[fmt.Sprintf("apps/%d/app.yaml", i)] = service(i, 1)
	}
	return scenario{name: "app-group", about: fmt.Sprintf("%d apps of %d resources", n, resourcesPerService), files: apps, steps: func(t tool) []step {
		deploy := []string{"app-group", "deploy", "-g", "bench", "-d", "apps"}
		steps := []step{{name: "dry-run", args: t.applying(append(deploy, "--diff-run")...)}}
		// Some kapp builds delete a group as soon as they have deployed it, so the apps to delete are deployed one by one.
		for i := range n {
			steps = append(steps, step{args: t.applying("deploy", fmt.Sprintf("--app=bench-%d", i), fmt.Sprintf("--file=apps/%d", i), "--labels=kapp.k14s.io/app-group=bench")})
		}
		return append(steps,
			step{name: "delete", args: t.applying("app-group", "delete", "-g", "bench"), needed: true},
			step{name: "first", args: t.applying(deploy...)})
	}}
}

func toolsDiff(size int) scenario {
	return scenario{name: "tools-diff", about: fmt.Sprintf("%d resources", size), files: twoRevisions(size), offline: true, steps: func(tool) []step {
		return []step{{name: "diff", args: []string{"tools", "diff", "-f", after, "--file2", before, "--changes"}}}
	}}
}
