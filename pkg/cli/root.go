package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/davit-deploy/davit/pkg/config"
)

// Version is set when a release is built.
var Version = "dev"

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && Version == "dev" && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return strings.TrimPrefix(Version, "v")
}

// Command returns the tree of commands, for writing their reference.
func Command() *cobra.Command {
	return (&session{program: "davit", stdout: io.Discard, stderr: io.Discard}).rootCommand()
}

func (s *session) rootCommand() *cobra.Command {
	var wantsVersion bool
	root := &cobra.Command{
		Use:   s.program,
		Short: "Deploy, preview, list and delete apps on Kubernetes",
		Long: s.program + " makes an app on a Kubernetes cluster match its manifests: it shows what would change,\n" +
			"applies that in order, waits until it is ready, and prunes what is no longer wanted.",
		Args: cobra.ArbitraryArgs, SilenceErrors: true, SilenceUsage: true, DisableAutoGenTag: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := s.mistypedCommand(cmd, args); err != nil {
				return err
			}
			if !wantsVersion {
				return errors.Join(cmd.Help(), errors.New("Invalid command - see available commands/subcommands above"))
			}
			s.display.TTY = true
			s.closesWithSuccess = true
			return s.printVersion(cmd.Context())
		},
	}
	root.SetOut(helpWriter{s})
	root.SetErr(s.stderr)
	root.SetFlagErrorFunc(s.flagError)
	root.Flags().BoolVarP(&wantsVersion, "version", "v", false, "Print the version")
	s.addGlobalFlags(root.PersistentFlags())
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"App commands:", []*cobra.Command{
			s.deployCommand(), s.deleteCommand(), s.listCommand(), s.inspectCommand(),
			s.statusCommand(), s.revisionsCommand(), s.rollbackCommand(),
			s.inventoryCommand(), s.outputsCommand(), s.logsCommand(),
		}},
		{"App support commands:", []*cobra.Command{
			s.appChangeCommand(), s.appGroupCommand(), s.configMapCommand(),
			s.labelCommand(), s.renameCommand(), s.serviceAccountCommand(),
		}},
		{"Other commands:", []*cobra.Command{
			s.deployConfigCommand(), s.toolsCommand(), s.command("version", "Print the version", s.printVersion), s.completionCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		root.SetHelpCommandGroupID(group.title)
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	s.registerCompletions(root)
	return root
}

// command makes a command that does something. The names are its own and then its aliases.
func (s *session) command(names, short string, run func(context.Context) error) *cobra.Command {
	all := strings.Fields(names)
	cmd := &cobra.Command{
		Use: all[0], Aliases: all[1:], Short: short, ValidArgsFunction: cobra.NoFileCompletions,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && setsValues(cmd) {
				return errStrayValue
			}
			if len(args) > 0 {
				return fmt.Errorf("command '%s' does not accept extra arguments '%s'", cmd.CommandPath(), args[0])
			}
			return nil
		},
	}
	cmd.SetUsageFunc(s.printUsage)
	changesApps := slices.Contains([]string{"deploy", "delete", "rollback"}, all[0])
	tty := cmd.Flags().Bool("tty", changesApps, "Print as for a terminal, even to a pipe")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s.display.TTY = *tty
		s.closesWithSuccess = true
		if err := refuseEmptyLimits(cmd); changesApps && err != nil {
			return err
		}
		if err := s.startProfile(); err != nil {
			return err
		}
		return run(cmd.Context())
	}
	return cmd
}

// parent makes a command that only holds others.
func (s *session) parent(names, short string, children ...*cobra.Command) *cobra.Command {
	all := strings.Fields(names)
	cmd := &cobra.Command{
		Use: all[0], Aliases: all[1:], Short: short, Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := s.mistypedCommand(cmd, args); err != nil {
				return err
			}
			var available []string
			for _, child := range children {
				if !child.Hidden {
					available = append(available, child.Name())
				}
			}
			return fmt.Errorf("Use one of available subcommands: %s", strings.Join(available, ", "))
		},
	}
	cmd.AddCommand(children...)
	return cmd
}

// examples indents command lines and puts the program's name before each.
func (s *session) examples(lines ...string) string {
	return "  " + s.program + " " + strings.Join(lines, "\n  "+s.program+" ")
}

func (s *session) printVersion(context.Context) error {
	if s.program == "kapp" {
		// Scripts compare this number with kapp's releases.
		s.console().Block("kapp version " + config.KappVersion + "\n")
		return nil
	}
	s.console().Block("davit version " + version() + "\n")
	return nil
}

func (s *session) deployConfigCommand() *cobra.Command {
	return s.command("deploy-config", "Print the default Config", func(context.Context) error {
		s.console().Block(config.DefaultYAML())
		return nil
	})
}
