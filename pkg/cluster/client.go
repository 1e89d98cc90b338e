// Package cluster talks to the Kubernetes API: kubeconfig, discovery, reads, watches, writes and
// retries. It takes credentials and transport from client-go and speaks JSON over them directly,
// which keeps client-go's generated types, and their start-up cost, out of the program.
package cluster

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // OIDC, and the advice for providers that were removed
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// Options say which cluster to use and how. The zero value finds the cluster as kubectl does.
type Options struct {
	// Kubeconfig is a path and Context a context in it.
	Kubeconfig, Context string
	// KubeconfigYAML is an inline kubeconfig. It wins over Kubeconfig and Context.
	KubeconfigYAML string
	// REST, if set, wins over every kubeconfig. Controllers pass the config that they already have.
	REST *rest.Config
	// QPS and Burst cap the request rate. Zero means no cap.
	QPS   float64
	Burst int
	// OnWarning receives each distinct warning that the server attaches to a write.
	OnWarning func(text string)
	// OnRequest receives a line for each finished request. It never holds a body.
	OnRequest func(line string)
	// OnWait receives what a request is waiting for, once it has taken more than a few seconds.
	// It is called at most every 15 seconds, and never quotes the body of a request or a reply.
	OnWait func(text string)
}

// Client is a connection to one cluster. It is safe for concurrent use.
type Client struct {
	options   Options
	http      *http.Client
	server    string
	base      string
	namespace string
	context   string
	authority func() string
	rate      *rate.Limiter
	throttle  *throttle
	firstDial *firstDial
	// hasExecPlugin says that credentials come from a program, which can be asked for new ones.
	hasExecPlugin bool
	// clockOffset is the server's time minus ours. It is nil until the first reply.
	clockOffset atomic.Pointer[time.Duration]
	// roundTrip is the shortest time in which a reply has come, or zero.
	roundTrip   atomic.Int64
	warned      sync.Map
	waitNotices rate.Sometimes
}

// SilenceLibraryLogs keeps client-go's own log lines off stderr; what matters in them also comes
// back as an error. It holds for the whole process, so it is for a program's main to call.
func SilenceLibraryLogs() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) }

// Connect loads the credentials. It sends no request.
func Connect(options Options) (*Client, error) {
	config, current, err := loadConfig(options)
	if err != nil {
		return nil, fmt.Errorf("Building Kubernetes config: %w", err)
	}
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("Building Kubernetes config: %w", err)
	}
	config.UserAgent = cmp.Or(config.UserAgent, "davit")
	// Compression costs both ends more time than it saves where no network lies between them.
	config.DisableCompression = config.DisableCompression || net.ParseIP(base.Hostname()).IsLoopback()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return innerTransport{next} })
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("Building Kubernetes client: %w", err)
	}
	client := &Client{
		options:       options,
		http:          &http.Client{Transport: transport, CheckRedirect: checkRedirect},
		server:        config.Host,
		base:          strings.TrimSuffix(base.String(), "/"),
		namespace:     cmp.Or(current.namespace, "default"),
		context:       current.name,
		authority:     func() string { return authorityOf(config) },
		rate:          rate.NewLimiter(rate.Inf, 0),
		throttle:      newThrottle(),
		firstDial:     &firstDial{done: make(chan struct{})},
		hasExecPlugin: config.ExecProvider != nil,
		waitNotices:   rate.Sometimes{Interval: 15 * time.Second},
	}
	if base.User != nil {
		client.server = base.Redacted()
	}
	if options.QPS > 0 {
		client.rate = rate.NewLimiter(rate.Limit(options.QPS), max(options.Burst, 1))
	}
	return client, nil
}

// kubeContext is the context of the kubeconfig that is in use.
type kubeContext struct{ name, namespace string }

func loadConfig(options Options) (*rest.Config, kubeContext, error) {
	if options.REST != nil {
		return rest.CopyConfig(options.REST), kubeContext{}, nil
	}
	loader, err := kubeconfigLoader(options)
	if err != nil {
		return nil, kubeContext{}, err
	}
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, kubeContext{}, fmt.Errorf("%w (hint: Ensure cluster name is specified correctly in context configuration)", err)
	}
	if err != nil {
		return nil, kubeContext{}, err
	}
	raw, _ := loader.RawConfig() // ClientConfig has loaded it
	current := kubeContext{name: raw.CurrentContext}
	if options.KubeconfigYAML == "" && options.Context != "" {
		current.name = options.Context
	}
	current.namespace, _, err = loader.Namespace()
	return config, current, err
}

func kubeconfigLoader(options Options) (clientcmd.ClientConfig, error) {
	if options.KubeconfigYAML != "" {
		inline := strings.ReplaceAll(options.KubeconfigYAML, "${KAPP_KUBERNETES_SERVICE_HOST_PORT}", inClusterAddress())
		return clientcmd.NewClientConfigFromBytes([]byte(inline))
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = options.Kubeconfig
	rules.MigrationRules = nil // they would copy files around in the user's home
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: options.Context}), nil
}

func inClusterAddress() string {
	host := os.Getenv("KUBERNETES_SERVICE_HOST")
	port := os.Getenv("KUBERNETES_SERVICE_PORT")
	if port == "" {
		return host
	}
	return net.JoinHostPort(host, port)
}

// Server returns the API server's URL.
func (c *Client) Server() string { return c.server }

// Namespace returns the kubeconfig's namespace, or "default".
func (c *Client) Namespace() string { return c.namespace }

// Now returns the time by the server's clock, to about a second. Locks use it, so that machines
// whose clocks disagree still agree on when one expires.
func (c *Client) Now() time.Time {
	if offset := c.clockOffset.Load(); offset != nil {
		return time.Now().Add(*offset)
	}
	return time.Now()
}
