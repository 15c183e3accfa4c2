package transplant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/git"
	"github.com/patchbench/patchbench/internal/patch"
)

// ErrNotReproduced is wrapped by the error of a search whose fix and input do
// not belong together: the parent does not crash, the fix does not fix, or
// reversing the diff does not bring the bug back.
var ErrNotReproduced = errors.New("the fix and the input do not belong together")

// SearchOptions adjust [Repo.Newest]. The zero value works.
type SearchOptions struct {
	// Diff is the change to reverse, such as a curated fix. Nil means [Fix.Source].
	Diff []byte
	// Head is the newest commit to consider. Empty means HEAD.
	Head string
	// The bug reproduces if it shows in Need of Runs runs. Zero Runs means 20,
	// and zero Need means 2, or 1 of a single run.
	Need, Runs int
	// Beyond is how many commits to try past the boundary that bisection finds.
	// Each success starts the count again. Zero means 12, and a negative number none.
	Beyond int
	// Exhaustive tries every commit, newest first, until one reproduces.
	Exhaustive bool
	// Progress, if not nil, is told of each step when it is done.
	Progress func(Step)
}

// A Result is a bug carried to a newer commit. Its trees can be read until the Repo is closed.
type Result struct {
	// Commit is the newest found to reproduce. It may be the fix itself.
	Commit string `json:"commit"`
	// Fixed is the tree of Commit, and Vulnerable is that tree with the fix reversed.
	Vulnerable fs.FS `json:"-"`
	Fixed      fs.FS `json:"-"`
	// Diff is the fix as it now reads: it turns Vulnerable into Fixed.
	Diff       []byte      `json:"-"`
	Placements []Placement `json:"placements"`

	Steps  []Step `json:"steps"`  // in the order taken
	Builds int    `json:"builds"` // calls of the probe
	// Unknown lists, newest first, the later commits that might reproduce: the reversed
	// fix applies, but they were not tried, did not build or crashed otherwise.
	Unknown []string `json:"unknown"`
	// Why says in a line what keeps the search from a later commit. It is empty if Commit is the head.
	Why string `json:"why,omitempty"`
}

// Newest looks for the newest descendant of a fix where the reversed fix
// applies, builds and reproduces the bug, and which is clean as it stands.
//
// It first checks the fix itself. It then sets aside the commits where the
// reversed fix has no place, and bisects the rest. Since a bug can vanish and
// come back, it also samples the commits past the boundary, and bisects again
// from any that reproduces. Only an exhaustive search proves an answer newest.
func (r *Repo) Newest(ctx context.Context, fix *Fix, probe Probe, opts SearchOptions) (*Result, error) {
	opts.Runs = cmp.Or(opts.Runs, 20)
	opts.Need = cmp.Or(opts.Need, min(2, opts.Runs))
	if opts.Need < 1 || opts.Need > opts.Runs {
		return nil, fmt.Errorf("a bug cannot show in %d of %d runs", opts.Need, opts.Runs)
	}
	if opts.Diff == nil {
		opts.Diff = fix.Source
	}
	if len(opts.Diff) == 0 {
		return nil, fmt.Errorf("there is nothing to reverse: the fix %.7s changes no source file outside tests, "+
			"or the diff given is empty", fix.Commit)
	}
	s := &search{repo: r, fix: fix, probe: probe, opts: opts}
	s.base, s.seen = newSources(fix.After), map[string]Observation{}
	commits, err := s.descendants(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.checkFix(ctx); err != nil {
		return nil, err
	}
	if err := s.filter(ctx, commits); err != nil {
		return nil, err
	}
	h := history{outcomes: make([]Outcome, len(s.commits)), try: s.try, confirm: s.confirm}
	best, err := h.newest(ctx, opts.Exhaustive, cmp.Or(opts.Beyond, 12))
	if err != nil {
		return nil, err
	}
	tree, applied, err := s.reverse(s.commits[best])
	if err != nil {
		return nil, err
	}
	res := &s.result
	res.Commit, res.Fixed, res.Vulnerable, res.Placements = s.commits[best], tree, applied.Tree, applied.Placements
	res.Unknown, res.Why = []string{}, why(commits[slices.Index(commits, res.Commit)+1:], res.Steps)
	for i := len(s.commits) - 1; i > best; i-- {
		if o := h.outcomes[i]; o == "" || o.untried() || o == OtherCrash {
			res.Unknown = append(res.Unknown, s.commits[i])
		}
	}
	res.Diff, err = patch.Diff(patch.Inverse(applied.changes))
	return res, err
}

// why sums up what became of the commits after the answer: how many had each outcome, and the first one's reason.
func why(later []string, steps []Step) string {
	last := map[string]Step{}
	for _, step := range steps {
		last[step.Commit] = step
	}
	var first string
	counts := map[Outcome]int{}
	for _, commit := range later {
		step, tried := last[commit]
		counts[cmp.Or(step.Outcome, "not tried")]++
		if tried && first == "" {
			first = fmt.Sprintf("%.7s %s", commit, step.Outcome)
			if detail, _, _ := strings.Cut(step.Detail, "\n"); detail != "" {
				first += ": " + strings.TrimSuffix(detail, ":")
			}
		}
	}
	if len(later) == 0 {
		return ""
	}
	var parts []string
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome))
	}
	return fmt.Sprintf("later commits: %s; the next, %s", strings.Join(parts, ", "), first)
}

