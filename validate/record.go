package validate

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// A recorder makes an oracle.
type recorder struct {
	*basis
	oracle  oracle
	saved   string // see savedDir
	outputs *bufio.Writer
	written int64
	open    []*harness.Target

	bugIsLeak bool
}

// The builds that an oracle is recorded from. Without a reference, base is
// unpatched. Shifted is base with its lines moved down, or nil if that does not build.
type builds struct{ unpatched, base, shifted *harness.Target }

func (b *basis) recordOracle(ctx context.Context, dir string) (err error) {
	outputs, err := os.Create(filepath.Join(dir, outputsFile))
	if err != nil {
		return err
	}
	r := &recorder{basis: b, saved: filepath.Join(dir, savedDir), outputs: bufio.NewWriter(outputs)}
	defer func() {
		for _, target := range r.open {
			err = errors.Join(err, target.Close())
		}
		err = errors.Join(err, r.outputs.Flush(), outputs.Close())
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
	main := variant{builder: r.builder, saved: r.saved}
	all, err := r.buildBoth(ctx, main)
	if err != nil {
		return err
	}
	r.progress("", "recording the crashing inputs")
	if r.oracle.Serial, err = disturbOneAnother(ctx, all.base, r.task.Benign); err != nil {
		return err
	}
	all.unpatched, all.base = r.oracle.pace(all.unpatched), r.oracle.pace(all.base)
	if err := r.recordCrashing(ctx, all); err != nil {
		return err
	}
	if len(r.compared(&r.oracle)) > 0 || r.task.Recipe.Test != "" {
		if all.shifted, err = r.buildShifted(ctx, main); err != nil {
			return err
		}
	}
	r.progress("", "recording the benign inputs")
	if r.oracle.Benign, err = r.recordBenign(ctx, main, all, r.instrumented == nil); err != nil {
		return err
	}
	if r.instrumented != nil && len(r.oracle.Benign) > 0 {
		second, err := r.buildBoth(ctx, *r.instrumented)
		if err != nil {
			return err
		}
		if second.shifted, err = r.buildShifted(ctx, *r.instrumented); err != nil {
			return err
		}
		if r.oracle.Instrumented, err = r.recordBenign(ctx, *r.instrumented, second, true); err != nil {
			return err
		}
	}
	if r.task.Recipe.Test == "" {
		return nil
	}
	r.progress("", "recording the tests")
	if err := r.recordUnitTests(ctx, main, all); err != nil {
		return err
	}
	if r.task.DeveloperTests == nil {
		return nil
	}
	r.progress("", "recording the developer's tests")
	return r.recordDeveloperTests(ctx, main, all)
}

// build builds the tree with each set of changes made in turn. The target stays open until the recording ends.
func (r *recorder) build(ctx context.Context, v variant, changes ...[]patch.Change) (*harness.Target, error) {
	target, err := v.builder.Build(ctx, v.source(r.task, changes...), harness.ForReplay)
	if err == nil {
		r.open = append(r.open, target)
	}
	return r.oracle.pace(target), err
}

func (r *recorder) buildBoth(ctx context.Context, v variant) (all builds, err error) {
	r.progress("", "building the unpatched tree")
	if all.unpatched, err = r.build(ctx, v); err != nil {
		return all, blameTask("the unpatched tree does not build", err)
	}
	if v.saved != "" {
		if err := r.save(ctx, all.unpatched); err != nil {
			return all, err
		}
	}
	all.base = all.unpatched
	if r.hasReference() {
		r.progress("", "building the reference")
		if all.base, err = r.build(ctx, v, r.reference.kept.Changes); err != nil {
			return all, blameTask("the reference does not build", err)
		}
	}
	return all, nil
}

// save keeps what later builds start from. Only the unpatched build is ever
// saved, since a candidate can read all of it.
func (r *recorder) save(ctx context.Context, unpatched *harness.Target) error {
	if r.task.Incremental {
		if err := unpatched.Save(ctx, r.saved, true); err != nil {
			return err
		}
	}
	if r.task.Recipe.Language != "go" {
		return nil
	}
	// Most of a cold Go build is the standard library, and most of that is for the tests.
	if r.task.Recipe.Test != "" {
		if _, err := unpatched.Test(ctx); err != nil {
			return err
		}
	}
	return unpatched.Save(ctx, r.saved, false)
}

// buildShifted builds the reference with every source file's lines moved down,
// as any other fix would move some. If that does not build, for instance because
// it wakes a code generator, only the reference's own files are shifted.
func (r *recorder) buildShifted(ctx context.Context, v variant) (*harness.Target, error) {
	r.progress("", "building with shifted lines")
	tree := patch.Overlay(r.tree, r.reference.kept.Changes)
	var paths []string
	err := fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			paths = append(paths, name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, paths := range [][]string{paths, r.reference.Paths()} {
		shift, err := r.shiftLines(tree, paths)
		if err != nil {
			return nil, err
		}
		if len(shift) == 0 {
			continue
		}
		target, err := r.build(ctx, v, r.reference.kept.Changes, shift)
		if !isBuildFailure(err) {
			return target, err
		}
	}
	r.oracle.Notes = append(r.oracle.Notes, "the tree does not build with its lines shifted, so outputs that show line numbers were not looked for")
	return nil, nil
}

func (r *recorder) shiftLines(tree fs.FS, paths []string) ([]patch.Change, error) {
	paths, err := policy.Sources(r.tree, policy.Rules(r.rules), paths)
	if err != nil {
		return nil, err
	}
	var changes []patch.Change
	for _, name := range paths {
		blob, err := patch.ReadBlob(tree, name)
		if err != nil {
			return nil, err
		}
		if blob != nil && blob.Mode.IsRegular() {
			text := bytes.TrimPrefix(blob.Data, []byte("\uFEFF"))
			changes = append(changes, patch.Change{Path: name, New: &patch.Blob{Data: append([]byte("\n\n\n"), text...), Mode: blob.Mode}})
		}
	}
	return changes, nil
}

// keepOutput stores the beginning of an output in the oracle's file.
func (r *recorder) keepOutput(b Behaviour) (Behaviour, error) {
	kept, _ := keepDigest(b)
	n, err := r.outputs.Write(b.Output[:min(len(b.Output), maxStoredOutput)])
	kept.stored = io.NewSectionReader(nil, r.written, int64(n))
	r.written += int64(n)
	return kept, err
}

func recordOutput(b *Behaviour) *outputRecord {
	if b == nil {
		return nil
	}
	_, offset, size := b.stored.Outer()
	return &outputRecord{Digest: b.digest, Code: b.Code, NoOutput: b.NoOutput, Offset: offset, Size: size}
}

func (r *recorder) setAside(reason Reason, names ...string) {
	for _, name := range names {
		r.oracle.SetAside = append(r.oracle.SetAside, SetAside{Name: name, Reason: reason})
	}
}

func isBuildFailure(err error) bool {
	_, ok := errors.AsType[*harness.BuildError](err)
	return ok
}

// blameTask turns a failed build of one of the task's own trees into a fault of the task.
func blameTask(what string, err error) error {
	failure, ok := errors.AsType[*harness.BuildError](err)
	if !ok {
		return err
	}
	return &taskFault{BuildCheck, fmt.Sprintf("%s (%v)%s\n%s", what, failure.Exit, firstError(failure.Output), failure.Tail())}
}
