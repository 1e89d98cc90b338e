package order_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

func TestHolders(t *testing.T) {
	object := func(apiVersion, kind, name, body string) *resource.Object {
		return sample.Object(t, "{apiVersion: "+apiVersion+", kind: "+kind+", metadata: {namespace: shop, name: "+name+"}, "+body+"}")
	}
	deployment := func(name, podSpec string) *resource.Object {
		return object("apps/v1", "Deployment", name, "status: {replicas: 2}, spec: {template: {spec: {"+podSpec+"}}}")
	}
	const mount = "volumes: [{persistentVolumeClaim: {claimName: data}}]"
	candidates := []*resource.Object{
		object("v1", "Service", "internal", "spec: {clusterIP: 10.0.0.9, ports: [{port: 80}]}"),
		object("v1", "Service", "public", "spec: {ports: [{nodePort: 30080}]}"),
		deployment("small", "containers: [{ports: [{hostPort: 53, protocol: UDP}], resources: {requests: {cpu: 100m}}}]"),
		deployment("large", "hostNetwork: true, containers: [{ports: [{containerPort: 80}], resources: {limits: {cpu: 1}}}], "+mount),
		object("v1", "PersistentVolumeClaim", "data", "spec: {storageClassName: fast, resources: {requests: {storage: 5Gi}}}"),
		object("networking.k8s.io/v1", "Ingress", "old", ""),
		object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "policy", "webhooks: [{name: a.example.test}]"),
	}
	service := object("v1", "Service", "new", "spec: {ports: [{nodePort: 30080}]}")
	web := deployment("new", "containers: [{ports: [{hostPort: 80}, {hostPort: 53}]}], "+mount)
	ingress := object("networking.k8s.io/v1", "Ingress", "new", "")
	quota := func(name, requested, used, limit string) string {
		return "exceeded quota: q, requested: " + name + "=" + requested + ", used: " + name + "=" + used + ", limited: " + name + "=" + limit + ")"
	}
	const fastStorage = "fast.storageclass.storage.k8s.io/requests.storage"

	for _, tt := range []struct {
		blocked *resource.Object
		cause   string
		want    []string
	}{
		{service, "provided port is already allocated", []string{"public: node port 30080"}},
		{object("v1", "Service", "new", "spec: {clusterIP: 10.0.0.9}"), "provided IP is already allocated", []string{"internal: cluster IP 10.0.0.9"}},
		{object("v1", "Service", "new", "spec: {ports: [{nodePort: 30081}]}"), "provided port is already allocated", nil},
		{service, "spec.ports[0].port: Required value", nil},
		{web, "1 node(s) didn't have free ports for the requested pod ports", []string{"large: host port 80/TCP"}},
		{web, `Multi-Attach error for volume "pv"`, []string{"large: claim shop/data"}},
		{web, "0/1 nodes are available: 1 Insufficient cpu", nil},
		{ingress, `host "a" and path "/" is already defined in ingress shop/old`, []string{"old: the same settings"}},
		{ingress, `host "a" and path "/" is already defined in ingress shop/older`, nil},
		{web, `failed calling webhook "a.example.test": no endpoints`, []string{`policy: the unreachable webhook "a.example.test"`}},
		{web, `failed calling webhook "b.example.test": no endpoints`, nil},
		{web, quota("pods", "1", "4", "4"), []string{"small: pods of quota q"}},
		{web, quota("requests.cpu", "1", "2200m", "2500m"), []string{"small: requests.cpu of quota q", "large: requests.cpu of quota q"}},
		{web, quota("requests.cpu", "9", "2200m", "2500m"), nil},
		{web, quota("requests.memory", "1Gi", "1Gi", "1Gi"), []string{"small: requests.memory of quota q"}},
		{web, quota("requests.example.test/gpu", "1", "1", "1"), nil},
		{web.With("other", "metadata", "namespace"), quota("pods", "1", "4", "4"), nil},
		{service, quota("services.nodeports", "1", "1", "1"), []string{"public: services.nodeports of quota q"}},
		{ingress, quota("count/ingresses.networking.k8s.io", "1", "1", "1"), []string{"old: count/ingresses.networking.k8s.io of quota q"}},
		{web, quota(fastStorage, "5Gi", "5Gi", "8Gi"), []string{"data: " + fastStorage + " of quota q"}},
	} {
		var got []string
		for _, holder := range order.Holders(tt.blocked, tt.cause, candidates) {
			got = append(got, candidates[holder.Index].Name()+": "+holder.Holds)
		}
		assert.Equal(t, tt.want, got, tt.cause)
		assert.True(t, got == nil || order.MayHaveHolder(tt.cause), tt.cause)
	}
}
