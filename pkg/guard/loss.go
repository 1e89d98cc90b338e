package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Reason says whose a lost object is.
type Reason string

// The reasons.
const (
	InInput Reason = "in-input"
	// OwnRecord is the record of this app, which is still needed.
	OwnRecord Reason = "own-record"
	// NotSelected is a part of this app that a filter left out.
	NotSelected Reason = "not-selected"
	// OtherApp is an object or the record of another app or of a Helm release.
	OtherApp Reason = "other-app"
	// Unowned is in a Namespace or of a CRD that goes, and has no owner that goes too.
	Unowned Reason = "unowned"
	// Dependent goes because its owners do.
	Dependent Reason = "dependent"
	// Binding is the deleted claim or volume itself, which loses its binding.
	Binding Reason = "binding"
)

// Loss is one object that goes along with a deletion.
type Loss struct {
	Resource resource.Ref `json:"resource"`
	Reason   Reason       `json:"reason"`
	// Volume is set for a bound claim or volume. ReclaimPolicy is empty if the volume could not be read.
	Volume        string `json:"volume,omitempty"`
	ReclaimPolicy string `json:"reclaimPolicy,omitempty"`

	uid, remark string
}

func (l Loss) String() string {
	data := fmt.Sprintf("the data on volume '%s' (reclaim policy: %s)", l.Volume, l.ReclaimPolicy)
	if l.ReclaimPolicy == "" {
		data = fmt.Sprintf("the data on volume '%s' (the volume could not be read, so its reclaim policy and any mark to keep it are unknown)", l.Volume)
	}
	if l.Reason == Binding {
		return "the binding to " + data
	}
	text := l.Resource.String()
	if l.remark != "" {
		text += " (" + resource.Printable(l.remark, "") + ")"
	}
	if l.Volume != "" {
		text += ", bound to " + data
	}
	return text
}

// LossTexts returns a line for each loss. A volume that goes with its claim shares the claim's line.
func LossTexts(losses []Loss) []string {
	volumes := map[string]Loss{}
	claimed := map[string]bool{}
	for _, loss := range losses {
		if loss.Resource.Key().GroupKind == resource.Volume {
			volumes[loss.Volume] = loss
		} else if loss.Volume != "" {
			claimed[loss.Volume] = true
		}
	}
	var texts []string
	for _, loss := range losses {
		volume, goesToo := volumes[loss.Volume]
		switch {
		case !goesToo || !claimed[loss.Volume]:
			texts = append(texts, loss.String())
		case loss.Resource == volume.Resource:
		case volume.remark != "":
			texts = append(texts, fmt.Sprintf("%s, and that volume (%s)", loss, resource.Printable(volume.remark, "")))
		default:
			texts = append(texts, loss.String()+", and that volume")
		}
	}
	return texts
}

// losses describes the objects that a change takes along.
func (o *outlook) losses(change Change, taken []*resource.Object) []Loss {
	var losses []Loss
	for _, obj := range taken {
		if obj.UID() != change.Live.UID() {
			if loss, lost := o.lossOf(obj); lost {
				losses = append(losses, loss)
			}
		} else if isBound(obj) {
			losses = append(losses, o.newLoss(obj, Binding, ""))
		}
		// What is still to be created needs its Namespace and its CRD too. A replacement provides them.
		if obj.UID() != change.Live.UID() || change.Action == Delete {
			losses = append(losses, o.inputToCome(obj)...)
		}
	}
	slices.SortFunc(losses, func(a, b Loss) int { return a.Resource.Compare(b.Resource) })
	return slices.Compact(losses)
}

// inputToCome returns the input that belongs into a Namespace or to a CRD, and was not found there.
func (o *outlook) inputToCome(holder *resource.Object) []Loss {
	var inside []*resource.Object
	switch holder.GroupKind() {
	case resource.Namespace:
		inside = o.toComeIn[holder.Name()]
	case resource.CRD:
		inside = o.toComeOf[servedKind(holder)]
	}
	var losses []Loss
	for _, obj := range inside {
		losses = append(losses, o.newLoss(obj, InInput, "in the input"))
	}
	return losses
}

func (o *outlook) newLoss(obj *resource.Object, reason Reason, remark string) Loss {
	loss := Loss{Resource: obj.Ref(), Reason: reason, uid: obj.UID(), remark: remark}
	if isBound(obj) {
		loss.Volume = volumeName(obj)
	}
	if volume := o.volumeOf(obj); volume != nil {
		loss.ReclaimPolicy = reclaimPolicy(volume)
	}
	return loss
}

