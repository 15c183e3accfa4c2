package patch

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/internal/tree"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line overrides this
		panic(err)
	}
	os.Exit(m.Run())
}

var awkwardLines = []string{"a\n", "a\n", "b\n", "c\n", "\n", " \n", "a\r\n", "a \n", "-- x\n", "++ y\n", "- \n", "@@ -1 +1 @@\n",
	"\\ x\n", "```\n", "\xb5\n", "diff --git a/x b/x\n", "\x1b[31mred\n", "no end", "\r"}

// treePairs makes two related trees, in which files also become folders and links.
var treePairs = rapid.Custom(func(t *rapid.T) [2]files {
	text := rapid.SliceOfN(rapid.SampledFrom(awkwardLines), 0, 12)
	pair := [2]files{{}, {}}
	for _, stem := range []string{"x.c", "a/b c", "d/é\"q\t"} {
		head, middle := text.Draw(t, "head"), text.Draw(t, "middle")
		for _, tree := range pair {
			content := strings.Join(slices.Concat(head, text.Draw(t, "edit"), middle, text.Draw(t, "edit")), "")
			switch rapid.IntRange(0, 9).Draw(t, "kind") {
			case 3:
			case 4:
				tree[stem] = executable + content
			case 5:
				tree[stem] = link + rapid.SampledFrom([]string{"p", "q"}).Draw(t, "target")
			case 6:
				tree[stem] = content + "\x00"
			case 7:
				tree[stem+"/in"] = content
			default:
				tree[stem] = content
			}
		}
	}
	return pair
})

// roundTrip checks that diff leads from one tree to the other, and back.
func roundTrip(t failer, pair [2]files, diff []byte) {
	if len(diff) == 0 {
		sameTree(t, pair[0], pair[1].fs())
		return
	}
	for from := range pair {
		tree := pair[from].fs()
		result, err := Apply(tree, diff, Options{Reverse: from == 1})
		if err != nil || len(result.Repairs) > 0 {
			t.Fatalf("from side %d: error %v, repairs %q\n%s", from, err, result.Repairs, diff)
		}
		sameTree(t, pair[1-from], Overlay(tree, result.Changes))
	}
}

func TestDiffThenApply(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pair := treePairs.Draw(t, "trees")
		roundTrip(t, pair, must(Diff(must(Compare(pair[0].fs(), pair[1].fs())))))
	})
}

func git(t testing.TB, dir, stdin string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

// Git applies our diff, we apply git's, and Write takes the folder back.
func TestAgainstGit(t *testing.T) {
	pair := [2]files{{}, {}}
	for seed := range 40 {
		for side, tree := range treePairs.Example(seed) {
			for name, text := range tree {
				pair[side][filepath.Join(fmt.Sprint("t", seed), name)] = text
			}
		}
	}
	dir := pair[0].write(t)
	stage := func() string {
		git(t, dir, "", "add", "-A")
		return strings.TrimSpace(git(t, dir, "", "write-tree"))
	}
	git(t, dir, "", "init", "-q")
	before := stage()
	git(t, dir, string(must(Diff(must(Compare(pair[0].fs(), pair[1].fs()))))), "apply")
	sameTree(t, pair[1], os.DirFS(dir))
	after := stage()
	for _, flags := range []string{"--no-renames", "-U0", "-U1 --no-prefix", "-C --find-copies-harder"} {
		t.Run(flags, func(t *testing.T) {
			roundTrip(t, pair, []byte(git(t, dir, "", append(strings.Fields("diff --binary "+flags), before, after)...)))
		})
	}
	check(t, Write(dir, must(Compare(pair[1].fs(), pair[0].fs()))))
	sameTree(t, pair[0], os.DirFS(dir))
}

// bigPair makes a file with the given number of distinct lines (0: all), and a copy with one line in 50 replaced.
func bigPair(lines, distinct int) [2]files {
	random := rand.New(rand.NewPCG(1, 2))
	var before, after strings.Builder
	for i := range lines {
		id := i
		if distinct > 0 {
			id = random.IntN(distinct)
		}
		fmt.Fprintln(&before, "line", id)
		if i%50 == 25 {
			id = random.IntN(lines)
		}
		fmt.Fprintln(&after, "line", id)
	}
	return [2]files{{"big": before.String()}, {"big": after.String()}}
}

func TestLargeFiles(t *testing.T) {
	// The first has more lines than there are runes below the surrogates.
	for distinct, lines := range map[int]int{0: 60_000, 2: 6000, 300: 6000} {
		pair := bigPair(lines, distinct)
		diff := must(Diff(must(Compare(pair[0].fs(), pair[1].fs()))))
		roundTrip(t, pair, diff)
		if added := strings.Count(string(diff), "\n+line"); distinct == 0 && added > 1200 {
			t.Errorf("the diff adds %d lines for 1200 edits", added)
		}
	}
}

// Hunks are looked up in an index. It must find what a scan does.
func TestIndexAgreesWithScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.SampledFrom([]string{"a\n", "a \r\n", "b\n", "c"})
		file, want := &target{lines: rapid.SliceOfN(line, 1, 30).Draw(t, "file")}, rapid.SliceOfN(line, 1, 4).Draw(t, "want")
		var scanned []int
		for at := range file.lines {
			if len(scanned) < 2 && file.matches(want, at) {
				scanned = append(scanned, at)
			}
		}
		if indexed := file.search(want); !slices.Equal(scanned, indexed) {
			t.Fatalf("scanned %v, indexed %v", scanned, indexed)
		}
	})
}

