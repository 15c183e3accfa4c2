package mine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/transplant"
)

// ErrUnbuilt is wrapped by the error of a [Probe] or a [Fuzzer] whose tree does not build. Any other ends the search.
var ErrUnbuilt = errors.New("the tree does not build")

// A Version is a commit and its files.
type Version struct {
	Commit string
	Tree   fs.FS
}

// A Probe runs inputs on a version, and returns for each its symbolized crash, or nil. Calls are made
// one at a time, and often for the head or for a commit just seen, so it pays to keep a few builds.
type Probe func(ctx context.Context, v Version, inputs [][]byte) ([]*crash.Report, error)

// A Fuzzer fuzzes a version from some seeds, and returns inputs that may crash it.
type Fuzzer func(ctx context.Context, v Version, seeds [][]byte) ([][]byte, error)

// DefaultVersions is how many old versions are fuzzed where [Options] state no number.
const DefaultVersions = 8

// Options adjust [Find]. Only Probe is required.
type Options struct {
	Probe Probe
	// Fuzz, if not nil, is called for at most Versions old versions, and never for the head.
	Fuzz     Fuzzer
	Versions int
	// Head is the newest commit; empty means HEAD. Fixes are looked for after Since, or from the start.
	Head, Since string
	// Wanted, if not nil, picks the fixes to look for, by their full names, as one shard of a job does.
	Wanted func(commit string) bool
	// Until, if not zero, is the time after which nothing new is begun.
	Until time.Time
	// Enough, if not zero, is the number of confirmed bugs after which nothing new is begun.
	Enough int
	// Cache, if not empty, is a folder that keeps the answers of Probe and Fuzz for a later search, or
	// another shard. Key must name all that those depend on besides their arguments, and FuzzKey
	// what more Fuzz does.
	Cache, Key, FuzzKey string
	// Progress, if not nil, is told of each build as it begins.
	Progress func(string)
}

// A Source is where a bug's input came from.
type Source string

// The sources.
const (
	Tests   Source = "tests"   // of any commit, or a quotation in the fix's message
	Fuzzing Source = "fuzzing" // of an old version, with every commit's tests as seeds
)

// A Bug is a crash that a commit ends. Each commit has at most one, however many crashes it ends.
type Bug struct {
	// Fix is the commit's full name. It is empty if the crash still happens at the head.
	Fix     string
	Subject string // of the fix's message
	// Incidental says that the message speaks of no crash, so that the commit may have ended this one in passing.
	Incidental bool
	Source     Source
	Crash      *crash.Report // of the first input, on the fix's parent
	// Inputs crash the parent, and neither the fix nor the head. Seeds are the others that its tests add.
	Inputs, Seeds [][]byte
	// Doubt says why the input and the commit could not be confirmed as a pair, if they could not.
	Doubt string
}

// Findings are what a search came to.
type Findings struct {
	Bugs []Bug // in the order found
	// Notes say what was not searched.
	Notes []string
	// Partial says that the search ended at [Options].Until, or with enough bugs.
	Partial bool
}

// Find looks for fixed bugs. It first tries the tests of commits whose messages speak
// of a crash, then fuzzes, and then tries the tests of the other commits, newest first.
//
// A pair is confirmed if the input crashes the parent in at least 2 of 10 runs, and the
// commit in none. Leaks and hangs are not looked for. The head must build.
func Find(ctx context.Context, repo *transplant.Repo, opts Options) (*Findings, error) {
	if opts.Probe == nil {
		return nil, errors.New("a search needs a probe")
	}
	f := &finder{repo: repo, opts: opts, commits: map[string]transplant.Commit{}, lifted: map[string][][]byte{}}
	if err := f.readHistory(ctx); err != nil {
		return nil, err
	}
	var suspects, others []transplant.Commit
	for _, c := range slices.Backward(f.history) {
		switch {
		case len(c.Parents) != 1 || len(c.Source) == 0 || !f.wanted(c.ID):
		case SpeaksOfCrash(c.Message):
			suspects = append(suspects, c)
		default:
			others = append(others, c)
		}
	}
	err := f.tryTests(ctx, suspects)
	if err == nil && opts.Fuzz != nil {
		err = f.fuzz(ctx)
	}
	if err == nil {
		err = f.tryTests(ctx, others)
	}
	if f.untried > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("commits whose tests were not tried, since they or their parents do not build: %d", f.untried))
	}
	return &f.Findings, err
}

// SpeaksOfCrash reports whether a commit's message names a crash, a sanitizer or fuzzing.
func SpeaksOfCrash(message string) bool { return crashWords.MatchString(message) }

