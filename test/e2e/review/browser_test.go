package review

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

// browser is one tab of a headless Chromium, driven over the DevTools protocol through a pipe.
type browser struct {
	t       *testing.T
	h       *harness.Env
	url     string
	in      io.Writer
	out     *bufio.Reader
	session string
	calls   int
}

type params = map[string]any

// openPage serves a page on loopback and opens it. The test fails if the page asks for anything else.
func openPage(t *testing.T, h *harness.Env, page string) *browser {
	t.Helper()
	pages := map[string]string{"/plan": page, "/elsewhere": `<!doctype html><link rel="icon" href="data:,">`}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, known := pages[r.URL.Path]
		assert.True(t, known, "the page asked for %s", r.URL)
		_, _ = io.WriteString(w, page)
	}))
	t.Cleanup(server.Close)
	b := startChromium(t)
	b.h = h
	b.url = server.URL
	target := b.call("Target.createTarget", params{"url": "about:blank"})
	b.session = b.call("Target.attachToTarget", params{"targetId": target.String("targetId"), "flatten": true}).String("sessionId")
	b.call("Emulation.setFocusEmulationEnabled", params{"enabled": true})
	b.resize(1200, 700)
	b.visit("/plan")
	return b
}

func startChromium(t *testing.T) *browser {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	profile, err := os.MkdirTemp("", "chromium")
	require.NoError(t, err)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + profile, "--remote-debugging-pipe",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	commands, in, err := os.Pipe()
	require.NoError(t, err)
	out, replies, err := os.Pipe()
	require.NoError(t, err)
	cmd := exec.Command(chromium, args...)
	cmd.ExtraFiles = []*os.File{commands, replies}
	require.NoError(t, cmd.Start())
	require.NoError(t, commands.Close())
	require.NoError(t, replies.Close())
	t.Cleanup(func() {
		_ = in.Close() // Chromium ends with its pipe
		_ = out.Close()
		_ = cmd.Wait()
		_ = os.RemoveAll(profile) // its helpers may still be writing there
	})
	return &browser{t: t, in: in, out: bufio.NewReader(out)}
}

// try returns the whole reply, which may be an error.
func (b *browser) try(method string, arguments params) harness.Object {
	b.t.Helper()
	b.calls++
	message := params{"id": b.calls, "method": method, "params": arguments}
	if b.session != "" {
		message["sessionId"] = b.session
	}
	text, err := json.Marshal(message)
	require.NoError(b.t, err)
	_, err = b.in.Write(append(text, 0))
	require.NoError(b.t, err)
	for {
		text, err := b.out.ReadBytes(0)
		require.NoError(b.t, err)
		var reply harness.Object
		require.NoError(b.t, json.Unmarshal(text[:len(text)-1], &reply))
		if reply["id"] == float64(b.calls) {
			return reply
		}
	}
}

func (b *browser) call(method string, arguments params) harness.Object {
	b.t.Helper()
	reply := b.try(method, arguments)
	require.Nil(b.t, reply["error"], method)
	result, _ := reply["result"].(map[string]any)
	return result
}

// helpers are in scope for each expression.
const helpers = `const one = (selector) => document.querySelector(selector);
const visible = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
const texts = (selector) => visible(selector).map((element) => element.textContent.trim());`

func evaluation(expression string) params {
	return params{"expression": "{" + helpers + "String(" + expression + ")}", "returnByValue": true}
}

// eval returns a JavaScript value as text, with commas between the items of a list.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	result := b.call("Runtime.evaluate", evaluation(expression))
	require.Nil(b.t, result["exceptionDetails"], expression)
	return result.String("result", "value")
}

// await passes over the errors that a navigation causes.
func (b *browser) await(condition string) {
	b.t.Helper()
	b.h.Eventually(condition, func() bool {
		return b.try("Runtime.evaluate", evaluation(condition)).String("result", "result", "value") == "true"
	})
}

func (b *browser) visit(path string) {
	b.t.Helper()
	b.call("Page.navigate", params{"url": b.url + path})
	b.await(`location.href === "` + b.url + path + `" && document.readyState === "complete"`)
}

func (b *browser) resize(width, height int) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.eval("one(`" + selector + "`).dispatchEvent(new MouseEvent('click', {bubbles: true, cancelable: true}))")
}

// enter sets a text field or a menu as a person would.
func (b *browser) enter(id, value string) {
	b.t.Helper()
	b.eval("(one('#" + id + "').value = `" + value + "`, ['input', 'change'].map((name) => one('#" + id + "').dispatchEvent(new Event(name))))")
}

func (b *browser) shiftTab() {
	b.t.Helper()
	const shift, tab = 8, 9
	for _, kind := range []string{"rawKeyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", params{"type": kind, "key": "Tab", "windowsVirtualKeyCode": tab, "modifiers": shift})
	}
}

// rows returns the names of the resources that are listed.
func (b *browser) rows() string { return b.eval(`texts("#changes summary b").sort()`) }
