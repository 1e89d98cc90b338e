package main

import (
	"fmt"
	"slices"
)

// chartScenario deploys a chart whose templates make the usual resources. Helm also renders it
// alone, against the cluster, which is the least that davit can take.
func chartScenario(size int) scenario {
	services := (size + resourcesPerService - 1) / resourcesPerService
	chart := files{
		"chart/Chart.yaml":             "{apiVersion: v2, name: bench, version: 1.0.0}",
		"chart/values.yaml":            fmt.Sprintf("{services: %d, namespaces: %d, revision: 1}", services, namespaces),
		"chart/templates/_service.tpl": serviceText,
		"chart/templates/all.yaml":     chartTemplate,
	}
	return scenario{
		name: "chart", about: fmt.Sprintf("a chart of %d resources, rendering included", size), files: chart, everyTool: true, steps: chartSteps,
	}
}

// chartTemplate gives every tenth service the revision, so that an upgrade changes 2% of the resources.
const chartTemplate = `{{ range $i := until (int .Values.services) }}
{{- $namespace := printf "bench-%d" (mod $i $.Values.namespaces) }}
{{- $revision := ternary (int $.Values.revision) 1 (eq (mod $i 10) 0) }}
{{ include "bench/templates/_service.tpl" (dict "Name" (printf "service-%d" $i) "Namespace" $namespace "Revision" $revision) }}
{{ end }}`

func chartSteps(t tool) []step {
	var deploy []string
	var rendering []step
	switch t.name {
	case davit:
		deploy = t.applying("deploy", "-a", "bench", "--chart", "chart", "--wait=false")
	case helm:
		deploy = []string{"upgrade", "--install", "bench", "chart"}
		render := []string{"template", "bench", "chart", "--dry-run=server", "--is-upgrade", "--disable-openapi-validation"}
		rendering = []step{{name: "render", args: render}}
	default:
		return nil
	}
	return append([]step{
		{args: deploy},
		{name: "noop", args: deploy},
		{name: "upgrade", args: append(slices.Clone(deploy), "--set=revision=2")},
	}, rendering...)
}
