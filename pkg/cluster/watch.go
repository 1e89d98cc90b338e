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

// WatchEvent is a changed object, a deleted one, or, with no Object, the result of a new list.
type WatchEvent struct {
	Object *resource.Object
	// Deleted means that the object, given in its last state, no longer matches the query.
	Deleted bool
	// Listed is everything that matches now. Changes before the list may have been missed.
	Listed []*resource.Object
}

// Watch reports every change since a resource version, or since a list of its own if that is "" or
// too old. It runs until the context ends or the server refuses, and always returns an error.
func (c *Client) Watch(ctx context.Context, q Query, since string, report func(WatchEvent)) error {
	const maxFailures = 4
	failures := 0 // watch requests in a row that ended early and brought nothing
	for {
		if since == "" {
			list, err := c.List(ctx, q)
			if err != nil {
				return err
			}
			since = list.ResourceVersion
			report(WatchEvent{Listed: list.Items})
		}
		start := time.Now()
		latest, err := c.watchOnce(ctx, q, since, report)
		if latest != since || time.Since(start) > 10*time.Second {
			failures = 0
		}
		since = latest
		failures++
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case failures > maxFailures:
			return err
		case expired(err):
			since = ""
		case Refused(err) && !apierrors.IsTooManyRequests(err):
			return err
		default:
			if err := Sleep(ctx, time.Duration(failures-1)*250*time.Millisecond); err != nil {
				return err
			}
		}
	}
}

// watchOnce follows one watch request to its end, and returns the last resource version seen.
func (c *Client) watchOnce(ctx context.Context, q Query, since string, report func(WatchEvent)) (string, error) {
	query := q.values()
	query.Set("watch", "true")
	query.Set("allowWatchBookmarks", "true")
	query.Set("resourceVersion", since)
	body, err := c.openStream(ctx, &request{method: http.MethodGet, path: q.API.collectionPath(q.Namespace), query: query})
	if err != nil {
		return since, err
	}
	defer func() { _ = body.Close() }()
	decoder := resource.NewStreamDecoder(bufio.NewReaderSize(body, 64<<10))
	for {
		eventType, obj, err := decodeEvent(decoder)
		switch {
		case err != nil || obj == nil:
			return since, &transportError{error: errors.Join(io.ErrUnexpectedEOF, err), connected: true}
		case eventType == "ERROR":
			return since, statusError(int(resource.Int(obj.Tree(), "code")), http.MethodGet, resource.JSON(obj.Tree()), 0)
		case eventType != "BOOKMARK":
			report(WatchEvent{Object: obj, Deleted: eventType == "DELETED"})
		}
		since = obj.ResourceVersion()
	}
}

func decodeEvent(decoder *resource.Decoder) (eventType string, obj *resource.Object, err error) {
	err = eachMember(decoder, func(name string) (err error) {
		switch name {
		case "type":
			token, err := decoder.ReadToken()
			eventType = token.String()
			return err
		case "object":
			obj, err = decoder.Object("", "")
			return err
		}
		return decoder.SkipValue()
	})
	return eventType, obj, err
}
