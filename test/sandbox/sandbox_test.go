package sandbox_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/sandbox"
)

type remains struct {
	Dir  string
	Pids []int
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	if os.Getenv("SANDBOX_PARENT") != "" {
		cluster, err := sandbox.Start(t.Context(), sandbox.Options{})
		require.NoError(t, err)
		require.NoError(t, json.NewEncoder(os.Stdout).Encode(remains{cluster.Dir, cluster.Pids()}))
		require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "SANDBOX_PARENT=1")
	output, err := parent.Output()
	require.EqualError(t, err, "signal: killed", "%s", output)
	var left remains
	require.NoError(t, json.Unmarshal(output, &left))
	require.Len(t, left.Pids, 5)

	require.Eventually(t, func() bool {
		for _, pid := range left.Pids {
			// An orphan stays a zombie, in state Z, where no init process collects it.
			if state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output(); len(state) > 0 && state[0] != 'Z' {
				return false
			}
		}
		_, err := os.Stat(left.Dir)
		return os.IsNotExist(err)
	}, time.Minute, 50*time.Millisecond)
}
