package plan

import (
	"errors"
	"fmt"
	"strings"

	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Conflict is a live object that the input names and another app holds.
type Conflict struct {
	Resource resource.Ref
	Owner    resource.Label
}

// OwnershipError lists the objects that belong to other apps.
type OwnershipError struct {
	Conflicts []Conflict
	// Apps describes the owners that could be identified, as "'name' namespace: ns".
	Apps map[resource.Label]string
}

func (e *OwnershipError) Error() string {
	lines := []string{"Ownership errors:"}
	var withoutRecord resource.Label
	for _, conflict := range e.Conflicts {
		owner := fmt.Sprintf("label '%s'", conflict.Owner)
		if app := e.Apps[conflict.Owner]; app != "" {
			owner = fmt.Sprintf("app %s (%s)", app, owner)
		} else {
			withoutRecord = conflict.Owner
		}
		lines = append(lines, fmt.Sprintf("- Resource '%s' is already associated with a different %s", conflict.Resource, owner))
	}
	if withoutRecord.Key != "" {
		lines = append(lines, fmt.Sprintf("No app that you can see has that label. To see what has it, run inspect -a label:%s\n"+
			"If this app's record was lost, take its resources back with --dangerous-override-ownership-of-existing-resources", withoutRecord))
	}
	return strings.Join(lines, "\n")
}

// checkOwnership fails if the plan would write to objects that are not the app's to take.
func (b *builder) checkOwnership() error {
	var taken []*resource.Object
	for _, change := range b.plan.Changes {
		if change.Op == Update {
			taken = append(taken, change.Live)
		}
	}
	return b.plan.MayTake(taken...)
}

// MayTake fails for live objects that are app records, belong to another app, or would be adopted
// against the user's wish.
func (p *Plan) MayTake(objects ...*resource.Object) error {
	r := p.request
	var records, unowned []string
	var conflicts []Conflict
	for _, live := range objects {
		value, labelled := live.Label(r.Labeller.App.Key)
		_, isRecord := live.Label(resource.LabelIsApp)
		_, released := r.Releasing[value]
		switch {
		case isRecord:
			records = append(records, fmt.Sprintf("- Resource '%s' has a disallowed label '%s'", live, resource.LabelIsApp))
		case r.Belongs(live) || p.handedOver(live):
		case labelled && !r.TakeOver && !released && !live.Copied():
			conflicts = append(conflicts, Conflict{Resource: live.Ref(), Owner: resource.Label{Key: r.Labeller.App.Key, Value: value}})
		case !labelled && r.RefuseAdoption:
			unowned = append(unowned, fmt.Sprintf("- Resource '%s' already exists, managed by %s", live, previousManager(live)))
		}
	}
	switch {
	case len(records) > 0:
		return errors.New("Disallowed labels errors:\n" + strings.Join(records, "\n"))
	case len(conflicts) > 0:
		return &OwnershipError{Conflicts: conflicts}
	case len(unowned) > 0:
		return errors.New("Refusing to adopt existing resources (--adopt=false):\n" + strings.Join(unowned, "\n"))
	}
	return nil
}

func previousManager(live *resource.Object) string {
	if release, found := live.Annotation(resource.AnnotationHelmRelease); found {
		return fmt.Sprintf("Helm release '%s'", release)
	}
	if value, found := live.Label(resource.LabelApp); found {
		return fmt.Sprintf("the app with label '%s=%s'", resource.LabelApp, value)
	}
	if manager := drift.LastWriter(live, nil).Name; manager != "" {
		return manager
	}
	return "an unknown manager"
}

func (b *builder) noteAdoption(live *resource.Object) {
	if b.plan.handedOver(live) {
		b.plan.note(NoteAdoption, live, "Taking over %s from another app of the group", live)
		return
	}
	from := previousManager(live)
	value, _ := live.Label(b.Labeller.App.Key)
	if name := b.Releasing[value]; name != "" {
		from = fmt.Sprintf("app '%s'", name)
	}
	b.plan.note(NoteAdoption, live, "Adopting %s from %s", live, from)
	release, found := live.Annotation(resource.AnnotationHelmRelease)
	namespace, _ := live.Annotation(resource.AnnotationHelmNamespace)
	key := namespace + "/" + release
	if found && !b.releases[key] {
		b.releases[key] = true
		b.plan.note(NoteAdoption, live, "'helm uninstall %s' would delete the adopted objects. To retire the release and keep them, "+
			"delete only its records: kubectl delete secret -n %s -l owner=helm,name=%s", release, namespace, release)
	}
}
