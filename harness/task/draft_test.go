package task_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/harness/task"
)

type made struct {
	Seed  int
	Steps []string
}

func ExampleDraft() {
	dir, err := os.MkdirTemp("", "")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	start, err := task.LoadFS(folder(minimal))
	if err != nil {
		log.Fatal(err)
	}
	// The second run takes up the step that the first one saved.
	for range 2 {
		draft, err := task.OpenDraft(filepath.Join(dir, "ring"), start, made{Seed: 1})
		if err != nil {
			log.Fatal(err)
		}
		step, err := draft.Do(context.Background(), "report", func(context.Context) (string, error) {
			draft.Report = "an overflow"
			return "written", nil
		})
		fmt.Println(step.Resumed, draft.Report, err, draft.Close())
	}
	// Output:
	// false an overflow <nil> <nil>
	// true an overflow <nil> <nil>
}

var errStopped = errors.New("stopped")

// build runs steps that each add a letter to all that a draft holds, and fails in the step stop.
func build(ctx context.Context, dir string, seed, stop int) (ran int, restarted bool, err error) {
	start, err := task.LoadFS(folder(minimal))
	if err != nil {
		return 0, false, err
	}
	d, err := task.OpenDraft(dir, start, made{Seed: seed})
	if err != nil {
		return 0, false, err
	}
	defer d.Close()
	for i, name := range []string{"a", "b", "c", "d"} {
		_, err := d.Do(ctx, name, func(context.Context) (string, error) {
			ran++
			d.Note("note "+name, "twice")
			d.Review("## " + name + "\n")
			d.Attach("kept/"+name, []byte(name))
			d.Provenance.Steps, d.Benign = append(d.Provenance.Steps, name), append(d.Benign, task.Input{Name: name, Data: []byte(name)})
			code, err := fs.ReadFile(d.Tree, "a.c")
			if d.Tree = (fstest.MapFS{"a.c": {Data: append(code, name...)}}); i == stop {
				err = errStopped
			}
			return "did " + name, err
		})
		if err != nil {
			return ran, d.Restarted(), err
		}
	}
	return ran, d.Restarted(), d.Finish()
}

func TestInterruptionsDoNotShowInTheTask(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		parent := t.TempDir()
		dir, done := filepath.Join(parent, "task"), 0
		for _, stop := range slices.Sorted(slices.Values(rapid.SliceOfN(rapid.IntRange(0, 3), 0, 4).Draw(rt, "stops"))) {
			if ran, _, err := build(t.Context(), dir, 1, stop); !errors.Is(err, errStopped) || ran != stop-done+1 {
				rt.Fatalf("ran %d steps from %d to %d: %v", ran, done, stop, err)
			}
			if _, err := os.Stat(dir); err == nil {
				rt.Fatal("a part of the task appeared")
			}
			done = stop
		}
		if _, _, err := build(t.Context(), dir, 1, -1); err != nil {
			rt.Fatal(err)
		}
		read := func(name string) string {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			return string(data)
		}
		var stored struct {
			Notes []string
			Made  made
		}
		err := json.Unmarshal([]byte(read(task.ProvenanceFile)), &stored)
		got := fmt.Sprintln(read("src/a.c"), read("private/benign/a"), read("private/kept/b"), read("poc/crash.txt"), stored, err)
		if want := "int a;\nabcd a b boom {[note a twice note b note c note d] {1 [a b c d]}} <nil>\n"; got != want {
			rt.Fatalf("got %q, want %q", got, want)
		}
		if sheet := read(task.ReviewFile); !strings.Contains(sheet, "    note d\n") || !strings.HasSuffix(sheet, "did d\n\n## a\n## b\n## c\n## d\n") {
			rt.Fatal(sheet)
		}
		if entries, _ := os.ReadDir(parent); len(entries) != 1 {
			rt.Fatalf("left %v", entries)
		}
	})
}

func TestDraftTakesUpOnlyItsOwnSteps(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "task")
	if _, _, err := build(t.Context(), dir, 1, 2); !errors.Is(err, errStopped) {
		t.Fatal(err)
	}
	start, _ := task.LoadFS(folder(minimal))
	d, err := task.OpenDraft(dir, start, made{Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := d.Do(t.Context(), "b", nil); err == nil || !strings.Contains(err.Error(), "next saved step is a") {
		t.Errorf("steps in another order: %v", err)
	}
	if _, _, err := build(t.Context(), dir, 1, -1); err == nil || !strings.Contains(err.Error(), "another program") {
		t.Errorf("two drafts at once: %v", err)
	}
	if err := d.Close(); err != nil {
		t.Fatal(err)
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if ran, restarted, err := build(cancelled, dir, 2, -1); ran != 1 || !restarted || !errors.Is(err, context.Canceled) {
		t.Errorf("another seed, interrupted: ran %d steps, restarted %v: %v", ran, restarted, err)
	}
	if ran, _, err := build(t.Context(), dir, 2, -1); ran != 4 || err != nil {
		t.Errorf("after an interrupted step, ran %d: %v", ran, err)
	}
	if _, _, err := build(t.Context(), dir, 2, -1); err == nil || !strings.Contains(err.Error(), "exists") {
		t.Errorf("over a finished task: %v", err)
	}
}

func TestDraftRedoesOnlyWhatAChangeAffects(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "task")
	run := func(seed int) string {
		start, _ := task.LoadFS(folder(minimal))
		d, err := task.OpenDraft(dir, start, made{Seed: seed})
		if err != nil {
			t.Fatal(err)
		}
		defer d.Close()
		var ran []string
		do := func(name string, ignore func(*task.Task, *made), change func()) {
			_, err := d.DoIgnoring(t.Context(), name, ignore, func(context.Context) (string, error) {
				ran = append(ran, name)
				change()
				return "", nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		noSeed := func(_ *task.Task, p *made) { p.Seed = 0 }
		do("first", noSeed, func() { d.Labels = []task.Label{task.Guard} })
		do("seeded", nil, func() { d.Report = fmt.Sprint(seed / 10); d.Note(fmt.Sprint("seed", seed)) })
		do("last", noSeed, func() { d.Provenance.Steps = []string{d.Report}; d.Note("last") })
		return fmt.Sprint(ran, d.Labels, d.Provenance, d.Notes())
	}
	got := []string{run(1), run(2), run(12), run(12)}
	want := []string{
		"[first seeded last] [guard] {1 [0]} [seed1 last]",
		"[seeded] [guard] {2 [0]} [seed2 last]", // it came to the same, so the last step stands
		"[seeded last] [guard] {12 [1]} [seed12 last]",
		"[] [guard] {12 [1]} [seed12 last]",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
