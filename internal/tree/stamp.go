package tree

import (
	"io/fs"
	"time"
)

// Large is the number of files from which it pays to go by a tree's stamps, and not to read or copy it again.
const Large = 1000

// A Stamp changes whenever a file on disk does, in content or in any attribute. No program can set it back.
// The zero Stamp is that of a file which has none, such as one in memory.
type Stamp struct {
	Device, Inode uint64
	Changed       int64 // the ctime, in nanoseconds
}

// Settled reports whether there is a stamp, and a further change is sure to give another.
// One that comes within a tick of the file system's clock may not.
func (s Stamp) Settled() bool {
	tick := 20 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return s != Stamp{} && time.Since(time.Unix(0, s.Changed)) > tick
}

// Infos visits what [Walk] would, without opening any file.
func Infos(fsys fs.FS, visit func(name string, info fs.FileInfo) error) error {
	return walkEntries(fsys, func(name string, d fs.DirEntry) error {
		info, err := d.Info()
		if err != nil {
			return err
		}
		return visit(name, info)
	})
}
