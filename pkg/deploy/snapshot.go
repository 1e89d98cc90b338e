package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// snapshot is all that a plan is made from.
type snapshot struct {
	target
	// input has its objects placed in namespaces.
	input
	appLabel resource.Label
	// next is the record under the name and with the labels that a deploy gives it.
	next   app.Record
	kinds  kinds
	survey *survey
	stored app.Inventory

	labelled, named []*resource.Object
	owners          map[string]*resource.Object
	releasing       map[string]bool
	// homeMissing reports whether the namespace for a new app's record is known not to exist.
	homeMissing func() (bool, error)
	// makesHome says that the input creates that namespace.
	makesHome bool
	// strandedHome is all that there is of an app to be deleted whose record was never written.
	strandedHome *resource.Object
}

// observe reads the cluster in two rounds, while the input is parsed: first the record and what
// the cluster serves, then the inventory and the lists.
func (pl planner) observe(ctx context.Context) (*snapshot, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	discover := parallel.Start(func() (*cluster.Catalog, error) { return pl.client.cluster.Discover(ctx) })
	s := &snapshot{}
	occupant, err := pl.findOrBegin(ctx, s)
	if err != nil {
		return nil, err
	}
	record := s.record
	stored := parallel.Start(func() (app.Inventory, error) { return pl.client.store.ReadInventory(ctx, record) })
	if !s.byLabel && !s.record.Stored() {
		s.homeMissing = parallel.Start(func() (bool, error) {
			home, err := pl.client.cluster.Get(ctx, cluster.Namespaces, "", s.Namespace)
			return home == nil && err == nil, err
		})
	}
	catalog, err := discover()
	if err != nil {
		return nil, err
	}
	s.survey = pl.client.newSurvey(ctx, catalog, s.target, pl.request.ReadOptions)
	sweep := pl.deleting || pl.request.AllKinds
	s.survey.begin(ctx, s.survey.apis(sweep))

	if err := pl.place(ctx, s); err != nil {
		return nil, err
	}
	if err := pl.nameRecord(s, occupant); err != nil {
		return nil, err
	}
	if s.stored, err = stored(); err != nil {
		return nil, err
	}
	if err := pl.readObjects(ctx, s, sweep); err != nil {
		return nil, err
	}
	if s.strandedHome != nil {
		s.labelled = []*resource.Object{s.strandedHome}
	}
	return s, pl.readSurroundings(ctx, s)
}

// findOrBegin returns an error value for a ConfigMap that stands where a new app's record would.
func (pl planner) findOrBegin(ctx context.Context, s *snapshot) (occupant *app.NotARecordError, err error) {
	s.target, err = pl.client.find(ctx, pl.request.App)
	occupant, occupied := errors.AsType[*app.NotARecordError](err)
	_, absent := errors.AsType[*NotFoundError](err)
	if absent && pl.deleting {
		home, _ := pl.client.cluster.Get(ctx, cluster.Namespaces, "", s.Namespace) // not everyone may read it
		if value, stranded := pl.client.strandedLabel(ctx, home, s.Name); stranded && !home.Terminating() {
			s.target, err = s.with(app.NewRecord(s.Namespace, s.Name, value, s.Suffixed)), nil
			s.strandedHome = home
		}
	} else if (absent || occupied) && !pl.deleting {
		if problems := validation.IsDNS1123Subdomain(s.Name); len(problems) > 0 {
			return nil, fmt.Errorf("Expected app name '%s' to be a valid name for a ConfigMap: %s", s.Name, problems[0])
		}
		s.target, err = s.with(app.NewRecord(s.Namespace, s.Name, pl.stamps.Nonce, s.Suffixed)), nil
	}
	if err != nil {
		if _, inputErr := pl.read(); inputErr != nil && s.Name != "" {
			return nil, inputErr // the mistake nearest to the user comes first
		}
		return nil, err
	}
	if s.record.Locked(pl.client.cluster.Now()) && !pl.request.DryRun {
		return nil, busy(fmt.Sprintf("another run on app '%s' (namespace: %s) to finish", s.record.Name, s.Namespace))
	}
	if s.appLabel, err = s.label(); pl.deleting {
		err = nil // any selector can be deleted by
	}
	return occupant, err
}

func (pl planner) place(ctx context.Context, s *snapshot) (err error) {
	if s.input, err = pl.read(); err != nil {
		return err
	}
	if err := s.survey.awaitAPIs(ctx, s.survey.used.Join(app.UsageOf(refsOf(s.objects)))); err != nil {
		return err
	}
	s.kinds = newKinds(s.survey.catalog, s.objects)
	s.objects, err = pl.request.Placement.Place(s.objects, s.kinds.scope)
	return err
}

