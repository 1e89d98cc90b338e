package render

import (
	"errors"
	"strings"

	"github.com/charmbracelet/x/ansi"
	uierrors "github.com/cppforlife/go-cli-ui/errors"

	"github.com/davit-deploy/davit/pkg/execute"
)

// Error prints a program's final error.
func (c *Console) Error(program string, err error) {
	text := err.Error()
	if failed, ok := errors.AsType[*execute.Error](err); ok {
		for _, failure := range failed.Failures {
			// Only the first line holds a list from the server; advice may follow it.
			first, _, _ := strings.Cut(failure.Error(), "\n")
			text = strings.Replace(text, first, uierrors.NewSemiStructuredError(errors.New(first)).Error(), 1)
		}
	}
	text = program + ": Error: " + uierrors.NewMultiLineError(errors.New(text)).Error()
	c.print(func() { c.ui.ErrorLinef("%s", c.paint(ansi.Red, c.safe(text))) })
}
