package revision

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	format = 1
	// secretType is also the label that finds an app's revisions, with the value of the app's label.
	secretType = "davit.dev/revisions"
	indexKey   = "index.json.gz"
	partKey    = "part.gz"
)

// Label is the label key of the Secrets that hold revisions.
const Label = secretType

var secrets = cluster.API{APIVersion: "v1", Kind: "Secret", Resource: "secrets", Namespaced: true}

// index is the content of the Secret that lists an app's revisions.
type index struct {
	Format    int         `json:"format"`
	Revisions []entry     `json:"revisions"`
	Parts     []indexPart `json:"parts"`
}

type indexPart struct {
	Name string `json:"name"`
	// Text is set for a part that has no Secret. It has one character for each byte, as a part can
	// begin in the middle of a character, and base64 would keep gzip from finding what repeats.
	Text string `json:"text,omitzero"`
}

// Stored is an archive, and the Secrets that it lies in.
type Stored struct {
	Archive Archive
	secrets []*resource.Object
}

// Store reads and writes the Secrets beside an app's record. Only the holder of the app's lock writes.
type Store struct{ Cluster *cluster.Client }

// indexName goes by the record's UID, so that the collection of a deleted record's Secrets cannot touch a new one's.
func indexName(record app.Record) string { return "davit-revisions-" + record.UID() }

// Read returns an empty archive if none is stored. It takes one request.
func (s Store) Read(ctx context.Context, record app.Record) (Stored, error) {
	if !record.Stored() {
		return Stored{}, nil
	}
	selector := resource.Label{Key: secretType, Value: record.Spec.LabelValue}.String()
	list, err := s.Cluster.List(ctx, cluster.Query{API: secrets, Namespace: record.Namespace, Labels: selector})
	if err != nil {
		return Stored{}, fmt.Errorf("Reading the app's revisions: %w", err)
	}
	archive, err := decodeArchive(list.Items, indexName(record))
	return Stored{Archive: archive, secrets: list.Items}, err
}

// decodeArchive takes the named index or, as a record that was restored from a backup has a new UID, any other.
func decodeArchive(stored []*resource.Object, name string) (Archive, error) {
	var decoded index
	for _, secret := range stored {
		if text, found := unpack(secret, indexKey); found && (decoded.Format == 0 || secret.Name() == name) {
			decoded = index{}
			if err := json.Unmarshal(text, &decoded); err != nil && decoded.Format <= format {
				decoded = index{} // a damaged index is written anew
			}
		}
	}
	if decoded.Format > format {
		return Archive{}, fmt.Errorf("The app's revisions have format %d, and this davit reads up to format %d", decoded.Format, format)
	}
	parts, err := parallel.Map(decoded.Parts, func(listed indexPart) (part, error) { return readPart(listed, stored), nil })
	whole := slices.DeleteFunc(parts, func(p part) bool { return partName(p.text) != p.name })
	return Archive{entries: decoded.Revisions, parts: whole}, err
}

func readPart(listed indexPart, stored []*resource.Object) part {
	p := part{name: listed.Name}
	for _, character := range listed.Text {
		p.text = append(p.text, byte(character))
	}
	for _, secret := range stored {
		if strings.HasSuffix(secret.Name(), "-"+listed.Name) {
			p.packed = content(secret, partKey)
			p.text, _ = gunzip(p.packed) // a damaged part does not match its name
		}
	}
	return p
}

func content(secret *resource.Object, key string) []byte {
	decoded, _ := base64.StdEncoding.DecodeString(resource.String(secret.Tree(), "data", key)) // the server has validated it
	return decoded
}

func unpack(secret *resource.Object, key string) ([]byte, bool) {
	text, err := gunzip(content(secret, key))
	return text, err == nil
}

func (a Archive) packIndex() ([]byte, error) {
	listed := index{Format: format, Revisions: a.entries}
	for _, p := range a.parts {
		var text strings.Builder
		if p.packed == nil {
			for _, b := range p.text {
				text.WriteRune(rune(b))
			}
		}
		listed.Parts = append(listed.Parts, indexPart{Name: p.name, Text: text.String()})
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if err := json.MarshalWrite(writer, listed, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, err
	}
	err := writer.Close()
	return packed.Bytes(), err
}

// secretsFor returns the Secrets that hold an archive.
func (a Archive) secretsFor(record app.Record) ([]*resource.Object, error) {
	if len(a.entries) == 0 {
		return nil, nil
	}
	packed, err := a.packIndex()
	wanted := []*resource.Object{newSecret(record, indexName(record), indexKey, packed)}
	for _, p := range a.parts {
		if p.packed != nil {
			wanted = append(wanted, newSecret(record, indexName(record)+"-"+p.name, partKey, p.packed))
		}
	}
	return wanted, err
}

func newSecret(record app.Record, name, key string, content []byte) *resource.Object {
	return resource.New(resource.Tree{
		"apiVersion": "v1", "kind": "Secret", "type": secretType,
		"metadata": resource.Tree{
			"name": name, "namespace": record.Namespace, "ownerReferences": record.OwnerReferences(),
			"labels": resource.Tree{secretType: record.Spec.LabelValue},
		},
		"data": resource.Tree{key: base64.StdEncoding.EncodeToString(content)},
	}, resource.Origin{})
}

// Write stores an archive in place of the one that was read, in one round of requests. An empty
// archive removes that.
func (s Store) Write(ctx context.Context, record app.Record, archive Archive, previous Stored) (Stored, error) {
	wanted, err := archive.secretsFor(record)
	if err != nil {
		return previous, err
	}
	unwanted := map[resource.Key]*resource.Object{}
	for _, secret := range previous.secrets {
		unwanted[secret.Key()] = secret
	}
	var writes []func() error
	written := make([]*resource.Object, len(wanted))
	for i, secret := range wanted {
		existing := unwanted[secret.Key()]
		delete(unwanted, secret.Key())
		if existing != nil && resource.Equal(existing.Tree()["data"], secret.Tree()["data"]) {
			written[i] = existing
			continue
		}
		writes = append(writes, func() (err error) {
			written[i], err = app.Records{Cluster: s.Cluster}.Put(ctx, record, secrets, secret, existing)
			return err
		})
	}
	for _, secret := range unwanted {
		writes = append(writes, func() error { return s.remove(ctx, secret) })
	}
	if err := parallel.All(writes...); err != nil {
		return previous, err
	}
	return Stored{Archive: archive, secrets: written}, nil
}

func (s Store) remove(ctx context.Context, secret *resource.Object) error {
	_, err := s.Cluster.Delete(ctx, secrets, secret.Without("metadata", "resourceVersion"), cluster.Store)
	return err
}
