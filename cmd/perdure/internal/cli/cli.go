// Package cli is the perdure command.
//
// It does not import package local, so that it builds and is tested without
// the Temporal server: the main package hands it a [StartLocal].
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents/cmd/perdure/internal/monitor"
)

// An app is one run of the command.
type app struct {
	// monitor is nil unless a server was given --metrics.
	monitor    *monitor.Monitor
	startLocal StartLocal
	in         io.Reader
	// typing says that in is a terminal.
	typing bool
	// out takes results, and log takes progress and errors.
	out, log *console

	// These are the flags that every command has.
	data string
	json bool

	// parsed says that cobra accepted the command line. Any error before that is wrong usage.
	parsed bool
}

// Main runs the command in os.Args and returns its exit status.
func Main(start StartLocal) int {
	a := &app{startLocal: start, in: os.Stdin, typing: isTerminal(os.Stdin), out: newConsole(os.Stdout), log: newConsole(os.Stderr)}
	return int(a.execute(untilSignal(), os.Args[1:]))
}

// untilSignal returns a context that the first signal ends. The second ends the process.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	received := make(chan os.Signal, 2)
	signal.Notify(received, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-received
		cancel()
		<-received
		os.Exit(int(exitFailed))
	}()
	return ctx
}

func (a *app) execute(ctx context.Context, args []string) exitStatus {
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !a.parsed {
		err = usageError{err}
	}
	return a.report(cmd, err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "perdure",
		Long: `Perdure runs AI agents whose sessions outlive their processes.

Start with "perdure demo". Then leave "perdure dev" running, and use the other
commands from a second terminal.

Exit status: 0 done, 1 error or failed turn, 2 wrong usage, 3 blocked, 4 busy,
5 still running or asleep, 6 interrupted.`,
		Version:           thisBuild().String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRun:  func(*cobra.Command, []string) { a.parsed = true },
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.SetOut(a.log.w)
			return errors.Join(exitUsage, cmd.Help())
		},
	}
	root.SetOut(a.out.w)
	root.SetErr(a.log.w)
	root.SetVersionTemplate("perdure {{.Version}}\n")
	root.PersistentFlags().Var(nonBlank{&a.data}, "data", "the data `folder` (default: $PERDURE_DATA, or else the user's)")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print results as JSON, one object per line")

	cobra.EnableCommandSorting = false
	root.AddCommand(
		a.demoCommand(), a.checkCommand(), a.monitored(a.devCommand()), a.monitored(a.workerCommand()), a.monitored(a.serveCommand()),
		a.chatCommand(), a.runCommand(), a.sendCommand(), a.resultCommand(), a.resumeCommand(), a.eventsCommand(),
		a.approvalsCommand(), a.approveCommand(), a.denyCommand(), a.extendCommand(), a.reassignCommand(), a.settleCommand(), a.answerCommand(), a.signInCommand(), a.signOutCommand(), a.auditCommand(), a.usageCommand(), a.effectsCommand(),
		a.eventCommand(), a.wakeCommand(), a.schedulesCommand(), a.memoryCommand(),
		a.interruptCommand(), a.cancelCommand(), a.sessionsCommand(),
		a.exportCommand(), a.importCommand(), a.forkCommand(), a.replayCommand(), a.eraseCommand(),
		a.keygenCommand(), a.codecCommand(),
		a.setupCommand(), a.doctorCommand(),
		a.versionCommand(), completionCommand(),
	)
	root.SetHelpCommand(helpCommand())
	root.InitDefaultHelpCmd()
	a.addCompletions(root)
	return root
}

// helpCommand replaces cobra's, which exits 0 for a command that does not exist.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND]",
		Short: "Describe a command",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, _, err := cmd.Root().Find(args)
			if err != nil {
				return usageError{err}
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

// arguments checks that a command is given the named arguments and no others.
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("missing %s", strings.Join(names[len(args):], " and "))
		case len(args) > len(names) && len(names) > 0 && slices.Contains([]string{"MESSAGE", "TEXT"}, names[len(names)-1]):
			return fmt.Errorf("unexpected argument %.80q; put quotes around a message of several words", args[len(names)])
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %.80q", args[len(names)])
		}
		for i, arg := range args {
			if strings.TrimSpace(arg) == "" {
				return fmt.Errorf("%s is empty", names[i])
			}
		}
		return nil
	}
}
