package mine_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/mine"
)

// history makes a repository in which each file bugs/NAME.c is a bug, which the input NAME shows.
// The file absent.c keeps a tree from building.
const history = `git init -q -b main; mkdir bugs tests
save() { echo "$1" >> lib.c; git add -A; git commit -qm "$1"; }
idle() { for i in $(seq $1); do save idle; done; }
touch absent.c; save ancient; idle 2; rm absent.c
for name in tested twin1 twin2 hidden branched live murky; do echo $name > bugs/$name.c; done; save start
idle 1; rm bugs/tested.c; echo 'check("tested"); check("live");' > tests/a.c; save "fix tested"
idle 1; rm bugs/twin?.c; save "fix twins"
rm bugs/hidden.c; save "hide"; idle 4; echo hidden > bugs/hidden.c; save "unhide"; idle 3; rm bugs/hidden.c; save "fix hidden"
git checkout -qb side; echo > side.c; git add -A; git commit -qm side; git rm -q bugs/branched.c; git commit -qm "fix branched"
echo more > side.c; git commit -qam side; git checkout -q main; idle 1; git merge -q --no-edit side
touch absent.c; save break; rm bugs/murky.c; save "fix murky"; rm absent.c; save mend; idle 2`

type lab struct {
	repo   *transplant.Repo
	probes int
	fuzzed []string
}

func newLab(t *testing.T, history string) *lab {
	cmd := exec.Command("sh", "-ec", history)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t", "EMAIL=t@example.com"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	l := &lab{repo: must(transplant.OpenRepo(t.Context(), cmd.Dir))}
	t.Cleanup(func() { _ = l.repo.Close() })
	return l
}

func (l *lab) probe(_ context.Context, v mine.Version, inputs [][]byte) ([]*crash.Report, error) {
	l.probes++
	if _, err := fs.Stat(v.Tree, "absent.c"); err == nil {
		return nil, mine.ErrUnbuilt
	}
	reports := make([]*crash.Report, len(inputs))
	for i, in := range inputs {
		if _, err := fs.Stat(v.Tree, "bugs/"+string(in)+".c"); err == nil {
			reports[i] = &crash.Report{Kind: "SEGV", Frames: []crash.Frame{{Function: string(in), File: "lib.c"}}}
		}
	}
	return reports, nil
}

func (l *lab) fuzz(_ context.Context, v mine.Version, _ [][]byte) (found [][]byte, err error) {
	l.fuzzed = append(l.fuzzed, v.Commit)
	entries, err := fs.ReadDir(v.Tree, "bugs")
	for _, entry := range entries {
		found = append(found, []byte(strings.TrimSuffix(entry.Name(), ".c")))
	}
	return append(found, []byte("harmless")), err
}

func describe(bugs []mine.Bug) (lines []string) {
	for _, b := range bugs {
		lines = append(lines, fmt.Sprintf("%s: %s, by %s, doubted %v", b.Subject, b.Inputs, b.Source, b.Doubt != ""))
	}
	slices.Sort(lines)
	return lines
}

func TestFind(t *testing.T) {
	l := newLab(t, history)
	want := []string{
		": [live], by tests, doubted false",
		"fix branched: [branched], by fuzzing, doubted false",
		"fix hidden: [hidden], by fuzzing, doubted false",
		"fix tested: [tested], by tests, doubted false",
		"fix twins: [twin1 twin2], by fuzzing, doubted false",
		"mend: [murky], by fuzzing, doubted true",
	}
	for _, versions := range []int{1, 2, 5, 100} { // with three, no sample meets the hidden bug again
		found := must(mine.Find(t.Context(), l.repo, mine.Options{Probe: l.probe, Fuzz: l.fuzz, Versions: versions}))
		got := strings.Join(describe(found.Bugs), "\n")
		// Fuzzing comes before the tests of a commit that does not speak of a crash.
		if want := strings.Join(want, "\n"); got != strings.ReplaceAll(want, "by tests", "by fuzzing") || len(found.Notes) != 1 {
			t.Errorf("with %d versions:\n%s\n%q", versions, got, found.Notes)
		}
	}
	if slices.Contains(l.fuzzed, must(l.repo.Resolve(t.Context(), "HEAD"))) {
		t.Error("the head was fuzzed")
	}
	if got := describe(must(mine.Find(t.Context(), l.repo, mine.Options{Probe: l.probe})).Bugs); !slices.Equal(got, []string{want[3]}) {
		t.Errorf("without a fuzzer: %q", got)
	}
	late := must(mine.Find(t.Context(), l.repo, mine.Options{Probe: l.probe, Fuzz: l.fuzz, Until: time.Unix(1, 0)}))
	if !late.Partial || len(late.Bugs) > 0 {
		t.Errorf("out of time: %+v", late)
	}
}