// lossOf says whose an object is. It reports false for one that is not worth a mention.
func (o *outlook) lossOf(obj *resource.Object) (Loss, bool) {
	ours := o.request.Belongs(obj)
	otherApp := o.otherApp(obj)
	switch {
	case obj.Terminating() || o.actions[obj.UID()] == Delete && ours || o.recreated[obj.Key()]:
		return Loss{}, false
	case o.input[obj.Key()] != nil:
		return o.newLoss(obj, InInput, "in the input"), true
	case slices.Contains(o.request.Record, obj.Key()):
		return o.newLoss(obj, OwnRecord, "the record of this app"), !o.request.RecordGoes
	case o.isBookkeeping(obj) || isElectionLease(obj):
		return Loss{}, false
	case ours && !obj.Transient():
		return o.newLoss(obj, NotSelected, "part of this app, and not selected"), true
	case !ours && otherApp != "":
		return o.newLoss(obj, OtherApp, otherApp), true
	case providedByCluster(obj):
		return Loss{}, false
	case o.inDeletedHolder(obj) && !o.followsOwners(obj):
		return o.newLoss(obj, Unowned, ""), true
	}
	return o.newLoss(obj, Dependent, ""), !isDisposable(obj)
}

// isBookkeeping reports whether an object only tells of an app, whose record stands for it.
func (o *outlook) isBookkeeping(obj *resource.Object) bool {
	if hasLabel(obj, resource.LabelIsAppChange) {
		return true
	}
	return !isBound(obj) && obj.Transient() && slices.ContainsFunc(obj.Owners(), func(ref resource.Owner) bool {
		owner := o.owner(obj, ref)
		return owner != nil && hasLabel(owner, resource.LabelIsApp)
	})
}

func hasLabel(obj *resource.Object, name string) bool {
	_, found := obj.Label(name)
	return found
}

// otherApp says which app or Helm release an object is part of, if it is not this app's.
func (o *outlook) otherApp(obj *resource.Object) string {
	release, _ := obj.Annotation(resource.AnnotationHelmRelease)
	// Controllers copy labels and annotations to what they make, so those count only on the owner.
	inheritsRelease := slices.ContainsFunc(obj.Owners(), func(ref resource.Owner) bool {
		owner := o.owner(obj, ref)
		return owner != nil && resource.String(owner.Annotations(), resource.AnnotationHelmRelease) == release
	})
	switch {
	case hasLabel(obj, resource.LabelIsApp):
		return "the record of another app"
	case hasLabel(obj, resource.LabelOrphaned) && !hasLabel(obj, resource.LabelApp):
		return ""
	case !obj.Transient() || hasLabel(obj, resource.LabelApp) && !o.followsOwners(obj):
		return "belongs to another app"
	case release != "" && !inheritsRelease && (len(obj.Owners()) == 0 || !isDisposable(obj)):
		return fmt.Sprintf("belongs to Helm release '%s'", release)
	case obj.HasLabel(resource.Label{Key: "owner", Value: "helm"}) && strings.HasPrefix(obj.Name(), "sh.helm.release."):
		return "the record of a Helm release"
	}
	return ""
}

// inDeletedHolder reports whether an object's Namespace or CRD goes.
func (o *outlook) inDeletedHolder(obj *resource.Object) bool {
	namespace := o.byKey[resource.Key{GroupKind: resource.Namespace, Name: obj.Namespace()}]
	return namespace != nil && o.going.has(namespace) || o.deletedKinds[obj.GroupKind()]
}

// followsOwners reports whether an object has owners, and they all go or have gone.
func (o *outlook) followsOwners(obj *resource.Object) bool {
	namespace := o.byKey[resource.Key{GroupKind: resource.Namespace, Name: obj.Namespace()}]
	absent := func(ref resource.Owner) bool {
		// An owner that could not be listed still goes with the namespace that it must be in.
		if o.namespaced[kindOf(ref)] && namespace != nil && o.going.has(namespace) {
			return true
		}
		_, err := o.outcome(kindOf(ref), obj.Namespace())
		return err == nil && o.down[ref.APIVersion] == nil
	}
	return len(obj.Owners()) > 0 && o.ownersGone(obj, o.going, absent) && !o.ownsItself(obj)
}

// ownsItself reports whether an object is in a cycle of owners, whose members cannot excuse each other.
func (o *outlook) ownsItself(obj *resource.Object) bool {
	seen := set{}
	for queue := []*resource.Object{obj}; len(queue) > 0; queue = queue[1:] {
		for _, ref := range queue[0].Owners() {
			owner := o.owner(queue[0], ref)
			if owner != nil && !seen.has(owner) && o.actions[owner.UID()] != Delete {
				seen[owner.UID()] = true
				queue = append(queue, owner)
			}
		}
	}
	return seen.has(obj)
}

