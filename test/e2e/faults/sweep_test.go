package faults

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

// scenario is a run that takes an app from one release to another. Nil is no app.
type scenario struct {
	name     string
	from, to release
	// renames says that the app had another name before the run.
	renames bool
	// rollsBack says that the run goes back to a release which the app had before.
	rollsBack bool
}

var (
	first = release{
		"ConfigMap/kept": "a", "ConfigMap/fallback-on-replace": "a", "ConfigMap/always-replace": "a", "Secret/dropped": "a", "Deployment/web": "a",
	}
	second = release{
		"ConfigMap/kept": "a", "ConfigMap/fallback-on-replace": "b", "ConfigMap/always-replace": "b", "Role/added": "b", "Deployment/web": "b",
	}
	housed = release{"Namespace/home": "a", "ClusterRole/home": "a", "Secret/password": "a"}

	scenarios = []scenario{
		{name: "deploy", to: release{"ConfigMap/settings": "a", "Secret/password": "a", "Deployment/web": "a"}},
		{name: "upgrade", from: first, to: second},
		{name: "delete", from: release{"ConfigMap/settings": "a", "ClusterRole/home": "a", "Deployment/web": "a"}},
		{name: "rename", from: release{"Secret/password": "a"}, to: release{"Secret/password": "b"}, renames: true},
		{name: "rollback", from: release{"ConfigMap/fallback-on-replace": "b", "Secret/password": "a", "Role/added": "b", "Deployment/web": "b"},
			to: release{"ConfigMap/fallback-on-replace": "a", "Secret/password": "a", "ConfigMap/pruned": "a", "Deployment/web": "a"}, rollsBack: true},
		{name: "deploy with namespace", to: housed},
		{name: "delete with namespace", from: housed},
	}
)

// mishap is what happens at one request.
type mishap struct {
	name  string
	fault harness.Fault
	// only narrows down the requests at which it differs from the other mishaps.
	only harness.Match
	// afterwards meets each repetition of the request or, in an outage, every later request.
	afterwards harness.Fault
	outage     bool
	// repetitions, if set, is how many requests afterwards meets.
	repetitions int
	// ends says that the run cannot be expected to get over it.
	ends bool
	// thenDelete has a delete clear up, in place of a second try.
	thenDelete bool
}

var mishaps = []mishap{
	{name: "429", fault: harness.Status(429)},
	{name: "500", fault: harness.Status(500)},
	{name: "503", fault: harness.Status(503)},
	{name: "503 with Retry-After", fault: harness.Unavailable(2), afterwards: harness.Unavailable(2), repetitions: 3},
	{name: "301 of a read", fault: harness.Redirect(301), only: harness.Reads},
	{name: "301 of a write", fault: harness.Redirect(301), only: harness.Writes, ends: true},
	{name: "307", fault: harness.Redirect(307)},
	{name: "reset before", fault: harness.ResetBefore},
	{name: "reset after", fault: harness.ResetAfter, only: harness.Writes},
	{name: "cut body", fault: harness.CutBody},
	{name: "expired watch", fault: harness.ExpireWatch, only: harness.Watches},
	{name: "silent watch", fault: harness.SilentWatch, only: harness.Watches},
	{name: "kill before", fault: harness.KillBefore, ends: true},
	{name: "kill after", fault: harness.KillAfter, only: harness.Writes, ends: true},
	{name: "kill after and delete", fault: harness.KillAfter, only: harness.Writes, ends: true, thenDelete: true},
	{name: "interrupt", fault: harness.Signal(os.Interrupt), ends: true},
	{name: "lost reply and 403", fault: harness.ResetAfter, afterwards: harness.Status(403), only: harness.Writes, ends: true},
	{name: "lasting 503", fault: harness.Status(503), afterwards: harness.Status(503), ends: true},
	{name: "outage", fault: harness.ResetAfter, afterwards: harness.Status(503), outage: true, only: harness.Writes, ends: true},
}

// point is one request of a scenario. Requests overlap, so it goes by what is asked and not by position.
type point struct {
	request    harness.Request
	signature  string
	occurrence int
}

var (
	generatedPart = regexp.MustCompile(`(-change|davit-inventory|davit-revisions)-[\w-]+`)
	nameInBody    = regexp.MustCompile(`"name":"([^"]+)"`)
)

func (w world) signature(r harness.Request) string {
	text := r.Method + " " + r.Path
	if name := nameInBody.FindStringSubmatch(r.Body); name != nil && r.Method == http.MethodPost {
		text += " " + name[1] + r.Query.Get("dryRun")
	} else if harness.Watches(r) {
		text += " watch"
	}
	return generatedPart.ReplaceAllString(strings.ReplaceAll(text, w.home, "home"), "$1")
}

