// Package manifest reads files, folders, stdin and URLs into objects that know their file and line.
// It reads YAML and JSON as kubectl does, and its errors never quote a value.
package manifest

import (
	"context"
	"io"

	"github.com/davit-deploy/davit/pkg/resource"
)

// File is what one file, URL or stdin held.
type File struct {
	// Source is "file 'x.yml'", "stdin" or "HTTP URL 'https://host/x.yml'".
	Source string
	// Name is the path, the URL without credentials and query, or "stdin".
	Name    string
	Objects []*resource.Object
	// Truncation says whether a stream looks cut off.
	Truncation Truncation
}

// Input is everything that was read, in order.
type Input struct {
	Files []File
	// Warnings mostly start with "file:line: ".
	Warnings []string
}

// Objects returns the objects of all files.
func (in *Input) Objects() []*resource.Object {
	var objects []*resource.Object
	for _, file := range in.Files {
		objects = append(objects, file.Objects...)
	}
	return objects
}

// Read reads each source: a file, a folder, an http or https URL, or "-" for stdin.
func Read(ctx context.Context, sources []string, stdin io.Reader) (*Input, error) {
	in := &loader{stdin: stdin, remaining: maxInputSize}
	// A read from a terminal or a pipe cannot be cancelled, so on cancellation the goroutine is abandoned.
	loaded := make(chan error, 1)
	go func() { loaded <- in.loadAll(ctx, sources) }()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-loaded:
		if err != nil {
			return nil, err
		}
		return parseAll(ctx, in.texts, in.warnings)
	}
}

// Parse reads data as the content of the named file. It keeps data, which must not change afterwards.
func Parse(name string, data []byte) (*Input, error) {
	if len(data) > maxInputSize {
		return nil, inputTooLarge(name)
	}
	return parseAll(context.Background(), []*text{fileText(name, data)}, nil)
}

// ParseField reads the manifests held by a string field of an object. Their lines are those of the
// file that the object came from.
func ParseField(holder *resource.Object, keys ...string) (*Input, error) {
	path := resource.NewPath(keys...)
	origin := holder.Origin().At(path)
	embedded := &text{source: origin.Source, name: origin.File, data: []byte(resource.String(holder.Tree(), keys...))}
	if origin.File == "" {
		embedded.source = path.String()
		embedded.name = path.String()
	}
	if at, ok := origin.Locator.(*locator); ok && at.isLiteral(path) {
		embedded.linesBefore = origin.Line
	} else {
		embedded.fixedLine = origin.Line
	}
	return parseAll(context.Background(), []*text{embedded}, nil)
}
