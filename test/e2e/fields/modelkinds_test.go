package fields

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/test/harness"
)

// modelKind is one of the model's objects, all of which are named "web".
type modelKind struct {
	kind, api, resource, manifest string
	collections                   []collection
}

// collection is a map or a keyed list. The model's entries in it have keys such as "k1".
type collection struct {
	path string
	// keyPrefix makes a key valid here.
	keyPrefix string
	// itemKey and itemValue name the fields of an item. They are empty for a map.
	itemKey, itemValue string
	freeForm, masked   bool
}

const container = "spec template spec containers 0 "

var (
	labels      = collection{path: "metadata labels", freeForm: true}
	annotations = collection{path: "metadata annotations", freeForm: true}

	modelKinds = []modelKind{
		{"ConfigMap", "/api/v1", "configmaps", object("v1", "ConfigMap", "web", "", ""), []collection{
			annotations, {path: "data", freeForm: true},
		}},
		{"Secret", "/api/v1", "secrets", object("v1", "Secret", "web", "", "data: {fixed: eA==}"), []collection{
			labels, {path: "data", freeForm: true, masked: true},
		}},
		{"Deployment", "/apis/apps/v1", "deployments", workload("Deployment", "", "replicas: 0,", ""), []collection{
			{path: "spec template metadata annotations", freeForm: true},
			{path: container + "env", itemKey: "name", itemValue: "value"},
			{path: container + "resources limits", keyPrefix: "fields.test/"},
			{path: "spec template spec initContainers", itemKey: "name", itemValue: "image"},
		}},
		{"Widget", "/apis/fields.test/v1", "widgets", object("fields.test/v1", "Widget", "web", "", "spec: {}"), []collection{
			labels, {path: "spec settings"}, {path: "spec routes", itemKey: "id", itemValue: "to"},
		}},
	}
)

func (k modelKind) path(namespace string) string {
	return fmt.Sprintf("%s/namespaces/%s/%s/web", k.api, namespace, k.resource)
}

func (k modelKind) json(t *testing.T) string {
	text, err := yaml.YAMLToJSON([]byte(k.manifest))
	require.NoError(t, err)
	return string(text)
}

func (id entryID) holder() collection { return modelKinds[id.kind].collections[id.collection] }

// read returns the model's entries by their keys.
func (c collection) read(obj harness.Object) map[string]string {
	found := map[string]string{}
	held := obj.Field(strings.Fields(c.path)...)
	for _, item := range objects(held) {
		found[item.String(c.itemKey)] = item.String(c.itemValue)
	}
	values, _ := held.(map[string]any)
	for name, value := range values {
		key := strings.TrimPrefix(name, c.keyPrefix)
		if len(key) != 2 {
			continue
		}
		found[key] = fmt.Sprint(value)
		if decoded, err := base64.StdEncoding.DecodeString(found[key]); c.masked && err == nil {
			found[key] = string(decoded)
		}
	}
	return found
}

// write sets an entry, or removes it if the value is empty. A collection goes with its last entry.
func (c collection) write(obj harness.Object, key, value string) {
	path := strings.Fields(c.path)
	if c.itemKey != "" {
		c.writeItem(obj, key, value)
	} else {
		var stored any
		if value != "" {
			stored = value
		}
		if value != "" && c.masked {
			stored = base64.StdEncoding.EncodeToString([]byte(value))
		}
		put(obj, stored, append(path, c.keyPrefix+key)...)
	}
	if held := obj.String(path...); held == "{}" || held == "[]" {
		put(obj, nil, path...)
	}
}

func (c collection) writeItem(obj harness.Object, key, value string) {
	path := strings.Fields(c.path)
	items, _ := obj.Field(path...).([]any)
	at := slices.IndexFunc(objects(items), func(item harness.Object) bool { return item.String(c.itemKey) == key })
	switch {
	case at >= 0 && value == "":
		put(obj, slices.Delete(items, at, at+1), path...)
	case at >= 0:
		objects(items)[at][c.itemValue] = value
	case value != "":
		// At the front, so that the positions of all the others change.
		put(obj, slices.Insert(items, 0, any(map[string]any{c.itemKey: key, c.itemValue: value})), path...)
	}
}
