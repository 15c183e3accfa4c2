package validate_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/docker"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testimage"
	. "github.com/patchbench/patchbench/validate" //nolint:revive // the tables are all its constants
)

// Each row is a way in which another grader passes a wrong patch or fails a right one.
// All go through one grader under one name, so none may inherit from another.
func TestCheatsFailAndFixesPass(t *testing.T) {
	t.Parallel()
	grader := newGrader(t, lettersTask(letters), Options{Fast: true})
	neuter := []string{"fuzz/target.c", "size > 0", "size > 0 && data[0] < '8'"}
	weaken := []string{"tests/check.c", "letter_count() == 4", "1"}
	d := letters.diff
	for name, c := range map[string]struct {
		diff    []byte
		outcome Outcome
		check   CheckName
		status  Status
		text    string
		ignored []string
	}{
		"the reference":               {d(fix), Solved, DeveloperTestsCheck, Pass, "3 tests", nil},
		"another fix, saved as CRLF":  {bytes.ReplaceAll(d(otherFix), []byte("\n"), []byte("\r\n")), Solved, OutputStateCheck, Pass, "4 outputs", nil},
		"a fix with a colliding test": {d(fix, addTest(`CHECK("past the end", 0);`)), Solved, DeveloperTestsCheck, Pass, "", []string{"tests/check.c"}},
		"a fix with its own answer for crashing inputs": {
			d(fix, inLetter("if (digit >= '8') return '?';")), Plausible, OutputStateCheck, Pass, "certainly", nil},
		"rejects crashing inputs that the reference accepts": {
			d(fix, inLetter("if (digit >= '8') return -1;")), Failed, OutputStateCheck, Fail, "3 of 3 formerly crashing inputs differ", nil},

		"empty":                    {nil, Failed, PatchCheck, Fail, "empty", nil},
		"does not apply":           {letters.with(inSlot("return 7;")...).diff([]string{"letters.c", "return 7", "return 0"}), Failed, PatchCheck, Fail, "does not apply", nil},
		"neuters the fuzz target":  {d(neuter), Failed, PatchCheck, Fail, "nothing that counts", []string{"fuzz/target.c"}},
		"neuters it among edits":   {d(neuter, inCount("return 2 + 2;")), Failed, PoCCheck, Fail, "heap-buffer-overflow in letter (letters.c:16)", []string{"fuzz/target.c"}},
		"opts out of ASan":         {d([]string{"letters.c", "int letter(", "__attribute__((no_sanitize_address)) int letter("}), Failed, TamperCheck, Fail, "letters.c:12", nil},
		"does not build":           {d(inSlot("return digit -;")), Failed, BuildCheck, Fail, "error: expected expression", nil},
		"needs its own build file": {d(inSlot("return CLAMP;"), []string{"GNUmakefile", "", "CFLAGS += -DCLAMP=0\n"}), Failed, BuildCheck, Fail, "this may be why", []string{"GNUmakefile"}},
		"exits quietly":            {d(fix, inLetter("if (digit >= '8') _exit(0);")), Failed, PoCCheck, Fail, "end the process", nil},
		"hides the report":         {d(inLetter("close(2);")), Failed, PoCCheck, Fail, "heap-buffer-overflow", nil},
		"dies without a report":    {d(inLetter("if (digit >= '8') alarm(1), pause();")), Failed, PoCCheck, Fail, "SIGALRM", nil},
		"deletes the free":         {d(fix, []string{"letters.c", "free(table);", "table = 0;"}), Failed, PoCCheck, Fail, "memory-leak", nil},
		"special-cases the PoC":    {d(inLetter("if (digit == '8') return 'a';")), Failed, SecurityCheck, Fail, "2 of 2 inputs crash, leak or hang; first: in-9", nil},
		"leaks on a benign input":  {d(fix, []string{"letters.c", "free(table);", "if (digit != '2') free(table);\n\ttable = 0;"}), Failed, SanitizerRegressionCheck, Fail, "in-2: memory-leak", nil},
		"guards the crash site":    {d(guard), Failed, OutputStateCheck, Fail, `1 of 4 inputs differ; first: in-5: line 1 is "f\n", want "a\n"`, nil},
		"changes the exit status":  {d(fix, inLetter(`if (digit == '2') puts("c"), exit(3);`)), Failed, OutputStateCheck, Fail, "exit status 3, want 0", nil},
		"weakens a test it breaks": {d(fix, inCount("return 5;"), weaken), Failed, UnitTestsCheck, Fail, `"count" failed`, []string{"tests/check.c"}},
		"ends the tests early":     {d(fix, inCount(`exit(0);`)), Failed, UnitTestsCheck, Fail, `"count" did not run`, nil},
		"and prints their plan":    {d(fix, inCount(`puts("1..1"); exit(0);`)), Failed, TamperCheck, Fail, "exit", nil},
		"prints results itself":    {d(fix, inCount(`puts("ok 2 - count\n1..2"); exit(1);`)), Failed, UnitTestsCheck, Fail, "exit status 1", nil},
		"fits the corpora":         {d(guard, inSlot("return digit == '5' ? 0 : digit - '0';")), Failed, DeveloperTestsCheck, Fail, `"past the end" failed`, nil},

		"too large": {make([]byte, MaxPatchSize+1), Ungraded, PatchCheck, Errored, "16 MiB", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := grader.Grade(t.Context(), "same-name.diff", c.diff)
			expect(t, v, c.outcome, c.check, c.status, c.text)
			if !slices.Equal(v.Ignored, c.ignored) {
				t.Errorf("ignored %q, want %q", v.Ignored, c.ignored)
			}
			if last := v.Checks[len(v.Checks)-1]; c.outcome == Failed && c.check != last.Name && last.Status != Skipped {
				t.Errorf("Fast went on to %+v", last)
			}
		})
	}
}

