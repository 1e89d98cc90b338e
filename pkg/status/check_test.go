package status

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

func TestHealth(t *testing.T) {
	reader := Reader{
		Children:    func([]resource.GroupKind) ([]live.Result, error) { return make([]live.Result, 1), nil },
		Autoscalers: func([]string) (map[string][]*resource.Object, error) { return map[string][]*resource.Object{}, nil },
	}
	const failed = "{conditions: [{type: Failed, status: 'True'}]}"
	for _, test := range []struct {
		annotations, status string
		want                Health
	}{
		{status: "{conditions: [{type: Complete, status: 'True'}]}", want: Healthy},
		{status: "{}", want: Progressing},
		{status: failed, want: Unhealthy},
		{status: failed, annotations: "kapp.k14s.io/disable-wait: ''", want: Healthy},
	} {
		job := sample.Object(t, `{apiVersion: batch/v1, kind: Job, status: `+test.status+`, metadata: {name: web, namespace: shop,
  annotations: {kapp.k14s.io/identity: 'v1;shop/batch/Job/web;batch/v1', `+test.annotations+`}}}`)
		subject := Subject{Record: app.NewRecord("shop", "web", "1", false), Labelled: live.Result{Objects: []*resource.Object{job}}}

		apps, err := Check(t.Context(), []Subject{subject}, reader, time.Now())
		require.NoError(t, err)
		assert.Equal(t, test.want, apps[0].Health, "%+v", test)
		assert.Equal(t, test.want == Healthy, apps[0].OK, "%+v", test)
	}
}

func TestOnlyWhatShouldKeepRunningIsMissed(t *testing.T) {
	for ref, missed := range map[resource.Ref]bool{
		{APIVersion: "apps/v1", Kind: "StatefulSet"}: true,
		{APIVersion: "batch/v1", Kind: "CronJob"}:    true,
		{APIVersion: "batch/v1", Kind: "Job"}:        false,
		{APIVersion: "v1", Kind: "Pod"}:              false,
		{APIVersion: "v1", Kind: "ConfigMap"}:        false,
	} {
		assert.Equal(t, missed, len(missingWorkloads([]Drift{app.Deletion(ref)})) == 1, ref.Kind)
	}
}
