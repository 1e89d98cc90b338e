package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/render"
)

func (s *session) deleteCommand() *cobra.Command {
	c := &change{session: s, workflow: deletion{}}
	cmd := s.command("delete", "Delete an app's resources, then its record", c.runCommand)
	cmd.Example = s.examples("delete -a web", "delete -a web --filter-kind Job -y")
	c.addAppAndReviewFlags(cmd)
	c.addDeleteFlags(cmd)
	return cmd
}

func (c *change) addDeleteFlags(cmd *cobra.Command) {
	c.diff.add(cmd.Flags(), "diff-")
	markNoEffect(cmd.Flags(), "a delete compares nothing", "diff-against-last-applied")
	c.apply.addForDelete(cmd, "")
}

// deletion is the workflow of a delete, which has no flags, checks or results of its own.
type deletion struct {
	// group is set if the app is pruned from a group.
	group *deploy.Group
}

func (deletion) plan(ctx context.Context, client *deploy.Client, request deploy.Request) (*deploy.Plan, error) {
	return client.PlanDelete(ctx, request)
}

func (d deletion) baseRequest() (deploy.Request, error)                      { return deploy.Request{Group: d.group}, nil }
func (deletion) check(*deploy.Plan) error                                    { return nil }
func (deletion) preflightChecks() []string                                   { return []string{} }
func (deletion) applyOptions() deploy.ApplyOptions                           { return deploy.ApplyOptions{} }
func (deletion) finishRefused(*deploy.Plan) error                            { return nil }
func (deletion) finishDryRun(*deploy.Plan) error                             { return nil }
func (deletion) finish(_ *render.Console, _ *deploy.Result, err error) error { return err }
