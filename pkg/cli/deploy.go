package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/render"
)

func (s *session) deployCommand() *cobra.Command {
	flags := &deployFlags{}
	renderers := &rendererFlags{}
	c := &change{session: s, workflow: renderedDeploy{flags, renderers}}
	cmd := s.command("deploy d dep", "Make an app match its manifests", c.runCommand)
	cmd.Example = s.examples(
		"deploy -a web -f config/",
		"deploy -a web --chart repo/web --chart-version 2.1.0 --values prod.yaml",
		"deploy -a web -k overlays/prod",
		"deploy -a web -f config/ --diff-run --diff-changes-yaml",
		"deploy -a web -f config/ --diff-run -o json > plan.json",
		"deploy -a web -f config/ --expect-plan plan.json -y",
	)
	c.addAppAndReviewFlags(cmd)
	c.addDeployFlags(cmd)
	flags.add(cmd)
	flags.files.add(cmd.Flags(), sortHasNoEffect)
	renderers.add(cmd)
	cmd.Flags().StringVar(&flags.inventoryFile, "inventory-file", "", "Write the app's inventory to this file: JSON if it ends in .json, otherwise YAML")
	return cmd
}

func (c *change) addDeployFlags(cmd *cobra.Command) {
	c.diff.add(cmd.Flags(), "diff-")
	c.apply.add(cmd, "")
}

func (f *deployFlags) plan(ctx context.Context, client *deploy.Client, request deploy.Request) (*deploy.Plan, error) {
	if err := f.checkFiles(); err != nil {
		return nil, err
	}
	return client.Plan(ctx, request)
}

func (f *deployFlags) check(p *deploy.Plan) error {
	if !f.allowCheck {
		return nil
	}
	return p.CheckAllowed(f.allowance)
}

func (f *deployFlags) applyOptions() deploy.ApplyOptions {
	return deploy.ApplyOptions{
		Logs:              f.logs,
		AllLogs:           f.logs && f.allLogs,
		History:           cmp.Or(f.history, -1),
		Message:           f.message,
		RollbackOnFailure: f.rollbackOnFailure,
	}
}

func (f *deployFlags) finishDryRun(p *deploy.Plan) error {
	return f.writeFiles(p.Metadata, p.Inventory)
}

// finishRefused writes the metadata file, as kapp does after the server has refused its first write.
// Without the namespaces in it, kapp-controller holds the app's namespace in Terminating.
func (f *deployFlags) finishRefused(p *deploy.Plan) error {
	if f.metadataFile == "" {
		return nil
	}
	return replaceFile(f.metadataFile, p.Metadata())
}

func (f *deployFlags) finish(console *render.Console, result *deploy.Result, err error) error {
	if result.Trimmed > 0 {
		console.Notice(fmt.Sprintf("Deleted %d older app changes", result.Trimmed))
	}
	if err == nil {
		console.Notes(result.NotReady)
		err = console.ClosingOutputs(result.Outputs)
	}
	filesErr := f.writeFiles(func() []byte { return result.Metadata }, func() deploy.Inventory { return result.Inventory })
	return errors.Join(err, filesErr)
}
