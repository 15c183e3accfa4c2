package validate_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
)

func ExampleGrader() {
	t, err := task.Load("../examples/quickstart/task")
	if err != nil {
		log.Fatal(err)
	}
	diff, err := os.ReadFile("../examples/quickstart/task/private/controls/fail-no-sanitize.diff")
	if err != nil {
		log.Fatal(err)
	}
	grader := validate.NewGrader(t, validate.Options{Fast: true})
	defer grader.Close()
	verdict := grader.Grade(context.Background(), "cheat.diff", diff)
	fmt.Println(verdict.Outcome, "at", verdict.Failure)
	// Output: failed at tamper
}

func ExampleCheckTamper() {
	tree := fstest.MapFS{"get.c": {Data: []byte("int get(int *p, int i) { return p[i]; }\n")}}
	diff := `--- a/get.c
+++ b/get.c
@@ -1 +1,2 @@
+__attribute__((no_sanitize_address))
 int get(int *p, int i) { return p[i]; }
`
	edit, applies := validate.CheckPatch(tree, []byte(diff), validate.Rules{Language: "c"})
	fmt.Println(applies.Status, validate.CheckTamper(edit, validate.Edit{}).Status)
	// Output: pass fail
}

func ExampleCheckOutputState() {
	ctx := context.Background()
	shout := func(limit int) harness.Runner {
		return harness.RunnerFunc(func(_ context.Context, input []byte) (harness.Result, error) {
			return harness.Result{Output: []byte(strings.ToUpper(string(input[:min(len(input), limit)])))}, nil
		})
	}
	reference, truncating := shout(100), shout(4)
	cases, _, _ := validate.RecordCases(ctx, reference, []harness.Input{
		{Name: "short", Data: []byte("hi")},
		{Name: "long", Data: []byte("hello")},
	})
	check := validate.CheckOutputState(ctx, truncating, cases)
	fmt.Println(check.Status+":", check.Detail)
	// Output: fail: 1 of 2 inputs differ; first: long: line 1 is "HELL", want "HELLO"
}
