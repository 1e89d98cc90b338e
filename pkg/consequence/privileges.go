package consequence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/treediff"
)

// privilegesOf returns the powers that a change gives, and the safeguards that it takes away.
func privilegesOf(c Change) []string {
	if c.After == nil {
		return nil
	}
	privileges := missingFrom(powers(c.Before), powers(c.After))
	if c.Before == nil {
		return privileges
	}
	before := podSpec(c.Before)
	after := podSpec(c.After)
	if accountOf(before) != accountOf(after) {
		privileges = append(privileges, fmt.Sprintf("service account %s -> %s", accountOf(before), accountOf(after)))
	}
	from := podSecurityLevel(c.Before)
	to := podSecurityLevel(c.After)
	if from != to && from != "privileged" && to != "restricted" {
		privileges = append(privileges, fmt.Sprintf("%s %s -> %s", levelPhrase, from, to))
	}
	if withholdsToken(c.Before) && !withholdsToken(c.After) {
		privileges = append(privileges, "no longer withholds the service account's token")
	}
	for _, path := range missingFrom(writableHostPaths(before), writableHostPaths(after)) {
		if slices.Contains(podPowers(before), "hostPath "+path) {
			privileges = append(privileges, "hostPath "+path+" becomes writable")
		}
	}
	return append(privileges, lostSafeguards(before, after)...)
}

func lostSafeguards(before, after resource.Tree) []string {
	var privileges []string
	for _, old := range containersOf(before) {
		for _, container := range containersOf(after) {
			if resource.String(old, "name") != resource.String(container, "name") {
				continue
			}
			for _, lost := range missingFrom(safeguards(after, container), safeguards(before, old)) {
				privileges = append(privileges, fmt.Sprintf("%s loses %s", resource.String(container, "name"), lost))
			}
			// Without either setting the image chooses the user, and most choose root.
			user, _ := setting(before, old, "runAsUser").(int64)
			if user > 0 && setting(after, container, "runAsUser") == nil && setting(after, container, "runAsNonRoot") != true {
				privileges = append(privileges, fmt.Sprintf("%s loses runAsUser=%d and may run as root", resource.String(container, "name"), user))
			}
		}
	}
	return privileges
}

// withholdsToken reads the field of a workload's Pods, or that of a ServiceAccount.
func withholdsToken(obj *resource.Object) bool {
	const field = "automountServiceAccountToken"
	return podSpec(obj)[field] == false || obj.Tree()[field] == false
}

func writableHostPaths(spec resource.Tree) []string {
	var paths []string
	for _, container := range containersOf(spec) {
		for _, mount := range resource.Maps(container, "volumeMounts") {
			for _, volume := range volumeSources(spec, resource.String(mount, "name")) {
				if path := resource.String(volume, "hostPath", "path"); path != "" && !resource.Bool(mount, "readOnly") {
					paths = append(paths, path)
				}
			}
		}
	}
	return paths
}

func accountOf(spec resource.Tree) string {
	return cmp.Or(resource.String(spec, "serviceAccountName"), resource.String(spec, "serviceAccount"), "default")
}

const (
	podSecurityLabel = "pod-security.kubernetes.io/enforce"
	levelPhrase      = "Pod Security level"
)

// statesLevel reports whether a field is the Pod Security label, and its change is told as a privilege.
func (e Effects) statesLevel(field treediff.Field) bool {
	told := slices.ContainsFunc(e.Privileges, func(text string) bool { return strings.HasPrefix(text, levelPhrase) })
	return told && field.Path.FromEnd(0) == podSecurityLabel
}

func podSecurityLevel(obj *resource.Object) string {
	level, _ := obj.Label(podSecurityLabel)
	if level == "" || obj.GroupKind() != resource.Namespace {
		return "privileged"
	}
	return level
}

func powers(obj *resource.Object) []string {
	if obj == nil {
		return nil
	}
	var all []string
	switch kind := obj.GroupKind(); {
	case kind == resource.Namespace && obj.HasLabel(resource.Label{Key: podSecurityLabel, Value: "privileged"}):
		all = append(all, "admits privileged Pods")
	case kind == clusterRole:
		for _, key := range resource.SortedKeys(obj.Labels()) {
			if _, into, found := strings.Cut(key, "/aggregate-to-"); found && obj.Labels()[key] == "true" {
				all = append(all, "adds its permissions to clusterrole/"+into)
			}
		}
	case kind.Group == "admissionregistration.k8s.io":
		for _, webhook := range resource.Maps(obj.Tree(), "webhooks") {
			all = append(all, intercepted(kind, webhook)...)
		}
	}
	return append(all, podPowers(podSpec(obj))...)
}

func intercepted(kind resource.GroupKind, webhook resource.Tree) []string {
	verb := "may reject "
	if strings.HasPrefix(kind.Kind, "Mutating") {
		verb = "may change "
	}
	var all []string
	for _, rule := range resource.Maps(webhook, "rules") {
		for _, plural := range resource.Strings(rule, "resources") {
			all = append(all, verb+plural)
		}
	}
	return all
}

func podPowers(spec resource.Tree) []string {
	var all []string
	for _, name := range []string{"hostNetwork", "hostPID", "hostIPC"} {
		if resource.Bool(spec, name) {
			all = append(all, name)
		}
	}
	for _, volume := range resource.Maps(spec, "volumes") {
		if path := resource.String(volume, "hostPath", "path"); path != "" {
			all = append(all, "hostPath "+path)
		}
	}
	for _, container := range containersOf(spec) {
		name := resource.String(container, "name")
		if setting(spec, container, "privileged") == true {
			all = append(all, name+" is a privileged container")
		}
		if setting(spec, container, "allowPrivilegeEscalation") == true {
			all = append(all, name+" may escalate privileges")
		}
		if setting(spec, container, "runAsUser") == int64(0) {
			all = append(all, name+" runs as root")
		}
		for _, capability := range resource.Strings(container, "securityContext", "capabilities", "add") {
			all = append(all, name+" has "+capability)
		}
	}
	return all
}

// setting returns a field of a container's security context, or else of its Pod's.
func setting(spec, container resource.Tree, keys ...string) any {
	value, found := resource.Get(resource.Map(container, "securityContext"), keys...)
	if !found {
		value, _ = resource.Get(resource.Map(spec, "securityContext"), keys...)
	}
	return value
}

func safeguards(spec, container resource.Tree) []string {
	var all []string
	for _, name := range []string{"runAsNonRoot", "readOnlyRootFilesystem"} {
		if setting(spec, container, name) == true {
			all = append(all, name)
		}
	}
	if setting(spec, container, "allowPrivilegeEscalation") == false {
		all = append(all, "allowPrivilegeEscalation=false")
	}
	if profile := setting(spec, container, "seccompProfile", "type"); profile != nil && profile != "Unconfined" {
		all = append(all, "its seccomp profile")
	}
	if slices.ContainsFunc(resource.Strings(container, "securityContext", "capabilities", "drop"), func(name string) bool { return strings.EqualFold(name, "ALL") }) {
		all = append(all, "capabilities.drop=ALL")
	}
	return all
}
