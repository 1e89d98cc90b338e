package order

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/resource"
)

// quotaError is the API server's refusal for want of quota.
type quotaError struct {
	quota string
	// missing is how much more there would have to be, in thousandths, by the quota's name for it.
	missing map[string]int64
}

var exceededQuota = regexp.MustCompile(`exceeded quota: (\S+), requested: (\S+), used: (\S+), limited: ([^\s)]+)`)

func parseQuotaError(message string) (quotaError, bool) {
	match := exceededQuota.FindStringSubmatch(message)
	if match == nil {
		return quotaError{}, false
	}
	missing := parseAmounts(match[2])
	used := parseAmounts(match[3])
	limits := parseAmounts(match[4])
	for name := range missing {
		missing[name] += used[name] - limits[name]
	}
	return quotaError{quota: match[1], missing: missing}, true
}

// parseAmounts reads "pods=1,requests.cpu=500m".
func parseAmounts(text string) map[string]int64 {
	amounts := map[string]int64{}
	for entry := range strings.SplitSeq(text, ",") {
		name, amount, _ := strings.Cut(entry, "=")
		amounts[name], _ = thousandths(amount)
	}
	return amounts
}

func thousandths(value any) (amount int64, valid bool) {
	parsed, valid := drift.ParseQuantity(value)
	return parsed.MilliValue(), valid
}

// holders returns enough candidates to free what is missing, and none if all of them would not.
func (q quotaError) holders(blocked *resource.Object, candidates []*resource.Object) []Holder {
	var holders []Holder
	for i, candidate := range candidates {
		if candidate.Namespace() != blocked.Namespace() {
			continue
		}
		var freed []string
		for _, name := range resource.SortedKeys(q.missing) {
			used := quotaUse(candidate, name)
			if used > 0 && q.missing[name] > 0 {
				q.missing[name] -= used
				freed = append(freed, name)
			}
		}
		if len(freed) > 0 {
			holders = append(holders, Holder{Index: i, Holds: fmt.Sprintf("%s of quota %s", strings.Join(freed, " and "), q.quota)})
		}
	}
	for _, missing := range q.missing {
		if missing > 0 {
			return nil
		}
	}
	return holders
}

const (
	one = 1000
	// unknownUse is taken to be enough. It stands for requests that a LimitRange fills in.
	unknownUse = math.MaxInt64 / 2
)

// quotaUse returns how much of one of a quota's resources a live object takes up, in thousandths.
func quotaUse(obj *resource.Object, name string) int64 {
	name = strings.TrimPrefix(name, "count/")
	spec := resource.Map(obj.Tree(), "spec")
	switch {
	case name == "pods":
		return one * podCount(obj)
	case name == "replicasets.apps" && obj.GroupKind() == resource.Deployment, countsKind(name, obj):
		return one
	case obj.GroupKind() == resource.Service:
		return serviceQuotaUse(spec, name)
	case obj.GroupKind() == resource.Claim:
		name = strings.TrimPrefix(name, resource.String(spec, "storageClassName")+".storageclass.storage.k8s.io/")
		if name == "persistentvolumeclaims" {
			return one
		}
		if name == "requests.storage" {
			size, _ := thousandths(resource.String(spec, "resources", "requests", "storage"))
			return size
		}
	case podCount(obj) > 0:
		return podQuotaUse(obj, name)
	}
	return 0
}

// countsKind reports whether a name such as "deployments.apps" is the plural of the object's kind.
func countsKind(name string, obj *resource.Object) bool {
	plural, group, _ := strings.Cut(name, ".")
	kind := strings.ToLower(obj.Kind())
	isPlural := plural == kind+"s" || plural == kind+"es" || plural == strings.TrimSuffix(kind, "y")+"ies"
	return isPlural && group == obj.Group()
}

func serviceQuotaUse(spec resource.Tree, name string) int64 {
	var used int64
	if name == "services.loadbalancers" && resource.String(spec, "type") == "LoadBalancer" {
		used = one
	}
	for _, port := range resource.Maps(spec, "ports") {
		if name == "services.nodeports" && resource.Int(port, "nodePort") != 0 {
			used += one
		}
	}
	return used
}

var computeResource = regexp.MustCompile(`^(?:(requests|limits)\.)?(cpu|memory|ephemeral-storage|hugepages-.+|.+/.+)$`)

func podQuotaUse(workload *resource.Object, name string) int64 {
	match := computeResource.FindStringSubmatch(name)
	if match == nil {
		return 0
	}
	section, what := match[1], match[2]
	var perPod int64
	for _, container := range resource.Maps(workload.PodTemplate(), "spec", "containers") {
		value, set := resource.Get(container, "resources", "requests", what)
		if !set || section == "limits" {
			value, _ = resource.Get(container, "resources", "limits", what)
		}
		amount, valid := thousandths(value)
		if !valid && (what == "cpu" || what == "memory") {
			return unknownUse
		}
		perPod += amount
	}
	return perPod * podCount(workload)
}

// podCount returns how many unfinished Pods a live workload has.
func podCount(obj *resource.Object) int64 {
	status := resource.Map(obj.Tree(), "status")
	switch obj.GroupKind() {
	case resource.Pod:
		if phase := resource.String(status, "phase"); phase != "Succeeded" && phase != "Failed" {
			return 1
		}
	case resource.Deployment, resource.ReplicaSet, resource.ReplicationController, resource.StatefulSet:
		return resource.Int(status, "replicas")
	case resource.DaemonSet:
		return resource.Int(status, "currentNumberScheduled")
	case resource.Job:
		return resource.Int(status, "active")
	}
	return 0
}
