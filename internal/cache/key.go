package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/patchbench/patchbench/internal/tree"
)

// A Key is a digest of a sequence of values. The zero value is ready to use.
type Key struct{ hash hash.Hash }

func (k *Key) digest() hash.Hash {
	if k.hash == nil {
		k.hash = sha256.New()
	}
	return k.hash
}

// Add adds each value, apart from its neighbours.
func (k *Key) Add(values ...[]byte) {
	for _, v := range values {
		fmt.Fprintf(k.digest(), "%d:", len(v))
		k.digest().Write(v)
	}
}

// AddText is Add for strings.
func (k *Key) AddText(values ...string) {
	for _, v := range values {
		k.Add([]byte(v))
	}
}

// AddTree adds the names, contents, links and execute bits of a tree, which may be nil.
func (k *Key) AddTree(files fs.FS) error {
	defer k.AddText("end of tree")
	return tree.Walk(files, k.addFile)
}

func (k *Key) addFile(f tree.File) error {
	switch f.Mode.Type() {
	case 0:
		k.AddText(f.Name, fmt.Sprint(f.Mode&0o100 != 0, f.Size))
		_, err := io.Copy(k.digest(), f.Content)
		return err
	case fs.ModeSymlink:
		target, err := f.Target()
		k.AddText(f.Name, "link", target)
		return err
	}
	k.AddText(f.Name, f.Mode.String())
	return nil
}

// maxStamped bounds the cost of [Key.AddStamps], which is paid for each box.
const maxStamped = 10_000

// AddStamps adds the names, sizes and dates of the files at and below a host path,
// apart from the paths in skip. Of a large folder it takes those nearest the top.
func (k *Key) AddStamps(path string, skip []string) {
	queue := []string{path}
	for n := 0; n < min(len(queue), maxStamped); n++ {
		stat := os.Lstat
		if n == 0 {
			stat = os.Stat // only the path itself may be a link that a box follows on the host
		}
		info, err := stat(queue[n])
		switch {
		case err != nil || slices.Contains(skip, queue[n]):
		case !info.IsDir():
			k.AddText(queue[n], fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
		case len(queue) < maxStamped:
			entries, _ := os.ReadDir(queue[n]) // what cannot be read here cannot in a box
			for _, e := range entries {
				queue = append(queue, filepath.Join(queue[n], e.Name()))
			}
		}
	}
}

// String returns the key as hexadecimal digits.
func (k *Key) String() string { return hex.EncodeToString(k.digest().Sum(nil)[:16]) }
