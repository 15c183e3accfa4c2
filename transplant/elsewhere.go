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
		if t.Kind == source.Ident && len(t.Text) > len(needed) {
			needed = t.Text
		}
	}
	var best [anyFile + 1][]*spot
	l, role := lang.Of(e.Path), roleOf(e.Path)
	for _, name := range p.paths {
		other, namesake := lang.Of(name), gone && path.Base(name) == path.Base(e.Path)
		sameLanguage := l != "" && (other == l || other.IsC() && l.IsC())
		if name == e.Path || !namesake && (e.cosmetic || !sameLanguage) || roleOf(name) != role {
			continue
		}
		f, err := p.readCandidate(name, namesake, e.Function, needed)
		if err != nil {
			return nil, err
		} else if f == nil {
			continue
		}
		found, by, applied := e.inOtherFile(f, namesake)
		if len(found) == 0 {
			continue
		}
		// What the base had here as well did not move here.
		if was, err := p.base.read(name, ""); err != nil {
			return nil, err
		} else if was != nil {
			if before, _ := e.inFile(was); len(before) > 0 {
				continue
			}
		}
		if applied != nil {
			return found, applied
		}
		best[by] = append(best[by], label(found, Moved)...)
	}
	for _, found := range best {
		if len(found) > 0 {
			return found, nil
		}
	}
	return nil, nil
}

// A link is what connects another file with a block, the strongest first.
type link int

const (
	sameFileName link = iota
	sameFunction
	anyFile
)

// readCandidate spares lexing a file that has neither the function's name nor the block's longest.
func (p *placer) readCandidate(name string, namesake bool, function, longest string) (*sourceFile, error) {
	if namesake {
		return p.tree.read(name, "")
	}
	if function != "" {
		if f, err := p.tree.read(name, function); f != nil || err != nil {
			return f, err
		}
	}
	return p.tree.read(name, longest)
}

// inOtherFile is inFile, with more demanded of a match the weaker the link is.
func (e *edit) inOtherFile(f *sourceFile, namesake bool) ([]*spot, link, error) {
	found, err := e.inFile(f)
	if namesake {
		return found, sameFileName, err
	}
	if len(found) > 0 && e.Function != "" && found[0].function() == e.Function {
		return keep(found, (*spot).hasContext), sameFunction, err
	}
	enough := countNames(e.origin.slice(e.context)) >= enoughInTree
	return keep(found, func(s *spot) bool { return enough && s.whole() && len(s.renames) == 0 }), anyFile, err
}

func (p *placer) list() error {
	if p.paths != nil {
		return nil
	}
	// Unlike tree.Names, this leaves out all hidden folders, which hold tools' copies of the code.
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
