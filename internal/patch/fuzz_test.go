package patch

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func FuzzApply(f *testing.F) {
	for i, name := range must(filepath.Glob("testdata/cases/*/patch.diff")) {
		f.Add(must(os.ReadFile(name)), i%8 == 7)
	}
	f.Add([]byte(editX+move("copy", "src/x.c", "y.c")+move("rename", "ln.c", "l")+create("/w/src/n.c")), false)
	f.Add([]byte(names("a/twice.c", "b/twice.c")+"@@ @@\n b\n-bug\n+fix\n\\ No newline\n@@ -1,0 +2 @@\n+c\n"), false)
	f.Add([]byte(names("a/u.c", "b/u.c")+"@@ -1 +1 @@\n-v\n+u\n"+names("win.c.orig", "win.c")+"@@ -2 +2 @@\n-c\n+b\n"), true)
	f.Add([]byte(names("a/twice.c", "b/twice.c")+"@@ -1 +1,4 @@\n+x\n+y\n+z\n a\n"+names("a/twice.c", "b/twice.c")+"@@ -4,2 +7 @@\n-a\n b\n"), false)
	f.Add([]byte(create("\"b/caf\\351\xe9\"")), false)
	all := snapshot(os.DirFS("testdata/base"))
	maps.Copy(all, sample)
	base := all.fs()
	f.Fuzz(func(t *testing.T, diff []byte, reverse bool) {
		result, err := Apply(base, diff, Options{Reverse: reverse})
		if _, bad := errors.AsType[*Error](err); bad {
			return
		}
		check(t, err)
		for _, c := range result.Changes {
			check(t, checkPath(c.Path))
			if !c.Old.Equal(must(ReadBlob(base, c.Path))) || c.Old.Equal(c.New) {
				t.Fatalf("the change to %q is no change to the tree", c.Path)
			}
		}
		p := must(Parse(diff))
		if reverse {
			p = p.Reversed()
		}
		checkEveryLineCounts(t, p, result.Changes)
		if len(result.Changes) == 0 {
			return
		}
		// What we write of the changes leads there and back, with no repair.
		clean, patched := must(Diff(result.Changes)), Overlay(base, result.Changes)
		again, err := Apply(base, clean, Options{})
		check(t, err)
		undone, err := Apply(patched, clean, Options{Reverse: true})
		check(t, err)
		if len(again.Repairs)+len(undone.Repairs) > 0 ||
			!slices.EqualFunc(result.Changes, again.Changes, func(a, b Change) bool { return a.Path == b.Path && a.New.Equal(b.New) }) ||
			!slices.EqualFunc(result.Changes, undone.Changes, func(a, b Change) bool { return a.Path == b.Path && a.Old.Equal(b.New) }) {
			t.Fatalf("no round trip, or repairs %q and %q, for\n%s", again.Repairs, undone.Repairs, clean)
		}
	})
}

// checkEveryLineCounts checks that the tree gains the patch's added lines, loses
// its removed ones, and is otherwise the same: nothing is half applied.
func checkEveryLineCounts(t *testing.T, p *Patch, changes []Change) {
	gained := map[string]int{}
	for _, f := range p.Files {
		if f.Binary || f.Copy || f.uncopy || f.onlyDirty() {
			return
		}
		for _, h := range f.Hunks {
			for _, line := range h.Lines {
				gained[trimmed(line.Text)] += map[Op]int{Add: 1, Delete: -1}[line.Op]
			}
		}
	}
	for _, c := range changes {
		for sign, blob := range map[int]*Blob{1: c.Old, -1: c.New} {
			for line := range strings.Lines(string(blob.data())) {
				gained[trimmed(line)] += sign
			}
		}
	}
	for line, n := range gained {
		if n != 0 && line != "" { // an empty line without an end is no line
			t.Fatalf("the patch and the tree differ by %d of %q", n, line)
		}
	}
}
