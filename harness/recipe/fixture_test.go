package recipe_test

import (
	"io/fs"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/recipe"
	"github.com/patchbench/patchbench/harness/task"
)

// files maps names to text. A script is executable.
type files map[string]string

func (f files) with(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

func (f files) fs() fs.FS {
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
		if strings.HasPrefix(text, "#!") {
			tree[name].Mode = 0o755
		}
	}
	return tree
}

// wordsSource reads past the end of an input that ends in a backslash.
const wordsSource = `#include "words.h"
int count_words(const char *p, size_t n) {
	int words = 1;
	for (size_t i = 0; i < n; i++) {
		if (p[i] == '\\') i++;
		words += p[i] == ' ';
	}
	return words;
}
int count_bytes(const char *p, size_t n) { return p ? n : 0; }
`

var words = files{
	"src/words.c": wordsSource,
	"src/words.h": "#include <stddef.h>\n#ifdef __cplusplus\nextern \"C\"\n#endif\n" +
		"int count_words(const char *, size_t), count_bytes(const char *, size_t);\n",
	"tests/test_words.c":    "#include \"../src/words.h\"\nint main(void) { return count_words(\"a b\", 3) != 2; }\n",
	"tests/data/two.txt":    "two words",
	"tests/data/broken.txt": `another bug\`,
	"tests/crashes/old.txt": "gives a bug away",
}

func cTarget(function string) string {
	return "#include \"words.h\"\nint LLVMFuzzerTestOneInput(const char *d, size_t n) { " + function + "(d, n); return 0; }\n"
}

var wordsPoC = []harness.Input{{Name: "crash-1", Data: []byte(`a\`)}}

func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
}

// write makes a recipe, and reads it back from its folder.
func write(t *testing.T, p recipe.Project, opts recipe.Options) (*recipe.Result, *task.Task) {
	t.Helper()
	result, err := recipe.Make(t.Context(), p, opts)
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "recipe")
	if err := result.Write(dir); err != nil {
		t.Fatal(err)
	}
	loaded, err := task.LoadRecipe(dir)
	if err != nil {
		t.Fatal(err)
	}
	return result, loaded
}

func build(t *testing.T, made *task.Task, tree files, sandbox harness.Sandbox) *harness.Target {
	t.Helper()
	builder, err := harness.NewBuilder(t.Context(), made.Recipe, harness.Options{Sandbox: sandbox})
	if err != nil {
		t.Fatal(err)
	}
	built, err := builder.Build(t.Context(), harness.Source{Tree: tree.fs(), Overlay: made.Overlay}, harness.ForReplay)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = built.Close() })
	return built
}

func run(t *testing.T, built *harness.Target, input string) harness.Result {
	t.Helper()
	r, err := harness.RunOne(t.Context(), built, harness.Input{Name: "input", Data: []byte(input)})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func sh(t *testing.T, built *harness.Target, script string) string {
	t.Helper()
	out, err := built.Exec(t.Context(), harness.Job{Script: script})
	if err != nil || !out.OK() {
		t.Fatalf("%s: %v, %v: %s", script, err, out.Exit, out.Tail())
	}
	return strings.TrimSpace(string(out.Stdout))
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}

func seedTexts(result *recipe.Result) string {
	var texts []string
	for _, seed := range result.Task.Benign {
		texts = append(texts, string(seed.Data))
	}
	return strings.Join(texts, "|")
}
