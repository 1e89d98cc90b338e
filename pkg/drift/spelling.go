package drift

import (
	"slices"
	"strings"

	quantity "k8s.io/apimachinery/pkg/api/resource"

	"github.com/davit-deploy/davit/pkg/resource"
)

// IsZero reports whether a value is empty, zero or false, or a map of such values.
func IsZero(value any) bool {
	switch value := value.(type) {
	case resource.Tree:
		for _, child := range value {
			if !IsZero(child) {
				return false
			}
		}
		return true
	case []any:
		return len(value) == 0
	}
	return value == nil || value == "" || value == false || value == int64(0)
}

var (
	// meaningfulZeros are fields in which the server keeps a zero, as it means something else than no value.
	meaningfulZeros = strings.Fields(`allowPrivilegeEscalation privileged readOnlyRootFilesystem runAsNonRoot runAsUser runAsGroup
		fsGroup automountServiceAccountToken enableServiceLinks hostUsers shareProcessNamespace optional immutable storageClassName
		selector podSelector namespaceSelector minAvailable maxUnavailable ttlSecondsAfterFinished tolerationSeconds minimum maximum default`)
	// omittedZeros are fields in which the server leaves out a zero, false or empty map.
	omittedZeros = strings.Fields(`annotations labels data binaryData matchLabels nodeSelector hostPort preserveUnknownFields nullable deprecated uniqueItems
		exclusiveMinimum exclusiveMaximum readOnly hostNetwork hostPID hostIPC stdin tty paused initialDelaySeconds minReadySeconds
		publishNotReadyAddresses`)
	// defaultedZeros are numbers in which the server replaces 0 by its default.
	defaultedZeros = strings.Fields(`timeoutSeconds periodSeconds successThreshold failureThreshold targetPort`)
	// userKeyMaps have keys that users choose, so that an empty value counts.
	userKeyMaps = strings.Fields(`data stringData binaryData parameters labels annotations matchLabels nodeSelector`)

	quantityMaps   = strings.Fields(`limits requests hard capacity overhead max min default defaultRequest podFixed`)
	quantityFields = strings.Fields(`sizeLimit divisor averageValue`)
)

// LikelyOmitted reports whether the server probably leaves out this value of a built-in kind's field.
func LikelyOmitted(path resource.Path, value any) bool {
	name := fieldNameOf(path)
	return !hasUserKeys(name.parent) && likelyOmitted(name.key, value)
}

func likelyOmitted(key string, value any) bool {
	entries, _ := value.(resource.Tree)
	for name, child := range entries {
		if !likelyOmitted(name, child) {
			return false
		}
	}
	return value == nil || IsZero(value) && !slices.Contains(meaningfulZeros, key)
}

// surelyOmitted reports whether a zero means the same as no field at all. In many fields it does
// not: "minimum: 0" in a schema, "namespaceSelector: {}" in a network policy.
func surelyOmitted(key string, value any) bool {
	switch value := value.(type) {
	case nil:
		return true
	case string, []any:
		return IsZero(value) && key != "default" && key != "storageClassName"
	case resource.Tree:
		return len(value) == 0 && slices.Contains(omittedZeros, key)
	}
	return IsZero(value) && slices.Contains(omittedZeros, key)
}

func zeroMeansDefault(key string) bool { return slices.Contains(defaultedZeros, key) }

func hasUserKeys(parent string) bool { return slices.Contains(userKeyMaps, parent) }

// SameQuantity knows that in built-in kinds the server stores 1000m as "1" and 0.5 as "500m".
func SameQuantity(path resource.Path, a, b any) bool {
	if a == nil || b == nil {
		return false
	}
	name := fieldNameOf(path)
	inMap := slices.Contains(quantityMaps, name.parent)
	if !inMap && !slices.Contains(quantityFields, name.key) && name != (fieldName{"target", "value"}) {
		return false
	}
	first, firstOK := ParseQuantity(a)
	second, secondOK := ParseQuantity(b)
	if inMap {
		// The server rounds amounts of resources up to a thousandth.
		first.RoundUp(quantity.Milli)
		second.RoundUp(quantity.Milli)
	}
	return firstOK && secondOK && first.Equal(second)
}

// ParseQuantity reads a string or a number as a quantity.
func ParseQuantity(value any) (quantity.Quantity, bool) {
	parsed, err := quantity.ParseQuantity(strings.Trim(string(resource.AppendJSON(nil, value)), `"`))
	return parsed, err == nil
}
