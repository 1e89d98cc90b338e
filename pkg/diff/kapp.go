package diff

import (
	"crypto/md5"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	yaml "sigs.k8s.io/yaml/goyaml.v2"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

// KappFingerprint returns the value of kapp's fingerprint annotation for an object that has just
// been written. It returns "" if kapp finds the object unchanged without one, or cannot be given one.
func (d Differ) KappFingerprint(stored *resource.Object) string {
	input := lastInput(stored)
	if input == nil || len(d.Masker.Fields(stored)) > 0 {
		return "" // kapp would need the masked values in the annotation
	}
	live := exclude(d.Config.LastAppliedExclusions, d.Clean(stored))
	target, err := applyRules(d.Config.RebaseRules, input, input, live, ignoreSteps)
	if err != nil {
		return ""
	}
	if !resource.Has(input.Tree(), "spec", "replicas") && !d.usersRuleKeepsReplicas(input) {
		target = target.Without("spec", "replicas") // kapp has no default rule for them
	}
	operations := patchOperations(nil, "", live.Tree(), target.Tree())
	text, err := yaml.Marshal(operations)
	if len(operations) == 0 || err != nil {
		return ""
	}
	sum := md5.Sum(text)
	return hex.EncodeToString(sum[:])
}

// matchesKappFingerprint reports whether kapp's fingerprint shows the object to be as it was written.
func (d Differ) matchesKappFingerprint(stored *resource.Object) bool {
	recorded, _ := stored.Annotation(resource.AnnotationOriginalDiffMD5)
	return recorded != "" && recorded == d.KappFingerprint(stored)
}

func (d Differ) usersRuleKeepsReplicas(input *resource.Object) bool {
	replicas := resource.NewPath("spec", "replicas")
	return slices.ContainsFunc(d.Config.RebaseRules, func(rule config.RebaseRule) bool {
		return !rule.Default && rule.Matches(input) && slices.ContainsFunc(rule.Paths, func(path resource.Path) bool { return path.Overlaps(replicas) })
	})
}

// patchOperation is one step of a go-patch, the form in which kapp hashes a difference.
type patchOperation struct {
	Type   string `yaml:"type"`
	Path   string `yaml:"path"`
	Value  *any   `yaml:"value,omitempty"`
	Absent bool   `yaml:"absent,omitempty"`
}

// asKappReadsIt returns a value of the stored input with floats for numbers, which YAML spells
// differently from a million on.
func asKappReadsIt(value any) *any {
	return new(resource.MapLeaves(value, func(leaf any) any {
		if whole, isWhole := leaf.(int64); isWhole {
			return float64(whole)
		}
		return leaf
	}))
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1", ":", "~7")

func patchOperations(operations []patchOperation, path string, from, to any) []patchOperation {
	add := func(tested, path string, value any) {
		operations = append(operations, patchOperation{Type: "test", Path: tested, Absent: true}, patchOperation{Type: "replace", Path: path, Value: asKappReadsIt(value)})
	}
	drop := func(path string, value any) {
		operations = append(operations, patchOperation{Type: "test", Path: path, Value: &value}, patchOperation{Type: "remove", Path: path})
	}
	fromMap, wasMap := from.(resource.Tree)
	toMap, isMap := to.(resource.Tree)
	fromList, wasList := from.([]any)
	toList, isList := to.([]any)
	switch {
	case wasMap && isMap:
		for _, key := range keysOfBoth(fromMap, toMap) {
			old, had := fromMap[key]
			current, has := toMap[key]
			switch field := path + "/" + pointerEscapes.Replace(key); {
			case !had:
				add(field, field+"?", current)
			case !has:
				drop(field, old)
			default:
				operations = patchOperations(operations, field, old, current)
			}
		}
	case wasList && isList:
		for i := range max(len(fromList), len(toList)) {
			switch item := path + "/" + strconv.Itoa(min(i, len(toList))); {
			case i >= len(fromList):
				add(item, path+"/-", toList[i])
			case i >= len(toList):
				drop(item, fromList[i])
			default:
				operations = patchOperations(operations, item, fromList[i], toList[i])
			}
		}
	case !resource.Equal(from, to):
		operations = append(operations, patchOperation{Type: "test", Path: path, Value: &from}, patchOperation{Type: "replace", Path: path, Value: asKappReadsIt(to)})
	}
	return operations
}
