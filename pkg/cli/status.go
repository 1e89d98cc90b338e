package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/davit-deploy/davit/pkg/deploy"
)

type statusCommand struct {
	*session
	app           appFlags
	allNamespaces bool
	format        string
}

func (s *session) statusCommand() *cobra.Command {
	c := &statusCommand{session: s}
	cmd := s.command("status", "Tell whether apps are healthy and as they were deployed; exit 3 if not", c.run)
	cmd.Example = s.examples("status -a web", "status -A", "status -a web -o json")
	s.addAppFlags(cmd, &c.app)
	cmd.Flags().BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "Check the apps of all namespaces; with neither this nor --app, all apps of the namespace")
	addChoice(cmd, &c.format, "output", "o", "Format", "json")
	return cmd
}

// statusDocument has the same form for one app as for many.
type statusDocument struct {
	OK   bool            `json:"ok"`
	Apps []deploy.Status `json:"apps"`
}

// notOK ends a status that has told what is wrong, so it is not printed.
type notOK struct{}

func (notOK) Error() string { return "not all is well" }
func (notOK) code() int     { return 3 }

func (c *statusCommand) run(ctx context.Context) error {
	if c.app.name != "" && c.allNamespaces {
		return errors.New("Expected only one of --app and --all-namespaces")
	}
	c.closesWithSuccess = false
	if c.format != "" {
		c.forDocument()
	}
	document, err := ask(ctx, c.session, func(client *deploy.Client) (statusDocument, error) { return c.read(ctx, client) })
	if err != nil {
		return err
	}
	if c.format != "" {
		err = printDocument(c.session, document, c.format)
	} else {
		err = c.console().AppStatuses(document.Apps)
	}
	if err == nil && !document.OK {
		return notOK{}
	}
	return err
}

func (c *statusCommand) read(ctx context.Context, client *deploy.Client) (statusDocument, error) {
	if c.app.name != "" {
		status, err := client.Status(ctx, c.app.app())
		return statusDocument{OK: status.OK, Apps: []deploy.Status{status}}, err
	}
	options := deploy.ListOptions{Namespace: cmp.Or(c.app.appNamespace, c.app.defaultNamespace()), AllNamespaces: c.allNamespaces}
	apps, damaged, err := client.Statuses(ctx, options)
	c.console().Warn(damaged...)
	ok := len(damaged) == 0 && !slices.ContainsFunc(apps, func(status deploy.Status) bool { return !status.OK })
	return statusDocument{OK: ok, Apps: apps}, err
}
