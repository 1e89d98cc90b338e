package app

import (
	"strconv"
	"time"
)

// FirstDeployedAt returns a time by which the app had been created, or zero if it has no record.
// The label is the time of the first deploy by a client's clock, and a rename makes the record
// younger, so the earlier of the two is the safer one.
func (r Record) FirstDeployedAt() time.Time {
	if !r.Stored() {
		return time.Time{}
	}
	nanoseconds, err := strconv.ParseInt(r.Spec.LabelValue, 10, 64)
	if labelled := time.Unix(0, nanoseconds); err == nil && labelled.Before(r.CreatedAt()) {
		return labelled
	}
	return r.CreatedAt()
}
