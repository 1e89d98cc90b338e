package rebase

import (
	"cmp"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/resource"
)

// exceptions come before the rule of ownership, and hold under RemoveOthers too.
var exceptions = []struct {
	name   string
	decide func(*merger, drift.Field) verdict
}{
	{"replicas are the autoscaler's", (*merger).autoscaledReplicas},
	{"a count that the input never named stays", (*merger).unnamedReplicas},
	{GrownClaimRule, (*merger).grownClaim},
	{"a Service keeps the addresses and ports that its type uses", (*merger).serviceAllocation},
	{"the input picks an alternative", (*merger).displacedField},
	{"generated Secrets stay listed", (*merger).generatedSecret},
	{"a token's data stays", (*merger).tokenData},
	{"what guards an object's deletion stays", (*merger).deletionGuard},
	{"an adopted object loses the earlier tool's marks", (*merger).earlierToolsMarks},
	{"empty parameters are left out", (*merger).emptyParameters},
}

// GrownClaimRule is the name of the rule that keeps a claim's size.
const GrownClaimRule = "a claim is not shrunk"

func (m *merger) grownClaim(f drift.Field) verdict {
	if m.Input.GroupKind() != resource.Claim || !f.IsAt("spec", "resources", "requests", "storage") {
		return undecided
	}
	if !isLess(f.Want, f.Live) {
		return undecided
	}
	// An input may take back an expansion that has not happened, down to the size of the volume.
	capacity, _ := resource.Get(m.History.Stored().Tree(), "status", "capacity", "storage")
	if isLess(f.Want, f.Last) && (capacity == nil || isLess(capacity, f.Want)) {
		return undecided
	}
	return keepForOthers
}

// isLess is false unless both values are quantities.
func isLess(a, b any) bool {
	first, firstOK := drift.ParseQuantity(a)
	second, secondOK := drift.ParseQuantity(b)
	return firstOK && secondOK && first.Cmp(second) < 0
}

// serviceAllocation does as the server does: it keeps what was allocated even if an update leaves it
// out, and frees what the new type has no use for.
func (m *merger) serviceAllocation(f drift.Field) verdict {
	if m.Input.GroupKind() != resource.Service || !drift.IsZero(f.Want) || f.Live == nil {
		return undecided
	}
	spec := resource.Map(m.Input.Tree(), "spec")
	balanced := spec["type"] == "LoadBalancer"
	var used bool
	switch {
	case f.IsAt("spec", "clusterIP"):
		noLongerHeadless := f.Live == "None" && m.History.InLastInput(f)
		used = spec["type"] != "ExternalName" && !noLongerHeadless
	case f.IsAt("spec", "ports", "*", "nodePort"):
		allocates := spec["type"] == "NodePort" || balanced && spec["allocateLoadBalancerNodePorts"] != false
		used = allocates && !m.inputReassignsNodePort(f.Path[2].Index)
	case f.IsAt("spec", "healthCheckNodePort"):
		used = balanced && spec["externalTrafficPolicy"] == "Local"
	case f.IsAt("spec", "loadBalancerClass") && !balanced:
		used = false
	default:
		return undecided
	}
	if !used {
		return inputWins
	}
	return keepForCluster
}

// inputReassignsNodePort reports whether the input gives the node port of a live port to another.
func (m *merger) inputReassignsNodePort(position int) bool {
	protocol := func(port resource.Tree) string { return cmp.Or(resource.String(port, "protocol"), "TCP") }
	live, _ := resource.List(m.History.Live().Tree(), "spec", "ports")[position].(resource.Tree)
	return slices.ContainsFunc(resource.Maps(m.Input.Tree(), "spec", "ports"), func(port resource.Tree) bool {
		return resource.Int(port, "nodePort") == resource.Int(live, "nodePort") && protocol(port) == protocol(live)
	})
}

// displacedField lets go of what the server would refuse beside the input's choice.
func (m *merger) displacedField(f drift.Field) verdict {
	if f.Want == nil && (f.Displaced || m.isKeyOfOtherType(f)) {
		return inputWins
	}
	return undecided
}

// isKeyOfOtherType knows that a ConfigMap's key is either text or binary.
func (m *merger) isKeyOfOtherType(f drift.Field) bool {
	input := m.Input.Tree()
	isKey := m.Input.GroupKind() == resource.ConfigMap && (f.IsAt("data", f.Key()) || f.IsAt("binaryData", f.Key()))
	return isKey && (resource.Has(input, "data", f.Key()) || resource.Has(input, "binaryData", f.Key()))
}

// isAddition reports whether neither this input nor the last has a field.
func (m *merger) isAddition(f drift.Field) bool {
	return f.Want == nil && !m.History.InLastInput(f)
}

func (m *merger) generatedSecret(f drift.Field) verdict {
	if m.Input.GroupKind() != resource.ServiceAccount || !f.IsAt("secrets", "*") && !f.IsAt("imagePullSecrets", "*") {
		return undecided
	}
	item, _ := f.Live.(resource.Tree)
	suffix, ownName := strings.CutPrefix(resource.String(item, "name"), m.Input.Name())
	generated := ownName && (strings.HasPrefix(suffix, "-token-") || strings.HasPrefix(suffix, "-dockercfg-"))
	if !generated || !m.isAddition(f) {
		return undecided
	}
	return keepForCluster
}

func (m *merger) tokenData(f drift.Field) verdict {
	isToken := m.Input.GroupKind() == resource.Secret && m.Input.Tree()["type"] == "kubernetes.io/service-account-token"
	if !isToken || f.Path[0].Key != "data" || !m.isAddition(f) {
		return undecided
	}
	return keepForCluster
}

// deletionAnnotations are set on the cluster to say what a deletion may do.
var deletionAnnotations = []string{resource.AnnotationDeleteStrategy, resource.AnnotationAllowDataLoss, "helm.sh/resource-policy"}

// deletionGuard matters under RemoveOthers. Without its finalizers and owners, an object would go
// before its controller has cleaned up, or would stay behind.
func (m *merger) deletionGuard(f drift.Field) verdict {
	annotated := f.IsAt("metadata", "annotations", f.Key()) && slices.Contains(deletionAnnotations, f.Key())
	listed := f.IsAt("metadata", "finalizers", "*") || f.IsAt("metadata", "ownerReferences", "*")
	if m.Others != RemoveOthers || !annotated && !listed || !m.isAddition(f) || listed && m.History.Owner(f) != drift.Controller {
		return undecided
	}
	return keepForOthers
}

// earlierToolsMarks are untrue once an object is adopted. A copy of its input may also hold a Secret's values.
func (m *merger) earlierToolsMarks(f drift.Field) verdict {
	appliedCopy := f.IsAt("metadata", "annotations", resource.AnnotationLastApplied) && m.History.Stored().Transient()
	if appliedCopy || f.IsAt("metadata", "labels", resource.LabelOrphaned) {
		return inputWins
	}
	return undecided
}

var storageClass = resource.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}

// emptyParameters is needed because the server stores "parameters: {}" as none, and then takes it
// for a change of that immutable field.
func (m *merger) emptyParameters(f drift.Field) verdict {
	if m.Input.GroupKind() != storageClass || !f.IsAt("parameters") || f.Live != nil || !resource.Equal(f.Want, resource.Tree{}) {
		return undecided
	}
	return keepForCluster
}
