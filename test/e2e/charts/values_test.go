package charts

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestTrimmedAndEscapedValuesAreMasked(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	helm := helmOf(t, h, "helm")
	h.Apply("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: '*canaryLive'}}")
	writeChart(h, map[string]string{
		"values.schema.json": `{"properties": {"token": {"pattern": "^x"}}}`,
		"templates/a.yaml":   `a: {{ .Values.password | default ((lookup "v1" "Secret" .Release.Namespace "db").data.password | b64dec) }}`,
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "password: '*canaryURL'") }))
	defer server.Close()
	for _, test := range []struct {
		args []string
		want string
	}{
		{nil, "unknown anchor"},
		{[]string{"--set-string", "password=*canary1"}, "unknown anchor"},
		{[]string{"--set-file", "password=" + h.File("password", "*canaryFile")}, "unknown anchor"},
		{[]string{"--values", server.URL}, "unknown anchor"},
		{[]string{"--set", `token=it's"canary"too`}, "pattern"},
		{[]string{"--set", "password", "canary"}, "stray argument"},
		{[]string{"--set", "password", "--canary"}, "stray argument"},
		{[]string{"--set-file", "password=-"}, "regular file"},
		{[]string{"--values", "absent-plugin://values.yaml"}, "Its message is not shown"},
		{[]string{"--create-namespace"}, "add its Namespace"},
	} {
		output := helm.deploy(h, test.args...).Exits(1).Output()
		assert.Contains(t, output, test.want, test.args)
		assert.NotContains(t, output, "canary", test.args)
	}
}

func TestValuesAsStringsAndFromFiles(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	writeChart(h, map[string]string{"templates/facts.yaml": facts, "crds/widget.yaml": crd("Widget", "widgets")})
	const withoutCRDs = `{"not":{"resource":{"kinds":["CustomResourceDefinition"]}}}`
	helmOf(t, h, "helm").deploy(h, "--set", "a=1", "--set-string", "b=1", "--set-file", "c="+h.File("c", "text"), "--filter", withoutCRDs).OK()
	assert.Regexp(t, `^{"a":1,"b":"1","c":"text(\\n)?"}$`, h.Get("configmap/facts").String("data", "values"))
	assert.False(t, h.Exists("crd/widgets."+h.Namespace+".example.com"))
}
