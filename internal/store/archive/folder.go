package archive

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// A folder holds objects as files, laid out as fileblob would. That driver cannot
// be left to do it: it makes a missing folder anew, lists one that it cannot read
// as empty, and lets two writers of one name both succeed.
type folder struct {
	dir, id string
	// prefix is what a prefixed bucket puts before each name.
	prefix string
}

// folderAt takes the path of the identity.
func folderAt(idPath, id string) *folder {
	dir, file := filepath.Split(idPath)
	return &folder{dir: filepath.Clean(dir), id: id, prefix: strings.TrimSuffix(file, idName)}
}

func createFolder(ctx context.Context, idPath string, id []byte) error {
	f := folderAt(idPath, "")
	if err := os.MkdirAll(f.dir, 0o700); err != nil { // for a prefixed bucket
		return err
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return f.writeFile(ctx, root, idName, id)
}

// within holds the folder open while it works. So all of the work is done in the
// folder whose identity it checked, even if that is moved or replaced meanwhile.
func (f *folder) within(work func(*os.Root) error) error {
	root, err := os.OpenRoot(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return noArchiveIn(f.dir)
	} else if err != nil {
		return err
	}
	defer root.Close()
	if err := f.check(root); err != nil {
		return err
	}
	err = work(root)
	return cmp.Or(f.check(root), err) // it may have been emptied
}

func (f *folder) check(root *os.Root) error {
	id, err := root.ReadFile(f.prefix + idName)
	if errors.Is(err, fs.ErrNotExist) {
		return noArchiveIn(f.dir)
	} else if err != nil {
		return err
	}
	return CheckIdentity(string(id), f.id)
}

func (f *folder) read(_ context.Context, name string) (data []byte, found bool, err error) {
	err = f.within(func(root *os.Root) (err error) {
		data, err = root.ReadFile(f.prefix + name)
		found = err == nil
		return ignore(err, fs.ErrNotExist)
	})
	return data, found, err
}

func (f *folder) exists(_ context.Context, name string) (found bool, err error) {
	err = f.within(func(root *os.Root) error {
		_, err := root.Stat(f.prefix + name)
		found = err == nil
		return ignore(err, fs.ErrNotExist)
	})
	return found, err
}

func (f *folder) list(_ context.Context, prefix string) (names []string, err error) {
	err = f.within(func(root *os.Root) error {
		return fs.WalkDir(root.FS(), path.Clean(f.prefix+prefix), func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				names = append(names, strings.TrimPrefix(name, f.prefix))
			}
			return ignore(err, fs.ErrNotExist)
		})
	})
	return names, err
}

func (f *folder) write(ctx context.Context, name string, data []byte) error {
	return f.within(func(root *os.Root) error { return f.writeFile(ctx, root, name, data) })
}

func (f *folder) remove(_ context.Context, name string) error {
	return f.within(func(root *os.Root) error { return ignore(root.Remove(f.prefix+name), fs.ErrNotExist) })
}

func (f *folder) writeFile(ctx context.Context, root *os.Root, object string, data []byte) error {
	name := f.prefix + object
	if err := makeFolder(root, path.Dir(name)); err != nil {
		return err
	}
	draft := name + "." + rand.Text() + ".tmp"
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	// An eraser that buries after this look lists the draft and deletes it. So no
	// write outlives an erasure, however slow it is and whenever its writer dies.
	if err = f.checkErased(root, object); err == nil {
		_, err = file.Write(data)
	}
	if err = cmp.Or(err, file.Sync(), file.Close(), ctx.Err()); err == nil {
		err = publish(root, draft, name)
	}
	_ = root.Remove(draft) // nothing reads a draft, and an erasure deletes one that stays
	if err == nil {
		syncFolder(root, path.Dir(name))
	}
	return err
}

func (f *folder) checkErased(root *os.Root, object string) error {
	name, erasable := tombstoneOver(object)
	if !erasable {
		return nil
	}
	_, err := root.Stat(f.prefix + name)
	if err == nil {
		return ErrErased
	}
	return ignore(err, fs.ErrNotExist)
}

// publish gives a draft its name, unless that is taken. Of writers that race, a link lets only one succeed.
func publish(root *os.Root, draft, name string) error {
	if err := ignore(root.Link(draft, name), fs.ErrExist); err == nil {
		return nil
	}
	// Some file systems have no links.
	if _, err := root.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return root.Rename(draft, name)
}

// makeFolder keeps other users out, unless the archive's own folder lets its group write.
func makeFolder(root *os.Root, dir string) error {
	if _, err := root.Stat(dir); dir == "." || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	top, err := root.Stat(".")
	if err = cmp.Or(err, makeFolder(root, path.Dir(dir))); err != nil {
		return err
	}
	mode := fs.FileMode(0o700)
	if top.Mode()&0o020 != 0 {
		mode = 0o770
	}
	if err := ignore(root.Mkdir(dir, mode), fs.ErrExist); err != nil {
		return err
	}
	syncFolder(root, path.Dir(dir))
	return nil
}

// syncFolder makes a new name durable, on the systems that allow it.
func syncFolder(root *os.Root, name string) {
	if dir, err := root.Open(name); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}

func ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
