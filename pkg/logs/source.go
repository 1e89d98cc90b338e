package logs

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Source is an app's Pods.
type Source struct {
	Cluster  *cluster.Client
	Selector labels.Selector
	Scope    live.Scope
	Masker   *mask.Masker
	// Unlabelled are the workloads whose Pods Selector does not find.
	Unlabelled []live.Unlabelled
}

func (s Source) query(namespace string) cluster.Query {
	return cluster.Query{API: cluster.Pods, Namespace: namespace, Labels: s.Selector.String()}
}

func (s Source) list(ctx context.Context) ([]*resource.Object, error) {
	replies, err := live.Across(s.Scope, func(namespace string) (cluster.List, error) { return s.Cluster.List(ctx, s.query(namespace)) })
	if err != nil {
		return nil, err
	}
	pods, err := live.ListChildren(ctx, s.Cluster, s.Unlabelled, cluster.Pods)
	if err != nil {
		return nil, err
	}
	for _, reply := range replies {
		pods = append(pods, reply.Value.Items...)
	}
	return pods, forbiddenEverywhere(replies)
}

// checkAccess returns an error only if the user may list Pods in none of the app's namespaces.
func (s Source) checkAccess(ctx context.Context) error {
	replies, _ := live.Across(s.Scope, func(namespace string) (cluster.List, error) {
		return s.Cluster.List(ctx, cluster.Query{API: cluster.Pods, Namespace: namespace, MetadataOnly: true, AtMost: 1, Once: true})
	})
	return forbiddenEverywhere(replies)
}

// watch reports Pods as they come and change, until the context ends.
func (s Source) watch(ctx context.Context, report func(pod *resource.Object)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	unlabelled := parallel.Start(func() (struct{}, error) { return struct{}{}, s.watchUnlabelled(ctx, cancel, report) })
	err := s.watchLabelled(ctx, report)
	cancel()
	if _, failure := unlabelled(); failure != nil {
		return failure
	}
	return err
}

// watchUnlabelled calls stop if a watch fails.
func (s Source) watchUnlabelled(ctx context.Context, stop func(), report func(pod *resource.Object)) error {
	return parallel.Each(s.Unlabelled, max(1, len(s.Unlabelled)), func(_ int, workloads live.Unlabelled) error {
		err := s.watchOrPoll(ctx, workloads.Query(cluster.Pods), func(pod *resource.Object) {
			if workloads.Owns(pod) {
				report(pod)
			}
		})
		if ctx.Err() != nil || apierrors.IsForbidden(err) {
			return nil
		}
		stop()
		return err
	})
}

func (s Source) watchLabelled(ctx context.Context, report func(pod *resource.Object)) error {
	replies, err := live.Across(s.Scope, func(namespace string) (struct{}, error) {
		return struct{}{}, s.watchOrPoll(ctx, s.query(namespace), report)
	})
	if err != nil {
		return err
	}
	return forbiddenEverywhere(replies)
}

// watchOrPoll polls for a user who may list Pods but not watch them.
func (s Source) watchOrPoll(ctx context.Context, query cluster.Query, report func(pod *resource.Object)) error {
	for {
		listed := false
		err := s.Cluster.Watch(ctx, query, "", func(event cluster.WatchEvent) {
			listed = true
			for _, pod := range append(event.Listed, event.Object) {
				if pod != nil && !event.Deleted {
					report(pod)
				}
			}
		})
		if !listed || !apierrors.IsForbidden(err) {
			return err
		}
		if err := cluster.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

// forbiddenEverywhere returns an error, in kapp's words, if no namespace could be read.
func forbiddenEverywhere[T any](replies []live.Reply[T]) error {
	if len(replies) == 0 || slices.ContainsFunc(replies, func(reply live.Reply[T]) bool { return reply.Forbidden == nil }) {
		return nil
	}
	quoted := make([]string, len(replies))
	for i, reply := range replies {
		quoted[i] = strconv.Quote(reply.Namespace)
	}
	return fmt.Errorf(`pods is forbidden: User cannot list resource "pods" in API group "" in the namespace(s) %s`, strings.Join(quoted, ", "))
}
