package faults

import (
	"os"
	"regexp"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

const (
	prompt       = "Continue?"
	waitingOnRun = "Waiting for another run on app 'app'"
)

var (
	base  = release{"ConfigMap/base": "a"}
	left  = release{"ConfigMap/base": "a", "Secret/left": "a"}
	right = release{"ConfigMap/base": "a", "Role/right": "a"}
	both  = release{"ConfigMap/base": "a", "Secret/left": "a", "Role/right": "a"}
)

// atPrompt starts a command and leaves it at its question.
func (w world) atPrompt(command []string) *harness.Process {
	run := w.Davit(append(command, "--yes=false")...).Start()
	run.WaitFor(prompt)
	return run
}

// hold starts a command and holds back its first write of a Secret, until resume is called.
func (w world) hold(command []string) (run *harness.Process, resume func()) {
	return w.holdAt(command, harness.Writes, harness.Path("/secrets"))
}

// holdAt is hold for the first request that matches. The revisions' requests do not count: they go
// beside the others, in any order, and the run does not wait for them.
func (w world) holdAt(command []string, matches ...harness.Match) (run *harness.Process, resume func()) {
	p, gate := w.Proxy(), make(chan struct{})
	held := p.Inject(harness.Before(func() {
		select {
		case <-gate:
		case <-w.t.Context().Done():
		}
	}), append(matches, harness.NoRevisions, harness.Nth(1))...)
	run = p.Davit(command...).Start()
	w.Eventually("the request is under way", func() bool { return held.Hits() == 1 })
	return run, func() { close(gate) }
}

func TestAnApprovedPlanThatAnotherRunOvertookIsNotApplied(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Davit(w.deploy(left)...).OK()
	slow := w.atPrompt(w.deploy(base))
	w.Davit(w.deploy(both)...).OK()

	slow.Type("y\n")
	slow.CloseStdin()
	assert.Equal(t, 1, slow.Wait().Code)
	w.checkHolds(both)
}

func TestAnApprovedPlanThatIsStillTheSameGoesOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Davit(w.deploy(left)...).OK()
	slow := w.atPrompt(w.deploy(base))
	w.Davit(w.deploy(right, "--patch")...).OK()
	w.Davit(w.deploy(left)...).OK()

	slow.Type("y\n")
	assert.Zero(t, slow.Wait().Code)
	w.checkHolds(base)
}

func TestAnApprovedDeleteDoesNotTakeWhatCameLater(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Davit(w.deploy(left)...).OK()
	slow := w.atPrompt(w.delete())
	w.Davit(w.deploy(both)...).OK()

	slow.Type("y\n")
	slow.CloseStdin()
	assert.Equal(t, 1, slow.Wait().Code)
	w.checkHolds(both)
}

func TestADeleteThatAnotherOvertookSucceeds(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Davit(w.deploy(left)...).OK()
	slow := w.atPrompt(w.delete())
	w.Davit(w.delete()...).OK()

	slow.Type("y\n")
	assert.Zero(t, slow.Wait().Code)
	w.awaitEmpty()
}

func TestRunsStartedTogetherEndInOneOfTheirInputs(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]scenario{
		"on an app":         {from: base, to: base},
		"as first deploys":  {to: base},
		"making their home": {to: release{"Namespace/home": "a"}},
		"renaming the app":  {from: base, to: base, renames: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, _ := s.begin(t)
			var inputs []release
			var runs []*harness.Process
			for i := range 4 {
				input := release{"Secret/only-" + strconv.Itoa(i): "a", "ConfigMap/shared": "r" + strconv.Itoa(i)}
				for id, revision := range s.to {
					input[id] = revision
				}
				inputs, runs = append(inputs, input), append(runs, w.Davit(w.deploy(input, s.flags()...)...).Start())
			}
			for _, run := range runs {
				assert.Zero(t, run.Wait().Code)
			}
			result := w.read().release()
			assert.Contains(t, inputs, result)
			w.checkHolds(result)
		})
	}
}

func TestAFirstDeployThatIsOvertakenWhileItReadsPlansAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	slow, resume := w.holdAt(w.deploy(left), harness.Reads, harness.Path("/configmaps/base"))
	w.Davit(w.deploy(right)...).OK()

	resume()
	assert.Zero(t, slow.Wait().Code)
	w.checkHolds(left)
}

func TestARenameThatIsOvertakenDoesNotTakeTheLock(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Davit(w.deploy(base, "-a", "former")...).OK()
	slow, resumeSlow := w.holdAt(w.deploy(right, "--prev-app", "former"), harness.Writes)
	writer, resumeWriter := w.hold(w.deploy(left, "--prev-app", "former"))
	resumeSlow()
	slow.WaitFor(waitingOnRun)

	resumeWriter()
	assert.Zero(t, writer.Wait().Code)
	assert.Zero(t, slow.Wait().Code)
	w.checkHolds(right)
}

