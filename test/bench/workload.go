package main

import (
	_ "embed" // for service.yaml.tmpl
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/template"
)

// The folders of an app's two revisions. The parent of each can be a Helm chart.
const (
	before = "before/manifests"
	after  = "after/manifests"
)

const (
	namespaces          = 5
	resourcesPerService = 10
)

var (
	//go:embed service.yaml.tmpl
	serviceText     string
	serviceTemplate = template.Must(template.New("service").Parse(serviceText))
)

// files maps a path in the working folder to its text.
type files map[string]string

func (f files) write(dir string) error {
	for name, text := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func namespace(i int) string { return fmt.Sprintf("bench-%d", i%namespaces) }

// service returns ten resources of the usual kinds. The revision shows in two of them.
func service(i, revision int) string { return serviceIn(namespace(i), i, revision) }

func serviceIn(namespace string, i, revision int) string {
	var text strings.Builder
	err := serviceTemplate.Execute(&text, struct {
		Name, Namespace string
		Revision        int
	}{fmt.Sprintf("service-%d", i), namespace, revision})
	if err != nil {
		panic(err) // the template is fixed
	}
	return text.String()
}

// twoRevisions returns an app of about that many resources, of which 2% change.
func twoRevisions(size int) files {
	return revisions((size+resourcesPerService-1)/resourcesPerService, 10, service)
}

// revisions returns two revisions of an app of n pieces, which differ in one piece out of every so many.
func revisions(n, every int, piece func(i, revision int) string) files {
	var first, second strings.Builder
	for i := range n {
		text := piece(i, 1)
		first.WriteString(text)
		if i%every == 0 {
			text = piece(i, 2)
		}
		second.WriteString(text)
	}
	return files{before + "/app.yaml": first.String(), after + "/app.yaml": second.String()}
}

// configMap takes its further metadata and its data as the insides of YAML flow maps.
func configMap(name, metadata, data string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, %s}\ndata: {%s}\n", name, metadata, data)
}
