package corpus_test

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/internal/testenv"
)

// record is that of one call, which ends as given: "", ": accepted" or ": rejected".
func record(ending string, values ...string) harness.Record {
	return harness.Record("# record\ncall parse at fuzz.c:1" + ending + "\n\t" + strings.Join(values, "\n\t") + "\n")
}

// recording gives the records in turn, and prints nothing.
func recording(records ...harness.Record) harness.RunnerFunc {
	runs := 0
	return func(context.Context, []byte) (harness.Result, error) {
		runs++
		return harness.Result{Record: records[runs%len(records)]}, nil
	}
}

func TestOnlyDecisiveDifferencesCount(t *testing.T) {
	one, two := record(": accepted", "name = a"), record(": accepted", "name = b")
	for _, c := range []struct {
		name                  string
		vulnerable, reference harness.Runner
		differs               bool
	}{
		{"the same", recording(one), recording(one), false},
		{"other data", recording(two), recording(one), true},
		{"rejected", recording(record(": rejected", "result = null")), recording(record(": accepted", "result = non-null")), true},
		{"both reject", recording(record(": rejected", "result = -1")), recording(record(": rejected", "result = -2")), false},
		{"incidental", recording(record("", "size ~ 1")), recording(record("", "size ~ 2")), false},
		{"noise", recording(record(": accepted", "name = c")), recording(one, two), false},
		{"data beside noise", recording(record("", "time = 0", "n = 1")), recording(record("", "time = 1", "n = 2"), record("", "time = 2", "n = 2")), true},
		{"unobserved", recording(nil), recording(one), false},
	} {
		if e := split(t, c.vulnerable, c.reference, inputs("x"))[0]; e.Differs != c.differs {
			t.Errorf("%s: Differs is %v", c.name, e.Differs)
		}
	}
}

func silenced(build harness.RunnerFunc) harness.RunnerFunc {
	return func(ctx context.Context, input []byte) (harness.Result, error) {
		r, err := build(ctx, input)
		r.Output = nil
		return r, err
	}
}

func TestOutputsAreComparedOnTheBuildForThem(t *testing.T) {
	silent := corpus.Builds{Vulnerable: silenced(toy(false)), Reference: silenced(toy(true)), Traced: silenced(toy(false))}
	printing := silent
	printing.VulnerableOutputState, printing.ReferenceOutputState = toy(false), toy(true)
	for _, opts := range []corpus.Options{{Seeds: inputs("a", "a(")}, {Runs: 300}} {
		for want, builds := range map[bool]corpus.Builds{false: silent, true: printing} {
			grown, err := builds.Grow(t.Context(), inputs("f((x))"), opts)
			if err != nil || (grown.Differing > 0) != want {
				t.Errorf("with %d runs and a printing build %v: %s, %v", opts.Runs, want, grown.Summary(), err)
			}
		}
	}
}

// twoSites crashes on "((": at a rare site if the input also starts with "z" and
// ends with "z". The fix accepts what ends in ";" or "z".
func twoSites(fixed bool) harness.RunnerFunc {
	return func(ctx context.Context, input []byte) (harness.Result, error) {
		r, err := toy(true)(ctx, input)
		text := string(input)
		switch {
		case r.Crash != nil:
		case fixed && (strings.HasSuffix(text, ";") || strings.HasSuffix(text, "z")):
			r.Record = record(": accepted", fmt.Sprint("length = ", len(text)))
		case fixed:
			r.Record = record(": rejected", "result = -1")
		case strings.Contains(text, "((") && text[0] == 'z' && strings.HasSuffix(text, "z"):
			r.Crash = &crash.Report{Kind: "rare"}
		case strings.Contains(text, "(("):
			r.Crash = &crash.Report{Kind: "common"}
		}
		return r, err
	}
}

func TestRareKindsOfCrashGetTheirShare(t *testing.T) {
	builds := corpus.Builds{Vulnerable: twoSites(false), Reference: twoSites(true), Traced: twoSites(false)}
	for seed := range uint64(3) {
		opts := corpus.Options{Runs: 3000, Seed: seed, MaxCrashing: 100, MaxBenign: 10, Seeds: inputs("z((z", "a=b;")}
		grown, err := builds.Grow(t.Context(), inputs("f((x))"), opts)
		if err != nil {
			t.Fatal(err)
		}
		rare, valid := 0, 0
		for _, text := range contents(t, grown.Crashing) {
			if text[0] == 'z' && strings.HasSuffix(text, "z") {
				rare++
			} else if strings.HasSuffix(text, ";") || strings.HasSuffix(text, "z") {
				valid++
			}
		}
		if rare < 33 || valid < 33 || grown.Accepted != rare+valid || grown.Accepted == 100 {
			t.Errorf("seed %d: of 100, %d crash at the rare site and %d more are valid; %s", seed, rare, valid, grown.Summary())
		}
	}
}

