package schema_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/schema"
	"github.com/davit-deploy/davit/test/sample"
)

func summary(problems []schema.Problem) string {
	var lines []string
	for _, problem := range problems {
		lines = append(lines, fmt.Sprintf("%s(%s%s)", problem.Path, problem.Want, problem.Suggestion))
	}
	return strings.Join(lines, " ")
}

const definition = `
spec:
  versions:
  - {name: v0}
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        properties:
          metadata: {type: object}
          spec:
            type: object
            properties:
              color: {type: string}
              port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
              parts: {type: array, items: {type: object, properties: {count: {type: integer}}}}
              byName: {type: object, additionalProperties: {type: object, properties: {count: {type: integer}}}}
              anything: {type: object, additionalProperties: true}
              nothing: {type: object}
              freeList: {type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object}}
              free:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties: {strict: {type: object, properties: {count: {type: integer}}}}
              template: {type: object, x-kubernetes-embedded-resource: true, properties: {spec: {type: object}}}`

func TestCheck(t *testing.T) {
	kind := schema.FromCRD(sample.Object(t, definition), "v1")
	for object, want := range map[string]string{
		"{apiVersion: a/v1, kind: A, metadata: {name: a, labels: {a: b}}, spec: {color: red, port: 80}}": "",
		"{sepc: {}, metdata: {}, other: 1, unset: null}":                                                 "metdata(metadata) other() sepc(spec)",
		"{metadata: {lables: {}}}":                                              "metadata.lables(labels)",
		"spec: {colour: red, parts: [{count: 1}, {cuont: 1}]}":                  "spec.colour(color) spec.parts[1].cuont(count)",
		"spec: {byName: {any: {cont: 1}}}":                                      "spec.byName.any.cont(count)",
		"spec: {anything: {a: {b: 1}}, freeList: [{a: 1}], nothing: {a: 1}}":    "spec.nothing.a()",
		"spec: {free: {strikt: 1, strict: {a: 1}}}":                             "spec.free.strict.a()",
		"spec: {template: {kind: A, metadata: {name: a}, status: {}}}":          "spec.template.status()",
		"spec: {color: 1, parts: {count: 1}, byName: {a: {count: '1'}, b: ~} }": "spec.byName.a.count(a number) spec.color(a string) spec.parts(a list)",
	} {
		assert.Equal(t, want, summary(kind.Check(sample.Object(t, object).Tree())), object)
	}
}

func TestAVersionWithoutASchemaAllowsAnything(t *testing.T) {
	assert.Empty(t, schema.FromCRD(sample.Object(t, definition), "v0").Check(resource.Tree{"any": "thing"}))
}

func TestEveryFieldOfObjectMetaIsKnown(t *testing.T) {
	for field := range reflect.TypeFor[metav1.ObjectMeta]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		for _, problem := range schema.Secret.Check(resource.With(nil, "text", "metadata", name)) {
			assert.False(t, problem.Unknown(), name)
		}
	}
}
