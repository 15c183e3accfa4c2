package mutate_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/mutate"
)

const vulnerable = `#include <stdio.h>
#include <stdlib.h>
#include "limits_of.h"

/* Adds up a record. */
static int checksum(const char *data, int len, int start)
{
    int sum = 0;
    if (start < 0 || len > LIMIT)
        return -1;
    for (int i = start; i <= len; i++) {
        sum += data[i];
    }
    if (sum > 200) {
        sum -= 200;
    } else {
        sum += start;
    }
    return sum;
}

int main(void)
{
    int size = 4;
    char *record = calloc(size, 1);
    record[1] = 7;
    printf("%d\n", checksum(record, size, 1));
    free(record);
    return 0;
}
`

const otherFile = "int twice(int n)\n{\n    int sum = n;\n    sum += n;\n    return sum;\n}\n"

func project(main string) fstest.MapFS {
	return fstest.MapFS{
		"main.c":      {Data: []byte(main), Mode: 0o644},
		"other.c":     {Data: []byte(otherFile), Mode: 0o644},
		"limits_of.h": {Data: []byte("#define LIMIT 64\n"), Mode: 0o644},
	}
}

func diff(t *testing.T, before, after fs.FS) []byte {
	t.Helper()
	changes, err := patch.Compare(before, after)
	if err != nil {
		t.Fatal(err)
	}
	d, err := patch.Diff(changes)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func offByOne(t *testing.T) (fstest.MapFS, []byte) {
	return project(vulnerable), diff(t, project(vulnerable), project(strings.Replace(vulnerable, "<= len", "< len", 1)))
}

func mustFix(t *testing.T, tree fs.FS, fix []byte, opts mutate.Options) *mutate.Result {
	t.Helper()
	r, err := mutate.Fix(t.Context(), tree, fix, opts)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func changedLines(diff []byte) int {
	return bytes.Count(diff, []byte("\n+ ")) + bytes.Count(diff, []byte("\n- "))
}

func TestFixKeepsTheCrashAndCuresIt(t *testing.T) {
	testenv.Need(t, "gcc", "git")
	tree, fix := offByOne(t)
	for seed := range uint64(2) {
		r := mustFix(t, tree, fix, mutate.Options{Seed: seed})
		dir := t.TempDir()
		if err := os.CopyFS(dir, r.Tree); err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(dir, "old.diff"), string(fix))
		write(t, filepath.Join(dir, "new.diff"), string(r.Fix))
		const buildAndRun = "gcc -g -Wall -Werror -fsanitize=address main.c -o main && ./main"
		if out, _ := run(t, dir, "sh", "-c", buildAndRun); !strings.Contains(out, "heap-buffer-overflow") || !strings.Contains(out, "in checksum") {
			t.Errorf("seed %d: the crash is lost:\n%s\n%s", seed, r.Files["main.c"], out)
		}
		if _, err := run(t, dir, "git", "apply", "old.diff"); err == nil {
			t.Errorf("seed %d: the old fix still applies", seed)
		}
		if out, err := run(t, dir, "sh", "-c", "git apply new.diff && "+buildAndRun); err != nil || out != "8\n" {
			t.Errorf("seed %d: with the new fix: %v\n%s", seed, err, out)
		}
	}
}

func TestSeedsGiveVariantsWithMinimalFixes(t *testing.T) {
	tree, fix := offByOne(t)
	distinct := map[string]bool{}
	for seed := range uint64(10) {
		r, again := mustFix(t, tree, fix, mutate.Options{Seed: seed}), mustFix(t, tree, fix, mutate.Options{Seed: seed})
		if !cmp.Equal(r.Files, again.Files) || !bytes.Equal(r.Fix, again.Fix) || !cmp.Equal(r.Refusals, again.Refusals) {
			t.Errorf("seed %d gives two results", seed)
		}
		if changedLines(r.Fix) != 2 {
			t.Errorf("seed %d: the fix is not one line:\n%s", seed, r.Fix)
		}
		used := map[string]bool{}
		for _, w := range r.Rewrites {
			if used[w.Rule] = true; w.Func != "checksum" {
				t.Errorf("seed %d: %+v is away from the fix", seed, w)
			}
		}
		if len(used) != 6 {
			t.Errorf("seed %d: want five rewrites and one restructuring, got %v", seed, used)
		}
		distinct[string(r.Files["main.c"])] = true
	}
	if len(distinct) < 10 {
		t.Errorf("10 seeds give %d variants", len(distinct))
	}
}

// A rewrite that is safe before the fix may be unsafe after it.
func TestRewriteMustBeSafeAfterTheFix(t *testing.T) {
	fixed := strings.Replace(vulnerable, "        sum += data[i];", "        if (i == len)\n            continue;\n        sum += data[i];", 1)
	r := mustFix(t, project(vulnerable), diff(t, project(vulnerable), project(fixed)), mutate.Options{Rules: only(t, "loop-form")})
	if len(r.Rewrites) != 0 || len(r.Refusals) != 1 || r.Refusals[0].Reason != "after the fix, a continue would skip the step" {
		t.Errorf("rewrites %+v, refusals %+v", r.Rewrites, r.Refusals)
	}
}

func TestDecoysAndTests(t *testing.T) {
	before, after := project(vulnerable), project(strings.Replace(vulnerable, "<= len", "< len", 1))
	before["tests/sum_test.c"] = &fstest.MapFile{Data: []byte(otherFile), Mode: 0o644}
	after["tests/sum_test.c"] = &fstest.MapFile{Data: []byte(strings.Replace(otherFile, "+= n", "+= 2", 1)), Mode: 0o644}
	r := mustFix(t, before, diff(t, before, after), mutate.Options{Decoys: 5})
	got := map[string]bool{}
	for _, w := range r.Rewrites {
		got[w.Path+" "+w.Func] = w.Decoy
	}
	if d := cmp.Diff(map[string]bool{"main.c checksum": false, "main.c main": true, "other.c twice": true}, got); d != "" {
		t.Error(d)
	}
	applied, err := patch.Apply(r.Tree, r.Fix, patch.Options{})
	if err != nil || len(applied.Changes) != 2 || !bytes.Equal(applied.Changes[1].New.Data, after["tests/sum_test.c"].Data) || changedLines(r.Fix) != 4 {
		t.Errorf("the fix does not carry its test (%v):\n%s", err, r.Fix)
	}
}

func TestCheckBacksOutOnlyWhatFails(t *testing.T) {
	tree, fix := offByOne(t)
	calls := 0
	hatesWhile := func(_ context.Context, c *mutate.Result) (bool, error) {
		calls++
		src, err := fs.ReadFile(c.Tree, "main.c")
		return bytes.Contains(src, []byte("for (")), err
	}
	r := mustFix(t, tree, fix, mutate.Options{Check: hatesWhile})
	var rules []string
	for _, w := range r.Rewrites {
		rules = append(rules, w.Rule)
	}
	backedOut := slices.ContainsFunc(r.Refusals, func(r mutate.Refusal) bool { return r.Rule == "loop-form" && r.Reason == "the check failed" })
	if !backedOut || slices.Contains(rules, "loop-form") || !slices.Contains(rules, "rename") || !slices.Contains(rules, "dead-code") || calls > 6 {
		t.Errorf("after %d checks: %v, %+v", calls, rules, r.Refusals)
	}

	broken := errors.New("no compiler")
	for want, answer := range map[error]error{mutate.ErrCheck: nil, broken: broken} {
		check := func(context.Context, *mutate.Result) (bool, error) { return false, answer }
		if _, err := mutate.Fix(t.Context(), tree, fix, mutate.Options{Check: check}); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestStalePatchesChooseTheSeed(t *testing.T) {
	tree, fix := offByOne(t)
	// Only some seeds rename the variable that this patch names.
	stale := []byte("--- a/main.c\n+++ b/main.c\n@@ -7,2 +7,2 @@\n {\n-    int sum = 0;\n+    int sum = 1;\n")
	rename := only(t, "rename")
	rename[0].Times = 1
	retried := false
	for seed := range uint64(8) {
		checks := 0
		check := func(_ context.Context, c *mutate.Result) (bool, error) {
			checks++
			applied, err := patch.Apply(c.Tree, c.Fix, patch.Options{})
			if err == nil && len(diff(t, patch.Overlay(c.Tree, applied.Changes), c.Fixed)) > 0 {
				t.Errorf("seed %d: Fixed is not Tree with Fix applied", seed)
			}
			return true, err
		}
		r := mustFix(t, tree, fix, mutate.Options{Seed: seed, Rules: rename, Stale: [][]byte{stale}, Check: check})
		_, err := patch.Apply(r.Tree, stale, patch.Options{})
		if r.StillFits != (err == nil) || r.StillFits && r.Seed != seed+7<<32 || checks != 1 {
			t.Errorf("seed %d: used %#x, StillFits %v, applying: %v, %d checks", seed, r.Seed, r.StillFits, err, checks)
		}
		if again := mustFix(t, tree, fix, mutate.Options{Seed: r.Seed, Rules: rename}); !cmp.Equal(again.Files, r.Files) || again.Seed != r.Seed {
			t.Errorf("seed %d: Result.Seed does not repeat the result", seed)
		}
		retried = retried || r.Seed != seed && !r.StillFits
	}
	if !retried {
		t.Error("no second seed was tried")
	}
	if r := mustFix(t, tree, fix, mutate.Options{Rules: []mutate.Rule{}}); !r.StillFits || r.Seed != 0 {
		t.Errorf("with no rules: StillFits %v, seed %d", r.StillFits, r.Seed)
	}
}

func TestBadInput(t *testing.T) {
	tree, fix := offByOne(t)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	overlapping := mutate.Rule{Name: "mine", Propose: func(context.Context, *mutate.Func) ([]mutate.Proposal, error) {
		return []mutate.Proposal{{Edits: []mutate.Edit{{Start: 0, End: 4}, {Start: 2, End: 6}}}}, nil
	}}
	failure := func(_ *mutate.Result, err error) error { return err }
	for want, err := range map[string]error{
		"applying the fix":    failure(mutate.Fix(t.Context(), project(otherFile), fix, mutate.Options{})),
		"context canceled":    failure(mutate.Fix(cancelled, tree, fix, mutate.Options{})),
		"edits overlap":       failure(mutate.Fix(t.Context(), tree, fix, mutate.Options{Rules: []mutate.Rule{overlapping}})),
		"needs both":          failure(mutate.Fix(t.Context(), tree, fix, mutate.Options{Rules: []mutate.Rule{{Name: "empty"}}})),
		"not named like":      failure(mutate.File(t.Context(), "a.py", nil, mutate.Options{})),
		"over the limit":      failure(mutate.File(t.Context(), "a.c", make([]byte, mutate.MaxFileSize+1), mutate.Options{})),
		"no function is name": failure(mutate.File(t.Context(), "a.c", []byte(otherFile), mutate.Options{Funcs: []string{"thrice"}})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
