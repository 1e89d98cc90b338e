// Package render prints for the command line: tables, diffs, progress and errors, in the forms that
// scripts written for kapp expect.
package render

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"github.com/cppforlife/go-cli-ui/ui"
	"github.com/cppforlife/go-cli-ui/ui/table"
	"golang.org/x/term"

	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Options are the user's wishes for all output.
type Options struct {
	// JSON gathers everything into one object, printed on Close.
	JSON bool
	// TTY prints as for a terminal, even to a pipe.
	TTY   bool
	Color bool
	// Columns, if set, are the only ones that tables show.
	Columns []string
	// Yes answers every prompt.
	Yes bool
}

// Console owns the terminal and its colours. It is safe for concurrent use.
type Console struct {
	options Options
	in      *bufio.Reader
	// echo says that answers are not typed at a terminal, which would have shown them.
	echo   bool
	out    *bufio.Writer
	errOut io.Writer
	// terminal is the output's file descriptor, or -1 if that is no terminal.
	terminal int
	// ansi says that the terminal acts on escape sequences, until restoreTerminal is called.
	ansi            bool
	restoreTerminal func()
	color           bool

	mu   sync.Mutex
	ui   ui.UI
	live *liveView
}

func terminalOf(stream any) int {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return int(file.Fd())
	}
	return -1
}

// NewConsole returns a console that has to be closed.
func NewConsole(in io.Reader, out, errOut io.Writer, options Options) *Console {
	c := &Console{options: options, in: bufio.NewReader(in), echo: terminalOf(in) < 0, out: bufio.NewWriterSize(out, 64<<10), errOut: errOut, terminal: terminalOf(out)}
	c.restoreTerminal, c.ansi = enableANSI(c.terminal)
	c.color = options.Color && !options.JSON && colorWanted(c.capable())
	c.ui = ui.NewPaddingUI(writerUI{UI: ui.NewWriterUI(c.out, errorWriter{c}, ui.NewNoopLogger()), out: c.out})
	if options.JSON {
		c.ui = ui.NewJSONUI(c.ui, ui.NewNoopLogger())
	} else if !c.ShowsLines() {
		c.ui = ui.NewNonTTYUI(c.ui)
	}
	return c
}

func (c *Console) capable() bool { return c.terminal >= 0 && c.ansi && os.Getenv("TERM") != "dumb" }

// Width returns the terminal's number of columns, or 0 if the output is no terminal.
func (c *Console) Width() int {
	if c.terminal < 0 {
		return 0
	}
	width, _ := c.size()
	return width
}

func (c *Console) size() (width, height int) {
	if width, height, err := term.GetSize(c.terminal); err == nil && width > 0 && height > 0 {
		return width, height
	}
	return 80, 24
}

func colorWanted(capable bool) bool {
	switch os.Getenv("FORCE_COLOR") {
	case "0":
		return false
	case "1", "2", "3":
		return true
	}
	return capable && os.Getenv("NO_COLOR") == ""
}

// writerUI leaves the prompt to the Console, and takes from the library only the blank line before it.
// It prints ordinary tables itself.
type writerUI struct {
	ui.UI
	out *bufio.Writer
}

func (writerUI) AskForConfirmation() error { return nil }

func (w writerUI) PrintTable(t table.Table) {
	if t.Transpose {
		w.UI.PrintTable(t)
		return
	}
	writeTable(w.out, t)
}

// errorWriter keeps the two streams in order where they lead to the same place.
type errorWriter struct{ *Console }

func (w errorWriter) Write(text []byte) (int, error) {
	_ = w.out.Flush() // Close reports it
	return w.errOut.Write(text)
}

// ShowsLines reports whether notices and progress appear at all.
func (c *Console) ShowsLines() bool { return c.options.JSON || c.options.TTY || c.terminal >= 0 }

// print runs one piece of output above the live view, if there is one.
func (c *Console) print(write func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.eraseView()
	write()
	if c.live == nil { // otherwise the next frame sends it
		_ = c.out.Flush() // Err reports it
	}
}

// Err returns the first failure to write.
func (c *Console) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.out.Flush(); err != nil {
		return fmt.Errorf("Writing output: %w", err)
	}
	return nil
}

// Close prints what was gathered, and returns the first failure to write.
func (c *Console) Close() error {
	c.print(c.ui.Flush)
	c.restoreTerminal()
	return c.Err()
}

