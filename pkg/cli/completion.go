package cli

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/deploy"
)

func (s *session) completionCommand() *cobra.Command {
	cmd := s.command("completion", "Print the completion script for a shell", nil)
	cmd.Use = "completion bash|zsh|fish|powershell"
	cmd.Example = "  source <(" + s.program + " completion bash)"
	cmd.ValidArgsFunction = nil
	cmd.ValidArgs = []string{"bash", "zsh", "fish", "powershell"}
	cmd.Args = cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		root := cmd.Root()
		generators := map[string]func(io.Writer) error{
			"bash":       func(out io.Writer) error { return root.GenBashCompletionV2(out, true) },
			"zsh":        root.GenZshCompletion,
			"fish":       func(out io.Writer) error { return root.GenFishCompletion(out, true) },
			"powershell": root.GenPowerShellCompletionWithDesc,
		}
		var script strings.Builder
		if err := generators[args[0]](&script); err != nil {
			return err
		}
		s.console().Block(script.String())
		return nil
	}
	return cmd
}

// registerCompletions has every flag that takes a namespace or a context offer those that there are.
func (s *session) registerCompletions(root *cobra.Command) {
	_ = root.RegisterFlagCompletionFunc("kubeconfig-context", completeWith(func(context.Context) ([]string, error) {
		return cluster.Contexts(s.kubeconfig())
	}))
	namespaces := s.completeFromCluster(func(ctx context.Context, client *deploy.Client) ([]string, error) { return client.Namespaces(ctx) })
	for commands := []*cobra.Command{root}; len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		for _, name := range []string{"namespace", "app-namespace", "new-namespace", "uses-namespace", "into-ns", "allow-ns", "filter-ns"} {
			if commands[0].Flags().Lookup(name) != nil {
				_ = commands[0].RegisterFlagCompletionFunc(name, namespaces) // it fails only for a flag that does not exist
			}
		}
	}
}

// completeWith offers the names that start with what has been typed.
func completeWith(names func(context.Context) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		all, _ := names(ctx) // a shell has no place for an error
		return slices.DeleteFunc(all, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
	}
}

func (s *session) completeFromCluster(names func(context.Context, *deploy.Client) ([]string, error)) cobra.CompletionFunc {
	return completeWith(func(ctx context.Context) ([]string, error) {
		client, err := s.connect()
		if err != nil {
			return nil, err
		}
		return names(ctx, client)
	})
}

// completeApps offers the names of the apps in the namespace that the command line has named so far.
func (s *session) completeApps(flags *appFlags) cobra.CompletionFunc {
	return s.completeFromCluster(func(ctx context.Context, client *deploy.Client) ([]string, error) {
		apps, _, err := client.List(ctx, deploy.ListOptions{Namespace: flags.app().Namespace})
		var names []string
		for _, listed := range apps {
			names = append(names, listed.Name)
		}
		return names, err
	})
}

// completeOutputs offers the names of the outputs of the app that the command line has named so far.
func (s *session) completeOutputs(flags *appFlags) cobra.CompletionFunc {
	return s.completeFromCluster(func(ctx context.Context, client *deploy.Client) ([]string, error) {
		outputs, err := client.Outputs(ctx, flags.app())
		return app.OutputNames(outputs), err
	})
}
