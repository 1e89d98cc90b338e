package preflight_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/preflight"
	"github.com/davit-deploy/davit/pkg/resource"
)

const permissionsFailed = `preflight checks failed: running preflight check "PermissionValidation": `

// cluster answers reviews from a list, and notes the questions.
type cluster struct {
	// allowed and asked hold "verb resource[/subresource] [namespace] [name]", or "verb path".
	allowed, asked []string
	rulesStatus    resource.Tree
	objects        []*resource.Object
	err            error
	mutex          sync.Mutex
}

func (c *cluster) Post(_ context.Context, path string, body resource.Tree) (resource.Tree, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	spec := resource.Map(body, "spec")
	if path == "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews" {
		c.asked = append(c.asked, "rules "+resource.String(spec, "namespace"))
		return resource.Tree{"status": c.rulesStatus}, c.err
	}
	field := func(name string) string {
		return resource.String(spec, "resourceAttributes", name) + resource.String(spec, "nonResourceAttributes", name)
	}
	words := []string{field("verb"), field("path"), strings.TrimSuffix(field("resource")+"/"+field("subresource"), "/"), field("namespace"), field("name")}
	question := strings.Join(strings.Fields(strings.Join(words, " ")), " ")
	c.asked = append(c.asked, question)
	return resource.Tree{"status": resource.Tree{"allowed": slices.Contains(c.allowed, question)}}, c.err
}

func (c *cluster) Get(_ context.Context, ref resource.Ref) (*resource.Object, error) {
	for _, obj := range c.objects {
		if obj.Key() == ref.Key() {
			return obj, nil
		}
	}
	return nil, c.err
}

func object(t *testing.T, apiVersion, kind, fields string) *resource.Object {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte("{" + fields + "}"))
	require.NoError(t, err)
	obj, err := resource.NewDecoder(data).Object(apiVersion, kind)
	require.NoError(t, err)
	return obj
}

func change(verb preflight.Verb, obj *resource.Object) preflight.Change {
	c := preflight.Change{Verb: verb, Object: obj, Resource: strings.ToLower(obj.Kind()) + "s"}
	if verb == preflight.Delete {
		c.Object, c.Existing = nil, obj
	}
	return c
}

func secret(t *testing.T, name string) *resource.Object {
	t.Helper()
	return object(t, "v1", "Secret", "metadata: {namespace: shop, name: "+name+"}")
}

func checkPermissions(t *testing.T, c *cluster, changes ...preflight.Change) error {
	t.Helper()
	return preflight.Run(t.Context(), c, changes, []string{config.PermissionValidation}, nil)
}

func TestWhichChecksRun(t *testing.T) {
	changes := []preflight.Change{change(preflight.Create, secret(t, "a"))}
	rules := []config.PreflightRule{{Name: config.PermissionValidation}}
	run := func(enabled []string, rules []config.PreflightRule) error {
		return preflight.Run(t.Context(), &cluster{}, changes, enabled, rules)
	}
	assert.NoError(t, run(nil, nil))
	assert.ErrorContains(t, run(nil, rules), permissionsFailed)
	assert.NoError(t, run([]string{}, rules))
	assert.NoError(t, run([]string{config.CRDUpgradeSafety}, rules))
	assert.EqualError(t, run([]string{"Typo"}, nil), `unknown preflight check "Typo" (known: PermissionValidation, CRDUpgradeSafety)`)
}

func TestOnlyNeededVerbsAreAskedOnce(t *testing.T) {
	c := &cluster{allowed: []string{"update secrets shop c", "delete namespaces old old"}}
	err := checkPermissions(t, c,
		change(preflight.Create, secret(t, "a")), change(preflight.Create, secret(t, "b")), change(preflight.Update, secret(t, "c")),
		change(preflight.Delete, secret(t, "d")), change(preflight.Delete, object(t, "v1", "Namespace", "metadata: {name: old}")))
	assert.EqualError(t, err, permissionsFailed+`not permitted to "create" /v1, Resource=secrets`+"\n"+`not permitted to "delete" /v1, Resource=secrets`)
	assert.ElementsMatch(t, []string{"create secrets shop", "update secrets shop c", "delete secrets shop d", "delete namespaces old old"}, c.asked)
}

