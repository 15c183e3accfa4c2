package dataset

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/patchbench/patchbench/internal/patch"
)

// maxFile is the size of the largest file of metadata.
const maxFile = 1 << 30

// readText reads a file of metadata as UTF-8.
func readText(name string) ([]byte, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", name)
	case info.Size() > maxFile:
		return nil, fmt.Errorf("%s is over the limit of 1 GiB", name)
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, []byte("version https://git-lfs")) {
		return nil, fmt.Errorf("%s is a Git LFS pointer; run git lfs pull", name)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// readJSON decodes a file into v, a pointer.
func readJSON[T any](name string, v *T) error {
	data, err := readText(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// readRows feeds the records of an export: one JSON array, or an object a line.
// A row that does not decode is rejected, by its id if it shows one.
func readRows[T any](ctx context.Context, f *feed, name string, id func(T) string, fill func(*Record, T) error) error {
	data, err := readText(name)
	if err != nil {
		return err
	}
	var rows []json.RawMessage
	unit := "line"
	switch start := bytes.TrimSpace(data); {
	case bytes.HasPrefix(start, []byte("SQLite format")):
		return fmt.Errorf("%s is a database; export it first: sqlite3 -json arvo.db 'select * from arvo' >arvo.json", name)
	case bytes.HasPrefix(start, []byte("PAR1")):
		return fmt.Errorf("%s is Parquet; export it as JSON lines first", name)
	case bytes.HasPrefix(start, []byte("[")):
		if err := json.Unmarshal(data, &rows); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		unit = "record"
	case json.Valid(data):
		rows = append(rows, data) // one object, however it is laid out
	default:
		for line := range bytes.Lines(data) {
			rows = append(rows, line)
		}
	}
	for i, row := range rows {
		if len(bytes.TrimSpace(row)) == 0 {
			continue
		}
		if err := addRow(ctx, f, fmt.Sprint(unit, " ", i+1), row, id, fill); err != nil {
			return err
		}
	}
	return nil
}

func addRow[T any](ctx context.Context, f *feed, where string, data []byte, id func(T) string, fill func(*Record, T) error) error {
	var row T
	err := json.Unmarshal(data, &row)
	if id(row) == "" {
		if err == nil {
			err = errors.New("it has no id")
		}
		return f.reject(ctx, where, err)
	}
	return f.add(ctx, id(row), func(r *Record) error {
		if err != nil {
			return err
		}
		return fill(r, row)
	})
}

// readDiff reads a diff byte for byte, and refuses one that grading would.
func readDiff(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	diff, err := io.ReadAll(io.LimitReader(file, patch.MaxSize+1))
	if err != nil {
		return nil, err
	}
	if _, err := patch.Parse(diff); err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Base(name), err)
	}
	return diff, nil
}

// setReference takes a fix that is given as text.
func (r *Record) setReference(diff string) error {
	if diff == "" {
		r.note("no reference: the record has no patch")
		return nil
	}
	if _, err := patch.Parse([]byte(diff)); err != nil {
		return fmt.Errorf("patch: %w", err)
	}
	r.Task.Reference = []byte(diff)
	return nil
}

// missing reports whether nothing is at name. Any other fault shows when it is read.
func missing(name string) bool {
	_, err := os.Lstat(name)
	return errors.Is(err, fs.ErrNotExist)
}

// orNone clears the error of reading an optional file that is not there.
func orNone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
