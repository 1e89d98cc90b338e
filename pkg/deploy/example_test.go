package deploy_test

import (
	"context"
	"fmt"
	"log"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sandbox"
)

// Plan an app, look at the plan, and apply it.
func Example() {
	ctx := context.Background()
	kubeconfig, stop := startCluster(ctx)
	defer stop()

	client, err := deploy.Connect(cluster.Options{Kubeconfig: kubeconfig})
	must(err)
	greeting := resource.New(resource.Tree{
		"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": resource.Tree{"name": "greeting"},
		"data":     resource.Tree{"text": "hello"},
	}, resource.Origin{})

	plan, err := client.Plan(ctx, deploy.Request{App: deploy.App{Name: "hello"}, Objects: []*resource.Object{greeting}})
	must(err)
	for _, change := range plan.Changes {
		fmt.Println("planned:", change)
	}

	result, err := plan.Apply(ctx, deploy.ApplyOptions{OnEvent: func(event execute.Event) {
		if event.Kind == execute.Applied {
			fmt.Println("applied:", event.Change)
		}
	}})
	must(err)
	fmt.Println("namespaces:", result.Inventory.UsedNamespaces)
	// Output:
	// planned: create configmap/greeting (v1) namespace: default
	// applied: create configmap/greeting (v1) namespace: default
	// namespaces: [default]
}

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// startCluster runs a throwaway cluster, so that the example touches no real one.
func startCluster(ctx context.Context) (kubeconfig string, stop func()) {
	throwaway, err := sandbox.Start(ctx, sandbox.Options{})
	must(err)
	return throwaway.Kubeconfig, throwaway.Stop
}
