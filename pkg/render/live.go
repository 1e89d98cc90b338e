package render

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// liveView is the block at the foot of a terminal that is redrawn while a run lasts. It only writes
// to the terminal and never asks it anything.
type liveView struct {
	started                  time.Time
	total, applied, finished int
	// pending is what is being waited for, oldest first.
	pending []pendingChange
	// drawn has the width of each line that is on the screen.
	drawn []int
	// size returns the terminal's width and height.
	size func() (int, int)
}

type pendingChange struct {
	change *plan.Change
	reason string
}

func (c *Console) startLiveView() (func(execute.Event), func()) {
	view := &liveView{started: time.Now(), size: func() (int, int) {
		if width, height, err := term.GetSize(c.terminal); err == nil && width > 0 && height > 0 {
			return width, height
		}
		return 80, 24
	}}
	c.print(func() { c.live = view })
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		frames := time.NewTicker(100 * time.Millisecond)
		defer frames.Stop()
		for {
			c.print(func() { view.draw(c) })
			select {
			case <-frames.C:
			case <-stop:
				return
			}
		}
	}()
	onEvent := func(event execute.Event) {
		c.mu.Lock()
		lasting := view.update(event)
		c.mu.Unlock()
		if lasting {
			c.printEvent(event)
		}
	}
	return onEvent, func() {
		close(stop)
		<-stopped
		c.print(func() { c.live = nil })
	}
}

// update reports whether the event also belongs in the lasting output above the view.
func (v *liveView) update(event execute.Event) bool {
	switch event.Kind {
	case execute.Applying, execute.Waiting:
		v.total = event.Total
		return false
	case execute.Applied:
		v.applied++
		v.setPending(event.Change, "")
		return event.Change.Op != plan.Noop
	case execute.Retrying:
		v.setPending(event.Change, event.Text)
		return false
	case execute.Progress:
		if event.State.Status == readiness.Ongoing {
			v.setPending(event.Change, reasonOf(event))
			return false
		}
		if v.setPending(event.Change, ""); event.State.Status == readiness.OK {
			v.finished++
		}
		return event.State.Status != readiness.OK
	}
	return true
}

// reasonOf adds to a parent's message that of a child which is not ready, as that is nearer the cause.
func reasonOf(event execute.Event) string {
	reason := event.State.Message
	if reason == "" {
		reason = "Waiting to " + string(event.Change.Wait)
	}
	for _, child := range event.Children {
		if child.State.Status != readiness.OK {
			return fmt.Sprintf("%s\n%s/%s: %s", reason, strings.ToLower(child.Resource.Kind), child.Resource.Name, child.State.Message)
		}
	}
	return reason
}

func (v *liveView) setPending(change *plan.Change, reason string) {
	switch at := slices.IndexFunc(v.pending, func(p pendingChange) bool { return p.change == change }); {
	case at >= 0 && reason == "":
		v.pending = slices.Delete(v.pending, at, at+1)
	case at >= 0:
		v.pending[at].reason = reason
	case reason != "":
		v.pending = append(v.pending, pendingChange{change, reason})
	}
}

// erase takes the view off the screen. It may be called on nil.
func (v *liveView) erase(out *bufio.Writer) {
	if v == nil || len(v.drawn) == 0 {
		return
	}
	// If the window has become narrower, the terminal has folded the lines.
	width, _ := v.size()
	rows := 0
	for _, drawn := range v.drawn {
		rows += max(1, (drawn+width-1)/width)
	}
	_, _ = out.WriteString("\r" + ansi.CursorUp(rows) + ansi.EraseScreenBelow) // the console reports failures to write
	v.drawn = nil
}

func (v *liveView) draw(c *Console) {
	if v.total == 0 {
		return
	}
	c.ui.BeginLinef("") // the blank line below the table, the first time
	width, height := v.size()
	for _, line := range v.lines(c, width-1, min(height-2, 14)) {
		line = ansi.Truncate(line, width-1, "…")
		v.drawn = append(v.drawn, ansi.StringWidth(line))
		_, _ = c.out.WriteString(line + "\n")
	}
}

func (v *liveView) lines(c *Console, width, height int) []string {
	const widestBar, narrowestBar = 30, 6
	elapsed := time.Since(v.started).Truncate(time.Second)
	head := fmt.Sprintf("%d/%d done, %d applied, %d waiting, %s", v.finished, v.total, v.applied, len(v.pending), elapsed)
	if len(head)+1+narrowestBar > width {
		head = fmt.Sprintf("%d/%d %s", v.finished, v.total, elapsed)
	}
	if bar := min(widestBar, width-len(head)-1); bar >= narrowestBar {
		filled := bar * v.finished / v.total
		head = c.paint(ansi.Green, strings.Repeat("█", filled)) + strings.Repeat("░", bar-filled) + " " + head
	}
	lines := []string{head}
	for i, p := range v.pending {
		obj := p.change.Object()
		entry := []string{c.paint(ansi.Yellow, resource.Printable(strings.TrimSpace(strings.ToLower(obj.Kind())+"/"+obj.DisplayName()+" "+obj.Namespace()), ""))}
		for _, reason := range strings.SplitN(p.reason, "\n", 2) {
			entry = append(entry, "  "+resource.Printable(reason, ""))
		}
		if len(lines)+len(entry) >= height {
			return append(lines, fmt.Sprintf("and %d more", len(v.pending)-i))
		}
		lines = append(lines, entry...)
	}
	return lines
}
