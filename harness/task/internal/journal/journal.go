// Package journal keeps the state of a task that is being made, so that the work can go on after an interruption.
package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/patchbench/patchbench/internal/tree"
)

// A Journal is a locked folder. It holds a record in JSON, and a folder for each step.
type Journal struct {
	Dir  string
	lock *os.File
}

// Open opens the journal of the task that will be the folder dir. It lies beside it, in .NAME.making.
func Open(dir string) (_ *Journal, err error) {
	j := &Journal{Dir: filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+".making")}
	if err := os.MkdirAll(j.Dir, 0o777); err != nil {
		return nil, err
	}
	if j.lock, err = os.Open(j.Dir); err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(j.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another program is making %s: %w", dir, err), j.lock.Close())
	}
	return j, nil
}

func (j *Journal) recordFile() string { return filepath.Join(j.Dir, "draft.json") }

// Folder names the folder that holds what the step with a key changed.
func (j *Journal) Folder(key string) string { return filepath.Join(j.Dir, key) }

// Record returns what was last saved, or nil.
func (j *Journal) Record() ([]byte, error) {
	data, err := os.ReadFile(j.recordFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// Save writes a step's folder first and the record last, so that the record names only whole folders.
func (j *Journal) Save(key string, write func(dir string) error, record []byte) error {
	if err := os.RemoveAll(j.Folder(key)); err != nil {
		return err
	}
	if err := write(j.Folder(key)); err != nil {
		return err
	}
	return tree.WriteFile(j.recordFile(), record)
}

// Close releases the lock. What was saved stays.
func (j *Journal) Close() error {
	_ = os.Remove(j.Dir) // only if it is empty
	return j.lock.Close()
}
