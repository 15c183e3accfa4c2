package code

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// maxEntries bounds the search of a tree for headers.
const maxEntries = 200_000

// A Project is the tree in which files look for their headers.
type Project struct {
	tree     fs.FS               // nil if there is none
	byName   map[string][]string // paths by base name, listed on first use
	headers  map[string]*facts   // nil for a file that cannot be read
	packages map[string]map[string]bool
}

// NewProject returns the project in tree, which may be nil.
func NewProject(tree fs.FS) *Project {
	return &Project{tree: tree, headers: map[string]*facts{}, packages: map[string]map[string]bool{}}
}

// facts are what a file says outside its functions, in every branch of every #if.
type facts struct {
	macros    map[string][]source.Macro
	typedefs  map[string][]source.Tokens
	members   map[string][]string // the types of "struct.member"
	outer     map[string]bool
	constants map[string]bool // Rust constants and macros
	includes  []include
	missing   bool // one of the project's own headers was not found
}

type include struct {
	name   string
	needed bool // quoted, unconditional and not just settings
}

func readFacts(name string, tokens source.Tokens, defs []source.Definition) facts {
	f := facts{
		macros: map[string][]source.Macro{}, typedefs: map[string][]source.Tokens{},
		outer: map[string]bool{}, constants: map[string]bool{}, members: map[string][]string{},
	}
	if lang.Of(name).IsC() {
		for _, m := range Members(tokens.Paired()) {
			for _, owner := range m.Owners {
				f.members[owner+"."+m.Name] = append(f.members[owner+"."+m.Name], m.Type)
			}
		}
	}
	var open source.Conditionals
	guard, parens := 0, 0
	if lang.IsHeader(name) {
		guard = 1 // the #ifndef around the whole file
	}
	for i, t := range tokens {
		for len(defs) > 0 && defs[0].End <= t.Start {
			defs, parens = defs[1:], 0
		}
		switch {
		case t.Kind == source.Directive:
			line := tokens.Directive(i).Paired()
			open.Read(line)
			f.readDirective(line, open.Depth() <= guard)
		case t.InDirective || len(defs) > 0 && t.Start >= defs[0].BodyStart:
		case t.Is("(", ")"):
			parens += t.Nesting()
		case t.Text == "typedef":
			const longest = 12 // tokens; a longer one names no built-in type
			rest := tokens[i+1 : min(len(tokens), i+longest)]
			if end := slices.IndexFunc(rest, func(t source.Token) bool { return t.Text == ";" }); end > 1 {
				f.typedefs[rest[end-1].Text] = append(f.typedefs[rest[end-1].Text], rest[:end-1])
			}
		case t.Kind == source.Ident:
			if tokens.At(i-1).Is("const", "static") || tokens.Reads(i-2, "macro_rules") {
				f.constants[t.Text] = true
			}
			isParameter := parens > 0 && !tokens.Reads(i-1, "(") && tokens.At(i+1).Is(",", ")", "[")
			if !isParameter {
				f.outer[t.Text] = true
			}
		}
	}
	return f
}

// settingsHeader matches the headers that a build writes, which hold settings and no macro of code.
var settingsHeader = regexp.MustCompile(`(?i)conf|version|export`)

func (f *facts) readDirective(line source.Tokens, always bool) {
	if m, ok := source.ParseMacro(line); ok {
		f.macros[m.Name] = append(f.macros[m.Name], m)
	} else if len(line) > 1 && line[0].Is("include", "import") {
		name, quoted := strings.Trim(line[1].Text, `"<>`), line[1].Text[0] != '<'
		f.includes = append(f.includes, include{name, always && quoted && !settingsHeader.MatchString(name)})
	}
}

// withHeaders adds the facts of every header that the file may include.
func (p *Project) withHeaders(name string, all facts) facts {
	seen := map[string]bool{name: true}
	var visit func(from string, includes []include)
	visit = func(from string, includes []include) {
		for _, inc := range includes {
			found := p.find(from, inc.name)
			all.missing = all.missing || inc.needed && len(found) == 0
			for _, header := range found {
				if seen[header] {
					continue
				}
				seen[header] = true
				h := p.header(header)
				maps.Copy(all.outer, h.outer)
				for name, defs := range h.macros {
					all.macros[name] = append(all.macros[name], defs...)
				}
				for name, defs := range h.typedefs {
					all.typedefs[name] = append(all.typedefs[name], defs...)
				}
				for name, types := range h.members {
					all.members[name] = append(all.members[name], types...)
				}
				visit(header, h.includes)
			}
		}
	}
	visit(name, all.includes)
	return all
}

// find lists the files that an #include may mean, since the search path is unknown.
func (p *Project) find(from, name string) (found []string) {
	if p.tree == nil {
		return nil
	}
	if beside := path.Join(path.Dir(from), name); p.header(beside) != nil {
		return []string{beside}
	}
	if p.byName == nil {
		p.index()
	}
	for _, candidate := range p.byName[path.Base(name)] {
		if strings.Contains("/"+candidate, "/"+strings.TrimLeft(name, "./")) && p.header(candidate) != nil {
			found = append(found, candidate)
		}
	}
	return found
}

func (p *Project) index() {
	p.byName = map[string][]string{}
	entries := 0
	// A folder that cannot be read only leaves headers unseen, which makes rules decline.
	_ = fs.WalkDir(p.tree, ".", func(name string, d fs.DirEntry, err error) error {
		switch entries++; {
		case entries > maxEntries:
			return fs.SkipAll
		case err != nil:
		case d.IsDir() && d.Name() == ".git":
			return fs.SkipDir
		case !d.IsDir() && lang.Of(name).IsC():
			base := strings.TrimSuffix(d.Name(), ".in")
			p.byName[base] = append(p.byName[base], name)
		}
		return nil
	})
}

func (p *Project) read(name string) (string, bool) {
	if info, err := fs.Stat(p.tree, name); err != nil || !info.Mode().IsRegular() || info.Size() > source.MaxSize {
		return "", false
	}
	data, err := fs.ReadFile(p.tree, name)
	return string(data), err == nil
}

func (p *Project) header(name string) *facts {
	h, known := p.headers[name]
	if !known {
		if text, ok := p.read(name); ok {
			tokens, _, _ := scan(lang.CPP, text)
			h = new(readFacts(name, tokens, definitions(lang.CPP, text, tokens)))
		}
		p.headers[name] = h
	}
	return h
}

// goNames returns the identifiers of all Go files in the folder of file.
func (p *Project) goNames(file string) map[string]bool {
	dir := path.Dir(file)
	if p.tree == nil || p.packages[dir] != nil {
		return p.packages[dir]
	}
	names := map[string]bool{}
	entries, _ := fs.ReadDir(p.tree, dir) // the file need not be in the tree
	for _, e := range entries {
		if lang.Of(e.Name()) != lang.Go {
			continue
		}
		text, _ := p.read(path.Join(dir, e.Name()))
		for t := range source.Scan(lang.Go, []byte(text)) {
			if t.Kind == source.Ident {
				names[text[t.Start:t.End]] = true
			}
		}
	}
	p.packages[dir] = names
	return names
}
