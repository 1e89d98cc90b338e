package deploy

import (
	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/group"
	"github.com/davit-deploy/davit/pkg/inspect"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/logs"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/revision"
	"github.com/davit-deploy/davit/pkg/source"
	"github.com/davit-deploy/davit/pkg/status"
)

// These types are described in the packages that make them.
type (
	// App names an app.
	App = app.ID
	// Chart is a Helm chart with its values.
	Chart = source.Chart
	// Group is several apps that are deployed as one.
	Group = group.Group
	// ReadOptions say how an app's resources are searched for.
	ReadOptions = live.Options

	// Explanation says why a plan is as it is.
	Explanation = plan.Explanation
	// Reasons explain one resource, changed or not.
	Reasons = plan.Reasons

	// Inventory is what an app consists of.
	Inventory = inspect.Inventory
	// Inspection is an app's live objects.
	Inspection = inspect.Inspection
	// InspectOptions narrow an inspection.
	InspectOptions = inspect.Options
	// Listed is one app in a list.
	Listed = inspect.Listed
	// ListOptions select apps.
	ListOptions = inspect.ListOptions
	// LogLine is a line of a container's log, or a remark on that log.
	LogLine = logs.Line
	// LogOptions select the logs of an app's Pods.
	LogOptions = logs.Options
	// Status is an app's health, drift and last deploy.
	Status = status.App
	// Revision is one run that changed an app.
	Revision = revision.Revision
	// RevisionDetails are a revision's manifests, and how they differ from those before.
	RevisionDetails = revision.Details
)