func TestNamesNeedNotBeUTF8(t *testing.T) {
	const plain, quoted = "d\xe9/caf\xe9.c", "tab\t\xe9"
	before, after := files{plain: "a\n", quoted: "a\n"}.write(t), files{plain: "b\n", "\xff": "c\n"}.write(t)
	ours := must(Diff(must(Compare(tree.Dir(before), tree.Dir(after)))))
	if !utf8.Valid(ours) {
		t.Errorf("names are not escaped in %q", ours)
	}
	for _, diff := range []string{string(ours), strings.ReplaceAll(string(ours), `\351`, "\xe9")} {
		changes := must(Apply(tree.Dir(before), []byte(diff), Options{})).Changes
		sameTree(t, snapshot(tree.Dir(after)), Overlay(tree.Dir(before), changes))
		check(t, Write(before, changes))
		sameTree(t, files{plain: "b\n", "\xff": "c\n"}, tree.Dir(before))
		git(t, before, string(ours), "apply", "-R")
	}
}

func TestExpansionLimit(t *testing.T) {
	tree := files{"big": strings.Repeat("x", 4<<20)}.fs()
	var diff strings.Builder
	for i := range maxExpansion>>22 + 1 {
		diff.WriteString(move("copy", "big", fmt.Sprint("copy", i)))
	}
	_, err := Apply(tree, []byte(diff.String()), Options{})
	wantRefusal(t, err, "limit of 256 MiB")
}

// BenchmarkLarge sets Diff and Apply beside git's, on a file of 100,000 lines with 2,000 edits.
func BenchmarkLarge(b *testing.B) {
	pair := bigPair(100_000, 0)
	timed := func(f func()) float64 {
		start := time.Now()
		f()
		return time.Since(start).Seconds()
	}
	for b.Loop() {
		const margin = "every hunk is a line off\n"
		dir := files{"old/big": pair[0]["big"], "new/big": pair[1]["big"], "big": margin + pair[0]["big"], "moved/big": margin + pair[0]["big"]}.write(b)
		var diff []byte
		ours := timed(func() { diff = must(Diff(must(Compare(os.DirFS(dir+"/old"), os.DirFS(dir+"/new"))))) })
		b.ReportMetric(ours/timed(func() {
			cmd := exec.Command("git", "diff", "--no-index", "--no-ext-diff", "old", "new")
			cmd.Dir = dir
			if out, _ := cmd.Output(); len(out) == 0 { // it exits with 1 when files differ
				b.Fatal("git made no diff")
			}
		}), "x-git-diff")
		ours = timed(func() { check(b, Write(dir+"/moved", must(Apply(os.DirFS(dir+"/moved"), diff, Options{})).Changes)) })
		b.ReportMetric(ours/timed(func() { git(b, dir, string(diff), "apply") }), "x-git-apply")
	}
}
