package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var universe = []string{"ConfigMap/one", "ConfigMap/two", "ConfigMap/fallback-on-replace", "Secret/one", "Secret/two", "Role/one", "ClusterRole/home"}

// model is all that an app is: its objects' revisions.
type model struct {
	world
	random *rand.Rand
	holds  release
}

func TestModel(t *testing.T) {
	t.Parallel()
	const steps = 20
	seeds := 3
	if exhaustive {
		seeds = 50
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			m := &model{world: newWorld(t), random: rand.New(rand.NewPCG(uint64(seed), 0)), holds: release{}}
			moves := []func(){m.deployAll, m.deployAll, m.patch, m.deployKind, m.editByHand, m.editByHand, m.deleteByHand, m.deleteKind, m.deleteAll}
			for range steps {
				moves[m.random.IntN(len(moves))]()
				s := m.read()
				require.Equal(t, m.holds, s.release())
				m.checkTracked(s)
			}
			m.deleteAll()
		})
	}
}

func (m *model) pick() string { return universe[m.random.IntN(len(universe))] }

func (m *model) pickKind() (kindName string, selected func(id string) bool) {
	kindName, _, _ = strings.Cut(m.pick(), "/")
	return kindName, func(id string) bool { return strings.HasPrefix(id, kindName+"/") }
}

func (m *model) input() release {
	input := release{}
	for range 1 + m.random.IntN(2*len(universe)) {
		input[m.pick()] = []string{"a", "b"}[m.random.IntN(2)]
	}
	return input
}

// run deploys, and checks that the exit code and the inventory tell the truth.
func (m *model) run(input release, prunes bool, selected func(string) bool, flags ...string) {
	next := maps.Clone(m.holds)
	maps.DeleteFunc(next, func(id, _ string) bool { return prunes && selected(id) })
	for id, revision := range input {
		if selected(id) {
			next[id] = revision
		}
	}
	code := 3
	if maps.Equal(next, m.holds) {
		code = 2
	}
	m.Davit(m.deploy(input, append(flags, "--apply-exit-status", "--dangerous-allow-empty-list-of-resources")...)...).Exits(code)
	m.holds = next

	listed := release{}
	inventory := m.JSON(m.Davit("inventory", "-a", "app", "-o", "json").OK().Stdout)
	for i := 0; inventory.Field("resources", fmt.Sprint(i)) != nil; i++ {
		field := func(name string) string { return inventory.String("resources", fmt.Sprint(i), name) }
		listed[field("kind")+"/"+strings.ReplaceAll(field("name"), m.home, "home")] = ""
	}
	assert.Equal(m.t, slices.Sorted(maps.Keys(m.holds)), slices.Sorted(maps.Keys(listed)))
}

func everything(string) bool { return true }

func (m *model) deployAll() { m.run(m.input(), true, everything) }

func (m *model) patch() { m.run(m.input(), false, everything, "--patch") }

func (m *model) deployKind() {
	kindName, selected := m.pickKind()
	m.run(m.input(), true, selected, "--filter-kind", kindName)
}

func (m *model) deleteKind() {
	kindName, selected := m.pickKind()
	m.Davit(m.delete("--filter-kind", kindName)...).OK()
	maps.DeleteFunc(m.holds, func(id, _ string) bool { return selected(id) })
}

func (m *model) deleteAll() {
	m.Davit(m.delete()...).OK()
	clear(m.holds)
	m.awaitEmpty()
}

func (m *model) byHand(id, method, body string) {
	kindName, name, _ := strings.Cut(id, "/")
	collection, _, _ := strings.Cut(kinds[kindName].collection, "?")
	path := strings.ReplaceAll(collection, "${HOME}", m.home) + "/" + strings.ReplaceAll(name, "home", m.home)
	_, err := m.Cluster.Do(m.t.Context(), method, path, body)
	require.NoError(m.t, err)
}

func (m *model) editByHand() {
	if id := m.pick(); m.holds[id] != "" {
		kindName, _, _ := strings.Cut(id, "/")
		m.byHand(id, http.MethodPatch, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {annotations: {revision: edited}}}", kinds[kindName].apiVersion, kindName))
		m.holds[id] = "edited"
	}
}

func (m *model) deleteByHand() {
	if id := m.pick(); m.holds[id] != "" {
		m.byHand(id, http.MethodDelete, "")
		delete(m.holds, id)
	}
}
