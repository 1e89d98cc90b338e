package manifest

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// parseAll splits the texts into chunks, parses those side by side, and joins the results in order.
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
		first := next
		for next < len(chunks) && chunks[next].text == text {
			next++
		}
		if err := in.addFile(text, results[first:next]); err != nil {
			return nil, err
		}
	}
	return in, nil
}

// addFile joins the results of one text's chunks, and numbers its documents.
func (in *Input) addFile(text *text, results []chunkResult) error {
	file := File{Source: text.source, Name: text.name}
	documents := 0
	for _, result := range results {
		if result.err != nil {
			return result.err
		}
		for _, parsed := range result.objects {
			origin := resource.Origin{
				Source:  text.source,
				File:    text.name,
				Line:    parsed.line,
				Doc:     documents + parsed.locator.document + 1,
				Locator: parsed.locator,
			}
			file.Objects = append(file.Objects, resource.New(parsed.tree, origin))
		}
		documents += result.documents
		in.Warnings = append(in.Warnings, result.warnings...)
	}
	file.Truncation = text.truncation(file.Objects)
	text.data = nil // the chunks have what is still needed
	in.Files = append(in.Files, file)
	return nil
}

// parseChunks starts the chunks in order, and no more after a failure. So the first failure in the
// results is the first in the input.
func parseChunks(ctx context.Context, chunks []*chunk) ([]chunkResult, error) {
	results := make([]chunkResult, len(chunks))
	var started, aliasedSize atomic.Int64
	var failed atomic.Bool
	var denseTurn sync.Mutex
	work := func() error {
		scalars := map[string]any{}
		subtrees := new(resource.Subtrees)
		for !failed.Load() && ctx.Err() == nil {
			i := int(started.Add(1)) - 1
			if i >= len(chunks) {
				break
			}
			builder := builder{chunk: chunks[i], aliasedSize: &aliasedSize, scalars: scalars, subtrees: subtrees}
			if chunks[i].entries > denseEntries {
				results[i] = builder.buildAlone(&denseTurn)
			} else {
				results[i] = builder.build()
			}
			if results[i].err != nil {
				failed.Store(true)
			} else if len(chunks[i].text.data) >= largeText {
				chunks[i].pack()
			}
		}
		return nil
	}
	workers := min(runtime.GOMAXPROCS(0), len(chunks))
	return results, parallel.All(slices.Repeat([]func() error{work}, workers)...)
}

// denseEntries make a chunk's nodes, which take some 200 bytes each, worth a collection of their own.
const denseEntries = 500_000

// buildAlone keeps the nodes of two dense chunks from being in memory together.
func (b *builder) buildAlone(turn *sync.Mutex) chunkResult {
	turn.Lock()
	defer turn.Unlock()
	defer runtime.GC()
	return b.build()
}
