// Package preflight holds the optional checks that run between a plan and its first write.
package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Verb is a request that a change needs, named as RBAC names it.
type Verb string

// The verbs. A replacement is one Change that deletes and one that creates.
const (
	Create Verb = "create"
	Update Verb = "update"
	Patch  Verb = "patch"
	Delete Verb = "delete"
)

// Change is one write of a plan.
type Change struct {
	Verb Verb
	// Object is what will be sent, and may be nil for a delete. Existing is nil for a create.
	Object, Existing *resource.Object
	// Resource is the plural name of the object's kind.
	Resource string
}

func (c Change) upserts() bool { return c.Verb == Create || c.Verb == Update }

// Cluster is what the checks need of the API server. It must allow concurrent calls.
type Cluster interface {
	// Post creates a review at an API path and returns the answer.
	Post(ctx context.Context, path string, body resource.Tree) (resource.Tree, error)
	// Get returns nil and no error for an object that does not exist.
	Get(ctx context.Context, ref resource.Ref) (*resource.Object, error)
}

var checkNames = []string{config.PermissionValidation, config.CRDUpgradeSafety}

// Validate refuses names that are not those of checks.
func Validate(names []string) error {
	for _, name := range names {
		if !slices.Contains(checkNames, name) {
			return fmt.Errorf("unknown preflight check %q (known: %s)", name, strings.Join(checkNames, ", "))
		}
	}
	return nil
}

// Enabled returns the named checks or, for nil, those that the rules name.
func Enabled(names []string, rules []config.PreflightRule) []string {
	if names != nil {
		return names
	}
	for _, rule := range rules {
		names = append(names, rule.Name)
	}
	return names
}

// ReadOnly splits the enabled checks into those that only read, a list that is never nil, and the others.
func ReadOnly(names []string, rules []config.PreflightRule) (reading, others []string) {
	reading = []string{}
	for _, name := range Enabled(names, rules) {
		if name == config.PermissionValidation {
			others = append(others, name)
		} else {
			reading = append(reading, name)
		}
	}
	return reading, others
}

// Run runs the checks named in enabled or, if that is nil, those that the rules name. It returns
// all findings of the first check that fails, one per line.
func Run(ctx context.Context, cluster Cluster, changes []Change, enabled []string, rules []config.PreflightRule) error {
	useRulesReview := false
	for _, rule := range rules {
		useRulesReview = useRulesReview || rule.PermissionValidatorResource == config.SelfSubjectRulesReview
	}
	enabled = Enabled(enabled, rules)
	if err := Validate(enabled); err != nil {
		return err
	}
	for _, name := range checkNames {
		if !slices.Contains(enabled, name) {
			continue
		}
		var err error
		if name == config.PermissionValidation {
			err = checkPermissions(ctx, newReviewer(cluster, useRulesReview), changes)
		} else {
			err = checkCRDUpgrades(ctx, cluster, changes)
		}
		if err != nil {
			return fmt.Errorf("preflight checks failed: running preflight check %q: %w", name, err)
		}
	}
	return nil
}
