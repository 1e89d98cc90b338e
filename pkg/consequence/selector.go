package consequence

import (
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// requirement is one condition of a label selector.
type requirement struct {
	key, operator string
	values        []string
}

func requiringLabels(labels resource.Tree) []requirement {
	var all []requirement
	for key, value := range labels {
		all = append(all, requirement{key, "In", []string{fmt.Sprint(value)}})
	}
	return all
}

func requirementsOf(policy *resource.Object) []requirement {
	selector := resource.Map(policy.Tree(), "spec", "podSelector")
	all := requiringLabels(resource.Map(selector, "matchLabels"))
	for _, expression := range resource.Maps(selector, "matchExpressions") {
		all = append(all, requirement{resource.String(expression, "key"), resource.String(expression, "operator"), resource.Strings(expression, "values")})
	}
	return all
}

func (r requirement) follows(from requirement) bool {
	switch {
	case r.key != from.key:
		return false
	case r.operator != from.operator:
		return r.operator == "Exists" && from.operator == "In" || r.operator == "NotIn" && from.operator == "DoesNotExist"
	case r.operator == "NotIn":
		return len(missingFrom(from.values, r.values)) == 0
	}
	return len(missingFrom(r.values, from.values)) == 0
}

// selectsAllOf reports whether a policy selects every Pod that another does.
func selectsAllOf(policy, other *resource.Object) bool {
	given := requirementsOf(other)
	return !slices.ContainsFunc(requirementsOf(policy), func(r requirement) bool { return !slices.ContainsFunc(given, r.follows) })
}

// needsLabel reports whether only what has a certain label meets the requirement.
func (r requirement) needsLabel() bool { return r.operator == "In" || r.operator == "Exists" }

func (r requirement) metBy(labels resource.Tree) bool {
	value, found := labels[r.key].(string)
	if r.operator == "In" || r.operator == "NotIn" {
		found = found && slices.Contains(r.values, value)
	}
	return found == r.needsLabel()
}

// selectsPodsOf reports whether the Pods of a workload meet all of the requirements.
func selectsPodsOf(requirements []requirement, workload *resource.Object) bool {
	labels := resource.Map(podTemplate(workload), "metadata", "labels")
	return podSpec(workload) != nil && !slices.ContainsFunc(requirements, func(r requirement) bool { return !r.metBy(labels) })
}
