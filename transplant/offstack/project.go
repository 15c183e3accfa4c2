package offstack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/token"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/tree"
)

// A project is a vulnerable tree, whose files are parsed when first needed.
type project struct {
	tree     fs.FS
	language lang.Language
	outlines map[string]*outline
	sources  map[string][]byte // every source file; nil until a search needs them
}

func newProject(files fs.FS, language string) (*project, error) {
	l := lang.Language(cmp.Or(language, "c"))
	if !l.Valid() {
		return nil, fmt.Errorf("unknown language %q: use c, cpp, go or rust", language)
	}
	if files == nil {
		return nil, errors.New("there is no tree: unpack the one that the image holds")
	}
	return &project{tree: files, language: l, outlines: map[string]*outline{}}, nil
}

func (p *project) outline(name string) (*outline, error) {
	if o := p.outlines[name]; o != nil {
		return o, nil
	}
	src, err := fs.ReadFile(p.tree, name)
	if err != nil {
		return nil, err
	}
	p.outlines[name], err = readOutline(p.language, name, src)
	return p.outlines[name], err
}

func (p *project) readSources() error {
	if p.sources != nil {
		return nil
	}
	p.sources = map[string][]byte{}
	names, err := tree.Names(p.tree)
	for _, name := range names {
		if err == nil && lang.IsSource(p.language, name) {
			p.sources[name], err = fs.ReadFile(p.tree, name)
		}
	}
	return err
}

// users returns the entities of the project that refer to e.
func (p *project) users(ctx context.Context, e *entity) ([]*entity, error) {
	if err := p.readSources(); err != nil {
		return nil, err
	}
	local := p.isFileLocal(e)
	var users []*entity
	for name, src := range p.sources {
		mentions := slices.ContainsFunc(e.aliases, func(s string) bool { return bytes.Contains(src, []byte(s)) })
		if !mentions || local && name != e.file.path {
			continue
		}
		o, err := p.outline(name)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		for _, user := range o.entities {
			if user != e && user.kind != inert && user.uses(e) {
				users = append(users, user)
			}
		}
	}
	return users, nil
}

// isFileLocal reports whether only e's own C or C++ file can see it.
func (p *project) isFileLocal(e *entity) bool {
	o := e.file
	if !o.language.IsC() || e.kind == global && !o.static[e] ||
		!slices.Contains([]string{".c", ".cc", ".cpp", ".cxx"}, path.Ext(o.path)) {
		return false
	}
	base := path.Base(o.path)
	include := regexp.MustCompile(`include\s*["<](?:[^">\n]*/)?` + regexp.QuoteMeta(base) + `[">]`)
	for _, src := range p.sources {
		if bytes.Contains(src, []byte(base)) && include.Match(src) {
			return false
		}
	}
	return true
}

// uses reports whether e refers to other. Without types, it goes by spelling.
func (e *entity) uses(other *entity) bool {
	l := e.file.language
	elsewhere := l == lang.Go && path.Dir(e.file.path) != path.Dir(other.file.path)
	if other.kind == macro && slices.Contains(strings.Fields(e.context), other.name) {
		return e.kind != macro || e.name != other.name // it stands under an #if that tests the macro
	}
	for i, word := range e.words {
		if !slices.Contains(other.aliases, word) || e.kind != function && slices.Contains(e.aliases, word) {
			continue
		}
		var before, after string
		if i > 0 {
			before = e.words[i-1]
		}
		if i+1 < len(e.words) {
			after = e.words[i+1]
		}
		selected := before == "." || before == "->" && l.IsC()
		bare := !selected && !slices.Contains(e.locals, word)
		var ok bool
		switch {
		case elsewhere && !token.IsExported(word):
		case other.kind == macro, other.kind == defaults:
			ok = true
		case other.kind != field:
			ok = elsewhere && selected || !elsewhere && bare
		case selected:
			ok = l != lang.Rust || after != "("
		case l == lang.CPP:
			ok = bare && (e.kind == macro || strings.Contains(e.name, "::")) // a method needs no "this->"
		case l == lang.Go:
			ok = after == ":"
		case l == lang.Rust: // in a literal or pattern of the struct
			ok = (before == "{" || before == ",") && (after == ":" || after == "," || after == "}") &&
				(slices.Contains(e.words, other.parent.name) || slices.Contains(e.words, "Self"))
		}
		if ok {
			return true
		}
	}
	return false
}
