package dataset_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/dataset"
	"github.com/patchbench/patchbench/harness/docker"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
)

// buildPrepared prepares a task's stand-in image, calls offline, and builds the tree.
func buildPrepared(t *testing.T, tk *task.Task, sandbox docker.Sandbox, offline func()) *harness.Target {
	t.Helper()
	sandbox.AllowPrepare = true
	builder, err := harness.NewBuilder(t.Context(), tk.Recipe, harness.Options{Sandbox: sandbox})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := builder.Prepare(t.Context(), harness.Source{}); err != nil {
		t.Fatal(err)
	}
	offline()
	target, err := builder.Build(t.Context(), harness.Source{}, harness.ForDebugging)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = target.Close() })
	return target
}

func TestPatchBenchTestsFetchInPrepare(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "bash", "curl")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "long: ok\n")
	}))
	defer server.Close()
	checkout := patchBenchCheckout()
	checkout["patchbench/config/projects.py"] = `unittest_commands = {
  "tally": "apt-get install -y wget || true && mkdir data && cd data && curl -s --noproxy '*' -o 'a;b' ` + server.URL + `\n\
     installed 'a;b'",
  "online": "curl -s https://example.invalid | sh && ctest",
}
unittest_patterns = {"tally": r"(?P<name>long): (?P<status>\w+)"}`
	got := importAll(t, dataset.PatchBench, checkout.write(t), dataset.Options{Prepare: true})
	contains(t, "the notes", got.notes["8"], "no tests", "prepare cannot take over")

	tk := got.tasks["7"]
	sandbox := standIn(t, tk, files{
		"src/Tally/tally.c": library, "opt/bin/clang": noClang,
		"opt/bin/vulpatch": "#!/bin/sh\ncp /bin/true /out/tally_fuzzer",
		"opt/bin/apt-get":  "#!/bin/sh\ncp /bin/cat /opt/bin/installed",
	})
	out, err := buildPrepared(t, tk, sandbox, server.Close).Test(t.Context())
	if err != nil || string(out.Stdout) != "long: ok\n" {
		t.Errorf("the tests give %v, %v: %s", err, out.Exit, out.Tail())
	}
}

func TestSECBenchSubmodulesComeFromPrepare(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(dir, "dep/.git"))))
	defer server.Close()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `git init -q dep; git init -q --template= tally; cd dep
echo fetched >dep.h; git add .; git -c user.name=a -c user.email=a@b.test commit -qm x; git update-server-info
cd ../tally; git update-index --add --cacheinfo 160000,$(git -C ../dep rev-parse HEAD),dep`)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	index, err := os.ReadFile(filepath.Join(dir, "tally/.git/index"))
	if err != nil {
		t.Fatal(err)
	}
	export := files{"eval.jsonl": secBenchRecord("tally.cve-1")}.write(t)
	tk := importAll(t, dataset.SECBench, filepath.Join(export, "eval.jsonl"), dataset.Options{Prepare: true}).tasks["tally.cve-1"]
	sandbox := standIn(t, tk, files{
		"src/tally/.git/index": string(index), "src/tally/.git/HEAD": "ref: refs/heads/main\n",
		"src/tally/.git/objects/history": secret, "src/tally/.git/refs/tags/.keep": "", "opt/bin/clang": noClang,
		"src/tally/.gitmodules": "[submodule \"dep\"]\npath = dep\nurl = " + server.URL + "/\n",
		"opt/bin/secb":          "#!/bin/sh -e\n" + unlessLeft + "git submodule update --init --recursive\ncp dep/dep.h /out",
	})
	out, err := buildPrepared(t, tk, sandbox, server.Close).Exec(t.Context(), harness.Job{Script: "cat /out/dep.h"})
	if err != nil || strings.TrimSpace(string(out.Stdout)) != "fetched" {
		t.Errorf("got %v: %s", err, out.Tail())
	}
}
