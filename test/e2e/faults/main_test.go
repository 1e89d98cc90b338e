// Package faults tests that an app survives whatever happens to a run: failed requests, signals and other runs.
package faults

import (
	"os"
	"testing"

	"github.com/davit-deploy/davit/test/harness"
)

// exhaustive is set by `make sweep`. Without it, the sweep and the model test run a seeded sample.
var exhaustive = os.Getenv("DAVIT_SWEEP") == "all"

func TestMain(m *testing.M) { harness.Main(m) }
