package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/render"
	"github.com/davit-deploy/davit/pkg/resource"
)

type revisionsCommand struct {
	*session
	app    appFlags
	format string
	// number is 0 for the list of all.
	number  int
	context int
}

func (s *session) revisionsCommand() *cobra.Command {
	c := &revisionsCommand{session: s}
	cmd := s.command("history", "List an app's revisions, or show what one changed", c.run)
	cmd.Use = "history [REVISION]"
	cmd.Example = s.examples("history -a web", "history -a web 4", "history -a web 4 -o yaml")
	cmd.Args = cobra.MatchAll(cobra.MaximumNArgs(1), c.parseNumber)
	s.addAppFlags(cmd, &c.app)
	addChoice(cmd, &c.format, "output", "o", "Format; yaml prints a revision's manifests", "json", "yaml")
	cmd.Flags().IntVar(&c.context, "diff-context", 2, "Unchanged lines to show around a change; negative shows all")
	return cmd
}

func (c *revisionsCommand) parseNumber(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	number, err := strconv.Atoi(args[0])
	if err != nil || number < 1 {
		return fmt.Errorf("Expected the number of a revision, but got '%s' (name the app with -a)", args[0])
	}
	c.number = number
	return nil
}

func (c *revisionsCommand) run(ctx context.Context) error {
	if c.format != "" {
		c.forDocument()
	}
	if c.number != 0 {
		c.display.TTY = c.format == "" // without the lines that a pipe is spared, a diff would have no headings
		return c.showOne(ctx)
	}
	if c.format == "yaml" {
		return errors.New("Expected the number of a revision with -o yaml, which prints its manifests")
	}
	revisions, err := ask(ctx, c.session, func(client *deploy.Client) ([]deploy.Revision, error) { return client.Revisions(ctx, c.app.app()) })
	if err != nil {
		return err
	}
	if c.format == "json" {
		return printDocument(c.session, append([]deploy.Revision{}, revisions...), c.format)
	}
	return c.console().Revisions(c.app.name, revisions)
}

func (c *revisionsCommand) showOne(ctx context.Context) error {
	details, err := ask(ctx, c.session, func(client *deploy.Client) (deploy.RevisionDetails, error) {
		return client.Revision(ctx, c.app.app(), c.number)
	})
	switch {
	case err != nil:
		return err
	case c.format == "json":
		return printDocument(c.session, details.Revision, c.format)
	case c.format == "":
		return c.console().Revision(details, c.context)
	}
	var documents strings.Builder
	for _, obj := range details.Manifests {
		text, err := resource.YAML(obj.Tree())
		if err != nil {
			return err
		}
		documents.WriteString("---\n" + string(text))
	}
	return render.Document(c.stdout, documents.String())
}
