package deploy

// Cluster says which cluster a plan is for. Finding that out takes no request.
type Cluster struct {
	Server  string `json:"server"`
	Context string `json:"context"`
	// Authority is the SHA-256 fingerprint of the kubeconfig's CA certificate, if it has one.
	Authority string `json:"authority,omitempty"`
	// AppUID is the UID of the app's record. A new app has none, and NamespaceUID is then that of
	// the namespace for the record, if it could be read.
	AppUID       string `json:"appUID,omitempty"`
	NamespaceUID string `json:"namespaceUID,omitempty"`
}

// Same reports whether two plans for one app are for one cluster. A UID is the better evidence, as
// a cluster can have several addresses, and one address can lead to several clusters.
func (c Cluster) Same(other Cluster) bool {
	if c.AppUID != "" && other.AppUID != "" {
		return c.AppUID == other.AppUID
	}
	if c.NamespaceUID != "" && other.NamespaceUID != "" {
		return c.NamespaceUID == other.NamespaceUID
	}
	return c.Server == other.Server && (c.Authority == other.Authority || c.Authority == "" || other.Authority == "")
}

func (c Cluster) String() string {
	if c.Context == "" {
		return c.Server + " (no context)"
	}
	return c.Server + " (context: " + c.Context + ")"
}

// Cluster returns the cluster that the plan was made for.
func (p *Plan) Cluster() Cluster {
	if p.client == nil {
		return Cluster{}
	}
	connection := p.client.cluster
	identity := Cluster{
		Server:       connection.Server(),
		Context:      connection.Context(),
		Authority:    connection.Authority(),
		NamespaceUID: p.namespaceUID,
	}
	if record := p.snapshot.Store.Record(); record.Stored() {
		identity.AppUID = record.UID()
	}
	return identity
}

// NothingToDelete returns the empty plan of an app that does not exist on this client's cluster.
func (c *Client) NothingToDelete(a App) *Plan {
	p := NothingToDelete(a)
	p.client = c
	return p
}
