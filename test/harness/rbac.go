package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"
)

// Rule grants verbs on resources. Lists are comma-separated, and "*" is anything.
type Rule struct {
	// Verbs is, for example, "get,list,watch".
	Verbs string
	// Resources is, for example, "configmaps,deployments", in any API group.
	Resources string
	// Namespace is where the rule holds: the test's own if empty, or ClusterWide.
	Namespace string
}

// ClusterWide makes a Rule hold in every namespace and for cluster-scoped resources.
const ClusterWide = "*"

// As returns an Env whose commands act as a new ServiceAccount that has only these rights.
func (h *Env) As(rules ...Rule) *Env {
	h.t.Helper()
	name := unique("user")
	accounts := "/api/v1/namespaces/" + h.Namespace + "/serviceaccounts"
	h.post(accounts, fmt.Sprintf("metadata: {name: %s}", name))
	for _, rule := range rules {
		h.grant(name, rule)
	}
	access := h.access
	access.Token = h.post(accounts+"/"+name+"/token", "spec: {expirationSeconds: 86400}").String("status", "token")
	return h.with(access)
}

func (h *Env) grant(account string, rule Rule) {
	h.t.Helper()
	namespace := rule.Namespace
	roles, kind := "/apis/rbac.authorization.k8s.io/v1/", "Role"
	switch namespace {
	case ClusterWide:
		namespace, roles, kind = "", roles+"clusterrole", "ClusterRole"
	case "":
		namespace = h.Namespace
		fallthrough
	default:
		roles += "namespaces/" + namespace + "/role"
	}
	name := unique("rule")
	verbs, resources := strings.Split(rule.Verbs, ","), strings.Split(rule.Resources, ",")
	h.post(roles+"s", fmt.Sprintf(`{metadata: {name: %s}, rules: [{apiGroups: ["*"], verbs: %s, resources: %s}]}`,
		name, jsonList(verbs), jsonList(resources)))
	h.post(roles+"bindings", fmt.Sprintf(`{metadata: {name: %[1]s}, roleRef: {kind: %[2]s, name: %[1]s}, subjects: [{kind: ServiceAccount, name: %[3]s, namespace: %[4]s}]}`,
		name, kind, account, h.Namespace))

	// The authorizer learns of a binding a moment after it is stored.
	resource, subresource, _ := strings.Cut(resources[0], "/")
	review := fmt.Sprintf(`spec: {user: "system:serviceaccount:%s:%s", resourceAttributes: {namespace: %q, verb: %q, resource: %q, subresource: %q}}`,
		h.Namespace, account, namespace, verbs[0], resource, subresource)
	h.Eventually("the rule is in force", func() bool {
		return h.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", review).String("status", "allowed") == "true"
	})
}

func (h *Env) post(path, body string) Object {
	h.t.Helper()
	reply, err := h.Cluster.Do(h.t.Context(), http.MethodPost, path, body)
	require.NoError(h.t, err)
	return h.JSON(string(reply))
}

func jsonList(items []string) []byte {
	text, _ := json.Marshal(items) // strings always encode
	return text
}
