package cluster

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/resource"
)

// WatchEvent is a changed object, a deleted one, or, with no Object, a fresh start.
type WatchEvent struct {
	Object *resource.Object
	// Deleted means that the object, given in its last state, no longer matches the query.
	Deleted bool
	// Listed is everything that matches at a fresh start. Changes before it may have been missed.
	Listed []*resource.Object
}

// Watch reports every change since a resource version, or since a list of its own if that is "" or
// too old. It runs until the context ends or the server refuses, and always returns an error.
func (c *Client) Watch(ctx context.Context, q Query, since string, report func(WatchEvent)) error {
	const maxFruitless = 4
	for fruitless := 0; ; {
		if since == "" {
			list, err := c.List(ctx, q)
			if err != nil {
				return err
			}
			since = list.ResourceVersion
			report(WatchEvent{Listed: list.Items})
		}
		start, from := time.Now(), since
		err := c.stream(ctx, q, &since, report)
		if since != from || time.Since(start) > 10*time.Second {
			fruitless = 0
		}
		switch fruitless++; {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case fruitless > maxFruitless:
			return err
		case apierrors.IsResourceExpired(err) || apierrors.IsGone(err):
			since = ""
		case Refused(err) && !apierrors.IsTooManyRequests(err):
			return err
		default:
			if err := Sleep(ctx, time.Duration(fruitless-1)*250*time.Millisecond); err != nil {
				return err
			}
		}
	}
}

// stream follows one watch request to its end, keeping since at the last version seen.
func (c *Client) stream(ctx context.Context, q Query, since *string, report func(WatchEvent)) error {
	query := q.values()
	query.Set("watch", "true")
	query.Set("allowWatchBookmarks", "true")
	query.Set("resourceVersion", *since)
	body, err := c.openStream(ctx, &request{method: http.MethodGet, path: q.API.collectionPath(q.Namespace), query: query})
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	decoder := resource.NewStreamDecoder(bufio.NewReaderSize(body, 64<<10))
	for {
		var kind string
		var obj *resource.Object
		err := eachMember(decoder, func(name string) (err error) {
			switch name {
			case "type":
				token, err := decoder.ReadToken()
				kind = token.String()
				return err
			case "object":
				obj, err = decoder.Object("", "")
				return err
			}
			return decoder.SkipValue()
		})
		switch {
		case err != nil || obj == nil:
			return &transportError{errors.Join(io.ErrUnexpectedEOF, err), true}
		case kind == "ERROR":
			return statusError(int(resource.Int(obj.Tree(), "code")), http.MethodGet, resource.JSON(obj.Tree()), 0)
		case kind != "BOOKMARK":
			report(WatchEvent{Object: obj, Deleted: kind == "DELETED"})
		}
		*since = obj.ResourceVersion()
	}
}
