package prepare

import (
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

const versionSeparator = "-ver-"

// VersionedName returns the name of one version of a resource.
func VersionedName(base string, version int) string {
	return base + versionSeparator + strconv.Itoa(version)
}

// SplitVersion returns the base key and the number of a live version of a versioned resource.
func SplitVersion(live *resource.Object) (base resource.Key, version int, ok bool) {
	base = live.Key()
	at := strings.LastIndex(base.Name, versionSeparator)
	if at < 0 || !live.HasAnnotation(resource.AnnotationVersioned) {
		return base, 0, false
	}
	version, err := strconv.Atoi(base.Name[at+len(versionSeparator):])
	if err != nil || VersionedName(base.Name[:at], version) != base.Name {
		return base, 0, false
	}
	base.Name = base.Name[:at]
	return base, version, true
}

// DeployedNames says under which names an input is deployed: those of its versions, its own, or both.
func DeployedNames(input *resource.Object) (versioned, plain bool) {
	versioned = input.HasAnnotation(resource.AnnotationVersioned)
	return versioned, !versioned || input.HasAnnotation(resource.AnnotationVersionedKeepOriginal)
}
