package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"testpatch": main}) }

func TestServesOverStdio(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../agent/testdata/task/src")); err != nil {
		t.Fatal(err)
	}
	server := exec.Command("testpatch", "-sandbox", "none", "-feedback", "build", "-dir", dir, "../agent/testdata/task")
	server.Stderr = t.Output()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	if err != nil {
		t.Fatal(err)
	}
	arguments := map[string]string{}
	call := func(want ...string) {
		t.Helper()
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "test_patch", Arguments: arguments})
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range want {
			if got := result.Content[0].(*mcp.TextContent).Text; !strings.Contains(got, s) {
				t.Errorf("no %q in:\n%s", s, got)
			}
		}
	}
	call("build: passed", "not run: tests, poc")
	if err := os.WriteFile(filepath.Join(dir, "square.c"), []byte("#error half done\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	call("build: failed", "half done")
	arguments["diff"] = "--- a/square.c\n+++ b/square.c\n@@ -1,2 +1,3 @@\n #include <stdio.h>\n+#error given\n #include <stdlib.h>\n"
	call("build: failed", "given")
	arguments["file"] = "fix.diff"
	call("takes one argument", `"file"`)
	if err := session.Close(); err != nil {
		t.Errorf("the server did not end cleanly with its input: %v", err)
	}
}

func TestTheGuidesPythonLoop(t *testing.T) {
	testenv.Need(t, "python3")
	box, err := harness.Local{}.Open(t.Context(), harness.Spec{})
	if err != nil {
		testenv.Missing(t, "user namespaces")
	}
	box.Close()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	page, err := os.ReadFile("../../docs/guide-agent-loop.md")
	blocks := regexp.MustCompile("(?s)```python\n(.*?)```\n\n```text\n(.*?)```").FindSubmatch(page)
	if blocks == nil {
		t.Fatal("found no block of Python and its output:", err)
	}
	program, want := string(blocks[1]), string(blocks[2])
	if n := strings.Count(program, "\n"); n > 20 {
		t.Errorf("the loop has %d lines", n)
	}
	setup, err := os.ReadFile("../../docs/guides/agent-loop.sh")
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-ec", `(eval "$1"); python3 -c "$2"`, "sh", string(setup), program)
	cmd.Dir, cmd.Stderr = t.TempDir(), t.Output()
	if got, err := cmd.Output(); err != nil || string(got) != want {
		t.Errorf("%v; got:\n%swant:\n%s", err, got, want)
	}
}
