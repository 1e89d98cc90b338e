package clusters

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestPermissionValidation(t *testing.T) {
	t.Parallel()
	for _, review := range []string{"SelfSubjectAccessReview", "SelfSubjectRulesReview"} {
		t.Run(review, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			config := `{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, preflightRules: [{name: PermissionValidation, config: {permissionValidatorResource: ` + review + `}}]}`
			user := h.As(harness.Rule{Verbs: "get,list,watch", Resources: "*", Namespace: harness.ClusterWide},
				harness.Rule{Verbs: "create,update", Resources: "configmaps,roles,rolebindings,widgets"},
				harness.Rule{Verbs: "create", Resources: "customresourcedefinitions", Namespace: harness.ClusterWide})
			role := func(verb string) string {
				return `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, rules: [{apiGroups: [""], resources: [pods], verbs: [` + verb + `]}]}`
			}
			binding := `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b}, roleRef: {kind: Role, name: r}, subjects: [{kind: ServiceAccount, name: default}]}`

			said := deploy(user, h.Manifest(config, object("Secret", "", "key"), role("delete"), binding)).Exits(1).Stderr
			assert.Contains(t, said, `preflight checks failed: running preflight check "PermissionValidation": `)
			assert.Contains(t, said, `not permitted to "create" /v1, Resource=secrets`)
			assert.Contains(t, said, `potential privilege escalation, not permitted to "create" rbac.authorization.k8s.io/v1, Kind=RoleBinding`)
			assert.False(t, h.Exists("configmap/app"))

			deploy(user, h.Manifest(config, widgets("Namespaced", ""), widget, role("get"), binding)).OK()
			assert.Contains(t, deploy(user, h.Manifest(config, widgets("Namespaced", ""), role("get"), binding)).Exits(1).Stderr,
				`not permitted to "delete" `+h.Namespace+".example.test/v1, Resource=widgets")
		})
	}
}

func TestCRDUpgradeSafety(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const size = "size: {type: integer}"
	checked := func(documents ...string) *harness.Command {
		return deploy(h, h.Manifest(documents...), "--preflight", "CRDUpgradeSafety,PermissionValidation")
	}
	checked(widgets("Namespaced", size), widget).OK()

	assert.Contains(t, checked(widgets("Cluster", size)).Exits(1).Stderr, `"NoScopeChange" validation failed: scope changed from "Namespaced" to "Cluster"`)
	assert.Contains(t, checked(strings.Replace(widgets("Namespaced", size), "name: v1", "name: v2", 1)).Exits(1).Stderr, `stored version "v1" removed`)
	assert.Contains(t, checked(widgets("Namespaced", ""), widget).Exits(1).Stderr, "size")
	checked(widgets("Namespaced", size+", colour: {type: string}"), widget).OK()
	assert.Len(t, rows(t, h, "app-change", "ls", "-a", "app"), 2)
}
