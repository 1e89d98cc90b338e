package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/consequence"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Match fails unless the plan does what the expected one does, less what has been done already. It
// compares masked forms, so it sees which masked values change, but not what they change to.
func (r *Report) Match(expected *Expected) error {
	masked := &Report{plan: r.plan, raw: r.raw}
	differences, err := masked.differences(expected.plan)
	if err != nil || len(differences) == 0 {
		return err
	}
	for i, difference := range differences {
		differences[i] = resource.Printable(difference, "")
	}
	return fmt.Errorf("The plan differs from the one in '%s'. Nothing was applied:\n%s", expected.path, resource.Bulleted(differences))
}

func purpose(d document[[]changeJSON]) string {
	return fmt.Sprintf("%s app '%s' (namespace: %s)", d.Command, d.App.Name, d.App.Namespace)
}

func (r *Report) differences(expected document[[]changeJSON]) ([]string, error) {
	actual := newDocument[[]changeJSON](r)
	if expected.Command != actual.Command || expected.App != actual.App {
		return []string{fmt.Sprintf("it was to %s, and is now to %s", purpose(expected), purpose(actual))}, nil
	}
	if was := expected.Cluster; was != nil && !was.Same(*actual.Cluster) {
		if was.Server == actual.Cluster.Server {
			return []string{fmt.Sprintf("it was made for another cluster at %s, or the app or its namespace has been created anew since", was)}, nil
		}
		return []string{fmt.Sprintf("it was made for another cluster, %s, and this is %s", was, actual.Cluster)}, nil
	}
	acting := r.actingSides()
	changes, err := parallel.Map(acting, func(sides Sides) (changeJSON, error) { return sides.json(), nil })
	if err != nil {
		return nil, err
	}
	for i, change := range consequencePlan(r.plan, acting).Changes {
		changes[i].downtime = consequence.DowntimeOf(change)
	}
	m := r.newMatcher(expected)
	differences, err := parallel.Map(pair(expected.Changes, changes), m.difference)
	differences = append(differences, newLosses(expected, changes)...)
	differences = slices.DeleteFunc(differences, func(text string) bool { return text == "" })
	if expected.Partial != actual.Partial && len(changes) > 0 {
		differences = append(differences, "only one of the two is limited to a part of the app")
	}
	if !slices.Equal(expected.UsedNamespaces, actual.UsedNamespaces) {
		const format = "the app was to use the namespaces %q, and is now to use %q"
		differences = append(differences, fmt.Sprintf(format, expected.UsedNamespaces, actual.UsedNamespaces))
	}
	return differences, err
}

// changePair is one resource's change in both plans. Either may be nil.
type changePair struct{ expected, actual *changeJSON }

// pair keeps the order of changes that share a key, as those with one generateName do.
func pair(expected, actual []changeJSON) []changePair {
	pairs := make([]changePair, len(expected))
	open := make(map[resource.Key][]int, len(expected))
	for i := range expected {
		key := expected[i].Key()
		pairs[i].expected = &expected[i]
		open[key] = append(open[key], i)
	}
	for i := range actual {
		key := actual[i].Key()
		if len(open[key]) == 0 {
			pairs = append(pairs, changePair{actual: &actual[i]})
			continue
		}
		pairs[open[key][0]].actual = &actual[i]
		open[key] = open[key][1:]
	}
	return pairs
}

// matcher holds the changes of an expected plan against the plan that was made now.
type matcher struct {
	report *Report
	values comparableValues
	// unchanged has the input that needs no write, and live all that the app has on the cluster.
	unchanged map[resource.Key]*plan.RawChange
	live      map[resource.Key]*resource.Object
	// creates has the keys of what the expected plan creates.
	creates map[resource.Key]bool
	// versions has, for each versioned resource, the version that an earlier run of the expected plan created.
	versions map[resource.Key]int
}

