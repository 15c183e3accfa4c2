package patch

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/tree"
)

// Paths are where a File is in a tree. Old is empty for a created file and New
// for a deleted one. They differ otherwise only for a rename or copy.
type Paths struct{ Old, New string }

// Resolve finds each of p.Files in tree. Root is as in Options. A file that the
// tree lacks keeps its likely name; one with several readings is an *Error.
func (p *Patch) Resolve(tree fs.FS, root string) ([]Paths, error) {
	found, err := resolve(tree, p.Files, root)
	if err != nil {
		return nil, err
	}
	paths := make([]Paths, len(found))
	for i, r := range found {
		if r.doubt != nil {
			return nil, r.doubt
		}
		paths[i] = r.Paths
	}
	return paths, nil
}

type resolution struct {
	Paths
	doubt  error    // why Paths is only a guess
	rivals []string // the readings that cause the doubt
}

// A resolver reads a patch's names as paths of a tree.
type resolver struct {
	tree   fs.FS
	root   string
	made   map[string]bool     // paths that the patch has created so far
	moves  map[string]string   // leading folders as the patch has them, and as the tree does
	byBase map[string][]string // the tree's files by their last element; built on demand
	tried  int64               // bytes read to see which file fits
	err    error               // the first failure to read the tree
}

var (
	drive        = regexp.MustCompile(`^[A-Za-z]:/`)
	backupSuffix = regexp.MustCompile(`^(~|[.~_-](orig|original|old|bak|backup|new|fixed|patched))$`)
)

const giveFullPath = "give the path from the root of the tree"

func resolve(tree fs.FS, files []*File, root string) ([]resolution, error) {
	r := &resolver{tree: tree, root: root, made: map[string]bool{}, moves: map[string]string{}}
	for _, f := range files {
		for _, name := range []string{f.from, f.to, f.unprefix(f.OldName), f.unprefix(f.NewName)} {
			if name == "" {
				continue
			}
			if err := checkPath(strings.TrimPrefix(r.clean(name), "/")); err != nil {
				return nil, err
			}
		}
		// Files found under their own names show that the patch is at the right depth.
		if names := r.names(f); f.OldName != "" && !path.IsAbs(names[0]) && r.exists(names[0]) {
			r.moves[""] = ""
		}
	}
	// Files that exist show where new ones go, whichever comes first in the patch.
	for _, f := range files {
		if f.OldName == "" || f.to != "" {
			r.made[r.clean(f.Name())] = true
		} else if found := r.readings(f); len(found) == 1 && !r.made[found[0]] {
			r.learn(f, found[0])
		}
	}
	clear(r.made)
	all := make([]resolution, len(files))
	for i, f := range files {
		all[i] = r.file(f)
		r.made[all[i].New] = true
	}
	return all, r.err
}

func (r *resolver) file(f *File) resolution {
	if f.OldName == "" {
		return r.created(f)
	}
	found := r.readings(f)
	startsEmpty := len(f.Hunks) == 1 && f.Hunks[0].OldStart == 0 && len(f.Hunks[0].Old()) == 0
	if len(found) == 0 && !f.git && f.NewName != "" && startsEmpty {
		return r.created(f)
	}
	res := resolution{Paths: Paths{Old: strings.TrimPrefix(r.names(f)[0], "/")}}
	switch {
	case len(found) == 1:
		res.Old = found[0]
		r.learn(f, res.Old)
	case len(found) > 1:
		res.rivals = found
		res.doubt = errorf(f.Name(), 0, "the name could mean %s or %s: "+giveFullPath, quote(found[0]), quote(found[1]))
	}
	switch {
	case f.to != "":
		res.New, _ = r.moved(r.clean(f.to))
		res.New = strings.TrimPrefix(res.New, "/")
	case f.NewName != "":
		res.New = res.Old
	}
	return res
}

func (r *resolver) created(f *File) resolution {
	name, known := r.moved(r.clean(f.Name()))
	res := resolution{Paths: Paths{New: strings.TrimPrefix(name, "/")}}
	if path.IsAbs(name) {
		found := slices.DeleteFunc(tails(name), func(tail string) bool { return !r.hasFolderOf(tail) })
		if len(found) == 1 {
			res.New = found[0]
		} else {
			res.doubt = errorf(name, 0, "cannot tell where in the tree this new file goes: "+giveFullPath)
		}
		return res
	}
	written := r.clean(f.NewName)
	if !known && !f.git && f.OldName == "" && written != name && r.hasFolderOf(written) {
		res.rivals = []string{name, written}
		res.doubt = errorf(written, 0, "cannot tell whether the first folder is a prefix or the tree's own: "+
			"use git diff")
	}
	return res
}

// clean tidies a name and makes it relative if it is under the author's root.
// It leaves ".." in place, for checkPath to find.
func (r *resolver) clean(name string) string {
	if slices.Contains(strings.Split(name, "/"), "..") {
		return name
	}
	name = path.Clean(name)
	if rest, ok := strings.CutPrefix(name, path.Clean(r.root)+"/"); ok && r.root != "" {
		return rest
	}
	return drive.ReplaceAllString(name, "/")
}

