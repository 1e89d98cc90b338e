package review

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func TestHTMLPlanOfAThousandChanges(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Davit("deploy", "-a", "app", "-y", "-f", h.Manifest(reviewedConfigMap("old"))).OK()
	documents := []string{`{apiVersion: v1, kind: ConfigMap, metadata: {name: markup, annotations: {kapp.k14s.io/change-group: late,
  kapp.k14s.io/change-rule: upsert after upserting early}}, data: {page: "</pre><img src=/fetched>"}}`}
	for i := range 998 {
		documents = append(documents, reviewedConfigMap(fmt.Sprintf("item-%d, annotations: {kapp.k14s.io/change-group: early}", i)))
	}
	b := openPage(t, h, previewAs(h, "html", h.Manifest(documents...)))

	assert.Equal(t, "1000", b.eval(`visible("details").length`))
	assert.Equal(t, "grid", b.eval(`getComputedStyle(one("summary")).display`))
	assert.Equal(t, "early, pod-related: ConfigMap,late, pod-related: ConfigMap,delete: pod-related: ConfigMap",
		b.eval(`visible(".box").map((box) => box.querySelector("title").textContent)`))
	assert.Equal(t, "0>1,1>2", b.eval(`visible(".edge").map((edge) => edge.dataset.from + ">" + edge.dataset.to)`))
	b.click("[data-tag=destructive]")
	assert.Equal(t, "old", b.rows())
	b.click(".box")
	assert.Equal(t, "998", b.eval(`visible("details").length`))
	b.click("#reset")
	b.enter("search", "ConfigMap/markup")
	assert.Equal(t, "1 of 1000", b.eval(`texts("#shown")`))
	assert.Equal(t, "0", b.eval(`visible("pre").length`))
	b.click("#expand")
	assert.Contains(t, b.eval(`texts("pre")`), "</pre><img src=/fetched>")
	assert.Equal(t, "0", b.eval(`document.images.length`))

	b.click("#reset")
	b.eval(`visible("summary")[60].focus()`)
	for range 40 {
		b.shiftTab()
		assert.Equal(t, "true", b.eval(`document.activeElement.getBoundingClientRect().top >= one("#tools").getBoundingClientRect().bottom`))
	}
	assert.Equal(t, "true", b.eval(`document.activeElement === visible("summary")[20] && one("#tools").getBoundingClientRect().top === 0`))
}

func TestHTMLPlanKeepsItsFiltersInTheAddress(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	// One namespace's name, and one kind's, starts with the other's.
	other := h.Namespace + "-2"
	long := strings.Repeat("long-name-", 12) + "end"
	app := func(revision string) string {
		return h.Manifest(
			`{apiVersion: v1, kind: Namespace, metadata: {name: `+other+`}}`,
			`{apiVersion: v1, kind: Service, metadata: {name: web, labels: {version: `+revision+`}}, spec: {ports: [{port: 80}]}}`,
			`{apiVersion: v1, kind: ServiceAccount, metadata: {name: `+long+`, namespace: `+other+`, labels: {version: `+revision+`}}}`,
			`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: folded, b: b, c: c, d: d, level: needle-`+revision+`}}`)
	}
	h.Davit("deploy", "-a", "app", "-y", "-f", app("old")).OK()
	b := openPage(t, h, previewAs(h, "html", app("new")))
	shows := func(names string) { b.await(`texts("#changes summary b").sort().join() === "` + names + `"`) }

	b.enter("kind", "Service")
	assert.Equal(t, "web", b.rows())
	b.click("#reset")
	b.enter("namespace", h.Namespace)
	assert.Equal(t, "settings,web", b.rows())
	b.click("#labels")
	assert.Equal(t, "settings", b.rows())
	b.visit("/elsewhere")
	b.eval("history.back()")
	shows("settings")
	b.eval("history.back()")
	shows("settings,web")
	assert.Equal(t, h.Namespace, b.eval(`one("#namespace").value`))

	b.visit("/elsewhere")
	b.visit("/plan#q=needle-new")
	assert.Equal(t, "settings", b.rows())
	b.click(`#summary a[href$="/service/web"]`)
	assert.Equal(t, "#"+h.Namespace+"/service/web", b.eval("location.hash"))
	assert.Equal(t, "web", b.eval(`texts("details[open] summary b")`))

	b.visit("/elsewhere")
	b.visit("/plan#" + h.Namespace + "/configmap/settings")
	assert.Contains(t, b.eval(`texts("pre > *")`), "@@ data.level @@")
	assert.NotContains(t, b.eval(`texts("pre > *")`), "a: folded")
	b.click("details[open] pre > button")
	assert.Contains(t, b.eval(`texts("pre > *")`), "a: folded")

	b.resize(360, 700)
	b.click("#expand")
	assert.Equal(t, "true", b.eval(`document.documentElement.scrollWidth <= innerWidth`))
	assert.Equal(t, "", b.eval(`visible("summary .name").filter((name) => name.scrollWidth > name.clientWidth).map((name) => name.textContent)`))
	assert.Contains(t, b.eval(`texts("summary .name")`), other)
}

func TestHTMLPlanOfANamespaceThatHoldsAClaim(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	data := h.Namespace + "-data"
	h.Davit("deploy", "-a", "app", "-y", "-f", h.Manifest(`{apiVersion: v1, kind: Namespace, metadata: {name: `+data+`}}`, reviewedDeployment("web:1"))).OK()
	bindClaim(t, h, data, "first")
	bindClaim(t, h, data, "second")
	b := openPage(t, h, h.Davit("delete", "-a", "app", "--diff-run", "-o", "html").OK().Stdout)

	assert.Regexp(t, `^persistentvolumeclaim/first .*\|persistentvolumeclaim/second [^|]*$`, b.eval(`texts(".loss li li").join("|")`))
	assert.NotContains(t, b.eval(`one("main").innerText`), `\n`)
	assert.Contains(t, b.eval(`texts(".box text")`), "wait: ", "the Deployment's Pod is only awaited")
	boxes, err := strconv.Atoi(b.eval(`visible(".box").length`))
	require.NoError(t, err)
	for box := range boxes {
		b.enter("search", "matches nothing")
		b.click(fmt.Sprintf(`.box[data-box="%d"]`, box))
		assert.Equal(t, b.eval(`texts(".box[aria-pressed=true] .size")`), b.eval(`visible("details").length`))
	}
}

func TestDiffUIServesTheHTMLPlanOnLoopback(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	manifest := reviewedApp(h, 1)
	run := h.Davit("deploy", "-a", "app", "-f", manifest, "--diff-ui-alpha", "-y").Start()
	run.WaitFor("Ctrl-C")
	url := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(run.Output())
	get := func(host string) (int, string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		require.NoError(t, err)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.StatusCode, string(body)
	}

	status, page := get("")
	assert.Equal(t, http.StatusOK, status)
	assert.Equal(t, previewAs(h, "html", manifest), page)
	status, page = get("other.invalid")
	assert.Equal(t, http.StatusForbidden, status)
	assert.NotContains(t, page, "settings")

	run.Signal(os.Interrupt)
	assert.Zero(t, run.Wait().Code)
	assert.False(t, h.Exists("configmap/settings"))
}
