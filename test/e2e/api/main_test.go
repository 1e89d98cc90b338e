// Package api tests the Go API as a program calls it.
package api

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func connect(t *testing.T, h *harness.Env) *deploy.Client {
	t.Helper()
	client, err := deploy.Connect(cluster.Options{Kubeconfig: h.Kubeconfig})
	require.NoError(t, err)
	return client
}

func request(h *harness.Env, app string, documents ...string) deploy.Request {
	return deploy.Request{App: deploy.App{Name: app}, Files: []string{h.Manifest(documents...)}}
}

func apply(t *testing.T, client *deploy.Client, request deploy.Request) *deploy.Result {
	t.Helper()
	p, err := client.Plan(t.Context(), request)
	require.NoError(t, err)
	result, err := p.Apply(t.Context(), deploy.ApplyOptions{})
	require.NoError(t, err)
	return result
}
