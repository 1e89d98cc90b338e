package plan

import (
	"strconv"
	"time"

	"github.com/davit-deploy/davit/pkg/resource"
)

// These stand for a run's time in dry runs and in documents. No app could have that time.
const (
	fixedNonce   = "0000000000000000000"
	fixedRenewal = "1970-01-01T00:00:00Z"
)

// StampsAt returns the stamps of a run that starts at this time.
func StampsAt(now time.Time) Stamps {
	return Stamps{Now: now, Nonce: strconv.FormatInt(now.UnixNano(), 10), Renewed: now.UTC().Format(time.RFC3339)}
}

// Fixed returns the stamps of a dry run, which are the same each time.
func (s Stamps) Fixed() Stamps { return Stamps{Now: s.Now, Nonce: fixedNonce, Renewed: fixedRenewal} }

// WithFixedStamps returns one of a change's objects as a dry run has it: with fixed values in
// place of this run's time in nonces, renewals and the label of a new app.
func (p *Plan) WithFixedStamps(obj *resource.Object, change *RawChange) *resource.Object {
	stamps := p.request.Stamps
	if stamps.Nonce == fixedNonce || stamps.Nonce == "" {
		return obj
	}
	if renewedAt(obj) == stamps.Renewed && (change.Live == nil || renewedAt(change.Live) != stamps.Renewed) {
		obj = obj.WithAnnotation(resource.AnnotationLastRenewedTime, fixedRenewal)
	}
	// Config can put the app's label anywhere, and nothing else has the time to the nanosecond.
	tree, _ := resource.MapLeaves(obj.Tree(), func(leaf any) any {
		if leaf == stamps.Nonce {
			return fixedNonce
		}
		return leaf
	}).(resource.Tree)
	return obj.WithTree(tree)
}

func renewedAt(obj *resource.Object) string {
	stamp, _ := obj.Annotation(resource.AnnotationLastRenewedTime)
	return stamp
}
