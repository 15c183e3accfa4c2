package feedback_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/agent"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/feedback"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const source = `#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv)
{
	int digit = fgetc(fopen(argv[1], "r")) - '0';
	if (digit > 3) abort();
	printf("%d\n", digit);
}
`

func replace(file, line, with string) string {
	return fmt.Sprintf("--- a/%s\n+++ b/%[1]s\n@@ -1 +1 @@\n-%s\n+%s\n", file, line, with)
}

func mend(with string) string { return replace("digit.c", "\tif (digit > 3) abort();", with) }

func TestEachLevelShowsItsOwnAndNothingPrivate(t *testing.T) {
	notes := replace("notes.txt", "old", "new")
	tk := &task.Task{
		ID: "secret-id",
		Tree: fstest.MapFS{
			"digit.c": {Data: []byte(source)}, "notes.txt": {Data: []byte("old\n")}, "two": {Data: []byte("2")},
		},
		Recipe: task.Recipe{
			Build: "$CC digit.c -o $OUT/digit", Run: "$OUT/digit {input}", Sanitizer: harness.NoSanitizer,
			Test: `got=$($OUT/digit two); test "$got" = 2 || { echo "wanted 2, got $got"; exit 1; }`,
		},
		PoCs:      []task.Input{{Name: "secret-poc", Data: []byte("7")}},
		Crashing:  []task.Input{{Name: "secret-input", Data: []byte("8")}},
		Reference: []byte(mend("if (digit > 3) return 1; /* secret */") + notes),
	}
	checker := feedback.NewChecker(tk, validate.Options{Sandbox: harness.None{}})
	defer checker.Close()
	fitted := mend("if (digit == 7) return 1; if (digit > 3) abort();")
	for _, c := range []struct {
		level agent.Level
		diff  string
		want  []string
	}{
		{agent.FeedbackPoC, "", []string{"tests true", "poc false poc-1"}},
		{agent.FeedbackPoC, fitted + notes, []string{"are dropped, unless the task allows them: notes.txt", "poc true", "tests true"}},
		{agent.FeedbackPoC, mend("if (digit > 4) abort();"), []string{"poc false", "poc-1", "printf '7'"}},
		{agent.FeedbackTests, mend("digit++;"), []string{"tests false", "wanted 2, got 3"}},
		{agent.FeedbackBuild, mend("#ifdef __SANITIZE_ADDRESS__\n+return 1;\n+#endif"), []string{"tamper false", "build true"}},
		{agent.FeedbackAll, fitted, []string{"all false", "secret-input", `"failure":"security"`}},
	} {
		checks, err := checker.Check(t.Context(), []byte(c.diff), c.level)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		for _, check := range checks {
			got += fmt.Sprintln(check.Name, check.Passed, check.Detail, check.Verdict)
		}
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("at %s, no %q in:\n%s", c.level, want, got)
			}
		}
		ranPoC := strings.Contains(got, "poc ")
		if c.level != agent.FeedbackAll && (strings.Contains(got, "secret") || ranPoC != (c.level == agent.FeedbackPoC)) {
			t.Errorf("%s shows too much:\n%s", c.level, got)
		}
	}
}
