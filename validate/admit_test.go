package validate_test

import (
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/validate"
)

func TestAdmitStrictly(t *testing.T) {
	t.Parallel()
	failing := lettersTask(letters.with("tests/check.c", "letter_count() == 4", "letter_count() == 5"))
	failing.Benign = nil
	for _, tt := range []struct {
		name      string
		task      *task.Task
		libFuzzer bool
		problems  []string
	}{
		{"the fix changes what an old test expects", func() *task.Task {
			old, updated := "letter_count() == 4", "letter('6') == 'a'"
			tree := letters.with("tests/check.c", old, "letter('6') == 'g'")
			t := lettersTask(tree)
			t.DeveloperTests = tree.diff([]string{"tests/check.c", "letter('6') == 'g'", updated})
			return t
		}(), false, nil},
		{"one test in eleven fails", func() *task.Task {
			t := lettersTask(letters)
			t.Recipe.Test, t.DeveloperTests = `seq -f 'ok %g' 10; echo 'not ok 11 - network'; echo 1..11; exit 1`, nil
			return t
		}(), false, nil},
		{"one package of tests does not build", func() *task.Task {
			t := lettersTask(letters)
			t.Recipe.Test, t.DeveloperTests = `seq -f 'ok %g' 10; echo 1..10; echo 'FAIL bench [setup failed]'; exit 1`, nil
			return t
		}(), false, nil},
		{"a failing test and no benign input", failing, false, []string{"the test command fails", "no benign input runs"}},
		{"no tests, and a crash on the empty input", bare(letters.with("fuzz/target.c", "if (size > 0)", "if (size == 0) __builtin_trap();")), true,
			[]string{"no unit tests", "does not start under libFuzzer"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			grader := validate.NewGrader(tt.task, validate.Options{Sandbox: harness.None{}, Workers: 1})
			defer grader.Close()
			a, err := grader.AdmitStrictly(t.Context())
			if tt.libFuzzer && strings.Contains(strings.Join(a.Notes, "\n"), "install clang") {
				testenv.Missing(t, "libFuzzer")
			}
			if err != nil || a.Admitted != (tt.problems == nil) || len(a.Problems) != len(tt.problems) {
				t.Fatalf("admitted %v, problems %q: %v", a.Admitted, a.Problems, err)
			}
			for i, want := range tt.problems {
				if !strings.Contains(a.Problems[i], want) {
					t.Errorf("%q does not say %q", a.Problems[i], want)
				}
			}
		})
	}
}