func (r *Report) newMatcher(expected document[[]changeJSON]) matcher {
	_, appLabel, _ := strings.Cut(r.plan.Inventory().Label, resource.LabelApp+"=")
	m := matcher{
		report:    r,
		values:    comparableValues{appLabel: appLabel},
		unchanged: map[resource.Key]*plan.RawChange{},
		live:      map[resource.Key]*resource.Object{},
		creates:   map[resource.Key]bool{},
		versions:  map[resource.Key]int{},
	}
	for _, change := range slices.Concat(r.raw.Changes, r.raw.Unchanged) {
		if change.Op == plan.Noop && change.Input != nil {
			m.unchanged[change.Input.Key()] = change
		}
	}
	for _, live := range r.raw.Owned {
		m.live[live.Key()] = live
	}
	for _, change := range expected.Changes {
		m.creates[change.Key()] = change.Op == plan.Create
	}
	for key, change := range m.unchanged {
		if base, number, versioned := prepare.SplitVersion(change.Input); versioned && m.creates[key] {
			m.versions[base] = number
		}
	}
	return m
}

func (c *changeJSON) action() string {
	if c.Strategy == "" {
		return string(c.Op)
	}
	return fmt.Sprintf("%s (strategy: %s)", c.Op, c.Strategy)
}

func (c *changeJSON) mayReplace() bool {
	return c.Strategy == plan.AlwaysReplace || c.Strategy == plan.FallbackOnReplace
}

// difference returns "" if there is none.
func (m matcher) difference(p changePair) (string, error) {
	was := p.expected
	now := p.actual
	switch {
	case was == nil && (m.prunesOwnAttempt(now) || m.prunesSurplusVersion(now)):
		return "", nil
	case was == nil:
		return fmt.Sprintf("%s: %s was not expected", now.Ref, now.action()), nil
	case now == nil:
		done, err := m.isDone(was)
		if done {
			return "", nil
		}
		return fmt.Sprintf("%s: %s is no longer planned", was.Ref, was.action()), err
	case was.action() == now.action() && was.UID == now.UID:
		return m.sameChange(was, now)
	}
	if repeats, err := m.repeats(was, now); repeats || err != nil {
		return "", err
	}
	if was.action() != now.action() {
		return fmt.Sprintf("%s: %s was expected, and %s is planned", now.Ref, was.action(), now.action()), nil
	}
	return fmt.Sprintf("%s: it was deleted and created again since", now.Ref), nil
}

// prunesOwnAttempt reports whether a change deletes what an earlier run of the expected plan created under a generated name.
func (m matcher) prunesOwnAttempt(now *changeJSON) bool {
	live := m.live[now.Key()]
	if now.Op != plan.Delete || live == nil || live.GenerateName() == "" || now.destroysData {
		return false
	}
	key := now.Key()
	key.Name = live.GenerateName() + "*"
	return m.creates[key]
}

// prunesSurplusVersion reports whether a change deletes a version that the expected plan's new one has
// made one too many. The run that creates a version leaves that to the next.
func (m matcher) prunesSurplusVersion(now *changeJSON) bool {
	live := m.live[now.Key()]
	// An old version of a Secret is there to be pruned. One of a claim holds what no input can bring back.
	holdsData := now.destroysData && now.Key().GroupKind != resource.Secret
	if now.Op != plan.Delete || live == nil || holdsData || len(now.losses()) > 0 {
		return false
	}
	base, number, versioned := prepare.SplitVersion(live)
	return versioned && number < m.versions[base]
}

