package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	frameInterval = 100 * time.Millisecond
	tallestView   = 14
)

// liveView is the block at the foot of a terminal that is redrawn while a run lasts. It only writes
// to the terminal and never asks it anything.
type liveView struct {
	total, applied, finished, failed int
	// pending is what is being waited for, oldest first.
	pending []pendingChange
	// drawn is what is on the screen.
	drawn []string
}

type pendingChange struct {
	change  *plan.Change
	reasons []string
}

func (c *Console) startLiveView() (func(execute.Event), func()) {
	view := &liveView{}
	started := time.Now()
	c.print(func() { c.live = view })
	stop := make(chan struct{})
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		frames := time.NewTicker(frameInterval)
		defer frames.Stop()
		for {
			select {
			case <-frames.C:
				c.drawFrame(time.Since(started))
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

// drawFrame sends the lines printed since the last frame together with the view, so that it does not flicker.
func (c *Console) drawFrame(elapsed time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	width, height := c.size()
	// A line that fills the last column makes some terminals wrap.
	lines := c.live.lines(c.paint, elapsed, width-1, min(height-1, tallestView))
	if !slices.Equal(lines, c.live.drawn) {
		c.eraseView()
		c.live.drawn = lines
		if len(lines) > 0 {
			c.ui.BeginLinef("") // the blank line below the table, the first time
			// The cursor rests at the top of the view, so erasing need not know how a resize has folded it.
			_, _ = c.out.WriteString(strings.Join(lines, "\n") + "\n" + ansi.CursorUp(len(lines)))
		}
	}
	_ = c.out.Flush() // Err reports it
}

func (c *Console) eraseView() {
	if c.live != nil && len(c.live.drawn) > 0 {
		// With the cursor in the top left corner, tmux would save an erased screen to its history.
		_, _ = c.out.WriteString("\r" + ansi.EraseLineRight + " " + ansi.EraseScreenBelow + "\r")
		c.live.drawn = nil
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
		v.setPending(event.Change)
		return event.Change.Op != plan.Noop
	case execute.Retrying:
		v.setPending(event.Change, event.Text)
		return false
	case execute.Progress:
		switch event.State.Status {
		case readiness.Ongoing:
			v.setPending(event.Change, reasonsOf(event)...)
			return false
		case readiness.OK:
			v.finished++
		default:
			v.failed++
		}
		v.setPending(event.Change)
		return event.State.Status != readiness.OK
	}
	return true
}

// reasonsOf adds to a parent's message that of a child which is not ready, as that is nearer the cause.
func reasonsOf(event execute.Event) []string {
	reasons := []string{event.State.Message}
	if reasons[0] == "" {
		reasons[0] = "Waiting to " + string(event.Change.Wait)
	}
	for _, child := range event.Children {
		if child.State.Status != readiness.OK && child.State.Message != "" {
			// The name comes last, as that is what a narrow window cuts off.
			return append(reasons, fmt.Sprintf("%s in %s/%s", child.State.Message, strings.ToLower(child.Resource.Kind), child.Resource.Name))
		}
	}
	return reasons
}

// setPending takes a change without reasons off the list.
func (v *liveView) setPending(change *plan.Change, reasons ...string) {
	switch at := slices.IndexFunc(v.pending, func(p pendingChange) bool { return p.change == change }); {
	case at >= 0 && len(reasons) == 0:
		v.pending = slices.Delete(v.pending, at, at+1)
	case at >= 0:
		v.pending[at].reasons = reasons
	case len(reasons) > 0:
		v.pending = append(v.pending, pendingChange{change, reasons})
	}
}

type painter func(ansi.BasicColor, string) string

// lines returns a view that fits the size.
func (v *liveView) lines(paint painter, elapsed time.Duration, width, height int) []string {
	if v.total == 0 || width < 1 || height < 1 {
		return nil
	}
	lines := []string{v.heading(paint, elapsed.Truncate(time.Second), width)}
	for i, p := range v.pending {
		if len(lines)+1+len(p.reasons) >= height {
			lines = append(lines, fmt.Sprintf("and %d more", len(v.pending)-i))
			break
		}
		obj := p.change.Object()
		name := strings.ToLower(obj.Kind()) + "/" + obj.DisplayName()
		if obj.Namespace() != "" {
			name += " in " + obj.Namespace()
		}
		lines = append(lines, paint(ansi.Yellow, resource.Printable(name, "")))
		for _, reason := range p.reasons {
			lines = append(lines, "  "+resource.Printable(reason, ""))
		}
	}
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, width, "…")
	}
	return lines[:min(len(lines), height)]
}

func (v *liveView) heading(paint painter, elapsed time.Duration, width int) string {
	const widestBar, narrowestBar = 30, 6
	counts := fmt.Sprintf("%d/%d done, %d applied, %d waiting", v.finished, v.total, v.applied, len(v.pending))
	if v.failed > 0 {
		counts += fmt.Sprintf(", %d failed", v.failed)
	}
	counts += ", " + elapsed.String()
	if len(counts)+1+narrowestBar > width {
		counts = fmt.Sprintf("%d/%d %s", v.finished, v.total, elapsed)
	}
	bar := min(widestBar, width-len(counts)-1)
	if bar < narrowestBar {
		return counts
	}
	filled := min(bar, bar*v.finished/v.total)
	return paint(ansi.Green, strings.Repeat("█", filled)) + strings.Repeat("░", bar-filled) + " " + counts
}
