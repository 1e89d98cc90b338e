package config

import (
	"fmt"
	"iter"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Most scripts read a few fields of objects that may be large. So a request to the script's process
// withholds the large fields, and the process asks for one when it is read.

// largeField is the weight at which sending a field costs about as much as asking for it.
const largeField = 64

// WithManagedFields returns an object as a script sees it: with the managedFields of its live object,
// which are decoded only if the script reads them.
func WithManagedFields(obj, live *resource.Object) resource.Tree {
	if len(live.ManagedFields()) == 0 {
		return obj.Tree()
	}
	return resource.With(obj.Tree(), jsontext.Value(live.ManagedFields()), "metadata", "managedFields")
}

// withholdable yields the fields of an object that may be withheld, by their paths. Nearly every script
// reads metadata, so its fields count one by one.
func withholdable(obj resource.Tree) iter.Seq2[[]any, any] {
	return func(yield func([]any, any) bool) {
		for key, value := range obj {
			if key != "metadata" && !yield([]any{key}, value) {
				return
			}
		}
		for key, value := range resource.Map(obj, "metadata") {
			if !yield([]any{"metadata", key}, value) {
				return
			}
		}
	}
}

// keysOf reads a path as it stands in a message.
func keysOf(path any) []string { return resource.Strings(resource.Tree{"path": path}, "path") }

// withholdLargeFields returns objects by name without their large fields, and the paths of those.
func withholdLargeFields(objects resource.Tree) (sent resource.Tree, withheld []any) {
	sent = objects
	for name := range objects {
		for path, value := range withholdable(resource.Map(objects, name)) {
			if weight(value) >= largeField {
				path = append([]any{name}, path...)
				sent = resource.Without(sent, keysOf(path)...)
				withheld = append(withheld, path)
			}
		}
	}
	return sent, withheld
}

// withheldMessage answers a script's process that has asked for a field.
func withheldMessage(objects resource.Tree, keys []string) []byte {
	value, _ := resource.Get(objects, keys...)
	if encoded, isEncoded := value.(jsontext.Value); isEncoded {
		return fmt.Appendf(nil, `{"value":%s}`, []byte(encoded))
	}
	return resource.JSON(resource.Tree{"value": value})
}

// weight counts the values in a value, with long text as several. It stops once it has reached largeField.
func weight(value any) int {
	const bytesPerValue = 64
	total := 1
	switch value := value.(type) {
	case jsontext.Value:
		return largeField
	case string:
		total += len(value) / bytesPerValue
	case resource.Tree:
		for _, child := range value {
			if total >= largeField {
				break
			}
			total += weight(child)
		}
	case []any:
		for i := 0; i < len(value) && total < largeField; i++ {
			total += weight(value[i])
		}
	}
	return total
}

// withheldField stands in a tree for a value that is asked for when it is first needed.
type withheldField func() any

// askForWithheld puts a withheldField at each of the paths that withholdLargeFields returned.
func askForWithheld(objects resource.Tree, withheld []any, ask func(path any) any) resource.Tree {
	for _, path := range withheld {
		objects = resource.With(objects, withheldField(sync.OnceValue(func() any { return ask(path) })), keysOf(path)...)
	}
	return objects
}
