package harness

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/stretchr/testify/assert"
)

// raceFlags returns the flags that build davit with the race detector, if the tests have it.
func raceFlags() []string {
	info, _ := debug.ReadBuildInfo()
	if info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return []string{"-race"}
	}
	return nil
}

// raceLog is where the test's programs report races. A file also catches those of a program that
// is killed, or whose output the test does not see.
func (h *Env) raceLog() string { return h.Dir + "-race" }

// raceOptions also turns off the second that a program with the detector sleeps before it exits.
func (h *Env) raceOptions() string { return "GORACE=atexit_sleep_ms=0 log_path='" + h.raceLog() + "'" }

func (h *Env) failOnRaces() {
	logs, err := filepath.Glob(h.raceLog() + ".*") // one for each process
	assert.NoError(h.t, err)
	for _, log := range logs {
		text, err := os.ReadFile(log)
		assert.NoError(h.t, err)
		h.t.Errorf("a program of this test has a data race:\n%s", text)
	}
}