// safe keeps text from the input or the cluster from steering a terminal. Programs get JSON as it is.
func (c *Console) safe(text string) string {
	if c.options.JSON && c.terminal < 0 {
		return text
	}
	return resource.Printable(text, "\n\t")
}

func (c *Console) paint(color ansi.BasicColor, text string) string {
	if !c.color {
		return text
	}
	return styled(ansi.Style{}.ForegroundColor(color), text)
}

// styled ends with the long form of the reset, which is the one that scripts strip.
func styled(style ansi.Style, text string) string { return style.String() + text + "\x1b[0m" }

// Notice prints lines as one paragraph.
func (c *Console) Notice(lines ...string) {
	if !c.options.JSON && len(lines) > 0 {
		lines = []string{strings.Join(lines, "\n")}
	}
	c.print(func() {
		for _, line := range lines {
			c.ui.PrintLinef("%s", c.safe(line))
		}
	})
}

// Warn prints warnings. Where notices are dropped, they go to the error stream.
func (c *Console) Warn(warnings ...string) {
	lines := make([]string, len(warnings))
	for i, warning := range warnings {
		lines[i] = "Warning: " + warning
	}
	c.Important(lines...)
}

// Important is Notice for what must not be dropped.
func (c *Console) Important(lines ...string) {
	if c.ShowsLines() {
		c.Notice(lines...)
		return
	}
	c.Aside(lines...)
}

// Aside prints to the error stream, so that it can come in the middle of any output.
func (c *Console) Aside(lines ...string) {
	c.print(func() {
		for _, line := range lines {
			_, _ = fmt.Fprintln(c.errOut, c.safe(line)) // nothing is left to report a failure to
		}
	})
}

// Line prints one line of a running account, with no blank line before the next.
func (c *Console) Line(text string) { c.print(func() { c.line(text) }) }

func (c *Console) line(text string) { c.ui.BeginLinef("%s\n", c.safe(text)) }

// Block prints data, which is never dropped. Only a terminal gets it with control characters spelled out.
func (c *Console) Block(texts ...string) {
	c.print(func() {
		for _, text := range texts {
			if c.terminal >= 0 {
				text = c.safe(text)
			}
			c.ui.PrintBlock([]byte(text))
		}
	})
}

// Document writes what a program will read, outside any console. A terminal gets control characters spelled out.
func Document(out io.Writer, content string) error {
	return StreamDocument(out, func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	})
}

// StreamDocument is Document for content that is written piece by piece, each of whole characters.
func StreamDocument(out io.Writer, write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(out, 64<<10)
	var w io.Writer = buffered
	if terminalOf(out) >= 0 {
		w = printableWriter{buffered}
	}
	err := write(w)
	if failure := buffered.Flush(); failure != nil {
		return fmt.Errorf("Writing output: %w", failure)
	}
	return err
}

type printableWriter struct{ out io.Writer }

func (w printableWriter) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.out, resource.Printable(string(text), "\n\t"))
	return len(text), err
}

// Value prints one value as it is, for a shell to capture. A terminal also gets the line ended.
func (c *Console) Value(text string) {
	if c.terminal >= 0 && !c.options.JSON && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	c.Block(text)
}

// Confirm asks whether to go on.
func (c *Console) Confirm(ctx context.Context) error {
	switch {
	case c.options.Yes:
		return nil
	case c.options.JSON:
		return errors.New("Cannot ask for confirmation with --json; pass --yes (-y)")
	}
	c.print(func() { _ = c.ui.AskForConfirmation() })
	for {
		c.print(func() { _, _ = c.out.WriteString("Continue? [yN]: ") })
		if err := c.Err(); err != nil {
			return err
		}
		answer, err := c.readLine(ctx)
		if err != nil {
			return err
		}
		switch strings.ToLower(answer) {
		case "y", "yes":
			return nil
		case "", "n", "no":
			return errors.New("Stopped")
		}
		c.print(func() { _, _ = c.out.WriteString("invalid input (not y, n, yes, or no)\n") })
	}
}

func (c *Console) readLine(ctx context.Context) (string, error) {
	arrived := make(chan struct{})
	read := parallel.Start(func() (string, error) {
		defer close(arrived)
		return c.in.ReadString('\n')
	})
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case <-arrived:
	}
	line, err := read()
	if err != nil {
		return "", fmt.Errorf("Asking for confirmation: %w", err)
	}
	line = strings.TrimSpace(line)
	if c.echo {
		c.print(func() { _, _ = c.out.WriteString(c.safe(line) + "\n") })
	}
	return line, nil
}
