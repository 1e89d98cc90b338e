package source

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/mask"
)

func TestHelmsOutputIsReadByTemplate(t *testing.T) {
	const printed = `Pulled: registry.test/shop:1.0.0
---
# Source: shop/charts/db/crds/all.yaml
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a.example.com}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: b.example.com}}
---
# Source: shop/templates/script.yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: script}
data:
  run: |
    ---
    # Source: none
---
# Source: shop/templates/crds/c.yaml
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: c.example.com}}
`
	in, err := manifest.ParseRendered(t.Context(), splitByTemplate([]byte(printed)))
	require.NoError(t, err)

	objects := in.Objects()
	require.Len(t, objects, 4)
	assert.Equal(t, "shop/templates/script.yaml (rendered):1", objects[2].Origin().String())
	assert.Equal(t, map[string]any{"run": "---\n# Source: none\n"}, objects[2].Tree()["data"])
	assert.Equal(t, objects[:2], CRDsFolder(in))
}

func TestMessagesAreMasked(t *testing.T) {
	const hidden = mask.Placeholder
	for _, test := range []struct {
		values        secretValues
		message, want string
	}{
		{secretsInSet("mode=fast,auth.password=k4n4"), "fast k4n4", "fast " + hidden},
		{secretsInSet(`password=ab\,cd12,rest1`), `ab,cd12 and key "rest1"`, hidden + ` and key "` + hidden + `"`},
		{secretsInSet("tokens={abcd,efgh}"), "[abcd efgh]", "[" + hidden + " " + hidden + "]"},
		{secretsInSet("engine=postgresql"), "shop/charts/postgresql/templates/a.yaml:3: postgresql", "shop/charts/postgresql/templates/a.yaml:3: " + hidden},
		{valuesFile{preread: true, content: []byte("{pin: 4711, replicas: 1000}")}.secrets(), "4711 1000", hidden + " 1000"},
		{valuesFile{preread: true, content: []byte("password: *canary")}.secrets(), "unknown anchor 'canary' referenced", "unknown anchor '" + hidden + "' referenced"},
		{secretsInSet("password=*hunter2SECRET"), "unknown anchor 'hunter2SECRET' referenced", "unknown anchor '" + hidden + "' referenced"},
		{secretsInSet("pw=*k4n4"), "unknown anchor 'k4n4'", "unknown anchor '" + hidden + "'"},
		{secretValues{"hunter2SECRET"}, "cannot unmarshal !!str `hunter2...` into", "cannot unmarshal !!str `" + hidden + "` into"},
		{secretValues{"ab'c<d\tef'gh!"}, `got 'ab\'c\u003cd\tef\'gh!' here`, "got '" + hidden + "' here"},
		{secretValues{"KmxpdmVTRUNSRVQx"}, "anchor 'liveSECRET1'", "anchor '" + hidden + "'"},
		{secretValues{"error-page"}, "error in a template", "error in a template"},
		{credentialsIn("https://me:canary@host.test/a.tgz?signature=1"), "https://me:canary@host.test/a.tgz?signature=1", "https://" + hidden + "@host.test/a.tgz?" + hidden},
	} {
		assert.Equal(t, test.want, test.values.mask(test.message))
	}
}

func TestSecretsOfAKustomizationAndItsBases(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"prod/kustomization.yaml": "{resources: [../base], secretGenerator: [{literals: [a=literal], envs: [db.env], files: [key=id]}]}",
		"prod/db.env":             "A=env",
		"prod/id":                 "file",
		"base/kustomization.yaml": "resources: [app.yaml, ../prod]",
		"base/app.yaml":           "{kind: ConfigMap, data: {a: public}}\n---\n{kind: Secret, stringData: {a: manifest}}",
	} {
		require.NoError(t, os.MkdirAll(filepath.Join(root, filepath.Dir(name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	assert.ElementsMatch(t, secretValues{"literal", "env", "file", "manifest"}, kustomizationWalk{}.secretsAt(filepath.Join(root, "prod")))
}

func TestAnnouncedAPIsJoinThoseOfTheirGroup(t *testing.T) {
	apis := []cluster.API{{APIVersion: "a.test/v1", Kind: "New", Resource: "news"}, {APIVersion: "a.test/v2", Kind: "New", Resource: "news"}}
	served := func(body string) reply { return reply{status: http.StatusOK, body: []byte(body)} }
	const v1, v2 = `{"groupVersion":"a.test/v1","version":"v1"}`, `{"groupVersion":"a.test/v2","version":"v2"}`

	groups := withAPIs(served(`{"groups":[{"name":"a.test","versions":[`+v1+`]}]}`), "/apis", apis)
	assert.JSONEq(t, `{"groups":[{"name":"a.test","versions":[`+v1+`,`+v2+`]}]}`, string(groups.body))
	resources := withAPIs(served(`{"resources":[{"name":"olds"}]}`), "/apis/a.test/v1", apis)
	assert.Contains(t, string(resources.body), `[{"name":"olds"},{"kind":"New"`)
	forbidden := reply{status: http.StatusForbidden}
	assert.Equal(t, forbidden, withAPIs(forbidden, "/apis/a.test/v1", apis))
}
