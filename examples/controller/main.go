// Command controller deploys an app for each Bundle in its namespace, and writes the namespaces
// that the app uses into the Bundle's status.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	finalizer     = "examples.davit.dev/app"
	retryInterval = 30 * time.Second
)

var bundles = cluster.API{APIVersion: "examples.davit.dev/v1", Kind: "Bundle", Resource: "bundles", Namespaced: true}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	interrupted := ctx.Err() != nil
	if stop(); !interrupted {
		log.Fatal(err)
	}
}

type controller struct {
	cluster *cluster.Client
	apps    *deploy.Client
}

func run(ctx context.Context) (err error) {
	var c controller
	if c.cluster, err = cluster.Connect(cluster.Options{}); err != nil {
		return err
	}
	if c.apps, err = deploy.Connect(cluster.Options{}); err != nil {
		return err
	}
	query := cluster.Query{API: bundles, Namespace: c.cluster.Namespace()}
	changed := make(chan struct{}, 1)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return c.cluster.Watch(ctx, query, "", func(cluster.WatchEvent) {
			select {
			case changed <- struct{}{}:
			default: // a pass is due already
			}
		})
	})
	group.Go(func() error {
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-changed:
			case <-time.After(retryInterval):
			}
			c.reconcileAll(ctx, query)
		}
	})
	return group.Wait()
}

func (c controller) reconcileAll(ctx context.Context, query cluster.Query) {
	list, err := c.cluster.List(ctx, query)
	if err != nil {
		log.Print(err)
	}
	for _, bundle := range list.Items {
		if err := c.reconcile(ctx, bundle); err != nil {
			log.Printf("%s: %v", bundle.Name(), err)
		}
	}
}

func (c controller) reconcile(ctx context.Context, bundle *resource.Object) error {
	request := deploy.Request{
		App:       deploy.App{Name: "bundle-" + bundle.Name(), Namespace: bundle.Namespace()},
		Placement: prepare.Placement{Namespace: bundle.Namespace()},
	}
	switch {
	case bundle.Terminating():
		return c.remove(ctx, bundle, request)
	case !slices.Contains(bundle.Finalizers(), finalizer):
		// The write starts another pass, which deploys.
		return c.setFinalizers(ctx, bundle, append(bundle.Finalizers(), finalizer))
	case resource.Int(bundle.Tree(), "status", "observedGeneration") == bundle.Generation():
		return nil
	}
	for _, tree := range resource.Maps(bundle.Tree(), "spec", "resources") {
		request.Objects = append(request.Objects, resource.New(tree, resource.Origin{Source: bundle.String()}))
	}
	result, err := apply(ctx, c.apps.Plan, request)

	next := bundle
	// A run that failed half way has a result too, and its namespaces are in use all the same.
	if result != nil {
		next = next.With(list(result.Inventory.UsedNamespaces), "status", "usedNamespaces")
	}
	if err == nil {
		next = next.With(bundle.Generation(), "status", "observedGeneration").Without("status", "error")
	} else {
		next = next.With(err.Error(), "status", "error")
	}
	_, statusErr := c.cluster.UpdateStatus(ctx, bundles, next)
	return errors.Join(err, statusErr)
}

func (c controller) remove(ctx context.Context, bundle *resource.Object, request deploy.Request) error {
	_, err := apply(ctx, c.apps.PlanDelete, request)
	if _, gone := errors.AsType[*deploy.NotFoundError](err); err != nil && !gone {
		return err
	}
	return c.setFinalizers(ctx, bundle, slices.DeleteFunc(bundle.Finalizers(), func(name string) bool { return name == finalizer }))
}

func apply(ctx context.Context, makePlan func(context.Context, deploy.Request) (*deploy.Plan, error), request deploy.Request) (*deploy.Result, error) {
	plan, err := makePlan(ctx, request)
	if err != nil {
		return nil, err
	}
	return plan.Apply(ctx, deploy.ApplyOptions{OnEvent: func(event execute.Event) {
		if event.Kind == execute.Applied {
			log.Printf("%s: %s", request.App.Name, event.Change)
		}
	}})
}

func (c controller) setFinalizers(ctx context.Context, bundle *resource.Object, names []string) error {
	_, err := c.cluster.PatchMetadata(ctx, bundles, bundle, resource.Tree{"finalizers": list(names)}, cluster.Store)
	return err
}

// list returns strings as an object's tree holds them.
func list(items []string) []any {
	values := make([]any, len(items))
	for i, item := range items {
		values[i] = item
	}
	return values
}