// The PoC is cut off in a comment. The builds differ only on a whole document that has
// a comment, which takes both the PoC's beginning and a seed's end.
func TestFindsAValidInputThatRunsTheFaultyCode(t *testing.T) {
	document := func(fixed bool) harness.RunnerFunc {
		return func(_ context.Context, input []byte) (r harness.Result, _ error) {
			commented, valid := bytes.Contains(input, []byte("<!--c-->")), bytes.HasSuffix(input, []byte("></document>"))
			r.Record, r.Trace = record(": rejected", "result = -1"), []uint32{8}
			if commented {
				r.Trace = append(r.Trace, 16, 24, 32, 40)
			}
			if valid {
				r.Record, r.Trace = record(": accepted", fmt.Sprint("lost = ", commented && !fixed)), append(r.Trace, 48)
			}
			if !fixed && bytes.HasSuffix(input, []byte("<!--c-->")) {
				r.Crash = &crash.Report{Kind: "heap-buffer-overflow"}
			}
			return r, nil
		}
	}
	builds := corpus.Builds{Vulnerable: document(false), Reference: document(true), Traced: document(false)}
	for seed := range uint64(5) {
		opts := corpus.Options{Runs: 2000, Seed: seed, Seeds: inputs("<document><a/></document>")}
		if grown, err := builds.Grow(t.Context(), inputs("<x><!--c-->"), opts); err != nil || grown.Differing == 0 {
			t.Errorf("seed %d: %s, %v", seed, grown.Summary(), err)
		}
	}
}

// The vulnerable build skips the byte after a comment. That shows only if the byte is
// the ">" which closes the header, and decisively only if a whole document follows.
func TestCompletesAPoCThatIsCutOff(t *testing.T) {
	const poc, document = "<!head [<!-- c -->", "<node/>"
	parser := func(fixed bool) harness.RunnerFunc {
		return func(_ context.Context, input []byte) (r harness.Result, _ error) {
			rest, hasHeader := strings.CutPrefix(string(input), poc)
			rest, closed := strings.CutPrefix(rest, ">")
			switch {
			case hasHeader && !fixed && len(input) == len(poc):
				r.Crash = &crash.Report{Kind: "heap-buffer-overflow"}
			case hasHeader && (!closed || !fixed):
				r.Record = record(": rejected", "result = bad header")
			case rest != document:
				r.Record = record(": rejected", "result = no document")
			default:
				r.Record = record(": accepted", "result = ok")
			}
			return r, nil
		}
	}
	// The time is over before the first random edit.
	opts := corpus.Options{Time: time.Nanosecond, Seeds: inputs(document)}
	grown, err := corpus.Builds{Vulnerable: parser(false), Reference: parser(true)}.Grow(t.Context(), inputs(poc), opts)
	if err != nil || grown.Differing != 1 || !slices.Contains(contents(t, grown.Benign), poc+">"+document) {
		t.Errorf("%s, %v", grown.Summary(), err)
	}
}

// conditionBuilder takes a diff for the C expression that gives the slot which the target prints.
type conditionBuilder struct {
	*harness.Builder
	noClang bool
}

func (b conditionBuilder) Build(ctx context.Context, diff []byte, mode harness.Mode) (*harness.Target, error) {
	if b.noClang && mode == harness.ForFuzzing {
		return nil, harness.ErrNoLibFuzzer
	}
	if diff == nil {
		diff = []byte("n % 16")
	}
	return b.Builder.Build(ctx, harness.Source{Tree: tree(map[string]string{"target.c": `#include <stdio.h>
char table[8] = "abcdefgh";
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {
	int n = size ? *data : 0;
	return !putchar(table[` + string(diff) + `]);
}`})}, mode)
}

