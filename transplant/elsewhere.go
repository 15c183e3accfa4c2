package transplant

import (
	"io/fs"
	"path"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// elsewhere looks in the other files of the same kind. One that has the name of
// a file that is gone, or the function, is searched by every method; in any
// other the whole block must match.
func (p *placer) elsewhere(e *edit, gone bool) ([]*spot, error) {
	if err := p.list(); err != nil {
		return nil, err
	}
	needed := ""
	for _, t := range e.origin.slice(e.context) {
		if t.kind == source.Ident && len(t.text) > len(needed) {
			needed = t.text
		}
	}
	var tiers [3][]*spot
	l, role := lang.Of(e.Path), roleOf(e.Path)
	for _, name := range p.paths {
		namesake := gone && path.Base(name) == path.Base(e.Path)
		if other := lang.Of(name); name == e.Path || !namesake && (e.cosmetic || l == "" || other != l && (!other.IsC() || !l.IsC())) || roleOf(name) != role {
			continue
		}
		word := e.Function
		if namesake {
			word = ""
		}
		var f *sourceFile
		var err error
		if namesake || word != "" {
			f, err = p.tree.read(name, word)
		}
		if f == nil && err == nil {
			f, err = p.tree.read(name, needed)
		}
		if err != nil {
			return nil, err
		} else if f == nil {
			continue
		}
		found, err := e.inFile(f)
		tier := 2
		if namesake {
			tier = 0
		} else if len(found) > 0 && e.Function != "" && f.functionAt(found[0].at).name == e.Function {
			tier = 1
		}
		if found = keep(found, func(s *spot) bool {
			return tier == 0 || tier == 1 && (s.left+s.right > 0 || s.whole()) ||
				s.whole() && len(s.renames) == 0 && weight(e.origin.slice(e.context)) >= enoughInTree
		}); len(found) == 0 {
			continue
		}
		// What the base had here as well did not move here.
		if was, readErr := p.base.read(name, ""); readErr != nil {
			return nil, readErr
		} else if was != nil {
			if before, _ := e.inFile(was); len(before) > 0 {
				continue
			}
		}
		if err != nil {
			return found, err
		}
		tiers[tier] = append(tiers[tier], label(found, Moved)...)
	}
	for _, found := range tiers {
		if len(found) > 0 {
			return found, nil
		}
	}
	return nil, nil
}

func (p *placer) list() error {
	if p.paths != nil {
		return nil
	}
	return fs.WalkDir(p.tree.tree, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && name != "." && strings.HasPrefix(d.Name(), "."):
			return fs.SkipDir
		case d.Type().IsRegular() && (p.skip == nil || !p.skip(name)):
			p.paths = append(p.paths, name)
		}
		return nil
	})
}
