package guard

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Refusal is the error for a change that would destroy something. errors.As finds it for every
// refusal, and through it the error of each danger.
type Refusal struct {
	Resource resource.Ref
	Action   Action
	// Cause says why a replacement is needed, if it was not asked for outright.
	Cause   string
	Dangers []error
}

func newRefusal(change Change, dangers []error) *Refusal {
	return &Refusal{Resource: change.Live.Ref(), Action: change.Action, Cause: change.Cause, Dangers: dangers}
}

// Unwrap returns the dangers.
func (r *Refusal) Unwrap() []error { return r.Dangers }

func (r *Refusal) Error() string {
	verb := string(r.Action)
	if r.Action == ReplaceIfRejected {
		verb = string(Replace)
	}
	lines := []string{fmt.Sprintf("Refusing to %s %s, which would take with it:", verb, r.Resource), resource.Bulleted(r.items())}
	if r.Cause != "" {
		lines = append(lines, "It has to be replaced because "+r.Cause)
	}
	return strings.Join(slices.Concat(lines, r.repairs(), []string{r.advice()}), "\n")
}

// items names each object once, although it can be a danger in several ways.
func (r *Refusal) items() []string {
	var losses []Loss
	var others []string
	listed := map[resource.Ref]bool{}
	if kept, found := errors.AsType[*KeptError](r); found {
		listed[kept.Kept] = true
	}
	for _, danger := range r.Dangers {
		loser, hasLosses := danger.(interface{ lost() []Loss }) //nolint:errorlint // the rules' own errors are not wrapped
		if !hasLosses {
			others = append(others, strings.Split(danger.Error(), "\n")...)
			continue
		}
		for _, loss := range loser.lost() {
			if !listed[loss.Resource] {
				listed[loss.Resource] = true
				losses = append(losses, loss)
			}
		}
	}
	return append(LossTexts(losses), others...)
}

// repairs come before the advice, as they lose nothing.
func (r *Refusal) repairs() []string {
	danger, found := errors.AsType[*UnreadError](r)
	if !found {
		return nil
	}
	var repairs []string
	for _, unread := range danger.Unread {
		repair := fmt.Sprintf("First repair the APIService %s or, if its server is gone for good, delete it: kubectl delete apiservice %[1]s", unread.apiService)
		if unread.apiService != "" && !slices.Contains(repairs, repair) {
			repairs = append(repairs, repair)
		}
	}
	return repairs
}

// advice always has a way that takes no flag, as kapp-controller lets few flags through.
func (r *Refusal) advice() string {
	const (
		keep  = "'" + resource.AnnotationDeleteStrategy + "=orphan'"
		allow = "'" + resource.AnnotationAllowDataLoss + "='"
	)
	kept, isKept := errors.AsType[*KeptError](r)
	switch {
	case hasDanger[*StoredVersionError](r):
		return "Keep that version in spec.versions (served: false will do) until every object has been written again, " +
			"and the version has been removed from the CRD's status.storedVersions"
	case isKept && r.Action == Delete:
		return "Its ownerReference was removed, but a controller put it back. Stop that controller, or annotate the owner with " + keep
	case isKept && len(kept.ClusterMarks) > 0:
		return "Undo the change, or first remove the mark that was set on the cluster: " + kept.unmarkCommand()
	case isKept:
		return "Undo the change, or first deploy without the annotation that keeps it"
	case hasDanger[*StillNeededError](r) && r.Action == Delete:
		return "The app still needs it. Keep it in the input, or annotate it on the cluster with " + keep + " to let go of it"
	case hasDanger[*StillNeededError](r):
		return "The app still needs these. Undo the change, or first deploy without them"
	case r.Action == Delete:
		return "To go ahead, pass --dangerous-allow-data-loss or annotate it on the cluster with " + allow +
			". To keep it, or something that it would take along, annotate that with " + keep
	}
	return "To go ahead, pass --dangerous-allow-data-loss or annotate it, in the input or on the cluster, with " + allow
}

func hasDanger[E error](r *Refusal) bool {
	return slices.ContainsFunc(r.Dangers, func(danger error) bool {
		_, is := danger.(E) //nolint:errorlint // the rules' own errors are not wrapped
		return is
	})
}

// KeptError is the loss of an object that is marked to be kept, where the change cannot spare it.
type KeptError struct {
	Kept resource.Ref
	// ClusterMarks names the annotations that keep it and that no input wrote.
	ClusterMarks []string
}

func (e *KeptError) unmarkCommand() string {
	words := []string{"kubectl annotate", strings.ToLower(e.Kept.Key().GroupKind.String()), resource.Printable(e.Kept.Name, "")}
	if e.Kept.Namespace != "" {
		words = append(words, "-n", e.Kept.Namespace)
	}
	for _, mark := range e.ClusterMarks {
		words = append(words, mark+"-")
	}
	return strings.Join(words, " ")
}

func (e *KeptError) Error() string { return e.Kept.String() + " (marked to be kept)" }

// StillNeededError is the loss of what the input names, or of the app's record.
type StillNeededError struct{ Losses []Loss }

func (e *StillNeededError) Error() string { return lossLines(e.Losses) }
func (e *StillNeededError) lost() []Loss  { return e.Losses }

// NotSelectedError is the loss of parts of the app that a filter left out.
type NotSelectedError struct{ Losses []Loss }

func (e *NotSelectedError) Error() string { return lossLines(e.Losses) }
func (e *NotSelectedError) lost() []Loss  { return e.Losses }

// BoundVolumeError is a deploy's loss of bound claims or volumes.
type BoundVolumeError struct{ Losses []Loss }

func (e *BoundVolumeError) Error() string { return lossLines(e.Losses) }
func (e *BoundVolumeError) lost() []Loss  { return e.Losses }

// OtherAppError is the loss of another app's or a Helm release's objects.
type OtherAppError struct{ Losses []Loss }

func (e *OtherAppError) Error() string { return lossLines(e.Losses) }
func (e *OtherAppError) lost() []Loss  { return e.Losses }

// UnownedError is the loss of a Namespace's or a CRD's objects that nothing accounts for.
type UnownedError struct{ Losses []Loss }

func (e *UnownedError) Error() string { return lossLines(e.Losses) }
func (e *UnownedError) lost() []Loss  { return e.Losses }

// UnreadError says that it is unknown what would be lost.
type UnreadError struct{ Unread []Unread }

func (e *UnreadError) Error() string { return lines(e.Unread) }

// ErasedFieldError is a CRD update whose schema lacks fields that stored objects hold.
type ErasedFieldError struct{ Fields []ErasedField }

func (e *ErasedFieldError) Error() string { return lines(e.Fields) }

// StoredVersionError is a CRD update that drops versions in which objects may be stored.
type StoredVersionError struct{ Versions []string }

func (e *StoredVersionError) Error() string {
	var items []string
	for _, version := range e.Versions {
		items = append(items, fmt.Sprintf("the objects that are stored in an old version (stored version %q removed from spec.versions)", version))
	}
	return strings.Join(items, "\n")
}

func lossLines(losses []Loss) string { return strings.Join(LossTexts(losses), "\n") }

func lines[T fmt.Stringer](items []T) string { return strings.Join(Texts(items), "\n") }

// Texts returns each item as text.
func Texts[T fmt.Stringer](items []T) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return texts
}
