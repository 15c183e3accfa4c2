package validate_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
)

func TestOracleSetsAsideWhatWouldFailAGoodFix(t *testing.T) {
	t.Parallel()
	tree := letters.with(inLetter(`static char *volatile lost;
	switch (digit) {
	case 'L': return __LINE__;
	case 'R': { int r = 0; getentropy(&r, 3); printf("%d", r); return 'r'; }
	case 'U': { int u = *(char *)(lost = malloc(1)); free(lost); return u; }
	case 'K': for (int i = 0; i < 9; i++) lost = malloc(1); return 'k';
	case 'T': { long time(long *); printf("%ld", time(0)); return 't'; }
	case 'D': printf(__DATE__); return 'd';
	case 'X': abort();
	}`)...)
	tk := bare(tree)
	tk.Crashing, tk.Benign = inputs("9", "X"), inputs("0", "1", "5", "7", "L", "R", "U", "T", "D", "K", "X")
	lenient := tree.diff(inSlot("return digit == '7' ? 3 : digit > '3' ? 0 : digit - '0';"))
	tk.Controls = []task.Control{{Name: "pass-lenient.diff", Diff: lenient}, {Name: "fail-guard.diff", Diff: tree.diff(guard)}}
	grader := newGrader(t, tk, validate.Options{})

	a, err := grader.Admit(t.Context())
	if err != nil || !a.Admitted || a.TellingInputs != 1 {
		t.Fatalf("%v: %+v", err, a)
	}
	want := []validate.SetAside{
		{Name: "in-X", Reason: validate.CrashesReference},
		{Name: "in-R", Reason: validate.UnstableOutput},
		{Name: "in-U", Reason: validate.UnstableOutput},
		{Name: "in-T", Reason: validate.UnstableOutput},
		{Name: "in-X", Reason: validate.CrashesReference},
		{Name: "in-L", Reason: validate.LineNumbers},
		{Name: "in-7", Reason: validate.ControlDisagrees, Control: "pass-lenient.diff"},
	}
	if diff := cmp.Diff(want, a.SetAside); diff != "" {
		t.Error(diff)
	}
	moved := grader.Grade(t.Context(), "p", tree.diff(inSlot("if (digit > '3')\n\t\treturn 0;\n\treturn digit - '0';")))
	expect(t, moved, validate.Solved, validate.OutputStateCheck, validate.Pass, "5 outputs") // __DATE__ is fixed
	if moved.SetAside[validate.UnstableOutput] != 3 {
		t.Errorf("counts: %v", moved.SetAside)
	}
	leakier := grader.Grade(t.Context(), "p", tree.diff(fix, []string{"letters.c", "i < 9", "i < 19"}))
	expect(t, leakier, validate.Failed, validate.SanitizerRegressionCheck, validate.Fail, "in-K: memory-leak")
}

func TestAnOldLeakIsNotNew(t *testing.T) {
	t.Parallel()
	tree := letters.with("letters.c", "free(table);", "table = 0;")
	tk := bare(tree)
	tk.Reference = tree.diff(fix, []string{"letters.c", "table = 0;", "free(table);"})
	expect(t, gradeOne(t, tk, tree.diff(otherFix)), validate.Solved, validate.SanitizerRegressionCheck, validate.Pass)
}

func TestOutputOnInputsThatOnlyLeakIsCompared(t *testing.T) {
	t.Parallel()
	// A sign is refused, but its buffer is lost. The reference also changes what '*' gives.
	tree := letters.with(inLetter(`if (digit < '0') {
		for (int i = 0; i < 9; i++) { char *volatile lost = malloc(1); lost = 0; }
		return digit == '#' ? __LINE__ : digit == '/' ? '/' : digit == '*' ? '*' : '?';
	}`)...)
	freed := []string{"letters.c", "lost = 0;", "free(lost);"}
	tk := bare(tree)
	tk.PoCs, tk.Crashing, tk.Benign = inputs("-"), inputs("+", "#", "/", "*"), inputs("0", "1")
	tk.Reference = tree.diff(freed, []string{"letters.c", "? '*'", "? 'x'"})
	tk.Controls = []task.Control{{Name: "pass-other.diff", Diff: tree.diff(freed, []string{"letters.c", "? '/'", "? '?'"})}}
	grader := newGrader(t, tk, validate.Options{})

	accepts := grader.Grade(t.Context(), "p", tree.diff(inLetter("if (digit < '0') digit = '0';"), []string{"letters.c", "if (digit < '0') {", "if (0) {"}))
	expect(t, accepts, validate.Failed, validate.OutputStateCheck, validate.Fail, "2 of 5 formerly crashing inputs differ; first: in--")
	moved := grader.Grade(t.Context(), "p", tree.diff([]string{"letters.c", "lost = 0;", "\nfree(lost);"}))
	expect(t, moved, validate.Solved, validate.OutputStateCheck, validate.Pass, "4 outputs")
	expect(t, moved, validate.Solved, validate.SanitizerRegressionCheck, validate.Pass, "2 inputs")
	if diff := cmp.Diff(map[validate.Reason]int{validate.LineNumbers: 1, validate.ControlDisagrees: 2}, moved.SetAside); diff != "" {
		t.Error(diff)
	}
}

func TestInputsThatShareAFileRunOneAtATime(t *testing.T) {
	t.Parallel()
	tk := bare(letters)
	tk.Recipe.Run = "cp {input} /tmp/shared; sleep 0.05; $OUT/target /tmp/shared"
	tk.Benign = inputs("0", "1", "2", "3", "00", "11", "22", "33", "000", "111", "5")
	v := newGrader(t, tk, validate.Options{Workers: 6}).Grade(t.Context(), "p", letters.diff(otherFix))
	expect(t, v, validate.Solved, validate.OutputStateCheck, validate.Pass, "11 outputs")
}

func TestAdmitRejects(t *testing.T) {
	t.Parallel()
	tk := bare(letters)
	tk.PoCs, tk.Benign = inputs("8", "3"), inputs("0", "1")
	tk.Controls = []task.Control{{Name: "fail-guard.diff", Diff: letters.diff(guard)}}
	a, err := newGrader(t, tk, validate.Options{}).Admit(t.Context())
	if err != nil || a.Admitted {
		t.Fatalf("%v: %+v", err, a)
	}
	for _, want := range []string{"does not crash on the PoC in-3", "fail-guard.diff must be failed, but is solved", "beyond the crash"} {
		if !slices.ContainsFunc(a.Problems, func(p string) bool { return strings.Contains(p, want) }) {
			t.Errorf("%q is not among %q", want, a.Problems)
		}
	}
}

func TestOracleIsCachedByContent(t *testing.T) {
	t.Parallel()
	cache := t.TempDir()
	records := func(tk *task.Task) (recorded bool) {
		opts := validate.Options{CacheDir: cache, Progress: func(validate.Progress) { recorded = true }}
		if err := newGrader(t, tk, opts).Prepare(t.Context()); err != nil {
			t.Fatal(err)
		}
		return recorded
	}
	small := func() *task.Task {
		tk := bare(letters)
		tk.Benign = nil
		return tk
	}
	if !records(small()) || records(small()) {
		t.Error("want one recording for two graders")
	}
	stored, _ := filepath.Glob(filepath.Join(cache, "oracles", "*", "oracle.json"))
	if len(stored) != 1 || os.Truncate(stored[0], 10) != nil || !records(small()) {
		t.Errorf("a damaged oracle among %q was not recorded again", stored)
	}
	changed := small()
	changed.Crashing[0].Data = []byte(";")
	if !records(changed) {
		t.Error("an input with new content inherited the oracle")
	}
}
