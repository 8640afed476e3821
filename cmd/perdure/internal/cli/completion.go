package cli

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
)

// completionScripts write the script that has a shell ask the binary for completions.
var completionScripts = map[string]func(*cobra.Command, io.Writer) error{
	"bash":       func(root *cobra.Command, w io.Writer) error { return root.GenBashCompletionV2(w, true) },
	"fish":       func(root *cobra.Command, w io.Writer) error { return root.GenFishCompletion(w, true) },
	"powershell": (*cobra.Command).GenPowerShellCompletionWithDesc,
	"zsh":        (*cobra.Command).GenZshCompletion,
}

func shells() []string { return slices.Sorted(maps.Keys(completionScripts)) }

// completionCommand replaces cobra's, which exits 0 for a shell that it does not know.
func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh, fish or powershell",
		Example: `  source <(perdure completion bash)    # needs the package bash-completion
  source <(perdure completion zsh)     # after compinit
  perdure completion fish | source
  perdure completion powershell | Out-String | Invoke-Expression`,
		Args: arguments("SHELL"),
		RunE: func(cmd *cobra.Command, args []string) error {
			write, ok := completionScripts[args[0]]
			if !ok {
				return usagef("SHELL must be one of %v, not %.80q", shells(), args[0])
			}
			return write(cmd.Root(), cmd.OutOrStdout())
		},
	}
}

// addCompletions goes by what the help calls each argument and flag, so a new command needs nothing more.
func (a *app) addCompletions(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	for commands := []*cobra.Command{root}; len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		cmd := commands[0]
		if kinds := strings.Fields(cmd.Use)[1:]; len(kinds) > 0 && !strings.HasPrefix(kinds[0], "-") {
			cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
				if strings.Trim(kinds[0], "[]") == "FILE..." {
					return a.complete("FILE")(cmd, args, typed)
				} else if len(args) >= len(kinds) {
					return nil, cobra.ShellCompDirectiveNoFileComp
				}
				return a.complete(strings.Trim(kinds[len(args)], "[]"))(cmd, args, typed)
			}
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, a.completeFlag(flag)) // fails only for a flag that has its own
		})
	}
}

func (a *app) completeFlag(flag *pflag.Flag) cobra.CompletionFunc {
	if value, ok := flag.Value.(interface{ choices() []string }); ok {
		return offer(func(*cobra.Command, []string) []string { return value.choices() })
	}
	if kind, _ := pflag.UnquoteUsage(flag); kind == "file" || kind == "folder" {
		return a.complete(strings.ToUpper(kind))
	}
	return a.complete(strings.ToUpper(flag.Name))
}

func (a *app) complete(kind string) cobra.CompletionFunc {
	switch kind {
	case "FILE":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case "FOLDER":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case "SHELL":
		return offer(func(*cobra.Command, []string) []string { return shells() })
	case "COMMAND":
		return offer(commandNames)
	case "AGENT":
		return offer(a.fromSessions(func(s *agents.SessionInfo) string { return s.Agent }))
	case "SESSION":
		return offer(a.fromSessions(func(s *agents.SessionInfo) string { return s.ID }))
	case "SCHEDULE":
		return offer(a.scheduleIDs)
	case "CALLBACK":
		return offer(a.openCallbacks)
	}
	return cobra.NoFileCompletions
}

// A wordList gives the words that could follow a command's arguments so far.
type wordList func(cmd *cobra.Command, args []string) []string

// offer leaves out words that need quotes: users choose session ids, and not every shell's script escapes them.
func offer(list wordList) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		words := slices.DeleteFunc(list(cmd, args), func(word string) bool {
			return !strings.HasPrefix(word, typed) || !plainWord.MatchString(word) || word[0] == '-'
		})
		slices.Sort(words)
		return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
	}
}

func commandNames(cmd *cobra.Command, _ []string) (names []string) {
	for _, command := range cmd.Root().Commands() {
		if command.IsAvailableCommand() {
			names = append(names, command.Name())
		}
	}
	return names
}

// fromSessions lists a word for each of the first thousand sessions, subagents aside.
func (a *app) fromSessions(word func(*agents.SessionInfo) string) wordList {
	return func(cmd *cobra.Command, _ []string) (words []string) {
		a.askBriefly(cmd, func(ctx context.Context, c *starter.Client) error {
			sessions, _, err := c.ListSessionsPage(ctx, "", 1000, nil)
			for _, session := range sessions {
				if session.ParentID == "" {
					words = append(words, word(session))
				}
			}
			return err
		})
		return words
	}
}

func (a *app) openCallbacks(cmd *cobra.Command, args []string) (ids []string) {
	a.askBriefly(cmd, func(ctx context.Context, c *starter.Client) error {
		for callback, err := range c.ListCallbacks(ctx, nil) {
			if err != nil {
				return err
			} else if callback.SessionID == args[0] || signals.RootOf(callback.SessionID) == args[0] {
				ids = append(ids, callback.ID)
			}
		}
		return nil
	})
	return ids
}

func (a *app) scheduleIDs(cmd *cobra.Command, _ []string) (ids []string) {
	a.askBriefly(cmd, func(ctx context.Context, c *starter.Client) error {
		for info, err := range c.ListSchedules(ctx, &starter.ListSchedulesOptions{Brief: true}) {
			if err != nil {
				return err
			}
			ids = append(ids, info.ID)
		}
		return nil
	})
	return ids
}

// askBriefly drops any error: someone is waiting at a prompt, and the command itself will report it.
func (a *app) askBriefly(cmd *cobra.Command, ask func(context.Context, *starter.Client) error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()
	cmd.SetContext(ctx)
	_ = a.withClient(cmd, ask)
}
