package render

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/readiness"
)

func TestALongWaitIsReportedWhereProgressIsNotShown(t *testing.T) {
	for _, options := range []Options{{}, {JSON: true}} {
		for duration, want := range map[time.Duration]string{time.Second: `^$`, 30 * time.Second: `^Waiting for .*/slow .*: Starting\n$`} {
			synctest.Test(t, func(t *testing.T) {
				_, stderr := printed(t, options, func(c *Console) {
					onEvent, done := c.Progress()
					onEvent(progress(creation("slow"), readiness.Ongoing, "Starting"))
					time.Sleep(duration)
					done()
				})
				assert.Regexp(t, want, stderr)
			})
		}
	}
}