var (
	controllerRevision = resource.GroupKind{Group: "apps", Kind: "ControllerRevision"}
	endpointSlice      = resource.GroupKind{Group: "discovery.k8s.io", Kind: "EndpointSlice"}
)

// isDisposable reports whether an object is of a kind that controllers make and discard all the time.
func isDisposable(obj *resource.Object) bool {
	switch obj.GroupKind() {
	case resource.Pod, resource.ReplicaSet, resource.Job, resource.Endpoints, endpointSlice, controllerRevision:
		return obj.Transient()
	}
	return false
}

var lease = resource.GroupKind{Group: "coordination.k8s.io", Kind: "Lease"}

// isElectionLease reports whether an object is a Lease that a running program made, and would make again.
func isElectionLease(obj *resource.Object) bool {
	return obj.GroupKind() == lease && obj.Transient() && !obj.HasAnnotation(resource.AnnotationHelmRelease)
}

// providedByCluster knows the objects that appear in a namespace without anyone asking for them.
func providedByCluster(obj *resource.Object) bool {
	name := obj.Name()
	switch obj.GroupKind() {
	case resource.Endpoints:
		return true
	case resource.ServiceAccount:
		return slices.Contains([]string{"default", "builder", "deployer"}, name)
	case resource.ConfigMap:
		return slices.Contains([]string{"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert"}, name)
	case resource.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"}, resource.GroupKind{Group: "authorization.openshift.io", Kind: "RoleBinding"}:
		return slices.Contains([]string{"system:image-pullers", "system:image-builders", "system:deployers"}, name)
	case resource.Secret:
		return obj.HasAnnotation(annotationAccountUID) && (strings.Contains(name, "-token-") || strings.Contains(name, "-dockercfg-"))
	}
	return false
}

// Unread is a part of a Namespace's or a CRD's contents that could not be listed, and so may hold anything.
type Unread struct {
	Group string `json:"group"`
	// Kind is empty if the whole API is down.
	Kind string `json:"kind,omitempty"`
	// Forbidden says that the account may not list it. Otherwise the API failed.
	Forbidden bool `json:"forbidden"`

	holder *resource.Ref
	uid    string
	// failure is set if the list was not forbidden.
	failure string
	// apiService names the APIService of an API that is down.
	apiService string
}

func (u Unread) String() string {
	kind := resource.GroupKind{Group: u.Group, Kind: u.Kind}
	switch {
	case u.Kind == "":
		return fmt.Sprintf("any object of the API %s (it is down: %s)", u.Group, u.failure)
	case u.Forbidden:
		return fmt.Sprintf("any %s (you may not list them)", kind)
	}
	return fmt.Sprintf("any %s (they cannot be listed: %s)", kind, u.failure)
}

func newUnread(holder *resource.Object, kind resource.GroupKind, err error) Unread {
	ref := holder.Ref()
	return Unread{
		Group: kind.Group, Kind: kind.Kind, Forbidden: apierrors.IsForbidden(err),
		holder: &ref, uid: holder.UID(), failure: resource.Printable(strings.TrimSpace(err.Error()), ""),
	}
}

// unreadIn returns what could not be listed of an object's contents.
func (o *outlook) unreadIn(holder *resource.Object) []Unread {
	var unread []Unread
	switch holder.GroupKind() {
	case resource.CRD:
		if _, err := o.outcome(servedKind(holder), wholeCluster); err != nil {
			unread = append(unread, newUnread(holder, servedKind(holder), err))
		}
	case resource.Namespace:
		for kind, namespaced := range o.namespaced {
			if _, err := o.outcome(kind, holder.Name()); namespaced && err != nil && !storesNothing(kind.Group) {
				unread = append(unread, newUnread(holder, kind, err))
			}
		}
		for _, apiVersion := range resource.SortedKeys(o.down) {
			if group, version := resource.SplitAPIVersion(apiVersion); !storesNothing(group) {
				api := newUnread(holder, resource.GroupKind{Group: group}, o.down[apiVersion])
				api.apiService = version + "." + group
				unread = append(unread, api)
			}
		}
	}
	slices.SortStableFunc(unread, func(a, b Unread) int { return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind)) })
	return slices.CompactFunc(unread, func(a, b Unread) bool { return a.Group == b.Group && a.Kind == b.Kind })
}

// storesNothing reports whether an API group only serves measurements.
func storesNothing(group string) bool {
	return group == "metrics.k8s.io" || strings.HasSuffix(group, ".metrics.k8s.io")
}
