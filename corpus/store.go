package corpus

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/patchbench/patchbench/harness"
)

// Name returns the name of an input's file: the first 32 hexadecimal digits of its SHA-256.
func Name(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// Add writes inputs into the folder dir, which it makes if need be, and returns
// how many were new. An input that is there already, under any name, is left
// out. Each file appears whole or not at all, and none is changed or removed.
func Add(dir string, inputs []harness.Input) (added int, err error) {
	if len(inputs) == 0 {
		return 0, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return 0, err
	}
	present, err := harness.ListInputs(os.DirFS(dir))
	if err != nil {
		return 0, err
	}
	all, err := Merge(present, inputs)
	if err != nil {
		return 0, fmt.Errorf("adding to %s: %w", dir, err)
	}
	for _, in := range all[len(present):] {
		data, err := in.Bytes()
		if err != nil {
			return added, err
		}
		if err := writeNew(filepath.Join(dir, Name(data)), data); err != nil {
			return added, err
		}
		added++
	}
	return added, nil
}

// AddTo does [Add] for the folders crashing and benign in dir, such as a task's private folder.
func (c *Corpus) AddTo(dir string) (added Counts, err error) {
	crashing, crashingErr := Add(filepath.Join(dir, "crashing"), c.Crashing)
	benign, benignErr := Add(filepath.Join(dir, "benign"), c.Benign)
	return Counts{Crashing: crashing, Benign: benign}, errors.Join(crashingErr, benignErr)
}

// Merge is [Add] for a list: it returns all of present, then each of more whose content is new.
func Merge(present, more []harness.Input) ([]harness.Input, error) {
	have := map[string]bool{}
	all := slices.Clone(present)
	for i, in := range slices.Concat(present, more) {
		data, err := in.Bytes()
		if err != nil {
			return nil, err
		}
		name := Name(data)
		if i >= len(present) && !have[name] {
			all = append(all, in)
		}
		have[name] = true
	}
	return all, nil
}

// writeNew writes through a dot file, which no reader takes for an input.
func writeNew(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Chmod(0o644), f.Close()); err != nil {
		return err
	}
	// The name may be taken by a file that was edited, or by another writer of the same input.
	for ; ; path += "+" {
		if _, err := os.Lstat(path); err != nil {
			return os.Rename(f.Name(), path)
		}
		if there, err := os.ReadFile(path); err == nil && string(there) == string(data) {
			return nil
		}
	}
}

// renamed shows one file under any name, so that an input can be renamed and still be read late.
type renamed struct {
	fsys fs.FS
	name string
}

func (r renamed) Open(string) (fs.File, error) { return r.fsys.Open(r.name) }
