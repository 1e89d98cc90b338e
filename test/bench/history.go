package main

import "fmt"

// statusOfAll has davit deploy the apps for kapp too, as that takes it minutes and both read the same state.
func statusOfAll(n int) scenario {
	apps := files{}
	var inspections [][]string
	for i := range n {
		apps[fmt.Sprintf("apps/%d/app.yaml", i)] = service(i, 1)
		inspections = append(inspections, []string{"inspect", "-a", fmt.Sprintf("bench-%d", i)})
	}
	about := fmt.Sprintf("status -A over %d apps of %d resources, against kapp's inspect on each", n, resourcesPerService)
	return scenario{name: "status", about: about, files: apps, steps: func(t tool) []step {
		deploy := step{args: []string{"app-group", "deploy", "-g", "bench", "-d", "apps", "--wait=false", "--yes"}, byDavit: true}
		if t.name == davit {
			return []step{deploy, {name: "status", args: []string{"status", "-A"}}}
		}
		return []step{deploy, {name: "status", args: inspections[0], further: inspections[1:]}}
	}}
}

func rollback(size int) scenario {
	app := twoRevisions(size)
	app.addCharts()
	about := fmt.Sprintf("history and rollback of %d resources, 2%% of them changed, without waiting", size)
	return scenario{name: "rollback", about: about, files: app, everyTool: true, steps: func(t tool) []step {
		history := []string{"history", "-a", "bench"}
		back := t.applying("rollback", "-a", "bench", "--wait=false")
		if t.name == helm {
			history = []string{"history", "bench"}
			back = []string{"rollback", "bench"}
		} else if t.name != davit {
			return nil
		}
		deploys := lifeSteps(t, false)
		first, update := deploys[0], deploys[3]
		return []step{{args: first.args}, {args: update.args}, {name: "history", args: history}, {name: "rollback", args: back}}
	}}
}
