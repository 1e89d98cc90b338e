package app

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Intent is what it takes to judge an app without its manifests. It lies in the inventory, which
// anyone who may view the app can read.
type Intent struct {
	// Configs are the app's Config documents as JSON, with only the rules that decide readiness and drift.
	Configs []string `json:"configs,omitempty"`
	// Others is the policy for fields that no input has.
	Others string `json:"others,omitempty"`
	// Versions are those in use of the app's versioned resources. After a rollback they are not the newest.
	Versions []plan.Version `json:"versions,omitempty"`
	// Expendable are the resources that may go without anyone's doing, or that nothing uses.
	Expendable []resource.Ref `json:"expendable,omitempty"`
	// Restored are the edits by hand that the rollback of a failed deploy put back. It wrote them as
	// its input, so the resources no longer show them as drift.
	Restored []Edit `json:"restored,omitempty"`
}

var judgingSections = []string{"waitRules", "rebaseRules", "diffAgainstExistingFieldExclusionRules", "diffAgainstLastAppliedFieldExclusionRules"}

// WithConfigs returns the intent with the rules of these Config documents.
func (i Intent) WithConfigs(documents []*resource.Object) Intent {
	i.Configs = nil
	for _, document := range documents {
		if kept := config.WithSections(document, judgingSections); kept != nil {
			i.Configs = append(i.Configs, string(resource.JSON(kept.Tree())))
		}
	}
	return i
}

// Documents returns the Config documents.
func (i Intent) Documents() ([]*resource.Object, error) {
	documents := make([]*resource.Object, len(i.Configs))
	for n, text := range i.Configs {
		document, err := resource.ParseObject([]byte(text))
		if err != nil {
			return nil, err
		}
		documents[n] = resource.New(document.Tree(), resource.Origin{Source: "the app's stored Config"})
	}
	return documents, nil
}

// WithState returns the intent with the versions and the expendable resources of a state.
func (i Intent) WithState(state State, versions []plan.Version) Intent {
	var objects []*resource.Object
	for _, ref := range state.Inventory.Resources {
		if obj := state.Latest[ref.Key()]; obj != nil {
			objects = append(objects, obj)
		}
	}
	i.Versions = versions
	i.Expendable = nil
	inUse := map[*resource.Object]bool{}
	for _, obj := range plan.Current(objects, versions) {
		inUse[obj] = true
	}
	for _, obj := range objects {
		expires := resource.Has(obj.Tree(), "spec", "ttlSecondsAfterFinished") || obj.HasAnnotation(resource.AnnotationHelmHook)
		if expires || !inUse[obj] {
			i.Expendable = append(i.Expendable, obj.Ref())
		}
	}
	return i
}

// IsExpendable reports whether a resource may be missing.
func (i Intent) IsExpendable(ref resource.Ref) bool {
	return slices.ContainsFunc(i.Expendable, func(other resource.Ref) bool { return other.Key() == ref.Key() })
}

func (i Intent) equal(other Intent) bool {
	a, _ := json.Marshal(i) // it holds nothing that can fail
	b, _ := json.Marshal(other)
	return bytes.Equal(a, b)
}
