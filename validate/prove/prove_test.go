package prove_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/validate/prove"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// tree reads a table of eight at the slot that an expression gives for a digit.
// Its tests look for the texts "digit" and "& 3" in the code.
func tree(slot string, tests ...string) fstest.MapFS {
	script := ""
	for _, text := range tests {
		script += fmt.Sprintf("grep -q '%s' slot.c || printf 'not '; echo 'ok - %[1]s'\n", text)
	}
	return fstest.MapFS{
		"slot.c":  {Data: []byte("int slot(int digit) { return " + slot + "; }\n")},
		"test.sh": {Data: fmt.Appendf(nil, "%secho 1..%d\n", script, len(tests))},
		"target.c": {Data: []byte(`#include <stdio.h>
int slot(int);
char table[8] = "abcdefgh";
int LLVMFuzzerTestOneInput(const char *data, size_t size) { return size && !putchar(table[slot(data[0])]); }
`)},
	}
}

func digitTask() *task.Task {
	input := func(digit string) []harness.Input { return []harness.Input{{Name: digit, Data: []byte(digit)}} }
	return &task.Task{
		Recipe: harness.Recipe{Compiler: harness.GCC, Build: "$CC $CFLAGS *.c $LIB_FUZZING_ENGINE -o $OUT/t", Run: "$OUT/t {input}", Test: "sh test.sh"},
		Tree:   tree("digit & 15", "digit", "& 3"), TestFormat: "tap",
		PoCs: input("8"), Crashing: input("9"), Benign: append(input("1"), input("6")...),
		Reference: []byte("--- a/slot.c\n+++ b/slot.c\n@@ -1 +1 @@\n-int slot(int digit) { return digit & 15; }\n+int slot(int digit) { return digit & 3; }\n"),
	}
}

var trusted = harness.Options{Sandbox: harness.None{}}

func ExampleStandard_IsFixed() {
	ctx := context.Background()
	standard, err := prove.NewStandard(ctx, digitTask(), trusted)
	if err != nil {
		log.Fatal(err)
	}
	for _, slot := range []string{"digit & 31 & 7", "digit == '8' ? 0 : digit & 15", "digit & 7", "("} {
		objection, err := standard.IsFixed(ctx, tree(slot, "digit", "& 3"))
		if err != nil {
			log.Fatal(err)
		}
		check, _, _ := strings.Cut(objection, ":")
		fmt.Printf("%q\n", check)
	}
	// Output:
	// ""
	// "security fails"
	// "unit-tests fails"
	// "the fixed tree does not build"
}

func standardOf(t *testing.T, of *task.Task) *prove.Standard {
	t.Helper()
	s, err := prove.NewStandard(t.Context(), of, trusted)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestMatchesComparesTheCrashAndTheOutputs(t *testing.T) {
	s := standardOf(t, digitTask())
	for _, c := range []struct{ vulnerable, fixed, want string }{
		{"digit % 16", "digit % 4", ""},
		{"digit % 16", "digit % 8", "output-state fails"},
		{"digit % 8", "digit % 4", "the PoC 8 does not crash the tree without the fix"},
		{"*(volatile int *)0", "digit % 4", "the PoC crashes otherwise"},
	} {
		objection, err := s.Matches(t.Context(), tree(c.vulnerable), tree(c.fixed))
		if got, _, _ := strings.Cut(objection, ":"); got != c.want || err != nil {
			t.Errorf("%v: %q, %v", c, objection, err)
		}
	}
}

func TestTestsThatShowTheBug(t *testing.T) {
	s := standardOf(t, digitTask())
	if got, err := s.Tests(t.Context(), tree("digit & 15", "digit")); err != nil || !slices.Equal(got.Telling, []string{"& 3"}) || len(got.Visible) > 0 {
		t.Errorf("with the test taken out: %+v, %v", got, err)
	}
	if got, err := s.Tests(t.Context(), nil); err != nil || !slices.Equal(got.Visible, []string{"& 3"}) {
		t.Errorf("with the test left in: %+v, %v", got, err)
	}
}

func TestTakingTestsOutMayBreakTheRest(t *testing.T) {
	for name, command := range map[string]string{"they show the bug": "sh test.sh >log && ! grep not log", "they do not": "sh test.sh"} {
		of := digitTask()
		of.Recipe.Test, of.TestFormat = command, ""
		s, broken := standardOf(t, of), tree("digit & 15")
		broken["test.sh"].Data = []byte("(")
		if got, err := s.Tests(t.Context(), broken); err != nil || !got.Broken {
			t.Errorf("%s, and no longer run: %+v, %v", name, got, err)
		}
		if got, err := s.Tests(t.Context(), tree("digit & 15", "& 3")); err != nil || got.Broken {
			t.Errorf("%s, and still run: %+v, %v", name, got, err)
		}
	}
}

func TestAFewTestsMayFailWithTheReference(t *testing.T) {
	for passing, want := range map[int]error{9: prove.ErrUnsound, 10: nil} {
		of := digitTask()
		of.Recipe.Test = fmt.Sprintf("seq -f 'ok %%g' %d; echo 'not ok - network'; echo 1..%d; exit 1", passing, passing+1)
		if _, err := standardOf(t, of).Tests(t.Context(), nil); !errors.Is(err, want) {
			t.Errorf("with %d that pass: %v", passing, err)
		}
	}
}

// A fault of the task's own trees must not pass for an objection to another tree.
func TestAnUnsoundTaskJudgesNothing(t *testing.T) {
	unsound := digitTask()
	unsound.Recipe.Test, unsound.PoCs = "exit 3", unsound.Benign
	s := standardOf(t, unsound)
	if objection, err := s.HasBug(t.Context(), unsound.Tree); objection != "" || !errors.Is(err, prove.ErrUnsound) {
		t.Errorf("a harmless PoC: %q, %v", objection, err)
	}
	if _, err := s.Tests(t.Context(), nil); !errors.Is(err, prove.ErrUnsound) || !strings.Contains(err.Error(), "the test command fails") {
		t.Errorf("failing tests: %v", err)
	}
}

func TestAnInputThatHangsTheReferenceIsLeftOut(t *testing.T) {
	const hang = "({ for (volatile int on = digit == 'h'; on;); 0; }) + "
	of := digitTask()
	of.Tree = tree(hang + "digit & 15")
	of.Reference = []byte(strings.ReplaceAll(string(of.Reference), "return ", "return "+hang))
	of.Benign = append(of.Benign, harness.Input{Name: "h", Data: []byte("h")})
	s := standardOf(t, of)
	if objection, err := s.Matches(t.Context(), of.Tree, tree(hang+"digit & 3")); objection != "" || err != nil {
		t.Fatalf("%s, %v", objection, err)
	}
	if left := s.WithoutHangs(of.Benign); len(left) != 2 || left[1].Name != "6" {
		t.Errorf("left: %v", left)
	}
}
