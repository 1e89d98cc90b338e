package render

import (
	"bufio"
	"os"
	"runtime"
)

// AnswerAtTerminal makes prompts read the terminal itself, for a run whose stdin holds its input.
// If no output goes to a terminal, nobody would see the prompt, and nothing changes.
func (c *Console) AnswerAtTerminal() {
	if c.options.Yes || c.terminal < 0 && terminalOf(c.errOut) < 0 {
		return
	}
	name := "/dev/tty"
	if runtime.GOOS == "windows" {
		name = "CONIN$"
	}
	if keyboard, err := os.Open(name); err == nil {
		c.in = bufio.NewReader(keyboard)
		c.echo = false
	}
}
