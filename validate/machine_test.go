package validate_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/validate"
)

// The test starts itself again in a mount namespace, with a small disk of its own.
func TestAFullDiskIsNoVerdict(t *testing.T) {
	t.Parallel()
	cache := os.Getenv("TEST_SMALL_DISK_CACHE")
	if cache == "" {
		disk := t.TempDir()
		small := []string{"-rm", "sh", "-c", `mount -t tmpfs -o size=16m tmpfs "$0" && TMPDIR=$0 exec "$@"`, disk}
		if exec.Command("unshare", append(small, "true")...).Run() != nil {
			testenv.Missing(t, "unshare and user namespaces")
		}
		cmd := exec.Command("unshare", append(small, os.Args[0], "-test.run=^"+t.Name()+"$")...)
		cmd.Env = append(os.Environ(), "TEST_SMALL_DISK_CACHE="+t.TempDir())
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	tk := bare(letters)
	tk.Recipe.Test = "! grep -q 'return 5' letters.c || cat /dev/zero >fill 2>/dev/null"
	tk.TestFormat = "exit-code"
	grader := newGrader(t, tk, validate.Options{Sandbox: harness.None{}, CacheDir: cache, Fast: true})
	grade := func(edit []string) validate.Verdict { return grader.Grade(t.Context(), "p", letters.diff(fix, edit)) }
	replay := grade(inLetter(`if (digit == '1') return system("cat /dev/zero >fill");`))
	expect(t, replay, validate.Ungraded, validate.OutputStateCheck, validate.Errored, "the disk is full")
	expect(t, grade(inCount("return 5;")), validate.Ungraded, validate.UnitTestsCheck, validate.Errored, "out of disk space")
}

func TestATimeoutOfTheReferencesTestsIsNotKept(t *testing.T) {
	t.Parallel()
	busy := filepath.Join(t.TempDir(), "busy")
	if err := os.WriteFile(busy, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	tk := bare(letters)
	tk.TestFormat, tk.Recipe.Timeouts.Test = "exit-code", 5*time.Second
	tk.Recipe.Test = "test ! -e " + harness.Quote(busy) + " || sleep 600"
	grader := newGrader(t, tk, validate.Options{Sandbox: harness.None{}})
	expect(t, grader.Grade(t.Context(), "p", letters.diff(fix)), validate.Ungraded, validate.BuildCheck, validate.Errored, "over the time limit")
	if err := os.Remove(busy); err != nil {
		t.Fatal(err)
	}
	expect(t, grader.Grade(t.Context(), "p", letters.diff(fix)), validate.Solved, validate.UnitTestsCheck, validate.Pass)
}
