package app

import "github.com/davit-deploy/davit/pkg/resource"

// Output is a value that an app produced.
type Output struct {
	Name string `json:"name"`
	// Type is string, number, boolean, array or object, and empty while the value is absent.
	Type      string `json:"type"`
	Sensitive bool   `json:"sensitive"`
	// Value is a string as it is, and anything else as JSON. It is empty for a sensitive output.
	Value string `json:"value"`
	// Resource and Path say where the value is read.
	Resource resource.Ref `json:"resource"`
	Path     string       `json:"path"`
}

// Absent reports whether the path selected nothing.
func (o Output) Absent() bool { return o.Type == "" }

// OutputNames returns the outputs' names.
func OutputNames(outputs []Output) []string {
	var names []string
	for _, output := range outputs {
		names = append(names, output.Name)
	}
	return names
}
