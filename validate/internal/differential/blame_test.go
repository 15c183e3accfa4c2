package differential

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/internal/patch"
)

const before = `int get(int i)
{
	int a = table[i];
	return a + other[i];
}
int parse(int i)
{
	return get(i);
}
`

func editOf(t *testing.T, from, to string) Edit {
	t.Helper()
	after := strings.Replace(before, from, to, 1)
	e, err := ReadEdit("c", []patch.Change{{Path: "lib/a.c", Old: &patch.Blob{Data: []byte(before)}, New: &patch.Blob{Data: []byte(after)}}})
	if err != nil || after == before {
		t.Fatal(from, err)
	}
	return e
}

// A table is a build that crashes on the inputs that it lists.
type table map[string]*crash.Report

func (b table) Replay(ctx context.Context, inputs []harness.Input, each func(int, harness.Result) error) error {
	return harness.RunnerFunc(func(_ context.Context, data []byte) (harness.Result, error) {
		return harness.Result{Crash: b[string(data)]}, nil
	}).Replay(ctx, inputs, each)
}
func (b table) WithOptions(string) harness.Runner               { return b }
func (table) Symbolize(context.Context, ...*crash.Report) error { return nil }

func at(function string, line int, caller string) *crash.Report {
	return &crash.Report{Tool: crash.ASan, Kind: "heap-buffer-overflow", Frames: []crash.Frame{
		{Function: function, File: "/src/lib/a.c", Line: line}, {Function: caller, File: "/src/lib/b.c", Line: 90},
	}}
}

func TestBlame(t *testing.T) {
	const poc, near, far = "the proof of concept", "the proof of concepT", "something else altogether"
	bug, elsewhere := at("get", 3, "parse"), at("print", 40, "main_loop")
	inCaller, inGet := editOf(t, "\treturn get", "\tif (i > 9) return 0;\n\treturn get"), editOf(t, "\tint a", "\tif (i > 9) return 0;\n\tint a")
	for _, c := range []struct {
		name     string
		edit     Edit
		input    string
		was, got *crash.Report
		want     Blame
	}{
		{"the same stack", inCaller, far, bug, bug, SameBug},
		{"the same line, moved by the patch", inGet, far, bug, at("get", 4, "parse"), SameBug},
		{"another caller of a helper", inCaller, far, at("get", 3, "dump"), at("get", 3, "dump"), Unsure},
		{"another caller, a byte from the PoC", inCaller, near, at("get", 3, "dump"), at("get", 3, "dump"), SameBug},
		{"another caller of the function that was patched", inGet, far, at("get", 3, "dump"), at("get", 4, "dump"), SameBug},
		{"another line of the function", inCaller, far, at("get", 4, "parse"), at("get", 4, "parse"), Unsure},
		{"another bug", inCaller, far, at("scan", 2, "x"), at("scan", 2, "x"), Old},
		{"a known bug behind this one", inCaller, far, bug, at("print", 41, "main_loop"), Old},
		{"an unknown one behind it", inCaller, far, bug, at("scan", 2, "x"), Unsure},
		{"in the patch's own line", inCaller, far, bug, at("parse", 8, "x"), New},
		{"on a harmless input", inCaller, far, nil, at("scan", 2, "x"), New},
		{"a known bug on a harmless input", inCaller, far, nil, at("print", 41, "main_loop"), Unsure},
	} {
		t.Run(c.name, func(t *testing.T) {
			ctx := t.Context()
			b, err := NewBaseline(ctx, table{poc: bug, "old": elsewhere, c.input: c.was}, []harness.Input{named([]byte(poc))})
			if err != nil {
				t.Fatal(err)
			}
			if err := b.Add(ctx, Near, []harness.Input{named([]byte("old")), named([]byte(c.input))}); err != nil {
				t.Fatal(err)
			}
			p := b.NewPatch(table{c.input: c.got}, c.edit)
			if err := p.Examine(ctx); err != nil {
				t.Fatal(err)
			}
			found := p.Findings(Old, Unsure, New, SameBug)
			if len(found) != 1 || found[0].Blame != c.want || (p.Fault() != nil) != (c.want >= New) {
				t.Errorf("found %+v and the fault %+v; want blame %d", found, p.Fault(), c.want)
			}
		})
	}
}

// A stuck build hangs on every input, and counts them.
type stuck struct {
	table
	runs *int
}

func (b stuck) Replay(ctx context.Context, inputs []harness.Input, each func(int, harness.Result) error) error {
	return harness.RunnerFunc(func(context.Context, []byte) (harness.Result, error) {
		*b.runs++
		return harness.Result{Exit: harness.Exit{Limit: harness.TimeLimit}, Wall: time.Second}, nil
	}).Replay(ctx, inputs, each)
}
func (b stuck) WithOptions(string) harness.Runner { return b }

func TestAPatchThatHangsIsNotWaitedForAgainAndAgain(t *testing.T) {
	b, err := NewBaseline(t.Context(), table{"poc": at("get", 3, "parse")}, []harness.Input{named([]byte("poc"))})
	for i := range 100 {
		err = errors.Join(err, b.Add(t.Context(), Near, []harness.Input{named([]byte{byte(i)})}))
	}
	build := stuck{runs: new(0)}
	p := b.NewPatch(build, Edit{})
	if err := errors.Join(err, p.Examine(t.Context()), p.Examine(t.Context())); err != nil {
		t.Fatal(err)
	}
	if f := p.Fault(); f == nil || f.Blame != New || *build.runs > maxLimits+1 {
		t.Errorf("the fault is %+v, after %d runs", f, *build.runs)
	}
}

func TestReadingAnEdit(t *testing.T) {
	for to, want := range map[string]bool{
		"if (i > 9) return 0; /* why */\n\tint a = table[i];": true,
		"int a = i > 9 ? 0 : table[i];":                       true,
		"int a = table[i - 1];":                               false,
		"if (i > 9) return 0;\n\tint a = table[0];":           false,
	} {
		if e := editOf(t, "int a = table[i];", to); e.OnlyGuards("get") != want || e.OnlyGuards("parse") {
			t.Errorf("%q: want OnlyGuards %v, and only of get", to, want)
		}
	}
	e := editOf(t, "return get(i);", `try { return get(i == 0x1234 ? '\t' : *"MAGIC"); } catch (...) { return 0; }`)
	for _, word := range []string{"MAGIC", "\t", "4661", "\x12\x34", "\x34\x12"} {
		if !slices.ContainsFunc(e.Words(), func(w []byte) bool { return string(w) == word }) {
			t.Errorf("no %q in %q", word, e.Words())
		}
	}
	if got := e.Catches(); got != "lib/a.c:8" {
		t.Errorf("catches at %q", got)
	}
	if one := editOf(t, "get(i);", "get(1);"); !one.Equal(editOf(t, "get(i);", "get( 1 ); // one")) || one.Equal(e) {
		t.Error("edits are not compared by their tokens")
	}
}
