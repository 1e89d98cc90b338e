// Command suite runs every test, runs some again with the race detector, and lists what was skipped.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// racePackages are the unit tests, and the end-to-end tests in which davit does the most at once.
var racePackages = []string{"./pkg/...", "./test/e2e/apply", "./test/e2e/faults"}

func main() {
	results := newReport(os.Stdout)
	err := goTest(results, "./...")
	if canDetectRaces() {
		err = errors.Join(err, goTest(results, append([]string{"-race"}, racePackages...)...))
	} else {
		results.skip("the run with -race", "the race detector needs cgo and a C compiler")
	}
	results.printSkipped()
	if err != nil {
		fmt.Fprintf(os.Stderr, "\n%s\n", err)
		os.Exit(1)
	}
}

// goTest does not use cached results, as Go cannot see that the end-to-end tests depend on the binary that they build.
func goTest(results *report, args ...string) error {
	line := "go test " + strings.Join(args, " ")
	fmt.Println(line)
	cmd := exec.Command("go", append([]string{"test", "-json", "-count=1", "-timeout=30m"}, args...)...)
	cmd.Stderr = os.Stderr
	events, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	readErr := results.read(events)
	_ = events.Close() // so that go test cannot block on output that nobody reads
	if err := errors.Join(readErr, cmd.Wait()); err != nil {
		return fmt.Errorf("FAILED: %s: %w", line, err)
	}
	return nil
}

func canDetectRaces() bool {
	cgo, _ := exec.Command("go", "env", "CGO_ENABLED").Output() // a broken go command has failed the first run
	return runtime.GOOS == "darwin" || strings.TrimSpace(string(cgo)) == "1"
}
