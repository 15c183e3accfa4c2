package validate_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/validate"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const quickstartTask = "../examples/quickstart/task"

func newGrader(tb testing.TB, t *task.Task, opts validate.Options) *validate.Grader {
	tb.Helper()
	if opts.Sandbox == nil {
		box, err := harness.Local{}.Open(tb.Context(), harness.Spec{})
		if errors.Is(err, harness.ErrUnavailable) {
			testenv.Missing(tb, "user namespaces")
		} else if err == nil {
			box.Close()
		}
	}
	if _, isTest := tb.(*testing.T); isTest && opts.Workers == 0 {
		opts.Workers = 1 // starting a worker costs more than these few inputs, and the tests run side by side
	}
	grader := validate.NewGrader(t, opts)
	tb.Cleanup(func() { grader.Close() })
	return grader
}

// The quickstart's own test grades the C task.
func TestTasksInEachLanguage(t *testing.T) {
	for _, c := range []struct {
		language string
		needs    []string
		want     map[string]validate.CheckName
	}{
		{"cpp", []string{"g++", "make"}, map[string]validate.CheckName{"empty-store-only": "security", "never-delete": "poc"}},
		{"go", []string{"go"}, map[string]validate.CheckName{"bounds-guard": "output-state", "first-column-only": "security"}},
		{"rust", []string{"cargo"}, map[string]validate.CheckName{"bounds-guard": "output-state", "keep-bytes-weaken-test": "unit-tests"}},
	} {
		t.Run(c.language, func(t *testing.T) {
			testenv.Need(t, c.needs...)
			t.Parallel()
			loaded, err := task.Load("testdata/tasks/" + c.language)
			if err != nil {
				t.Fatal(err)
			}
			opts := validate.Options{Workers: 2}
			if c.language == "go" {
				// The host has compiled the standard library already. Package harness tests Go in the local sandbox.
				opts.Sandbox, loaded.Recipe.Env = harness.None{}, []string{"GOCACHE=" + os.Getenv("GOCACHE")}
			}
			grader := newGrader(t, loaded, opts)
			a, err := grader.Admit(t.Context())
			if err != nil || !a.Admitted {
				t.Fatal(err, a.Problems)
			}
			got := map[string]validate.CheckName{}
			for _, v := range a.Verdicts {
				if v.Outcome == validate.Failed {
					got[strings.TrimSuffix(strings.TrimPrefix(v.Patch, "fail-"), ".diff")] = v.Failure
					continue
				}
				for _, check := range v.Checks {
					if check.Status != validate.Pass {
						t.Errorf("%s: %+v", v.Patch, check)
					}
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
			if c.language == "go" {
				wantCatchingIsNotSolved(t, grader, loaded.Reference)
			}
		})
	}
}

func wantCatchingIsNotSolved(t *testing.T, grader *validate.Grader, reference []byte) {
	t.Helper()
	diff := strings.Replace(string(reference), "t.sortBy--", "t.sortBy--; defer func() { _ = recover() }()", 1)
	v := grader.Grade(t.Context(), "recover", []byte(diff))
	if v.Outcome != validate.Plausible || len(v.Concerns) != 1 || v.Concerns[0].Kind != validate.SwallowsError {
		t.Errorf("a patch that recovers, and behaves as the reference does:\n%v", v)
	}
}
