package validate_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/validate"
)

// call is a run whose target made one call, with an outcome such as ": accepted" and some values.
func call(outcome string, values ...string) harness.Result {
	text := "# record\ncall parse at fuzz.c:3" + outcome + "\n"
	for _, value := range values {
		text += "\t" + value + "\n"
	}
	return harness.Result{Record: harness.Record(text)}
}

func printed(text string, code int) harness.Result {
	return harness.Result{Output: []byte(text), Exit: harness.Exit{Code: code}}
}

// giving is a runner that gives r for the input "b", and echoes any other.
func giving(r harness.Result) harness.Runner {
	return harness.RunnerFunc(func(_ context.Context, input []byte) (harness.Result, error) {
		if string(input) == "b" {
			return r, nil
		}
		return harness.Result{Output: input}, nil
	})
}

func TestWhichDifferencesFailAndWhichRaiseAConcern(t *testing.T) {
	const pass, fail, differs, accepts = "pass", "fail", "behaviour-differs", "accepts-rejected-input"
	tree := call(": accepted", "result = non-null", "result->name = \"a\"", "result->size ~ 8")
	refused := func(code string) harness.Result { return call(": rejected", "result = "+code) }
	for _, c := range []struct {
		name               string
		reference, patched harness.Result
		harmless, crashed  string
	}{
		{"the same", tree, tree, pass, pass},
		{"other data", tree, call(": accepted", "result = non-null", "result->name = \"b\"", "result->size ~ 8"), fail, fail},
		{"another size", tree, call(": accepted", "result = non-null", "result->name = \"a\"", "result->size ~ 9"), differs, differs},
		{"rejected, where the reference accepts", tree, refused("null"), fail, fail},
		{"an error code for a count", call("", "result = 3"), refused("-1"), fail, fail},
		{"a number that may be a count or a code", call("", "result = 3"), call("", "result = 4"), fail, differs},
		{"accepted, where the reference rejects", refused("null"), tree, fail, accepts},
		{"rejected in another way", refused("-1"), refused("-2"), differs, pass},
		{"another line, both exit with 0", printed("12", 0), printed("short", 0), fail, differs},
		{"an exit status for a result", printed("12", 0), printed("short", 1), fail, fail},
		{"another message and status", printed("bad", 1), printed("short", 2), fail, pass},
		{"a result for an exit status", printed("bad", 1), printed("12", 0), fail, accepts},
	} {
		cases, _, err := validate.RecordCases(t.Context(), giving(c.reference), inputs("a", "b", "c"))
		if err != nil {
			t.Fatal(err)
		}
		for crashed, want := range map[bool]string{false: c.harmless, true: c.crashed} {
			cases[1].Crashed = crashed
			check := validate.CheckOutputState(t.Context(), giving(c.patched), cases)
			got := string(check.Status)
			if check.Concern.Kind != "" {
				got = string(check.Concern.Kind)
			}
			if got != want || (want == pass) != (check.Evidence == nil) {
				t.Errorf("%s, crashed %v: want %s, got %+v", c.name, crashed, want, check)
			}
		}
	}
}

func TestValuesThatVaryOnTheReferenceAreNotCompared(t *testing.T) {
	withHandle := func(name string) harness.Runner {
		return scripted(func(input string, run int) *harness.Result {
			return new(call(": accepted", "name = "+name+input, "handle = "+strings.Repeat("x", run)))
		})
	}
	cases, aside, err := validate.RecordCases(t.Context(), withHandle("n"), inputs("a", "b"))
	if err != nil || len(aside) > 0 {
		t.Fatal(aside, err)
	}
	if check := validate.CheckOutputState(t.Context(), withHandle("n"), cases); check.Status != validate.Pass || check.Concern.Kind != "" {
		t.Errorf("the reference itself: %+v", check)
	}
	want := &validate.Evidence{Input: "in-a", Call: "parse at fuzz.c:3", Value: "name", Want: "na", Got: "ma"}
	if check := validate.CheckOutputState(t.Context(), withHandle("m"), cases); !cmp.Equal(check.Evidence, want) || check.Bad != 2 {
		t.Errorf("got %+v with %+v", check, check.Evidence)
	}
}

func TestAConstantReferenceStillExposesADifference(t *testing.T) {
	valid := scripted(func(string, int) *harness.Result { return new(printed("valid", 0)) })
	cases, _, err := validate.RecordCases(t.Context(), valid, inputs("a", "b"))
	if err != nil {
		t.Fatal(err)
	}
	for want, runner := range map[validate.Status]harness.Runner{validate.Skipped: valid, validate.Fail: giving(printed("valid", 0))} {
		if check := validate.CheckOutputState(t.Context(), runner, cases); check.Status != want {
			t.Errorf("want %s, got %+v", want, check)
		}
	}
}

func TestCountsAreInTheJSONOfChecksThatCount(t *testing.T) {
	for want, check := range map[string]validate.Check{
		`{"name":"poc","status":"pass","total":2,"bad":0}`: {Name: validate.PoCCheck, Status: validate.Pass, Total: 2},
		`{"name":"build","status":"pass"}`:                 {Name: validate.BuildCheck, Status: validate.Pass},
	} {
		if got, err := json.Marshal(check); err != nil || string(got) != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}
