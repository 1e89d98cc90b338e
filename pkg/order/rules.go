package order

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

// target is the members of one group that have one action.
type target struct {
	group  string
	action config.Action
}

// ruleReader finds the pairs that change rules link.
type ruleReader struct {
	nodes []Node
	// bound lists the nodes that Config's bindings are tried on.
	bound   []int
	members map[target][]int
}

// ruleSet has the bundles of all change rules, each list with its strongest first.
type ruleSet struct {
	// mandatory and optional are the user's.
	mandatory, optional []bundle
	// prerequisites are the default bindings without ignoreIfCyclical, and defaults the others.
	prerequisites, defaults []bundle
}

func (g *Graph) readRules() (ruleSet, error) {
	r := ruleReader{nodes: g.nodes, members: map[target][]int{}}
	// A passive node matters only between two active ones.
	usePassive := len(g.active(func(Node) bool { return true })) > 1
	var annotated collector
	for i, node := range g.nodes {
		if node.Action == "" {
			continue
		}
		var bindings []config.GroupBinding
		if usePassive || !node.Passive {
			bindings = g.cfg.ChangeGroupBindings
			r.bound = append(r.bound, i)
		}
		if err := r.readNode(i, bindings, &annotated); err != nil {
			return ruleSet{}, err
		}
	}
	g.Warnings = r.misspeltGroups(annotated.found, g.cfg)
	rules := ruleSet{mandatory: annotated.bundles(r.members)}
	for _, binding := range slices.Backward(g.cfg.ChangeRuleBindings) {
		bundles, err := r.readBinding(binding)
		switch {
		case err != nil:
			return ruleSet{}, err
		case binding.Default && binding.IgnoreIfCyclical:
			rules.defaults = append(rules.defaults, bundles...)
		case binding.Default:
			rules.prerequisites = append(rules.prerequisites, bundles...)
		case binding.IgnoreIfCyclical:
			rules.optional = append(rules.optional, bundles...)
		default:
			rules.mandatory = append(rules.mandatory, bundles...)
		}
	}
	return rules, nil
}

func strengthOf(binding config.RuleBinding) strength {
	switch {
	case !binding.Default:
		return userRule
	case binding.IgnoreIfCyclical:
		return preference
	}
	return requirement
}

// readNode notes a node's groups, and the rules in its annotations.
func (r *ruleReader) readNode(i int, bindings []config.GroupBinding, annotated *collector) error {
	node := r.nodes[i]
	groups, err := groupsOf(node.Object, bindings)
	if err != nil {
		return err
	}
	for _, group := range groups {
		key := target{group, node.Action}
		r.members[key] = append(r.members[key], i)
	}
	for _, annotation := range node.Object.AnnotationFamily(resource.AnnotationChangeRule) {
		rule, err := config.ParseChangeRule(annotation.Value)
		if err == nil {
			rule.Group, err = config.ExpandGroup(rule.Group, node.Object)
		}
		if err != nil {
			return annotationError(node.Object, annotation, err)
		}
		if rule.Action == node.Action {
			annotated.add(rule, i, reason{annotated: true, strength: userRule})
		}
	}
	return nil
}

func (r *ruleReader) readBinding(binding config.RuleBinding) ([]bundle, error) {
	// Matching is the main cost, so rules about groups without members are set aside first.
	rules := slices.DeleteFunc(slices.Clone(binding.Rules), func(rule config.ChangeRule) bool {
		return !hasPlaceholder(rule.Group) && r.members[target{rule.Group, rule.Target}] == nil
	})
	var found collector
	for _, i := range r.bound {
		node := r.nodes[i]
		applies := func(rule config.ChangeRule) bool { return rule.Action == node.Action }
		if !slices.ContainsFunc(rules, applies) || !binding.Matches(node.Object) {
			continue
		}
		for _, rule := range rules {
			if !applies(rule) {
				continue
			}
			group, err := expandBound(rule.Group, binding.Rule, node.Object)
			if err != nil {
				return nil, err
			}
			rule.Group = group
			found.add(rule, i, reason{origin: binding.Origin, strength: strengthOf(binding)})
		}
	}
	return found.bundles(r.members), nil
}

// collector gathers the holders of equal rules, in the order in which the rules first appear.
type collector struct {
	index map[config.ChangeRule]int
	found []heldRule
}

type heldRule struct {
	rule    config.ChangeRule
	why     reason
	holders []int
}

func (c *collector) add(rule config.ChangeRule, holder int, why reason) {
	i, known := c.index[rule]
	if !known {
		if c.index == nil {
			c.index = map[config.ChangeRule]int{}
		}
		i = len(c.found)
		c.index[rule] = i
		c.found = append(c.found, heldRule{rule: rule, why: why})
	}
	c.found[i].holders = append(c.found[i].holders, holder)
}

func (c *collector) bundles(members map[target][]int) []bundle {
	var bundles []bundle
	for _, held := range c.found {
		if members := members[target{held.rule.Group, held.rule.Target}]; members != nil {
			why := held.why
			why.rule = held.rule.String()
			why.group = held.rule.Group
			bundles = append(bundles, bundle{&why, slices.Compact(held.holders), members, held.rule.Before})
		}
	}
	return bundles
}

func groupsOf(obj *resource.Object, bindings []config.GroupBinding) ([]string, error) {
	var groups []string
	for _, annotation := range obj.AnnotationFamily(resource.AnnotationChangeGroup) {
		group, err := config.ExpandGroup(annotation.Value, obj)
		if err != nil {
			return nil, annotationError(obj, annotation, err)
		}
		groups = append(groups, group)
	}
	for _, binding := range bindings {
		if !binding.Matches(obj) {
			continue
		}
		group, err := expandBound(binding.Name, binding.Rule, obj)
		if err != nil {
			return nil, err
		}
		if group != "" {
			groups = append(groups, group)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups), nil
}

func hasPlaceholder(group string) bool { return strings.Contains(group, "{") }

// expandBound fills in the group name of a binding. Where a default cannot be filled in, it gives
// no group: the object is malformed, and the API server explains that better.
func expandBound(name string, binding config.Rule, obj *resource.Object) (string, error) {
	if !hasPlaceholder(name) {
		return name, nil
	}
	group, err := config.ExpandGroup(name, obj)
	if err != nil && !binding.Default {
		return "", fmt.Errorf("%s (%s), applied to %s: %w", binding.Section, binding.Origin, located(obj, obj.Origin()), err)
	}
	return group, nil
}

func annotationError(obj *resource.Object, annotation resource.Annotation, err error) error {
	origin := obj.Origin().At(resource.NewPath("metadata", "annotations", annotation.Name))
	return fmt.Errorf("annotation %s of %s: %w", annotation.Name, located(obj, origin), err)
}

func located(obj *resource.Object, origin resource.Origin) string {
	if origin.File == "" {
		return obj.String()
	}
	return fmt.Sprintf("%s (%s)", obj, origin)
}
