package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"iter"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/history"
)

// A Memory is a handle to what an agent remembers. It needs no worker.
type Memory struct {
	client       *Client
	agent, owner string
}

// Memory returns a handle to an agent's memory of an owner, or for none to the one that all its sessions share.
func (c *Client) Memory(agent, owner string) *Memory {
	return &Memory{c, cmp.Or(agent, agents.DefaultName), owner}
}

func (m *Memory) open(ctx context.Context) (*archive.Memory, error) {
	err := names.CheckAgent(m.agent)
	if m.owner != "" {
		err = cmp.Or(err, names.CheckPerson(m.owner))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", agents.ErrInvalidArgument, err)
	}
	return m.client.archive.Memory(ctx, m.agent, m.owner)
}

func (m *Memory) each(ctx context.Context, of func(*archive.Memory) iter.Seq2[agents.MemoryFile, error]) iter.Seq2[agents.MemoryFile, error] {
	return func(yield func(agents.MemoryFile, error) bool) {
		if memory, err := m.open(ctx); err != nil {
			yield(agents.MemoryFile{}, err)
		} else {
			of(memory)(yield)
		}
	}
}

// Files yields the latest version of each file, in the order of their paths, from after a path if one is given. An error is yielded last.
func (m *Memory) Files(ctx context.Context, after string) iter.Seq2[agents.MemoryFile, error] {
	return m.each(ctx, func(memory *archive.Memory) iter.Seq2[agents.MemoryFile, error] { return memory.Files(ctx, "", after) })
}

// Versions yields those of a file, newest first, also of one that is deleted. An error is yielded last.
func (m *Memory) Versions(ctx context.Context, path string) iter.Seq2[agents.MemoryFile, error] {
	return m.each(ctx, func(memory *archive.Memory) iter.Seq2[agents.MemoryFile, error] { return memory.Versions(ctx, path) })
}

// WriteOptions are the optional parts of [Memory.Write].
type WriteOptions struct {
	// Replaces is the version that the file is at. Zero means that there is no such file.
	Replaces int
	// IdempotencyKey makes a repeat give the version that the first made.
	IdempotencyKey string
	By             string
}

// Write makes a file or replaces it. If the file is not at the version expected, it fails with [agents.ErrVersionConflict].
func (m *Memory) Write(ctx context.Context, path, text string, opts *WriteOptions) (agents.MemoryFile, error) {
	o := *cmp.Or(opts, &WriteOptions{})
	memory, err := m.open(ctx)
	if err != nil {
		return agents.MemoryFile{}, err
	}
	return memory.Change(ctx, archive.Change{
		File: agents.MemoryFile{Path: path, At: history.Now(m.client.temporal).UTC(), By: cmp.Or(m.client.person, o.By)},
		Edit: archive.Replace(o.Replaces, text), Key: cmp.Or(o.IdempotencyKey, rand.Text()) + journal.Hash([]byte(text)), MayRepeat: o.IdempotencyKey != "",
	})
}

// Erase removes a file with all its versions, for good. The sessions that read or wrote it still have what they did.
func (m *Memory) Erase(ctx context.Context, path string) error {
	memory, err := m.open(ctx)
	if err != nil {
		return err
	}
	return memory.Erase(ctx, path)
}

// EraseAll is [Memory.Erase] for every file, also those that are deleted.
func (m *Memory) EraseAll(ctx context.Context) error {
	memory, err := m.open(ctx)
	if err != nil {
		return err
	}
	return memory.EraseAll(ctx)
}
