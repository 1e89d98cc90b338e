package source

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
)

// secretValues are what a renderer was given or has read, and must not repeat in a message.
type secretValues []string

// templatePath matches "web/templates/db.yaml". A value may well be part of one, such as a subchart's name.
var templatePath = regexp.MustCompile(`[\w./-]+/templates/[\w./-]+\.(?:ya?ml|json|tpl|txt)`)

func (values secretValues) mask(message string) string {
	data := resource.Tree{}
	for i, value := range values {
		data[strconv.Itoa(i)] = value
	}
	masker := mask.New(config.Default().MaskRules)
	masker.Learn(resource.New(resource.Tree{"apiVersion": "v1", "kind": "Secret", "data": data}, resource.Origin{}))
	var masked strings.Builder
	done := 0
	for _, path := range templatePath.FindAllStringIndex(message, -1) {
		masked.WriteString(masker.Scrub(message[done:path[0]]))
		masked.WriteString(message[path[0]:path[1]])
		done = path[1]
	}
	return values.maskFragments(masked.String() + masker.Scrub(message[done:]))
}

// textsIn returns the strings and numbers at the leaves of a value.
func textsIn(value any) secretValues {
	var texts secretValues
	resource.MapLeaves(value, func(leaf any) any {
		switch leaf := leaf.(type) {
		case string:
			texts = append(texts, leaf)
		case int64, float64:
			texts = append(texts, string(resource.JSON(leaf)))
		}
		return leaf
	})
	return texts
}

// secretsIn returns the values of a Secret, or of a list of Secrets.
func secretsIn(tree resource.Tree) secretValues {
	values := append(textsIn(tree["data"]), textsIn(tree["stringData"])...)
	for _, item := range resource.Maps(tree, "items") {
		values = append(values, secretsIn(item)...)
	}
	return values
}
