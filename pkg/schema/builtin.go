package schema

// Secret is the schema of a Secret. It is built in because masking needs it without a cluster.
var Secret = &Kind{root: &node{Type: "object", EmbeddedResource: true, Properties: map[string]*node{
	"type":       stringType,
	"immutable":  booleanType,
	"data":       mapOf(stringType),
	"stringData": mapOf(stringType),
}}}

// resourceFields are the fields that every resource has, whatever its schema says.
var resourceFields = map[string]*node{"apiVersion": stringType, "kind": stringType, "metadata": objectMeta}

var objectMeta = objectOf(map[string]*node{
	"name":                       stringType,
	"generateName":               stringType,
	"namespace":                  stringType,
	"selfLink":                   stringType,
	"uid":                        stringType,
	"resourceVersion":            stringType,
	"generation":                 integerType,
	"creationTimestamp":          stringType,
	"deletionTimestamp":          stringType,
	"deletionGracePeriodSeconds": integerType,
	"labels":                     mapOf(stringType),
	"annotations":                mapOf(stringType),
	"finalizers":                 listOf(stringType),
	"ownerReferences": listOf(objectOf(map[string]*node{
		"apiVersion":         stringType,
		"kind":               stringType,
		"name":               stringType,
		"uid":                stringType,
		"controller":         booleanType,
		"blockOwnerDeletion": booleanType,
	})),
	"managedFields": listOf(objectOf(map[string]*node{
		"manager":     stringType,
		"operation":   stringType,
		"apiVersion":  stringType,
		"time":        stringType,
		"subresource": stringType,
		"fieldsType":  stringType,
		"fieldsV1":    nestedMaps(),
	})),
})

var (
	stringType  = &node{Type: "string"}
	integerType = &node{Type: "integer"}
	booleanType = &node{Type: "boolean"}
)

func objectOf(properties map[string]*node) *node {
	return &node{Type: "object", Properties: properties}
}
func mapOf(values *node) *node { return &node{Type: "object", AdditionalProperties: values} }
func listOf(items *node) *node { return &node{Type: "array", Items: items} }

// nestedMaps allows maps to any depth, and nothing else.
func nestedMaps() *node {
	maps := &node{Type: "object"}
	maps.AdditionalProperties = maps
	return maps
}
