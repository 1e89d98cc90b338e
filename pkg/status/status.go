// Package status judges apps from what is on the cluster alone: their health, their drift, and their last deploy.
package status

import (
	"time"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/revision"
)

// Health is how an app or a resource is doing.
type Health string

// The degrees of health. Progressing is not ready yet, with no sign of trouble. Unknown is for
// an app in which nothing is seen to be wrong, but whose workloads may not be listed.
const (
	Healthy     Health = "healthy"
	Progressing Health = "progressing"
	Unhealthy   Health = "unhealthy"
	Unknown     Health = "unknown"
)

// App is the status of one app. It holds no masked value.
type App struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// OK says that the app is healthy, has no drift, and that its last deploy did not fail.
	OK     bool   `json:"ok"`
	Health Health `json:"health"`
	// Resources counts those that were checked.
	Resources int       `json:"resources"`
	NotReady  []Problem `json:"notReady"`
	Drift     []Drift   `json:"drift"`
	// LastDeploy is nil for an app that is named by a label.
	LastDeploy *LastDeploy `json:"lastDeploy"`
	// Unchecked says what could not be checked, and why.
	Unchecked []string `json:"unchecked"`
}

// Problem is a resource that is not ready.
type Problem struct {
	resource.Ref
	Health Health `json:"health"`
	// Causes begin with the resource's own state, and go on with those of its Pods.
	Causes []string `json:"causes"`
}

// Drift is something that the next deploy would put back.
type Drift = app.Edit

// LastDeploy is the last change in an app's record.
type LastDeploy struct {
	Time time.Time `json:"time"`
	// Tool is "davit" or "kapp".
	Tool   string          `json:"tool"`
	Result revision.Result `json:"result"`
	// RolledBack says that it failed, and that what it changed was put back.
	RolledBack  bool   `json:"rolledBack"`
	Description string `json:"description"`
}

func (d *LastDeploy) ok() bool { return d == nil || d.Result == revision.Succeeded || d.RolledBack }
