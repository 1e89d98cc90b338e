package api

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/test/harness"
)

const settings = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}`

func TestARefusalIsTyped(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	client := connect(t, h)
	apply(t, client, request(h, "app", settings, `{apiVersion: v1, kind: Namespace, metadata: {name: "${NS}-data"}}`))
	h.Kubectl("create", "secret", "generic", "by-hand", "-n", h.Namespace+"-data").OK()

	_, err := client.Plan(t.Context(), request(h, "app", settings))
	var refusal *deploy.RefusalError
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, h.Namespace+"-data", refusal.Resource.Name)
}

func TestAnOwnershipConflictIsTyped(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	client := connect(t, h)
	apply(t, client, request(h, "first", settings))

	_, err := client.Plan(t.Context(), request(h, "second", settings))
	var ownership *deploy.OwnershipError
	require.ErrorAs(t, err, &ownership)
	require.Len(t, ownership.Conflicts, 1)
	assert.Equal(t, "settings", ownership.Conflicts[0].Resource.Name)
	assert.Contains(t, ownership.Apps[ownership.Conflicts[0].Owner], "'first'")
}

func TestABusyLockIsTyped(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	client := connect(t, h)
	p, err := client.Plan(t.Context(), request(h, "app", settings))
	require.NoError(t, err)
	impatient := request(h, "app", settings)
	impatient.LockTimeout = time.Nanosecond

	var planErr, renameErr error
	_, err = p.Apply(t.Context(), deploy.ApplyOptions{OnEvent: func(event execute.Event) {
		if event.Kind == execute.Applied {
			_, planErr = client.Plan(t.Context(), impatient)
			_, renameErr = client.Rename(t.Context(), impatient.App, "other", "", nil)
		}
	}})
	require.NoError(t, err)
	for _, err := range []error{planErr, renameErr} {
		var locked *deploy.LockedError
		require.ErrorAs(t, err, &locked)
		assert.Equal(t, "app", locked.Name)
	}
}