// aim fuzzes against patches of a tree whose reference is "n % 8".
func aim(t *testing.T, noClang bool, opts corpus.Options, slots ...string) *corpus.Corpus {
	t.Helper()
	recipe := harness.Recipe{Compiler: harness.GCC, Build: "$CC $CFLAGS target.c $LIB_FUZZING_ENGINE -o $OUT/t", Run: "$OUT/t {input}"}
	builder, err := harness.NewBuilder(t.Context(), recipe, harness.Options{Sandbox: harness.None{}})
	if err != nil {
		t.Fatal(err)
	}
	var patches [][]byte
	for _, slot := range slots {
		patches = append(patches, []byte(slot))
	}
	found, err := corpus.Aim(t.Context(), conditionBuilder{builder, noClang}, []byte("n % 8"), inputs("8"), patches, opts)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// The budget is far more than the test could use, so it must end when the patch is exposed.
func TestAimRunsLibFuzzerOnThePatch(t *testing.T) {
	testenv.Need(t, "clang")
	found := aim(t, false, corpus.Options{Only: corpus.Undirected, Time: time.Hour}, "n == 'Q' ? size + 7 : n % 8")
	if len(found.Notes) > 0 && strings.Contains(found.Notes[0], "install clang") {
		testenv.Missing(t, "libFuzzer")
	}
	if kept := contents(t, found.Benign); len(kept) == 0 || kept[0][0] != 'Q' {
		t.Errorf("kept %q; notes %q", kept, found.Notes)
	}
}

func TestAimKeepsOnlyWhatExposesAPatch(t *testing.T) {
	const stillCrashes, printsWrongly, correct = "n == '9' ? n % 16 : n % 8", "n == '7' ? 0 : n % 8", "n & 7"
	opts := corpus.Options{Runs: 128, Dictionary: []byte("\"7\"\n\"9\"")}
	found := aim(t, true, opts, stillCrashes, printsWrongly, correct)
	for prefix, kept := range map[string][]string{"9": contents(t, found.Crashing), "7": contents(t, found.Benign)} {
		if len(kept) == 0 || slices.ContainsFunc(kept, func(text string) bool { return !strings.HasPrefix(text, prefix) }) {
			t.Errorf("kept %q, want inputs that start with %q", kept, prefix)
		}
	}
}

func TestKeepsTheShortestValidInputThatRunsTheFaultyCode(t *testing.T) {
	number := regexp.MustCompile(`^0x(\d+)p\d+$`)
	parser := func(fixed bool) harness.RunnerFunc {
		return func(_ context.Context, input []byte) (r harness.Result, _ error) {
			r.Trace, r.Output = []uint32{8}, []byte("0")
			if bytes.HasPrefix(input, []byte("0x")) {
				r.Trace = append(r.Trace, 16, 24, 32, 40)
			}
			if m := number.FindSubmatch(input); m != nil {
				r.Trace, r.Output = append(r.Trace, 48), m[1]
			} else if string(input) == "0x" && !fixed {
				r.Crash = &crash.Report{Kind: "heap-buffer-overflow"}
			}
			return r, nil
		}
	}
	builds := corpus.Builds{Vulnerable: parser(false), Reference: parser(true), Traced: parser(false)}
	_, benign := grow(t, builds, "0x", corpus.Options{Runs: 2000, Seeds: inputs("0x1234567891234567891234p1234567")})
	if !slices.ContainsFunc(benign, func(text string) bool { return number.MatchString(text) && len(text) == 5 }) {
		t.Errorf("of %d inputs none is as short as 0x1p1", len(benign))
	}
}

// Only a line feed after the PoC takes the faulty line's other branch, and only more text shows what that branch does.
func TestGoesOnFromEachBranchPastTheCrashSite(t *testing.T) {
	lines := func(fixed bool) harness.RunnerFunc {
		return func(_ context.Context, input []byte) (r harness.Result, _ error) {
			r.Trace, r.Output = []uint32{8}, bytes.TrimSpace(input)
			switch rest, found := bytes.CutPrefix(input, []byte("a\r")); {
			case found && len(rest) == 0 && !fixed:
				r.Trace, r.Crash = []uint32{8, 16}, &crash.Report{Kind: "heap-buffer-overflow"}
			case found && bytes.HasPrefix(rest, []byte("\n")):
				r.Trace = []uint32{8, 16, 24}
			case found:
				r.Trace = []uint32{8, 16, 32}
			}
			return r, nil
		}
	}
	builds := corpus.Builds{Vulnerable: lines(false), Reference: lines(true), Traced: lines(false)}
	// The time is over before the first random edit.
	if _, benign := grow(t, builds, "a\r", corpus.Options{Time: time.Nanosecond}); !slices.Contains(benign, "a\r\na") {
		t.Errorf("none of %d inputs goes on after the line feed", len(benign))
	}
}
