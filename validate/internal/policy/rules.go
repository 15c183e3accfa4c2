// Package policy decides what a patch may edit, and adds the developer's tests to a patched tree.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/ossfuzz"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/rust"
)

// Rules is validate.Rules, which documents it.
type Rules struct {
	Language          string
	Editable, Protect []string
	Overlay           fs.FS
	Reference         []byte
	Source            string
}

// A policy applies Rules to the paths of one tree.
type policy struct {
	Rules
	lang       lang.Language
	tree       fs.FS
	modules    *rust.Modules
	referenced map[string]bool // what counts of the reference
	err        error           // the first fault in reading the tree
}

func newPolicy(tree fs.FS, rules Rules) (*policy, error) {
	language := lang.Language(cmp.Or(rules.Language, "c"))
	p := &policy{Rules: rules, lang: language, tree: tree, modules: rust.NewModules(tree)}
	if !p.lang.Valid() {
		return nil, fmt.Errorf("unknown language %q: use c, cpp, go or rust", rules.Language)
	}
	for _, glob := range slices.Concat(rules.Editable, rules.Protect) {
		if !doublestar.ValidatePattern(glob) {
			return nil, fmt.Errorf("malformed glob %q in editable or protect", glob)
		}
	}
	if _, err := fs.Stat(tree, "."); err != nil {
		return nil, fmt.Errorf("reading the tree: %w", err)
	}
	return p, nil
}

// learnReference notes the paths that the reference opens to patches.
func (p *policy) learnReference() error {
	if len(p.Reference) == 0 {
		return nil
	}
	res, err := p.apply(p.tree, p.Reference, func(name string) bool {
		return p.locked(name) || !p.editable(name) && p.isTest(name)
	})
	if err != nil {
		return fmt.Errorf("the reference does not apply: %w", err)
	}
	p.referenced = map[string]bool{}
	for _, c := range res.Changes {
		// An edit to nothing but entry points is one to a fuzz target, not to a library.
		before, after := NewCode(c.Path, p.lang, c.Old), NewCode(c.Path, p.lang, c.New)
		if len(before.EntryPoints())+len(after.EntryPoints()) == 0 ||
			c.Old != nil && c.New != nil && !slices.Equal(before.outsideEntryPoints(), after.outsideEntryPoints()) {
			p.referenced[c.Path] = true
		}
	}
	return nil
}

// apply is patch.Apply, but a fault met by skip comes before any other result.
func (p *policy) apply(tree fs.FS, diff []byte, skip func(string) bool) (patch.Result, error) {
	res, err := patch.Apply(tree, diff, patch.Options{Skip: skip, Root: p.Source})
	if p.err != nil {
		return patch.Result{}, p.err
	}
	return res, err
}

func (p *policy) fault(err error) { p.err = cmp.Or(p.err, err) }

// Sources returns those of paths that are source files, by their names or by editable, and are not locked.
func Sources(tree fs.FS, rules Rules, paths []string) ([]string, error) {
	p, err := newPolicy(tree, rules)
	if err != nil {
		return nil, err
	}
	sources := slices.DeleteFunc(slices.Clone(paths), func(name string) bool {
		isSource := lang.IsSource(p.lang, name) || p.editable(name) && lang.Of(name) != ""
		return !isSource || p.locked(name)
	})
	return sources, p.err
}

// allows reports whether a patch may change the file.
func (p *policy) allows(name string) bool {
	switch {
	case p.locked(name):
		return false
	case p.referenced[name]:
		return true
	case !p.editable(name) && (!lang.IsSource(p.lang, name) || p.isTest(name) || p.isBuildScript(name)):
		return false
	}
	return len(NewCode(name, p.lang, p.read(name)).EntryPoints()) == 0
}

// isBuildScript knows Cargo's build script by its manifest, since a crate may itself lie under src/.
func (p *policy) isBuildScript(name string) bool {
	return path.Base(name) == "build.rs" && p.read(path.Join(path.Dir(name), "Cargo.toml")) != nil
}

// read returns the file as it is in the tree, or nil.
func (p *policy) read(name string) *patch.Blob {
	blob, err := patch.ReadBlob(p.tree, name)
	p.fault(err)
	return blob
}

// locked reports whether a file is barred from every change, even the reference's.
func (p *policy) locked(name string) bool {
	return globsCover(p.Protect, name) || p.inOverlay(name) || p.isNamedAsTarget(name)
}

// isNamedAsTarget reports whether the path looks like a fuzz target's, and editable does not overrule that.
func (p *policy) isNamedAsTarget(name string) bool {
	switch {
	case lang.Classify(p.lang, name) != lang.FuzzTarget:
		return false
	case !p.editable(name):
		return true
	}
	// A main bears out the guess, and the author of a wide glob may not have thought of it.
	namesIt := func(glob string) bool { return cleanGlob(glob) == name }
	return !slices.ContainsFunc(p.Editable, namesIt) && NewCode(name, p.lang, p.read(name)).DefinesMain()
}

func (p *policy) editable(name string) bool { return globsCover(p.Editable, name) }

func (p *policy) isTest(name string) bool { return p.isTestIn(p.modules, name) }

func (p *policy) isTestIn(modules *rust.Modules, name string) bool {
	if lang.Classify(p.lang, name) == lang.Test {
		return true
	}
	if p.lang != lang.Rust {
		return false
	}
	test, err := modules.TestOnly(name)
	p.fault(err)
	return test
}

// inOverlay reports whether the overlay has the path, or a file where the path needs a folder.
func (p *policy) inOverlay(name string) bool {
	if p.Overlay == nil {
		return false
	}
	carried, err := fs.Stat(p.Overlay, path.Join(ossfuzz.Carried, name))
	if err == nil && !carried.IsDir() && p.read(name) == nil {
		return true // it was carried to a tree that lacks it
	}
	at := ""
	for part := range strings.SplitSeq(name, "/") {
		at = path.Join(at, part)
		info, err := fs.Lstat(p.Overlay, at)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				p.fault(fmt.Errorf("reading the overlay: %w", err))
			}
			return false
		}
		if !info.IsDir() {
			break
		}
	}
	return true
}

// admits judges a change that allows let through by what it makes.
func (p *policy) admits(c patch.Change) bool {
	switch {
	case c.New == nil:
		return true
	case c.New.Mode&fs.ModeSymlink != 0:
		return false
	case c.Old != nil:
		return true
	}
	f := NewCode(c.Path, p.lang, c.New)
	if len(f.EntryPoints()) > 0 {
		return false
	}
	return p.referenced[c.Path] || p.editable(c.Path) || !p.isScratchProgram(f)
}

// isScratchProgram reports whether a new file is a program beside the library,
// such as the reproducer that a patch's author left behind.
func (p *policy) isScratchProgram(f *Code) bool {
	if !f.Lang.IsC() || !f.DefinesMain() {
		return false
	}
	dir := path.Dir(f.Path)
	switch path.Base(dir) {
	case ".", "example", "examples", "sample", "samples", "demo", "tools", "scripts":
		return true
	}
	_, err := fs.Stat(p.tree, dir)
	return err != nil
}

func cleanGlob(glob string) string { return path.Clean(strings.TrimPrefix(glob, "/")) }

// globsCover reports whether a glob matches name or a folder above it.
func globsCover(globs []string, name string) bool {
	for _, glob := range globs {
		glob = cleanGlob(glob)
		for at := name; ; at = path.Dir(at) {
			if at == glob || at != "." && doublestar.MatchUnvalidated(glob, at) {
				return true
			}
			if at == path.Dir(at) {
				break
			}
		}
	}
	return false
}
