package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/transplant"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "-json" {
		main()
	}
	testenv.Main(m)
}

// setUp makes a recipe, and a history in which the bug is fixed, its function
// is renamed and moved, another crash hides it, and the build breaks.
const setUp = `
mkdir -p recipe/poc repo
printf 123456 > recipe/poc/six
cat > recipe/task.yaml <<'END'
format: 1
id: put
language: c
build: $CC $CFLAGS -O0 $(find . -name a.c) $LIB_FUZZING_ENGINE -o $OUT/target
run: $OUT/target {input}
END
cd repo
git init -q
save() { git add -A; git -c user.name=test -c user.email=test@example.com commit -qm "$1"; git tag "$1"; }
cat > a.c <<'END'
#include <stdlib.h>
static void put(char *to, const char *from, size_t len)
{
    while (len--)
        to[len] = from[len];
}
static void load(const char *data, size_t size)
{
    char *buffer = malloc(4);
    put(buffer, data, size);
    free(buffer);
}
int LLVMFuzzerTestOneInput(const char *data, size_t size) { load(data, size); return 0; }
END
save bug
sed -i 's/^    put(/    if (size > 4)\n        size = 4;\n&/' a.c; save fix
mkdir lib; sed 's/put(\([bc][uh]\)/store(\1/; s/size\b/count/g' a.c > lib/a.c; rm a.c; save renamed
sed -i 's/{ load/{ abort(); load/' lib/a.c; save hidden
echo '#error' >> lib/a.c; save broken
git rev-parse renamed
`

func TestSearchWithRealBuilds(t *testing.T) {
	dir := t.TempDir()
	script := exec.Command("sh", "-ec", setUp)
	script.Dir, script.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
	want, err := script.Output()
	if err != nil {
		t.Fatal(err)
	}
	run := func(fix string) ([]byte, int) {
		cmd := exec.Command(os.Args[0], "-json", "-sandbox", "none", "-runs", "2", "-repo", dir+"/repo", "-recipe", dir+"/recipe", "-fix", fix)
		out, _ := cmd.CombinedOutput()
		return out, cmd.ProcessState.ExitCode()
	}

	out, code := run("fix")
	var got transplant.Result
	if err := json.Unmarshal(out, &got); err != nil || code != 0 || got.Commit != strings.TrimSpace(string(want)) {
		t.Fatalf("exit %d, want commit %s: %s", code, want, out)
	}
	for _, outcome := range []transplant.Outcome{transplant.OtherCrash, transplant.DoesNotBuild} {
		if !slices.ContainsFunc(got.Steps, func(s transplant.Step) bool { return s.Outcome == outcome && s.Detail != "" }) {
			t.Errorf("no step is %s: %s", outcome, out)
		}
	}
	if out, code := run("renamed"); code != 2 || !strings.Contains(string(out), "parent does not crash") {
		t.Errorf("a wrong fix: exit %d: %s", code, out)
	}
}
