package consequence

import (
	"cmp"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/treediff"
)

const rbacGroup = "rbac.authorization.k8s.io"

var (
	role               = resource.GroupKind{Group: rbacGroup, Kind: "Role"}
	clusterRole        = resource.GroupKind{Group: rbacGroup, Kind: "ClusterRole"}
	roleBinding        = resource.GroupKind{Group: rbacGroup, Kind: "RoleBinding"}
	clusterRoleBinding = resource.GroupKind{Group: rbacGroup, Kind: "ClusterRoleBinding"}
)

// Grant is verbs on one resource, or on one URL.
type Grant struct {
	Verbs []string `json:"verbs"`
	Target
	// ambiguous says that the resource's name alone does not tell its group.
	ambiguous bool
}

// Target is what a verb is allowed on.
type Target struct {
	Group    string `json:"group"`
	Resource string `json:"resource,omitempty"`
	// Name is empty for every object of the resource.
	Name string `json:"name,omitempty"`
	URL  string `json:"url,omitempty"`
}

type rule struct{ verbs, groups, resources, names, urls []string }

func rulesOf(obj *resource.Object) []rule {
	var rules []rule
	for _, r := range resource.Maps(treeOf(obj), "rules") {
		rules = append(rules, rule{
			verbs: resource.Strings(r, "verbs"), groups: resource.Strings(r, "apiGroups"), resources: resource.Strings(r, "resources"),
			names: resource.Strings(r, "resourceNames"), urls: resource.Strings(r, "nonResourceURLs"),
		})
	}
	return rules
}

// allows follows the matching of Kubernetes' RBAC authorizer.
func (r rule) allows(verb string, t Target) bool {
	has := func(values []string, value string) bool {
		return slices.Contains(values, value) || slices.Contains(values, "*")
	}
	if !has(r.verbs, verb) {
		return false
	}
	if t.URL != "" {
		return slices.ContainsFunc(r.urls, func(url string) bool {
			prefix, wildcard := strings.CutSuffix(url, "*")
			return url == t.URL || wildcard && strings.HasPrefix(t.URL, prefix)
		})
	}
	_, subresource, _ := strings.Cut(t.Resource, "/")
	return has(r.groups, t.Group) &&
		(has(r.resources, t.Resource) || subresource != "" && slices.Contains(r.resources, "*/"+subresource)) &&
		(len(r.names) == 0 || slices.Contains(r.names, t.Name))
}

func (r rule) targets() []Target {
	const mostTargets = 2000
	var targets []Target
	for _, url := range r.urls {
		targets = append(targets, Target{URL: url})
	}
	names := r.names
	if len(names) == 0 {
		names = []string{""}
	}
	// The product of three long lists would not fit in memory, so such a rule is one target.
	if len(r.groups)*len(r.resources)*len(names) > mostTargets {
		return append(targets, Target{Group: strings.Join(r.groups, ","), Resource: strings.Join(r.resources, ","), Name: strings.Join(names, ",")})
	}
	for _, group := range r.groups {
		for _, plural := range r.resources {
			for _, name := range names {
				targets = append(targets, Target{Group: group, Resource: plural, Name: name})
			}
		}
	}
	return targets
}

func (r rule) equal(other rule) bool {
	return slices.Equal(r.verbs, other.verbs) && slices.Equal(r.groups, other.groups) && slices.Equal(r.resources, other.resources) &&
		slices.Equal(r.names, other.names) && slices.Equal(r.urls, other.urls)
}

var usualVerbs = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}

func compareVerbs(a, b string) int {
	// As unsigned, the -1 of an unusual verb comes last.
	return cmp.Or(cmp.Compare(uint(slices.Index(usualVerbs, a)), uint(slices.Index(usualVerbs, b))), cmp.Compare(a, b))
}

// grantsBeyond returns what the rules allow and the others do not.
func grantsBeyond(others, rules []rule) []Grant {
	var grants []Grant
	position := map[Target]int{}
	for _, r := range rules {
		if slices.ContainsFunc(others, r.equal) {
			continue
		}
		for _, target := range r.targets() {
			verbs := slices.DeleteFunc(slices.Clone(r.verbs), func(verb string) bool {
				return slices.ContainsFunc(others, func(other rule) bool { return other.allows(verb, target) })
			})
			if at, found := position[target]; found {
				grants[at].Verbs = append(grants[at].Verbs, verbs...)
			} else if len(verbs) > 0 {
				position[target] = len(grants)
				grants = append(grants, Grant{Verbs: verbs, Target: target})
			}
		}
	}
	groups := groupsByResource(slices.Concat(others, rules))
	for i, grant := range grants {
		slices.SortFunc(grant.Verbs, compareVerbs)
		grants[i].Verbs = slices.Compact(grant.Verbs)
		grants[i].ambiguous = len(missingFrom(nil, groups[grant.Resource])) > 1
	}
	return grants
}

