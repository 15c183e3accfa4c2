package patch

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/patchbench/patchbench/internal/tree"
)

// Overlay returns a view of base with the changes made. It implements
// fs.ReadLinkFS. As with Write, a folder goes when its last file is deleted.
func Overlay(base fs.FS, changes []Change) fs.FS {
	o := &overlay{
		base:    base,
		files:   map[string]*Blob{},
		touched: map[string]map[string]bool{},
		filled:  map[string]bool{".": true},
	}
	for _, change := range changes {
		o.files[change.Path] = change.New
	}
	if lower, ok := base.(*overlay); ok {
		o.absorb(lower)
	}
	for name, blob := range o.files {
		for dir := path.Dir(name); dir != name; name, dir = dir, path.Dir(dir) {
			if o.touched[dir] == nil {
				o.touched[dir] = map[string]bool{}
			}
			o.touched[dir][path.Base(name)] = true
			o.filled[dir] = o.filled[dir] || blob != nil
		}
	}
	return o
}

// absorb takes the place of the overlay below, since each layer would multiply the cost of reading a folder.
func (o *overlay) absorb(lower *overlay) {
	upper := maps.Clone(o.files)
	isChanged := func(name string) bool { _, changed := upper[name]; return changed }
	for name, blob := range lower.files {
		if !isChanged(name) && !slices.ContainsFunc(parents(name), isChanged) {
			o.files[name] = blob
		}
	}
	o.base = lower.base
}

type overlay struct {
	base    fs.FS
	files   map[string]*Blob           // nil for a deleted file
	touched map[string]map[string]bool // for each folder, its entries that hold a change
	filled  map[string]bool            // folders that are sure to exist
}

// lstat describes a path that has no symbolic link among its folders.
func (o *overlay) lstat(name string) (fs.FileInfo, error) {
	blob, changed := o.files[name]
	switch {
	case blob != nil:
		return fileInfo{path.Base(name), int64(len(blob.Data)), blobMode(blob.Mode)}, nil
	case o.filled[name]:
	case changed:
		return nil, fs.ErrNotExist
	case o.touched[name] == nil:
		if o.replaced(path.Dir(name)) {
			return nil, fs.ErrNotExist
		}
		return fs.Lstat(o.base, name)
	default:
		entries, err := o.untouched(name)
		if err == nil && len(entries) == 0 {
			entries, err = o.list(name)
		}
		if err != nil {
			return nil, err
		}
		if len(entries) == 0 {
			return nil, fs.ErrNotExist
		}
	}
	return fileInfo{path.Base(name), 0, fs.ModeDir | 0o755}, nil
}

// replaced reports whether dir is at or under what was a file or link, so that
// the base tree has no say in what it holds.
func (o *overlay) replaced(dir string) bool {
	return slices.ContainsFunc(parents(dir+"/"), func(name string) bool {
		_, changed := o.files[name]
		return changed
	})
}

// untouched lists the entries of a folder that hold no change.
func (o *overlay) untouched(dir string) ([]fs.DirEntry, error) {
	if o.replaced(dir) {
		return nil, nil
	}
	base, err := fs.ReadDir(o.base, dir)
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	return slices.DeleteFunc(base, func(e fs.DirEntry) bool { return o.touched[dir][e.Name()] }), nil
}

func (o *overlay) list(dir string) ([]fs.DirEntry, error) {
	entries, err := o.untouched(dir)
	if err != nil {
		return nil, err
	}
	for name := range maps.Keys(o.touched[dir]) {
		info, err := o.lstat(path.Join(dir, name))
		if err == nil {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		} else if !isAbsent(err) {
			return nil, err
		}
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

// walk follows the links in name within the changed tree, the last element's
// only if follow is set. A link that leads out of the tree leads nowhere.
func (o *overlay) walk(op, name string, follow bool) (string, fs.FileInfo, error) {
	fail := func(err error) (string, fs.FileInfo, error) {
		return "", nil, &fs.PathError{Op: op, Path: name, Err: err}
	}
	if !tree.ValidPath(name) {
		return fail(fs.ErrInvalid)
	}
	at, rest, hops := ".", strings.Split(name, "/"), 0
	for {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		if !tree.ValidPath(next) {
			return fail(fs.ErrNotExist)
		}
		info, err := o.lstat(next)
		switch {
		case err != nil:
			return fail(err)
		case info.Mode()&fs.ModeSymlink != 0 && (follow || len(rest) > 0):
			target, err := o.target(next)
			if err != nil {
				return fail(err)
			}
			if hops++; hops > 40 {
				return fail(syscall.ELOOP)
			}
			if path.IsAbs(target) {
				return fail(fs.ErrNotExist)
			}
			rest = append(strings.Split(target, "/"), rest...)
		case len(rest) == 0:
			return next, info, nil
		case !info.IsDir():
			return fail(fs.ErrNotExist)
		default:
			at = next
		}
	}
}

func (o *overlay) target(name string) (string, error) {
	if blob := o.files[name]; blob != nil {
		return string(blob.Data), nil
	}
	return fs.ReadLink(o.base, name)
}

func (o *overlay) Lstat(name string) (fs.FileInfo, error) {
	_, info, err := o.walk("lstat", name, false)
	return info, err
}

func (o *overlay) ReadLink(name string) (string, error) {
	found, info, err := o.walk("readlink", name, false)
	if err != nil {
		return "", err
	}
	if info.Mode()&fs.ModeSymlink == 0 {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	return o.target(found)
}

func (o *overlay) Open(name string) (fs.File, error) {
	found, info, err := o.walk("open", name, true)
	if err != nil {
		return nil, err
	}
	if blob := o.files[found]; blob != nil {
		return &openFile{bytes.NewReader(blob.Data), info}, nil
	}
	if o.touched[found] == nil {
		return o.base.Open(found)
	}
	entries, err := o.list(found)
	if err != nil {
		return nil, err
	}
	return &openDir{info, entries}, nil
}

type fileInfo struct {
	name string
	size int64
	mode fs.FileMode
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.size }
func (i fileInfo) Mode() fs.FileMode  { return i.mode }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }

type openFile struct {
	*bytes.Reader
	info fs.FileInfo
}

func (f *openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *openFile) Close() error               { return nil }

type openDir struct {
	info   fs.FileInfo
	unread []fs.DirEntry
}

func (d *openDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *openDir) Close() error               { return nil }

func (d *openDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.Name(), Err: syscall.EISDIR}
}

func (d *openDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.unread) {
		n = len(d.unread)
	}
	entries := d.unread[:n:n]
	d.unread = d.unread[n:]
	return entries, nil
}