type search struct {
	repo    *Repo
	fix     *Fix
	probe   Probe
	opts    SearchOptions
	base    *sources               // of fix.After
	paths   []string               // those that the reversed fix changes at the fix
	commits []string               // the fix, then its descendants where it can be reversed
	seen    map[string]Observation // by kind and name of the tree
	result  Result
}

// descendants lists the commits after the fix, oldest first.
func (s *search) descendants(ctx context.Context) ([]string, error) {
	name := cmp.Or(s.opts.Head, "HEAD")
	head, err := s.repo.git.Resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	if ok, err := s.repo.git.IsAncestor(ctx, s.fix.Commit, head); err != nil {
		return nil, err
	} else if !ok {
		return nil, fmt.Errorf("the fix %.7s is not in the history of %s: name a head that has it", s.fix.Commit, name)
	}
	return s.repo.git.Between(ctx, s.fix.Commit, head)
}

// checkFix tests the three facts that the search starts from.
func (s *search) checkFix(ctx context.Context) error {
	fixed, applied, err := s.reverse(s.fix.Commit)
	if err != nil {
		return fmt.Errorf("reversing the diff at the fix %.7s: %w", s.fix.Commit, err)
	}
	s.commits, s.paths = []string{s.fix.Commit}, applied.Changed
	parent, err := s.repo.git.Tree(s.fix.Parent)
	if err != nil {
		return err
	}
	expect := func(want Outcome, problem string, trial Trial, id string) error {
		step, err := s.observe(ctx, trial, id)
		switch {
		case err != nil || step.Outcome == want:
			return err
		case step.Outcome == DoesNotBuild:
			return fmt.Errorf("the %s tree of %.7s does not build: %s", step.Kind, step.Commit, step.Detail)
		}
		return fmt.Errorf("%w: %s: %s", ErrNotReproduced, problem, step)
	}
	trial := Trial{Commit: s.fix.Parent, Kind: Original, Tree: parent}
	if err := expect(Reproduces, "the fix's parent does not crash", trial, parent.ID(".")); err != nil {
		return err
	}
	trial = Trial{Commit: s.fix.Commit, Kind: Fixed, Tree: fixed}
	if err := expect(Clean, "the fix does not fix the crash", trial, fixed.ID(".")); err != nil {
		return err
	}
	whole, err := s.repo.changes(s.fix.Commit, s.fix.Parent)
	if err != nil {
		return err
	}
	id := reversedID(fixed)
	same := func(a, b patch.Change) bool { return a.Path == b.Path && a.New.Equal(b.New) }
	if slices.EqualFunc(whole, applied.changes, same) { // the reversed fix gives the parent itself
		s.seen[id] = s.seen[parent.ID(".")]
	}
	trial = Trial{Commit: s.fix.Commit, Kind: Vulnerable, Tree: applied.Tree}
	return expect(Reproduces, "reversing the diff does not bring the crash back", trial, id)
}

