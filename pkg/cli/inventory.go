package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/render"
)

func printDocument[T document](s *session, document T, format string) error {
	content, err := encode(document, format)
	if err != nil {
		return err
	}
	return render.Document(s.stdout, string(content))
}

func isDocument(format string) bool { return format == "json" || format == "yaml" }

// forDocument keeps stdout for what a program will read, and spares the lines that frame a table.
func (s *session) forDocument() {
	s.documentOnly = true
	s.closesWithSuccess = false
	s.display.JSON = false
}

func (s *session) inventoryCommand() *cobra.Command {
	var flags appFlags
	var options deploy.ReadOptions
	var format string
	cmd := s.command("inventory", "Show the namespaces, kinds and resources that an app consists of", func(ctx context.Context) error {
		if isDocument(format) {
			s.forDocument()
		}
		inventory, err := ask(ctx, s, func(client *deploy.Client) (deploy.Inventory, error) {
			return client.Inventory(ctx, flags.app(), options)
		})
		switch {
		case err != nil:
			return err
		case isDocument(format):
			return printDocument(s, inventory, format)
		}
		return s.console().Inventory(inventory, format == "wide")
	})
	cmd.Example = s.examples("inventory -a web", "inventory -a web -o json")
	s.addAppFlags(cmd, &flags)
	addReadFlags(cmd.Flags(), &options)
	addChoice(cmd, &format, "output", "o", "Format", "wide", "json", "yaml")
	return cmd
}

// listedOutput has no value if the output is sensitive or absent.
type listedOutput struct {
	Name      string  `json:"name"`
	Type      string  `json:"type"`
	Sensitive bool    `json:"sensitive"`
	Value     *string `json:"value,omitempty"`
}

func listed(output app.Output, revealed bool) listedOutput {
	entry := listedOutput{Name: output.Name, Type: output.Type, Sensitive: output.Sensitive}
	if !output.Absent() && (revealed || !output.Sensitive) {
		entry.Value = &output.Value
	}
	return entry
}

type outputsCommand struct {
	*session
	app           appFlags
	name, format  string
	showSensitive bool
}

func (s *session) outputsCommand() *cobra.Command {
	c := &outputsCommand{session: s}
	cmd := s.command("outputs", "List the values that an app produced, or print one", c.run)
	cmd.Use = "outputs [NAME]"
	cmd.Example = s.examples("outputs -a web", "outputs -a web address", "outputs -a web password --show-sensitive")
	cmd.Args = cobra.MatchAll(cobra.MaximumNArgs(1), func(_ *cobra.Command, args []string) error {
		c.name = strings.Join(args, "")
		return nil
	})
	cmd.ValidArgsFunction = s.completeOutputs(&c.app)
	s.addAppFlags(cmd, &c.app)
	addChoice(cmd, &c.format, "output", "o", "Format", "json", "yaml")
	cmd.Flags().BoolVar(&c.showSensitive, "show-sensitive", false, "Print the named output even if it is sensitive, read live with your own rights")
	return cmd
}

func (c *outputsCommand) run(ctx context.Context) error {
	if c.name != "" {
		return c.printOne(ctx)
	}
	if c.showSensitive {
		return errors.New("Expected an output's name with --show-sensitive: sensitive values are never listed")
	}
	if c.format != "" {
		c.forDocument()
	}
	outputs, err := ask(ctx, c.session, func(client *deploy.Client) ([]app.Output, error) { return client.Outputs(ctx, c.app.app()) })
	if err != nil {
		return err
	} else if c.format == "" {
		return c.console().Outputs(outputs)
	}
	entries := make([]listedOutput, len(outputs))
	for i, output := range outputs {
		entries[i] = listed(output, false)
	}
	c.console().AbsentOutputs(outputs)
	return printDocument(c.session, entries, c.format)
}

func (c *outputsCommand) printOne(ctx context.Context) error {
	c.closesWithSuccess = false
	if c.format != "" {
		c.forDocument()
	}
	client, err := c.connect()
	if err != nil {
		return err
	}
	outputs, err := client.Outputs(ctx, c.app.app())
	if err != nil {
		return err
	}
	at := slices.IndexFunc(outputs, func(output app.Output) bool { return output.Name == c.name })
	if at < 0 {
		return fmt.Errorf("App '%s' has no output '%s' (its outputs: %s)", c.app.name, c.name, strings.Join(app.OutputNames(outputs), ", "))
	}
	output := outputs[at]
	if output.Sensitive && !c.showSensitive {
		return fmt.Errorf("Output '%s' is sensitive; pass --show-sensitive to print it", c.name)
	}
	if output.Sensitive {
		output, err = client.Reveal(ctx, output)
		if err != nil {
			return err
		}
	}
	switch {
	case output.Absent():
		return errors.New(render.Absence(output))
	case c.format != "":
		return printDocument(c.session, listed(output, true), c.format)
	}
	c.console().Value(output.Value)
	return nil
}
