package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testenv"
)

func TestMain(m *testing.M) {
	if os.Getenv("RUN_OFFSTACK") != "" {
		main()
	}
	testenv.Main(m)
}

func offstackProgram(t *testing.T, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	var out, errOut strings.Builder
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "RUN_OFFSTACK=1"), &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	if strings.Contains(errOut.String(), harness.ErrUnavailable.Error()) {
		testenv.Missing(t, "user namespaces")
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// withDeadCode copies a task, and adds a function that nothing calls and a change
// to it. Unless keepFix is set, that change is the whole fix.
func withDeadCode(t *testing.T, task, file, code string, keepFix bool) string {
	t.Helper()
	dir := t.TempDir()
	reference := filepath.Join(dir, "private/reference.diff")
	err := os.CopyFS(dir, os.DirFS(task))
	var fix []byte
	if err == nil && keepFix {
		fix, err = os.ReadFile(reference)
	}
	fix = append(fix, "--- a/"+file+"\n+++ b/"+file+"\n@@ -1 +1 @@\n-"+code+"\n+"+strings.Replace(code, "1", "2", 1)+"\n"...)
	err = errors.Join(err, os.WriteFile(filepath.Join(dir, "src", file), []byte(code+"\n"), 0o644), os.WriteFile(reference, fix, 0o644))
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

const (
	cTask = "../quickstart/task"
	tasks = "../../validate/testdata/tasks/"
	deadC = "int dead(void) { return 1; }"
)

func TestEachLanguage(t *testing.T) {
	type answer struct {
		Rho        *float64 `json:"rho"`
		OnStack    bool     `json:"on_stack"`
		Keep       bool     `json:"keep"`
		CrashStack []string `json:"crash_stack"`
		SiteStack  []string `json:"site_stack"`
	}
	for _, c := range []struct {
		needs, task, file, dead string
		rho                     float64
		crash, site             string
	}{
		{"gcc", cTask, "lib/dead.c", deadC, 0,
			"write_track write_queue playlist_write", "unqueue playlist_remove run_command playlist_parse"},
		{"g++ make", tasks + "cpp", "lib/dead.cc", deadC, 0,
			"settings::PrintView settings::Store::Print", "settings::Store::Unset settings::RunLine settings::RunScript"},
		{"go", tasks + "go", "dead.go", "package table; func dead() int { return 1 }", 0,
			"table.Table.before table.Table.ordered table.Table.Render", "table.Table.Drop table.Table.run table.Parse"},
		{"cargo", tasks + "rust", "src/dead.rs", "fn dead() -> u8 { 1 }", 0.2,
			"phrasebook::book::Book::get phrasebook::decode::expand phrasebook::decode::decode",
			"phrasebook::book::Book::trim phrasebook::decode::trim phrasebook::decode::decode"},
	} {
		t.Run(filepath.Ext(c.file)[1:], func(t *testing.T) {
			testenv.Need(t, strings.Fields("gdb "+c.needs)...)
			stdout, stderr, code := offstackProgram(t, "-json", withDeadCode(t, c.task, c.file, c.dead, true))
			var got answer
			if err := json.Unmarshal([]byte(stdout), &got); err != nil || code != 0 {
				t.Fatalf("exit %d, %v: %s%s", code, err, stdout, stderr)
			}
			want := answer{&c.rho, false, true, strings.Fields(c.crash), strings.Fields(c.site)}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestNeverReached(t *testing.T) {
	testenv.Need(t, "gdb")
	dir := withDeadCode(t, cTask, "lib/dead.c", deadC, false)
	if stdout, stderr, code := offstackProgram(t, dir); code != 1 || !strings.Contains(stdout, "site: dead (lib/dead.c:1): never reached") {
		t.Errorf("exit %d: %s%s", code, stdout, stderr)
	}
}

func TestCouldNotTell(t *testing.T) {
	noFix := withDeadCode(t, cTask, "lib/dead.c", deadC, false)
	if err := os.RemoveAll(filepath.Join(noFix, "private")); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]string{noFix: "private/reference.diff", t.TempDir(): "task.yaml"} {
		if stdout, stderr, code := offstackProgram(t, "-json", dir); code != 2 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("exit %d: %s%s; want 2 and %q", code, stdout, stderr, want)
		}
	}
}
