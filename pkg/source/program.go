// Package source runs Helm and kustomize, and reads what they print. davit has no templating of its own.
package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/manifest"
)

// maxMessageSize bounds what is kept of a renderer's error stream.
const maxMessageSize = 1 << 20

// RenderError says that a renderer is missing or has failed. Nothing was written.
type RenderError struct {
	// Source is "chart 'web'" or "kustomization 'prod'".
	Source string
	// Message is the renderer's own, with secret values masked.
	Message string
}

func (e *RenderError) Error() string { return "Rendering " + e.Source + ": " + e.Message }

// command is one run of a renderer. No shell is involved.
type command struct {
	program string
	args    []string
	// env is nil for davit's own environment.
	env []string
}

// output is what a renderer printed. Its messages are not masked yet.
type output struct {
	data     []byte
	messages string
}

// run returns an error whose text is not masked yet.
func (c command) run(ctx context.Context) (output, error) {
	stdout := &limitedBuffer{limit: manifest.MaxSize}
	stderr := &limitedBuffer{limit: maxMessageSize}
	cmd := exec.CommandContext(ctx, c.program, c.args...)
	cmd.Env = c.env
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	cmd.WaitDelay = time.Second // a plugin that outlives the renderer may hold its pipes open
	err := cmd.Run()
	messages := strings.TrimSpace(stderr.content.String())
	switch {
	case ctx.Err() != nil:
		return output{}, context.Cause(ctx)
	case stdout.full:
		return output{}, fmt.Errorf("%s printed more than the limit of %d MiB", c.program, manifest.MaxSize>>20)
	case stderr.full:
		return output{}, fmt.Errorf("%s printed more than the limit of %d MiB of messages", c.program, maxMessageSize>>20)
	case err != nil && messages != "":
		return output{}, fmt.Errorf("%s: %w\n%s", c.program, err, messages)
	case err != nil:
		return output{}, fmt.Errorf("%s: %w", c.program, err)
	}
	return output{data: stdout.content.Bytes(), messages: messages}, nil
}

// failure turns an error of run into one that may be shown.
func failure(ctx context.Context, source string, err error, hidden secretValues) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return &RenderError{Source: source, Message: hidden.mask(err.Error())}
}

// warnings returns the lines that a renderer printed beside its result. It calls hidden only if there are any.
func warnings(program, messages string, hidden func() secretValues) []string {
	if messages == "" {
		return nil
	}
	var lines []string
	for line := range strings.Lines(hidden().mask(messages)) {
		if line := strings.TrimSpace(line); line != "" {
			lines = append(lines, program+": "+line)
		}
	}
	return lines
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return !errors.Is(err, exec.ErrNotFound)
}

// limitedBuffer fails a write past its limit, which closes the pipe and so ends the program.
type limitedBuffer struct {
	content bytes.Buffer
	limit   int
	full    bool
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	if b.content.Len()+len(data) > b.limit {
		b.full = true
		return 0, io.ErrShortWrite
	}
	return b.content.Write(data)
}
