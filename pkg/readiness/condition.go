package readiness

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	conditionTrue  = "True"
	conditionFalse = "False"
)

// condition is one item of status.conditions.
type condition struct {
	name, status, reason, message string
	// stale says that the condition reports on another generation of the object.
	stale bool
	// generation is the one that it reports on, or 0 if it names none.
	generation int64
}

func conditions(obj *resource.Object) []condition {
	var all []condition
	for _, tree := range resource.Maps(obj.Tree(), "status", "conditions") {
		all = append(all, condition{
			name:       resource.String(tree, "type"),
			status:     resource.String(tree, "status"),
			reason:     resource.String(tree, "reason"),
			message:    resource.String(tree, "message"),
			stale:      observesOther(obj, tree),
			generation: resource.Int(tree, "observedGeneration"),
		})
	}
	return all
}

// findCondition returns the named condition, or one with no status.
func findCondition(obj *resource.Object, name string) condition {
	all := conditions(obj)
	if i := slices.IndexFunc(all, func(cond condition) bool { return cond.name == name }); i >= 0 {
		return all[i]
	}
	return condition{name: name}
}

// Holds reports whether the object has the named condition with the status True.
func Holds(obj *resource.Object, name string) bool {
	return findCondition(obj, name).status == conditionTrue
}

func (c condition) cause() string { return c.reason + " (message: " + c.message + ")" }

// summary returns "Ready=False: Reason (message: text)", without the parts that are empty.
func (c condition) summary() string {
	return describe(c.name+"="+c.status, c.reason, c.message)
}

func describe(subject, reason, message string) string {
	if reason != "" {
		subject += ": " + reason
	}
	if message != "" {
		subject += " (message: " + message + ")"
	}
	return subject
}

func requireTrue(obj *resource.Object, names ...string) State {
	for _, name := range names {
		switch status := findCondition(obj, name).status; status {
		case conditionTrue:
		case "":
			return ongoing("Condition %s is not set", name)
		default:
			return ongoing("Condition %s is not True (%s)", name, status)
		}
	}
	return State{}
}

// observed reports whether the object's controller has seen its current generation.
func observed(obj *resource.Object) bool {
	return statusInt(obj, "observedGeneration") == obj.Generation()
}

// observesOther reports whether a status or condition, which need not name a generation, names another.
func observesOther(obj *resource.Object, report resource.Tree) bool {
	generation, named := report["observedGeneration"].(int64)
	return named && generation != obj.Generation()
}

func statusIsStale(obj *resource.Object) bool {
	return observesOther(obj, resource.Map(obj.Tree(), "status"))
}

func awaitGeneration(obj *resource.Object) State {
	return ongoing("Waiting for generation %d to be observed", obj.Generation())
}

func awaitConditions(obj *resource.Object) State {
	return ongoing("Waiting for generation %d to be observed by status condition(s)", obj.Generation())
}

func statusInt(obj *resource.Object, field string) int64 {
	return resource.Int(obj.Tree(), "status", field)
}
