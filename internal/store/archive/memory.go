package archive

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/unicode/norm"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
)

// A Memory is the text files of one agent and owner. Under its prefix, "paths/<file>" holds a file's
// path, and "versions/<file>/<number>" each of its versions, where <file> is a digest of the path.
type Memory struct {
	archive *Archive
	prefix  string
	// digest is keyed, unless the memory is older than the archive's first key.
	digest func(hash string) string
}

// A version is a file, and the key of the change that made it.
type version struct {
	agents.MemoryFile
	Key string `json:"key"`
}

// Memory returns that of an owner, or for none the one that the whole agent shares.
func (a *Archive) Memory(ctx context.Context, agent, owner string) (*Memory, error) {
	tags := a.Tags("memory\x00" + agent + "\x00" + names.FoldPerson(owner))
	keyed := &Memory{a, "memory/" + tags[0] + "/", a.digest}
	if tags[0] == tags[1] {
		return keyed, nil
	}
	plain := &Memory{a, "memory/" + tags[1] + "/", func(hash string) string { return hash }}
	if older, err := a.list(ctx, plain.prefix+"paths/"); err != nil || len(older) > 0 {
		return plain, err
	}
	return keyed, nil
}

const pathBytes = 200

func cleanPath(given string) (string, error) {
	clean := norm.NFC.String(strings.TrimLeft(strings.TrimPrefix(strings.TrimSpace(given), "./"), "/"))
	if clean == "." || clean != path.Clean(clean) || slices.Contains(strings.Split(clean, "/"), "..") ||
		len(clean) > pathBytes || !utf8.ValidString(clean) || strings.ContainsFunc(clean, unicode.IsControl) {
		return "", fmt.Errorf(`%w: %.80q is not a path such as notes/acme.md, of up to %d bytes and with no ".."`, agents.ErrInvalidArgument, given, pathBytes)
	}
	return clean, nil
}

func (m *Memory) pathObject(file string) string {
	return m.prefix + "paths/" + m.digest(hashOf(file))[:32]
}

func (m *Memory) versionsOf(file string) string {
	return m.prefix + "versions/" + m.digest(hashOf(file))[:32] + "/"
}

// objects leaves out the drafts in a folder, and puts the last name first.
func (m *Memory) objects(ctx context.Context, prefix string) ([]string, error) {
	found, err := m.archive.list(ctx, prefix)
	found = slices.DeleteFunc(found, func(name string) bool { return strings.Contains(name, ".") })
	slices.Sort(found)
	slices.Reverse(found)
	return found, err
}

func (m *Memory) versions(ctx context.Context, file string) iter.Seq2[version, error] {
	return func(yield func(version, error) bool) {
		objects, err := m.objects(ctx, m.versionsOf(file))
		for _, name := range objects {
			var found *version
			// One that is gone has just been erased.
			if found, err = decode[version](name)(m.archive.read(ctx, name)); err != nil {
				break
			} else if found != nil && !yield(*found, nil) {
				return
			}
		}
		if err != nil {
			yield(version{}, err)
		}
	}
}

// latest has the version 0 if there is none.
func (m *Memory) latest(ctx context.Context, file string) (version, error) {
	for found, err := range m.versions(ctx, file) {
		return found, err
	}
	return version{MemoryFile: agents.MemoryFile{Path: file}}, nil
}

func exists(file agents.MemoryFile) bool { return file.Version > 0 && !file.Deleted }

func noFile(file string) error { return fmt.Errorf("%w: %s", agents.ErrFileNotFound, file) }

// Read returns the latest version of a file.
func (m *Memory) Read(ctx context.Context, given string) (agents.MemoryFile, error) {
	file, err := cleanPath(given)
	if err != nil {
		return agents.MemoryFile{}, err
	}
	latest, err := m.latest(ctx, file)
	if err == nil && !exists(latest.MemoryFile) {
		err = noFile(file)
	}
	return latest.MemoryFile, err
}

// Versions yields those of a file, newest first. An error is yielded last.
func (m *Memory) Versions(ctx context.Context, given string) iter.Seq2[agents.MemoryFile, error] {
	return func(yield func(agents.MemoryFile, error) bool) {
		file, err := cleanPath(given)
		if err == nil {
			err = noFile(file)
			for found, failed := range m.versions(ctx, file) {
				if err = failed; err == nil && !yield(found.MemoryFile, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(agents.MemoryFile{}, err)
		}
	}
}

const readsAtOnce = 16

func readEach[T any](ctx context.Context, keys []string, read func(context.Context, string) (T, error)) ([]T, error) {
	values := make([]T, len(keys))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(readsAtOnce)
	for i, key := range keys {
		reads.Go(func() (err error) {
			values[i], err = read(ctx, key)
			return err
		})
	}
	return values, reads.Wait()
}

func (m *Memory) paths(ctx context.Context) ([]string, error) {
	objects, err := m.objects(ctx, m.prefix+"paths/")
	if err != nil {
		return nil, err
	}
	paths, err := readEach(ctx, objects, func(ctx context.Context, name string) (string, error) {
		if file, ok := m.archive.bodies.Get(name); ok {
			return string(file), nil
		}
		file, err := m.archive.read(ctx, name)
		if err == nil {
			m.archive.bodies.Put(name, file, len(file))
		}
		return string(file), ignore(err, ErrMissing)
	})
	slices.Sort(paths)
	return paths, err
}

// Files yields the files whose paths have a prefix and come after another, in their order. An error is yielded last.
func (m *Memory) Files(ctx context.Context, prefix, after string) iter.Seq2[agents.MemoryFile, error] {
	return func(yield func(agents.MemoryFile, error) bool) {
		paths, err := m.paths(ctx)
		prefix = norm.NFC.String(strings.TrimLeft(prefix, "/"))
		paths = slices.DeleteFunc(paths, func(file string) bool { return file <= after || !strings.HasPrefix(file, prefix) })
		for ; err == nil && len(paths) > 0; paths = paths[min(len(paths), readsAtOnce):] {
			var some []version
			some, err = readEach(ctx, paths[:min(len(paths), readsAtOnce)], m.latest)
			for _, latest := range some {
				if err == nil && exists(latest.MemoryFile) && !yield(latest.MemoryFile, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(agents.MemoryFile{}, err)
		}
	}
}

// Erase removes every version of a file, for good.
func (m *Memory) Erase(ctx context.Context, given string) error {
	file, err := cleanPath(given)
	if err != nil {
		return err
	}
	if known, err := m.archive.exists(ctx, m.pathObject(file)); !known {
		return cmp.Or(err, noFile(file))
	}
	// The path goes last, so that an erasure which is cut short can be repeated.
	if err := m.archive.clear(ctx, m.versionsOf(file), ""); err != nil {
		return err
	}
	m.archive.bodies.Forget(m.pathObject(file))
	return m.archive.remove(ctx, m.pathObject(file))
}

// EraseAll removes every file, for good.
func (m *Memory) EraseAll(ctx context.Context) error {
	m.archive.bodies.Forget(m.prefix)
	return cmp.Or(m.archive.clear(ctx, m.prefix+"versions/", ""), m.archive.clear(ctx, m.prefix, ""))
}
