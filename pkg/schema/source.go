package schema

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Server is the API server whose schemas a Source reads.
type Server interface {
	// Server returns its URL.
	Server() string
	// OpenAPI returns the OpenAPI v3 document of an API version, and its ETag. The document is nil
	// if its ETag is still the known one. Both are empty if the server publishes none.
	OpenAPI(ctx context.Context, apiVersion, knownETag string) (content []byte, etag string, err error)
}

// maxCacheAge is how long the cached schema of a built-in kind can pass an object without a request.
const maxCacheAge = 24 * time.Hour

// Source checks objects against a server's schemas, which it caches on disk. It asks the server at
// most once for each API version, so it serves one plan. It is safe for concurrent use.
type Source struct {
	server   Server
	cacheDir string

	mu       sync.Mutex
	versions map[string]*versionSchemas
}

// versionSchemas loads the schemas of one API version, each way at most once.
type versionSchemas struct {
	cached  func() cacheEntry
	current func() (map[string]*Kind, error)
}

// cacheEntry is the content of a cache file.
type cacheEntry struct {
	ETag      string    `json:"etag"`
	Confirmed time.Time `json:"confirmed"`
	Document  document  `json:"document"`

	kinds map[string]*Kind
}

// DefaultCacheDir returns the folder for schemas in the user's cache, or "" if the user has none.
func DefaultCacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "davit", "openapi-v1")
}

// NewSource sends no request. With an empty cacheDir, or one that cannot be written, nothing is cached.
func NewSource(server Server, cacheDir string) *Source {
	return &Source{server: server, cacheDir: cacheDir, versions: map[string]*versionSchemas{}}
}

// Check returns the problems of an object, or none if the server has no schema for its kind.
// The cache alone can pass an object of a built-in kind, but only the server can fault one.
func (s *Source) Check(ctx context.Context, obj *resource.Object) ([]Problem, error) {
	schemas := s.schemasOf(ctx, obj.APIVersion())
	if cached := schemas.trusted(obj); cached != nil && len(cached.Check(obj.Tree())) == 0 {
		return nil, nil
	}
	current, err := s.Current(ctx, obj)
	return current.Check(obj.Tree()), err
}

// Current returns the schema of an object's kind as the server has it now, or nil if it has none.
func (s *Source) Current(ctx context.Context, obj *resource.Object) (*Kind, error) {
	kinds, err := s.schemasOf(ctx, obj.APIVersion()).current()
	return kinds[obj.Kind()], err
}

// Load gets what Check will most likely need for objects of this one's kind. Check reports any error.
func (s *Source) Load(ctx context.Context, obj *resource.Object) {
	schemas := s.schemasOf(ctx, obj.APIVersion())
	if schemas.trusted(obj) == nil {
		_, _ = schemas.current()
	}
}

// trusted returns the cached schema of an object's kind, unless that may have lost fields since.
// A CRD can lose one at any time.
func (v *versionSchemas) trusted(obj *resource.Object) *Kind {
	if obj.GroupKind().Custom() || time.Since(v.cached().Confirmed) > maxCacheAge {
		return nil
	}
	return v.cached().kinds[obj.Kind()]
}

func (s *Source) schemasOf(ctx context.Context, apiVersion string) *versionSchemas {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.versions[apiVersion]; known != nil {
		return known
	}
	schemas := &versionSchemas{}
	schemas.cached = sync.OnceValue(func() cacheEntry { return s.readCache(apiVersion) })
	schemas.current = sync.OnceValues(func() (map[string]*Kind, error) { return s.fetch(ctx, apiVersion, schemas.cached()) })
	s.versions[apiVersion] = schemas
	return schemas
}

func (s *Source) fetch(ctx context.Context, apiVersion string, entry cacheEntry) (map[string]*Kind, error) {
	content, etag, err := s.server.OpenAPI(ctx, apiVersion, entry.ETag)
	if err != nil || content == nil && etag == "" {
		return nil, err
	}
	if content != nil {
		entry = cacheEntry{ETag: etag}
		// Most of the document is skipped, which is faster without the search for repeated names.
		if err := json.Unmarshal(content, &entry.Document, jsontext.AllowDuplicateNames(true)); err != nil {
			return nil, fmt.Errorf("reading the OpenAPI document: %w", err)
		}
	}
	entry.Confirmed = time.Now()
	s.writeCache(apiVersion, entry)
	return entry.Document.kinds(apiVersion), nil
}

func (s *Source) cachePath(apiVersion string) string {
	sum := sha256.Sum256([]byte(s.server.Server() + " " + apiVersion))
	return filepath.Join(s.cacheDir, hex.EncodeToString(sum[:16])+".json")
}

// readCache returns an empty entry if the file is missing or damaged, as by two runs that wrote it at once.
func (s *Source) readCache(apiVersion string) cacheEntry {
	if s.cacheDir == "" {
		return cacheEntry{}
	}
	content, err := os.ReadFile(s.cachePath(apiVersion))
	if err != nil {
		return cacheEntry{}
	}
	return lastParsed.parse(apiVersion, content)
}

// lastParsed spares each app of a group the parsing of the same cache files.
var lastParsed = parsedFiles{byAPIVersion: map[string]parsedFile{}}

type parsedFiles struct {
	mu           sync.Mutex
	byAPIVersion map[string]parsedFile
}

type parsedFile struct {
	content []byte
	entry   func() cacheEntry
}

func (p *parsedFiles) parse(apiVersion string, content []byte) cacheEntry {
	p.mu.Lock()
	file, found := p.byAPIVersion[apiVersion]
	if !found || !bytes.Equal(file.content, content) {
		file = parsedFile{content: content, entry: sync.OnceValue(func() cacheEntry { return parseCache(apiVersion, content) })}
		p.byAPIVersion[apiVersion] = file
	}
	p.mu.Unlock()
	return file.entry()
}

func parseCache(apiVersion string, content []byte) cacheEntry {
	var entry cacheEntry
	if err := json.Unmarshal(content, &entry); err != nil {
		return cacheEntry{}
	}
	entry.kinds = entry.Document.kinds(apiVersion)
	return entry
}

// writeCache ignores errors: without a cache, the next run only has to ask again.
func (s *Source) writeCache(apiVersion string, entry cacheEntry) {
	if s.cacheDir == "" {
		return
	}
	content, err := json.Marshal(entry, json.Deterministic(true))
	if err != nil {
		return
	}
	_ = os.MkdirAll(s.cacheDir, 0o700)
	_ = os.WriteFile(s.cachePath(apiVersion), content, 0o600)
}
