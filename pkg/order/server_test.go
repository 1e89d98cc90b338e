package order_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

func TestServer(t *testing.T) {
	var objects []*resource.Object
	for _, text := range []string{
		`v1, kind: Namespace, metadata: {name: shop}`,
		`v1, kind: Service, metadata: {name: hook, namespace: shop}, spec: {selector: {run: hook}}`,
		`apps/v1, kind: Deployment, metadata: {name: server, namespace: shop},
		  spec: {template: {metadata: {labels: {run: hook}}, spec: {serviceAccountName: robot, volumes: [{secret: {secretName: tls}}]}}}`,
		`apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {template: {metadata: {labels: {run: web}}}}`,
		`v1, kind: ServiceAccount, metadata: {name: robot, namespace: shop}`,
		`v1, kind: ConfigMap, metadata: {name: unused, namespace: shop}`,
		`cert-manager.io/v1, kind: Certificate, metadata: {name: certificate, namespace: shop}, spec: {secretName: tls}`,
		`rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: role}`,
		`rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: binding, namespace: shop},
		  roleRef: {kind: ClusterRole, name: role}, subjects: [{kind: ServiceAccount, name: robot, namespace: shop}]`,
	} {
		objects = append(objects, sample.Object(t, "{apiVersion: "+text+"}"))
	}
	var names []string
	for _, obj := range order.Server(resource.Tree{"namespace": "shop", "name": "hook"}, objects) {
		names = append(names, obj.Name())
	}
	assert.Equal(t, []string{"shop", "hook", "server", "robot", "certificate", "role", "binding"}, names)
	assert.Empty(t, order.Server(nil, objects), "a webhook that is called by its URL")
}
