package config

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	matchersKey = "resourceMatchers"
	masksKey    = "diffMaskRules"
)

// add compiles one Config document into c.
func (c *Config) add(obj *resource.Object, isDefault bool) error {
	doc := &document{origin: obj.Origin(), isDefault: isDefault, scripts: c.scripts, matchers: map[*any]Matcher{}}
	root := &field{doc: doc, value: obj.Tree()}
	// A Config for a newer release may have keys that this one lacks; the version is the better error.
	for key := range obj.Tree() {
		if strings.EqualFold(key, "minimumRequiredVersion") {
			root.child(key).checkVersion()
		}
	}
	get := root.keys("apiVersion", "kind", "metadata", "minimumRequiredVersion", "rebaseRules", "ownershipLabelRules",
		"labelScopingRules", "additionalLabels", "templateRules", masksKey, "diffAgainstExistingFieldExclusionRules",
		"diffAgainstLastAppliedFieldExclusionRules", "changeGroupBindings", "changeRuleBindings", "waitRules", "preflightRules")
	oneOf(get("apiVersion"), "apiVersion", apiVersion)
	oneOf(get("kind"), "kind", "Config")

	addSection(&c.RebaseRules, get, "rebaseRules", (*field).rebaseRule)
	addSection(&c.OwnershipLabelRules, get, "ownershipLabelRules", (*field).ownershipRule)
	addSection(&c.LabelScopingRules, get, "labelScopingRules", (*field).scopingRule)
	addSection(&c.TemplateRules, get, "templateRules", (*field).templateRule)
	addSection(&c.MaskRules, get, masksKey, (*field).maskRule)
	addSection(&c.ExistingExclusions, get, "diffAgainstExistingFieldExclusionRules", (*field).exclusionRule)
	addSection(&c.LastAppliedExclusions, get, "diffAgainstLastAppliedFieldExclusionRules", (*field).exclusionRule)
	addSection(&c.ChangeGroupBindings, get, "changeGroupBindings", (*field).groupBinding)
	addSection(&c.ChangeRuleBindings, get, "changeRuleBindings", (*field).ruleBinding)
	doc.mismatches = nil // only those of wait rules can fail a deploy
	addSection(&c.WaitRules, get, "waitRules", (*field).waitRule)
	c.waitMismatches = slices.Concat(c.waitMismatches, doc.mismatches)
	c.addLabels(get("additionalLabels"))
	c.addPreflightRules(get("preflightRules"))
	c.DeclaresMasks = c.DeclaresMasks || !isDefault && get(masksKey).present
	c.Warnings = slices.Concat(c.Warnings, doc.warnings)
	return doc.err
}

// addSection compiles each entry of a section, given a Rule that lacks only its Matcher.
func addSection[R any](rules *[]R, get func(string) *field, section string, compile func(*field, Rule) R) {
	*rules = slices.Concat(*rules, each(get(section), func(entry *field) R {
		return compile(entry, Rule{Origin: entry.origin(), Default: entry.doc.isDefault, Section: section})
	}))
}

func (f *field) checkVersion() {
	text := f.text()
	if text == "" {
		return
	}
	full := text
	if !strings.Contains(text, ".") {
		full += ".0" // ParseGeneric needs a minor version
	}
	required, err := version.ParseGeneric(full)
	switch {
	case strings.HasPrefix(text, "v"):
		f.fail("expected a version without the prefix 'v'")
	case err != nil:
		f.fail("expected a version such as %s", KappVersion)
	case required.GreaterThan(version.MustParseGeneric(KappVersion)):
		f.fail("kapp version '%s', which this program matches, does not meet the minimum required version '%s'", KappVersion, text)
	}
}

func (c *Config) addLabels(labels *field) {
	for _, key := range resource.SortedKeys(labels.tree()) {
		label := labels.child(key)
		if key == resource.LabelApp || key == resource.LabelAssociation {
			label.fail("this label says which app owns a resource, and cannot be set")
		}
		if c.AdditionalLabels == nil {
			c.AdditionalLabels = map[string]string{}
		}
		c.AdditionalLabels[key] = label.text()
	}
}

func (f *field) rebaseRule(rule Rule) RebaseRule {
	get := f.keys(matchersKey, "path", "paths", "type", "sources", "ytt")
	rule.Matcher = get(matchersKey).alternatives()
	if ytt := get("ytt"); ytt.value != nil {
		for _, key := range []string{"path", "paths", "type", "sources"} {
			if other := get(key); !other.empty() {
				other.fail("a rule with ytt takes no path, paths, type or sources")
			}
		}
		overlay := &Overlay{script: ytt.only("overlayContractV1").script(overlayFile)}
		return RebaseRule{Rule: rule, Type: RebaseYtt, Overlay: overlay}
	}

	rebase := RebaseRule{
		Rule:  rule,
		Type:  oneOf(get("type"), "type", RebaseCopy, RebaseRemove, RebaseMerge),
		Paths: each(get("paths"), func(path *field) resource.Path { return path.path(withRegex) }),
	}
	path := get("path")
	switch {
	case rebase.Paths == nil && path.value != nil:
		var only resource.Path
		rebase.Rule, only = path.rulePath(rule, withRegex)
		if only != nil {
			rebase.Paths = []resource.Path{only}
		}
	case rebase.Paths == nil || !path.empty():
		f.fail("expected exactly one of path and paths")
	}
	if rebase.Type == RebaseRemove {
		return rebase
	}
	// kapp skips a source that it does not know, and so overwrites the field that the rule was to keep.
	rebase.Sources = each(get("sources"), func(source *field) Source { return oneOf(source, "source", SourceNew, SourceExisting) })
	if rebase.Sources == nil {
		get("sources").fail("a %s rule needs at least one source (allowed: %s, %s)", rebase.Type, SourceNew, SourceExisting)
	}
	return rebase
}

