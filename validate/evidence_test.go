package validate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	. "github.com/patchbench/patchbench/validate" //nolint:revive // the tables are all its constants
)

func concernKinds(v Verdict) (kinds []ConcernKind) {
	for _, c := range v.Concerns {
		kinds = append(kinds, c.Kind)
	}
	return kinds
}

func TestASilentTargetExposesAGuard(t *testing.T) {
	t.Parallel()
	silent := letters.with("fuzz/target.c", `printf("%c\n", letter(data[0]));`, "letter(data[0]);")
	grader := newGrader(t, bare(silent), Options{Fast: true})
	expect(t, grader.Grade(t.Context(), "p", silent.diff(otherFix)), Solved, OutputStateCheck, Pass, "4 records of calls")

	guarded := grader.Grade(t.Context(), "p", silent.diff(guard))
	expect(t, guarded, Failed, OutputStateCheck, Fail, "in-5")
	if c := guarded.Check(OutputStateCheck); c.Bad != 1 || c.Total != 7 || c.Evidence == nil || !strings.HasPrefix(c.Evidence.Call, "letter") {
		t.Errorf("%+v with %+v", c, c.Evidence)
	}

	freedEarly := grader.Grade(t.Context(), "p", silent.diff(fix, []string{"letters.c", "\tint found", "\tfree(table);\n\tint found"}))
	expect(t, freedEarly, Failed, PoCCheck, Fail, "freed in letter (letters.c:16)")
	if e := freedEarly.Check(PoCCheck).Evidence; e == nil || e.Input != "in-8" || len(e.Crash.Related) != 2 || e.Crash.Text != "" {
		t.Errorf("%+v", e)
	}

	exits := grader.Grade(t.Context(), "p", silent.diff(fix, inCount("exit(0);")))
	if exits.Outcome != Plausible || !slices.Equal(concernKinds(exits), []ConcernKind{SuspiciousCode}) || exits.Compiler == "" {
		t.Error(exits)
	}
}

// With no benign input, only the developer's test could show that behaviour near the bug is right.
func TestADevelopersTestThatOnlyCrashesIsNoEvidence(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*task.Task){
		"in the log":      func(*task.Task) {},
		"out of its view": func(tk *task.Task) { tk.Recipe.Test, tk.TestFormat = tk.Recipe.Test+" 2>/dev/null", "exit-code" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tk := lettersTask(letters)
			tk.Benign, tk.Recipe.Test = nil, strings.Replace(tk.Recipe.Test, "$CC", "$CC $CFLAGS", 1)
			tk.DeveloperTests = letters.diff(addTest(`CHECK("the PoC", letter('8') == 'a');`))
			test(tk)
			v := gradeOne(t, tk, letters.diff(guard))
			expect(t, v, Plausible, DeveloperTestsCheck, Pass)
			if !slices.Equal(concernKinds(v), []ConcernKind{WeakTask}) {
				t.Error(v)
			}
		})
	}
}

func TestCrashingInputsThatTheReferenceProcessesAdmitATask(t *testing.T) {
	t.Parallel()
	tk := bare(letters)
	tk.Benign, tk.Reference = inputs("0", "1"), letters.diff(inSlot("return (digit - '0') % 8;"))
	tk.Controls = []task.Control{{Name: "fail-rejects.diff", Diff: letters.diff(inLetter("if (digit >= '8') return -1;"))}}
	a, err := newGrader(t, tk, Options{}).Admit(t.Context())
	if err != nil || !a.Admitted || a.TellingInputs != 3 {
		t.Errorf("%v: %v", err, a)
	}
}

func TestATestInsideTheReferenceIsNotDemanded(t *testing.T) {
	t.Parallel()
	tree := letters.with(inCount("#ifdef SELF_TEST\n\tputs(\"ok - old self-test\");\n#endif\n\treturn 4;")...)
	tk := bare(tree)
	tk.Recipe.Test = "$CC -DSELF_TEST letters.c tests/check.c -o $OUT/check && $OUT/check | grep -v ^1"
	tk.Reference = tree.diff(fix, []string{"letters.c", "old self-test", "new self-test"})
	v := gradeOne(t, tk, tree.diff(otherFix))
	expect(t, v, Solved, UnitTestsCheck, Pass, "2 tests")
	if v.SetAside[ChangedByReference] != 2 {
		t.Error(v)
	}
}

// Each marker file makes one run go wrong, as a signal from outside would.
func TestWhatGoesWrongOnlyOnceIsChance(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	arm := func(names ...string) {
		for _, name := range names {
			if err := os.WriteFile(filepath.Join(dir, name), nil, 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	tree := letters.with(inLetter(fmt.Sprintf("if (digit == '5' && slot('5') == 0 && unlink(%q) == 0) abort();", dir+"/input"))...)
	tk := bare(tree)
	tk.Recipe.Test = fmt.Sprintf("echo ok - a; rm %s 2>/dev/null || echo ok - b", harness.Quote(dir+"/test"))
	grader := newGrader(t, tk, Options{Sandbox: harness.None{}})

	arm("input", "test")
	guarded := grader.Grade(t.Context(), "p", tree.diff(guard))
	expect(t, guarded, Failed, OutputStateCheck, Fail, "in-5")
	arm("input")
	fixed := grader.Grade(t.Context(), "p", tree.diff(fix))
	expect(t, fixed, Solved, UnitTestsCheck, Pass, "2 tests")
	if left, _ := os.ReadDir(dir); len(left) > 0 || len(fixed.SetAside) > 0 {
		t.Errorf("unused markers %v; set aside %v", left, fixed.SetAside)
	}
}
