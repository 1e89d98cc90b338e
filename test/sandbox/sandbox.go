// Package sandbox runs a throwaway Kubernetes control plane on loopback: etcd, kube-apiserver, the controller
// manager, the scheduler, and kwok in place of one node's kubelet (see pods.yaml). It works on Unix systems.
package sandbox

import (
	"context"
	_ "embed" // for pods.yaml
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

//go:embed pods.yaml
var podStages string

const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete, Panic]
rules:
- {level: Metadata, users: [admin]}
`

// The node registers as ready, and stays so because no controller expects a heartbeat.
const node = `
apiVersion: v1
kind: Node
metadata:
  name: sandbox
  labels: {kubernetes.io/hostname: sandbox, kubernetes.io/os: linux, kubernetes.io/arch: amd64}
status:
  conditions: [{type: Ready, status: "True", reason: KubeletReady}]
  addresses: [{type: InternalIP, address: 127.0.0.1}]
  daemonEndpoints: {kubeletEndpoint: {Port: %d}}
  capacity: {cpu: 1M, memory: 1Pi, ephemeral-storage: 1Pi, pods: 1M}
`

// Options vary a sandbox. The zero value suits tests.
type Options struct {
	// Durable makes etcd sync each write to disk, as a real cluster does.
	Durable bool
	// Audit writes a line to AuditLog as each of the administrator's requests arrives.
	Audit bool
	// Progress receives word of downloads and builds.
	Progress io.Writer
}

// Sandbox is a running control plane. It ends with Stop or with this process, and takes Dir with it.
type Sandbox struct {
	// Dir holds the cluster's data and each component's log.
	Dir string
	// Kubernetes is the release of the control plane.
	Kubernetes *version.Version
	// Server is the API server's URL.
	Server string
	// Kubeconfig is the path of the administrator's kubeconfig.
	Kubeconfig string
	// Bin is a folder with kubectl, kustomize, helm and helm3.
	Bin string
	// AuditLog is the path of the log that Options.Audit asks for.
	AuditLog string

	programs    Programs
	credentials credentials
	processes   *processes
	client      *http.Client
	kubelet     *net.TCPAddr
	logs        sync.Mutex
}

// Start returns a sandbox that is ready for use.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	s := &Sandbox{}
	var err error
	if s.Kubernetes, err = Kubernetes(); err != nil {
		return nil, err
	}
	if s.programs, err = Install(ctx, options.Progress); err != nil {
		return nil, err
	}
	if s.credentials, err = newCredentials(); err != nil {
		return nil, err
	}
	if s.Dir, err = os.MkdirTemp("", "davit-sandbox-"); err != nil {
		return nil, err
	}
	s.Kubeconfig, s.Bin, s.AuditLog = s.path("kubeconfig"), s.path("bin"), s.path("audit.log")
	s.client = &http.Client{Transport: &http.Transport{TLSClientConfig: s.TLS(), ForceAttemptHTTP2: true}}

	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if s.processes, err = newProcesses(s.Dir, fail); err != nil {
		return nil, errors.Join(err, os.Remove(s.Dir))
	}
	if err := s.boot(ctx, options); err != nil {
		s.Stop()
		return nil, fmt.Errorf("starting the sandbox: %w", err)
	}
	return s, nil
}

// Stop ends every component and removes Dir.
func (s *Sandbox) Stop() {
	s.client.CloseIdleConnections()
	s.processes.stop()
}

// Pids returns the process IDs of the components.
func (s *Sandbox) Pids() []int { return s.processes.pids }

func (s *Sandbox) path(name string) string { return filepath.Join(s.Dir, name) }

func (s *Sandbox) boot(ctx context.Context, options Options) error {
	addresses, err := freeAddresses(4)
	if err != nil {
		return err
	}
	etcd, etcdPeer, api := addresses[0], addresses[1], addresses[2]
	s.Server, s.kubelet = "https://"+api.String(), addresses[3]
	if err := s.writeFiles(); err != nil {
		return err
	}
	if err := s.startEtcd(ctx, etcd, etcdPeer, options); err != nil {
		return err
	}
	if err := s.startAPIServer(ctx, api, etcd, options); err != nil {
		return err
	}
	return s.startControllers(ctx)
}

func (s *Sandbox) writeFiles() error {
	c := s.credentials
	for name, text := range map[string]string{
		"tls.crt":           string(c.certPEM),
		"tls.key":           string(c.keyPEM),
		"tokens.csv":        c.adminToken + ",admin,admin,system:masters\n" + c.systemToken + ",system,system,system:masters\n",
		"kubeconfig":        s.KubeconfigFor(Access{}),
		"system.kubeconfig": s.KubeconfigFor(Access{Token: c.systemToken}),
		"audit.yaml":        auditPolicy,
		"pods.yaml":         podStages,
	} {
		if err := os.WriteFile(s.path(name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	if err := os.Mkdir(s.Bin, 0o700); err != nil {
		return err
	}
	for _, name := range []string{"kubectl", "kustomize", "helm", "helm3"} {
		if err := os.Symlink(s.programs[name], filepath.Join(s.Bin, name)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) startEtcd(ctx context.Context, client, peer *net.TCPAddr, options Options) error {
	clientURL, peerURL := "http://"+client.String(), "http://"+peer.String()
	err := s.processes.start(s.programs["etcd"],
		"--data-dir="+s.path("etcd"), "--log-level=warn", "--unsafe-no-fsync="+strconv.FormatBool(!options.Durable),
		"--listen-client-urls="+clientURL, "--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL,
		"--heartbeat-interval=20", "--election-timeout=100") // a lone member wins its election sooner
	if err != nil {
		return err
	}
	return s.awaitURL(ctx, "etcd", clientURL+"/health")
}

func (s *Sandbox) startAPIServer(ctx context.Context, api, etcd *net.TCPAddr, options Options) error {
	args := []string{
		"--etcd-servers=http://" + etcd.String(),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + strconv.Itoa(api.Port),
		// Calls to webhooks, aggregated APIs and the kubelet stay on this machine.
		"--service-cluster-ip-range=127.96.0.0/16", "--kubelet-preferred-address-types=InternalIP", "--endpoint-reconciler-type=none",
		"--cert-dir=" + s.Dir, "--tls-cert-file=" + s.path("tls.crt"), "--tls-private-key-file=" + s.path("tls.key"),
		"--token-auth-file=" + s.path("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + s.path("tls.key"), "--service-account-signing-key-file=" + s.path("tls.key"),
		"--allow-privileged", "--disable-admission-plugins=TaintNodesByCondition",
	}
	if minor := s.Kubernetes.Minor(); minor == 33 || minor == 34 {
		// Older clients keep their one-request discovery, which makes comparisons fair to them.
		args = append(args, "--feature-gates=AggregatedDiscoveryRemoveBetaType=false")
	}
	if options.Audit {
		args = append(args, "--audit-policy-file="+s.path("audit.yaml"), "--audit-log-path="+s.AuditLog, "--audit-log-maxsize=100000")
	}
	if err := s.processes.start(s.programs["kube-apiserver"], args...); err != nil {
		return err
	}
	return s.awaitURL(ctx, "the API server", s.Server+"/readyz")
}

func (s *Sandbox) startControllers(ctx context.Context) error {
	if _, err := s.Do(ctx, http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", logRulesCRD); err != nil {
		return err
	}
	if _, err := s.Do(ctx, http.MethodPost, "/api/v1/nodes", fmt.Sprintf(node, s.kubelet.Port)); err != nil {
		return err
	}
	if err := s.awaitURL(ctx, "the log rules", s.Server+logRulesPath); err != nil {
		return err
	}
	kubeconfig := "--kubeconfig=" + s.path("system.kubeconfig")
	component := []string{kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"}
	err := errors.Join(
		s.processes.start(s.programs["kube-scheduler"], component...),
		s.processes.start(s.programs["kube-controller-manager"], append(component,
			"--controllers=*,-node-lifecycle-controller", "--flex-volume-plugin-dir="+s.path("volume-plugins"),
			"--root-ca-file="+s.path("tls.crt"), "--service-account-private-key-file="+s.path("tls.key"))...),
		s.processes.start(s.programs["kwok"], kubeconfig, "--config="+s.path("pods.yaml"), "--enable-crds=ClusterLogs",
			"--manage-all-nodes", "--node-lease-duration-seconds=0", "--node-ip=127.0.0.1", "--cidr=127.97.0.0/16",
			"--server-address="+s.kubelet.String(), "--tls-cert-file="+s.path("tls.crt"), "--tls-private-key-file="+s.path("tls.key")),
	)
	if err != nil {
		return err
	}
	if err := s.awaitURL(ctx, "the controller manager", s.Server+"/api/v1/namespaces/default/serviceaccounts/default"); err != nil {
		return err
	}
	return s.AppendLog(ctx, "default", AnyContainer, "")
}

func (s *Sandbox) awaitURL(ctx context.Context, what, url string) error {
	return await(ctx, what, func() error {
		_, err := s.request(ctx, http.MethodGet, url, "")
		return err
	})
}
