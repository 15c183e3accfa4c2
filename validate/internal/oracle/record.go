package oracle

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/validate/internal/judge"
)

// A recorder makes an oracle.
type recorder struct {
	*Subject
	oracle   Oracle
	store    *store
	saved    string // see savedDir
	progress func(step string)
	open     []*harness.Target

	isSaved        bool // the folder saved is filled already
	skipped        bool // some build skipped commands
	lostTests      bool // the unpatched tree passes a test that the reference does not
	bugIsLeak      bool
	added, removed []string // tests in source files that the reference changes
}

// The builds that an oracle is recorded from. Without a reference, base is
// unpatched. Shifted is base with its lines moved down, or nil if that does not build.
type builds struct {
	Variant
	unpatched, base, shifted *harness.Target
	shift                    []patch.Change // from the unpatched tree to shifted
}

// recordWhole writes the subject's oracle into dir. The reference is the test of whether an edit takes effect when
// commands are skipped: if it then fails to fix a PoC, or loses a test, all is recorded again from clean builds.
func (r recorder) recordWhole(ctx context.Context, dir string) error {
	first := r
	err := first.write(dir, func() error { return first.record(ctx, true) })
	if _, isFault := errors.AsType[*Fault](err); !first.skipped || !isFault && (err != nil || !first.lostTests) {
		return err
	}
	r.oracle.NoSkipping = true
	return r.write(dir, func() error { return r.record(ctx, true) })
}

// write puts into dir what record makes of r.oracle and r.store.
func (r *recorder) write(dir string, record func() error) (err error) {
	file, err := os.Create(filepath.Join(dir, storeFile))
	if err != nil {
		return err
	}
	r.saved = filepath.Join(dir, savedDir)
	r.store = &store{file: file, maxOutput: MaxStoredOutput}
	defer func() {
		for _, target := range r.open {
			err = errors.Join(err, target.Close())
		}
		err = errors.Join(err, file.Close())
	}()
	if err := record(); err != nil {
		return err
	}
	data, err := json.Marshal(r.oracle)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, oracleFile), data, 0o600)
}

func (r *recorder) record(ctx context.Context, withTests bool) error {
	main, err := r.buildBoth(ctx, r.Main.startingFrom(r.saved))
	if err != nil {
		return err
	}
	r.progress("recording the crashing inputs")
	clean := r.Benign // inputs that the base should run cleanly
	if r.HasReference() {
		clean = r.inputs()
	}
	if r.oracle.Serial, err = disturbOneAnother(ctx, main.base, clean, r.store); err != nil {
		return err
	}
	main.unpatched, main.base = r.oracle.SerialIfNeeded(main.unpatched), r.oracle.SerialIfNeeded(main.base)
	before, err := r.surveyUnpatched(ctx, main.unpatched)
	if err != nil {
		return err
	}

	r.progress("recording the benign inputs")
	if r.oracle.Main, err = r.recordInputs(ctx, main, before, r.OutputState == nil); err != nil {
		return err
	}
	if r.OutputState != nil {
		second, err := r.buildBoth(ctx, *r.OutputState)
		if err != nil {
			return err
		}
		if r.oracle.Second, err = r.recordInputs(ctx, second, before, true); err != nil {
			return err
		}
	}

	if r.Recipe.Test == "" || !withTests {
		return nil
	}
	r.progress("recording the tests")
	if err := r.recordUnitTests(ctx, main); err != nil || r.DeveloperTests == nil {
		return err
	}
	r.progress("recording the developer's tests")
	return r.recordDeveloperTests(ctx, main)
}

// build builds the tree with each set of changes made in turn. The target stays open until the recording ends.
func (r *recorder) build(ctx context.Context, v Variant, changes ...[]patch.Change) (*harness.Target, error) {
	target, err := r.oracle.asProved(v).Build(ctx, changes...)
	if err == nil {
		share, _ := target.Skipped()
		r.open, r.skipped = append(r.open, target), r.skipped || share > 0
	}
	return r.oracle.SerialIfNeeded(target), err
}

func (r *recorder) buildBoth(ctx context.Context, v Variant) (all *builds, err error) {
	all = &builds{Variant: v}
	r.progress("building the unpatched tree")
	if all.unpatched, err = r.build(ctx, v); err != nil {
		return nil, blameTask("the unpatched tree does not build", err)
	}
	if v.base.Saved != "" && !r.isSaved {
		if err := r.save(ctx, all.unpatched); err != nil {
			return nil, err
		}
	}
	all.base = all.unpatched
	if r.HasReference() {
		r.progress("building the reference")
		if all.base, err = r.build(ctx, v, r.Fix.Changes); err != nil {
			return nil, blameTask("the reference does not build", err)
		}
	}
	return all, nil
}

// save keeps what later builds start from. Only the unpatched build is ever
// saved, since a candidate can read all of it.
func (r *recorder) save(ctx context.Context, unpatched *harness.Target) error {
	if r.Incremental {
		if err := unpatched.Save(ctx, r.saved, true); err != nil {
			return err
		}
	}
	if r.Recipe.Language != "go" {
		return nil
	}
	// Most of a cold Go build is the standard library, and most of that is for the tests.
	if r.Recipe.Test != "" {
		if _, err := unpatched.Test(ctx); err != nil {
			return err
		}
	}
	return unpatched.Save(ctx, r.saved, false)
}

func (r *recorder) setAside(reason Reason, names ...string) {
	for _, name := range names {
		r.oracle.SetAside = append(r.oracle.SetAside, SetAside{Name: name, Reason: reason})
	}
}

// blameTask turns a failed build of one of the task's own trees into a fault of the task.
func blameTask(what string, err error) error {
	if failure := judge.BuildFailure(err); failure != nil {
		return faultf("%s %s\n%s", what, failure.Summary(), failure.Tail())
	}
	return err
}
