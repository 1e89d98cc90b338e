// Package revision keeps what each deploy of an app consisted of, and makes the input of a rollback from that.
package revision

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Result is how a revision's run ended.
type Result string

// The results. An abandoned run died before it could record one.
const (
	Succeeded Result = "succeeded"
	Failed    Result = "failed"
	Running   Result = "running"
	Abandoned Result = "abandoned"
)

// Revision is one run that changed an app. It holds no masked value.
type Revision struct {
	Number int       `json:"number"`
	Time   time.Time `json:"time"`
	// User is who ran it, as the API server knows them.
	User    string `json:"user"`
	Source  Source `json:"source"`
	Message string `json:"message"`
	// Tool is "davit" or "kapp".
	Tool string `json:"tool"`
	// Partial marks a run with a patch or a filter. Its manifests are still those of the whole app.
	Partial bool `json:"partial"`
	// Delete marks a delete that left the app in place, as it was filtered or failed.
	Delete bool `json:"delete,omitzero"`
	// Rollback marks a run that went back: to the revision RollbackTo or, for 0, to before a failed deploy.
	Rollback   bool `json:"rollback"`
	RollbackTo int  `json:"rollbackTo,omitzero"`
	// Reconstructed marks a run that stored no revision. Its manifests are what its resources recorded.
	Reconstructed bool   `json:"reconstructed"`
	Result        Result `json:"result"`
	// Cause is why it failed.
	Cause   string   `json:"cause"`
	Changes []Change `json:"changes"`
	// MoreChanges counts those that Changes has no room for.
	MoreChanges int `json:"moreChanges,omitzero"`
}

// Change is a resource that a revision created, updated or deleted.
type Change struct {
	Op plan.Op `json:"op"`
	resource.Ref
	// MaskedFields are the masked fields that changed, which a diff of two revisions cannot show.
	MaskedFields []string `json:"maskedFields,omitempty"`
}

// These keep the revisions of the largest app within one Secret.
const (
	maxChanges = 500
	maxText    = 4 << 10
)

// WithChanges returns the revision with those of the changes that write.
func (r Revision) WithChanges(changes []*plan.Change) Revision {
	r.Changes = []Change{}
	r.MoreChanges = 0
	for _, change := range changes {
		switch {
		case !change.Writes() && change.Op != plan.Delete:
		case len(r.Changes) == maxChanges:
			r.MoreChanges++
		default:
			r.Changes = append(r.Changes, Change{Op: change.Op, Ref: change.Object().Ref(), MaskedFields: maskedFields(change)})
		}
	}
	return r
}

func maskedFields(change *plan.Change) []string {
	const most = 10
	var paths []string
	for _, field := range change.Fields() {
		before, _ := field.Before.(string)
		after, _ := field.After.(string)
		if strings.HasPrefix(before, mask.Placeholder) || strings.HasPrefix(after, mask.Placeholder) {
			paths = append(paths, field.Path.String())
		}
	}
	return resource.Abridge(paths, most)
}

// Ended returns the revision with the result of its run. The error must be masked.
func (r Revision) Ended(err error) Revision {
	if err == nil {
		r.Result = Succeeded
		return r
	}
	r.Result = Failed
	r.Cause = shorten(strings.TrimSpace(err.Error()))
	return r
}

func shorten(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "..."
	}
	return strings.ToValidUTF8(text, "")
}

// ResultOf returns how the last change of a record ended, at this time by the server's clock.
func ResultOf(record app.Record, now time.Time) Result {
	switch last := record.Spec.LastChange; {
	case record.Abandoned(now):
		return Abandoned
	case last.Unfinished():
		return Running
	case last.Failed():
		return Failed
	}
	return Succeeded
}

// find returns the revision with this number.
func find(revisions []Revision, number int) (Revision, error) {
	if at := slices.IndexFunc(revisions, func(r Revision) bool { return r.Number == number }); at >= 0 {
		return revisions[at], nil
	}
	var numbers []string
	for _, r := range revisions {
		numbers = append(numbers, fmt.Sprint(r.Number))
	}
	if len(numbers) == 0 {
		return Revision{}, fmt.Errorf("There is no revision %d, as none is stored", number)
	}
	return Revision{}, fmt.Errorf("There is no revision %d (stored: %s)", number, strings.Join(numbers, ", "))
}
