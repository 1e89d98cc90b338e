package config

import (
	"fmt"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

func (a Action) gerund() string { return strings.TrimSuffix(string(a), "e") + "ing" }

// ParseChangeRule reads a rule such as "upsert after upserting example.com/db".
func ParseChangeRule(text string) (ChangeRule, error) {
	words := strings.Split(text, " ")
	if len(words) == 4 {
		rule := ChangeRule{Action: Action(words[0]), Before: words[1] == "before", Target: Upsert, Group: words[3]}
		if words[2] == Delete.gerund() {
			rule.Target = Delete
		}
		if (rule.Action == Upsert || rule.Action == Delete) && rule.String() == text {
			return rule, checkGroup(rule.Group)
		}
	}
	return ChangeRule{}, fmt.Errorf("expected the change rule %q to have the form '(upsert|delete) (before|after) (upserting|deleting) GROUP'", text)
}

// String returns the rule as it is written.
func (r ChangeRule) String() string {
	timing := " after "
	if r.Before {
		timing = " before "
	}
	return string(r.Action) + timing + r.Target.gerund() + " " + r.Group
}

// ExpandGroup fills the placeholders of a group name from an object, and checks the result.
func ExpandGroup(name string, obj *resource.Object) (string, error) {
	expanded := ""
	rest := name
	for {
		before, inside, _ := strings.Cut(rest, "{")
		placeholder, after, found := strings.Cut(inside, "}")
		if !found {
			expanded += rest
			break
		}
		value, known := placeholderValue(placeholder, obj)
		if !known {
			return "", fmt.Errorf("unknown placeholder {%s} in the change group %q "+
				"(allowed: {api-group}, {kind}, {name}, {namespace}, {crd-group}, {crd-kind})", placeholder, name)
		}
		if value == "" {
			return "", fmt.Errorf("the placeholder {%s} in the change group %q has no value for %s", placeholder, name, obj)
		}
		expanded += before + value
		rest = after
	}
	if !isQualifiedName(expanded) {
		return "", fmt.Errorf("expected the change group %q to be a qualified name: letters, digits, '-', '_' and '.', "+
			"with a letter or digit at each end, after an optional lower-case domain and '/'", expanded)
	}
	return expanded, nil
}

func placeholderValue(placeholder string, obj *resource.Object) (value string, known bool) {
	var defined resource.GroupKind
	if obj.GroupKind() == resource.CRD {
		defined = resource.DefinedKind(obj)
	}
	switch placeholder {
	case "api-group":
		return obj.Group(), true
	case "kind":
		return obj.Kind(), true
	case "name":
		return obj.Name(), true
	case "namespace":
		return obj.Namespace(), true
	case "crd-group":
		return defined.Group, true
	case "crd-kind":
		return defined.Kind, true
	}
	return "", false
}

// checkGroup rejects a name that is invalid whatever its placeholders are filled with.
func checkGroup(name string) error {
	_, err := ExpandGroup(name, sampleObject)
	return err
}

// sampleObject has a valid value for every placeholder.
var sampleObject = resource.New(resource.Tree{
	"apiVersion": resource.CRD.Group + "/v1",
	"kind":       resource.CRD.Kind,
	"metadata":   resource.Tree{"name": "name", "namespace": "namespace"},
	"spec":       resource.Tree{"group": "group", "names": resource.Tree{"kind": "kind"}},
}, resource.Origin{})

// isQualifiedName is Kubernetes' test without its limits on length, and without a regexp: it runs
// several times for each object.
func isQualifiedName(name string) bool {
	domain, rest, prefixed := strings.Cut(name, "/")
	if !prefixed {
		return isWord(name, "-_.")
	}
	for label := range strings.SplitSeq(domain, ".") {
		if !isWord(label, "-") {
			return false
		}
	}
	return domain == strings.ToLower(domain) && isWord(rest, "-_.")
}

// isWord reports whether text has only letters, digits and, except at its ends, the characters of inner.
func isWord(text, inner string) bool {
	for i := range len(text) {
		c := text[i]
		alphanumeric := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'
		if !alphanumeric && (i == 0 || i == len(text)-1 || strings.IndexByte(inner, c) < 0) {
			return false
		}
	}
	return text != ""
}
