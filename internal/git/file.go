package git

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"time"
)

type info struct {
	repo *Repo
	entry
}

func (i info) Name() string       { return i.name }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (i info) ModTime() time.Time { return time.Time{} }
func (i info) Sys() any           { return i.commit }

func (i info) Size() int64 {
	if i.IsDir() {
		return 0
	}
	_, data, _ := i.repo.object(i.id) // reading the file reports the error
	return int64(len(data))
}

type file struct {
	fs.FileInfo
	*bytes.Reader
}

func (f *file) Size() int64                { return f.Reader.Size() }
func (f *file) Stat() (fs.FileInfo, error) { return f, nil }
func (f *file) Close() error               { return nil }

type folder struct {
	info   fs.FileInfo
	unread []fs.DirEntry
}

func (d *folder) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *folder) Close() error               { return nil }

func (d *folder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.Name(), Err: errors.New("is a folder")}
}

func (d *folder) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	var entries []fs.DirEntry
	for ; len(d.unread) > 0 && (n <= 0 || len(entries) < n); d.unread = d.unread[1:] {
		entries = append(entries, d.unread[0])
	}
	return entries, nil
}
