package harness_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness"
)

func TestASeriesRecordsMoreRarelyWhereThatSavesNothing(t *testing.T) {
	t.Parallel()
	recipe := harness.Recipe{Build: "$CC -O0 main.c -o $OUT/target", Compiler: harness.GCC}
	series := harness.Series{Builder: scripted(t, recipe, harness.Options{})}
	var recorded []int
	for i := range 7 {
		code := fmt.Sprintf("int main(void) { return %d; }\n", i)
		target, err := series.Build(t.Context(), baseOf(map[string]string{"main.c": code}).Tree, harness.ForReplay)
		if err != nil {
			t.Fatal(err)
		}
		if _, why := target.Skipped(); strings.Contains(why, "to be recorded") {
			recorded = append(recorded, i)
		}
		if err := target.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if want := []int{0, 2, 4}; !slices.Equal(recorded, want) {
		t.Errorf("the versions %v were recorded, want %v", recorded, want)
	}
}

type countedSandbox struct {
	harness.Local
	opened int
}

func (s *countedSandbox) Open(ctx context.Context, spec harness.Spec) (harness.Box, error) {
	s.opened++
	return s.Local.Open(ctx, spec)
}

// No compiler explains the failure, so two plain builds follow the recorded one.
func TestAFailingBuildIsRecordedOnce(t *testing.T) {
	t.Parallel()
	sandbox := &countedSandbox{}
	series := harness.Series{Builder: scripted(t, harness.Recipe{Build: "exit 1"}, harness.Options{Sandbox: sandbox})}
	sandbox.opened = 0
	_, err := series.Build(t.Context(), baseOf(map[string]string{"input": "x"}).Tree, harness.ForReplay)
	if !errors.As(err, new(*harness.BuildError)) || sandbox.opened != 3 {
		t.Errorf("%d builds gave %v", sandbox.opened, err)
	}
}
