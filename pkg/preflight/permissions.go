package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	rbacGroup       = "rbac.authorization.k8s.io"
	roleKind        = "Role"
	clusterRoleKind = "ClusterRole"
)

type permissionCheck struct {
	*reviewer
	// planned holds the objects as they will be after the deploy.
	planned   map[resource.Key]*resource.Object
	liveRoles memo[resource.Ref, *resource.Object]
}

func checkPermissions(ctx context.Context, r *reviewer, changes []Change) error {
	check := &permissionCheck{reviewer: r, planned: map[resource.Key]*resource.Object{}}
	for _, change := range changes {
		if change.upserts() {
			check.planned[change.Object.Key()] = change.Object
		}
	}
	// Once one review has failed, the others would only delay the error.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	findings, err := collectFindings(changes, func(change Change) ([]string, error) {
		findings, err := check.checkChange(ctx, change)
		if err != nil {
			cancel(err)
		}
		return findings, err
	})
	if err != nil {
		return context.Cause(ctx)
	}
	if len(findings) > 0 {
		return errors.New(strings.Join(findings, "\n"))
	}
	return nil
}

// accessFor returns what the API server will authorize a change as.
func accessFor(change Change) access {
	obj := cmp.Or(change.Object, change.Existing)
	group, version := resource.SplitAPIVersion(obj.APIVersion())
	a := access{verb: string(change.Verb), group: group, version: version, resource: change.Resource, namespace: obj.Namespace()}
	// The server authorizes a create without a name, and a request for a Namespace inside that namespace.
	if change.Verb != Create {
		a.name = obj.Name()
		if obj.GroupKind() == resource.Namespace {
			a.namespace = obj.Name()
		}
	}
	return a
}

func (p *permissionCheck) checkChange(ctx context.Context, change Change) ([]string, error) {
	a := accessFor(change)
	if allowed, err := p.allowed(ctx, a); !allowed {
		return []string{fmt.Sprintf("not permitted to %q %s/%s, Resource=%s", a.verb, a.group, a.version, a.resource)}, err
	}
	if !change.upserts() || a.group != rbacGroup {
		return nil, nil
	}
	switch change.Object.Kind() {
	case roleKind, clusterRoleKind:
		a.verb = "escalate"
		if allowed, err := p.allowed(ctx, a); allowed || err != nil {
			return nil, err
		}
		return p.checkEscalation(ctx, change, roleGrants(change.Object))
	case "RoleBinding", "ClusterRoleBinding":
		return p.checkBinding(ctx, change)
	}
	return nil, nil
}

// checkBinding follows the API server: to bind a role takes the verb "bind", or all that the role grants.
func (p *permissionCheck) checkBinding(ctx context.Context, change Change) ([]string, error) {
	binding := change.Object
	roleRef := resource.Map(binding.Tree(), "roleRef")
	ref := resource.Ref{APIVersion: rbacGroup + "/v1", Kind: resource.String(roleRef, "kind"), Name: resource.String(roleRef, "name")}
	switch {
	case ref.Name == "" || ref.Kind != roleKind && ref.Kind != clusterRoleKind:
		return []string{fmt.Sprintf("the roleRef of %s names no Role or ClusterRole", binding)}, nil
	case ref.Kind == roleKind:
		ref.Namespace = binding.Namespace()
	}
	bind := access{verb: "bind", group: rbacGroup, resource: strings.ToLower(ref.Kind) + "s", namespace: binding.Namespace(), name: ref.Name}
	if allowed, err := p.allowed(ctx, bind); allowed || err != nil {
		return nil, err
	}
	role, err := p.liveRoles.get(ref, func() (*resource.Object, error) {
		if planned := p.planned[ref.Key()]; planned != nil {
			return planned, nil
		}
		return p.cluster.Get(ctx, ref)
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	case role == nil:
		return []string{fmt.Sprintf("not permitted to \"bind\" %s, which does not exist", ref)}, nil
	}
	return p.checkEscalation(ctx, change, ruleGrants(resource.Maps(role.Tree(), "rules"), binding.Namespace()))
}

// checkEscalation reports the grants that the caller does not hold, and so may not hand out.
func (p *permissionCheck) checkEscalation(ctx context.Context, change Change, grants []access) ([]string, error) {
	missing, err := collectFindings(grants, func(grant access) ([]string, error) {
		if allowed, err := p.allowed(ctx, grant); allowed || err != nil {
			return nil, err
		}
		target := strings.TrimSuffix(strings.TrimSuffix(grant.resource+"."+grant.group, ".")+"/"+grant.name, "/")
		return []string{grant.verb + " " + cmp.Or(grant.path, target)}, nil
	})
	if len(missing) == 0 {
		return nil, err
	}
	const maxNamed = 5
	missing = resource.Abridge(missing, maxNamed)
	obj := change.Object
	return []string{fmt.Sprintf("potential privilege escalation, not permitted to %q %s, Kind=%s (%s grants what you do not hold: %s)",
		change.Verb, obj.APIVersion(), obj.Kind(), obj, strings.Join(missing, ", "))}, nil
}

// roleGrants returns what one must hold to write a role. An aggregating role can come to grant anything.
func roleGrants(role *resource.Object) []access {
	if len(resource.List(role.Tree(), "aggregationRule", "clusterRoleSelectors")) > 0 {
		return []access{{verb: "*", group: "*", resource: "*"}, {verb: "*", path: "*"}}
	}
	return ruleGrants(resource.Maps(role.Tree(), "rules"), role.Namespace())
}

// ruleGrants expands RBAC rules into single accesses.
func ruleGrants(rules []resource.Tree, namespace string) []access {
	var grants []access
	for _, rule := range rules {
		names := resource.Strings(rule, "resourceNames")
		if len(names) == 0 {
			names = []string{""}
		}
		for _, verb := range resource.Strings(rule, "verbs") {
			for _, path := range resource.Strings(rule, "nonResourceURLs") {
				grants = append(grants, access{verb: verb, path: path})
			}
			for _, group := range resource.Strings(rule, "apiGroups") {
				for _, plural := range resource.Strings(rule, "resources") {
					for _, name := range names {
						grants = append(grants, access{verb: verb, group: group, resource: plural, namespace: namespace, name: name})
					}
				}
			}
		}
	}
	return grants
}
