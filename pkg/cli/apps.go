package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/resource"
)

// listCommand lists apps.
type listCommand struct {
	*session
	app                        appFlags
	allNamespaces              bool
	age, format, usedNamespace string
	labels                     []string
	flags                      *pflag.FlagSet
}

func (s *session) listCommand() *cobra.Command {
	c := &listCommand{session: s}
	cmd := s.command("list l ls", "List apps with their namespaces", c.run)
	cmd.Example = s.examples("ls -A -o wide", "ls -A --uses-namespace shop")
	c.flags = cmd.Flags()
	c.app.addNamespace(c.flags)
	c.flags.BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "List the apps of all namespaces")
	c.flags.StringVar(&c.age, "filter-age", "", "Only apps that are older (5m+) or younger (5m-)")
	c.flags.StringSliceVar(&c.labels, "filter-labels", nil, "Only apps whose record has all these labels, as key=value")
	c.flags.StringVar(&c.usedNamespace, "uses-namespace", "", `Only apps that have a resource in this namespace; "" is cluster scope`)
	addChoice(cmd, &c.format, "output", "o", "Add the resource count and the output names, or print a document", "wide", "json", "yaml")
	return cmd
}

func (c *listCommand) run(ctx context.Context) error {
	if isDocument(c.format) {
		c.forDocument()
	}
	var created resource.Selection
	if err := created.SetAge(c.age, time.Now()); err != nil {
		return err
	}
	labels, err := labelPairs(c.labels)
	if err != nil {
		return err
	}
	client, err := c.open(ctx)
	if err != nil {
		return err
	}
	options := deploy.ListOptions{AllNamespaces: c.allNamespaces, Labels: labels, Exact: c.needsInventories()}
	if !c.allNamespaces {
		options.Namespace = cmp.Or(c.app.defaultNamespace(), client.Namespace())
	}
	apps, warnings, err := client.List(ctx, options)
	client.printTarget()
	if err != nil {
		return err
	}
	c.console().Warn(warnings...)
	apps = slices.DeleteFunc(apps, func(listed deploy.Listed) bool { return !c.selects(listed, created) })
	if isDocument(c.format) {
		return printDocument(c.session, listedApps(apps), c.format)
	}
	return c.console().Apps(apps, options.Namespace, c.format == "wide")
}

// needsInventories reports whether the answer depends on more than an app's record holds for certain.
func (c *listCommand) needsInventories() bool {
	columns := c.display.Columns
	return c.flags.Changed("uses-namespace") || c.format != "" || slices.Contains(columns, "resources") || slices.Contains(columns, "outputs")
}

func (c *listCommand) selects(listed deploy.Listed, created resource.Selection) bool {
	if c.flags.Changed("uses-namespace") && !slices.Contains(listed.Namespaces, c.usedNamespace) {
		return false
	}
	if created.CreatedBefore != nil && !listed.CreatedAt().Before(*created.CreatedBefore) {
		return false
	}
	return created.CreatedAfter == nil || listed.CreatedAt().After(*created.CreatedAfter)
}

func (s *session) labelCommand() *cobra.Command {
	var flags appFlags
	cmd := s.command("label", "Print the selector of an app's resources", func(ctx context.Context) error {
		label, err := ask(ctx, s, func(client *deploy.Client) (string, error) { return client.Label(ctx, flags.app()) })
		if err == nil {
			s.console().Block(label)
		}
		return err
	})
	s.addAppFlags(cmd, &flags)
	return cmd
}

func (s *session) renameCommand() *cobra.Command {
	var flags appFlags
	var name, namespace string
	cmd := s.command("rename", "Give an app another name, or move its record to another namespace", func(ctx context.Context) error {
		client, err := s.open(ctx)
		if err != nil {
			return err
		}
		client.printTarget()
		if name == "" && namespace == "" {
			return errors.New("Expected either --new-name or/and --new-namespace to be supplied")
		}
		notices, err := client.Rename(ctx, flags.app(), name, namespace, func(from, to deploy.App) error {
			const format = "Renaming '%s' (namespace: %s) to '%s' (namespace: %s) (app changes will not be renamed)"
			s.console().Notice(fmt.Sprintf(format, from.Name, from.Namespace, to.Name, to.Namespace))
			return s.console().Confirm(ctx)
		})
		s.console().Important(notices...)
		return err
	})
	s.addAppFlags(cmd, &flags)
	cmd.Flags().StringVar(&name, "new-name", "", "The app's new name")
	cmd.Flags().StringVar(&namespace, "new-namespace", "", "The new namespace of the app's record; its resources stay where they are")
	return cmd
}

func (s *session) appChangeCommand() *cobra.Command {
	return s.parent("app-change ac app-changes appchange appchanges", "Show or trim an app's history", s.appChangeGCCommand(), s.appChangeListCommand())
}

func (s *session) appChangeListCommand() *cobra.Command {
	var flags appFlags
	var before, after string
	cmd := s.command("list l ls", "List an app's changes, newest first", func(ctx context.Context) error {
		entries, err := ask(ctx, s, func(client *deploy.Client) ([]app.Entry, error) { return client.History(ctx, flags.app()) })
		if err != nil {
			return err
		}
		until, beforeErr := parseTime(before)
		since, afterErr := parseTime(after)
		if err := cmp.Or(beforeErr, afterErr); err != nil {
			return err
		}
		return s.console().History("App changes", slices.DeleteFunc(entries, func(entry app.Entry) bool {
			return before != "" && !entry.StartedAt.Before(until) || after != "" && !entry.StartedAt.After(since)
		}))
	})
	s.addAppFlags(cmd, &flags)
	cmd.Flags().StringVar(&before, "before", "", "Only changes that started before this time, in RFC 3339 or as YYYY-MM-DD")
	cmd.Flags().StringVar(&after, "after", "", "Only changes that started after this time")
	return cmd
}

func parseTime(text string) (time.Time, error) {
	layouts := []string{time.RFC3339, time.DateOnly}
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, text); err == nil || text == "" {
			return parsed, nil
		}
	}
	return time.Time{}, fmt.Errorf("unrecognized time format %s, supported formats: %s", text, layouts)
}

func (s *session) appChangeGCCommand() *cobra.Command {
	var flags appFlags
	var keep int
	cmd := s.command("garbage-collect gc", "Delete an app's oldest changes", func(ctx context.Context) error {
		if keep < 0 {
			return errors.New("Expected --max to be at least 0")
		}
		client, err := s.open(ctx)
		if err != nil {
			return err
		}
		entries, err := client.History(ctx, flags.app())
		client.printTarget()
		if err != nil {
			return err
		}
		keep = min(keep, len(entries))
		if err := s.console().History("App changes to delete", entries[keep:]); err != nil {
			return err
		}
		if err := s.console().Confirm(ctx); err != nil {
			return err
		}
		if err := client.Forget(ctx, entries[keep:]); err != nil {
			return err
		}
		s.console().Notice(fmt.Sprintf("Kept %d, deleted %d app changes", keep, len(entries)-keep))
		return nil
	})
	s.addAppFlags(cmd, &flags)
	cmd.Flags().IntVar(&keep, "max", deploy.DefaultHistory, "How many changes to keep")
	return cmd
}
