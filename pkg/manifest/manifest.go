// Package manifest reads files, folders, stdin and URLs into objects that know their file and line.
// It reads YAML and JSON as kubectl does, and its errors never quote a value.
package manifest

import (
	"context"
	"io"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// File is what one file, URL or stdin held.
type File struct {
	// Source is "file 'x.yml'", "stdin" or "HTTP URL 'https://host/x.yml'".
	Source string
	// Name is the path, the URL without credentials and query, or "stdin".
	Name    string
	Objects []*resource.Object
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
	in := &loader{stdin: stdin, room: maxInputSize}
	// A read from a terminal or a pipe cannot be cancelled, so it is left behind instead.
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
		embedded.source, embedded.name = path.String(), path.String()
	}
	if at, ok := origin.Locator.(*place); ok && at.isLiteral(path) {
		embedded.linesBefore = origin.Line
	} else {
		embedded.onlyLine = origin.Line
	}
	return parseAll(context.Background(), []*text{embedded}, nil)
}

func parseAll(ctx context.Context, texts []*text, warnings []string) (*Input, error) {
	var chunks []*chunk
	for _, text := range texts {
		if err := text.normalize(); err != nil {
			return nil, err
		}
		chunks = append(chunks, text.split()...)
	}
	if err := checkSizes(chunks); err != nil {
		return nil, err
	}
	results, err := parseChunks(ctx, chunks)
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}

	in := &Input{Warnings: warnings}
	next := 0
	for _, text := range texts {
		file := File{Source: text.source, Name: text.name}
		for documents := 0; next < len(chunks) && chunks[next].text == text; next++ {
			result := results[next]
			if result.err != nil {
				return nil, result.err
			}
			for _, found := range result.objects {
				origin := resource.Origin{
					Source: text.source, File: text.name, Line: found.line,
					Doc: documents + found.place.document + 1, Locator: found.place,
				}
				file.Objects = append(file.Objects, resource.New(found.tree, origin))
			}
			documents += result.documents
			in.Warnings = append(in.Warnings, result.warnings...)
		}
		in.Files = append(in.Files, file)
	}
	return in, nil
}

// parseChunks takes chunks in order and stops at a failure, so all before the first failure are done.
func parseChunks(ctx context.Context, chunks []*chunk) ([]result, error) {
	results := make([]result, len(chunks))
	var taken, aliased atomic.Int64
	var failed atomic.Bool
	work := func() error {
		scalars := map[string]any{}
		for !failed.Load() && ctx.Err() == nil {
			i := int(taken.Add(1)) - 1
			if i >= len(chunks) {
				break
			}
			builder := builder{chunk: chunks[i], aliased: &aliased, scalars: scalars}
			if results[i] = builder.build(); results[i].err != nil {
				failed.Store(true)
			}
		}
		return nil
	}
	return results, parallel.All(slices.Repeat([]func() error{work}, min(runtime.GOMAXPROCS(0), len(chunks)))...)
}
