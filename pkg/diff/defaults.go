package diff

import (
	"slices"
	"strings"

	quantity "k8s.io/apimachinery/pkg/api/resource"

	"github.com/davit-deploy/davit/pkg/resource"
)

// place names a field by its key and that of the map or list around it.
type place struct{ parent, key string }

func placeOf(field resource.Path) (at place) {
	for _, part := range field {
		switch {
		case part.InList():
		case at == place{"strategy", "rollingUpdate"}: // a Deployment's has other defaults than a DaemonSet's
			at = place{parent: "strategy/rollingUpdate", key: part.Key}
		default:
			at = place{parent: at.key, key: part.Key}
		}
	}
	return at
}

// defaultTest reports whether the server fills a field with this value, given the map that holds it.
type defaultTest func(value any, siblings resource.Tree) bool

func is(defaults ...any) defaultTest {
	return func(value any, _ resource.Tree) bool {
		return slices.ContainsFunc(defaults, func(candidate any) bool { return resource.Equal(candidate, value) })
	}
}

func sameAs(sibling string) defaultTest {
	return func(value any, siblings resource.Tree) bool { return resource.Equal(value, siblings[sibling]) }
}

func allocated(any, resource.Tree) bool { return true }

var empty = is(resource.Tree{})

// serverDefaults is what API servers add to built-in kinds. It need not be complete: it spares
// fingerprints the common cases, and serves alone only for objects that have no other history.
var serverDefaults = func() map[place]defaultTest {
	table := map[place]defaultTest{}
	for places, test := range map[string]defaultTest{
		"metadata.creationTimestamp spec.clusterIPs spec.ipFamilies labels.kubernetes.io/metadata.name": allocated,
		"spec.clusterIP": func(value any, _ resource.Tree) bool { return value != "None" },

		"containers.resources initContainers.resources spec.securityContext spec.podSelector template.metadata jobTemplate.metadata " +
			"webhooks.namespaceSelector webhooks.objectSelector .spec": empty,
		"containers.imagePullPolicy initContainers.imagePullPolicy":                   defaultPullPolicy,
		"containers.terminationMessagePath initContainers.terminationMessagePath":     is("/dev/termination-log"),
		"containers.terminationMessagePolicy initContainers.terminationMessagePolicy": is("File"),

		"livenessProbe.timeoutSeconds readinessProbe.timeoutSeconds startupProbe.timeoutSeconds " +
			"livenessProbe.successThreshold readinessProbe.successThreshold startupProbe.successThreshold " +
			"spec.replicas spec.minReplicas spec.completions spec.parallelism spec.failedJobsHistoryLimit": is(int64(1)),
		"livenessProbe.periodSeconds readinessProbe.periodSeconds startupProbe.periodSeconds " +
			"spec.revisionHistoryLimit webhooks.timeoutSeconds": is(int64(10)),
		"livenessProbe.failureThreshold readinessProbe.failureThreshold startupProbe.failureThreshold spec.successfulJobsHistoryLimit": is(int64(3)),
		"configMap.defaultMode secret.defaultMode projected.defaultMode downwardAPI.defaultMode":                                       is(int64(0o644)),

		"httpGet.scheme": is("HTTP"), "httpGet.path": is("/"), "grpc.service hostPath.type": is(""), "ports.protocol": is("TCP"),
		"fieldRef.apiVersion volumeClaimTemplates.apiVersion": is("v1"), "volumeClaimTemplates.kind": is("PersistentVolumeClaim"),
		"resourceFieldRef.divisor": is("0"), "status.phase": is("Pending"), "spec.volumeMode": is("Filesystem"),
		"spec.dnsPolicy": is("ClusterFirst"), "spec.restartPolicy": is("Always"), "spec.schedulerName": is("default-scheduler"),
		"spec.terminationGracePeriodSeconds": is(int64(30)), "spec.progressDeadlineSeconds": is(int64(600)),
		"spec.serviceAccount": sameAs("serviceAccountName"), "spec.serviceAccountName": sameAs("serviceAccount"),
		"spec.enableServiceLinks spec.allocateLoadBalancerNodePorts": is(true), "spec.suspend spec.manualSelector": is(false),
		"strategy.type updateStrategy.type": is("RollingUpdate"), "rollingUpdate.partition": is(int64(0)),
		"strategy/rollingUpdate.maxSurge strategy/rollingUpdate.maxUnavailable": is("25%"),
		"rollingUpdate.maxSurge": is(int64(0)), "rollingUpdate.maxUnavailable": is(int64(1)),
		"spec.podManagementPolicy": is("OrderedReady"),
		"persistentVolumeClaimRetentionPolicy.whenDeleted persistentVolumeClaimRetentionPolicy.whenScaled spec.persistentVolumeReclaimPolicy": is("Retain"),
		"spec.backoffLimit": is(int64(6)), "spec.completionMode": is("NonIndexed"), "spec.podReplacementPolicy": is("TerminatingOrFailed"),
		"spec.concurrencyPolicy": is("Allow"),

		".reclaimPolicy": is("Delete"), ".volumeBindingMode": is("Immediate"), ".preemptionPolicy": is("PreemptLowerPriority"),
		"spec.targetCPUUtilizationPercentage": is(int64(80)),
		"spec.metrics": is([]any{resource.Tree{"type": "Resource", "resource": resource.Tree{
			"name": "cpu", "target": resource.Tree{"type": "Utilization", "averageUtilization": int64(80)},
		}}}),
		// Version 1 of an autoscaler shows part of its status in annotations.
		"annotations.autoscaling.alpha.kubernetes.io/conditions annotations.autoscaling.alpha.kubernetes.io/current-metrics": allocated,

		".type": is("Opaque"), "spec.type": is("ClusterIP"), "spec.sessionAffinity": is("None"), "spec.ipFamilyPolicy": defaultFamilyPolicy,
		"spec.internalTrafficPolicy spec.externalTrafficPolicy": is("Cluster"), "ports.targetPort": sameAs("port"),
		"spec.finalizers": is([]any{"kubernetes"}), "spec.policyTypes": defaultPolicyTypes,
		"subjects.apiGroup roleRef.apiGroup": is("rbac.authorization.k8s.io"),

		"webhooks.failurePolicy": is("Fail"), "webhooks.matchPolicy": is("Equivalent"), "webhooks.reinvocationPolicy": is("Never"),
		"rules.scope": is("*"), "service.port": is(int64(443)), "conversion.strategy": is("None"),
		"names.listKind": func(value any, names resource.Tree) bool { return value == resource.String(names, "kind")+"List" },
		"names.singular": func(value any, names resource.Tree) bool {
			return value == strings.ToLower(resource.String(names, "kind"))
		},
	} {
		for name := range strings.FieldsSeq(places) {
			parent, key, _ := strings.Cut(name, ".")
			table[place{parent, key}] = test
		}
	}
	return table
}()

