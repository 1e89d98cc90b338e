package fields

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

// entryID names one key of a map, or one item of a keyed list, in one of the model's objects.
type entryID struct {
	kind, collection int
	key              string
}

func (id entryID) GoString() string {
	return fmt.Sprintf("%s %s %s", modelKinds[id.kind].kind, id.holder().path, id.key)
}

// entries are the values of all the maps and lists in the model's objects.
type entries map[entryID]string

// changedFrom lists the entries that were added, changed or removed.
func (e entries) changedFrom(before entries) map[entryID]bool {
	changed := map[entryID]bool{}
	for _, side := range []entries{before, e} {
		for id := range side {
			if before[id] != e[id] {
				changed[id] = true
			}
		}
	}
	return changed
}

// model knows who wrote what, and so what a deploy has to leave on the cluster.
type model struct {
	app
	random *rand.Rand
	serial int
	// input is what the next deploy gets, and last what the one before got.
	input, last entries
	// byPerson has the entries that are a person's. An item is its creator's, a key its last writer's.
	byPerson map[entryID]bool
	// rewritten has the values that the webhook gave to entries of the input, while nobody touches them.
	rewritten entries

	mu sync.Mutex
	// pending is what the webhook does once, to the next write of an object; admitted what it has done.
	pending, admitted entries
}

var seeds = flag.Uint64("seeds", 3, "how many runs of the model test to make")

// stripped is a key that the webhook removes from every write.
const stripped = "k0"

func TestADeployChangesWhatItsDiffShowsAndNothingOfOthers(t *testing.T) {
	t.Parallel()
	const rounds = 8
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			m := &model{
				app: newApp(t).withWidgets(), random: rand.New(rand.NewPCG(seed, 11)),
				input: entries{}, last: entries{}, byPerson: map[entryID]bool{}, rewritten: entries{}, pending: entries{}, admitted: entries{},
			}
			m.mutate(m.admit)
			for range 12 {
				m.editInput()
			}
			m.deploy(m.manifest()).OK()
			m.last = maps.Clone(m.input)
			for round := range rounds {
				for range m.random.IntN(24) {
					m.randomEdit()
				}
				m.deployAndCheck(round)
			}
		})
	}
}

func (m *model) randomEntry() entryID {
	kind := m.random.IntN(len(modelKinds))
	collection := m.random.IntN(len(modelKinds[kind].collections))
	return entryID{kind: kind, collection: collection, key: fmt.Sprint("k", m.random.IntN(5))}
}

// randomValue returns "", for a removal, or a value that has never been used.
func (m *model) randomValue() string {
	if m.random.IntN(3) == 0 {
		return ""
	}
	m.serial++
	return fmt.Sprint(m.serial)
}

func (m *model) randomEdit() {
	switch m.random.IntN(7) {
	case 0, 1:
		m.editLive(controller)
	case 2, 3:
		m.editLive(person)
	case 4:
		m.planAdmission()
	default:
		m.editInput()
	}
}

func (m *model) editInput() {
	id := m.randomEntry()
	value := m.randomValue()
	delete(m.rewritten, id)
	m.input[id] = value
	if value == "" {
		delete(m.input, id)
	}
}

func (m *model) editLive(manager string) {
	id := m.randomEntry()
	value := m.randomValue()
	if id.key == stripped {
		return
	}
	collection := id.holder()
	require.NoError(m.t, m.edit(manager, modelKinds[id.kind].path(m.Namespace), func(obj harness.Object) {
		if _, exists := collection.read(obj)[id.key]; !exists || collection.itemKey == "" {
			m.byPerson[id] = manager == person
		}
		collection.write(obj, id.key, value)
	}))
	delete(m.rewritten, id)
}

func (m *model) planAdmission() {
	id := m.randomEntry()
	value := m.randomValue()
	// A masked value that admission rewrites cannot be told from an edit, as no hash of it is kept.
	if value != "" && id.key != stripped && !id.holder().masked {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.pending[id] = value
	}
}

func (m *model) admit(request admission) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for kind, modelKind := range modelKinds {
		if modelKind.kind != request.Object.String("kind") || request.Object.String("metadata", "name") != "web" {
			continue
		}
		for _, collection := range modelKind.collections {
			collection.write(request.Object, stripped, "")
		}
		for id, value := range m.pending {
			// It leaves the entries of others alone, whose managers would get the credit for its values.
			if _, exists := id.holder().read(request.Object)[id.key]; id.kind == kind && (!exists || m.input[id] != "") {
				id.holder().write(request.Object, id.key, value)
				m.admitted[id] = value
			}
		}
	}
}

