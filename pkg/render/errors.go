package render

import (
	"errors"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	uierrors "github.com/cppforlife/go-cli-ui/errors"

	"github.com/davit-deploy/davit/pkg/execute"
)

// Error prints a program's final error.
func (c *Console) Error(program string, err error) {
	text := err.Error()
	if failed, ok := errors.AsType[*execute.Error](err); ok {
		text = strings.Replace(text, failed.Error(), failureText(failed), 1)
	}
	// The library drops what follows a stray closing bracket.
	if indented := uierrors.NewMultiLineError(errors.New(text)).Error(); slices.Equal(strings.Fields(indented), strings.Fields(text)) {
		text = indented
	}
	text = program + ": Error: " + text
	c.print(func() { c.ui.ErrorLinef("%s", c.paint(ansi.Red, c.safe(text))) })
}

// failureText sets out a run's failures, and the server's lists within them, as items between blank lines.
func failureText(failed *execute.Error) string {
	const item = "\n\n  - "
	failures := make([]string, len(failed.Failures))
	for i, failure := range failed.Failures {
		// Only the first line holds a list from the server; advice may follow it.
		lines := strings.SplitN(failure.Error(), "\n", 2)
		lines[0] = uierrors.NewSemiStructuredError(errors.New(lines[0])).Error()
		failures[i] = strings.Join(lines, "\n")
	}
	text, causes := strings.Join(failures, item), strings.Join(failed.Causes, "\n\n")
	switch {
	case len(failures) > 1:
		return item + text + "\n\n" + causes
	case causes != "":
		return text + "\n\n" + causes
	}
	return text
}
