// Package handover holds what exists only so that kapp can take an app back.
//
// kapp sees the server's defaults as a change unless it finds its own fingerprint on an object.
// That can only be made from the reply to a write, so it costs a second one. Mostly davit leaves it
// out, and kapp's first deploy has one idle update.
package handover

import (
	"crypto/md5"
	"encoding/hex"

	"go.yaml.in/yaml/v2"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Kapp compares objects as kapp would under a Config.
type Kapp struct {
	Config *config.Config
	Masker *mask.Masker
}

// UpdateHarms reports whether kapp's idle update of an object would do harm: the server refuses that
// of a Job or a Pod, and a versioned or always replaced resource would be created anew.
func UpdateHarms(stored *resource.Object, alwaysReplaced bool) bool {
	runsOnce := stored.GroupKind() == resource.Job || stored.GroupKind() == resource.Pod
	return runsOnce || alwaysReplaced || stored.HasAnnotation(resource.AnnotationVersioned)
}

// Patch returns the metadata that gives kapp's fingerprint to an object that has just been written.
// It returns nil if kapp finds the object unchanged without one, or cannot be given one.
func (k Kapp) Patch(stored *resource.Object) resource.Tree {
	if timeToLive, _ := resource.Get(stored.Tree(), "spec", "ttlSecondsAfterFinished"); timeToLive == int64(0) {
		return nil // it may be gone before the second write
	}
	fingerprint := k.fingerprint(stored)
	if fingerprint == "" {
		return nil
	}
	return resource.Tree{"annotations": resource.Tree{resource.AnnotationOriginalDiffMD5: fingerprint}}
}

// Untouched reports whether kapp's fingerprint shows an object to be as it was written.
func (k Kapp) Untouched(stored *resource.Object) bool {
	recorded, _ := stored.Annotation(resource.AnnotationOriginalDiffMD5)
	return recorded != "" && recorded == k.fingerprint(stored)
}

func (k Kapp) fingerprint(stored *resource.Object) string {
	input := drift.LastInput(stored)
	if input == nil || len(k.Masker.Fields(stored)) > 0 {
		return "" // kapp would need the masked values in the annotation
	}
	live := rebase.Exclude(k.Config.LastAppliedExclusions, rebase.Exclude(k.Config.ExistingExclusions, stored.WithoutBookkeeping()))
	target, err := k.rebase(rebase.Sources{Input: input, Live: live, Stored: stored})
	if err != nil {
		return ""
	}
	var operations patch
	operations.compare("", live.Tree(), target.Tree())
	text, err := yaml.Marshal(operations)
	if len(operations) == 0 || err != nil {
		return ""
	}
	sum := md5.Sum(text)
	return hex.EncodeToString(sum[:])
}

// rebase starts from the live metadata with the input's labels and annotations, and applies every
// rule as it is written.
func (k Kapp) rebase(sources rebase.Sources) (*resource.Object, error) {
	target := sources.Input.With(resource.Map(sources.Live.Tree(), "metadata"), "metadata")
	for _, key := range []string{"labels", "annotations"} {
		target = target.Without("metadata", key)
		if value, found := resource.Get(sources.Input.Tree(), "metadata", key); found {
			target = target.With(value, "metadata", key)
		}
	}
	for i := range k.Config.RebaseRules {
		rule := &k.Config.RebaseRules[i]
		if !rule.Matches(target) {
			continue
		}
		var err error
		target, err = rebase.ApplyRule(rule, target, sources)
		if err != nil {
			return nil, err
		}
	}
	return target, nil
}