// isDone reports whether the cluster already is as an expected change would leave it.
func (m matcher) isDone(was *changeJSON) (bool, error) {
	change := m.unchanged[was.Key()]
	switch {
	case was.Op == plan.Delete:
		return change == nil && m.live[was.Key()] == nil, nil
	case change == nil:
		return false, nil
	case was.Op == plan.Exists:
		return true, nil
	}
	// The input lacks what others have added to a list, and the live object has the server's defaults. Either can be proof.
	proofs := []*resource.Object{change.Input}
	if live := change.Live; live != nil {
		proofs = []*resource.Object{change.Input.With(live.ResourceVersion(), "metadata", "resourceVersion"), live}
	}
	source := m.report.programSource()
	for _, proof := range proofs {
		source.Changes = []*plan.RawChange{{Op: plan.Create, Input: change.Input, Live: change.Live}}
		source.Changes[0].Target = proof.WithoutBookkeeping()
		now := source.Sides(false)[0].json()
		if unmet, err := m.values.unmet(was, &now); len(unmet) == 0 || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// sameChange compares two changes that do the same to the same object.
func (m matcher) sameChange(was, now *changeJSON) (string, error) {
	const named = 8
	var paths []string
	var err error
	switch was.Op {
	case plan.Create:
		paths, err = m.values.objectDifferences(was, now)
	case plan.Update:
		paths, err = m.values.fieldDifferences(was, now)
	}
	if err != nil {
		return "", err
	}
	if len(paths) == 0 {
		return newDowntime(was, now)
	}
	slices.Sort(paths)
	return fmt.Sprintf("%s: %s differs in %s", now.Ref, now.Op, strings.Join(resource.Abridge(slices.Compact(paths), named), ", ")), nil
}

// newDowntime passes over downtime that comes only from another count of Pods, which is an autoscaler's move.
func newDowntime(was, now *changeJSON) (string, error) {
	if now.downtime == "" || was.Reviewed == nil || was.Reviewed.Pods.Downtime != "" {
		return "", nil
	}
	if same, err := sameRollout(was, now); same || err != nil {
		return "", err
	}
	return fmt.Sprintf("%s: %s now comes with downtime (%s)", now.Ref, now.Op, now.downtime), nil
}

// repeats reports whether a change only finishes or repeats an expected one that an earlier run began.
func (m matcher) repeats(was, now *changeJSON) (bool, error) {
	switch {
	case now.Op == plan.Create && was.mayReplace():
		// The run ended between the two halves of a replacement.
		unreviewed, err := m.values.beyond(was, now)
		if err != nil || len(unreviewed) > 0 {
			return false, err
		}
	case now.Op == plan.Update && (was.Op == plan.Create || was.mayReplace()):
		// A nonce has its resource written by every run.
		if now.destroysData || slices.ContainsFunc(now.Fields, func(field fieldJSON) bool { return !isStamp(field.Path) }) {
			return false, nil
		}
	default:
		return false, nil
	}
	unmet, err := m.values.unmet(was, now)
	return len(unmet) == 0, err
}

// newLosses names what the changes destroy and the expected plan did not say.
func newLosses(expected document[[]changeJSON], changes []changeJSON) []string {
	reviewed := map[string]bool{}
	for _, change := range expected.Changes {
		for id := range change.losses() {
			reviewed[id] = true
		}
	}
	// A plan without a cluster is from before changes listed their losses. Its notes name them.
	var notes string
	for _, n := range expected.Notes {
		if expected.Cluster == nil && n.Kind == plan.NoteDataLoss {
			notes += n.Text + "\n"
		}
	}
	var differences []string
	for _, change := range changes {
		if expected.Cluster == nil {
			change.Unread = nil
		}
		losses := change.losses()
		for _, id := range resource.SortedKeys(losses) {
			if loss := losses[id]; !reviewed[id] && !strings.Contains(notes, loss.name) {
				differences = append(differences, fmt.Sprintf("%s: %s now also destroys %s", change.Ref, change.Op, loss.text))
			}
		}
	}
	return differences
}

// loss is something that goes along with a change. Its text holds its name.
type loss struct{ name, text string }

// losses returns what a change takes along, by what tells one loss from another.
func (c *changeJSON) losses() map[string]loss {
	losses := map[string]loss{}
	for _, lost := range c.TakesAlong {
		losses[fmt.Sprint(lost.Resource.Key(), " ", lost.Volume)] = loss{lost.Resource.String(), lost.String()}
	}
	for _, erased := range c.Erases {
		losses[fmt.Sprint(erased.Resource.Key(), " field ", erased.Path)] = loss{erased.String(), erased.String()}
	}
	for _, unread := range c.Unread {
		losses[fmt.Sprint(c.Key(), " unread ", unread.Group, "/", unread.Kind)] = loss{unread.String(), unread.String()}
	}
	return losses
}
