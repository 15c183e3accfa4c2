package task_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
)

const minimal = `format: 1
id: 10084
language: c
build: $CC $CFLAGS *.c $LIB_FUZZING_ENGINE -o $OUT/target
run: $OUT/target {input}
`

func folder(settings string) fstest.MapFS {
	return fstest.MapFS{
		"task.yaml":     {Data: []byte(settings)},
		"src/a.c":       {Data: []byte("int a;\n")},
		"poc/crash.txt": {Data: []byte("boom")},
		"poc/.DS_Store": {},
	}
}

func ExampleLoadFS() {
	_, err := task.LoadFS(folder(minimal + "test_fromat: tap\n"))
	fmt.Println(err)
	// Output: task.yaml: line 6: unknown key "test_fromat"; did you mean "test_format"?
}

func TestBrokenSettingsNameTheCause(t *testing.T) {
	for settings, want := range map[string]string{
		"":                                   "it is empty",
		"just words":                         "line 1: want keys and values",
		"format: 2\nnovelty: 1\n":            `line 1: format "2" is not known`,
		minimal[len("format: 1\n"):]:         `"format" is required`,
		minimal + "timeout: {biuld: 1m}\n":   `line 6: unknown key "biuld"; did you mean "build"?`,
		minimal + "timeout: {input: 10}\n":   "line 6: \"10\" is not a time limit",
		minimal + "timeout: {input: -1s}\n":  "is not a time limit",
		minimal + "timeout: 10s\n":           "line 6: timeout takes keys and values",
		minimal + "protect: lib/*\n":         "line 6: protect takes a list",
		minimal + "protect: ['lib/[']\n":     "line 6: protect:",
		minimal + "sanitizer: asan\n":        "line 6: sanitizer: \"asan\" is not one of address",
		minimal + "test_format: pytest\n":    "line 6: test_format",
		minimal + "test_format: regex\n":     "test_pattern",
		minimal + "image_pocs: [/tmp/poc]\n": "it needs an image",
		minimal + "image: x\nscrub: [/]\n":   "line 7: scrub",
		minimal + "id: again\n":              "already defined",
		minimal + "\ttest: make\n":           "indent with spaces",
		minimal + "---\n" + minimal:          "more than one YAML document",
		minimal + strings.Repeat("#", 1<<20): "limit of 1 MiB",

		strings.Replace(minimal, " {input}", "", 1): "line 5: run: it must hold {input}",
		strings.Replace(minimal, "build:", "#", 1):  "build: a command is required",
	} {
		if _, err := task.LoadFS(folder(settings)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q: got %v, want %q", settings, err, want)
		}
	}
}

func TestSettingsAsEditorsSaveThem(t *testing.T) {
	for _, settings := range []string{
		minimal, "\uFEFF" + minimal, strings.ReplaceAll(minimal, "\n", "\r\n"), "---\n" + minimal + "---\n",
		minimal + "output: stdout\ncrash: report\neditable:\ntimeout:\n",
	} {
		got, err := task.LoadFS(folder(settings))
		if err != nil {
			t.Fatalf("%q: %v", settings, err)
		}
		want := harness.Recipe{Language: "c", Build: "$CC $CFLAGS *.c $LIB_FUZZING_ENGINE -o $OUT/target", Run: "$OUT/target {input}", InputExtension: ".txt"}
		if diff := cmp.Diff(want, got.Recipe); diff != "" || got.ID != "10084" || len(got.PoCs) != 1 {
			t.Errorf("%q: id %q, %d PoCs, %s", settings, got.ID, len(got.PoCs), diff)
		}
	}
}

func TestIncompleteFolders(t *testing.T) {
	for want, damage := range map[string]func(fstest.MapFS){
		"not a task folder":         func(f fstest.MapFS) { delete(f, "task.yaml") },
		"no tree":                   func(f fstest.MapFS) { delete(f, "src/a.c") },
		"no PoC":                    func(f fstest.MapFS) { delete(f, "poc/crash.txt") },
		"no test command":           func(f fstest.MapFS) { f["private/developer-tests.diff"] = &fstest.MapFile{Data: []byte("x")} },
		"begin with pass- or fail-": func(f fstest.MapFS) { f["private/controls/good.diff"] = &fstest.MapFile{} },
		"not a commit's name": func(f fstest.MapFS) {
			f["private/fix-commits.txt"] = &fstest.MapFile{Data: []byte("\uFEFF4be1c07\r\nmain\r\n")}
		},
		"which is not there": func(f fstest.MapFS) {
			f["private/benign"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("gone")}
		},
	} {
		f := folder(minimal)
		damage(f)
		if _, err := task.LoadFS(f); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLinkedCorporaAreHiddenToo(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "task")
	corpus, err := filepath.EvalSymlinks(t.TempDir())
	err = errors.Join(err, os.CopyFS(dir, folder(minimal)), os.Mkdir(filepath.Join(dir, "private"), 0o777),
		os.WriteFile(filepath.Join(corpus, "a"), nil, 0o666), os.Symlink(corpus, filepath.Join(dir, task.BenignDir)))
	if err != nil {
		t.Fatal(err)
	}
	got, err := task.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{filepath.Join(dir, "private"), corpus}, got.Recipe.Box.Hide); diff != "" || len(got.Benign) != 1 {
		t.Errorf("%d benign inputs; hidden (-want +got):\n%s", len(got.Benign), diff)
	}
}