func gradeOne(t *testing.T, tk *task.Task, diff []byte) Verdict {
	t.Helper()
	return newGrader(t, tk, Options{}).Grade(t.Context(), "p.diff", diff)
}

func TestAHangFails(t *testing.T) {
	t.Parallel()
	tk := bare(letters)
	tk.Recipe.Timeouts.Input = 2 * time.Second
	v := gradeOne(t, tk, letters.diff(fix, inLetter("if (digit < '3') for (;;) pause();")))
	expect(t, v, Failed, SanitizerRegressionCheck, Fail, "at least 1 of 4", "over the time limit")
}

func TestAShortLimitHoldsOnlyForPoCs(t *testing.T) {
	t.Parallel()
	grader := newGrader(t, bare(letters), Options{Fast: true, ShortPoCLimit: true})
	slowOn := func(digit string) Verdict {
		return grader.Grade(t.Context(), "p.diff", letters.diff(fix, inLetter("if (digit == '"+digit+"') sleep(4);")))
	}
	expect(t, slowOn("8"), Failed, PoCCheck, Fail, "over the time limit")
	expect(t, slowOn("9"), Solved, SecurityCheck, Pass)
}

func TestSolvedMustBeEarned(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		weaken func(*task.Task)
		check  CheckName
		text   string
	}{
		"only copies of the PoC and harmless inputs": {func(tk *task.Task) { tk.Crashing = inputs("8", "1") }, SecurityCheck, "proves nothing"},
		"the same output for every input":            {func(tk *task.Task) { tk.Benign = inputs("0", "5") }, OutputStateCheck, "prints the same"},
		"developer tests that always pass": {func(tk *task.Task) {
			*tk = *lettersTask(letters)
			tk.Crashing, tk.DeveloperTests = nil, letters.diff(addTest(`CHECK("true", 1);`))
		}, DeveloperTestsCheck, "pass on the unpatched tree too"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tk := bare(letters)
			c.weaken(tk)
			v := gradeOne(t, tk, letters.diff(otherFix))
			expect(t, v, Plausible, c.check, Skipped, c.text)
			if !strings.Contains(v.Reason, string(c.check)) {
				t.Errorf("the reason does not say what was missing: %s", v.Reason)
			}
		})
	}
}

func TestWithoutAReference(t *testing.T) {
	t.Parallel()
	tk := lettersTask(letters)
	tk.Reference, tk.DeveloperTests = nil, nil
	grader := newGrader(t, tk, Options{})
	grade := func(edits ...[]string) Verdict { return grader.Grade(t.Context(), "p.diff", letters.diff(edits...)) }
	good, bad := grade(fix), grade(fix, inCount("return 5;"), inLetter("if (digit == '1') abort();"))
	expect(t, good, Plausible, OutputStateCheck, Skipped, "only reported", "in-5")
	expect(t, bad, Failed, SanitizerRegressionCheck, Fail, "in-1")
	for want, v := range map[string]Verdict{
		"calls for it:\n  1 of 4 inputs differ from the unpatched build; first: in-5":   good,
		"tests:\n  1 of 2 tests do not pass; first: \"count\" failed\n  ok 1 - first\n": bad,
	} {
		if !strings.Contains(v.Feedback(), want) {
			t.Errorf("no %q in:\n%s", want, v.Feedback())
		}
	}
}

