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

// group deploys or deletes the apps that share a group label.
type group struct {
	change
	name, directory string
	deleteApply     applyFlags
}

func (s *session) appGroupCommand() *cobra.Command {
	deployer, deleter := &group{change: change{session: s, deploy: &deployFlags{}}}, &group{change: change{session: s}}
	deployCmd := s.leaf("deploy d dep", "Deploy each subfolder as the app <group>-<folder>, and delete the group's other apps", deployer.run)
	deployer.addFlags(deployCmd)
	deployer.filter.add(deployCmd.Flags())
	deployer.deploy.add(deployCmd)
	deployer.deleteApply.add(deployCmd, "delete-", true)
	deployCmd.Flags().StringVarP(&deployer.directory, "directory", "d", "", "Folder whose subfolders are the apps")
	deleteCmd := s.leaf("delete", "Delete every app of a group", deleter.run)
	deleter.addFlags(deleteCmd)
	return parent("app-group ag appgroup", "Deploy or delete several apps together", deleteCmd, deployCmd)
}

func (g *group) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&g.name, "group", "g", "", "Name of the group")
	g.app.addNamespaces(cmd.Flags())
	g.diff.add(cmd.Flags(), "diff-", g.deploy == nil)
	g.apply.add(cmd, "", g.deploy == nil)
	g.review.addForAnyApps(cmd.Flags())
}

func (g *group) run(ctx context.Context) error {
	if g.name == "" {
		return errors.New("Expected group name to be non-empty")
	}
	var folders []string
	remover := g.change
	if g.deploy != nil {
		var err error
		if folders, err = g.folders(); err != nil {
			return err
		}
		g.deploy.labels = append(g.deploy.labels, resource.LabelAppGroup+"="+g.name)
		remover.deploy, remover.apply = nil, g.deleteApply
	}
	client, err := g.open(ctx)
	if err != nil {
		return err
	}
	defer client.announce()
	namespace := cmp.Or(g.app.app().Namespace, client.Namespace())
	members, damaged, err := client.List(ctx, deploy.ListOptions{Namespace: namespace, Labels: map[string]string{resource.LabelAppGroup: g.name}})
	if err != nil {
		return err
	}
	g.console().Warn(damaged...)
	deployed, deleted := false, false
	for _, folder := range folders {
		one := g.change
		one.app.name, one.files.files = g.name+"-"+folder, []string{filepath.Join(g.directory, folder)}
		g.console().Notice(fmt.Sprintf("--- deploying app '%s' (namespace: %s) from %s", one.app.name, namespace, one.files.files[0]))
		changed, err := one.run(ctx, client)
		if deployed = deployed || changed; err != nil {
			return err
		}
	}
	client.announce()
	for _, member := range members {
		if folder, _ := strings.CutPrefix(member.Name, g.name+"-"); slices.Contains(folders, folder) || g.deploy != nil && g.deploy.request.Patch {
			continue
		}
		remover.app.name = member.Name
		g.console().Notice(fmt.Sprintf("--- deleting app '%s' (namespace: %s)", member.Name, namespace))
		changed, err := remover.run(ctx, client)
		if deleted = deleted || changed; err != nil && !errors.Is(err, errNothingToDelete) {
			return err
		}
	}
	return cmp.Or(g.exitStatus(deployed || deleted), remover.exitStatus(deleted))
}

func (g *group) folders() ([]string, error) {
	entries, err := os.ReadDir(g.directory)
	if err != nil {
		return nil, fmt.Errorf("Reading directory '%s': %w", g.directory, err)
	}
	var folders []string
	for _, entry := range entries {
		// A link that leads nowhere must not pass for a folder that was removed.
		info, err := os.Stat(filepath.Join(g.directory, entry.Name()))
		if err != nil {
			return nil, fmt.Errorf("Reading directory '%s': %w", g.directory, err)
		} else if info.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			folders = append(folders, entry.Name())
		}
	}
	if len(folders) == 0 && !g.deploy.request.AllowEmpty {
		return nil, fmt.Errorf("Directory '%s' has no subdirectories, so every app of the group would be deleted. "+
			"Refusing to continue unless --dangerous-allow-empty-list-of-resources is specified", g.directory)
	}
	return folders, nil
}
