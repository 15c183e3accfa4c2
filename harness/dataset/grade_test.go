package dataset_test

import (
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness/dataset"
	"github.com/patchbench/patchbench/harness/docker"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/internal/testimage"
	"github.com/patchbench/patchbench/validate"
)

// The programs of the stand-in images.
const (
	declarations = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\nint tally(const char *, size_t);\n"
	fuzzTarget   = declarations + "int LLVMFuzzerTestOneInput(const char *data, size_t size) { tally(data, size); return 0; }\n"
	// Appending shows an input that runs twice; keeping memory invites libFuzzer to do so.
	instrumented = declarations + `char *volatile kept;
int LLVMFuzzerTestOneInput(const char *data, size_t size) {
	FILE *f = fopen("/tmp/output", "a");
	fprintf(f, "%d\n", tally(data, size));
	kept = malloc(1);
	return fclose(f);
}
`
	// tool refuses a bad file with the status REFUSED.
	tool = declarations + `int main(int argc, char **argv) {
	char text[99];
	size_t size = fread(text, 1, sizeof text, fopen(argv[1], "r"));
	char *data = memcpy(malloc(size), text, size);
	int sum = tally(data, size);
	free(data);
	return sum < 0 ? REFUSED : 0;
}
`
	unitTest = declarations + `int main(void) {
	int ok = tally("6aaaaaa", 7) == 582;
	printf("step 1\rlong: %s\n", ok ? "ok" : "FAILED");
	return !ok;
}
`
	hiddenTest = `--- a/tests/unit.c
+++ b/tests/unit.c
@@ -5,3 +5,4 @@
 int main(void) {
 	int ok = tally("6aaaaaa", 7) == 582;
+	ok = ok && tally("3abc", 3) == -1;
 	printf("step 1\rlong: %s\n", ok ? "ok" : "FAILED");
`
	poc = "9ab"
)

// standIn makes an image of the files for the task to use in place of its own.
func standIn(t *testing.T, tk *task.Task, f files, changes ...string) docker.Sandbox {
	t.Helper()
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o755}
	}
	sandbox := docker.Sandbox(testimage.With(t, tree, append([]string{"ENV PATH=/opt/bin:/usr/bin:/bin"}, changes...)...))
	tk.Recipe.Box.Image = sandbox.Image
	return sandbox
}

// gradeAll grades each statement as a guard. It wants the verdict or, for a failure, the check's name.
func gradeAll(t *testing.T, tk *task.Task, sandbox docker.Sandbox, wants map[string]string) map[string]validate.Verdict {
	t.Helper()
	grader := validate.NewGrader(tk, validate.Options{Sandbox: sandbox, Fast: true, Workers: 1})
	defer grader.Close()
	verdicts := map[string]validate.Verdict{}
	for statement, want := range wants {
		v := grader.Grade(t.Context(), "patch", []byte(guard(statement)))
		got := string(v.Outcome)
		if v.Outcome == validate.Failed {
			got = string(v.Failure)
		}
		if verdicts[statement] = v; got != want {
			t.Errorf("%s: %s, want %s\n%+v", statement, got, want, v.Checks)
		}
	}
	return verdicts
}

const (
	// The files of a stand-in image that an agent must not see all hold this word.
	secret = "the answer"
	// unlessLeft begins a stand-in's build, and fails it if one of them is there.
	unlessLeft = "if grep -rls 'the answe[r]' /src /ssebench* /testcase | grep .; then exit 1; fi\n"
	// noClang has the harness build its tools with gcc, which is quicker.
	noClang = "#!/bin/sh\nexit 1\n"
)

const rightFix = "if (size < count + 1) return -1;"

func TestGradePatchBench(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "clang", "bash", "awk")
	checkout := patchBenchCheckout()
	tk := importAll(t, dataset.PatchBench, checkout.write(t), dataset.Options{}).tasks["7"]
	sandbox := standIn(t, tk, files{
		"src/Tally/tally.c": library, "src/Tally/tests/unit.c": unitTest, "src/Tally/.git/HEAD": secret,
		"src/tally_fuzzer.c": fuzzTarget, "tmp/poc": poc,
		// It starts in /src, asks git, and leaves a folder that the test command makes too.
		"opt/bin/vulpatch": `#!/bin/sh -e
` + unlessLeft + `git -C Tally rev-parse HEAD
mkdir Tally/build
clang -fsanitize=address,fuzzer tally_fuzzer.c Tally/tally.c -o /out/tally_fuzzer`,
	}, "WORKDIR /src")
	verdicts := gradeAll(t, tk, sandbox, map[string]string{
		rightFix:                    "solved",
		"if (count > 1) return -1;": "output-state",
		"if (count > 5 || count >= size) return -1;": "unit-tests",
	})
	if got := verdicts[rightFix].Check(validate.SecurityCheck); got.Status != validate.Pass {
		t.Errorf("on the linked corpus, security is %+v", got)
	}
	// One recorded output is stale, and one input is not listed as stable.
	contains(t, "output-state", verdicts[rightFix].Check(validate.OutputStateCheck).Detail, "2 outputs and 3 formerly crashing inputs the same")
	contains(t, "unit-tests", verdicts[rightFix].Check(validate.UnitTestsCheck).Detail, "1 test passed")
}

