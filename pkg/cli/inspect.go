package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/render"
	"github.com/davit-deploy/davit/pkg/resource"
)

func (s *session) inspect(ctx context.Context, flags *appFlags, options deploy.InspectOptions) (deploy.Inspection, error) {
	found, err := ask(ctx, s, func(client *deploy.Client) (deploy.Inspection, error) {
		return client.InspectUnmasked(ctx, flags.app(), options)
	})
	if err == nil {
		s.console().Warn(found.Warnings...)
	}
	return found, err
}

// sensitiveFlag turns masking off for objects that are printed whole.
type sensitiveFlag bool

func (f *sensitiveFlag) add(flags *pflag.FlagSet) {
	flags.BoolVar((*bool)(f), "show-sensitive", false, "Print the values of Secrets and of masked fields")
}

func (f sensitiveFlag) shown(objects []*resource.Object, masker *mask.Masker) []*resource.Object {
	if f {
		return objects
	}
	view := masker.View()
	hidden := make([]*resource.Object, len(objects))
	for i, obj := range objects {
		hidden[i] = view.Hide(obj)
	}
	return hidden
}

type inspectCommand struct {
	*session
	app                              appFlags
	filter                           filterFlags
	read                             deploy.ReadOptions
	raw, status, tree, managedFields bool
	sensitive                        sensitiveFlag
	format                           string
}

func (s *session) inspectCommand() *cobra.Command {
	c := &inspectCommand{session: s}
	cmd := s.command("inspect i is insp", "Show an app's live resources, and what the cluster made for them", c.run)
	s.addAppFlags(cmd, &c.app)
	c.filter.add(cmd.Flags())
	addReadFlags(cmd.Flags(), &c.read)
	c.sensitive.add(cmd.Flags())
	cmd.Flags().BoolVar(&c.raw, "raw", false, "Print the objects as YAML; with -o, add each to its item")
	cmd.Flags().BoolVar(&c.status, "status", false, "Print each object's status")
	cmd.Flags().BoolVarP(&c.tree, "tree", "t", false, "Show each object under its owner")
	cmd.Flags().BoolVar(&c.managedFields, "managed-fields", false, "With --raw, keep metadata.managedFields")
	addChoice(cmd, &c.format, "output", "o", "Format", "json", "yaml")
	return cmd
}

func (c *inspectCommand) run(ctx context.Context) error {
	if c.format != "" && c.tree {
		return errors.New("Expected only one of --tree and --output; each item of a document has its ownerUIDs")
	}
	if c.format != "" {
		c.forDocument()
	}
	filter, err := c.filter.filter()
	if err != nil {
		return err
	}
	found, err := c.inspect(ctx, &c.app, deploy.InspectOptions{ReadOptions: c.read, Filter: filter})
	if err != nil {
		return err
	}
	source := "app '" + shownName(c.app.name) + "'"
	objects := render.Sorted(found.Objects)
	switch {
	case c.format != "":
		return printDocument(c.session, c.items(objects, found.Masker), c.format)
	case c.raw:
		return c.console().Raw(c.sensitive.shown(rawForms(objects, c.managedFields), found.Masker))
	case c.status:
		return c.console().Statuses(source, c.sensitive.shown(objects, found.Masker))
	case c.tree:
		return c.console().Tree(source, objects, found.Masker)
	}
	return c.console().Resources(source, objects, found.Masker)
}

func (c *inspectCommand) items(objects []*resource.Object, masker *mask.Masker) []inspectedResource {
	items := inspectedResources(objects, masker)
	if !c.raw && !c.status {
		return items
	}
	for i, obj := range c.sensitive.shown(rawForms(objects, c.managedFields), masker) {
		if c.raw {
			items[i].Object = obj.Tree()
		}
		if c.status {
			items[i].Status = resource.Map(obj.Tree(), "status")
		}
	}
	return items
}

// shownName gives a label app's selector in its usual spelling.
func shownName(app string) string {
	text, isLabel := strings.CutPrefix(app, "label:")
	if selector, err := labels.Parse(text); isLabel && err == nil {
		return selector.String()
	}
	return app
}

func rawForms(objects []*resource.Object, managedFields bool) []*resource.Object {
	forms := make([]*resource.Object, len(objects))
	for i, obj := range objects {
		forms[i] = obj.WithoutBookkeeping()
		if identity, copied := obj.Annotation(resource.AnnotationIdentity); copied && obj.Transient() {
			forms[i] = forms[i].WithAnnotation(resource.AnnotationIdentity, identity)
		}
		if entries := obj.Managers(); managedFields && entries != nil {
			forms[i] = forms[i].With(entries, "metadata", "managedFields")
		}
	}
	return forms
}

func (s *session) configMapCommand() *cobra.Command {
	var flags appFlags
	var values bool
	var sensitive sensitiveFlag
	list := s.command("list l ls", "List the keys of an app's ConfigMaps", func(ctx context.Context) error {
		found, err := s.inspect(ctx, &flags, deploy.InspectOptions{Kinds: []resource.GroupKind{resource.ConfigMap}})
		if err != nil {
			return err
		}
		return s.console().ConfigMapItems(sensitive.shown(found.Objects, found.Masker), values)
	})
	s.addAppFlags(list, &flags)
	sensitive.add(list.Flags())
	list.Flags().BoolVar(&values, "values", false, "Show the values too")
	return s.parent("config-map cm cfg config-maps configmap configmaps", "Show an app's ConfigMaps", list)
}

func (s *session) serviceAccountCommand() *cobra.Command {
	var flags appFlags
	list := s.command("list l ls", "List an app's service accounts with their bindings and roles", func(ctx context.Context) error {
		found, err := s.inspect(ctx, &flags, deploy.InspectOptions{Kinds: slices.Clone(render.AccountKinds)})
		if err != nil {
			return err
		}
		return s.console().ServiceAccounts(found.Objects)
	})
	s.addAppFlags(list, &flags)
	return s.parent("service-account sa service-accounts serviceccounts serviceaccount serviceaccounts", "Show an app's service accounts", list)
}

func (s *session) logsCommand() *cobra.Command {
	var flags appFlags
	var options deploy.LogOptions
	var containerTag bool
	cmd := s.command("logs", "Print the logs of an app's Pods", func(ctx context.Context) error {
		if options.Lines < 1 && !options.Follow {
			return errors.New("Expected --lines to be greater than zero since --follow is not specified")
		}
		client, err := s.open(ctx)
		if err != nil {
			return err
		}
		client.printTarget()
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		options.NoContainerTag = !containerTag
		return client.Logs(ctx, flags.app(), options, func(line deploy.LogLine) {
			if line.Remark {
				s.console().Line(line.Text)
			} else {
				s.console().Block(line.Text + "\n")
			}
			if err := s.console().Err(); err != nil {
				stop(err) // the reader has gone, as in "logs -f | head"
			}
		})
	})
	s.addAppFlags(cmd, &flags)
	cmd.Flags().BoolVarP(&options.Follow, "follow", "f", false, "Keep printing, also for new Pods, until interrupted")
	cmd.Flags().Int64Var(&options.Lines, "lines", 10, "How many of each container's last lines to start with; with --follow, -1 is all")
	cmd.Flags().StringVarP(&options.Pod, "pod-name", "m", "", "Only Pods of this name; % is a wildcard at either end")
	cmd.Flags().StringSliceVarP(&options.Containers, "container-name", "c", nil, "Only containers of these names; % is a wildcard at either end")
	cmd.Flags().BoolVar(&containerTag, "container-tag", true, "Put the container's name before each line")
	return cmd
}
