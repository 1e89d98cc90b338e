package guard

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// deletion is one change, with what it takes along.
type deletion struct {
	*outlook
	change  Change
	verdict *Verdict
}

// rules each look for one danger, and return its error or nil. Nothing overrides the first two.
var rules = []func(deletion) error{
	keptObjectsSurvive,
	inputSurvives,
	unselectedObjectsSurvive,
	boundVolumesSurviveADeploy,
	otherAppsSurvive,
	unownedObjectsSurvive,
	unreadIsNotEmpty,
}

func (d deletion) dangers() []error {
	var dangers []error
	for _, rule := range rules {
		if danger := rule(d); danger != nil {
			dangers = append(dangers, danger)
		}
	}
	return dangers
}

// keptObjectsSurvive stops a replacement or a scale-down, which cannot leave a kept object in place
// as a deletion can. An object that is all in its manifest loses nothing by being replaced.
func keptObjectsSurvive(d deletion) error {
	for _, obj := range d.deletedBy(d.change) {
		stay := d.stays[obj.UID()]
		if stay == nil || stay.Kept == nil {
			continue
		}
		kind := obj.GroupKind()
		if *stay.Kept != obj.Ref() || kind.Custom() || isData(kind) && kind != resource.Secret {
			return &KeptError{Kept: *stay.Kept, ClusterMarks: d.clusterMarks(stay.Kept.Key())}
		}
	}
	return nil
}

func inputSurvives(d deletion) error {
	losses := slices.DeleteFunc(slices.Clone(d.verdict.Losses), func(loss Loss) bool { return loss.Reason != InInput && loss.Reason != OwnRecord })
	if len(losses) == 0 {
		return nil
	}
	return &StillNeededError{losses}
}

func unselectedObjectsSurvive(d deletion) error {
	losses := d.unpermitted(func(loss Loss) bool { return loss.Reason == NotSelected })
	if len(losses) == 0 {
		return nil
	}
	return &NotSelectedError{losses}
}

func boundVolumesSurviveADeploy(d deletion) error {
	losses := d.unpermitted(func(loss Loss) bool { return loss.Volume != "" })
	if len(losses) == 0 || d.request.DeleteRequested {
		return nil
	}
	return &BoundVolumeError{losses}
}

func otherAppsSurvive(d deletion) error {
	losses := d.unpermitted(func(loss Loss) bool { return loss.Reason == OtherApp })
	if len(losses) == 0 {
		return nil
	}
	return &OtherAppError{losses}
}

// unownedObjectsSurvive lets a delete empty the app's Namespaces. A CRD's objects may be anywhere
// and anyone's, so only those with the app's label may go with it.
func unownedObjectsSurvive(d deletion) error {
	losses := d.unpermitted(func(loss Loss) bool {
		if loss.Reason != Unowned {
			return false
		}
		obj := d.byUID[loss.uid]
		if d.deletedKinds[obj.GroupKind()] {
			return !d.request.Belongs(obj)
		}
		return !d.request.DeleteRequested
	})
	if len(losses) == 0 {
		return nil
	}
	return &UnownedError{losses}
}

// unreadIsNotEmpty makes one exception. Even the built-in admin role may not list every kind in a
// Namespace, so it is enough to see the kinds that hold data and apps' records.
func unreadIsNotEmpty(d deletion) error {
	unread := slices.DeleteFunc(slices.Clone(d.verdict.Unread), func(u Unread) bool {
		essential := u.holder.Key().GroupKind == resource.CRD || slices.Contains(searchedKinds, resource.GroupKind{Group: u.Group, Kind: u.Kind})
		return d.permits(u.uid) || u.Forbidden && !essential
	})
	if len(unread) == 0 {
		return nil
	}
	return &UnreadError{unread}
}

func (d deletion) permits(uid string) bool { return d.request.AllowDataLoss || d.allowed[uid] }

// unpermitted returns the matching losses that neither the flag nor an annotation permits.
func (d deletion) unpermitted(matches func(Loss) bool) []Loss {
	return slices.DeleteFunc(slices.Clone(d.verdict.Losses), func(loss Loss) bool { return !matches(loss) || d.permits(loss.uid) })
}

var apiService = resource.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}

// obstacles returns the plan's other deletions that may remove the dangers, or nil if any danger
// is sure to remain. A finalizer may delete another app, and an API that is down may be the app's own.
func (d deletion) obstacles(dangers []error) []resource.Key {
	var needs []func(*resource.Object) bool
	for _, danger := range dangers {
		switch danger := danger.(type) { //nolint:errorlint // the rules' own errors are not wrapped
		case *OtherAppError:
			needs = append(needs, mayDeleteApp)
		case *UnreadError:
			for _, unread := range danger.Unread {
				needs = append(needs, func(obj *resource.Object) bool {
					return !unread.Forbidden && obj.GroupKind() == apiService && resource.String(obj.Tree(), "spec", "group") == unread.Group
				})
			}
		default:
			return nil
		}
	}
	var keys []resource.Key
	for _, needed := range needs {
		found := d.otherDeletions(needed)
		if len(found) == 0 || d.change.Action != Delete {
			return nil
		}
		keys = append(keys, found...)
	}
	return keys
}

func (d deletion) otherDeletions(matches func(*resource.Object) bool) []resource.Key {
	var keys []resource.Key
	for _, other := range d.changes {
		if other.Action == Delete && other.Live != d.change.Live && d.stays[other.Live.UID()] == nil && matches(other.Live) {
			keys = append(keys, other.Live.Key())
		}
	}
	return keys
}

// mayDeleteApp leaves out Namespaces, as some platforms put a finalizer on every one.
func mayDeleteApp(obj *resource.Object) bool {
	return obj.GroupKind() != resource.Namespace && len(operatorFinalizers(obj)) > 0
}

// operatorFinalizers leaves out Kubernetes' own, which delete nothing that the graph does not have.
func operatorFinalizers(obj *resource.Object) []string {
	return slices.DeleteFunc(obj.Finalizers(), func(finalizer string) bool {
		domain, _, _ := strings.Cut(finalizer, "/")
		return slices.Contains(builtInFinalizers, domain)
	})
}

// builtInFinalizers are domains, or whole names that have none. Add-ons use others under k8s.io.
var builtInFinalizers = []string{
	"kubernetes.io", "service.kubernetes.io", "batch.kubernetes.io", "customresourcecleanup.apiextensions.k8s.io", "orphan", "foregroundDeletion",
}
