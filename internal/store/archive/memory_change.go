package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

// An Edit makes a file's next text from its latest version, which is 0 for a file that never was.
type Edit func(latest agents.MemoryFile) (text string, deleted bool, _ error)

// Replace expects the file to be at a version, or for 0 not to exist.
func Replace(expected int, text string) Edit {
	return func(latest agents.MemoryFile) (string, bool, error) { return text, false, expect(latest, expected) }
}

// Delete expects the file to be at a version.
func Delete(expected int) Edit {
	return func(latest agents.MemoryFile) (string, bool, error) { return "", true, expect(latest, expected) }
}

func expect(latest agents.MemoryFile, expected int) error {
	switch {
	case !exists(latest) && expected != 0:
		return noFile(latest.Path)
	case exists(latest) && expected != latest.Version:
		return fmt.Errorf("%w: %s is at version %d; read it, and change that version", agents.ErrVersionConflict, latest.Path, latest.Version)
	}
	return nil
}

// A Change is one write.
type Change struct {
	// File has the path, the time and the author.
	File agents.MemoryFile
	Edit Edit
	// Key is the same for every attempt. MayRepeat says that there may have been one before.
	Key       string
	MayRepeat bool
}

// Change adds a version. Of writers that race for a number, the store lets one have it, and the others start again from that version.
func (m *Memory) Change(ctx context.Context, c Change) (_ agents.MemoryFile, err error) {
	next := version{c.File, hashOf(c.Key)[:32]}
	if next.Path, err = cleanPath(next.Path); err != nil {
		return next.MemoryFile, err
	}
	latest, err := m.latest(ctx, next.Path)
	// This look comes second, so that an earlier attempt which lands late is either found or met below.
	if err == nil && c.MayRepeat {
		if earlier, found, err := m.Changed(ctx, next.Path, c.Key); found || err != nil {
			return earlier, err
		}
	}
	for err == nil && latest.Key != next.Key {
		next.Version = latest.Version + 1
		if next.Text, next.Deleted, err = c.Edit(latest.MemoryFile); err == nil {
			latest, err = m.add(ctx, next)
		}
	}
	return latest.MemoryFile, err
}

// add returns the version that has the number now, which may be another writer's.
func (m *Memory) add(ctx context.Context, next version) (version, error) {
	if len(next.Text) > limits.MemoryFileBytes || !utf8.ValidString(next.Text) {
		return next, fmt.Errorf("%w: a file in the memory is UTF-8 text of up to %s, and %s would have %d bytes", agents.ErrInvalidArgument, limits.Size(limits.MemoryFileBytes), next.Path, len(next.Text))
	}
	if err := m.archive.mustWriteOnce(ctx); err != nil {
		return next, err
	}
	if next.Version == 1 {
		if paths, err := m.objects(ctx, m.prefix+"paths/"); err != nil {
			return next, err
		} else if len(paths) >= limits.MemoryFiles {
			return next, fmt.Errorf("%w: the memory has %d files, counting those that are deleted and not erased, which is the limit", agents.ErrInvalidArgument, limits.MemoryFiles)
		}
	}
	name := fmt.Sprintf("%s%010d", m.versionsOf(next.Path), next.Version)
	if err := m.archive.write(ctx, m.pathObject(next.Path), []byte(next.Path)); err != nil {
		return next, err
	} else if err := m.archive.write(ctx, name, journal.Inline(next).JSON); err != nil {
		return next, err
	}
	stored, err := decode[version](name)(m.archive.read(ctx, name))
	if stored == nil {
		return next, cmp.Or(err, noFile(next.Path))
	}
	return *stored, nil
}

// Changed returns the version that the change with a key made, if it made one.
func (m *Memory) Changed(ctx context.Context, given, key string) (_ agents.MemoryFile, found bool, _ error) {
	file, _ := cleanPath(given) // no change to a bad path has made one
	for earlier, err := range m.versions(ctx, file) {
		if err != nil || earlier.Key == hashOf(key)[:32] {
			return earlier.MemoryFile, err == nil, err
		}
	}
	return agents.MemoryFile{}, false, nil
}

// mustWriteOnce refuses a store that overwrites. Sessions can do with one, since their writers agree, but here one edit would replace another.
func (a *Archive) mustWriteOnce(ctx context.Context) error {
	if a.writesOnce.Load() {
		return nil
	}
	err := a.probe(ctx)
	if errors.Is(err, ErrOverwrites) {
		return fmt.Errorf("%w: the archive's store overwrites objects that are to be written once, so it can keep neither a memory nor a mandate", agents.ErrUnsupported)
	}
	a.writesOnce.Store(ignore(err, ErrUndeletable) == nil)
	return ignore(err, ErrUndeletable)
}