func TestOthersWaitWhileARunWrites(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Davit(w.deploy(base)...).OK()
	writer, resume := w.hold(w.deploy(left))

	assert.Contains(t, w.Davit(w.deploy(right, "--lock-timeout=200ms")...).Exits(1).Stderr, "Timed out after 200ms waiting for another run")
	w.Davit(w.deploy(right, "--diff-run")...).OK()
	remover := w.Davit(w.delete()...).Start()
	remover.WaitFor(waitingOnRun)
	assert.Equal(t, base, w.read().release())

	resume()
	assert.Zero(t, writer.Wait().Code)
	assert.Zero(t, remover.Wait().Code)
	w.awaitEmpty()
}

func TestADeployThatWaitedForADeleteStartsAfresh(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Davit(w.deploy(left)...).OK()
	remover, resume := w.hold(w.delete())
	writer := w.Davit(w.deploy(right)...).Start()
	writer.WaitFor(waitingOnRun)

	resume()
	assert.Zero(t, remover.Wait().Code)
	assert.Zero(t, writer.Wait().Code)
	w.checkHolds(right)
}

// stuck is a rollout that never ends.
var stuck = release{"Deployment/web": "missing"}

// startStuck returns a run that waits for a rollout, and has a Secret to prune after it.
func (w world) startStuck(h *harness.Env) *harness.Process {
	w.Davit(w.deploy(release{"Secret/old": "a"})...).OK()
	run := h.Davit(w.deploy(stuck)...).Start()
	run.WaitFor("ongoing: reconcile deployment/web")
	return run
}

func TestARunThatLostItsLockStopsWriting(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	run := w.startStuck(w.Env)
	w.editLocks(func(lock string) string {
		return regexp.MustCompile(`"holder":"\w+"`).ReplaceAllString(lock, `"holder":"other"`)
	})
	taken := w.read().records[0].String()

	result := run.Wait()
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "Lost the lock on the app: another run has taken it")
	after := w.read()
	assert.Equal(t, taken, after.records[0].String())
	assert.Contains(t, after.objects, "Secret/old")
}

func TestARunThatCannotRenewItsLockStops(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	p := w.Proxy()
	var cutOff atomic.Bool
	p.Inject(harness.Status(503), harness.Writes, func(harness.Request) bool { return cutOff.Load() })
	run := w.startStuck(p.Env)
	cutOff.Store(true)

	result := run.Wait()
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "Lost the lock on the app: it could not be renewed in time")
}

func TestASuspendedRunWritesNothingOnceItsLockHasExpired(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	run := w.startStuck(w.Env)
	run.Signal(syscall.SIGSTOP)
	// This ends the rollout, after which the suspended run would prune the Secret.
	next := release{"Deployment/web": "a", "Secret/old": "a"}
	w.Davit(w.deploy(next)...).OK()
	run.Signal(syscall.SIGCONT)

	assert.Contains(t, run.Wait().Stderr, "Lost the lock on the app")
	w.checkHolds(next)
}

func TestWritesThatWereQueuedAreNotSentOnceTheLockIsLost(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	secrets := release{}
	for i := range 30 {
		secrets["Secret/queued-"+strconv.Itoa(i)] = "a"
	}
	p := w.Proxy()
	putOff := p.Inject(harness.Unavailable(15), harness.Writes, harness.Path("/secrets"))
	run := p.Davit(w.deploy(secrets)...).Start()
	w.Eventually("every write waits for its retry", func() bool { return putOff.Hits() >= len(secrets) })
	run.Signal(syscall.SIGSTOP)
	w.Davit(w.deploy(base)...).OK()
	p.Clear()
	run.Signal(syscall.SIGCONT)

	assert.Contains(t, run.Wait().Stderr, "Lost the lock on the app")
	assert.Empty(t, p.Requests(harness.Writes))
	w.checkHolds(base)
}

func TestAnEditOfTheRecordDoesNotCostTheLock(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	run, resume := w.hold(w.deploy(left))
	w.Kubectl("label", "configmap/app", "team=blue").OK()

	resume()
	assert.Zero(t, run.Wait().Code)
	w.checkHolds(left)
	assert.Equal(t, "blue", w.Get("configmap/app").String("metadata", "labels", "team"))
}

func TestADeadRunsLockExpiresByItself(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	run := w.startStuck(w.Env)
	run.Signal(os.Kill)
	run.Wait()
	lock := w.JSON(w.read().records[0].String("metadata", "annotations", lockAnnotation))
	expires, err := time.Parse(time.RFC3339, lock.String("expires"))
	require.NoError(t, err)
	assert.Less(t, time.Until(expires), 30*time.Second)

	output := w.Davit(w.deploy(base)...).OK().Output()
	assert.Contains(t, output, waitingOnRun)
	assert.Contains(t, output, "was abandoned")
	assert.Contains(t, w.Davit("app-change", "ls", "-a", "app", "--json").OK().Stdout, "(abandoned)")
	w.checkHolds(base)
}
