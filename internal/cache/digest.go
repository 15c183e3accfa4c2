package cache

import (
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/patchbench/patchbench/internal/tree"
)

// Digest returns the key of [Key.AddTree] for a tree, and the number of its files. For a large tree on disk, the
// cache at root remembers the key, so that the files are read again only once one of them has changed.
func Digest(root string, files fs.FS) (digest string, count int, err error) {
	var stamps Key
	var unstamped []string
	err = tree.Infos(files, func(name string, info fs.FileInfo) error {
		stamp := tree.StampOf(info)
		if info.IsDir() {
			stamp = tree.Stamp{}
		} else if count++; !stamp.Settled() {
			unstamped = append(unstamped, name)
		}
		stamps.Add(fmt.Append(nil, name, info.Mode(), stamp))
		return nil
	})
	if err != nil {
		return "", 0, err
	}
	read := func() ([]byte, error) {
		var key Key
		err := key.AddTree(files)
		return []byte(key.String()), err
	}
	if count-len(unstamped) < tree.Large {
		key, err := read()
		return string(key), count, err
	}
	for _, name := range unstamped {
		if err := tree.Visit(files, name, stamps.addFile); err != nil {
			return "", 0, err
		}
	}
	key, err := File(filepath.Join(root, "digests", stamps.String()), read)
	return string(key), count, err
}