func TestRunResumesAndShards(t *testing.T) {
	l, out := newLab(t, history), t.TempDir()
	var tried []string
	job := mine.Job{Options: mine.Options{Probe: l.probe, Fuzz: l.fuzz, Versions: 2}, Name: "toy"}
	job.Make = func(_ context.Context, bug mine.Bug, dir string) (mine.Outcome, error) {
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			tried = append(tried, bug.Subject)
		}
		if bug.Subject == "fix twins" {
			return mine.Outcome{Step: "admit", Rejected: "too weak\nmore"}, nil
		}
		return mine.Outcome{Task: dir, Shams: 3, ShamsRejected: 2}, os.MkdirAll(dir, 0o777)
	}
	run := func(wanted func(string) bool, tasks int) []mine.Record {
		job.Wanted, job.Tasks = wanted, tasks
		records, _, err := mine.Run(t.Context(), l.repo, out, job)
		if err != nil {
			t.Fatal(err)
		}
		return records
	}
	twins := must(l.repo.Resolve(t.Context(), "HEAD^{/fix twins}"))
	if run(func(id string) bool { return id != twins }, 1); len(tried) != 1 {
		t.Fatalf("one task was enough, but it tried %q", tried)
	}
	run(func(id string) bool { return id != twins }, 0)
	run(func(id string) bool { return id == twins }, 0)
	probes, fuzzed := l.probes, len(l.fuzzed)
	records := run(nil, 0)
	if slices.Sort(tried); len(records) != 6 || l.probes != probes || fuzzed != 2 || len(l.fuzzed) != 2 ||
		!slices.Equal(tried, []string{"fix branched", "fix hidden", "fix tested", "fix twins"}) {
		t.Errorf("%d more probes, %d versions fuzzed, tried %q, records %v", l.probes-probes, len(l.fuzzed), tried, records)
	}
	sheet := strings.Join(strings.Fields(string(must(os.ReadFile(filepath.Join(out, mine.SheetFile))))), " ")
	for _, want := range []string{"found 5 kept as tasks 3", "6 of 9 that stop", "not fixed 1", "SEGV 5 3", twins[:12] + " SEGV admit too weak"} {
		if !strings.Contains(sheet, want) || strings.Contains(sheet, "live") {
			t.Errorf("want %q in %s", want, sheet)
		}
	}
}

func TestABrokenStretchHidesNoOlderBug(t *testing.T) {
	l := newLab(t, history)
	probe := func(ctx context.Context, v mine.Version, inputs [][]byte) ([]*crash.Report, error) {
		if text, _ := fs.ReadFile(v.Tree, "lib.c"); strings.Contains(string(text), "twins\nhide") && !strings.Contains(string(text), "fix hidden") {
			return nil, mine.ErrUnbuilt
		}
		return l.probe(ctx, v, inputs)
	}
	got := describe(must(mine.Find(t.Context(), l.repo, mine.Options{Probe: probe})).Bugs)
	if !slices.Contains(got, "fix tested: [tested], by tests, doubted false") {
		t.Errorf("got %q", got)
	}
}

func TestARunOfFixesGetsMostOfTheFuzzing(t *testing.T) {
	l := newLab(t, `git init -q; mkdir bugs; touch bugs/live.c
save() { echo "$1" >> lib.c; git add -A; git commit -qm "$1"; }
for message in $(seq 12) "a crash" "b crash" "c crash" $(seq 6); do save "$message"; done`)
	must(mine.Find(t.Context(), l.repo, mine.Options{Probe: l.probe, Fuzz: l.fuzz, Versions: 4}))
	for _, fix := range []string{"a crash", "b crash", "c crash"} {
		if !slices.Contains(l.fuzzed, must(l.repo.Resolve(t.Context(), "HEAD^{/"+fix+"}^"))) {
			t.Errorf("the parent of %q is not among the %d versions fuzzed", fix, len(l.fuzzed))
		}
	}
}

func TestAFixIsFoundOnce(t *testing.T) {
	const start = `git init -q -b main; mkdir bugs; touch bugs/live.c
save() { echo "$1" >> "$2"; git add -A; git commit -qm "$1"; }
save start lib.c; git checkout -qb side; echo a > bugs/late.c; save feature side.c; git checkout -q main; git merge -q --no-ff --no-edit side
`
	for name, rest := range map[string]string{
		"on a branch that was merged twice": `git checkout -q side; rm bugs/late.c; save fix side.c
git checkout -q main; git merge -q --no-ff --no-edit side`,
		"on two branches": `mend() { rm bugs/late.c; mkdir -p tests; echo 'check("late");' > tests/a.c; save fix "$1"; }
mend lib.c; git checkout -q side; mend side.c; git checkout -q main; git merge -q --no-edit side`,
	} {
		l := newLab(t, start+rest)
		found := must(mine.Find(t.Context(), l.repo, mine.Options{Probe: l.probe, Fuzz: l.fuzz, Versions: 100}))
		fixed := describe(slices.DeleteFunc(found.Bugs, func(b mine.Bug) bool { return b.Fix == "" }))
		if len(fixed) != 1 || !strings.HasPrefix(fixed[0], "fix: [late]") {
			t.Errorf("%s: %q", name, fixed)
		}
	}
}
