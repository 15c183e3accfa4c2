package dataset_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness/dataset"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// library sums as many bytes as the first one, a digit, says. It trusts the digit.
const library = `#include <stdlib.h>
#include <unistd.h>
int tally(const char *data, size_t size) {
	size_t count = data[0] - '0';
	int sum = 0;
	for (size_t i = 1; i <= count; i++)
		sum += data[i];
	return sum;
}
`

// guard returns a patch that puts a statement before the library's loop.
func guard(statement string) string {
	return "diff --git a/tally.c b/tally.c\n--- a/tally.c\n+++ b/tally.c\n@@ -4,3 +4,4 @@\n \tsize_t count = data[0] - '0';\n \tint sum = 0;\n+\t" +
		statement + "\n \tfor (size_t i = 1; i <= count; i++)\n"
}

var fix = guard("if (count >= size) return -1;")

type files map[string]string

// write puts the files in a new folder.
func (f files) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range f {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

// An imported is a benchmark after writing and loading: tasks, and the notes or the error of each record.
type imported struct {
	tasks         map[string]*task.Task
	notes, faults map[string]string
	dir           string
}

func importAll(t *testing.T, read dataset.Reader, path string, opts dataset.Options) imported {
	t.Helper()
	got := imported{map[string]*task.Task{}, map[string]string{}, map[string]string{}, t.TempDir()}
	err := read(t.Context(), path, opts, func(r dataset.Record) (err error) {
		if r.Err != nil {
			got.faults[r.ID] = r.Err.Error()
			return nil
		}
		dir := filepath.Join(got.dir, r.ID)
		if err := r.Write(dir); err != nil {
			return err
		}
		got.notes[r.ID] = strings.Join(r.Notes, "\n")
		got.tasks[r.ID], err = task.Load(dir)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// expect checks the number of tasks, and that just the given records are bad, each for its reason.
func (got imported) expect(t *testing.T, tasks int, faults map[string]string) {
	t.Helper()
	if len(got.tasks) != tasks || len(got.faults) != len(faults) {
		t.Fatalf("%d tasks, want %d; bad: %q", len(got.tasks), tasks, got.faults)
	}
	for id, want := range faults {
		contains(t, "the fault of "+id, got.faults[id], want)
	}
}

func contains(t *testing.T, what, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %q:\n%s", what, want, got)
		}
	}
}