// nameRecord gives the record the suffix if the input wants its plain name for a ConfigMap.
func (pl planner) nameRecord(s *snapshot, occupant *app.NotARecordError) (err error) {
	if s.next = s.record; s.byLabel || pl.deleting {
		return nil
	}
	plainName := resource.Key{GroupKind: resource.ConfigMap, Namespace: s.Namespace, Name: s.Name}
	wanted := slices.ContainsFunc(s.objects, func(obj *resource.Object) bool { return obj.Key() == plainName })
	if occupant != nil {
		_, inApp := occupant.ConfigMap.Label(resource.LabelApp)
		_, marked := occupant.ConfigMap.Label(resource.LabelIsApp)
		if !wanted || inApp || marked || occupant.ConfigMap.Key() != plainName {
			return occupant
		}
	}
	if suffixed := wanted || s.Suffixed || s.record.Suffixed(); suffixed != s.record.Suffixed() || s.record.Name != s.Name {
		if s.next = s.record.Renamed(s.Namespace, s.Name, suffixed); !s.record.Stored() {
			s.record = s.next
		}
	}
	if _, err := labels.ValidatedSelectorFromSet(pl.request.Labels); err != nil {
		return fmt.Errorf("Expected valid labels for the app: %w", err)
	}
	s.next, err = s.next.WithLabels(pl.request.Labels)
	return err
}

// readSurroundings reads what only some plans need.
func (pl planner) readSurroundings(ctx context.Context, s *snapshot) (err error) {
	if pl.deleting || pl.request.AwaitTransient {
		if s.owners, err = pl.client.owners(ctx, s.kinds, s.labelled); err != nil {
			return err
		}
	}
	s.releasing = map[string]bool{}
	for _, name := range pl.request.TakeOverFrom {
		other, err := pl.client.store.Find(ctx, s.Namespace, name)
		if err != nil {
			return err
		} else if other.Stored() {
			s.releasing[other.Spec.LabelValue] = true
		}
	}
	if s.byLabel || pl.deleting {
		return nil
	}
	return pl.checkHome(ctx, s)
}

// checkHome looks at the namespace that holds the record.
func (pl planner) checkHome(ctx context.Context, s *snapshot) error {
	declared := slices.ContainsFunc(s.objects, func(obj *resource.Object) bool {
		return s.isHome(obj) && plan.Managed(obj) && pl.request.Filter.Matches(obj)
	})
	live := slices.Concat(s.labelled, s.named)
	at := slices.IndexFunc(live, s.isHome)
	switch {
	case declared && at >= 0 && live[at].Terminating() && !pl.request.DryRun:
		return busy(fmt.Sprintf("namespace '%s', which is being deleted, to go", s.Namespace))
	case s.record.Stored():
	case declared && at >= 0:
		if value, stranded := pl.client.strandedLabel(ctx, live[at], s.Name); stranded {
			s.releasing[value] = true
		}
	case declared:
		s.makesHome = true
	default:
		if missing, _ := s.homeMissing(); !missing {
			return nil // who may not read namespaces finds out on writing
		}
		if !pl.request.DryRun {
			return fmt.Errorf("namespaces %q not found", s.Namespace)
		}
		s.survey.warnings = append(s.survey.warnings, fmt.Sprintf("Namespace '%s', which is to hold the app's record, does not exist", s.Namespace))
	}
	return nil
}

// strandedLabel finds the trace of a run that died between making an app's namespace and its
// record: a label on that namespace that no app has.
func (c *Client) strandedLabel(ctx context.Context, home *resource.Object, appName string) (value string, stranded bool) {
	if home == nil {
		return "", false
	}
	createdFor, _ := home.Annotation(resource.AnnotationCreatedFor)
	value, labelled := home.Label(resource.LabelApp)
	if createdFor != appName || !labelled {
		return "", false
	}
	records, err := c.visibleRecords(ctx, home.Name())
	return value, err == nil && !slices.ContainsFunc(records, func(record app.Record) bool { return record.Spec.LabelValue == value })
}

// visibleRecords returns the apps of all namespaces, or of one for a user who may not see more.
func (c *Client) visibleRecords(ctx context.Context, namespace string) ([]app.Record, error) {
	records, _, err := c.store.List(ctx, "", "")
	if apierrors.IsForbidden(err) {
		records, _, err = c.store.List(ctx, namespace, "")
	}
	return records, err
}

func (s *snapshot) notices(now time.Time) []string {
	if !s.record.Stored() || !s.record.Spec.LastChange.Unfinished() {
		return nil
	}
	change := strings.TrimSpace("The last change " + s.record.Spec.LastChangeName)
	started := s.record.Spec.LastChange.StartedAt.Format(time.RFC3339)
	switch {
	case s.record.Locked(now):
		return []string{fmt.Sprintf("%s, started at %s, is unfinished: it is still running, or was abandoned a moment ago", change, started)}
	case s.record.Abandoned(now):
		return []string{fmt.Sprintf("%s, started at %s, was abandoned before it finished", change, started)}
	}
	return []string{fmt.Sprintf("%s, started at %s, is unfinished: it was abandoned, or kapp is still running it", change, started)}
}
