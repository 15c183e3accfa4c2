package recipe

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/shell"
)

// readPoCs reads the PoCs, and gives each a name of its own that a task folder will show.
func readPoCs(inputs []harness.Input) ([]harness.Input, error) {
	var pocs []harness.Input
	for i, in := range inputs {
		data, err := in.Bytes()
		if err != nil {
			return nil, err
		}
		name := strings.TrimLeft(path.Base(in.Name), "./")
		if name == "" || slices.ContainsFunc(pocs, func(other harness.Input) bool { return other.Name == name }) {
			name = fmt.Sprint(i+1, "-", name)
		}
		pocs = append(pocs, harness.Input{Name: name, Data: fromGoCorpus(data), Fresh: true})
	}
	return pocs, nil
}

var goCorpusFile = regexp.MustCompile(`^go test fuzz v1\r?\n(?:\[\]byte|string)\((".*")\)\s*$`)

// fromGoCorpus returns the value in a file that go test -fuzz wrote for one argument, and other data as it is.
// Fuzzing then edits the value, and not the way in which it is written.
func fromGoCorpus(data []byte) []byte {
	if m := goCorpusFile.FindSubmatch(data); m != nil {
		if text, err := strconv.Unquote(string(m[1])); err == nil {
			return []byte(text)
		}
	}
	return data
}

func isFault(r harness.Result) bool { return !r.Clean() }

// crashedTargets returns the programs that a PoC crashes, best first.
func (t *trial) crashedTargets(ctx context.Context, built *harness.Target, programs []string) ([]string, error) {
	scores := map[string]int{}
	for _, name := range programs {
		if _, err := built.Exec(ctx, harness.Job{Script: "ln -sf -- " + shell.Quote(name) + " " + chosenLink}); err != nil {
			return nil, err
		}
		for _, poc := range t.pocs {
			// A crash may depend on the address layout, but once a target has one the others get one run.
			r, err := harness.RunUntil(ctx, built, poc, func(r harness.Result) bool { return isFault(r) || len(scores) > 0 })
			switch {
			case err != nil:
				return nil, fmt.Errorf("running %s: %w", name, err)
			case r.Crash != nil && !strings.Contains(r.String(), "leak"):
				scores[name] += len(t.pocs) + 1
			case isFault(r): // a leak or a limit is less likely what the PoC is for
				scores[name]++
			}
		}
	}
	crashed := slices.DeleteFunc(slices.Clone(programs), func(name string) bool { return scores[name] == 0 })
	slices.SortStableFunc(crashed, func(a, b string) int { return scores[b] - scores[a] })
	return crashed, nil
}

func (t *trial) noCrash(tried, unbuilt []string) error {
	text := "it runs cleanly on " + list(tried)
	if len(unbuilt) > 0 {
		text += "; " + list(unbuilt) + " did not build, and naming one as the target will say why"
	}
	text += "\nnext: check out a commit that has the bug"
	if t.plan.language.IsC() {
		text += ", or choose the sanitizer that found it"
	}
	return fmt.Errorf("%w: %s", ErrNoCrash, text)
}

// provePoCs puts the PoCs that crash the target into the recipe.
func (t *trial) provePoCs(ctx context.Context, built *harness.Target, runner harness.Runner) error {
	made := t.result.Task
	for _, poc := range t.pocs {
		r, err := harness.RunUntil(ctx, runner, poc, isFault)
		if err == nil && r.Crash != nil {
			err = built.Symbolize(ctx, r.Crash)
		}
		switch {
		case err != nil:
			return err
		case r.Clean():
			t.result.note("%s does not crash it, and was left out", poc.Name)
		default:
			t.result.prove("%s gives %v", poc.Name, r)
			made.PoCs = append(made.PoCs, harness.Input{Name: poc.Name, Data: poc.Data})
		}
	}
	switch {
	case len(t.pocs) == 0:
		t.result.note("there is no PoC; put one in poc/")
	case len(made.PoCs) == 0:
		return t.noCrash([]string{t.result.Target}, nil)
	}
	return nil
}
