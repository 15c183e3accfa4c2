// Package dataset turns other benchmarks' tasks into task folders, so that one
// grader serves them all. docs/importing.md says what each becomes.
//
// Importing reads only metadata. It runs nothing and needs no image; the tasks
// name their images, which must be present to grade a patch.
package dataset

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/tree"
)

// A Reader reads one benchmark at path, and calls each for every record in turn,
// bad ones included. It stops at each's first error and returns it. Any other
// error means that the benchmark as a whole could not be read, or held no record.
type Reader func(ctx context.Context, path string, opts Options, each func(Record) error) error

// Options adjust a [Reader]. The zero value works.
type Options struct {
	// KeepOnlineTests keeps the test commands of PatchBench that install or download
	// something, for images to which that has been added. Grading has no network.
	KeepOnlineTests bool
	// Prepare gives a task a prepare command for what it fetches: the packages and downloads of
	// PatchBench's tests, and SEC-bench's submodules. Its first grading then needs the network.
	Prepare bool
}

// A Record is one task of another benchmark.
type Record struct {
	// ID is the benchmark's id or, if that cannot be read, where the record is.
	ID string
	// Err says why the record cannot be a task. If it is set, only ID is too.
	Err error
	// Task is all but what Links and Files add.
	Task *task.Task
	// Links maps paths in the task folder to the host files and folders that they link to.
	Links map[string]string
	// Files holds more files of the task folder, by path, such as what its image is built from.
	Files map[string][]byte
	// Notes say what the task lacks, and so which checks cannot run.
	Notes []string
}

// Write writes the task with its links as the new folder dir, which appears
// whole or not at all. For a bad record it returns Err.
func (r Record) Write(dir string) error {
	if r.Err != nil {
		return r.Err
	}
	if err := tree.CreateDir(dir, r.write); err != nil {
		return fmt.Errorf("importing into %s: %w", dir, err)
	}
	return nil
}

func (r Record) write(partial string) error {
	if err := task.Write(partial, r.Task); err != nil {
		return err
	}
	for name, data := range r.Files {
		if err := tree.NewFile(name, 0o644, data).Create(partial); err != nil {
			return err
		}
	}
	for name, target := range r.Links {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the link %q is not inside the task folder", name)
		}
		link := filepath.Join(partial, name)
		if err := os.MkdirAll(filepath.Dir(link), 0o777); err != nil {
			return err
		}
		if err := os.Symlink(target, link); err != nil {
			return err
		}
	}
	return nil
}

func (r *Record) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

var fullCommit = regexp.MustCompile(`\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b`)

// setFixCommits takes the full names of commits from a field, however it lists
// them. A revision of Subversion is left out: any file might hold that number.
func (r *Record) setFixCommits(field string) {
	r.Task.FixCommits = fullCommit.FindAllString(field, -1)
}

// plainName matches what is safe as a folder's name and as part of an image's.
var plainName = regexp.MustCompile(`^[A-Za-z0-9][\w.+-]{0,127}$`)

// A feed makes the checks that all benchmarks share, and hands records to the caller.
type feed struct {
	each func(Record) error
	seen map[string]bool
}

func newFeed(each func(Record) error) *feed { return &feed{each: each, seen: map[string]bool{}} }

// add hands on the record that fill makes of one with the given id and a blank task.
func (f *feed) add(ctx context.Context, id string, fill func(*Record) error) error {
	r := Record{ID: id, Task: &task.Task{ID: id}, Links: map[string]string{}}
	var err error
	switch {
	case !plainName.MatchString(id):
		err = errors.New("an id must be at most 128 letters, digits and ._+-, beginning with a letter or digit")
	case f.seen[id]:
		err = errors.New("an earlier record has the same id")
	default:
		if err = fill(&r); err == nil {
			err = r.Task.Validate()
		}
	}
	if err != nil {
		return f.reject(ctx, id, err)
	}
	if changesNoCode(r.Task) {
		r.note("the reference changes only tests, fuzz targets or documents: it is no fix, or the bug is in those")
	}
	return f.send(ctx, r)
}

// changesNoCode reports whether the task has a reference, and all of it is in files that cannot hold a fix.
func changesNoCode(t *task.Task) bool {
	reference, err := patch.Parse(t.Reference)
	if err != nil || len(reference.Files) == 0 {
		return false
	}
	return !slices.ContainsFunc(reference.Files, func(f *patch.File) bool {
		role := lang.Classify(lang.Language(t.Recipe.Language), f.Name())
		return role != lang.Test && role != lang.FuzzTarget && role != lang.Doc
	})
}

func (f *feed) reject(ctx context.Context, id string, err error) error {
	return f.send(ctx, Record{ID: id, Err: err})
}

func (f *feed) send(ctx context.Context, r Record) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	f.seen[r.ID] = true
	return f.each(r)
}

// end returns the reader's result: err, or an error if path held nothing.
func (f *feed) end(path string, err error) error {
	if err == nil && len(f.seen) == 0 {
		return fmt.Errorf("%s holds no record", path)
	}
	return err
}

// required returns an error for the first empty value in a list of names and values.
func required(pairs ...string) error {
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] == "" {
			return fmt.Errorf("%s is missing", pairs[i])
		}
	}
	return nil
}
