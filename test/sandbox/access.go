package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

// credentials holds one key, which serves TLS and signs ServiceAccount tokens, and two all-powerful users:
// "admin" for the programs under test and "system" for the sandbox itself, so that audit logs tell them apart.
type credentials struct {
	certPEM, keyPEM         []byte
	tls                     *tls.Config
	adminToken, systemToken string
}

func newCredentials() (credentials, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return credentials{}, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "davit-sandbox"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return credentials{}, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return credentials{}, err
	}
	c := credentials{
		certPEM:     pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		keyPEM:      pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}),
		adminToken:  rand.Text(),
		systemToken: rand.Text(),
		tls: &tls.Config{
			RootCAs:      x509.NewCertPool(),
			Certificates: []tls.Certificate{{Certificate: [][]byte{certDER}, PrivateKey: key}},
		},
	}
	c.tls.RootCAs.AppendCertsFromPEM(c.certPEM)
	return c, nil
}

// TLS returns a configuration that both trusts and can serve the sandbox's certificate for 127.0.0.1.
func (s *Sandbox) TLS() *tls.Config { return s.credentials.tls.Clone() }

// CABundle returns the sandbox's certificate as a webhook's caBundle field takes it.
func (s *Sandbox) CABundle() string { return base64.StdEncoding.EncodeToString(s.credentials.certPEM) }

// Access says how a client reaches the sandbox. The zero value is the administrator, directly, in "default".
type Access struct {
	Server, Token, Namespace string
}

// KubeconfigFor returns the text of a self-contained kubeconfig.
func (s *Sandbox) KubeconfigFor(access Access) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: sandbox
contexts:
- name: sandbox
  context: {cluster: sandbox, user: sandbox, namespace: %q}
clusters:
- name: sandbox
  cluster: {server: %q, certificate-authority-data: %q}
users:
- name: sandbox
  user: {token: %q}
`, cmp.Or(access.Namespace, "default"), cmp.Or(access.Server, s.Server), s.CABundle(), cmp.Or(access.Token, s.credentials.adminToken))
}

// Environ returns a whole environment for a client of the sandbox: kubectl comes first on its PATH,
// and nothing in it leads to the user's own clusters.
func (s *Sandbox) Environ() []string {
	return []string{
		"PATH=" + s.Bin + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + s.Dir,
		"KUBECONFIG=" + s.Kubeconfig,
	}
}

// Do sends one request to the API server with full rights and returns the reply; a status of 300 or more is an error.
// The body is JSON or YAML. PATCH is a forced server-side apply, which creates or updates.
func (s *Sandbox) Do(ctx context.Context, method, path, body string) ([]byte, error) {
	return s.request(ctx, method, s.Server+path, body)
}

// Edit sends a strategic merge patch, given as JSON, in the name of a field manager.
func (s *Sandbox) Edit(ctx context.Context, path, manager, patch string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPatch, s.Server+path+"?fieldManager="+manager, strings.NewReader(patch))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	_, err = s.send(request)
	return err
}

func (s *Sandbox) request(ctx context.Context, method, url, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/yaml")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/apply-patch+yaml")
		request.URL.RawQuery = "fieldManager=sandbox&force=true"
	}
	return s.send(request)
}

func (s *Sandbox) send(request *http.Request) ([]byte, error) {
	request.Header.Set("Authorization", "Bearer "+s.credentials.systemToken)
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", request.Method, request.URL.Path, response.Status, bytes.TrimSpace(reply))
	}
	return reply, err
}

// CreateNamespace makes a namespace that accepts Pods at once and whose containers have empty logs.
func (s *Sandbox) CreateNamespace(ctx context.Context, name string) error {
	path := "/api/v1/namespaces/" + name
	if _, err := s.Do(ctx, http.MethodPatch, path, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %q}}", name)); err != nil {
		return err
	}
	if _, err := s.Do(ctx, http.MethodPatch, path+"/serviceaccounts/default", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}"); err != nil {
		return err
	}
	return s.AppendLog(ctx, name, AnyContainer, "")
}
