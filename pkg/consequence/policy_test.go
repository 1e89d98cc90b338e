package consequence_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/consequence"
	"github.com/davit-deploy/davit/pkg/resource"
)

func TestAPolicyThatComesOrGoesWithItsPodsOpensNothing(t *testing.T) {
	pods := func(app, container string) string {
		return "spec: {template: {metadata: {labels: {app: " + app + "}}, spec: {containers: [{name: a, " + container + "}]}}}"
	}
	policy := func(selector string) string {
		return "spec: {podSelector: {" + selector + "}, ingress: [{ports: [{port: 5432}]}]}"
	}
	service := func(kind, app string) string {
		return "spec: {type: " + kind + ", selector: {app: " + app + "}, ports: [{port: 5432}]}"
	}
	created := func(kind, fields string) consequence.Change { return change(t, kind, "shop", "", fields) }
	deleted := func(kind, fields string) consequence.Change { return change(t, kind, "shop", fields, "") }
	type changes = []consequence.Change
	db := pods("db", "")
	ofDB := policy("matchLabels: {app: db}")
	orphaned := deleted("StatefulSet", db)
	orphaned.Action = consequence.Orphan
	const shielded, port = "the Pods that this policy shielded", "port 5432 for any source"
	for name, test := range map[string]struct {
		changes         changes
		unchanged, want string
	}{
		"goes with its Pods":      {changes{deleted("NetworkPolicy", ofDB), deleted("StatefulSet", db)}, pods("web", ""), ""},
		"some of its Pods stay":   {changes{deleted("NetworkPolicy", ofDB), deleted("StatefulSet", db)}, db, shielded},
		"its Pods are orphaned":   {changes{deleted("NetworkPolicy", ofDB), orphaned}, "", shielded},
		"its Pods are succeeded":  {changes{deleted("NetworkPolicy", ofDB), deleted("StatefulSet", db), created("Deployment", db)}, "", shielded},
		"shields another app":     {changes{deleted("NetworkPolicy", ofDB), deleted("StatefulSet", pods("web", ""))}, "", shielded},
		"shields the namespace":   {changes{deleted("NetworkPolicy", policy("")), deleted("StatefulSet", db)}, "", shielded},
		"goes with the namespace": {changes{deleted("NetworkPolicy", policy("")), deleted("Namespace", "spec: {}")}, "", ""},
		"by an expression": {
			changes{deleted("NetworkPolicy", policy("matchExpressions: [{key: app, operator: Exists}, {key: app, operator: NotIn, values: [web]}]")), deleted("StatefulSet", db)},
			pods("web", ""), "",
		},
		"comes with its Pods":      {changes{created("NetworkPolicy", ofDB), created("StatefulSet", db), created("Service", service("ClusterIP", "db"))}, "", ""},
		"beside a load balancer":   {changes{created("NetworkPolicy", ofDB), created("StatefulSet", db), created("Service", service("LoadBalancer", "web"))}, "", ""},
		"behind a load balancer":   {changes{created("NetworkPolicy", ofDB), created("StatefulSet", db), created("Service", service("LoadBalancer", "db"))}, "", port},
		"behind a host port":       {changes{created("NetworkPolicy", ofDB), created("DaemonSet", pods("db", "ports: [{hostPort: 5432}]"))}, "", port},
		"over Pods that run":       {changes{created("NetworkPolicy", ofDB)}, db, port},
		"comes with the namespace": {changes{created("NetworkPolicy", policy("")), created("Namespace", "spec: {}")}, "", ""},
	} {
		var unchanged []*resource.Object
		if test.unchanged != "" {
			unchanged = append(unchanged, object(t, "Deployment", "other", test.unchanged))
		}
		assert.Equal(t, test.want, strings.Join(effects(t, unchanged, test.changes...)[0].Exposed, "; "), name)
	}
}
