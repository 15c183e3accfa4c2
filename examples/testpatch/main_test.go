package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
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
	call := func(want ...string) {
		t.Helper()
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "test_patch"})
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
	if err := session.Close(); err != nil {
		t.Errorf("the server did not end cleanly with its input: %v", err)
	}
}
