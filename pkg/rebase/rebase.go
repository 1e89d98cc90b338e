// Package rebase makes the object that an update sends: the input, plus what belongs to others,
// then edited by the rules of the Config.
package rebase

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Others says what becomes of the fields that others have added to an object.
type Others string

// The policies. The zero value keeps.
const (
	KeepOthers   Others = "keep"
	RemoveOthers Others = "remove"
)

// Valid reports whether the value is one of the policies.
func (o Others) Valid() bool { return o == KeepOthers || o == RemoveOthers }

// Request is an input and what is known of its live object.
type Request struct {
	// Input has the live object's own metadata, and a Secret's stringData folded into data.
	Input   *resource.Object
	History *drift.History
	// Rules are those of the Config. The defaults among them name fields that the cluster fills in.
	Rules       []config.RebaseRule
	Others      Others
	Autoscaling Autoscaling
	// Replacing says that the result will be created in place of the live object.
	Replacing bool
}

// Merged is the input with the live fields that stay.
type Merged struct {
	Object *resource.Object
	Kept   []Kept
	// Marks go into the fingerprint of the write.
	Marks []drift.Mark
	// Settled says that Object differs from the live object only by what the server does to it.
	Settled bool
	// NeedsAutoscaling says that the result depends on Request.Autoscaling, which is unknown.
	NeedsAutoscaling bool
}

// Kept is a live field that an update leaves as it is, although the input says otherwise or nothing.
type Kept struct {
	Path   resource.Path
	Reason Reason
	// ForOthers is false for what Kubernetes and admission fill into any such object.
	ForOthers bool
}

// Reason is why a field is kept, dropped or set: a rule, the field's manager, or both.
type Reason struct {
	// Origin is that of a rule of a Config.
	Origin resource.Origin
	// Name is that of a built-in rule.
	Name string
	// Writer is the field's manager, "admission", "an earlier deploy", or "" if that is not known.
	Writer string
}

// String returns "rule at file:line", "built-in rule: name" or "written by manager".
func (r Reason) String() string {
	var rule string
	switch {
	case r.Name != "":
		rule = "built-in rule: " + r.Name
	case r.Origin.String() != "":
		rule = "rule at " + r.Origin.String()
	case r.Writer == "":
		return "written on the cluster"
	default:
		return "written by " + r.Writer
	}
	if r.Writer == "" {
		return rule
	}
	return rule + " (written by " + r.Writer + ")"
}

// inputMetadata are the parts of metadata that an input can set. The rest is the server's.
var inputMetadata = []string{"labels", "annotations", "finalizers", "ownerReferences"}

// OnLiveMetadata returns the input with the server's part of the live object's metadata.
func OnLiveMetadata(input, live *resource.Object) *resource.Object {
	metadata := resource.Clone(resource.Map(live.Tree(), "metadata"))
	for _, key := range inputMetadata {
		delete(metadata, key)
		if value, found := resource.Get(input.Tree(), "metadata", key); found {
			metadata[key] = value
		}
	}
	return input.With(metadata, "metadata")
}

// Merge adds to the input what it does not own.
func Merge(request Request) Merged {
	m := merger{Request: request, result: Merged{Settled: true}}
	for i := range request.Rules {
		if rule := &request.Rules[i]; namesClusterFields(rule) && rule.Matches(request.Input) {
			m.clusterRules = append(m.clusterRules, rule)
		}
	}
	m.result.Object = request.History.Merge(request.Input, m.keeps)
	if m.dropsFamilyPolicy {
		// The server keeps the old policy if an update names none.
		m.result.Object = m.result.Object.With("SingleStack", "spec", "ipFamilyPolicy")
	}
	return m.result
}

// namesClusterFields picks the default rules that keep a live value unless the input has one. Merge
// carries those out, as only it knows that the last input had a field which this one drops.
func namesClusterFields(rule *config.RebaseRule) bool {
	return rule.Default && rule.Type == config.RebaseCopy && slices.Equal(rule.Sources, []config.Source{config.SourceNew, config.SourceExisting})
}
