package resource

import (
	"cmp"
	"crypto/md5"
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/util/rand"
)

// GroupKind names a kind in all of its versions.
type GroupKind struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
}

// Built-in kinds that davit treats specially.
var (
	ConfigMap      = GroupKind{"", "ConfigMap"}
	Secret         = GroupKind{"", "Secret"}
	Namespace      = GroupKind{"", "Namespace"}
	Service        = GroupKind{"", "Service"}
	ServiceAccount = GroupKind{"", "ServiceAccount"}
	Endpoints      = GroupKind{"", "Endpoints"}
	Pod            = GroupKind{"", "Pod"}
	Claim          = GroupKind{"", "PersistentVolumeClaim"}
	Volume         = GroupKind{"", "PersistentVolume"}
	Deployment     = GroupKind{"apps", "Deployment"}
	ReplicaSet     = GroupKind{"apps", "ReplicaSet"}
	StatefulSet    = GroupKind{"apps", "StatefulSet"}
	DaemonSet      = GroupKind{"apps", "DaemonSet"}
	Job            = GroupKind{"batch", "Job"}
	CronJob        = GroupKind{"batch", "CronJob"}
	CRD            = GroupKind{"apiextensions.k8s.io", "CustomResourceDefinition"}
)

// String returns "Kind.group", or the bare kind in the core group.
func (gk GroupKind) String() string {
	if gk.Group == "" {
		return gk.Kind
	}
	return gk.Kind + "." + gk.Group
}

// Compare orders by group, then kind.
func (gk GroupKind) Compare(other GroupKind) int {
	return cmp.Or(cmp.Compare(gk.Group, other.Group), cmp.Compare(gk.Kind, other.Kind))
}

// Custom reports whether the kind's group is not built into Kubernetes.
func (gk GroupKind) Custom() bool {
	switch gk.Group {
	case "", "apps", "autoscaling", "batch", "extensions", "policy":
		return false
	}
	prefix, official := strings.CutSuffix(gk.Group, ".k8s.io")
	switch prefix {
	case "admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization",
		"certificates", "coordination", "discovery", "events", "flowcontrol.apiserver", "internal.apiserver",
		"metrics", "migration", "networking", "node", "rbac.authorization", "scheduling", "storage":
		return !official
	}
	return true
}

// DefinedKind returns the kind that a CustomResourceDefinition defines.
func DefinedKind(crd *Object) GroupKind {
	return GroupKind{Group: String(crd.tree, "spec", "group"), Kind: String(crd.tree, "spec", "names", "kind")}
}

// SplitAPIVersion returns the group and the version.
func SplitAPIVersion(apiVersion string) (group, version string) {
	if group, version, found := strings.Cut(apiVersion, "/"); found {
		return group, version
	}
	return "", apiVersion
}

// Key identifies an object whatever its API version.
type Key struct {
	GroupKind
	Namespace, Name string
}

// String returns "namespace/group/Kind/name", the form stored on clusters.
func (k Key) String() string { return k.Namespace + "/" + k.Group + "/" + k.Kind + "/" + k.Name }

// Association returns the value of the association label for this key.
func (k Key) Association() string {
	sum := md5.Sum([]byte(k.String()))
	return "v1." + hex.EncodeToString(sum[:])
}

// Ref is the address of an object.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Namespace  string `json:"namespace"`
}

// Key drops the version.
func (r Ref) Key() Key {
	group, _ := SplitAPIVersion(r.APIVersion)
	return Key{GroupKind: GroupKind{Group: group, Kind: r.Kind}, Namespace: r.Namespace, Name: r.Name}
}

// Compare orders by namespace, name, kind and API version, as tables do.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name),
		cmp.Compare(r.Kind, other.Kind), cmp.Compare(r.APIVersion, other.APIVersion))
}

// String returns "deployment/web (apps/v1) namespace: default" or "namespace/shop (v1) cluster".
func (r Ref) String() string {
	scope := "cluster"
	if r.Namespace != "" {
		scope = "namespace: " + r.Namespace
	}
	return Printable(strings.ToLower(r.Kind)+"/"+r.Name+" ("+r.APIVersion+") "+scope, "")
}

// Identity returns the value of the identity annotation for this object.
func (o *Object) Identity() string { return "v1;" + o.key.String() + ";" + o.apiVersion }

// WrittenAs returns the API version in which a deploy wrote this object. It reports false for one
// that a controller made, such as a ReplicaSet, whose identity annotation is missing or its owner's.
func (o *Object) WrittenAs() (apiVersion string, written bool) {
	identity, _ := o.Annotation(AnnotationIdentity)
	return strings.CutPrefix(identity, "v1;"+o.key.String()+";")
}

// Transient reports whether a controller, not a deploy, made this object that has an app's label.
func (o *Object) Transient() bool {
	_, written := o.WrittenAs()
	return !written
}

// GeneratedName completes a generateName prefix as the server would. A name chosen before the write
// can go into the object's identity, and lets a write whose reply was lost be repeated safely.
func GeneratedName(prefix string) string {
	const maxPrefix, suffixLength = 58, 5
	return prefix[:min(len(prefix), maxPrefix)] + rand.String(suffixLength)
}
