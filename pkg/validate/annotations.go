package validate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// suffixedAnnotations may be followed by a dot and any name.
var suffixedAnnotations = []string{
	resource.AnnotationChangeGroup, resource.AnnotationChangeRule, resource.AnnotationVersionedExplicitRef, resource.AnnotationOutput,
}

// knownAnnotations are those that an input can set.
var knownAnnotations = append([]string{
	resource.AnnotationCreateStrategy, resource.AnnotationUpdateStrategy, resource.AnnotationDeleteStrategy, guard.AnnotationHelmPolicy,
	resource.AnnotationExists, resource.AnnotationNoop, resource.AnnotationNonce, resource.AnnotationRenewDuration,
	resource.AnnotationVersioned, resource.AnnotationVersionedKeepOriginal, resource.AnnotationNumVersions,
	resource.AnnotationDisableOriginal, resource.AnnotationOwnedForDeletion, resource.AnnotationAllowDataLoss, resource.AnnotationOthers,
	resource.AnnotationDisableDefaultScoping, resource.AnnotationDisableLabelScoping,
	resource.AnnotationDisableWait, resource.AnnotationDisableAssociatedWait, resource.AnnotationMinimumReplicasAvailable,
	resource.AnnotationDeployLogs, resource.AnnotationDeployLogsContainerNames,
	"kapp.k14s.io/disable-default-change-group-and-rules",
	"kapp.k14s.io/disable-default-ownership-label-rules",
	"kapp.k14s.io/disable-default-secretgen-rebase-rules",
}, suffixedAnnotations...)

var (
	ownAnnotations = resource.NewPath("metadata", "annotations")
	// annotationMaps include those of templates, whose Pods and claims can be marked too.
	annotationMaps = []resource.Path{
		ownAnnotations,
		resource.NewPath("spec", "template", "metadata", "annotations"),
		resource.NewPath("spec", "volumeClaimTemplates", "*", "metadata", "annotations"),
	}
)

// checkAnnotations finds the annotations that would have no effect. It also looks at unchanged
// resources, as a keep mark is needed long after it was deployed.
func checkAnnotations(p *plan.Plan, versions newestVersions) (Findings, error) {
	var findings Findings
	var mistakes []string
	meant := suggestions{}
	seen := make(map[resource.Key]bool, len(p.Declared))
	for _, change := range slices.Concat(p.Changes, p.Unchanged) {
		input := change.Input
		if input == nil || seen[input.Key()] {
			continue
		}
		seen[input.Key()] = true
		findings.Warnings = append(findings.Warnings, meant.warningsFor(input)...)
		for _, mark := range wrongKeepMarks(input) {
			if mark.wasDeployed(change, versions) {
				text := "Not kept: " + mark.describe(input)
				findings.Notes = append(findings.Notes, plan.Note{Kind: plan.NoteAnnotation, Resource: input.Ref(), Text: text})
			} else {
				mistakes = append(mistakes, mark.describe(input))
			}
		}
	}
	if len(mistakes) > 0 {
		return Findings{}, &Error{Summary: "The input has marks that would keep nothing", Problems: mistakes}
	}
	return findings, nil
}

// suggestions remembers what each name is a near miss of, or "", as the same few names recur.
type suggestions map[string]string

func (s suggestions) warningsFor(input *resource.Object) []string {
	var warnings []string
	for _, path := range annotationMaps {
		path.Visit(input.Tree(), func(field resource.Path, value any) {
			annotations, _ := value.(resource.Tree)
			for _, name := range resource.SortedKeys(annotations) {
				if _, known := s[name]; !known {
					s[name] = meantAnnotation(name)
				}
				if s[name] != "" && len(warnings) < maxListed {
					at := location(input, field.Append(resource.KeyPart(name)))
					warnings = append(warnings, fmt.Sprintf("%sthe annotation %q of %s has no effect; did you mean %q?", at, name, input, s[name]))
				}
			}
		})
	}
	return warnings
}

func meantAnnotation(name string) string {
	if slices.Contains(knownAnnotations, name) {
		return ""
	}
	domain, rest, _ := strings.Cut(name, "/")
	word, suffix, suffixed := strings.Cut(rest, ".")
	base := domain + "/" + word
	if suffixed && slices.Contains(suffixedAnnotations, base) {
		return ""
	}
	if meant := resource.NearMiss(base, slices.Values(suffixedAnnotations)); suffixed && meant != "" {
		return meant + "." + suffix
	}
	return resource.NearMiss(name, slices.Values(knownAnnotations))
}

// wrongMark is a keep mark with a value that keeps nothing.
type wrongMark struct{ name, value, want string }

func wrongKeepMarks(input *resource.Object) []wrongMark {
	var marks []wrongMark
	if value, _ := input.Annotation(resource.AnnotationDeleteStrategy); value != "" && value != string(plan.Orphan) {
		marks = append(marks, wrongMark{resource.AnnotationDeleteStrategy, value, string(plan.Orphan)})
	}
	// Charts write other words, such as "delete", on purpose.
	const keep = "keep"
	value, _ := input.Annotation(guard.AnnotationHelmPolicy)
	if value != "" && !strings.EqualFold(strings.TrimSpace(value), keep) && resource.NearMiss(value, slices.Values([]string{keep})) != "" {
		marks = append(marks, wrongMark{guard.AnnotationHelmPolicy, value, keep})
	}
	return marks
}

// wasDeployed goes by the live object if no last input is stored.
func (m wrongMark) wasDeployed(change *plan.RawChange, versions newestVersions) bool {
	last := versions.lastInput(change)
	if last == nil && change.Live != nil {
		last = change.Live.Tree()
	}
	return resource.String(last, "metadata", "annotations", m.name) == m.value
}

func (m wrongMark) describe(input *resource.Object) string {
	at := location(input, ownAnnotations.Append(resource.KeyPart(m.name)))
	return fmt.Sprintf("%sthe annotation %q of %s is %q; did you mean %q?", at, m.name, input, m.value, m.want)
}
