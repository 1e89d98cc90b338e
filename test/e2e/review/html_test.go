package review

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

// pageVisitor uses the plan in a frame as a person would, and writes down what it sees.
const pageVisitor = `<!doctype html><output></output><iframe src="/plan" width="1200" height="800"></iframe><script>
onload = () => {
  const page = frames[0].document, seen = {};
  const visible = (selector) => [...page.querySelectorAll(selector)].filter((element) => element.checkVisibility());
  const click = (element) => element.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true}));
  const rows = () => visible("details").length;
  const reset = () => click(page.getElementById("reset"));
  seen.all = rows();
  seen.styled = frames[0].getComputedStyle(page.querySelector("summary")).display;
  seen.boxes = visible(".box").map((box) => box.querySelector("title").textContent);
  seen.arrows = visible(".edge").map((edge) => edge.dataset.from + ">" + edge.dataset.to);
  click(page.querySelector("[data-tag=destructive]"));
  seen.destructive = visible("summary b").map((name) => name.textContent);
  reset();
  click(page.querySelector(".box"));
  seen.firstBox = rows();
  reset();
  const search = page.getElementById("search");
  search.value = "ConfigMap/markup";
  search.dispatchEvent(new Event("input"));
  seen.found = page.getElementById("shown").textContent;
  seen.diffsBefore = visible("pre").length;
  click(page.getElementById("expand"));
  seen.markupIsText = visible("pre")[0].textContent.includes("</pre><img src=/fetched>") && page.images.length === 0;
  document.querySelector("output").textContent = JSON.stringify(seen);
};
</script>`

func TestHTMLPlanInABrowser(t *testing.T) {
	t.Parallel()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	h := harness.New(t)
	h.Davit("deploy", "-a", "app", "-y", "-f", h.Manifest(reviewedConfigMap("old"))).OK()
	documents := []string{`{apiVersion: v1, kind: ConfigMap, metadata: {name: markup, annotations: {kapp.k14s.io/change-group: late,
  kapp.k14s.io/change-rule: upsert after upserting early}}, data: {page: "</pre><img src=/fetched>"}}`}
	for i := range 998 {
		documents = append(documents, reviewedConfigMap(fmt.Sprintf("item-%d, annotations: {kapp.k14s.io/change-group: early}", i)))
	}
	pages := map[string]string{"/": pageVisitor, "/plan": previewAs(h, "html", h.Manifest(documents...)), "/favicon.ico": ""}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, known := pages[r.URL.Path]
		assert.True(t, known, "the page asked for %s", r.URL)
		_, _ = io.WriteString(w, page)
	}))
	defer server.Close()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + t.TempDir(), "--dump-dom", server.URL,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}

	dom, err := exec.CommandContext(t.Context(), chromium, args...).Output()

	require.NoError(t, err)
	_, seen, _ := strings.Cut(string(dom), "<output>")
	seen, _, _ = strings.Cut(seen, "</output>")
	assert.JSONEq(t, `{
		"all": 1000, "styled": "grid", "destructive": ["old"], "firstBox": 998, "found": "1 of 1000", "diffsBefore": 0, "markupIsText": true,
		"boxes": ["early, pod-related: ConfigMap", "late, pod-related: ConfigMap", "delete: pod-related: ConfigMap"], "arrows": ["0>1", "1>2"]
	}`, html.UnescapeString(seen))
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
