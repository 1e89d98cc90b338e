package cluster

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/resource"
)

// WriteMode says whether a write is stored.
type WriteMode uint8

// The write modes.
const (
	Store WriteMode = iota
	// StrictStore rejects unknown fields, where Store drops them with a warning.
	StrictStore
	// DryRun has the server validate and admit the write, and store nothing.
	DryRun
	// StrictDryRun also rejects unknown fields.
	StrictDryRun
)

func (m WriteMode) query() url.Values {
	query := url.Values{"fieldManager": {resource.FieldManager}}
	if m >= DryRun {
		query.Set("dryRun", "All")
	}
	if m == StrictStore || m == StrictDryRun {
		query.Set("fieldValidation", "Strict")
	}
	return query
}

// Create creates an object and returns it as stored. If a reply is lost and the retry finds the
// object that the first attempt made, that is success.
func (c *Client) Create(ctx context.Context, api API, obj *resource.Object, mode WriteMode) (*resource.Object, error) {
	r := &request{method: http.MethodPost, path: api.collectionPath(obj.Namespace()), query: mode.query(), body: resource.JSON(obj.Tree())}
	created, err := c.doObject(ctx, r)
	if !r.uncertain || mode >= DryRun || !apierrors.IsAlreadyExists(err) {
		return created, err
	}
	found, getErr := c.Get(ctx, api, obj.Namespace(), obj.Name())
	if getErr != nil {
		return nil, &uncertainError{getErr}
	}
	if found != nil && resource.Contains(found.Labels(), obj.Labels()) && resource.Contains(found.Annotations(), obj.Annotations()) {
		return found, nil
	}
	return nil, err
}

// CreateOfNewKind is Create for a kind whose CRD is only seconds old. The server delays each POST of
// such a kind by two seconds, so that its other replicas can catch up, but does not delay a
// server-side apply. An apply with a resource version that no object has can only create.
func (c *Client) CreateOfNewKind(ctx context.Context, api API, obj *resource.Object) (*resource.Object, error) {
	created, err := c.doObject(ctx, &request{
		method: http.MethodPatch, path: api.objectPath(obj.Namespace(), obj.Name()), query: Store.query(), once: true,
		contentType: "application/apply-patch+yaml", body: yamlSafeJSON(obj.With("1", "metadata", "resourceVersion").Tree()),
	})
	if err == nil {
		return created, nil
	}
	// An apply needs more rights and is stricter about fields, so a POST may still succeed.
	created, createErr := c.Create(ctx, api, obj, Store)
	if createErr != nil && !Refused(err) {
		return nil, &uncertainError{createErr}
	}
	return created, createErr
}

// yamlSafeJSON returns JSON that means the same when it is read as YAML, as the body of an apply is.
// YAML takes U+0085, U+2028 and U+2029 for line breaks, and rejects some other characters unless they
// are escaped. Characters above U+FFFF stay as they are, because YAML has no surrogate pairs.
func yamlSafeJSON(tree resource.Tree) []byte {
	plain := resource.JSON(tree)
	escaped := make([]byte, 0, len(plain))
	for _, r := range string(plain) {
		if r > '~' && r <= 0xFFFF {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

// Update replaces an object and returns it as stored.
func (c *Client) Update(ctx context.Context, api API, obj *resource.Object, mode WriteMode) (*resource.Object, error) {
	return c.put(ctx, api.objectPath(obj.Namespace(), obj.Name()), obj, mode)
}

// UpdateStatus replaces an object's status subresource.
func (c *Client) UpdateStatus(ctx context.Context, api API, obj *resource.Object) (*resource.Object, error) {
	return c.put(ctx, api.objectPath(obj.Namespace(), obj.Name())+"/status", obj, Store)
}

func (c *Client) put(ctx context.Context, path string, obj *resource.Object, mode WriteMode) (*resource.Object, error) {
	return c.doObject(ctx, &request{method: http.MethodPut, path: path, query: mode.query(), body: resource.JSON(obj.Tree())})
}

// PatchMetadata merges fields into an object's metadata, on condition of its resource version if it has one.
// A null removes.
func (c *Client) PatchMetadata(ctx context.Context, api API, obj *resource.Object, metadata resource.Tree, mode WriteMode) (*resource.Object, error) {
	if version := obj.ResourceVersion(); version != "" {
		metadata = resource.With(metadata, version, "resourceVersion")
	}
	return c.doObject(ctx, &request{
		method: http.MethodPatch, path: api.objectPath(obj.Namespace(), obj.Name()), query: mode.query(),
		contentType: "application/merge-patch+json",
		body:        resource.JSON(resource.Tree{"metadata": metadata}),
	})
}

// Delete deletes exactly this version of an object, and leaves its dependents to the garbage
// collector. It fails with a conflict if the object has changed since. It returns the object if
// that is still terminating, and nil if it is gone.
func (c *Client) Delete(ctx context.Context, api API, obj *resource.Object, mode WriteMode) (*resource.Object, error) {
	return c.delete(ctx, api, obj, mode, "Background")
}

// DeleteOrphaning is Delete that keeps the object's dependents.
func (c *Client) DeleteOrphaning(ctx context.Context, api API, obj *resource.Object, mode WriteMode) (*resource.Object, error) {
	return c.delete(ctx, api, obj, mode, "Orphan")
}

func (c *Client) delete(ctx context.Context, api API, obj *resource.Object, mode WriteMode, propagation string) (*resource.Object, error) {
	preconditions := resource.Tree{"uid": obj.UID()}
	if version := obj.ResourceVersion(); version != "" {
		preconditions["resourceVersion"] = version
	}
	options := resource.Tree{"apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": propagation, "preconditions": preconditions}
	if mode >= DryRun {
		options["dryRun"] = []any{"All"}
	}
	reply, err := c.doObject(ctx, &request{method: http.MethodDelete, path: api.objectPath(obj.Namespace(), obj.Name()), body: resource.JSON(options)})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil || !reply.Terminating():
		return nil, err
	}
	return reply, nil
}

// Post sends a body that is not stored, such as an access review, and returns the answer.
func (c *Client) Post(ctx context.Context, path string, body resource.Tree) (resource.Tree, error) {
	reply, err := c.doObject(ctx, &request{method: http.MethodPost, path: path, body: resource.JSON(body)})
	if err != nil {
		return nil, err
	}
	return reply.Tree(), nil
}
