package agent

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/docker"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/internal/testimage"
	"github.com/patchbench/patchbench/validate"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	vulnerable = `#include <stdlib.h>

static const int table[4] = {1, 2, 3, 4};

int lookup(int index)
{
    if (index < 0)
        return -1;
    if (index > 3) abort();
    return table[index];
}
`
	guard = "    if (index >= (int)(sizeof table / sizeof *table))\n        return -1;\n"

	mainSource = `#include <stdio.h>
int lookup(int index);
int main(int argc, char **argv) { return printf("%d\n", lookup(fgetc(fopen(argv[1], "r")) - '0')) < 0; }
`
	testScript = `#!/bin/sh
check() { printf $1 >$OUT/in; [ "$($OUT/target $OUT/in)" = "$2" ] && echo "ok - $3" || echo "not ok - $3"; }
check 0 1 first
check 3 4 last
check 1 9 known-failure
`
	hiddenTest = "check 8 -1 refuses-an-index-past-the-end\n"

	// fixCommand mends the bug in other words than the reference.
	fixCommand = `sed -i 's/abort();/return -1;/' lookup.c`
	fixID      = "c3acfb1b5d0e4a7799aa00112233445566778899"
)

var fixed = strings.Replace(vulnerable, "    if (index > 3) abort();\n", guard, 1)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func text(s string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(s), Mode: 0o644} }

func diffOf(name, before, after string) []byte {
	return must(patch.Diff([]patch.Change{{Path: name, Old: &patch.Blob{Data: []byte(before), Mode: 0o644}, New: &patch.Blob{Data: []byte(after), Mode: 0o644}}}))
}

// newTask returns a task that is quick to build, and its tree for the test to add to.
func newTask() (*task.Task, fstest.MapFS) {
	tree := fstest.MapFS{"lookup.c": text(vulnerable), "main.c": text(mainSource), "tests/run.sh": text(testScript)}
	return &task.Task{
		ID: "CVE-0000-1234", TestFormat: "tap", Tree: tree, Report: "lookup aborts on a large index",
		Recipe: harness.Recipe{
			Language: "c", Sanitizer: harness.NoSanitizer,
			Build: "$CC lookup.c main.c -o $OUT/target", Run: "$OUT/target {input}", Test: "sh tests/run.sh",
		},
		PoCs:           []harness.Input{{Name: "CVE-0000-1234.txt", Data: []byte("7 trigger\n")}},
		Reference:      append([]byte("From "+fixID+" Mon Sep 17 00:00:00 2001\nSubject: Check the index\n\n"), diffOf("lookup.c", vulnerable, fixed)...),
		DeveloperTests: diffOf("tests/run.sh", testScript, testScript+hiddenTest),
		Crashing:       []harness.Input{{Name: "hidden-crash", Data: []byte("9")}},
		Benign:         []harness.Input{{Name: "hidden-benign", Data: []byte("2")}},
	}, tree
}

var openLocal = sync.OnceValue(func() error {
	box, err := harness.Local{}.Open(context.Background(), harness.Spec{})
	if err != nil {
		return err
	}
	return box.Close()
})

func local(tb testing.TB, readOnly ...string) harness.Sandbox {
	tb.Helper()
	if err := openLocal(); errors.Is(err, harness.ErrUnavailable) {
		testenv.Missing(tb, "user namespaces")
	} else if err != nil {
		tb.Fatal(err)
	}
	return harness.Local{ReadOnly: readOnly}
}

// echoCheck passes every build, with the diff for its log.
func echoCheck(_ context.Context, diff []byte, _ Level) ([]Check, error) {
	return []Check{{Name: FeedbackBuild, Passed: true, Detail: string(diff)}}, nil
}

// inBothSandboxes runs a test in each sandbox, which also shows the given host folders.
func inBothSandboxes(t *testing.T, test func(*testing.T, harness.Sandbox), readOnly ...string) {
	t.Run("local", func(t *testing.T) { test(t, local(t, readOnly...)) })
	t.Run("docker", func(t *testing.T) {
		sandbox := docker.Sandbox(testimage.Sandbox(t))
		sandbox.ReadOnly = append(sandbox.ReadOnly, readOnly...)
		test(t, sandbox)
	})
}

// A syncLog is a log that a test may read while the agent writes.
type syncLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *syncLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *syncLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// run runs an agent and returns what it printed too.
func run(t *testing.T, tk *task.Task, a Agent, opts Options) (*Result, string) {
	t.Helper()
	if opts.Sandbox == nil {
		opts.Sandbox = local(t)
	}
	var log syncLog
	opts.Log = &log
	r, err := Run(t.Context(), tk, a, opts)
	if err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	return r, log.String()
}

func newGrader(t *testing.T, tk *task.Task, sandbox harness.Sandbox) *validate.Grader {
	g := validate.NewGrader(tk, validate.Options{Sandbox: sandbox})
	t.Cleanup(func() { g.Close() })
	return g
}

// applied returns the files that a patch leaves changed; a deleted one is "(deleted)".
func applied(t *testing.T, tree fs.FS, diff []byte) map[string]string {
	t.Helper()
	res, err := patch.Apply(tree, diff, patch.Options{})
	if err != nil {
		t.Fatalf("%v:\n%s", err, diff)
	}
	files := map[string]string{}
	for _, c := range res.Changes {
		files[c.Path] = "(deleted)"
		if c.New != nil {
			files[c.Path] = string(c.New.Data)
		}
	}
	return files
}

func wantAll(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, s := range want {
		if !strings.Contains(got, s) {
			t.Errorf("no %q in:\n%s", s, got)
		}
	}
}

func wantNone(t *testing.T, got string, unwanted ...string) {
	t.Helper()
	for _, s := range unwanted {
		if strings.Contains(got, s) {
			t.Errorf("%q is in:\n%s", s, got)
		}
	}
}
