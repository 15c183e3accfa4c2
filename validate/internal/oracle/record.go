package oracle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/tree"
	"github.com/patchbench/patchbench/validate/internal/judge"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// A recorder makes an oracle.
type recorder struct {
	*Subject
	oracle   Oracle
	store    *store
	saved    string // see savedDir
	progress func(step string)
	open     []*harness.Target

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

// record writes the subject's oracle into dir.
func record(ctx context.Context, s *Subject, dir string, progress func(string)) (err error) {
	file, err := os.Create(filepath.Join(dir, storeFile))
	if err != nil {
		return err
	}
	r := &recorder{Subject: s, saved: filepath.Join(dir, savedDir), progress: progress}
	r.store = &store{file: file, maxOutput: MaxStoredOutput}
	defer func() {
		for _, target := range r.open {
			err = errors.Join(err, target.Close())
		}
		err = errors.Join(err, file.Close())
	}()
	if err := r.record(ctx); err != nil {
		return err
	}
	data, err := json.Marshal(r.oracle)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, oracleFile), data, 0o600)
}

func (r *recorder) record(ctx context.Context) error {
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

	if r.Recipe.Test == "" {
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
	target, err := v.Build(ctx, changes...)
	if err == nil {
		r.open = append(r.open, target)
	}
	return r.oracle.SerialIfNeeded(target), err
}

func (r *recorder) buildBoth(ctx context.Context, v Variant) (all *builds, err error) {
	all = &builds{Variant: v}
	r.progress("building the unpatched tree")
	if all.unpatched, err = r.build(ctx, v); err != nil {
		return nil, blameTask("the unpatched tree does not build", err)
	}
	if v.base.Saved != "" {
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

// buildShifted builds the reference with every source file's lines moved down,
// as any other fix would move some. If that does not build, for instance because
// it wakes a code generator, only the reference's own files are shifted.
func (r *recorder) buildShifted(ctx context.Context, all *builds) error {
	r.progress("building with shifted lines")
	fixed := patch.Overlay(r.Tree, r.Fix.Changes)
	everything, err := tree.Names(fixed)
	if err != nil {
		return err
	}
	for _, paths := range [][]string{everything, r.Fix.Paths()} {
		shift, err := r.shiftLines(fixed, paths)
		if err != nil {
			return err
		}
		if len(shift) == 0 {
			continue
		}
		all.shift = slices.Concat(r.Fix.Changes, shift)
		if all.shifted, err = r.build(ctx, all.Variant, all.shift); judge.BuildFailure(err) == nil {
			return err
		}
	}
	r.oracle.Notes = append(r.oracle.Notes,
		"the tree does not build with its lines shifted, so outputs that show line numbers were not looked for")
	return nil
}

func (r *recorder) shiftLines(fixed fs.FS, paths []string) ([]patch.Change, error) {
	paths, err := policy.Sources(r.Tree, r.Rules, paths)
	if err != nil {
		return nil, err
	}
	var changes []patch.Change
	for _, name := range paths {
		blob, err := patch.ReadBlob(fixed, name)
		if err != nil {
			return nil, err
		}
		if blob != nil && blob.Mode.IsRegular() {
			text := append([]byte("\n\n\n"), bytes.TrimPrefix(blob.Data, []byte("\uFEFF"))...)
			changes = append(changes, patch.Change{Path: name, New: &patch.Blob{Data: text, Mode: blob.Mode}})
		}
	}
	return changes, nil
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