func TestFailedReviewIsNoDenial(t *testing.T) {
	unavailable := errors.New("unavailable")
	err := checkPermissions(t, &cluster{err: unavailable}, change(preflight.Update, secret(t, "a")), change(preflight.Update, secret(t, "b")))
	require.ErrorIs(t, err, unavailable)
	assert.NotContains(t, err.Error(), "not permitted")
}

func TestRolesAndBindings(t *testing.T) {
	const rbac = "rbac.authorization.k8s.io/v1"
	role := object(t, rbac, "Role", `metadata: {namespace: shop, name: reader},
		rules: [{verbs: [get], apiGroups: [""], resources: [pods/log]}, {verbs: [get], apiGroups: [apps], resources: [deployments], resourceNames: [web]}]`)
	binding := object(t, rbac, "RoleBinding", `metadata: {namespace: shop, name: readers}, roleRef: {kind: Role, name: reader}`)
	aggregate := object(t, rbac, "ClusterRole", `metadata: {name: all}, aggregationRule: {clusterRoleSelectors: [{}]}`)
	wide := object(t, rbac, "ClusterRole", `metadata: {name: wide}, rules: [{verbs: [get], nonResourceURLs: [/a, /b, /c, /d, /e, /f, /g]}]`)
	creates := []string{"create roles shop", "create rolebindings shop", "create clusterroles"}
	holds := append([]string{"get pods/log shop", "get deployments shop web"}, creates...)
	type objects = []*resource.Object

	for name, tt := range map[string]struct {
		create, live objects
		allowed      []string
		want         string
	}{
		"role with escalate":     {create: objects{role}, allowed: append([]string{"escalate roles shop"}, creates...)},
		"escalate is not create": {create: objects{role}, allowed: []string{"escalate roles shop"}, want: `not permitted to "create" ` + rbac + ", Resource=roles"},
		"role that grants more": {create: objects{role}, allowed: holds[1:], want: `potential privilege escalation, not permitted to "create" ` +
			rbac + ", Kind=Role (" + role.String() + " grants what you do not hold: get pods/log)"},
		"aggregating role":         {create: objects{aggregate}, allowed: holds, want: "do not hold: * *.*, * *)"},
		"long list is cut":         {create: objects{wide}, allowed: holds, want: "get /d, get /e, and 2 more)"},
		"bind on the role":         {create: objects{binding}, allowed: append([]string{"bind roles shop reader"}, creates...)},
		"role of the same deploy":  {create: objects{binding, role}, allowed: holds},
		"live role":                {create: objects{binding}, live: objects{role}, allowed: holds},
		"binding that grants more": {create: objects{binding}, live: objects{role}, allowed: creates, want: "do not hold: get pods/log, get deployments.apps/web)"},
		"absent role":              {create: objects{binding}, allowed: holds, want: role.String() + ", which does not exist"},
		"no roleRef":               {create: objects{binding.Without("roleRef")}, allowed: holds, want: "names no Role or ClusterRole"},
	} {
		var changes []preflight.Change
		for _, obj := range tt.create {
			changes = append(changes, change(preflight.Create, obj))
		}
		if err := checkPermissions(t, &cluster{allowed: tt.allowed, objects: tt.live}, changes...); tt.want == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, tt.want, name)
		}
	}
}

func TestRulesReview(t *testing.T) {
	rules := []config.PreflightRule{{Name: config.PermissionValidation, PermissionValidatorResource: config.SelfSubjectRulesReview}}
	changes := []preflight.Change{
		change(preflight.Update, secret(t, "a")), change(preflight.Delete, secret(t, "b")),
		change(preflight.Create, object(t, "v1", "Namespace", "metadata: {name: new}")),
	}
	status := object(t, "", "", `resourceRules: [{verbs: ["*"], apiGroups: [""], resources: [secrets], resourceNames: [a]}]`).Tree()
	allowed := []string{"create namespaces", "delete secrets shop b"}

	complete := &cluster{rulesStatus: status, allowed: allowed}
	assert.EqualError(t, preflight.Run(t.Context(), complete, changes, nil, rules), permissionsFailed+`not permitted to "delete" /v1, Resource=secrets`)
	assert.ElementsMatch(t, []string{"rules shop", "create namespaces"}, complete.asked)

	incomplete := &cluster{rulesStatus: resource.With(status, true, "incomplete"), allowed: allowed}
	assert.NoError(t, preflight.Run(t.Context(), incomplete, changes, nil, rules))
}
