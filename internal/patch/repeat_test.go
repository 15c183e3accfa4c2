package patch

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

// How the sections of a diff that repeats its header are numbered.
const (
	asOneDiff   = iota // old numbers from the original, new ones from the final result
	asSeries           // both from the result so far
	eachAlone          // both from the original
	sameIndexes        // as one diff, with its index line under every header
	numberings
)

// cutDiff edits a file of look-alike functions, and gives each edit a header of its own.
func cutDiff(random *rand.Rand, name string, numbering int) (before, after, diff string) {
	body := []string{"\tprepare();\n", "\tcopy(n);\n", "\tfinish();\n"}
	var original, result, hunks []string
	for i := range 8 {
		head := []string{fmt.Sprintf("int f%d(int n)\n", i), "{\n"}
		oldStart, newStart := len(original)+3, len(result)+3
		original = slices.Concat(original, head, body, []string{"}\n"})
		// Adding a function's length in lines makes another function match at the stated line.
		added := slices.Repeat([]string{fmt.Sprintf("\tcheck(%d);\n", i)}, []int{0, 0, 1, 6, 6, 12}[random.IntN(6)])
		result = slices.Concat(result, head, body[:1], added, body[1:], []string{"}\n"})
		if len(added) == 0 {
			continue
		}
		switch numbering {
		case asSeries:
			oldStart = newStart
		case eachAlone:
			newStart = oldStart
		}
		hunks = append(hunks, fmt.Sprintf("@@ -%d,3 +%d,%d @@\n %s+%s %s %s", oldStart, newStart, 3+len(added),
			body[0], strings.Join(added, "+"), body[1], body[2]))
	}
	before, after = strings.Join(original, ""), strings.Join(result, "")
	header := names("a/"+name, "b/"+name)
	if numbering == sameIndexes {
		ids := fmt.Sprintf("index %.7s..%.7s 100644\n", objectID(&Blob{Data: []byte(before)}), objectID(&Blob{Data: []byte(after)}))
		header = gitLine(name) + ids + header
	}
	for _, hunk := range hunks {
		diff += header + hunk
	}
	return before, after, diff
}

func TestRepeatedHeadersAgainstGit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	before, meant, diffs := files{}, files{}, map[string]string{}
	var all strings.Builder
	for i := range 200 {
		name := fmt.Sprintf("%d/%d.c", i%numberings, i)
		before[name], meant[name], diffs[name] = cutDiff(random, name, i%numberings)
		all.WriteString(diffs[name])
	}
	dir := before.write(t)
	git(t, dir, all.String(), "apply")
	byGit := snapshot(os.DirFS(dir))
	for name, diff := range diffs {
		if diff == "" {
			continue
		}
		result, err := Apply(files{name: before[name]}.fs(), []byte(diff), Options{})
		if err != nil {
			if byGit[name] == meant[name] {
				t.Errorf("refused where git is right: %v\n%s", err, diff)
			}
			continue
		}
		repairs := strings.Join(result.Repairs, "\n")
		right, warned := string(result.Changes[0].New.Data) == meant[name], strings.Contains(repairs, "at another place")
		if !right && (byGit[name] == meant[name] || !warned) || strings.Contains(repairs, "index line") {
			t.Errorf("right %v, repairs %q for\n%s", right, repairs, diff)
		}
		if strings.HasPrefix(name, fmt.Sprint(eachAlone)) {
			continue // git itself is often wrong
		}
		undone, err := Apply(files{name: meant[name]}.fs(), []byte(diff), Options{Reverse: true})
		if byGit[name] != meant[name] || err != nil || string(undone.Changes[0].New.Data) != before[name] {
			t.Errorf("git disagrees, or no way back (%v), for\n%s", err, diff)
		}
	}
}

func TestRepeatedHeaderNeverMovesToATwin(t *testing.T) {
	twins := files{"t.c": "one\na\nb\nc\ntwo\na\nb\nc\n"}
	head := names("a/t.c", "b/t.c")
	first := head + "@@ -2,2 +2,2 @@\n-a\n+A\n b\n"

	// The second section's context holds the line that the first one changes.
	result := must(Apply(twins.fs(), []byte(first+head+"@@ -2,3 +2,3 @@\n a\n b\n-c\n+C\n"), Options{}))
	sameTree(t, files{"t.c": "one\nA\nb\nC\ntwo\na\nb\nc\n"}, Overlay(twins.fs(), result.Changes))

	_, err := Apply(twins.fs(), []byte(first+first), Options{})
	wantRefusal(t, err, "changes the same lines")
}
