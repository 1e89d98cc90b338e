package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"maps"
	"os"
	"slices"

	"k8s.io/client-go/rest"
)

// Context returns the name of the kubeconfig's context, or "" if there is none.
func (c *Client) Context() string { return c.context }

// Authority returns the SHA-256 fingerprint of the first certificate that the server's is checked
// against, or "" if the kubeconfig has none. It tells apart two clusters behind one local port.
func (c *Client) Authority() string { return c.authority() }

func authorityOf(config *rest.Config) string {
	data := config.CAData
	if len(data) == 0 && config.CAFile != "" {
		data, _ = os.ReadFile(config.CAFile) // the transport has read it, and reported any failure
	}
	block, _ := pem.Decode(data)
	if block == nil {
		return ""
	}
	sum := sha256.Sum256(block.Bytes)
	return hex.EncodeToString(sum[:])
}

// Contexts returns the names of the contexts in the kubeconfig, sorted.
func Contexts(options Options) ([]string, error) {
	loader, err := kubeconfigLoader(options)
	if err != nil {
		return nil, err
	}
	raw, err := loader.RawConfig()
	return slices.Sorted(maps.Keys(raw.Contexts)), err
}