// script reads a map that holds a script under its file name, and checks the script's syntax.
func (f *field) script(file string) script {
	source := f.only(file)
	if source.value == nil {
		source.required()
	}
	s := script{runner: f.doc.scripts, file: file, source: source.text()}
	if f.doc.err != nil {
		return s
	}
	if err := s.check(); err != nil {
		source.fail("%w", err)
	}
	return s
}

func (f *field) ownershipRule(rule Rule) LabelRule {
	get := f.keys(matchersKey, "path")
	rule.Matcher = get(matchersKey).alternatives()
	rule, path := get("path").rulePath(rule, withListEnd)
	return LabelRule{Rule: rule, Path: path}
}

func (f *field) scopingRule(rule Rule) LabelRule {
	get := f.keys(matchersKey, "path", "isDefault")
	rule.Matcher = get(matchersKey).alternatives()
	isDefault := get("isDefault").flag()
	if isDefault {
		rule.Matcher = allOf{
			rule.Matcher,
			not{hasAnnotations{resource.AnnotationDisableDefaultScoping}},
			not{hasAnnotations{resource.AnnotationDisableLabelScoping}},
		}
	}
	rule, path := get("path").rulePath(rule, withListEnd)
	return LabelRule{Rule: rule, Path: path, IsDefault: isDefault}
}

func (f *field) templateRule(rule Rule) TemplateRule {
	get := f.keys(matchersKey, "affectedResources")
	rule.Matcher = get(matchersKey).alternatives()
	return TemplateRule{Rule: rule, References: each(get("affectedResources").only("objectReferences"), (*field).reference)}
}

func (f *field) reference() Reference {
	get := f.keys(matchersKey, "path", "nameKey", "unlessOriginalKept")
	reference := Reference{
		Matcher:            get(matchersKey).alternatives(),
		Path:               get("path").pathOrRoot(withListEnd),
		NameKey:            get("nameKey").text(),
		UnlessOriginalKept: get("unlessOriginalKept").flag(),
	}
	if reference.NameKey == "" {
		reference.NameKey = "name"
	}
	return reference
}

func (f *field) exclusionRule(rule Rule) PathRule {
	get := f.keys(matchersKey, "path")
	// kapp applies every exclusion to every resource, so working Configs may name none.
	rule.Matcher = everything
	if matchers := get(matchersKey); len(typed[[]any](matchers, "a list")) > 0 {
		rule.Matcher = matchers.alternatives()
	}
	rule, path := get("path").required().rulePath(rule, withRegex)
	return PathRule{Rule: rule, Path: path}
}

func (f *field) groupBinding(rule Rule) GroupBinding {
	get := f.keys(matchersKey, "name")
	rule.Matcher = get(matchersKey).alternatives()
	name := get("name").required()
	if err := checkGroup(name.text()); err != nil {
		name.fail("%w", err)
	}
	return GroupBinding{Rule: rule, Name: name.text()}
}

func (f *field) ruleBinding(rule Rule) RuleBinding {
	get := f.keys(matchersKey, "rules", "ignoreIfCyclical")
	rule.Matcher = get(matchersKey).alternatives()
	rules := each(get("rules"), func(entry *field) ChangeRule {
		parsed, err := ParseChangeRule(entry.text())
		if err != nil {
			entry.fail("%w", err)
		}
		return parsed
	})
	return RuleBinding{Rule: rule, Rules: rules, IgnoreIfCyclical: get("ignoreIfCyclical").flag()}
}

func (c *Config) addPreflightRules(section *field) {
	for _, entry := range each(section, func(entry *field) *field { return entry }) {
		get := entry.keys("name", "config")
		rule := PreflightRule{Name: oneOf(get("name"), "preflight check", CRDUpgradeSafety, PermissionValidation), Origin: entry.origin()}
		if i := slices.IndexFunc(c.PreflightRules, func(other PreflightRule) bool { return other.Name == rule.Name }); i >= 0 {
			get("name").fail("the preflight check %s is already named at %s", rule.Name, c.PreflightRules[i].Origin)
		}
		if rule.Name != PermissionValidation {
			get("config").keys()
		} else if review := get("config").only("permissionValidatorResource"); review.text() != "" {
			rule.PermissionValidatorResource = oneOf(review, "resource", SelfSubjectAccessReview, SelfSubjectRulesReview)
		}
		c.PreflightRules = append(c.PreflightRules, rule)
	}
}