// names lists what the patch calls the existing file, likeliest first.
func (r *resolver) names(f *File) []string {
	if f.from != "" {
		return []string{r.clean(f.from)}
	}
	var names []string
	for _, name := range []string{f.NewName, f.OldName} {
		if name != "" {
			names = append(names, r.clean(f.unprefix(name)))
		}
	}
	// In src.orig/x.c against src/x.c, the first folder may be real.
	for _, name := range []string{f.NewName, f.OldName} {
		if dir, _, _ := strings.Cut(name, "/"); f.prefixed && !f.git && name != "" && !isGitPrefix(dir) {
			names = append(names, r.clean(name))
		}
	}
	// Of x.c and x.c.orig, only the first is meant.
	all := slices.Clone(names)
	return slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(all, func(other string) bool {
			suffix, ok := strings.CutPrefix(name, other)
			return ok && backupSuffix.MatchString(suffix)
		})
	})
}

// readings lists the existing files that f may mean.
func (r *resolver) readings(f *File) []string {
	names := r.names(f)
	found := r.existing(names)
	_, anchored := r.moves[""]
	mayBeMoved := !f.git || !anchored || r.moves[""] != ""
	if len(found) == 0 && (path.IsAbs(names[0]) || mayBeMoved && !r.hasFolderOf(names[0])) {
		for _, name := range names {
			found = append(found, tails(name)...)
		}
		found = r.existing(found)
		if len(found) == 0 && !path.IsAbs(names[0]) {
			found = r.deeper(names[0])
		}
	}
	if len(found) == 0 {
		if name, _ := r.moved(names[0]); r.made[name] {
			return []string{name}
		}
	}
	const mostToTry = 8
	if len(found) > 1 && len(found) <= mostToTry && r.tried <= maxExpansion {
		fitting := slices.DeleteFunc(slices.Clone(found), func(name string) bool { return !r.fits(f, name) })
		if len(fitting) == 1 {
			return fitting
		}
	}
	return found
}

func (r *resolver) fits(f *File, name string) bool {
	blob, err := ReadBlob(r.tree, name)
	if r.fail(err) || blob == nil {
		return r.made[name]
	}
	r.tried += int64(len(blob.Data))
	_, err = applyHunks(name, blob.Data, f.Hunks, f, new(notes))
	return err == nil
}

// tails lists what is left of name as leading folders are removed.
func tails(name string) []string {
	var rests []string
	for _, dir := range parents(name) {
		rests = append(rests, name[len(dir)+1:])
	}
	return rests
}

// deeper lists the tree's files whose paths end in name.
func (r *resolver) deeper(name string) []string {
	if r.byBase == nil {
		r.byBase = map[string][]string{}
		names, err := tree.Names(r.tree)
		r.fail(err)
		for _, name := range names {
			r.byBase[path.Base(name)] = append(r.byBase[path.Base(name)], name)
		}
	}
	return slices.DeleteFunc(slices.Clone(r.byBase[path.Base(name)]), func(full string) bool {
		return !strings.HasSuffix(full, "/"+name)
	})
}

// learn records how the leading folders of f's names differ from the tree's.
func (r *resolver) learn(f *File, found string) {
	for _, name := range r.names(f) {
		if name == found {
			return
		} else if dir, ok := strings.CutSuffix(name, "/"+found); ok {
			r.moves[dir+"/"] = ""
		} else if dir, ok := strings.CutSuffix(found, "/"+name); ok {
			if _, taken := r.moves[""]; !taken {
				r.moves[""] = dir + "/"
			}
		}
	}
}

// moved rewrites a name as other names with the same leading folders were.
func (r *resolver) moved(name string) (string, bool) {
	for _, dir := range slices.Backward(parents(name)) {
		if to, ok := r.moves[dir+"/"]; ok {
			return to + name[len(dir)+1:], true
		}
	}
	if to, ok := r.moves[""]; ok && !path.IsAbs(name) {
		return to + name, true
	}
	return name, false
}

func (r *resolver) existing(names []string) []string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !r.exists(name) })
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *resolver) exists(name string) bool {
	if checkPath(name) != nil {
		return false
	}
	info, err := lstatUnlinked(r.tree, name)
	return r.made[name] || !r.fail(err) && info != nil && !info.IsDir()
}

// hasFolderOf reports whether name is in a folder, other than the root, that the tree has.
func (r *resolver) hasFolderOf(name string) bool {
	dir := path.Dir(name)
	if checkPath(dir) != nil {
		return false
	}
	info, err := lstatUnlinked(r.tree, dir)
	return !r.fail(err) && info != nil && (info.IsDir() || info.Mode()&fs.ModeSymlink != 0)
}

func (r *resolver) fail(err error) bool {
	if r.err == nil {
		r.err = err
	}
	return err != nil
}
