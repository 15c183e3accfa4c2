package patch

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var refusals = map[string]string{
	"reject-already-applied":     "src/ring.c: the patch is already applied",
	"reject-ambiguous":           "src/ring.c: hunk 1 matches more than one place",
	"reject-binary-without-data": "data/full.bin: the binary change carries no data",
	"reject-context-nowhere":     "src/ring.c: hunk 1 matches nowhere",
	"reject-dot-git":             ".git/stray.txt: the path is inside .git",
	"reject-dotdot-path":         "../outside.txt: the path leaves the source tree",
	"reject-empty":               "the patch is empty",
	"reject-prose-only":          "no diff found",
	"reject-second-file-fails":   "src/size table.c: hunk 1 matches nowhere",
	"reject-truncated":           "src/ring.c: hunk 2 is cut off",
}

// damaged lists the cases that need a repair. The others must report none.
var damaged = strings.Fields(`absolute-paths ansi-colour bare-hunk-header blank-context-stripped counts-too-high
	counts-too-low crlf-target-lf-patch markdown-fence patch-no-final-newline patch-saved-crlf utf8-bom wrong-line-numbers`)

func TestFixtures(t *testing.T) {
	cases := must(os.ReadDir("testdata/cases"))
	if len(cases) != 43 {
		t.Fatalf("found %d cases, want 43", len(cases))
	}
	base, written := snapshot(os.DirFS("testdata/base")).fs(), map[string]bool{}
	for _, c := range cases {
		t.Run(c.Name(), func(t *testing.T) {
			dir := filepath.Join("testdata/cases", c.Name())
			diff := must(os.ReadFile(dir + "/patch.diff"))
			result, err := Apply(base, diff, Options{})
			if _, statErr := os.Stat(dir + "/reject.txt"); statErr == nil {
				wantRefusal(t, err, refusals[c.Name()])
				return
			}
			check(t, err)
			if got, want := len(result.Repairs) > 0, slices.Contains(damaged, c.Name()); got != want {
				t.Errorf("repairs = %q; want some: %v", result.Repairs, want)
			}

			want := snapshot(base)
			if _, err := os.Stat(dir + "/want"); err == nil {
				maps.Copy(want, snapshot(os.DirFS(dir+"/want")))
			}
			removed, _ := os.ReadFile(dir + "/removed.txt")
			for name := range strings.Lines(string(removed)) {
				delete(want, chomp(name))
			}
			if c.Name() == "mode-change" { // a module archive drops the execute bit
				want["src/ring.c"] = executable + strings.TrimPrefix(want["src/ring.c"], executable)
			}
			view := Overlay(base, result.Changes)
			sameTree(t, want, view)
			if key := fmt.Sprint(want); !written[key] { // most cases are one change, damaged in different ways
				written[key] = true
				check(t, fstest.TestFS(view, slices.Collect(maps.Keys(want))...))
				disk := snapshot(base).write(t)
				check(t, Write(disk, result.Changes))
				sameTree(t, want, os.DirFS(disk))
			}

			undone, err := Apply(view, diff, Options{Reverse: true})
			check(t, err)
			sameTree(t, snapshot(base), Overlay(view, undone.Changes))

			if again, err := Apply(view, diff, Options{}); err == nil && len(again.Changes) > 0 {
				t.Error("the patch applied a second time")
			}
		})
	}
}

// A patch cut inside a changed line must never give part of a fix.
func TestCutOff(t *testing.T) {
	base := snapshot(os.DirFS("testdata/base")).fs()
	diff := must(os.ReadFile("testdata/cases/git-diff/patch.diff"))
	whole := must(Apply(base, diff, Options{}))
	for n := range len(diff) {
		got, err := Apply(base, diff[:n], Options{})
		if err == nil && !got.Changes[0].New.Equal(whole.Changes[0].New) &&
			!strings.Contains(strings.Join(got.Repairs, "\n"), "cut short") {
			t.Errorf("cut after %q: applied with no warning", diff[max(0, n-30):n])
		}
	}
}
