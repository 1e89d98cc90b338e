package execute

import (
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// EventKind says what happened.
type EventKind uint8

// The kinds of event.
const (
	// Applying: Count changes have become runnable, after Done were applied.
	Applying EventKind = iota
	// Applied: the operation of Change has returned, with or without success.
	Applied
	// Retrying: the operation of Change failed for the reason in Text, and will be tried again.
	Retrying
	// Waiting: Count changes are awaited, after Done have finished.
	Waiting
	// Progress: Change is in State, and its associated resources in theirs.
	Progress
	// Complete: all Total changes have finished.
	Complete
	// Notice: Text tells of something that did not fail the run.
	Notice
	// Log: Text is a line of a container's log, with its prefix.
	Log
	// LogRemark: Text says that a log begins or ends.
	LogRemark
)

// Event is one step of a run. It holds no masked value.
type Event struct {
	Kind               EventKind
	Count, Done, Total int
	Change             *plan.Change
	State              readiness.State
	Children           []Child
	Text               string
}

// Child is a resource that explains the state of an awaited one.
type Child struct {
	Resource resource.Ref
	State    readiness.State
}
