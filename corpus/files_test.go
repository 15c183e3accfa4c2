package corpus_test

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/harness"
)

func tree(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, tree(files)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func zipped(t *testing.T, files map[string]string) string {
	t.Helper()
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	if err := w.AddFS(tree(files)); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return b.String()
}

func contents(tb testing.TB, in []harness.Input) (texts []string) {
	tb.Helper()
	for _, one := range in {
		data, err := one.Bytes()
		if err != nil {
			tb.Fatal(err)
		}
		texts = append(texts, string(data))
	}
	return texts
}

func read(t *testing.T, paths ...string) []string {
	t.Helper()
	found, err := corpus.Read(paths...)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Sorted(slices.Values(contents(t, found)))
}

func TestRead(t *testing.T) {
	archive := zipped(t, map[string]string{"d/a": "a", "b": "b", "__MACOSX/._b": "litter"})
	for name, files := range map[string]map[string]string{
		"AFL++": {
			"default/fuzzer_stats": "x", "default/plot_data": "x", "default/fuzz_bitmap": "x", "default/crashes/README.txt": "x",
			"default/queue/id:000000,orig:a": "a", "default/queue/.state/done": "x", "default/crashes/id:000000,sig:11": "b",
		},
		"AFL++ crashes": {"README.txt": "x", "id:000000,sig:11": "a", "id:000001,sig:06": "b"},
		"honggfuzz":     {"HONGGFUZZ.REPORT.TXT": "x", "1f.00000001.honggfuzz.cov": "a", "SIGSEGV.PC.1.fuzz": "b"},
		"go":            {"FuzzX/1": "go test fuzz v1\n[]byte(\"\\x61\")\n", "FuzzX/2": "\uFEFFgo test fuzz v1\r\nstring(\"b\")\r\n"},
		"OSS-Fuzz":      {"x_seed_corpus.zip": archive},
		"plain":         {"README.txt": "a", "queue/b": "b", ".DS_Store": "x"},
	} {
		if diff := cmp.Diff([]string{"a", "b"}, read(t, folder(t, files))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	dir := folder(t, map[string]string{"any.zip": archive})
	if got := read(t, filepath.Join(dir, "any.zip"), dir); !slices.Equal(got, []string{archive, "a", "b"}) {
		t.Errorf("a zip that is named must be opened, and one in a folder not: got %q", got)
	}
}

func TestReadNamesTheBadFile(t *testing.T) {
	dir := folder(t, map[string]string{"two": "go test fuzz v1\nstring(\"a\")\nint(1)\n", "cut.zip": "PK"})
	for name, want := range map[string]string{"two": "exactly one []byte", "cut.zip": "not a valid zip", "absent": "no such file"} {
		if _, err := corpus.Read(filepath.Join(dir, name)); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestAddLosesNothing(t *testing.T) {
	taken := corpus.Name([]byte("b"))
	dir := folder(t, map[string]string{"mine.txt": "a", taken: "edited"})
	if n, err := corpus.Add(dir, inputs("a", "b", "b", "")); n != 2 || err != nil {
		t.Errorf("added %d, %v; want 2", n, err)
	}
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			if _, err := corpus.Add(dir, inputs("b", "c", "d")); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if got, want := read(t, dir), []string{"", "a", "b", "c", "d", "edited"}; !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
	if files, _ := os.ReadDir(dir); len(files) != 6 {
		t.Errorf("files are left over: %v", files)
	}
}
