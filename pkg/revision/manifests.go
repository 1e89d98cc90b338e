package revision

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Manifests are what an app consisted of at one revision.
type Manifests struct {
	Settings
	// Objects are as the user wrote them, but placed in namespaces. They include the Config documents.
	Objects []*resource.Object
}

// Settings are what else decided the objects that a deploy sent.
type Settings struct {
	// Versions are the ones that versioned resources were deployed as.
	Versions           []plan.Version `json:"versions,omitempty"`
	SkipDefaultScoping bool           `json:"skipDefaultScoping,omitzero"`
}

// Resources returns the objects without the Config documents.
func (m Manifests) Resources() []*resource.Object {
	return slices.DeleteFunc(slices.Clone(m.Objects), config.IsDocument)
}

// Configs returns the Config documents.
func (m Manifests) Configs() []*resource.Object {
	return slices.DeleteFunc(slices.Clone(m.Objects), func(obj *resource.Object) bool { return !config.IsDocument(obj) })
}

// Masked returns the manifests as they may be stored or shown.
func (m Manifests) Masked(masker *mask.Masker) Manifests {
	objects := make([]*resource.Object, len(m.Objects))
	for i, obj := range m.Objects {
		// kubectl's copy would need a masked value that nothing on the cluster has to hold.
		obj = obj.Without("metadata", "annotations", resource.AnnotationLastApplied)
		objects[i] = drift.WithoutMaskedValues(obj, masker.Fields(obj, m.deployedAs(obj)))
	}
	m.Objects = objects
	return m
}

// ForDisplay returns the objects with each masked key of a Secret under data, where the server
// rejects a placeholder. Under stringData, someone who deployed them would store it as the password.
func (m Manifests) ForDisplay() []*resource.Object {
	objects := slices.Clone(m.Objects)
	for i, obj := range objects {
		if plain := resource.Map(obj.Tree(), "stringData"); obj.GroupKind() == resource.Secret && plain != nil {
			data := resource.Clone(resource.Map(obj.Tree(), "data"))
			maps.Copy(data, plain)
			objects[i] = obj.Without("stringData").With(data, "data")
		}
	}
	return objects
}

// deployedAs returns an object under the name that it has on the cluster.
func (m Manifests) deployedAs(obj *resource.Object) *resource.Object {
	if !obj.HasAnnotation(resource.AnnotationVersioned) {
		return obj
	}
	for _, version := range m.Versions {
		if version.Key() == obj.Key() {
			return obj.With(prepare.VersionedName(obj.Name(), version.Number), "metadata", "name")
		}
	}
	return obj
}

// encode writes one line of JSON for the settings, and one for each object.
func (m Manifests) encode() []byte {
	if m.Objects == nil {
		return nil
	}
	text, _ := json.Marshal(m.Settings) // it holds nothing that can fail
	for _, obj := range m.Objects {
		text = resource.AppendJSON(append(text, '\n'), obj.Tree())
	}
	return text
}

func decodeManifests(text []byte, number int) (Manifests, error) {
	header, rest, _ := bytes.Cut(text, []byte("\n"))
	manifests := Manifests{Objects: []*resource.Object{}}
	if err := json.Unmarshal(header, &manifests.Settings); err != nil {
		return Manifests{}, fmt.Errorf("Reading revision %d: %w", number, err)
	}
	origin := resource.Origin{Source: fmt.Sprintf("revision %d", number)}
	decoder := resource.NewDecoder(rest)
	for decoder.PeekKind() != 0 {
		obj, err := decoder.Object("", "")
		if err != nil {
			return Manifests{}, fmt.Errorf("Reading revision %d: %w", number, err)
		}
		manifests.Objects = append(manifests.Objects, resource.New(obj.Tree(), origin))
	}
	return manifests, nil
}
