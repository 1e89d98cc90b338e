package live

import (
	"context"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/schema"
)

// BuildPlan makes a plan, and makes it again if it depends on something that was not read.
func BuildPlan(ctx context.Context, client *cluster.Client, planning *plan.Request, catalog *cluster.Catalog, source *schema.Source) (*plan.Plan, error) {
	first, err := plan.Build(planning)
	if err != nil {
		return nil, err
	}
	questions := first.Questions()
	if questions.Empty() {
		return first, nil
	}
	schemas := parallel.Start(func() (map[plan.Type]*schema.Kind, error) { return readSchemas(ctx, source, questions) })
	autoscalers, err := Autoscalers(ctx, client, catalog, questions.AutoscalersIn)
	if err != nil {
		return nil, err
	}
	facts := plan.Facts{Autoscalers: autoscalers}
	facts.Schemas, err = schemas()
	if err != nil {
		return nil, err
	}
	return first.WithFacts(facts)
}

// readSchemas leaves out a schema that cannot be read. Its dropped fields then wait for a later deploy.
func readSchemas(ctx context.Context, source *schema.Source, questions plan.Questions) (map[plan.Type]*schema.Kind, error) {
	kinds := make([]*schema.Kind, len(questions.SchemasOf))
	err := parallel.Each(questions.SchemasOf, cluster.MaxInFlight, func(i int, obj *resource.Object) error {
		kinds[i], _ = source.Current(ctx, obj)
		return context.Cause(ctx)
	})
	byType := map[plan.Type]*schema.Kind{}
	for i, obj := range questions.SchemasOf {
		byType[plan.TypeOf(obj)] = kinds[i]
	}
	return byType, err
}
