// Package config parses Config documents and compiles them, with the defaults, into
// rules. Other packages apply the rules.
package config

import (
	"time"

	"github.com/davit-deploy/davit/pkg/resource"
)

// KappVersion is the kapp release that davit matches. minimumRequiredVersion is compared with it.
const KappVersion = "0.64.0"

// Config holds the default rules followed by the user's, in input order. It must not be changed.
type Config struct {
	RebaseRules                               []RebaseRule
	OwnershipLabelRules, LabelScopingRules    []LabelRule
	AdditionalLabels                          map[string]string
	TemplateRules                             []TemplateRule
	MaskRules                                 []PathRule
	ExistingExclusions, LastAppliedExclusions []PathRule
	ChangeGroupBindings                       []GroupBinding
	ChangeRuleBindings                        []RuleBinding
	WaitRules                                 []WaitRule
	PreflightRules                            []PreflightRule
	// DeclaresMasks says that some Config of the user has the key diffMaskRules, even an empty one.
	DeclaresMasks bool
	// Warnings name what was ignored, each with its file and line.
	Warnings []string

	scripts        *scriptRunner
	waitMismatches []mismatch
}

// Matcher selects the objects that a rule applies to.
type Matcher interface {
	Matches(*resource.Object) bool
}

// Rule is what all rules share.
type Rule struct {
	Matcher
	// Origin is where the rule starts. For a default that is a line of DefaultYAML, in the file "deploy-config".
	Origin  resource.Origin
	Default bool
	// Section is the key under which the rule stands, such as "rebaseRules".
	Section string
}

// PathRule selects fields to mask or to leave out of a comparison. A mask's path may end in a list part.
type PathRule struct {
	Rule
	Path resource.Path

	// text is the rule as canonical JSON, by which a mask is stored with the app.
	text string
}

// LabelRule names a map that receives labels.
type LabelRule struct {
	Rule
	Path resource.Path
	// IsDefault marks a scoping rule that the annotations which disable default scoping switch off.
	// The rule's Matcher already allows for that.
	IsDefault bool
}

// RebaseType says what a rebase rule does.
type RebaseType string

// The types of rebase rule.
const (
	RebaseCopy   RebaseType = "copy"
	RebaseRemove RebaseType = "remove"
	// RebaseMerge joins the maps of all sources; for each key the first source that has it wins.
	RebaseMerge RebaseType = "merge"
	RebaseYtt   RebaseType = "ytt"
)

// Source names an object that a rebase rule takes values from.
type Source string

// The sources of a rebase rule.
const (
	SourceNew      Source = "new"
	SourceExisting Source = "existing"
)

// RebaseRule carries fields of the live object over to the input. A rule of type RebaseYtt has an
// Overlay and nothing else. No path is empty or ends in a list part.
type RebaseRule struct {
	Rule
	Type    RebaseType
	Paths   []resource.Path
	Sources []Source
	Overlay *Overlay
}

// TemplateRule says where the names of the versioned objects that it matches are referred to.
type TemplateRule struct {
	Rule
	References []Reference
}

// Reference is a map, in the objects that it matches, that names another object under NameKey.
type Reference struct {
	Matcher
	Path    resource.Path
	NameKey string
	// UnlessOriginalKept leaves the reference alone if its target is also deployed under its plain name.
	UnlessOriginalKept bool
}

// GroupBinding puts objects into a change group, whose name may hold placeholders.
type GroupBinding struct {
	Rule
	Name string
}

// RuleBinding gives objects change rules.
type RuleBinding struct {
	Rule
	Rules            []ChangeRule
	IgnoreIfCyclical bool
}

// Action is an operation that change rules order.
type Action string

// The actions of a change rule.
const (
	Upsert Action = "upsert"
	Delete Action = "delete"
)

// ChangeRule orders an object's Action before or after the Target action on the members of Group,
// which may hold placeholders.
type ChangeRule struct {
	Action Action
	Before bool
	Target Action
	Group  string
}

// WaitRule says when an object is ready. A Script wins over Conditions.
type WaitRule struct {
	Rule
	SupportsObservedGeneration bool
	Conditions                 []ConditionMatcher
	Script                     *WaitScript
}

// ConditionMatcher gives a meaning to one status condition.
type ConditionMatcher struct {
	Type, Status                                                 string
	Failure, Success, UnblockChanges, SupportsObservedGeneration bool
	// Timeout, unless zero, fails the change once the condition has held that long.
	Timeout time.Duration
}

// Verdict is what a WaitScript says of an object.
type Verdict struct {
	Done, Successful, UnblockChanges bool
	Message                          string
}

// The names of the preflight checks.
const (
	PermissionValidation = "PermissionValidation"
	CRDUpgradeSafety     = "CRDUpgradeSafety"
)

// The ways in which PermissionValidation can ask the cluster.
const (
	SelfSubjectAccessReview = "SelfSubjectAccessReview"
	SelfSubjectRulesReview  = "SelfSubjectRulesReview"
)

// PreflightRule enables a preflight check.
type PreflightRule struct {
	Name   string
	Origin resource.Origin
	// PermissionValidatorResource is SelfSubjectAccessReview, SelfSubjectRulesReview or, if not set, "".
	PermissionValidatorResource string
}

// UserRules returns every rule that is not a default, section by section.
func (c *Config) UserRules() []Rule {
	var rules []Rule
	rules = appendUserRules(rules, c.RebaseRules)
	rules = appendUserRules(rules, c.OwnershipLabelRules)
	rules = appendUserRules(rules, c.LabelScopingRules)
	rules = appendUserRules(rules, c.TemplateRules)
	rules = appendUserRules(rules, c.MaskRules)
	rules = appendUserRules(rules, c.ExistingExclusions)
	rules = appendUserRules(rules, c.LastAppliedExclusions)
	rules = appendUserRules(rules, c.ChangeGroupBindings)
	rules = appendUserRules(rules, c.ChangeRuleBindings)
	return appendUserRules(rules, c.WaitRules)
}

func (r Rule) shared() Rule { return r }

func appendUserRules[R interface{ shared() Rule }](rules []Rule, section []R) []Rule {
	for _, entry := range section {
		if rule := entry.shared(); !rule.Default {
			rules = append(rules, rule)
		}
	}
	return rules
}
