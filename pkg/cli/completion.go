package cli

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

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

// completeApps offers the names of the apps in the namespace that the command line has named so far.
func (s *session) completeApps(flags *appFlags) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		client, err := s.connect()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		apps, _, _ := client.List(ctx, deploy.ListOptions{Namespace: flags.app().Namespace}) // a shell has no place for an error
		var names []cobra.Completion
		for _, app := range apps {
			if strings.HasPrefix(app.Name, prefix) {
				names = append(names, app.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