func reversedID(tree *git.Tree) string { return tree.ID(".") + " reversed" }

func (s *search) reverse(commit string) (*git.Tree, *Applied, error) {
	tree, err := s.repo.git.Tree(commit)
	if err != nil {
		return nil, nil, err
	}
	applied, err := carry(tree, s.opts.Diff, CarryOptions{Reverse: true, Base: s.fix.After}, s.base)
	if err == nil && len(applied.changes) == 0 {
		err = &PatchError{Err: errors.New("the reversed fix changes nothing")}
	}
	return tree, applied, err
}

// filter keeps the commits where the fix can be reversed. Unless the search is
// exhaustive, a commit that leaves the fix's files alone shares the last one's fate.
func (s *search) filter(ctx context.Context, commits []string) error {
	var refusal *PatchError
	var last string
	watched := s.paths
	state := func(tree *git.Tree) string {
		var ids strings.Builder
		for _, path := range slices.Concat(s.paths, watched) {
			if id := tree.ID(path); id != "" {
				ids.WriteString(path + "\x00" + id)
			}
		}
		return ids.String()
	}
	for _, commit := range commits {
		tree, err := s.repo.git.Tree(commit)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		if now := state(tree); now != last || now == "" || s.opts.Exhaustive {
			_, applied, err := s.reverse(commit)
			refusal = nil
			if err == nil {
				watched = applied.Changed
			} else if !errors.As(err, &refusal) {
				return fmt.Errorf("at %.7s: %w", commit, err)
			}
			last = state(tree)
		}
		if refusal != nil {
			s.refused(commit, refusal)
		} else {
			s.commits = append(s.commits, commit)
		}
	}
	return nil
}

func (s *search) refused(commit string, refusal *PatchError) {
	reason, _, _ := strings.Cut(refusal.Error(), "\n")
	s.record(Step{Commit: commit, Kind: Vulnerable, Outcome: DoesNotApply, Observation: Observation{Detail: reason}})
}

func (s *search) try(ctx context.Context, i int) (Outcome, error) {
	tree, applied, err := s.reverse(s.commits[i])
	if refusal, ok := errors.AsType[*PatchError](err); ok {
		s.refused(s.commits[i], refusal)
		return DoesNotApply, nil
	} else if err != nil {
		return "", err
	}
	step, err := s.observe(ctx, Trial{Commit: s.commits[i], Kind: Vulnerable, Tree: applied.Tree}, reversedID(tree))
	return step.Outcome, err
}

func (s *search) confirm(ctx context.Context, i int) (bool, error) {
	tree, err := s.repo.git.Tree(s.commits[i])
	if err != nil {
		return false, err
	}
	step, err := s.observe(ctx, Trial{Commit: s.commits[i], Kind: Fixed, Tree: tree}, tree.ID("."))
	return step.Outcome == Clean, err
}

// observe probes a tree, unless one with the same id has been.
func (s *search) observe(ctx context.Context, trial Trial, id string) (Step, error) {
	if err := ctx.Err(); err != nil {
		return Step{}, err
	}
	seen, reused := s.seen[id]
	if !reused {
		trial.Runs = s.opts.Runs
		var err error
		if seen, err = s.probe(ctx, trial); err != nil {
			return Step{}, fmt.Errorf("probing %.7s: %w", trial.Commit, err)
		}
		s.seen[id] = seen
		s.result.Builds++
	}
	step := Step{Commit: trial.Commit, Kind: trial.Kind, Observation: seen, Reused: reused}
	step.Outcome = seen.outcome(s.opts.Need)
	if trial.Kind == Fixed && step.Outcome != Clean && !step.Outcome.untried() {
		step.Outcome = NotFixed
	}
	s.record(step)
	return step, nil
}

func (s *search) record(step Step) {
	s.result.Steps = append(s.result.Steps, step)
	if s.opts.Progress != nil {
		s.opts.Progress(step)
	}
}
