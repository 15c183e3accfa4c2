package patch

import (
	"bytes"
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// Apply works out what diff does to tree. It writes nothing.
// If the patch is at fault the error is an *Error.
func Apply(tree fs.FS, diff []byte, opts Options) (Result, error) {
	p, err := Parse(diff)
	if err != nil {
		return Result{}, err
	}
	if opts.Reverse {
		p = p.Reversed()
	}
	return p.Finish(tree, tree, opts, func(int) bool { return true })
}

// Finish is [Apply] for the files whose indexes are picked, on a tree that the
// others have already made out of original. It does not look at opts.Reverse.
func (p *Patch) Finish(original, tree fs.FS, opts Options, picked func(i int) bool) (Result, error) {
	found, err := resolve(original, p.Files, opts.Root)
	if err != nil {
		return Result{}, err
	}
	a := &applier{tree: tree, skip: opts.Skip, files: map[string]*entry{}, skipped: map[string]bool{}}
	for i, f := range p.Files {
		if !picked(i) || a.skips(f, found[i]) {
			continue
		}
		if found[i].doubt != nil {
			return Result{}, found[i].doubt
		}
		if err := a.apply(f, found[i].Paths); err != nil {
			return Result{}, err
		}
	}
	changes, err := a.finish()
	if err != nil {
		return Result{}, err
	}
	skipped := slices.Sorted(maps.Keys(a.skipped))
	return Result{Changes: changes, Skipped: skipped, Repairs: slices.Concat(p.Repairs, a.repairs.list)}, nil
}

// An applier holds the files that a patch has touched so far.
type applier struct {
	tree     fs.FS
	skip     func(string) bool
	files    map[string]*entry
	skipped  map[string]bool
	uncopied []uncopied
	expanded int64
	repairs  notes
}

type entry struct {
	original, current *Blob
	written           bool
	commit            int    // the last patch of the series to change it
	beforeCommit      *Blob  // what that patch found
	draft             *draft // how that patch's hunks made current, if they did
}

// An uncopied file was deleted by reversing a copy, on condition that its source holds the same.
type uncopied struct {
	Paths
	data []byte
}

func (a *applier) skips(f *File, r resolution) bool {
	if a.skip == nil {
		return false
	}
	ends := []string{r.Old, r.New}
	switch {
	case f.Copy:
		ends = ends[1:]
	case f.uncopy:
		ends = ends[:1]
	}
	ends = slices.DeleteFunc(ends, func(name string) bool { return name == "" })
	if len(r.rivals) > 0 {
		// Which file is meant does not matter only if every one is skipped.
		if slices.ContainsFunc(r.rivals, func(name string) bool { return !a.skip(name) }) {
			return false
		}
	} else if !slices.ContainsFunc(ends, func(name string) bool { return a.skipped[name] || a.skip(name) }) {
		return false
	}
	for _, name := range ends {
		a.skipped[name] = true
	}
	return true
}

func (a *applier) load(name string) (*entry, error) {
	if a.files[name] == nil {
		blob, err := ReadBlob(a.tree, name)
		if err != nil {
			return nil, err
		}
		a.files[name] = &entry{original: blob, current: blob}
	}
	return a.files[name], nil
}

func (e *entry) set(blob *Blob, commit int) {
	if !e.written || e.commit != commit {
		e.written, e.commit, e.beforeCommit = true, commit, e.current
	}
	e.current, e.draft = blob, nil
}

func (a *applier) apply(f *File, at Paths) error {
	name := cmp.Or(at.New, at.Old)
	if f.onlyDirty() {
		a.repairs.add("%s: left out a note that the submodule has changes, which the patch does not hold", quote(name))
		return nil
	}
	if f.unusable != nil {
		return &Error{Path: name, Err: f.unusable}
	}
	if name != f.Name() {
		a.repairs.add("read %s as %s", quote(f.Name()), quote(name))
	}
	before, err := a.source(f, at)
	if err != nil {
		return err
	}
	var earlier *draft
	if e := a.files[at.Old]; at.Old == at.New && e != nil && e.commit == f.commit {
		earlier = e.draft
	}
	after, made, err := a.transform(f, name, before, earlier)
	if err != nil {
		return err
	}
	if at.Old != "" && !f.Copy {
		a.files[at.Old].set(nil, f.commit)
	}
	switch {
	case f.uncopy:
		a.uncopied = append(a.uncopied, uncopied{at, after.Data})
		return nil
	case at.New == "" && len(after.Data) > 0:
		return errorf(name, 0, "the file to be deleted holds more than the patch removes")
	case at.New == "":
		return nil
	}
	dest, err := a.load(at.New)
	switch {
	case err != nil:
		return err
	case dest.current.Equal(after):
		return errorf(name, 0, "the file to be created exists: the patch "+alreadyApplied)
	case dest.current != nil:
		return errorf(name, 0, "the file to be created exists, with other content")
	}
	dest.set(after, f.commit)
	if before != nil {
		dest.draft = made
	}
	return nil
}

// onlyDirty reports whether f just marks a submodule as having uncommitted changes.
func (f *File) onlyDirty() bool {
	if len(f.Hunks) != 1 || len(f.Hunks[0].Lines) != 2 {
		return false
	}
	a, b := chomp(f.Hunks[0].Lines[0].Text), chomp(f.Hunks[0].Lines[1].Text)
	return (f.Submodule || f.git && f.oldID == "") && strings.HasPrefix(a, "Subproject commit ") && b == a+"-dirty"
}

// source returns what f starts from: nil for a new file.
func (a *applier) source(f *File, at Paths) (*Blob, error) {
	if at.Old == "" {
		return nil, nil
	}
	e, err := a.load(at.Old)
	if err != nil {
		return nil, err
	}
	blob := e.current
	// Git copies from the tree as it was before the commit.
	if f.Copy && e.written && e.commit == f.commit && e.beforeCommit != nil && !hasID(blob.data(), f.oldID) {
		blob = e.beforeCommit
	}
	switch {
	case blob == nil:
		if err := a.checkFolders(at.Old); err != nil {
			return nil, err
		}
		return nil, errorf(at.Old, 0, "no such file in the tree")
	case blob.isLink() && f.OldMode != fs.ModeSymlink && (len(f.Hunks) > 0 || f.Binary || f.OldMode != 0):
		return nil, errorf(at.Old, 0, "is a symbolic link: patch the file that it points to")
	case !blob.isLink() && f.OldMode == fs.ModeSymlink:
		return nil, errorf(at.Old, 0, "is not a symbolic link, as the patch expects")
	case f.Copy || e.written:
		return blob, a.expand(int64(len(blob.Data)))
	}
	return blob, nil
}

func (a *applier) expand(size int64) error {
	if size < 0 || size > maxExpansion-a.expanded {
		return errorf("", 0, "binary data, copies and repeated changes to a file come to over the limit of %d MiB: "+
			"squash the series and leave out build products", maxExpansion>>20)
	}
	a.expanded += size
	return nil
}

// transform returns what f makes of before, and for hunks the draft that gave it.
func (a *applier) transform(f *File, name string, before *Blob, earlier *draft) (*Blob, *draft, error) {
	after := &Blob{Data: before.data(), Mode: cmp.Or(f.NewMode, 0o644)}
	if before != nil && (f.NewMode == 0 || f.NewMode == f.OldMode) {
		after.Mode = before.Mode
	}
	if before != nil && f.oldID != f.newID && hasID(before.Data, f.newID) {
		return nil, nil, errorf(name, 0, "the patch "+alreadyApplied)
	}
	var made *draft
	var err error
	switch {
	case f.Binary:
		after.Data, err = a.applyBinary(f, name, before)
	case len(f.Hunks) > 0:
		after.Data, made, err = a.applySection(f, name, before.data(), earlier)
		if err == nil && !f.repeated {
			err = a.checkResult(f, name, made.base, after.Data)
		}
	}
	const longestTarget = 1023
	if err == nil && after.isLink() && f.NewName != "" &&
		(len(after.Data) == 0 || len(after.Data) > longestTarget || bytes.IndexByte(after.Data, 0) >= 0) {
		err = errorf(name, 0, "the symbolic link's target is not a path")
	}
	return after, made, err
}

const sha1Digits = 40

// checkResult compares a result with the one that the index line names, which shows up lost lines.
func (a *applier) checkResult(f *File, name string, before, after []byte) error {
	switch {
	case f.NewName == "" || f.newID == "" || len(f.newID) > sha1Digits:
	case hasID(after, f.newID) || !hasID(before, f.oldID):
	case f.Hunks[len(f.Hunks)-1].ragged:
		return errorf(name, len(f.Hunks), "is cut off: the result is not the one on the patch's index line")
	default:
		a.repairs.add("%s: the result is not the one on the index line, "+
			"so the patch was edited or cut short", quote(name))
	}
	return nil
}

func (a *applier) applyBinary(f *File, name string, before *Blob) ([]byte, error) {
	switch {
	case f.forward == nil && f.NewName == "" && hasID(before.data(), f.oldID):
		return nil, nil
	case f.forward == nil:
		return nil, errorf(name, 0, "the binary change carries no data: "+
			"make the patch with git diff --binary, or leave the file out")
	case before != nil && len(f.oldID) <= sha1Digits && !hasID(before.Data, f.oldID):
		return nil, errorf(name, 0, "the binary change was made from another version of the file")
	}
	var out bytes.Buffer
	limit := gitdiff.WithMaxBinaryFragmentBytes(maxExpansion - a.expanded)
	applier := gitdiff.NewBinaryApplier(&out, bytes.NewReader(before.data()), limit)
	if err := applier.ApplyFragment(f.forward); err != nil {
		return nil, errorf(name, 0, "the binary change does not apply: %w", err)
	}
	if f.NewName != "" && len(f.newID) == sha1Digits && !hasID(out.Bytes(), f.newID) {
		return nil, errorf(name, 0, "the binary data is damaged: the result is not the one on the index line")
	}
	return out.Bytes(), a.expand(max(int64(out.Len()), f.forward.Size))
}

// checkFolders refuses a path that, as things now stand, runs through a file or link.
func (a *applier) checkFolders(name string) error {
	for _, dir := range parents(name) {
		e, err := a.load(dir)
		switch {
		case err != nil:
			return err
		case e.current.isLink():
			return errorf(name, 0, "the path runs through the symbolic link %s", quote(dir))
		case e.current != nil:
			return errorf(name, 0, "the path runs through the file %s", quote(dir))
		}
	}
	return nil
}

// finish checks that the files make a tree, and returns the net changes.
func (a *applier) finish() ([]Change, error) {
	for _, u := range a.uncopied {
		e, err := a.load(u.New)
		if err != nil {
			return nil, err
		}
		same := func(b *Blob) bool { return b != nil && bytes.Equal(b.Data, u.data) }
		if !same(e.current) && !same(e.beforeCommit) && !same(e.original) {
			return nil, errorf(u.Old, 0, "the copy to be removed differs from %s", quote(u.New))
		}
	}
	var changes, deletions []Change
	for _, name := range slices.Sorted(maps.Keys(a.files)) {
		if e := a.files[name]; !e.original.Equal(e.current) {
			changes = append(changes, Change{Path: name, Old: e.original, New: e.current})
			if e.current == nil {
				deletions = append(deletions, Change{Path: name})
			}
		}
	}
	cleared := Overlay(a.tree, deletions)
	for _, c := range changes {
		if c.Old != nil {
			continue
		}
		if err := a.checkFolders(c.Path); err != nil {
			return nil, err
		}
		if info, err := lstatUnlinked(cleared, c.Path); err != nil {
			return nil, err
		} else if info != nil {
			return nil, errorf(c.Path, 0, "a folder is in the way of the file to be created")
		}
	}
	return changes, nil
}
