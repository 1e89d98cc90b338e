package clusters

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

var tokenEntry = regexp.MustCompile(`token: "([^"]*)"`)

// reconfigured returns the test's kubeconfig with other credentials, and the token that it had.
func reconfigured(t *testing.T, h *harness.Env, credentials string) (kubeconfig, token string) {
	t.Helper()
	text := read(t, h.Kubeconfig)
	return tokenEntry.ReplaceAllLiteralString(text, credentials), tokenEntry.FindStringSubmatch(text)[1]
}

func TestAnExecPlugin(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	kubeconfig, token := reconfigured(t, h, `exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: IfAvailable, command: sh, args: [plugin.sh]}`)
	run := func() *harness.Command {
		return deploy(h, "-", "--kubeconfig", h.File("kubeconfig", kubeconfig)).Stdin(object("ConfigMap", "", "settings"))
	}
	const answer = `echo call >> calls; echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}'`

	h.File("plugin.sh", fmt.Sprintf(answer, token))
	assert.Empty(t, run().OK().Stderr)
	assert.Equal(t, "call\n", read(t, h.Dir, "calls"))

	// A token may end sooner than the plugin said.
	h.File("plugin.sh", fmt.Sprintf("if [ -e renewed ]; then "+answer+"; else touch renewed; "+answer+"; fi", token, "ended"))
	assert.Empty(t, run().OK().Stderr)

	// client-go logs a plugin's failure to renew.
	h.File("plugin.sh", fmt.Sprintf("if [ -e refused ]; then echo log in first >&2; exit 1; fi; touch refused; "+answer, "ended"))
	said := run().Exits(1).Stderr
	assert.Contains(t, said, "log in first")
	assert.Contains(t, said, "Unauthorized")
	assert.NotRegexp(t, `(?m)^[IWE]\d{4} `, said)
}

func TestAnOIDCTokenThatHasNotExpired(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	// A ServiceAccount's token is a JWT with an expiry, as an ID token is.
	user := h.As(harness.Rule{Verbs: "*", Resources: "configmaps"})
	_, token := reconfigured(t, user, "")
	issuer := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the issuer was asked") }))
	defer issuer.Close()
	kubeconfig, _ := reconfigured(t, user, fmt.Sprintf(`auth-provider: {name: oidc, config: {idp-issuer-url: %q, client-id: davit, id-token: %q}}`, issuer.URL, token))

	deploy(h, h.Manifest(object("ConfigMap", "", "settings")), "--kubeconfig", h.File("kubeconfig", kubeconfig)).OK()
	assert.Contains(t, h.Davit("ls", "-A", "--kubeconfig-yaml", kubeconfig).Exits(1).Stderr, "system:serviceaccount:"+h.Namespace)
}

func TestAnHTTPProxy(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	var tunnels atomic.Int32
	server := strings.TrimPrefix(h.Cluster.Server, "https://")
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != server || r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:right-canary")) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		tunnels.Add(1)
		assert.NoError(t, tunnel(w, r, server))
	}))
	defer proxy.Close()
	through := func(password string) string {
		return strings.Replace(read(t, h.Kubeconfig), "{server:", fmt.Sprintf(`{proxy-url: "http://me:%s@%s", server:`, password, proxy.Listener.Addr()), 1)
	}

	deploy(h, h.Manifest(web), "--kubeconfig-yaml", through("right-canary")).OK()
	assert.Positive(t, tunnels.Load())
	said := h.Davit("ls", "--kubeconfig-yaml", through("wrong-canary")).Exits(1).Stderr
	assert.Contains(t, said, "Proxy Authentication Required")
	assert.NotContains(t, said, "canary")
}

func tunnel(w http.ResponseWriter, r *http.Request, server string) error {
	upstream, err := new(net.Dialer).DialContext(r.Context(), "tcp", server)
	if err != nil {
		return err
	}
	defer upstream.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(client, upstream) }()
	_, _ = io.Copy(upstream, client)
	return nil
}

func TestAConnectionThatBreaksBeforeTheFirstReplyIsMadeAgain(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	p := h.Proxy()
	fault := p.Inject(harness.ResetBefore, harness.First(8))
	deploy(p.Env, h.Manifest(object("ConfigMap", "", "settings"))).OK()
	assert.Equal(t, 8, fault.Hits())
}

func TestChoosingAKubeconfig(t *testing.T) {
	t.Parallel()
	h, other := harness.New(t), harness.New(t)
	inline, title := read(t, other.Kubeconfig), "Apps in namespace '"+other.Namespace+"'"

	assert.Contains(t, h.Davit("ls", "--tty", "--kubeconfig", "missing", "--kubeconfig-context", "missing", "--kubeconfig-yaml", inline).OK().Stdout, title)
	assert.Contains(t, h.Davit("ls", "--tty").Env("KAPP_KUBECONFIG="+other.Kubeconfig).OK().Stdout, title)
	merged := h.Davit("ls", "--tty").Env("KUBECONFIG=missing:" + other.Kubeconfig).OK()
	assert.Contains(t, merged.Stdout, title)
	assert.Empty(t, merged.Stderr)
	assert.Contains(t, h.Davit("ls", "--kubeconfig-context", "elsewhere").Exits(1).Stderr, "elsewhere")

	for _, credentials := range []string{`token: "canary"`, `token: [canary]`, `token: "canary`, `client-key-data: canary!`, `token: "can\nary canary"`} {
		kubeconfig, _ := reconfigured(t, h, credentials)
		assert.NotContains(t, h.Davit("ls", "--debug", "--kubeconfig-yaml", kubeconfig).Exits(1).Output(), "canary", credentials)
	}
}