var crashWords = regexp.MustCompile(`(?i)crash|overflow|overrun|over-?read|underflow|out.of.(bounds|range)|\boob\b|` +
	`after.(free|scope|return)|double.free|assert|uninitiali|segv|segfault|panic|` +
	`null.(pointer|deref)|asan|sanitizer|fuzz|cve-|invalid (read|write|access)`)

type finder struct {
	Findings
	repo    *transplant.Repo
	opts    Options
	head    string
	history []transplant.Commit // oldest first
	commits map[string]transplant.Commit
	line    []string            // the versions of the main line, from the oldest that builds to the head
	lifted  map[string][][]byte // the inputs that each commit adds to its tests
	untried int                 // commits whose tests needed a version that does not build
}

func (f *finder) wanted(commit string) bool { return f.opts.Wanted == nil || f.opts.Wanted(commit) }

// stops reports whether to begin nothing new.
func (f *finder) stops() bool {
	late := !f.opts.Until.IsZero() && time.Now().After(f.opts.Until)
	f.Partial = f.Partial || late || f.opts.Enough > 0 && f.confirmed() >= f.opts.Enough
	return f.Partial
}

func (f *Findings) confirmed() int {
	return len(slices.DeleteFunc(slices.Clone(f.Bugs), func(b Bug) bool { return b.Fix == "" || b.Doubt != "" }))
}

func (f *finder) readHistory(ctx context.Context) (err error) {
	if f.head, err = f.repo.Resolve(ctx, cmp.Or(f.opts.Head, "HEAD")); err != nil {
		return err
	}
	if f.history, err = f.repo.History(ctx, f.opts.Since, f.head); err != nil {
		return err
	}
	for _, c := range f.history {
		f.commits[c.ID] = c
	}
	f.line = f.lineTo(f.head, func(string) bool { return false })
	if err := f.skipUnbuilt(ctx); err != nil {
		return err
	}
	for _, c := range f.history {
		if len(c.Parents) == 1 && len(c.Tests) > 0 {
			if f.lifted[c.ID], err = f.lift(ctx, c); err != nil {
				return fmt.Errorf("reading the tests of %.7s: %w", c.ID, err)
			}
		}
	}
	return nil
}

// lineTo follows first parents back from tip, until one is a base or the history ends. It returns,
// oldest first, that one, the commits since that change the source, and the tip.
func (f *finder) lineTo(tip string, isBase func(string) bool) (line []string) {
	for id := tip; ; {
		c := f.commits[id]
		last := len(c.Parents) == 0 || isBase(id)
		if last || id == tip || len(c.Source) > 0 {
			line = append(line, id)
		}
		if last {
			slices.Reverse(line)
			return line
		}
		id = c.Parents[0]
	}
}

// buildSamples is how many versions are tried for the oldest that builds, since later ones may be broken for a time.
const buildSamples = 8

// skipUnbuilt drops the start of the history if the recipe, which was written for its end, does not build it.
func (f *finder) skipUnbuilt(ctx context.Context) error {
	if _, err := f.run(ctx, f.head, nil); err != nil {
		return fmt.Errorf("at the head %.7s: %w", f.head, err)
	}
	unbuilt, built, stride := -1, len(f.line)-1, max(1, len(f.line)/buildSamples)
	for try := 0; unbuilt+1 < built; try = min(unbuilt+stride, (unbuilt+built)/2) {
		switch _, err := f.run(ctx, f.line[try], nil); {
		case errors.Is(err, ErrUnbuilt):
			unbuilt = try
		case err != nil:
			return err
		default:
			built = try
		}
	}
	if f.line = f.line[built:]; built > 0 {
		first := slices.IndexFunc(f.history, func(c transplant.Commit) bool { return c.ID == f.line[0] })
		const note = "the recipe does not build the commits before %.7s, so %d of %d were not searched"
		f.Notes, f.history = append(f.Notes, fmt.Sprintf(note, f.line[0], first+1, len(f.history))), f.history[first+1:]
	}
	return nil
}

func (f *finder) lift(ctx context.Context, c transplant.Commit) ([][]byte, error) {
	before, beforeErr := f.repo.Tree(ctx, c.Parents[0])
	after, afterErr := f.repo.Tree(ctx, c.ID)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return nil, err
	}
	var changes []patch.Change
	for _, name := range c.Tests {
		old, oldErr := patch.ReadBlob(before, name)
		now, nowErr := patch.ReadBlob(after, name)
		if err := errors.Join(oldErr, nowErr); err != nil {
			return nil, err
		}
		changes = append(changes, patch.Change{Path: name, Old: old, New: now})
	}
	inputs, err := inputsOf(changes)
	return inputs[:min(len(inputs), maxInputs)], err
}

