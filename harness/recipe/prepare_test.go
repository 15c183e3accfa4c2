package recipe_test

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/recipe"
)

func TestWhatAProjectFetchesBecomesPrepare(t *testing.T) {
	need(t, "git", "curl")
	dir := t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `commit() { git -c user.name=a -c user.email=a@b.test commit -qm x; }
git init -q dep; cd dep
echo 'int pinned;' >dep.h; git add .; commit; git tag v1
echo '#error too new' >dep.h; git add .; commit; git update-server-info
cd ..; echo 'int added;' >added.h; git init -q words; cd words
printf '[submodule "s"]\npath = sub\nurl = %s/dep/.git\n' "$0" >.gitmodules
printf %s "$1" >words_fuzzer.c; git add .
git update-index --add --cacheinfo 160000,$(git -C ../dep rev-parse v1),sub; commit`, server.URL,
		"#include \"sub/dep.h\"\n#include \"../other/dep.h\"\n#include \"../added.h\"\n"+
			"int LLVMFuzzerTestOneInput(const char *d, long n) { return pinned + added; }\n")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	project, err := recipe.Open(t.Context(), filepath.Join(dir, "words"))
	if err != nil {
		t.Fatal(err)
	}
	project.Target, project.OSSFuzz = "words_fuzzer", files{
		"Dockerfile": strings.ReplaceAll(`ARG TAG=v1
RUN git clone --recursive URL/words.git
RUN git clone URL/dep/.git /src/other && cd other && git checkout $TAG
RUN git clone URL/words-corpus
ADD URL/added.h $SRC/
COPY build.sh $SRC/
WORKDIR words`, "URL", server.URL),
		"build.sh": "$CC $CFLAGS words_fuzzer.c $LIB_FUZZING_ENGINE -o $OUT/words_fuzzer",
	}.fs()

	_, err = recipe.Make(t.Context(), project, recipe.Options{SkipTests: true})
	if err == nil {
		t.Fatal("it builds with nothing fetched")
	}
	wantText(t, err.Error(), "with -prepare", "the submodule sub is not checked out", "also clones")

	result, made := write(t, project, recipe.Options{
		SkipTests: true, Harness: harness.Options{Sandbox: harness.Local{AllowPrepare: true}},
	})
	if text := result.String(); strings.Count(text, "also clones") != 1 || strings.Contains(text, "submodule") {
		t.Errorf("only the corpus should be missing:\n%s", text)
	}
	server.Close()
	builder, err := harness.NewBuilder(t.Context(), made.Recipe, harness.Options{})
	if err == nil {
		_, err = builder.Prepare(t.Context(), harness.Source{Tree: project.Tree, Overlay: made.Overlay})
	}
	if err != nil {
		t.Errorf("what was fetched does not serve the written recipe: %v", err)
	}
}

func TestAMissingModuleIsNamed(t *testing.T) {
	project := recipe.Project{Name: "words", Tree: files{
		"go.mod":  "module words\ngo 1.21\nrequire example.test/dep v1.0.0\n",
		"fuzz.go": "package words\nimport _ \"example.test/dep\"\nfunc Fuzz(data []byte) int { return 0 }\n",
	}.fs(), OSSFuzz: files{"project.yaml": "language: go", "build.sh": "compile_go_fuzzer words Fuzz fuzz"}.fs()}
	_, err := recipe.Make(t.Context(), project, recipe.Options{SkipTests: true})
	if err == nil {
		t.Fatal("it builds without the module")
	}
	wantText(t, err.Error(), "example.test/dep", "with -prepare, to run:\n  go mod download")
}
