package rust

import (
	"errors"
	"io/fs"
	"path"
	"strings"
)

// ModulePath is the same for x.rs and x/mod.rs, and is the folder of their submodules.
func ModulePath(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, ".rs"), "/mod")
}

// Modules finds which files of a tree only a test build compiles.
type Modules struct {
	tree fs.FS
	read map[string]bool // folders
	test map[string]bool // by module path: is every mention of it test-only?
	self map[string]bool // by module path: does it start with #![cfg(test)]?
}

// NewModules returns the modules of tree, which it reads on demand.
func NewModules(tree fs.FS) *Modules {
	return &Modules{tree: tree, read: map[string]bool{}, test: map[string]bool{}, self: map[string]bool{}}
}

// TestOnly reports whether the file is, or lies under, a test-only module.
func (m *Modules) TestOnly(name string) (bool, error) {
	for dir := name; dir != path.Dir(dir); {
		dir = path.Dir(dir)
		if err := m.readDir(dir); err != nil {
			return false, err
		}
	}
	for at := ModulePath(name); at != path.Dir(at); at = path.Dir(at) {
		if m.test[at] || m.self[at] {
			return true, nil
		}
	}
	return false, nil
}

// Declares reports whether a "mod" item names the file. Ask TestOnly first.
func (m *Modules) Declares(name string) bool {
	_, ok := m.test[ModulePath(name)]
	return ok
}

func (m *Modules) readDir(dir string) error {
	if m.read[dir] {
		return nil
	}
	m.read[dir] = true
	if info, err := fs.Stat(m.tree, dir); err != nil || !info.IsDir() {
		if errors.Is(err, fs.ErrPermission) {
			return err
		}
		return nil // the patch makes this folder
	}
	entries, err := fs.ReadDir(m.tree, dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if !entry.Type().IsRegular() || !strings.HasSuffix(name, ".rs") {
			continue
		}
		src, err := fs.ReadFile(m.tree, name)
		if err != nil {
			return err
		}
		f := Parse(src)
		m.self[ModulePath(name)] = f.testOnly
		for _, it := range f.items {
			if it.file == "" {
				continue
			}
			parent := ModulePath(name)
			if it.pathAttr || entry.Name() == "lib.rs" || entry.Name() == "main.rs" {
				parent = dir
			}
			module := ModulePath(path.Join(parent, it.file))
			was, seen := m.test[module]
			m.test[module] = it.test && (was || !seen)
		}
	}
	return nil
}
