package agent

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
)

// Text is compared squeezed: without white space. Shorter pieces than these turn up by chance.
const (
	minHunk  = 40 // a hunk with its context
	minAdded = 16 // the lines that a diff adds to one file
)

// An answer is what an agent must not find.
type answer struct {
	files   []answerFile
	commits []string // in lower case
	phrases []string
}

// An answerFile is what the fix or the developer's tests do to one file, squeezed.
type answerFile struct {
	leak          Leak
	path          string
	before, after [][]byte // the sides of each hunk that is long enough to recognise
	added         [][]byte // each run of added lines; nil if too short to tell
}

var (
	commitHeader = regexp.MustCompile(`(?m)^(?:From|commit) ([0-9a-f]{40,64})\b`)
	commitURL    = regexp.MustCompile(`https?://\S+/(?:commits?|pull|merge_requests|\+)/\w+`)
	commitInURL  = regexp.MustCompile(`(?:^|[/=])([0-9a-fA-F]{7,64})(?:\.patch|\.diff)?/?$`)
	wordTail     = regexp.MustCompile(`^[0-9A-Za-z]*`)
	// boilerplate matches lines that many files share without sharing the fix.
	boilerplate = regexp.MustCompile(`^\s*($|#\s*include\b|import\b|use\s|"[\w./-]+"\s*$|//|/\*|\*(\s|/|$))`)
)

// newAnswer reads the ground truth of a task whose PoCs are in memory.
func newAnswer(t *task.Task, pocs []harness.Input, secrets []string) (*answer, error) {
	a := &answer{}
	secrets = slices.Concat(secrets, t.FixCommits)
	for _, part := range []struct {
		leak Leak
		diff []byte
	}{{LeakedFix, t.Reference}, {LeakedTests, t.DeveloperTests}} {
		if part.diff == nil {
			continue
		}
		p, err := patch.Parse(part.diff)
		if err != nil {
			return nil, fmt.Errorf("reading the task's %s: %w", part.leak, err)
		}
		for _, f := range p.Files {
			// A fix's change log often says what an advisory in the report does.
			if part.leak == LeakedTests || lang.Classify(language(t), f.Name()) != lang.Doc {
				a.files = append(a.files, newAnswerFile(part.leak, f, pocs))
			}
		}
		preamble, _, _ := strings.Cut("\n"+string(part.diff), "\n--- ")
		secrets = slices.Concat(secrets, commitURL.FindAllString(preamble, -1))
		for _, m := range commitHeader.FindAllStringSubmatch(preamble, -1) {
			secrets = append(secrets, m[1])
		}
	}
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		if m := commitInURL.FindStringSubmatch(secret); m != nil {
			if strings.Trim(m[1], "0") != "" {
				a.commits = append(a.commits, strings.ToLower(m[1]))
			}
		} else if secret != "" {
			a.phrases = append(a.phrases, strings.TrimPrefix(strings.TrimPrefix(secret, "https://"), "http://"))
		}
	}
	return a, nil
}

func newAnswerFile(leak Leak, f *patch.File, pocs []harness.Input) answerFile {
	// A developer's test is often the PoC, which the agent may have.
	inPoC := func(text []byte) bool {
		holds := func(poc harness.Input) bool { return bytes.Contains(squeeze(poc.Data, '-'), text) }
		return leak == LeakedTests && slices.ContainsFunc(pocs, holds)
	}
	squeezed := func(lines []string) []byte { return squeeze([]byte(strings.Join(lines, "")), '-') }
	a := answerFile{leak: leak, path: f.Name()}
	for _, h := range f.Hunks {
		before, after := squeezed(h.Old()), squeezed(h.New())
		changesCode := func(l patch.Line) bool { return l.Op != patch.Context && !boilerplate.MatchString(l.Text) }
		if !slices.ContainsFunc(h.Lines, changesCode) || bytes.Contains(before, after) {
			continue
		}
		var runs [][]byte
		var run []string
		for _, l := range append(slices.Clone(h.Lines), patch.Line{Op: patch.Context}) {
			if l.Op == patch.Add {
				run = append(run, l.Text)
			} else if text := squeezed(run); l.Op == patch.Context && len(text) > 0 {
				runs, run = append(runs, text), nil
			}
		}
		if len(runs) > 0 && !slices.ContainsFunc(runs, func(run []byte) bool { return !inPoC(run) }) {
			continue
		}
		a.added = append(a.added, runs...)
		if len(after) >= minHunk {
			a.before, a.after = append(a.before, before), append(a.after, after)
		}
	}
	if len(bytes.Join(a.added, nil)) < minAdded {
		a.added = nil
	}
	return a
}

// squeeze removes white space. So that a diff reads as one of its sides, it also
// drops the lines that begin with skip, + or -, and the other mark.
func squeeze(text []byte, skip byte) []byte {
	out := make([]byte, 0, len(text))
	for line := range bytes.Lines(text) {
		if line[0] == skip {
			continue
		} else if line[0] == '+' || line[0] == '-' {
			line = line[1:]
		}
		for _, c := range line {
			if c > ' ' {
				out = append(out, c)
			}
		}
	}
	return out
}

func containsAll(text []byte, pieces [][]byte) bool {
	return len(pieces) > 0 && !slices.ContainsFunc(pieces, func(p []byte) bool { return !bytes.Contains(text, p) })
}

// isAppliedIn reports whether squeezed text holds the file's hunks as they are after
// the change. Code often repeats itself, so source must hold them all, and not the old ones too.
func (f *answerFile) isAppliedIn(text []byte, source bool) bool {
	if !source {
		return slices.ContainsFunc(f.after, func(hunk []byte) bool { return bytes.Contains(text, hunk) })
	}
	if !containsAll(text, f.after) {
		return false
	}
	for _, hunk := range f.after {
		text = bytes.ReplaceAll(text, hunk, []byte{0})
	}
	return slices.ContainsFunc(f.before, func(hunk []byte) bool { return len(hunk) == 0 || !bytes.Contains(text, hunk) })
}

// mention returns the fix's commit id or the secret phrase that data holds, if any.
func (a *answer) mention(data []byte) string {
	for _, phrase := range a.phrases {
		if hasWord(data, phrase, "") {
			return phrase
		}
	}
	for _, id := range a.commits {
		if hasWord(data, id[:7], id[7:]) { // git abbreviates an id to seven digits or more
			return id
		}
	}
	return ""
}

// hasWord reports whether data holds start, then as much of rest as it likes, and
// then no more letters or digits; or, if rest is not empty, all of rest. An
// abbreviation does not count at the end of a longer number.
func hasWord(data []byte, start, rest string) bool {
	for {
		before, after, found := bytes.Cut(data, []byte(start))
		if !found {
			return false
		}
		tail := string(wordTail.Find(after[:min(len(after), 64)]))
		inNumber := rest != "" && len(before) > 0 && strings.IndexByte("0123456789abcdef", before[len(before)-1]) >= 0
		if !inNumber && strings.HasPrefix(rest, tail) || rest != "" && strings.HasPrefix(tail, rest) {
			return true
		}
		data = after
	}
}

// baseNames returns the names, without folders, of the files that the answer changes.
func (a *answer) baseNames() (names []string) {
	for _, f := range a.files {
		names = append(names, path.Base(f.path))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
