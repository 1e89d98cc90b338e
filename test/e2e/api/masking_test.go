package api

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/harness"
)

const maskToken = `{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, diffMaskRules: [
  {path: [data, token], resourceMatchers: [{apiVersionKindMatcher: {apiVersion: v1, kind: ConfigMap}}]}]}`

func withSecrets(h *harness.Env, value string) deploy.Request {
	return request(h, "app", maskToken,
		`{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: `+value+`, user: the-same-user}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {token: `+value+`, length: "`+fmt.Sprint(len(value))+`"}}`)
}

// printer writes values in every way that a program is likely to.
type printer struct{ strings.Builder }

func (p *printer) value(value any) {
	text, _ := json.Marshal(value) // what has no JSON form leaks nothing that way
	fmt.Fprintf(p, "%[1]v %+[1]v %#[1]v %[1]s %[1]q %[1]d %[2]s\n", value, text)
}

func (p *printer) objects(objects ...*resource.Object) {
	for _, obj := range objects {
		if obj != nil {
			p.value(obj)
			p.value(obj.Unstructured())
		}
	}
}

func (p *printer) change(change *plan.Change) {
	p.value(*change)
	p.value(change.Fields())
	p.objects(change.Object(), change.Input, change.Live, change.Target, change.Baseline)
}

func TestWhatTheAPIGivesIsMasked(t *testing.T) {
	t.Parallel()
	const before, after = "old-canary", "the-new-canary"
	h := harness.New(t)
	client := connect(t, h)
	apply(t, client, withSecrets(h, before))

	var printed printer
	p, err := client.Plan(t.Context(), withSecrets(h, after))
	require.NoError(t, err)
	require.Len(t, p.Changes, 2)
	printed.value(p)
	printed.value(*p)
	printed.value(p.Masker)
	for _, change := range p.Changes {
		printed.change(change)
	}
	explanation, err := p.Explain()
	require.NoError(t, err)
	printed.value(explanation)
	result, err := p.Apply(t.Context(), deploy.ApplyOptions{OnEvent: func(event execute.Event) {
		printed.value(event)
		if event.Change != nil {
			printed.change(event.Change)
		}
	}})
	require.NoError(t, err)
	printed.value(result)
	inspection, err := client.Inspect(t.Context(), deploy.App{Name: "app"}, deploy.InspectOptions{})
	require.NoError(t, err)
	require.Len(t, inspection.Objects, 2)
	printed.objects(inspection.Objects...)

	for _, canary := range []string{before, after, "the-same-user"} {
		assert.NotContains(t, printed.String(), canary)
		assert.NotContains(t, printed.String(), base64.StdEncoding.EncodeToString([]byte(canary)))
	}
	var changed []string
	for _, change := range p.Changes {
		for _, field := range change.Fields() {
			changed = append(changed, field.Path.String())
		}
	}
	assert.ElementsMatch(t, []string{"stringData.password", "data.token", "data.length"}, changed)
	assert.Equal(t, after, resource.String(p.Changes[0].Unmasked().Target.Tree(), "stringData", "password"))
	assert.Equal(t, after, h.Get("configmap/settings").String("data", "token"))
}
