package drift

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// fieldName names a field by its key and that of the map or list around it.
type fieldName struct{ parent, key string }

func fieldNameOf(path resource.Path) fieldName {
	var name fieldName
	for _, part := range path {
		switch {
		case part.InList():
		case name == fieldName{"strategy", "rollingUpdate"}: // a Deployment's has other defaults than a DaemonSet's
			name = fieldName{parent: "strategy/rollingUpdate", key: part.Key}
		default:
			name = fieldName{parent: name.key, key: part.Key}
		}
	}
	return name
}

// defaultTest reports whether the server would give a field its live value.
type defaultTest func(f Field) bool

func is(value any) defaultTest {
	return func(f Field) bool { return resource.Equal(value, f.Live) }
}

// copyOf is for a default that repeats a field which was written beside it.
func copyOf(sibling string) defaultTest {
	return func(f Field) bool {
		return resource.Has(f.writtenSiblings, sibling) && resource.Equal(f.Live, f.siblings[sibling])
	}
}

func scalingPolicy(unit string, value int64) resource.Tree {
	return resource.Tree{"type": unit, "value": value, "periodSeconds": int64(15)}
}

func anyValue(Field) bool { return true }

// serverDefaults is what API servers add to built-in kinds, by "parent.key". It need not be complete:
// a fingerprint and managedFields tell the rest.
var serverDefaults = []struct {
	fields string
	test   defaultTest
}{
	// Metadata
	{"metadata.creationTimestamp labels.kubernetes.io/metadata.name annotations.deprecated.daemonset.template.generation", anyValue},
	{"template.metadata jobTemplate.metadata .spec", is(resource.Tree{})},

	// Containers
	{"containers.resources initContainers.resources", is(resource.Tree{})},
	{"containers.imagePullPolicy initContainers.imagePullPolicy", isDefaultPullPolicy},
	{"containers.terminationMessagePath initContainers.terminationMessagePath", is("/dev/termination-log")},
	{"containers.terminationMessagePolicy initContainers.terminationMessagePolicy", is("File")},
	{"livenessProbe.timeoutSeconds readinessProbe.timeoutSeconds startupProbe.timeoutSeconds", is(int64(1))},
	{"livenessProbe.successThreshold readinessProbe.successThreshold startupProbe.successThreshold", is(int64(1))},
	{"livenessProbe.periodSeconds readinessProbe.periodSeconds startupProbe.periodSeconds", is(int64(10))},
	{"livenessProbe.failureThreshold readinessProbe.failureThreshold startupProbe.failureThreshold", is(int64(3))},
	{"httpGet.scheme", is("HTTP")},
	{"httpGet.path", is("/")},
	{"grpc.service", is("")},
	{"ports.protocol", is("TCP")},
	{"fieldRef.apiVersion", is("v1")},
	{"resourceFieldRef.divisor", is("0")},

	// Pods
	{"spec.securityContext volumes.emptyDir", is(resource.Tree{})},
	{"spec.dnsPolicy", is("ClusterFirst")},
	{"spec.restartPolicy", is("Always")},
	{"spec.schedulerName", is("default-scheduler")},
	{"spec.terminationGracePeriodSeconds", is(int64(30))},
	{"spec.serviceAccount", copyOf("serviceAccountName")},
	{"spec.serviceAccountName", copyOf("serviceAccount")},
	{"spec.enableServiceLinks", isOwnField(true)},
	{"configMap.defaultMode secret.defaultMode projected.defaultMode downwardAPI.defaultMode", is(int64(0o644))},
	{"hostPath.type", is("")},
	{"serviceAccountToken.expirationSeconds", is(int64(3600))},

	// Workloads
	{"spec.replicas", is(int64(1))},
	{"spec.revisionHistoryLimit", is(int64(10))},
	{"spec.progressDeadlineSeconds", is(int64(600))},
	{"strategy.type updateStrategy.type", is("RollingUpdate")},
	{"strategy/rollingUpdate.maxSurge strategy/rollingUpdate.maxUnavailable", is("25%")},
	{"rollingUpdate.maxSurge rollingUpdate.partition", is(int64(0))},
	{"rollingUpdate.maxUnavailable", is(int64(1))},
	{"spec.podManagementPolicy", is("OrderedReady")},
	{"persistentVolumeClaimRetentionPolicy.whenDeleted persistentVolumeClaimRetentionPolicy.whenScaled", is("Retain")},
	{"volumeClaimTemplates.apiVersion", is("v1")},
	{"volumeClaimTemplates.kind", is("PersistentVolumeClaim")},
	{"status.phase", is("Pending")},

	// Jobs and CronJobs
	{"spec.completions spec.parallelism spec.failedJobsHistoryLimit", isOwnField(int64(1))},
	{"spec.successfulJobsHistoryLimit", is(int64(3))},
	{"spec.backoffLimit", isOwnField(int64(6))},
	{"spec.suspend spec.manualSelector", isOwnField(false)},
	{"spec.completionMode", isOwnField("NonIndexed")},
	{"spec.podReplacementPolicy", isOwnField("TerminatingOrFailed")},
	{"spec.concurrencyPolicy", is("Allow")},

	// Autoscalers
	{"spec.minReplicas", is(int64(1))},
	{"spec.targetCPUUtilizationPercentage", is(int64(80))},
	{"spec.metrics", is([]any{resource.Tree{"type": "Resource", "resource": resource.Tree{
		"name": "cpu", "target": resource.Tree{"type": "Utilization", "averageUtilization": int64(80)},
	}}})},
	{"scaleUp.selectPolicy scaleDown.selectPolicy", is("Max")},
	{"scaleUp.stabilizationWindowSeconds", is(int64(0))},
	{"scaleUp.policies", is([]any{scalingPolicy("Pods", 4), scalingPolicy("Percent", 100)})},
	{"scaleDown.policies", is([]any{scalingPolicy("Percent", 100)})},

	// Services and network policies
	{"spec.type", is("ClusterIP")},
	{"spec.clusterIP", func(f Field) bool { return f.Live != "None" }},
	{"spec.clusterIPs spec.ipFamilies", anyValue},
	{"spec.ipFamilyPolicy", isDefaultFamilyPolicy},
	{"spec.sessionAffinity", is("None")},
	{"clientIP.timeoutSeconds", is(int64(10800))},
	{"spec.internalTrafficPolicy spec.externalTrafficPolicy", is("Cluster")},
	{"spec.allocateLoadBalancerNodePorts", is(true)},
	{"ports.targetPort", copyOf("port")},
	{"spec.podSelector", is(resource.Tree{})},
	{"spec.policyTypes", isDefaultPolicyTypes},

	// Storage
	{"spec.volumeMode", is("Filesystem")},
	{"spec.persistentVolumeReclaimPolicy", is("Retain")},
	{".reclaimPolicy", is("Delete")},
	{".volumeBindingMode", is("Immediate")},

	// Secrets, Namespaces, priority classes and RBAC
	{".type", is("Opaque")},
	{"spec.finalizers", is([]any{"kubernetes"})},
	{".preemptionPolicy", is("PreemptLowerPriority")},
	{"subjects.apiGroup roleRef.apiGroup", is("rbac.authorization.k8s.io")},

	// Webhooks and CRDs
	{"webhooks.namespaceSelector webhooks.objectSelector", is(resource.Tree{})},
	{"webhooks.timeoutSeconds", is(int64(10))},
	{"webhooks.failurePolicy", is("Fail")},
	{"webhooks.matchPolicy", is("Equivalent")},
	{"webhooks.reinvocationPolicy", is("Never")},
	{"rules.scope", is("*")},
	{"service.port", is(int64(443))},
	{"conversion.strategy", is("None")},
	{"names.listKind", func(f Field) bool { return f.Live == resource.String(f.siblings, "kind")+"List" }},
	{"names.singular", func(f Field) bool { return f.Live == strings.ToLower(resource.String(f.siblings, "kind")) }},
}

