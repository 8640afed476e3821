package step

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/builtin"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/store/archive"
)

// shownLines bounds a list, and the hits of a search.
const shownLines = 200

// memory goes by the agent and the session alone, so that no argument can name another.
func (m *member) memory(ctx context.Context) (*archive.Memory, error) {
	if m.agent.MemoryPolicy.Scope == agents.MemoryOfAgent {
		return m.host.Archive.Memory(ctx, m.scope.Agent, "")
	} else if m.scope.Owner == "" {
		return nil, invalid("this agent keeps a memory for each owner, and the session was started with no owner")
	}
	return m.host.Archive.Memory(ctx, m.scope.Agent, m.scope.Owner)
}

// lines returns what a function makes of the files under a prefix, up to the limit.
func (m *member) lines(ctx context.Context, prefix, none string, of func(agents.MemoryFile) []string) (string, error) {
	memory, err := m.memory(ctx)
	if err != nil {
		return "", err
	}
	var lines []string
	for file, err := range memory.Files(ctx, prefix, "") {
		if err != nil {
			return "", err
		} else if lines = append(lines, of(file)...); len(lines) > shownLines {
			return strings.Join(lines[:shownLines], "\n") + "\n[There is more. Ask for less at once.]", nil
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), none), nil
}

func (m *member) listMemory(ctx context.Context, in builtin.ListArguments) (string, error) {
	return m.lines(ctx, in.Prefix, "There is no file.", func(file agents.MemoryFile) []string {
		return []string{fmt.Sprintf("%s (version %d, %d bytes)", file.Path, file.Version, len(file.Text))}
	})
}

func (m *member) searchMemory(ctx context.Context, in builtin.SearchArguments) (string, error) {
	words := strings.Fields(strings.ToLower(in.Words))
	return m.lines(ctx, "", "No line has all of those words.", func(file agents.MemoryFile) (hits []string) {
		for line := range strings.Lines(file.Text) {
			folded := strings.ToLower(file.Path + " " + line)
			if line = strings.TrimSpace(line); line != "" && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(folded, word) }) {
				hits = append(hits, file.Path+": "+limits.Clip(line, limits.KiB/2))
			}
		}
		return hits
	})
}

func (m *member) readMemory(ctx context.Context, in builtin.FileArguments) (string, error) {
	memory, err := m.memory(ctx)
	if err != nil {
		return "", err
	}
	file, err := memory.Read(ctx, in.Path)
	return fmt.Sprintf("[%s, version %d]\n%s", file.Path, file.Version, file.Text), err
}

func (m *member) writeMemory(ctx context.Context, in builtin.WriteArguments) (string, error) {
	return m.change(ctx, in.Path, archive.Replace(in.Version, in.Text))
}

func (m *member) deleteMemory(ctx context.Context, in builtin.DeleteArguments) (string, error) {
	return m.change(ctx, in.Path, archive.Delete(in.Version))
}

// editMemory needs no version: it is applied to the latest, and keeps whatever others have changed.
func (m *member) editMemory(ctx context.Context, in builtin.EditArguments) (string, error) {
	return m.change(ctx, in.Path, func(latest agents.MemoryFile) (text string, deleted bool, _ error) {
		switch found := strings.Count(latest.Text, in.OldText); {
		case in.OldText == "" && (latest.Text == "" || strings.HasSuffix(latest.Text, "\n")):
			return latest.Text + in.NewText, false, nil
		case in.OldText == "":
			return latest.Text + "\n" + in.NewText, false, nil
		case found != 1:
			return "", false, invalid("%s has that passage %d times, and it must be there once; read the file again", latest.Path, found)
		}
		return strings.Replace(latest.Text, in.OldText, in.NewText, 1), false, nil
	})
}

func (m *member) change(ctx context.Context, path string, edit archive.Edit) (string, error) {
	memory, err := m.memory(ctx)
	if err != nil {
		return "", err
	}
	call := agents.CallFrom(ctx)
	file, err := memory.Change(ctx, archive.Change{
		File: agents.MemoryFile{Path: path, At: m.host.runtime.Now().UTC(), SessionID: call.SessionID, TurnID: call.TurnID},
		Key:  call.Key(), MayRepeat: m.retrying, Edit: edit,
	})
	return changed(file), err
}

func changed(file agents.MemoryFile) string {
	if file.Deleted {
		return file.Path + " is deleted."
	}
	return fmt.Sprintf("%s is saved, as version %d.", file.Path, file.Version)
}

func (m *member) reconcileMemory(ctx context.Context, arguments json.RawMessage) (*agents.ToolOutput, bool, error) {
	return agents.ReconcileWith(func(ctx context.Context, in builtin.FileArguments) (_ string, happened bool, _ error) {
		memory, err := m.memory(ctx)
		if err != nil {
			return "", false, err
		}
		file, happened, err := memory.Changed(ctx, in.Path, agents.CallFrom(ctx).Key())
		return changed(file), happened, err
	})(ctx, arguments)
}
