package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/resource"
)

// group is the apps that share a group label.
type group struct {
	*session
	name string
	// template has the flags with which each app is deployed or deleted.
	template change
}

// groupDeploy deploys each folder as an app, and deletes the group's other apps.
type groupDeploy struct {
	group       group
	directory   string
	flags       deployFlags
	deleteApply applyFlags
	// taken has the objects that the dry runs so far would have written.
	taken map[resource.Key]bool
}

func (s *session) appGroupCommand() *cobra.Command {
	return s.parent("app-group ag appgroup", "Deploy or delete several apps together", s.groupDeleteCommand(), s.groupDeployCommand())
}

func (s *session) groupDeleteCommand() *cobra.Command {
	g := &group{session: s, template: change{session: s, workflow: deletion{}}}
	cmd := s.command("delete", "Delete every app of a group", g.deleteAll)
	g.addFlags(cmd)
	g.template.addDeleteFlags(cmd)
	return cmd
}

func (s *session) groupDeployCommand() *cobra.Command {
	d := &groupDeploy{group: group{session: s, template: change{session: s}}, taken: map[resource.Key]bool{}}
	cmd := s.command("deploy d dep", "Deploy each subfolder as the app <group>-<folder>, and delete the group's other apps", d.run)
	d.group.addFlags(cmd)
	d.group.template.addDeployFlags(cmd)
	d.group.template.filter.add(cmd.Flags())
	d.flags.add(cmd)
	d.deleteApply.addForDelete(cmd, "delete-")
	cmd.Flags().StringVarP(&d.directory, "directory", "d", "", "Folder whose subfolders are the apps")
	return cmd
}

func (g *group) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&g.name, "group", "g", "", "Name of the group")
	g.template.app.addNamespaces(cmd.Flags())
	g.template.review.addForAnyApps(cmd.Flags())
}

var errNoGroupName = errors.New("Expected group name to be non-empty")

func (g *group) namespace(client targetClient) string {
	return cmp.Or(g.template.app.app().Namespace, client.Namespace())
}

// members returns the names of the group's apps.
func (g *group) members(ctx context.Context, client targetClient) ([]string, error) {
	options := deploy.ListOptions{Namespace: g.namespace(client), Labels: map[string]string{resource.LabelAppGroup: g.name}}
	apps, warnings, err := client.List(ctx, options)
	g.console().Warn(warnings...)
	var names []string
	for _, listed := range apps {
		names = append(names, listed.Name)
	}
	return names, err
}

func (g *group) deleteAll(ctx context.Context) error {
	if g.name == "" {
		return errNoGroupName
	}
	client, err := g.open(ctx)
	if err != nil {
		return err
	}
	defer client.printTarget()
	members, err := g.members(ctx, client)
	if err != nil {
		return err
	}
	changed, err := g.delete(ctx, client, g.template, members)
	return cmp.Or(err, g.template.exitStatus(changed))
}

// delete reports whether there were changes.
func (g *group) delete(ctx context.Context, client targetClient, remover change, apps []string) (bool, error) {
	client.printTarget()
	anyChanged := false
	for _, name := range apps {
		remover.app.name = name
		g.console().Notice(fmt.Sprintf("--- deleting app '%s' (namespace: %s)", name, g.namespace(client)))
		changed, err := remover.run(ctx, client)
		if err != nil && !errors.Is(err, errNothingToDelete) {
			return false, err
		}
		anyChanged = anyChanged || changed
	}
	return anyChanged, nil
}

func (d *groupDeploy) run(ctx context.Context) error {
	g := &d.group
	if g.name == "" {
		return errNoGroupName
	}
	folders, err := d.folders()
	if err != nil {
		return err
	}
	client, err := g.open(ctx)
	if err != nil {
		return err
	}
	defer client.printTarget()
	members, err := g.members(ctx, client)
	if err != nil {
		return err
	}
	deployed, err := d.deploy(ctx, client, folders)
	if err != nil {
		return err
	}
	unwanted := slices.DeleteFunc(members, func(name string) bool {
		return d.flags.request.Patch || slices.Contains(folders, strings.TrimPrefix(name, g.name+"-"))
	})
	remover := g.template
	rest, err := d.groupOf(folders)
	if err != nil {
		return err
	}
	remover.workflow = deletion{group: rest}
	remover.apply = d.deleteApply
	deleted, err := g.delete(ctx, client, remover, unwanted)
	return cmp.Or(err, g.template.exitStatus(deployed || deleted), remover.exitStatus(deleted))
}

// deploy reports whether there were changes.
func (d *groupDeploy) deploy(ctx context.Context, client targetClient, folders []string) (bool, error) {
	g := &d.group
	flags := d.flags
	flags.labels = append(flags.labels, resource.LabelAppGroup+"="+g.name)
	var previewed []*resource.Object
	anyChanged := false
	for i, folder := range folders {
		others, err := d.groupOf(slices.Concat(folders[:i], folders[i+1:]))
		if err != nil {
			return false, err
		}
		flags.request.Group = others
		path := filepath.Join(d.directory, folder)
		flags.files.files = []string{path}
		one := g.template
		one.workflow = groupMember{&flags, &previewed}
		one.app.name = g.name + "-" + folder
		g.console().Notice(fmt.Sprintf("--- deploying app '%s' (namespace: %s) from %s", one.app.name, g.namespace(client), path))
		changed, err := one.run(ctx, client)
		if err != nil {
			return false, err
		}
		anyChanged = anyChanged || changed
	}
	return anyChanged, nil
}

// groupMember is the workflow of a deploy whose preview builds on those of the apps before it.
type groupMember struct {
	*deployFlags
	// previewed has the CRDs and Namespaces that earlier apps would have deployed by now.
	previewed *[]*resource.Object
}

func (m groupMember) plan(ctx context.Context, client *deploy.Client, request deploy.Request) (*deploy.Plan, error) {
	request.Group.Previewed = *m.previewed
	p, err := m.deployFlags.plan(ctx, client, request)
	if err != nil || !request.DryRun {
		return p, err
	}
	for _, change := range p.Unmasked().Changes {
		if !change.Writes() {
			continue
		}
		request.Group.Taken[change.Input.Key()] = true
		if kind := change.Input.GroupKind(); kind == resource.CRD || kind == resource.Namespace {
			*m.previewed = append(*m.previewed, change.Input)
		}
	}
	return p, nil
}

func (d *groupDeploy) groupOf(folders []string) (*deploy.Group, error) {
	request, err := d.flags.baseRequest()
	group := &deploy.Group{Name: d.group.name, Placement: request.Placement, Taken: d.taken}
	for _, folder := range folders {
		group.Inputs = append(group.Inputs, filepath.Join(d.directory, folder))
	}
	return group, err
}

func (d *groupDeploy) folders() ([]string, error) {
	entries, err := os.ReadDir(d.directory)
	if err != nil {
		return nil, fmt.Errorf("Reading directory '%s': %w", d.directory, err)
	}
	var folders []string
	for _, entry := range entries {
		// A link that leads nowhere must not pass for a folder that was removed.
		info, err := os.Stat(filepath.Join(d.directory, entry.Name()))
		if err != nil {
			return nil, fmt.Errorf("Reading directory '%s': %w", d.directory, err)
		} else if info.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			folders = append(folders, entry.Name())
		}
	}
	if len(folders) == 0 && !d.flags.request.AllowEmpty {
		return nil, fmt.Errorf("Directory '%s' has no subdirectories, so every app of the group would be deleted. "+
			"Refusing to continue unless --dangerous-allow-empty-list-of-resources is specified", d.directory)
	}
	return folders, nil
}