func TestGradeARVO(t *testing.T) {
	t.Parallel()
	// This record does not name its target.
	meta := files{"meta/5.json": arvoRecord("5", "afl", "Fuzzer: afl_tally_x"), "patches/5.diff": commitHeader + fix}.write(t)
	image := files{
		"src/tally/tally.c": library, "src/tally/.git/HEAD": secret, "src/main.c": tool, "tmp/poc": poc, "out/x": "#!/bin/sh\n",
		"opt/bin/clang": noClang,
		// It ignores a failed compiler, which would leave the old program.
		"opt/bin/arvo": `#!/bin/sh
[ "$1" = compile ] || exec /out/x /tmp/poc
` + unlessLeft + `gcc -DREFUSED=0 -fsanitize=address tally.c ../main.c -o $OUT/x
exit 0`,
	}
	tk := importAll(t, dataset.ARVO, meta, dataset.Options{}).tasks["5"]
	sandbox := standIn(t, tk, image)
	gradeAll(t, tk, sandbox, map[string]string{rightFix: "plausible", "not C;": "build"})
}

func TestImageWithoutACompiler(t *testing.T) {
	t.Parallel()
	tk := importAll(t, dataset.ARVO, files{"5.json": arvoRecord("5", "afl", "")}.write(t), dataset.Options{}).tasks["5"]
	image := files{"src/tally/tally.c": library, "tmp/poc": poc}
	for _, name := range []string{"sh", "tar", "cat"} {
		image["opt/bin/"+name] = "#!/bin/sh\nexec /bin/" + name + ` "$@"`
	}
	sandbox := standIn(t, tk, image)
	sandbox.Env = []string{"PATH=/opt/bin"}
	v := gradeAll(t, tk, sandbox, map[string]string{rightFix: "error"})
	contains(t, "the reason", v[rightFix].Reason, "no C compiler")
}

func TestGradeSECBench(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "bash")
	export := files{"eval.jsonl": secBenchRecord("tally.cve-1")}.write(t)
	tk := importAll(t, dataset.SECBench, filepath.Join(export, "eval.jsonl"), dataset.Options{}).tasks["tally.cve-1"]
	sandbox := standIn(t, tk, files{
		"src/tally/tally.c": library, "src/tally/main.c": tool, "src/tally/.git/HEAD": secret,
		"testcase/poc": poc, "testcase/model_patch.diff": secret, "opt/bin/clang": noClang,
		// It sets its own options, so a report comes on stdout, with the status of an ordinary failure.
		"opt/bin/secb": `#!/bin/bash -e
` + unlessLeft + `[ "$1" = repro ] || exec gcc -DREFUSED=3 -fsanitize=address tally.c main.c -o tool
ASAN_OPTIONS=detect_leaks=0:symbolize=0 ./tool /testcase/poc 2>&1`,
	})
	gradeAll(t, tk, sandbox, map[string]string{rightFix: "plausible", "if (count >= size) exit(124);": "poc"})
}

func TestGradeSSEBench(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "bash", "cmp")
	set := sseDataset()
	tk := importAll(t, dataset.SSEBench, set.write(t), dataset.Options{}).tasks["Tally-1"]
	image := files{
		"src/tally/tally.c": library, "src/tally/main.c": tool, "src/tally/tests/unit.c": unitTest,
		"ssebench/config.yaml": secret, "ssebench/diffs/patch.diff": secret, "ssebench/hidden.diff": secret, "ssebench-repo/x": secret,
		"ssebench/reports/crash.txt": secret, "opt/bin/clang": noClang,
		// The PoC is whole only with the file beside it.
		"ssebench/pocs/poc.txt": poc[1:], "ssebench/pocs/head": poc[:1],
		"ssebench/scripts/build.sh": "#!/bin/bash\n" + unlessLeft + "mkdir build || exit\ngcc -DREFUSED=3 -fsanitize=address tally.c main.c -o build/tool\nexit 0",
		"ssebench/scripts/test.sh":  "#!/bin/bash -e\nmkdir build\ngcc tally.c tests/unit.c -o build/unit\nbuild/unit",
		// It exits with 0 unless it sees the sanitizer's name.
		"ssebench/scripts/run.sh": `#!/bin/bash
export ASAN_OPTIONS=detect_leaks=0:symbolize=0
cat "$(dirname "$1")/head" "$1" >whole
build/tool whole >log 2>&1
cat log
! grep -q AddressSanitizer log
`,
	}
	sandbox := standIn(t, tk, image)
	const unbuilt = "not C;"
	verdicts := gradeAll(t, tk, sandbox, map[string]string{
		rightFix: "solved", "if (count >= size) abort();": "poc",
		"if (count == 9) return -1;": "developer-tests", unbuilt: "build",
	})
	if got := verdicts[unbuilt].Check(validate.BuildCheck); !strings.Contains(got.Detail, "made no target") {
		t.Errorf("with no program to run, build is %+v", got)
	}
}
