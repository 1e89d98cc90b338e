package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Get returns an object, or nil if it does not exist.
func (c *Client) Get(ctx context.Context, api API, namespace, name string) (*resource.Object, error) {
	obj, err := c.doObject(ctx, &request{method: http.MethodGet, path: api.objectPath(namespace, name)})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return obj, err
}

func (c *Client) doObject(ctx context.Context, r *request) (*resource.Object, error) {
	var obj *resource.Object
	r.decode = func(reply []byte) (err error) {
		obj, err = resource.ParseObject(reply)
		return err
	}
	if err := c.do(ctx, r); err != nil {
		return nil, err
	}
	return obj, nil
}

// Query selects objects of one kind.
type Query struct {
	API API
	// Namespace is "" for all of them.
	Namespace      string
	Labels, Fields string
	// MetadataOnly leaves out everything but the objects' metadata.
	MetadataOnly bool
	// AtMost, if set, stops the list after one page of that size.
	AtMost int
	// Once gives up at the first server fault, for answers that the caller can do without.
	Once bool
	// Cached takes the server's cache as it is, which may lag by a moment, and spares it a read of etcd.
	Cached bool
}

func (q Query) values() url.Values {
	values := url.Values{}
	if q.Labels != "" {
		values.Set("labelSelector", q.Labels)
	}
	if q.Fields != "" {
		values.Set("fieldSelector", q.Fields)
	}
	return values
}

// List is the answer to a Query.
type List struct {
	Items []*resource.Object
	// ResourceVersion is where a watch can take over.
	ResourceVersion string
	// More is set if Query.AtMost cut the list short.
	More bool
}

const (
	pageSize       = 2000
	listRestarts   = 5
	acceptMetadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// List returns every object that the query selects, or an error: never a part of them.
func (c *Client) List(ctx context.Context, q Query) (List, error) {
	var list List
	var continueToken string
	restarts := 0
	for {
		next, err := c.page(ctx, q, continueToken)
		if expired(err) && restarts < listRestarts {
			restarts++
			list = List{}
			continueToken = ""
			continue
		}
		if continueToken != "" && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)) {
			// The status is dropped, as callers take it to mean that the kind is closed to the user, or gone.
			return List{}, fmt.Errorf("the list broke off after its first page: %s", err.Error())
		}
		if err != nil {
			return List{}, err
		}
		continueToken = next.token
		list = List{Items: append(list.Items, next.items...), ResourceVersion: next.resourceVersion, More: continueToken != ""}
		if !list.More || q.AtMost > 0 {
			return list, nil
		}
	}
}

// expired reports whether a continue token or resource version is too old for the server.
func expired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }

type page struct {
	items                  []*resource.Object
	resourceVersion, token string
}

func (c *Client) page(ctx context.Context, q Query, token string) (page, error) {
	var result page
	r := &request{method: http.MethodGet, path: q.API.collectionPath(q.Namespace), query: q.values(), once: q.Once}
	r.query.Set("limit", strconv.Itoa(cmp.Or(q.AtMost, pageSize)))
	if token != "" {
		r.query.Set("continue", token)
	} else if q.Cached {
		r.query.Set("resourceVersion", "0")
	}
	if q.MetadataOnly {
		r.accept = acceptMetadata
	}
	r.decodeStream = func(reply io.Reader) (err error) {
		result, err = decodePage(resource.NewStreamDecoder(reply), q.API)
		return err
	}
	err := c.do(ctx, r)
	return result, err
}

func decodePage(decoder *resource.Decoder, api API) (page, error) {
	var result page
	hasItems := false
	err := eachMember(decoder, func(name string) (err error) {
		switch {
		case name == "metadata":
			metadata, err := decoder.Object("", "")
			if err != nil {
				return err
			}
			result.resourceVersion = resource.String(metadata.Tree(), "resourceVersion")
			result.token = resource.String(metadata.Tree(), "continue")
			return nil
		case name == "items" && decoder.PeekKind() == '[':
			hasItems = true
			result.items, err = decodeItems(decoder, api)
			return err
		case name == "items" && decoder.PeekKind() == 'n': // null is an empty list
			hasItems = true
		}
		return decoder.SkipValue()
	})
	if err == nil && !hasItems {
		err = errors.New("not a list")
	}
	return result, err
}

func decodeItems(decoder *resource.Decoder, api API) ([]*resource.Object, error) {
	if _, err := decoder.ReadToken(); err != nil {
		return nil, err
	}
	decoder.Subtrees = new(resource.Subtrees)
	var items []*resource.Object
	for decoder.PeekKind() != ']' {
		item, err := decoder.Object(api.APIVersion, api.Kind)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := decoder.ReadToken()
	return items, err
}

// eachMember calls read, which must consume the value, for each member of the next JSON object.
func eachMember(decoder *resource.Decoder, read func(name string) error) error {
	open, err := decoder.ReadToken()
	if err != nil || open.Kind() != '{' {
		return errors.Join(errors.New("expected a JSON object"), err)
	}
	for {
		name, err := decoder.ReadToken()
		if err != nil || name.Kind() == '}' {
			return err
		}
		if err := read(name.String()); err != nil {
			return err
		}
	}
}

// LogOptions select a container's log.
type LogOptions struct {
	Container string
	// Lines is how many of the last lines to return; negative means all.
	Lines            int64
	Follow, Previous bool
}

// Logs opens a container's log.
func (c *Client) Logs(ctx context.Context, namespace, pod string, options LogOptions) (io.ReadCloser, error) {
	query := url.Values{"container": {options.Container}}
	query.Set("follow", strconv.FormatBool(options.Follow))
	query.Set("previous", strconv.FormatBool(options.Previous))
	if options.Lines >= 0 {
		query.Set("tailLines", strconv.FormatInt(options.Lines, 10))
	}
	return c.openStream(ctx, &request{method: http.MethodGet, path: Pods.objectPath(namespace, pod) + "/log", query: query, accept: "*/*"})
}
