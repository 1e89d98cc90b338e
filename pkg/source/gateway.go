package source

import (
	"context"
	"crypto/rand"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Forwarder reads from a cluster for another program.
type Forwarder interface {
	Forward(ctx context.Context, pathAndQuery, accept string) (*http.Response, error)
}

// gateway is Helm's way to the cluster: a loopback server that passes reads on over davit's own
// connection. So the chart sees the same cluster however davit was told of it, Helm cannot write,
// and neither credentials nor piped values are put into a file.
type gateway struct {
	cluster Forwarder
	values  []valuesFile
	server  *http.Server
	// url ends in a random path, which keeps the machine's other users out.
	url string
	// folder holds Helm's kubeconfig and its discovery cache.
	folder string

	mu        sync.Mutex
	announced []cluster.API
	// secretReplies are the Secrets, and lists of them, that Helm has read.
	secretReplies [][]byte
}

func openGateway(upstream Forwarder, namespace string, values []valuesFile) (*gateway, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	prefix := "/" + rand.Text()
	g := &gateway{cluster: upstream, values: values, url: "http://" + listener.Addr().String() + prefix}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /values/{index}", g.serveValues)
	routes.HandleFunc("GET /", g.serveCluster)
	g.server = &http.Server{Handler: http.StripPrefix(prefix, routes), ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = g.server.Serve(listener) }() // it ends with close

	g.folder, err = os.MkdirTemp("", "davit-helm-")
	if err == nil {
		err = os.WriteFile(filepath.Join(g.folder, "kubeconfig"), g.kubeconfig(namespace), 0o600)
	}
	if err != nil {
		g.close()
		return nil, err
	}
	return g, nil
}

func (g *gateway) kubeconfig(namespace string) []byte {
	return resource.JSON(resource.Tree{
		"apiVersion": "v1", "kind": "Config", "current-context": "davit",
		"clusters": []any{resource.Tree{"name": "davit", "cluster": resource.Tree{"server": g.url}}},
		"contexts": []any{resource.Tree{"name": "davit", "context": resource.Tree{"cluster": "davit", "namespace": namespace}}},
	})
}

func (g *gateway) env() []string {
	return []string{"KUBECONFIG=" + filepath.Join(g.folder, "kubeconfig"), "KUBECACHEDIR=" + g.folder}
}

func (g *gateway) close() {
	_ = g.server.Close()       // Helm has ended, so nothing is cut off
	_ = os.RemoveAll(g.folder) // what it holds is useless without the server
}

// valuesAddresses returns where Helm finds each values file.
func (g *gateway) valuesAddresses() []string {
	addresses := make([]string, len(g.values))
	for i, file := range g.values {
		addresses[i] = file.name
		if file.preread {
			addresses[i] = g.url + "/values/" + strconv.Itoa(i)
		}
	}
	return addresses
}

// withoutAddresses rewords a message of Helm's, as the gateway means nothing to its reader.
func (g *gateway) withoutAddresses(message string) string {
	for i, address := range slices.Backward(g.valuesAddresses()) {
		message = strings.ReplaceAll(message, address, g.values[i].name)
	}
	return strings.ReplaceAll(message, g.url, "")
}

func (g *gateway) serveValues(w http.ResponseWriter, r *http.Request) {
	index, err := strconv.Atoi(r.PathValue("index"))
	if err != nil || index < 0 || index >= len(g.values) {
		http.NotFound(w, r)
		return
	}
	_, _ = w.Write(g.values[index].content) // Helm reports a cut reply
}

// announce makes discovery list these APIs too.
func (g *gateway) announce(apis []cluster.API) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.announced = apis
	_ = os.RemoveAll(filepath.Join(g.folder, "discovery")) // Helm's cache from its last run, if any
}

// reply is a whole answer of the API server.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func (g *gateway) serveCluster(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	announced := g.announced
	g.mu.Unlock()
	accept := r.Header.Get("Accept")
	if len(announced) > 0 {
		accept = "application/json" // discovery then comes in the one form that withAPIs edits
	}
	answer, err := g.read(r.Context(), r.URL.RequestURI(), accept)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	answer = withAPIs(answer, r.URL.Path, announced)
	if strings.HasPrefix(r.URL.Path, "/api/v1/") && strings.Contains(r.URL.Path, "/secrets") {
		g.mu.Lock()
		g.secretReplies = append(g.secretReplies, answer.body)
		g.mu.Unlock()
	}
	for _, name := range []string{"Content-Type", "Retry-After"} {
		w.Header()[name] = answer.header[name]
	}
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body) // Helm reports a cut reply
}

func (g *gateway) read(ctx context.Context, pathAndQuery, accept string) (reply, error) {
	response, err := g.cluster.Forward(ctx, pathAndQuery, accept)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return reply{status: response.StatusCode, header: response.Header, body: body}, err
}

func (g *gateway) secretsRead() secretValues {
	g.mu.Lock()
	defer g.mu.Unlock()
	var values secretValues
	for _, body := range g.secretReplies {
		values = append(values, secretsIn(parseTree(body))...)
	}
	return values
}
