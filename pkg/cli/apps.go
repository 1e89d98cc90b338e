package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/resource"
)

func (s *session) listCommand() *cobra.Command {
	var (
		flags                      appFlags
		options                    deploy.ListOptions
		age, format, usedNamespace string
		labels                     []string
		cmd                        *cobra.Command
	)
	cmd = s.leaf("list l ls", "List apps with their namespaces", func(ctx context.Context) (err error) {
		var created resource.Selection
		if err := created.SetAge(age, time.Now()); err != nil {
			return err
		}
		if options.Labels, err = labelPairs(labels); err != nil {
			return err
		}
		byUse := cmd.Flags().Changed("uses-namespace")
		options.Exact = byUse || format == "wide" || slices.Contains(s.display.Columns, "resources") || slices.Contains(s.display.Columns, "outputs")
		var damaged []string
		apps, err := ask(ctx, s, func(client *deploy.Client) (apps []deploy.Listed, err error) {
			if !options.AllNamespaces {
				options.Namespace = cmp.Or(flags.defaultNamespace(), client.Namespace())
			}
			apps, damaged, err = client.List(ctx, options)
			return apps, err
		})
		if err != nil {
			return err
		}
		s.console().Warn(damaged...)
		return s.console().Apps(slices.DeleteFunc(apps, func(listed deploy.Listed) bool {
			return byUse && !slices.Contains(listed.Namespaces, usedNamespace) ||
				created.CreatedBefore != nil && !listed.CreatedAt().Before(*created.CreatedBefore) ||
				created.CreatedAfter != nil && !listed.CreatedAt().After(*created.CreatedAfter)
		}), options.Namespace, format == "wide")
	})
	cmd.Example = s.examples("ls -A -o wide", "ls -A --uses-namespace shop")
	flags.addNamespace(cmd.Flags())
	cmd.Flags().BoolVarP(&options.AllNamespaces, "all-namespaces", "A", false, "List the apps of all namespaces")
	cmd.Flags().StringVar(&age, "filter-age", "", "Only apps that are older (5m+) or younger (5m-)")
	cmd.Flags().StringSliceVar(&labels, "filter-labels", nil, "Only apps whose record has all these labels, as key=value")
	cmd.Flags().StringVar(&usedNamespace, "uses-namespace", "", `Only apps that have a resource in this namespace; "" is cluster scope`)
	addChoice(cmd, &format, "output", "o", "Add the resource count and the output names", "wide")
	return cmd
}

func (s *session) labelCommand() *cobra.Command {
	var flags appFlags
	cmd := s.leaf("label", "Print the selector of an app's resources", func(ctx context.Context) error {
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
	cmd := s.leaf("rename", "Give an app another name, or move its record to another namespace", func(ctx context.Context) error {
		client, err := s.open(ctx)
		if err != nil {
			return err
		}
		if client.announce(); name == "" && namespace == "" {
			return errors.New("Expected either --new-name or/and --new-namespace to be supplied")
		}
		notices, err := client.Rename(ctx, flags.app(), name, namespace, func(from, to deploy.App) error {
			s.console().Notice(fmt.Sprintf("Renaming '%s' (namespace: %s) to '%s' (namespace: %s) (app changes will not be renamed)", from.Name, from.Namespace, to.Name, to.Namespace))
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
	return parent("app-change ac app-changes appchange appchanges", "Show or trim an app's history", s.trimCommand(), s.historyCommand())
}

func (s *session) historyCommand() *cobra.Command {
	var flags appFlags
	var before, after string
	cmd := s.leaf("list l ls", "List an app's changes, newest first", func(ctx context.Context) error {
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

func (s *session) trimCommand() *cobra.Command {
	var flags appFlags
	var keep int
	cmd := s.leaf("garbage-collect gc", "Delete an app's oldest changes", func(ctx context.Context) error {
		if keep < 0 {
			return errors.New("Expected --max to be at least 0")
		}
		client, err := s.open(ctx)
		if err != nil {
			return err
		}
		entries, err := client.History(ctx, flags.app())
		if client.announce(); err != nil {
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