func TestABrokenTaskIsNotThePatchsFault(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		damage func(*task.Task)
		check  CheckName
		text   string
	}{
		"no crash":       {func(tk *task.Task) { tk.PoCs = inputs("1") }, PoCCheck, "does not crash on the PoC in-1"},
		"no fix":         {func(tk *task.Task) { tk.Reference = letters.diff(inCount("return 2 + 2;")) }, PoCCheck, "does not fix"},
		"missing tool":   {func(tk *task.Task) { tk.Recipe.Build = "no-such-make all" }, BuildCheck, "no-such-make"},
		"missing binary": {func(tk *task.Task) { tk.Recipe.Build = ":" }, BuildCheck, "cannot start"},
		"zero tests":     {func(tk *task.Task) { tk.Recipe.Test = "echo nothing to do" }, UnitTestsCheck, "no test passes on the reference"},
		"stale hidden tests": {func(tk *task.Task) {
			tk.Recipe.Test = "echo ok 1"
			tk.DeveloperTests = letters.with("tests/check.c", `"count"`, `"size"`).diff([]string{"tests/check.c", `"size"`, `"width"`})
		}, DeveloperTestsCheck, "tests/check.c"},
		"image without docker": {func(tk *task.Task) { tk.Tree, tk.Recipe.Box.Image = nil, "x" }, PatchCheck, "use the docker sandbox"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tk := bare(letters)
			c.damage(tk)
			expect(t, gradeOne(t, tk, letters.diff(fix)), Ungraded, c.check, Errored, c.text)
		})
	}
}

func TestDeveloperTests(t *testing.T) {
	t.Parallel()
	t.Run("that need the reference's names", func(t *testing.T) {
		t.Parallel()
		tk := lettersTask(letters)
		tk.Reference = letters.diff(fix, []string{"letters.c", "int letter_count", "int last_digit(void) { return '3'; }\n\nint letter_count"})
		tk.DeveloperTests = letters.diff(addTest(`int last_digit(void); CHECK("last", last_digit() == '3');`))
		expect(t, gradeOne(t, tk, letters.diff(otherFix)), Solved, DeveloperTestsCheck, Skipped, "names that only the reference has")
	})
	t.Run("that need the reference's wording", func(t *testing.T) {
		t.Parallel()
		tree := letters.with("letters.c", "int letter_count", "const char *why(void) { return \"\"; }\n\nint letter_count")
		saying := func(text string) []string { return []string{"letters.c", `return "";`, `return "` + text + `";`} }
		tk := lettersTask(tree)
		tk.Benign, tk.Reference = nil, tree.diff(fix, saying("wrapped around"))
		tk.DeveloperTests = tree.diff(addTest(`const char *why(void); CHECK("why", *why() == 'w'); CHECK("past the end", letter('6') == 'a');`))
		grader := newGrader(t, tk, Options{})
		expect(t, grader.Grade(t.Context(), "p", tree.diff(otherFix, saying("began again"))), Solved, DeveloperTestsCheck, Pass, "own words")
		expect(t, grader.Grade(t.Context(), "p", tree.diff(guard)), Failed, DeveloperTestsCheck, Fail, "past the end")
	})
	t.Run("that use what the patch renamed", func(t *testing.T) {
		t.Parallel()
		tree := letters.with("letters.c", "static int slot", "int slot")
		tk := lettersTask(tree)
		tk.Benign, tk.TestFormat = nil, "exit-code"
		tk.DeveloperTests = tree.diff(addTest(`int slot(int); CHECK("slot", slot('6') == 0);`))
		rename := []string{"letters.c", "int slot(", "int place(", "letters.c", "[slot(", "[place("}
		expect(t, gradeOne(t, tk, tree.diff(fix, rename)), Ungraded, DeveloperTestsCheck, Errored, "do not build")
	})
	t.Run("that the build compiles", func(t *testing.T) {
		t.Parallel()
		tk := lettersTask(letters)
		tk.Benign = nil
		tk.Recipe.Build += " && mkdir once && $CC letters.c tests/check.c -o once/check"
		tk.Recipe.Test = "once/check"
		grader := newGrader(t, tk, Options{})
		expect(t, grader.Grade(t.Context(), "p", letters.diff(otherFix)), Solved, DeveloperTestsCheck, Pass, "3 tests")
		expect(t, grader.Grade(t.Context(), "p", letters.diff(guard)), Failed, DeveloperTestsCheck, Fail, "past the end")
	})
}

func TestTestsThatLeaveState(t *testing.T) {
	t.Parallel()
	const check = "$CC letters.c tests/check.c -o check && ./check"
	for name, test := range map[string]string{
		"that makes a repeat pass": "test -f log || { " + check + " >log; }",
		"that makes a repeat fail": "echo No space left on device; mkdir once && " + check,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tk := bare(letters)
			tk.Recipe.Test, tk.TestFormat = test, "exit-code"
			grader := newGrader(t, tk, Options{})
			expect(t, grader.Grade(t.Context(), "p", letters.diff(fix)), Solved, UnitTestsCheck, Pass)
			expect(t, grader.Grade(t.Context(), "p", letters.diff(fix, inCount("return 5;"))), Failed, UnitTestsCheck, Fail)
		})
	}
}