func defaultPullPolicy(value any, container resource.Tree) bool {
	image, _, pinned := strings.Cut(resource.String(container, "image"), "@")
	_, tag, tagged := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	if tag == "latest" || !tagged && !pinned {
		return value == "Always"
	}
	return value == "IfNotPresent"
}

func defaultFamilyPolicy(value any, spec resource.Tree) bool {
	return value == "SingleStack" || value == "RequireDualStack" && spec["clusterIP"] == "None" && !resource.Has(spec, "selector")
}

func defaultPolicyTypes(value any, spec resource.Tree) bool {
	if resource.Has(spec, "egress") {
		return resource.Equal(value, []any{"Ingress", "Egress"})
	}
	return resource.Equal(value, []any{"Ingress"})
}

// isZero reports whether a typed server may leave a value out of its reply.
func isZero(value any) bool {
	switch value := value.(type) {
	case resource.Tree:
		for _, child := range value {
			if !isZero(child) {
				return false
			}
		}
		return true
	case []any:
		return len(value) == 0
	}
	return value == nil || value == "" || value == false || value == int64(0)
}

// meaningfulZeros are fields in which the server keeps a zero, as it means something else than no value.
var meaningfulZeros = strings.Fields(`allowPrivilegeEscalation privileged readOnlyRootFilesystem runAsNonRoot runAsUser runAsGroup fsGroup
	automountServiceAccountToken enableServiceLinks hostUsers shareProcessNamespace optional immutable storageClassName
	selector podSelector namespaceSelector minAvailable maxUnavailable ttlSecondsAfterFinished tolerationSeconds minimum maximum default`)

// likelyOmitted reports whether a field that was written and is missing was more likely left out
// by the server than removed by someone.
func likelyOmitted(key string, value any) bool {
	entries, _ := value.(resource.Tree)
	for name, child := range entries {
		if !likelyOmitted(name, child) {
			return false
		}
	}
	return value == nil || isZero(value) && !slices.Contains(meaningfulZeros, key)
}

// surelyOmitted reports whether a zero means the same as no field at all. In many fields it does
// not: "minimum: 0" in a schema, "namespaceSelector: {}" in a network policy.
func surelyOmitted(at place, value any) bool {
	if _, isList := value.([]any); isList || value == nil || value == "" {
		return isZero(value) && at.key != "default"
	}
	switch at.key {
	case "annotations", "labels", "data", "nodeSelector", "preserveUnknownFields", "nullable", "deprecated", "uniqueItems",
		"exclusiveMinimum", "exclusiveMaximum", "readOnly", "hostNetwork", "hostPID", "hostIPC", "stdin", "tty", "paused",
		"initialDelaySeconds", "minReadySeconds", "publishNotReadyAddresses":
		return isZero(value)
	}
	return false
}

// holdsUsersKeys reports whether a map's keys are chosen by users, so that an empty value counts.
func holdsUsersKeys(parent string) bool {
	return slices.Contains([]string{"data", "binaryData", "labels", "annotations", "matchLabels", "nodeSelector"}, parent)
}

// sameQuantity knows that the server stores 1000m as "1" and 0.5 as "500m".
func sameQuantity(at place, a, b any) bool {
	quantities := []string{"limits", "requests", "hard", "capacity", "overhead", "max", "min", "default", "defaultRequest", "podFixed"}
	if !slices.Contains(quantities, at.parent) && at.key != "sizeLimit" && at.key != "divisor" && at.key != "averageValue" {
		return false
	}
	first, errA := quantity.ParseQuantity(strings.Trim(string(resource.JSON(a)), `"`))
	second, errB := quantity.ParseQuantity(strings.Trim(string(resource.JSON(b)), `"`))
	return errA == nil && errB == nil && first.Equal(second)
}