// begin sets the scene, and returns the command that is to meet a mishap.
func (s scenario) begin(t *testing.T) (world, []string) {
	w := newWorld(t)
	if s.from["Namespace/home"]+s.to["Namespace/home"] != "" {
		w.home += "-home"
	}
	switch {
	case s.renames:
		w.Davit(w.deploy(s.from, "-a", "former")...).OK()
	case s.rollsBack:
		w.Davit(w.deploy(s.to)...).OK()
		w.Davit(w.deploy(s.from)...).OK()
		return w, []string{"rollback", "-a", "app", "-n", w.home, "-y", "--to", "1"}
	case s.from != nil:
		w.Davit(w.deploy(s.from)...).OK()
	}
	if s.to == nil {
		return w, w.delete()
	}
	return w, w.deploy(s.to, s.flags()...)
}

func (s scenario) flags() []string {
	if s.renames {
		return []string{"--prev-app", "former"}
	}
	return nil
}

// A delete lists every kind that the cluster has. LimitRanges stand for all those that the app does not use.
var sweptLists = regexp.MustCompile(`^/apis?$|/(configmaps|secrets|namespaces|roles|clusterroles|deployments|replicasets|pods|limitranges)$`)

func (s scenario) points(t *testing.T) []point {
	w, command := s.begin(t)
	p := w.Proxy()
	p.Davit(command...).OK()
	var points []point
	seen := map[string]int{}
	for _, request := range p.Requests() {
		if harness.Reads(request) && request.Query.Has("limit") && !sweptLists.MatchString(request.Path) {
			continue
		}
		signature := w.signature(request)
		seen[signature]++
		points = append(points, point{request, signature, seen[signature]})
	}
	slices.SortStableFunc(points, func(a, b point) int { return strings.Compare(a.signature, b.signature) })
	return points
}

func TestSweep(t *testing.T) {
	t.Parallel()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			type trial struct {
				point
				mishap
			}
			var trials []trial
			points := s.points(t)
			for _, at := range points {
				for _, m := range mishaps {
					if m.only == nil || m.only(at.request) {
						trials = append(trials, trial{at, m})
					}
				}
			}
			if !exhaustive {
				const sample = 6
				rand.New(rand.NewPCG(1, 2)).Shuffle(len(trials), func(i, j int) { trials[i], trials[j] = trials[j], trials[i] })
				trials = trials[:sample]
			}
			var struck atomic.Int64
			t.Cleanup(func() {
				t.Logf("%s: %d requests, %d runs, %d met their fault", s.name, len(points), len(trials), struck.Load())
			})
			for _, trial := range trials {
				t.Run(fmt.Sprintf("%s at %s %d", trial.name, strings.ReplaceAll(trial.signature, "/", "."), trial.occurrence), func(t *testing.T) {
					t.Parallel()
					struck.Add(int64(s.try(t, trial.point, trial.mishap)))
				})
			}
		})
	}
}

// try returns whether the request came, as 1 or 0: a few depend on how fast the controllers are.
func (s scenario) try(t *testing.T, at point, m mishap) int {
	w, command := s.begin(t)
	before := w.read()
	p := w.Proxy()
	same := func(r harness.Request) bool { return w.signature(r) == at.signature }
	var injection atomic.Pointer[harness.Injection] // the proxy reads it
	if m.afterwards != nil {
		later := func(r harness.Request) bool { return injection.Load().Hits() > 0 && (m.outage || same(r)) }
		p.Inject(m.afterwards, later, harness.First(cmp.Or(m.repetitions, math.MaxInt)))
	}
	injection.Store(p.Inject(m.fault, same, harness.Nth(at.occurrence)))
	result := p.Davit(command...).Run()

	after := w.read()
	assert.NotContains(t, result.Output(), "Internal error")
	assert.NotContains(t, result.Output(), "swordfish")
	w.checkTracked(after)
	s.checkNothingLost(t, before, after)
	switch {
	case !m.ends:
		require.Zero(t, result.Code, "one passing fault ended the run")
		fallthrough
	case result.Code == 0:
		s.checkDone(w)
	default:
		assert.Contains(t, []int{1, -1}, result.Code)
		w.expireLock()
		if m.thenDelete {
			w.Davit(w.delete(s.flags()...)...).OK()
			w.awaitEmpty()
			break
		}
		w.Davit(command...).OK()
		s.checkDone(w)
	}
	return injection.Load().Hits()
}

func (s scenario) checkNothingLost(t *testing.T, before, after state) {
	for id, old := range before.objects {
		if s.to[id] != "" && !replaced[id] {
			assert.Equal(t, old.String("metadata", "uid"), after.objects[id].String("metadata", "uid"), "%s was lost", id)
		}
		if s.to != nil && s.to[id] == "" && after.objects[id] == nil {
			assert.Equal(t, s.to, after.release(), "%s was pruned before the rest was in place", id)
		}
	}
}

func (s scenario) checkDone(w world) {
	if s.to == nil {
		w.awaitEmpty()
		return
	}
	w.checkHolds(s.to)
	w.Davit(w.deploy(s.to, "--diff-run", "--diff-exit-status")...).Exits(2)
}