func (m *model) manifest() string {
	var texts []string
	for kind, modelKind := range modelKinds {
		obj := m.JSON(modelKind.json(m.t))
		for collection := range modelKind.collections {
			for key := range 5 {
				id := entryID{kind: kind, collection: collection, key: fmt.Sprint("k", key)}
				id.holder().write(obj, id.key, m.input[id])
			}
		}
		texts = append(texts, obj.String())
	}
	return documents(texts...)
}

// split takes an object's entries out of it, and returns the rest as JSON.
func split(kind int, obj harness.Object, into entries) string {
	for i, collection := range modelKinds[kind].collections {
		for key, value := range collection.read(obj) {
			into[entryID{kind: kind, collection: i, key: key}] = value
			collection.write(obj, key, "")
		}
		collection.write(obj, stripped, "") // an empty collection counts as none
	}
	for _, key := range []string{"resourceVersion", "generation", "managedFields"} {
		put(obj, nil, "metadata", key)
	}
	put(obj, nil, "metadata", "annotations", "kapp.k14s.io/original")
	put(obj, nil, "metadata", "annotations", "deployment.kubernetes.io/revision")
	put(obj, nil, "status")
	return strings.NewReplacer(`"annotations":{},`, "", `"resources":{},`, "", `,"resources":{}`, "").Replace(obj.String())
}

func (m *model) readCluster() (entries, []string) {
	found := entries{}
	var rest []string
	for kind, modelKind := range modelKinds {
		rest = append(rest, split(kind, m.read(modelKind.path(m.Namespace)), found))
	}
	return found, rest
}

var pathPart = regexp.MustCompile(`\["([^"]+)"\]|([\w-]+)`)

// shownChanges returns the entries in which the two sides of the plan's diff differ.
func (m *model) shownChanges() map[entryID]bool {
	before, after := entries{}, entries{}
	for _, change := range m.changes(m.manifest()) {
		kind := slices.IndexFunc(modelKinds, func(k modelKind) bool { return k.kind == change.String("kind") })
		old := m.JSON(change.String("object"))
		for _, field := range objects(change["fields"]) {
			var path []string
			for _, part := range pathPart.FindAllStringSubmatch(field.String("path"), -1) {
				path = append(path, part[1]+part[2])
			}
			put(old, field["before"], path...)
		}
		require.Equal(m.t, split(kind, old, before), split(kind, m.JSON(change.String("object")), after), "the diff shows something else too")
	}
	return after.changedFrom(before)
}

// expected applies the rule of ownership to what the cluster has.
func (m *model) expected(live entries) entries {
	want := entries{}
	for id, value := range live {
		if m.last[id] == "" && (id.holder().freeForm || !m.byPerson[id]) {
			want[id] = value
		}
	}
	maps.Copy(want, m.input)
	maps.Copy(want, m.rewritten)
	maps.Copy(want, m.admitted)
	maps.DeleteFunc(want, func(id entryID, _ string) bool { return id.key == stripped })
	return want
}

func (m *model) deployAndCheck(round int) {
	before, restBefore := m.readCluster()
	shown := m.shownChanges()
	m.deploy(m.manifest()).OK()
	after, restAfter := m.readCluster()

	m.mu.Lock()
	defer m.mu.Unlock()
	require.Equal(m.t, m.expected(before), after, "round %d: every entry is its owner's", round)
	require.Equal(m.t, restBefore, restAfter, "round %d: nothing else changes", round)
	// What the webhook does to this very write, no read-only plan can know.
	changed := after.changedFrom(before)
	for _, side := range []map[entryID]bool{shown, changed} {
		maps.DeleteFunc(side, func(id entryID, _ bool) bool { return m.admitted[id] != "" || id.key == stripped })
	}
	require.Equal(m.t, changed, shown, "round %d: the diff is what changed", round)
	require.Empty(m.t, m.changedFields(m.manifest()), "round %d: the next deploy has no changes", round)

	for id, value := range m.admitted {
		m.byPerson[id] = false
		if m.input[id] != "" {
			m.rewritten[id] = value
		}
	}
	m.last = maps.Clone(m.input)
	m.pending = entries{}
	m.admitted = entries{}
}
