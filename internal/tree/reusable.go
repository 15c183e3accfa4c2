package tree

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// A Reusable is a copy of a large tree that serves one user after another. Each may change it at will:
// the next finds the changes by their stamps, and has only those files put back.
type Reusable struct {
	// Dir holds the copy. It may not exist yet.
	Dir string

	lock   *os.File
	stamps map[string]Stamp // of each file and folder, as it was put there
	stale  []string
}

// Reuse takes a copy in parent that is not in use, or begins a new one. The caller must close it.
func Reuse(parent string) (*Reusable, error) {
	const mostCopies = 1000
	for n := range mostCopies {
		dir := filepath.Join(parent, fmt.Sprint(n, lockName()))
		lock, err := os.OpenFile(dir+".lock", os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		if tryLock(lock) {
			return &Reusable{Dir: dir, lock: lock}, nil
		}
		lock.Close()
	}
	return nil, fmt.Errorf("no file in %s can be locked", parent)
}

// Close leaves the copy to the next user. It may be called again.
func (r *Reusable) Close() { r.lock.Close() }

// Undo removes all that has changed since [Reusable.Seal], and returns the paths that must be put back, parents first.
// Folders among them may be there, but for their mode and date. If the copy is new, Dir is empty and isNew is true.
func (r *Reusable) Undo() (stale []string, isNew bool, err error) {
	data, err := os.ReadFile(r.Dir + ".stamps")
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&r.stamps) != nil || len(r.stamps) == 0 {
		r.stamps = nil
		return nil, true, errors.Join(removeAll(r.Dir), os.Mkdir(r.Dir, 0o755))
	}
	missing := maps.Clone(r.stamps)
	err = filepath.WalkDir(r.Dir, func(file string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		name := r.nameOf(file)
		got, want := StampOf(info), r.stamps[name]
		switch {
		case got == want:
			delete(missing, name)
			return nil
		case d.IsDir() && got.Inode == want.Inode:
			return errors.Join(os.Chmod(file, 0o755), removeAttributes(file))
		case d.IsDir():
			if err := removeAll(file); err != nil {
				return err
			}
			return fs.SkipDir
		}
		missing[path.Dir(name)] = Stamp{} // whose date is about to change
		return os.Remove(file)
	})
	r.stale = slices.Sorted(maps.Keys(missing))
	return r.stale, false, err
}

func (r *Reusable) nameOf(file string) string {
	return path.Clean("./" + filepath.ToSlash(file[len(r.Dir):]))
}

// Seal notes the copy as it is now, once the paths that [Reusable.Undo] asked for are back.
func (r *Reusable) Seal() error {
	names := r.stale
	if r.stamps == nil {
		r.stamps = map[string]Stamp{}
		err := filepath.WalkDir(r.Dir, func(file string, _ fs.DirEntry, err error) error {
			names = append(names, r.nameOf(file))
			return err
		})
		if err != nil {
			return err
		}
	}
	var newest Stamp
	for _, name := range names {
		info, err := os.Lstat(filepath.Join(r.Dir, name))
		if err != nil {
			return err
		}
		if r.stamps[name] = StampOf(info); r.stamps[name].Changed > newest.Changed {
			newest = r.stamps[name]
		}
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(r.stamps); err != nil {
		return err
	}
	for waited := 0; len(names) > 0 && !newest.Settled(); waited++ {
		if waited > 300 {
			return fmt.Errorf("the files in %s are dated in the future", r.Dir)
		}
		time.Sleep(10 * time.Millisecond)
	}
	return WriteFile(r.Dir+".stamps", data.Bytes())
}
