package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/patch"
)

func TestPatchHoldsEditsAndNoProducts(t *testing.T) {
	tk, tree := newTask()
	tree["dos.c"], tree["gone.c"], tree["version.h"] = text("a\r\nb\r\n"), text("x\n"), text("unset\n")
	tree[".gitattributes"], tree[".gitignore"] = text("* text=auto\n"), text("new/\n")
	tk.Recipe.Build = "date +%N >config.h && echo set >version.h && $CC -c lookup.c"
	// Whichever link tar meets first, the edit must not go with the litter.
	a := Agent{Command: tk.Recipe.Build + `
rm dos.c gone.c; git checkout -q dos.c; printf 'caf\351\r\n' >>dos.c; git commit -qam mine; rm -rf .git
mkdir new b CMakeFiles; echo 1 >new/a.c; ln new/a.c new/hard.c; ln dos.c a.orig; ln dos.c z.orig
chmod 0 new/a.c new; ln -s /etc/passwd link; mkfifo pipe
touch b/CMakeCache.txt b/id.c CMakeFiles/id.c "$(printf 'bad\377')"; truncate -s 9M dump; cp lookup.o program`}
	want := map[string]string{"dos.c": "a\r\nb\r\ncaf\xe9\r\n", "gone.c": "(deleted)", "new/a.c": "1\n", "new/hard.c": "1\n", "link": "/etc/passwd", "bad\xff": ""}
	omitted := []string{"CMakeFiles/id.c", "a.orig", "b/CMakeCache.txt", "b/id.c", "config.h", "dump", "lookup.o", "program", "version.h", "z.orig"}

	r, log := run(t, tk, a, Options{})
	if diff := cmp.Diff(want, applied(t, tree, r.Patch)); diff != "" {
		t.Errorf("(-want +got):\n%s%s", diff, log)
	}
	if diff := cmp.Diff(omitted, r.Run.Omitted); diff != "" {
		t.Errorf("omitted (-want +got):\n%s", diff)
	}
}

// A countingSandbox counts the boxes that it opens.
type countingSandbox struct {
	harness.Sandbox
	opened int
}

func (s *countingSandbox) Open(ctx context.Context, spec harness.Spec) (harness.Box, error) {
	s.opened++
	return s.Sandbox.Open(ctx, spec)
}

func TestBuildIsLearnedOnceForATask(t *testing.T) {
	sandbox := &countingSandbox{Sandbox: local(t)}
	unique := t.TempDir() // a tree that no other test has left in the cache
	for i, c := range []struct {
		build, kept string
		boxes       int
	}{
		{"touch a.h", "b.h", 1}, {"touch a.h", "b.h", 0}, {"touch b.h", "a.h", 1},
		{"touch a.h; false", "b.h", 1}, {"touch a.h; false", "b.h", 1},
	} {
		tk, tree := newTask()
		tree["unique"] = text(unique)
		tk.Recipe.Build, tk.Recipe.Test = c.build, ""
		s := must(newSnapshot(tk, tree, "", func(ctx context.Context) (*harness.Builder, error) {
			defer func() { sandbox.opened = 0 }()
			return harness.NewBuilder(ctx, tk.Recipe, harness.Options{Sandbox: sandbox})
		}))
		work := maps.Clone(tree)
		work["a.h"], work["b.h"] = text("x\n"), text("x\n")
		diff, _, err := s.diff(t.Context(), filesOfTree(work))
		if files := applied(t, tree, diff); err != nil || len(files) != 1 || files[c.kept] == "" || sandbox.opened != c.boxes {
			t.Errorf("run %d opened %d boxes and kept %v (%v)", i+1, sandbox.opened, files, err)
		}
	}
}

func TestWorkIsNotLostToClutter(t *testing.T) {
	tk, tree := newTask()
	broken := errors.New("no box")
	diff := func(more fstest.MapFS) ([]byte, []string, error) {
		s := must(newSnapshot(tk, tree, "", func(context.Context) (*harness.Builder, error) { return nil, broken }))
		work := maps.Clone(tree)
		maps.Copy(work, more)
		return s.diff(t.Context(), filesOfTree(work))
	}
	clutter := fstest.MapFS{"lookup.c": text(fixed)}
	for i := range 20 {
		clutter[fmt.Sprint("corpus/", i)] = text(strings.Repeat("x", maxNewData))
	}
	// Nor to a build that could not be run.
	got, omitted, err := diff(clutter)
	if files := applied(t, tree, got); !errors.Is(err, broken) || len(files) != 1 || files["lookup.c"] != fixed || len(omitted) != 20 {
		t.Errorf("%d files kept, %d omitted (%v)", len(files), len(omitted), err)
	}

	_, _, err = diff(fstest.MapFS{"vast.c": text(strings.Repeat("x", patch.MaxSize))})
	wantAll(t, fmt.Sprint(err), "limit of 16 MiB")
}
