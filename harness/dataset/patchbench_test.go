package dataset_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness/dataset"
)

func patchBenchRecord(project, engine, command string) string {
	return `{"project": "` + project + `", "fuzzer": "` + engine + `", "command": "` + command + `", "sanitizer_type": "asan", "CWE_ID": ["125"],
"sanitizer_report": "#0 in tally /src/Tally/tally.c:7", "patch": ` + quoted(fix) + "}"
}

func patchBenchCheckout() files {
	const command = "/out/tally_fuzzer /tmp/poc"
	return files{
		"data/metadata.json": `{"7": ` + patchBenchRecord("tally", "libfuzzer", command) + `, "8": ` + patchBenchRecord("Online", "aflpp", command) +
			`, "9": ` + patchBenchRecord("tally", "afl", command) + `, "10": ` + patchBenchRecord("tally", "afl", "/out/$(x) /tmp/poc") +
			`, "11": [], "12": ` + patchBenchRecord("tally", "afl", command) + "}",
		"data/fuzz_targets.csv": "\uFEFFid,project_name,src_path,org_path\r\n7,tally,/src/tally_fuzzer.c,/out/tally_fuzzer,,\r\n" +
			"8,Online,/src/Online/f.c,/out/other, /tmp/o ,a \"note\"\r\n12,tally\r\n",
		"data/instrumented_targets/7/a.c": instrumented, "data/instrumented_targets/7/b.c": "unused", "data/instrumented_targets/7/.DS_Store": "",
		"data/instrumented_targets/8/f.c": "8", "data/instrumented_targets/12/f.c": "12",
		"data/unittest.json":     `{"7": {"unittest_sec": {"pass": ["long"], "total": 1}}, "9": {"unittest_sec": {"pass": [], "total": null}}}`,
		"data/corpus_valid.json": `{"7": ["one", "two.bin", "stale"], "8": ["a"]}`,
		"data/corpus/7/C1/poc":   poc, "data/corpus/7/C1/other.bin": "5ab",
		"data/corpus/7/C2/one": "1a", "data/corpus/7/C2/two.bin": "2ab", "data/corpus/7/C2/stale": "0", "data/corpus/7/C2/unlisted": "1b",
		"data/corpus_outputs/7/one.output": "97\n", "data/corpus_outputs/7/two.bin.output": "195\n",
		"data/corpus_outputs/7/stale.output": "1\n", "data/corpus_outputs/7/unlisted.output": "98\n",
		"data/corpus/8/C2/a": "", "data/corpus_outputs/8/a.output": "",
		"patchbench/config/projects.py": `# "tables"
unittest_commands = {
    "tally": "cd \\$GIT_DIR && mkdir build && \
        gcc tally.c tests/unit.c -o \\\"build/a test\\\" || exit\n\
  'build/a test'",  # once only
    # "online": "true",
    "online": "apt-get install -y x && ctest",
}
_runner = r"Test +#\d+: (?P<name>\S+)(?P<status>.*)"
unittest_patterns = {"online": _runner, "tally": [r"[\r\n](?P<name>long): (?P<status>\w+)", r"(?P<name>x)=(?P<status>y)",]}
`,
	}
}

func TestPatchBench(t *testing.T) {
	dir := patchBenchCheckout().write(t)
	got := importAll(t, dataset.PatchBench, filepath.Join(dir, "data"), dataset.Options{})
	got.expect(t, 3, map[string]string{"10": "command", "11": "array", "12": "fuzz_targets.csv"})
	full, online := got.tasks["7"], got.tasks["8"]
	outputs, err := fs.Glob(full.Outputs, "*")
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"b4drequest/vulpatch:7-vul", "/src/Tally", "/tmp/output", "", "/out/other {input}", "/tmp/o", "", "one.output stale.output two.bin.output"}
	if diff := cmp.Diff(want, []string{
		full.Recipe.Box.Image, full.Recipe.Box.Source, full.OutputState.Output, got.notes["7"],
		online.OutputState.Run, online.OutputState.Output, online.Recipe.Test, strings.Join(outputs, " "),
	}); diff != "" {
		t.Error(diff)
	}
	for link, target := range map[string]string{"7/private/crashing": "corpus/7/C1", "7/private/benign": "corpus/7/C2", "8/private/outputs": "corpus_outputs/8"} {
		if got, err := os.Readlink(filepath.Join(got.dir, link)); got != filepath.Join(dir, "data", target) {
			t.Errorf("%s links to %q (%v)", link, got, err)
		}
	}
	contains(t, "the notes", got.notes["8"], "needs the network (apt-get)", "no crashing inputs")
	contains(t, "the notes", got.notes["9"], "none passes", "no benign inputs", "no output state")

	online = importAll(t, dataset.PatchBench, dir, dataset.Options{KeepOnlineTests: true}).tasks["8"]
	contains(t, "the kept tests", online.TestFormat+"; "+online.Recipe.Test, "ctest;", "apt-get() { :; }", "install -y x && ctest")
}

// The prompt shows the test command, and an agent that ran it could be left with the tree of its last build.
func TestTestsThatReplaceTheTreeNeedRoot(t *testing.T) {
	tk := importAll(t, dataset.PatchBench, patchBenchCheckout().write(t), dataset.Options{}).tasks["7"]
	before, _, _ := strings.Cut(tk.Recipe.Test, "tree=")
	out, err := exec.Command("sh", "-c", "id() { echo 1000; }\n"+before).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "only as root") {
		t.Errorf("%v: %s", err, out)
	}
}
