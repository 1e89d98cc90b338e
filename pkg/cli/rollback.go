package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/davit-deploy/davit/pkg/deploy"
)

// rollbackFlags is the workflow of a rollback: that of a deploy, with a revision for its input.
type rollbackFlags struct {
	deployFlags
	to int
}

func (s *session) rollbackCommand() *cobra.Command {
	flags := &rollbackFlags{}
	c := &change{session: s, workflow: flags}
	cmd := s.command("rollback", "Deploy an earlier revision of an app", c.runCommand)
	cmd.Example = s.examples("rollback -a web", "rollback -a web --to 4 --diff-run -c", "rollback -a web --to 4 -f secrets.yaml")
	c.addAppAndReviewFlags(cmd)
	c.addDeployFlags(cmd)
	flags.addForAnyInput(cmd)
	cmd.Flags().IntVar(&flags.to, "to", 0, "Revision to go back to; by default the newest successful one before the latest")
	cmd.Flags().StringSliceVarP(&flags.files.files, "file", "f", nil, "Manifests to take masked values from, in place of the live ones (repeatable)")
	return cmd
}

func (f *rollbackFlags) plan(ctx context.Context, client *deploy.Client, request deploy.Request) (*deploy.Plan, error) {
	if f.flags.Changed("to") && f.to < 1 {
		return nil, errors.New("Expected --to to be the number of a revision")
	}
	if err := f.checkFiles(); err != nil {
		return nil, err
	}
	p, err := client.PlanRollback(ctx, request, f.to)
	if absent, ok := errors.AsType[*deploy.NotFoundError](err); ok {
		return nil, errors.New(absent.Error()) // only a delete has nothing left to do then
	}
	return p, err
}
