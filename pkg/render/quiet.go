package render

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/resource"
)

// How long a run without progress lines is silent at first, and then between two reports.
const (
	firstWaitReport = 10 * time.Second
	nextWaitReport  = time.Minute
)

// startWaitReports is for output that drops progress lines, or holds them back until the end as
// JSON does. It says on the error stream what a long run is waiting for.
func (c *Console) startWaitReports() (onEvent func(execute.Event), done func()) {
	var mu sync.Mutex
	view := &liveView{}
	stop := make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for pause := firstWaitReport; ; {
			select {
			case <-stop:
				return
			case <-time.After(pause):
			}
			mu.Lock()
			lines := waitReport(view.pending)
			mu.Unlock()
			pause = firstWaitReport
			if len(lines) > 0 {
				c.Aside(lines...)
				pause = nextWaitReport
			}
		}
	})
	onEvent = func(event execute.Event) {
		mu.Lock()
		view.update(event)
		mu.Unlock()
		c.printEvent(event)
	}
	return onEvent, func() {
		close(stop)
		reporter.Wait()
	}
}

func waitReport(pending []pendingChange) []string {
	const most = 5
	var lines []string
	for _, p := range pending {
		lines = append(lines, fmt.Sprintf("Waiting for %s: %s", p.change.Object(), strings.Join(p.reasons, "; ")))
	}
	return resource.Abridge(lines, most)
}