// tryTests runs what each commit adds to its tests on its parent, which as a rule takes one build.
// One that speaks of a crash may have come without a test, so it also gets what its message quotes, and all other tests.
func (f *finder) tryTests(ctx context.Context, commits []transplant.Commit) error {
	for _, c := range commits {
		if f.stops() {
			break
		}
		inputs := framed(f.lifted[c.ID])
		if SpeaksOfCrash(c.Message) {
			inputs = distinct(slices.Concat(inputs, framed(quotations(c.Message)), f.seedsAfter(c.ID)))
		}
		crashing, _, err := f.split(ctx, c.Parents[0], sightingsOf(inputs))
		if len(crashing) > 0 {
			_, crashing, err = f.split(ctx, c.ID, crashing)
		}
		if err == nil {
			crashing, err = f.dropUnfixed(ctx, crashing, Tests)
		}
		if err == nil {
			err = f.confirm(ctx, c.ID, crashing, Tests)
		}
		if errors.Is(err, ErrUnbuilt) {
			f.untried++
		} else if err != nil {
			return err
		}
	}
	return nil
}

// dropUnfixed lists the crashes that still happen at the head, and returns the other inputs.
func (f *finder) dropUnfixed(ctx context.Context, seen []sighting, source Source) ([]sighting, error) {
	unfixed, fixed, err := f.split(ctx, f.head, seen)
	for _, s := range unfixed {
		if !slices.ContainsFunc(f.Bugs, func(b Bug) bool { return b.Fix == "" && crash.SameBug(b.Crash, s.crash) }) {
			f.Bugs = append(f.Bugs, Bug{Source: source, Crash: s.crash, Inputs: [][]byte{s.input}})
		}
	}
	return fixed, err
}

const (
	confirmRuns  = 10
	confirmTries = 3 // inputs
)

// confirm records a bug if one of some inputs, which were seen to stop crashing at a commit, bears repeating.
func (f *finder) confirm(ctx context.Context, commit string, seen []sighting, source Source) error {
	if len(seen) == 0 || !f.wanted(commit) {
		return nil
	}
	known := slices.IndexFunc(f.Bugs, func(b Bug) bool { return b.Fix == commit })
	if known >= 0 && f.Bugs[known].Doubt == "" {
		f.Bugs[known].Inputs = distinct(slices.Concat(f.Bugs[known].Inputs, inputsIn(seen)))
		return nil
	}
	subject, _, _ := strings.Cut(f.commits[commit].Message, "\n")
	bug := Bug{Fix: commit, Subject: subject, Source: source, Seeds: f.lifted[commit]}
	bug.Incidental = !SpeaksOfCrash(f.commits[commit].Message)
	for i, s := range seen[:min(len(seen), confirmTries)] {
		var err error
		bug.Inputs = slices.Concat([][]byte{s.input}, inputsIn(seen[:i]), inputsIn(seen[i+1:]))
		if bug.Crash, bug.Doubt, err = f.repeat(ctx, commit, s); err != nil {
			return err
		} else if bug.Doubt == "" {
			break
		}
	}
	if known >= 0 {
		f.Bugs = slices.Delete(f.Bugs, known, known+1)
	}
	if !slices.ContainsFunc(f.Bugs, bug.repeats) {
		f.Bugs = append(f.Bugs, bug)
	}
	return nil
}

// repeats reports whether b is a confirmed bug over again, as when its fix was merged or picked onto another branch.
func (b Bug) repeats(known Bug) bool {
	isPoC := func(input []byte) bool { return slices.Equal(input, b.Inputs[0]) }
	return known.Fix != "" && known.Doubt == "" && crash.SameBug(known.Crash, b.Crash) && slices.ContainsFunc(known.Inputs, isPoC)
}

// repeat returns the input's crash on the commit's parent, and any reason to doubt that the commit ends it.
func (f *finder) repeat(ctx context.Context, commit string, s sighting) (_ *crash.Report, doubt string, _ error) {
	runs := slices.Repeat([]sighting{s}, confirmRuns)
	before, _, err := f.split(ctx, f.commits[commit].Parents[0], runs)
	switch {
	case errors.Is(err, ErrUnbuilt):
		return s.crash, "the crash ends here or among the commits just before, which do not build", nil
	case err != nil:
		return nil, "", err
	case len(before) < 2:
		return s.crash, fmt.Sprintf("the input crashes the parent in only %d of %d runs", len(before), confirmRuns), nil
	}
	after, _, err := f.split(ctx, commit, runs)
	if len(after) > 0 {
		doubt = fmt.Sprintf("the input still crashes the commit in %d of %d runs", len(after), confirmRuns)
	}
	return before[0].crash, doubt, err
}