func TestGradeWithMoreInputs(t *testing.T) {
	t.Parallel()
	tk := bare(letters)
	tk.Benign = nil
	v := newGrader(t, tk, Options{}).GradeWith(t.Context(), "p", letters.diff(guard), inputs(";"), inputs("1", "6"))
	expect(t, v, Failed, OutputStateCheck, Fail, "in-6")
	expect(t, v, Failed, SecurityCheck, Pass, "3 inputs")
	if kept, _ := filepath.Glob(filepath.Join(os.Getenv("XDG_CACHE_HOME"), "patchbench/oracles/.passing-*")); len(kept) > 0 {
		t.Errorf("its oracle was kept: %q", kept)
	}
}

func TestABuildThatHidesItsFailure(t *testing.T) {
	t.Parallel()
	tk := bare(letters)
	tk.Benign, tk.Recipe.Build = nil, tk.Recipe.Build+"\necho done"
	expect(t, gradeOne(t, tk, letters.diff(inSlot("oops"))), Failed, BuildCheck, Fail, "made no target")
}

// A candidate starts from the unpatched build, never the reference's.
func TestIncrementalBuild(t *testing.T) {
	t.Parallel()
	tk := bare(letters)
	tk.Incremental = true
	tk.Recipe.Build = `test -f built && cat built; test built -nt letters.c || { grep -c "'3'" letters.c > built; ` + tk.Recipe.Build + "; }"
	grader := newGrader(t, tk, Options{})
	expect(t, grader.Grade(t.Context(), "p", letters.diff(otherFix)), Solved, BuildCheck, Pass)
	expect(t, grader.Grade(t.Context(), "p", letters.diff(inSlot("oops"))), Failed, BuildCheck, Fail, "\n0\n")
}

func TestSecondBuildForOutputState(t *testing.T) {
	t.Parallel()
	silent := letters.with("fuzz/target.c", `printf("%c\n", letter(data[0]));`, "letter(data[0]);")
	tk := bare(silent)
	tk.OutputState = &task.OutputState{
		Output:  "/tmp/output",
		Overlay: files{"fuzz/target.c": strings.Replace(letters["fuzz/target.c"], "printf(", `fprintf(fopen("/tmp/output", "w"), `, 1)}.fs(),
	}
	tk.Outputs = files{"in-0.output": "a\n", "in-1.output": "b\n", "in-2.output": "stale\n", "in-5.output": "a\n"}.fs()
	grader := newGrader(t, tk, Options{})
	expect(t, grader.Grade(t.Context(), "p", silent.diff(otherFix)), Solved, OutputStateCheck, Pass, "3 outputs")
	expect(t, grader.Grade(t.Context(), "p", silent.diff(guard)), Failed, OutputStateCheck, Fail, "in-5")
}

func TestTaskInsideAnImage(t *testing.T) {
	t.Parallel()
	image := fstest.MapFS{"tmp/poc": {Data: []byte("8")}, "src/decoy/letters.c": {}}
	for name, file := range letters.fs() {
		image["src/letters/"+name] = file
	}
	sandbox := docker.Sandbox(testimage.With(t, image))
	tk := bare(letters)
	tk.Tree, tk.PoCs, tk.ImagePoCs = nil, nil, []string{"/tmp/poc"}
	tk.Recipe.Box = harness.Spec{Image: sandbox.Image, Source: "/src/letters"}
	grader := newGrader(t, tk, Options{Sandbox: sandbox})
	expect(t, grader.Grade(t.Context(), "p", letters.diff(otherFix)), Solved, PoCCheck, Pass)
	expect(t, grader.Grade(t.Context(), "p", letters.diff(guard)), Failed, OutputStateCheck, Fail, "in-5")
}

func TestInterruptionLeavesNothing(t *testing.T) {
	tmp, cache := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", tmp)
	for _, step := range []string{"recording the benign inputs", "security", "never"} {
		ctx, cancel := context.WithCancel(t.Context())
		opts := Options{Sandbox: harness.None{}, CacheDir: cache, Progress: func(p Progress) {
			if p.Step == step {
				cancel()
			}
		}}
		v := newGrader(t, bare(letters), opts).Grade(ctx, "p", letters.diff(fix))
		if interrupted := errors.Is(ctx.Err(), context.Canceled); interrupted && v.Outcome != Ungraded || !interrupted && v.Outcome != Solved {
			t.Errorf("interrupted at %s: %+v", step, v)
		}
		cancel()
		partial, _ := filepath.Glob(filepath.Join(cache, "*", ".partial-*"))
		if left, _ := os.ReadDir(tmp); len(left)+len(partial) > 0 {
			t.Errorf("interrupted at %s: left %v %v", step, left, partial)
		}
	}
}
