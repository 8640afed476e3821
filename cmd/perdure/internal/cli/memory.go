package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/starter"
)

func (a *app) memoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "memory",
		Short: "Read, write and erase what an agent remembers",
		Long: `Read, write and erase what an agent remembers. With --owner that is its memory of
one owner, and without it the memory that all its sessions share.`,
		Args: arguments(),
		RunE: func(*cobra.Command, []string) error {
			return usagef("say what to do: list, read, versions, write or erase")
		},
	}
	cmd.AddCommand(
		a.onMemory("list AGENT", "List the files", func(ctx context.Context, m *starter.Memory, _ []string) error { return a.showFiles(m.Files(ctx, "")) }),
		a.readMemoryCommand(),
		a.onMemory("versions AGENT PATH", "List a file's versions, with who wrote each", func(ctx context.Context, m *starter.Memory, args []string) error {
			return a.showFiles(m.Versions(ctx, args[0]))
		}),
		a.writeMemoryCommand(), a.eraseMemoryCommand(),
	)
	return cmd
}

// onMemory passes on the arguments after the agent.
func (a *app) onMemory(use, short string, do func(context.Context, *starter.Memory, []string) error) *cobra.Command {
	var owner string
	cmd := &cobra.Command{Use: use, Short: short, Args: arguments(strings.Fields(use)[1:]...), RunE: func(cmd *cobra.Command, args []string) error {
		return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error { return do(ctx, c.Memory(args[0], owner), args[1:]) })
	}}
	cmd.Flags().Var(nonBlank{&owner}, "owner", "the `name` of the owner whose memory it is (default: the one that the agent shares)")
	return cmd
}

func (a *app) showFiles(files iter.Seq2[agents.MemoryFile, error]) error {
	rows := [][]string{{"PATH", "VERSION", "BYTES", "WRITTEN", "BY"}}
	for file, err := range files {
		if err != nil {
			return err
		} else if a.json {
			writeJSON(a.out, file)
		}
		size, author := strconv.Itoa(len(file.Text)), file.By
		if file.Deleted {
			size = "deleted"
		}
		if file.SessionID != "" {
			author = "session " + file.SessionID + ", " + file.TurnID
		}
		rows = append(rows, []string{file.Path, strconv.Itoa(file.Version), size, describe.Clock(file.At), author})
	}
	if !a.json && len(rows) == 1 {
		a.log.linef("There is no file. An agent keeps a memory for each --owner, unless it declares one for all.")
	} else if !a.json {
		a.out.table(rows)
	}
	return nil
}

func (a *app) readMemoryCommand() *cobra.Command {
	var version int
	cmd := a.onMemory("read AGENT PATH", "Print a file", func(ctx context.Context, m *starter.Memory, args []string) error {
		for file, err := range m.Versions(ctx, args[0]) {
			switch {
			case err != nil:
				return err
			case version != 0 && file.Version != version:
				continue
			case a.json:
				writeJSON(a.out, file)
			case file.Deleted:
				return fmt.Errorf("%s was deleted in version %d; --version gives an earlier one", file.Path, file.Version)
			default:
				a.out.text(file.Text)
				a.out.endLine()
			}
			return nil
		}
		return fmt.Errorf("%s has no version %d", args[0], version)
	})
	cmd.Flags().IntVar(&version, "version", 0, "the `number` of the version (default: the latest)")
	return cmd
}

func (a *app) writeMemoryCommand() *cobra.Command {
	var options starter.WriteOptions
	cmd := a.onMemory("write AGENT PATH TEXT", "Make or replace a file; a TEXT of - is read from standard input", func(ctx context.Context, m *starter.Memory, args []string) error {
		message, err := a.message(ctx, args[1])
		if err != nil {
			return err
		}
		file, err := m.Write(ctx, args[0], agents.JoinText(message.Content), &options)
		switch {
		case errors.Is(err, agents.ErrVersionConflict):
			return advisedError{err, "Nothing changed. --replaces names the version that you have read."}
		case err != nil:
			return err
		case a.json:
			writeJSON(a.out, file)
		default:
			a.out.linef("%s is at version %d", file.Path, file.Version)
		}
		return nil
	})
	cmd.Flags().IntVar(&options.Replaces, "replaces", 0, "the `number` of the version that the file is at, if there is one")
	addKeyFlag(cmd, &options.IdempotencyKey)
	addByFlag(cmd, &options.By)
	return cmd
}

func (a *app) eraseMemoryCommand() *cobra.Command {
	var all, confirmed bool
	cmd := a.onMemory("erase AGENT [PATH]", "Remove a file with all its versions, or every file, for good", func(ctx context.Context, m *starter.Memory, args []string) (err error) {
		erased := "the memory"
		if all {
			err = m.EraseAll(ctx)
		} else {
			erased, err = args[0], m.Erase(ctx, args[0])
		}
		if err == nil && a.json {
			writeJSON(a.out, map[string]string{"type": "erased", "path": strings.Join(args, "")})
		} else if err == nil {
			a.out.linef("%s is erased", erased)
		}
		return err
	})
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if !confirmed {
			return errors.New("erasing cannot be undone; confirm it with --yes")
		} else if all {
			return arguments("AGENT")(cmd, args)
		}
		return arguments("AGENT", "PATH")(cmd, args)
	}
	cmd.Flags().BoolVar(&all, "all", false, "erase every file")
	cmd.Flags().BoolVar(&confirmed, "yes", false, "confirm the erasure")
	return cmd
}
