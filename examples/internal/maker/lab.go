package maker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/transplant/mine"
)

const keptBuilds = 4 // the head, a commit, its parent, and one more

// A lab builds, runs and fuzzes the versions of a history.
type lab struct {
	*Maker
	series harness.Series
	budget corpus.Options // for one version
	builds []build        // the latest used is last
	notes  []string
}

type build struct {
	commit string
	*harness.Target
}

func (m *Maker) newLab(ctx context.Context, versions int, hunt time.Duration) (_ *lab, err error) {
	l, versions := &lab{Maker: m, budget: m.flags.budget()}, cmp.Or(versions, mine.DefaultVersions)
	l.budget.Time, l.budget.Runs = cmp.Or(hunt, l.budget.Time)/time.Duration(versions), (l.budget.Runs+versions-1)/versions
	recipe := m.recipe.Recipe
	recipe.Observe = harness.ObserveOff // only crashes count
	l.series.Overlay = m.recipe.Overlay
	l.series.Builder, err = harness.NewBuilder(ctx, recipe, m.building())
	return l, err
}

func (l *lab) close() (err error) {
	for _, b := range l.builds {
		err = errors.Join(err, b.Close())
	}
	return err
}

// A version is a [corpus.Builder] of one commit.
type version struct {
	*lab
	mine.Version
}

func (v version) Build(ctx context.Context, _ []byte, mode harness.Mode) (*harness.Target, error) {
	if mode == harness.ForReplay {
		mode = harness.ForDebugging // a search is mostly builds, and optimising is most of a build
	}
	return v.series.Build(ctx, v.Tree, mode)
}

func asUnbuilt(err error) error {
	// The head has been prepared, so a version that cannot be lacks what that needs, such as a go.mod.
	if errors.As(err, new(*harness.BuildError)) || errors.As(err, new(*harness.PrepareError)) || errors.Is(err, harness.ErrCannotRun) {
		return fmt.Errorf("%w: %w", mine.ErrUnbuilt, err)
	}
	return err
}

func (l *lab) target(ctx context.Context, v mine.Version) (_ *harness.Target, err error) {
	b := build{commit: v.Commit}
	if i := slices.IndexFunc(l.builds, func(b build) bool { return b.commit == v.Commit }); i >= 0 {
		b = l.builds[i]
		l.builds = slices.Delete(l.builds, i, i+1)
	} else if b.Target, err = (version{l, v}).Build(ctx, nil, harness.ForReplay); err != nil {
		return nil, err
	}
	if l.builds = append(l.builds, b); len(l.builds) > keptBuilds {
		i := slices.IndexFunc(l.builds, func(b build) bool { return b.commit != l.inputs.Head })
		err = l.builds[i].Close()
		l.builds = slices.Delete(l.builds, i, i+1)
	}
	return b.Target, err
}

func (l *lab) probe(ctx context.Context, v mine.Version, data [][]byte) ([]*crash.Report, error) {
	target, err := l.target(ctx, v)
	if err != nil {
		return nil, asUnbuilt(err)
	}
	inputs, reports := named(data), make([]*crash.Report, len(data))
	for i := range inputs {
		inputs[i].Fresh = i > 0 && inputs[i].Name == inputs[i-1].Name // a repeat asks whether the crash is chance
	}
	err = harness.Impatient(target).Replay(ctx, inputs, func(i int, r harness.Result) error {
		reports[i] = r.Crash
		return nil
	})
	if err != nil {
		return nil, asUnbuilt(err)
	}
	return reports, target.Symbolize(ctx, reports...)
}

func (l *lab) fuzz(ctx context.Context, v mine.Version, seeds [][]byte) (crashing [][]byte, err error) {
	opts := l.budget
	opts.Seeds = slices.Concat(l.recipe.PoCs, l.recipe.Benign, named(seeds))
	opts.Progress = func(p corpus.Progress) { l.Describe(fmt.Sprintf("fuzzing %.7s, %v", v.Commit, p)) }
	found, err := corpus.Hunt(ctx, version{l, v}, opts)
	for _, note := range found.Notes {
		if note, _, _ = strings.Cut(note, "\n"); !slices.Contains(l.notes, note) {
			l.notes = append(l.notes, note)
		}
	}
	for _, in := range found.Crashing {
		data, readErr := in.Bytes()
		crashing, err = append(crashing, data), errors.Join(err, readErr)
	}
	return crashing, asUnbuilt(err)
}