func groupsByResource(rules []rule) map[string][]string {
	groups := map[string][]string{}
	for _, r := range rules {
		for _, plural := range r.resources {
			groups[plural] = append(groups[plural], r.groups[:min(2, len(r.groups))]...)
		}
	}
	return groups
}

func isRole(kind resource.GroupKind) bool { return kind == role || kind == clusterRole }
func isBinding(kind resource.GroupKind) bool {
	return kind == roleBinding || kind == clusterRoleBinding
}

func (e *Effects) takeGrants(c Change) {
	if !isRole(c.Ref.Key().GroupKind) {
		return
	}
	before := rulesOf(c.Before)
	after := rulesOf(c.After)
	e.Gained = grantsBeyond(before, after)
	e.Lost = grantsBeyond(after, before)
	if len(e.Gained)+len(e.Lost) > 0 {
		e.take(func(field treediff.Field) bool { return field.Path.HasPrefix("rules") })
	}
}

// Binding is subjects that gain or lose a role.
type Binding struct {
	// Role is like "clusterrole/view", and a subject like "serviceaccount/shop/web" or "group/admins".
	Role     string   `json:"role"`
	Subjects []string `json:"subjects"`
	Lost     bool     `json:"lost"`
	// Grants is empty if the role is not the app's, or if it comes or goes with the binding.
	Grants []Grant `json:"permissions,omitempty"`
}

func roleOf(binding *resource.Object) resource.Key {
	if binding == nil {
		return resource.Key{}
	}
	ref := resource.Map(binding.Tree(), "roleRef")
	key := resource.Key{GroupKind: resource.GroupKind{Group: rbacGroup, Kind: resource.String(ref, "kind")}, Name: resource.String(ref, "name")}
	if key.GroupKind == role {
		key.Namespace = binding.Namespace()
	}
	return key
}

func subjectsOf(binding *resource.Object) []string {
	var subjects []string
	for _, subject := range resource.Maps(treeOf(binding), "subjects") {
		name := resource.String(subject, "name")
		if resource.String(subject, "kind") == "ServiceAccount" {
			name = cmp.Or(resource.String(subject, "namespace"), binding.Namespace()) + "/" + name
		}
		subjects = append(subjects, strings.ToLower(resource.String(subject, "kind"))+"/"+name)
	}
	return subjects
}

func addBindings(p Plan, all []Effects) {
	var roles map[resource.Key]Change
	for at, c := range p.Changes {
		if !isBinding(c.Ref.Key().GroupKind) || !c.Action.writes() && c.Action != Delete {
			continue
		}
		gaining := subjectsOf(c.After)
		losing := subjectsOf(c.Before)
		if roleOf(c.Before) == roleOf(c.After) {
			gaining = missingFrom(subjectsOf(c.Before), gaining)
			losing = missingFrom(subjectsOf(c.After), losing)
		}
		if len(gaining)+len(losing) == 0 {
			continue
		}
		if roles == nil {
			roles = lastingRoles(p)
		}
		e := &all[at]
		if key := roleOf(c.After); len(gaining) > 0 {
			e.Bindings = append(e.Bindings, Binding{Role: roleName(key), Subjects: gaining, Grants: grantsBeyond(nil, rulesOf(roles[key].After))})
		}
		if key := roleOf(c.Before); len(losing) > 0 {
			e.Bindings = append(e.Bindings, Binding{Role: roleName(key), Subjects: losing, Lost: true, Grants: grantsBeyond(nil, rulesOf(roles[key].Before))})
		}
		e.take(func(field treediff.Field) bool {
			return field.Path.HasPrefix("subjects") || field.Path.HasPrefix("roleRef")
		})
	}
}

func roleName(key resource.Key) string { return strings.ToLower(key.Kind) + "/" + key.Name }

// lastingRoles returns the app's roles that are there both before and after the plan.
func lastingRoles(p Plan) map[resource.Key]Change {
	roles := map[resource.Key]Change{}
	for _, live := range slices.Concat(p.Unchanged(role), p.Unchanged(clusterRole)) {
		roles[live.Key()] = Change{Before: live, After: live}
	}
	for _, c := range p.Changes {
		if isRole(c.Ref.Key().GroupKind) && c.Before != nil && c.After != nil {
			roles[c.Ref.Key()] = c
		}
	}
	return roles
}
