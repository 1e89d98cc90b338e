// Package review tests the dry run's formats and checks, the Go API, and the examples that use them.
package review

import (
	"testing"

	"github.com/davit-deploy/davit/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