var defaultTests = func() map[fieldName]defaultTest {
	tests := map[fieldName]defaultTest{}
	for _, row := range serverDefaults {
		for name := range strings.FieldsSeq(row.fields) {
			parent, key, _ := strings.Cut(name, ".")
			tests[fieldName{parent, key}] = row.test
		}
	}
	return tests
}()

// KnownDefaults returns the fields in the table of defaults, each as "parent.key".
func KnownDefaults() []string {
	var names []string
	for _, row := range serverDefaults {
		names = append(names, strings.Fields(row.fields)...)
	}
	return names
}

var limitRange = resource.GroupKind{Kind: "LimitRange"}

func isDefault(live *resource.Object, f Field) bool {
	switch kind := live.GroupKind(); {
	case kind.Custom():
		return false
	case kind == limitRange:
		return isDefaultLimit(live, f)
	}
	test, known := defaultTests[fieldNameOf(f.Path)]
	return known && test(f)
}

// IsDefault reports whether the server would give a field of a live object its value again, if an
// update left it out. It knows only the table of defaults.
func IsDefault(live *resource.Object, path resource.Path) bool {
	f := Field{Path: path}
	f.Live, _ = path.Value(live.Tree())
	parent, _ := path[:len(path)-1].Value(live.Tree())
	f.siblings, _ = parent.(resource.Tree)
	entries, _ := f.Live.(resource.Tree)
	for key := range entries {
		if !IsDefault(live, path.Append(resource.KeyPart(key))) {
			return false
		}
	}
	return len(entries) > 0 || isDefault(live, f)
}

// isOwnField is for a default that an object gets, but not a template of such an object.
func isOwnField(value any) defaultTest {
	return func(f Field) bool { return len(f.Path) == 2 && f.Live == value }
}

func isDefaultPullPolicy(f Field) bool {
	image, _, pinned := strings.Cut(resource.String(f.siblings, "image"), "@")
	_, tag, tagged := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	if tag == "latest" || !tagged && !pinned {
		return f.Live == "Always"
	}
	return f.Live == "IfNotPresent"
}

func isDefaultFamilyPolicy(f Field) bool {
	if f.siblings["clusterIP"] == "None" && !resource.Has(f.siblings, "selector") {
		return f.Live == "RequireDualStack" || f.Live == "SingleStack"
	}
	return f.Live == "SingleStack"
}

func isDefaultPolicyTypes(f Field) bool {
	if resource.Has(f.siblings, "egress") {
		return resource.Equal(f.Live, []any{"Ingress", "Egress"})
	}
	return resource.Equal(f.Live, []any{"Ingress"})
}

// isDefaultLimit knows that a LimitRange derives its defaults from the bounds beside them.
func isDefaultLimit(live *resource.Object, f Field) bool {
	if len(f.Path) != 5 {
		return false
	}
	item, _ := f.Path[:3].Value(live.Tree())
	limit, _ := item.(resource.Tree)
	sources := map[string][]string{"default": {"max"}, "defaultRequest": {"default", "min"}}[f.Path[3].Key]
	return slices.ContainsFunc(sources, func(source string) bool { return resource.Equal(resource.Map(limit, source)[f.Key()], f.Live) })
}
