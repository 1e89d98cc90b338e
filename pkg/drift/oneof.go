package drift

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// The tables go by the key of the map or list around a field, so they also hold for a custom kind
// that embeds one of Kubernetes' types.

var handlers = strings.Fields("exec httpGet tcpSocket grpc sleep")

// oneOfs has the fields of which a map can have only one.
var oneOfs = map[string][]string{
	"env":            {"value", "valueFrom"},
	"valueFrom":      {"fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"},
	"volumeMounts":   {"subPath", "subPathExpr"},
	"resourceClaims": {"resourceClaimName", "resourceClaimTemplateName"},
	"livenessProbe":  handlers,
	"readinessProbe": handlers,
	"startupProbe":   handlers,
	"postStart":      handlers,
	"preStop":        handlers,
	"clientConfig":   {"url", "service"},
	"defaultBackend": {"service", "resource"},
	"port":           {"name", "number"},
	"spec":           {"minAvailable", "maxUnavailable"},
	"volumes": strings.Fields(`awsElasticBlockStore azureDisk azureFile cephfs cinder configMap csi downwardAPI emptyDir ephemeral
		fc flexVolume flocker gcePersistentDisk gitRepo glusterfs hostPath image iscsi nfs persistentVolumeClaim
		photonPersistentDisk portworxVolume projected quobyte rbd scaleIO secret storageos vsphereVolume`),
}

// union is a member that is allowed only with certain values of the discriminator beside it. A nil
// value stands for the default.
type union struct {
	discriminator, member string
	values                []any
}

var (
	rollingUpdate    = union{"type", "rollingUpdate", []any{nil, "RollingUpdate"}}
	localhostProfile = union{"type", "localhostProfile", []any{"Localhost"}}

	unions = map[string][]union{
		"strategy":        {rollingUpdate},
		"updateStrategy":  {rollingUpdate},
		"seccompProfile":  {localhostProfile},
		"appArmorProfile": {localhostProfile},
		"conversion":      {{"strategy", "webhook", []any{"Webhook"}}},
		"spec": {
			{"type", "externalName", []any{"ExternalName"}},
			{"type", "loadBalancerSourceRanges", []any{"LoadBalancer"}},
			{"type", "allocateLoadBalancerNodePorts", []any{"LoadBalancer"}},
			{"type", "externalTrafficPolicy", []any{"LoadBalancer", "NodePort"}},
			{"sessionAffinity", "sessionAffinityConfig", []any{"ClientIP"}},
		},
	}
)

// displaces reports whether a wanted map has no room for a live key that it lacks. Only a choice that
// is new to the cluster counts, as the server has accepted whatever is live together.
func displaces(parent Field, key string) bool {
	want, _ := parent.Want.(resource.Tree)
	last, _ := parent.Last.(resource.Tree)
	live, _ := parent.Live.(resource.Tree)
	picks := func(member string) bool { return want[member] != nil && want[member] != "" && live[member] == nil }
	if members := oneOfs[parent.Key()]; slices.Contains(members, key) {
		return slices.ContainsFunc(members, picks)
	}
	return slices.ContainsFunc(unions[parent.Key()], func(u union) bool {
		wanted, current := want[u.discriminator], live[u.discriminator]
		if key == u.discriminator {
			return picks(u.member) && !u.allows(current)
		}
		named := wanted != nil || last[u.discriminator] != nil
		return key == u.member && named && u.allows(current) && !u.allows(wanted)
	})
}

func (u union) allows(discriminator any) bool {
	return slices.ContainsFunc(u.values, func(value any) bool { return resource.Equal(value, discriminator) })
}
