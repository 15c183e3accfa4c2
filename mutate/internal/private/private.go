// Package private renames what only a project's own library can name, in C, C++ and Go.
//
// It goes by tokens. Every token of one spelling in a scope gets a spelling that the scope lacks, or in Go
// has only for a variable of other functions. So whatever the name stood for, in a macro or under any #if, it stands for still. That is sound if
// nothing outside the scope shares the name and the program never sees it as text, which [Tree.Scope] decides.
package private

import (
	"go/format"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/internal/tree"
)

// A Tree knows the names in a project, before and after its fix.
type Tree struct {
	files  []*file
	holder map[string][]*file // by word
	macros macros
}

// A file is one version of a file that a build may read.
type file struct {
	path     string
	text     string
	fixed    bool // it is the version after the fix
	plain    bool // it is code that can be read as tokens; of other files only the words are known
	open     bool // it is the library's own, so that names in it may change
	public   bool // it is a header of the library's interface
	includes []string
	// These are made on first use.
	facts     map[string]fact
	decls     map[string][]int    // the Go declarations that have a name, by their order
	pkg       string              // of a Go file
	params    map[string][]string // the types of the Go receivers and parameters that have a name
	formatted *bool
}

var (
	word    = regexp.MustCompile(`[A-Za-z_]\w*`)
	include = regexp.MustCompile(`(?m)^\s*#\s*include\s*["<]([^">]+)`)
)

// Read reads a tree and the files that its fix makes. isOwn says which files are the library's plain source.
func Read(files fs.FS, fix []patch.Change, isOwn func(string, *patch.Blob) bool) (*Tree, error) {
	names, err := tree.Names(files)
	if err != nil {
		return nil, err
	}
	t := &Tree{holder: map[string][]*file{}}
	for _, name := range names {
		if !mayName(name) {
			continue
		}
		content, err := patch.ReadBlob(files, name)
		if err != nil {
			return nil, err
		}
		t.add(name, content, false, isOwn(name, content))
	}
	for _, c := range fix {
		if c.New != nil && mayName(c.Path) {
			t.add(c.Path, c.New, true, isOwn(c.Path, c.New))
		}
	}
	t.closePublicHeaders()
	return t, nil
}

// mayName reports whether a build could take a name of the code from this file.
func mayName(name string) bool {
	return lang.Of(name) != "" || lang.IsBuildFile(name) || slices.Contains([]string{".s", ".S", ".asm"}, path.Ext(name))
}

func (t *Tree) add(name string, content *patch.Blob, fixed, own bool) {
	f := &file{path: name, text: string(content.Data), fixed: fixed, open: own && len(content.Data) <= source.MaxSize}
	l := lang.Of(name)
	f.plain = f.open || l == lang.Go || l.IsC() && (lang.IsHeader(name) || !lang.IsSource(l, name))
	t.files = append(t.files, f)
	note := func(w string) {
		if all := t.holder[w]; len(all) == 0 || all[len(all)-1] != f {
			t.holder[w] = append(all, f)
		}
	}
	if !f.plain {
		for _, w := range word.FindAllString(f.text, -1) {
			note(w)
			note(strings.TrimPrefix(w, "D")) // -DNAME
		}
		return
	}
	tokens := f.tokens()
	for _, token := range tokens {
		if token.Kind == source.Ident {
			note(token.Text)
		} else if token.Kind == source.String && l == lang.Go {
			note(token.Unquoted())
		}
	}
	if l.IsC() {
		t.macros.read(tokens)
		for _, m := range include.FindAllStringSubmatch(f.text, -1) {
			f.includes = append(f.includes, path.Base(m[1]))
		}
	}
}

func (f *file) isGo() bool { return lang.Of(f.path) == lang.Go }

func (f *file) tokens() source.Tokens {
	tokens, _ := source.Tokenize(lang.Of(f.path), f.text)
	return tokens.Paired()
}

// A Scope is where a name is renamed: a file, the folder of a Go package, or the C and C++ of the whole tree.
type Scope struct{ File, Package string }

func (s Scope) holds(name string) bool {
	switch {
	case s.File != "":
		return name == s.File
	case s.Package != "":
		return path.Dir(name) == s.Package
	}
	return lang.Of(name) != lang.Go && lang.Of(name) != lang.Rust
}

// Scope returns where a name that a file uses can be renamed, if it can. isLocal says that it is also a variable there.
func (t *Tree) Scope(in, name string, isLocal bool) (Scope, bool) {
	var scope Scope
	switch l := lang.Of(in); {
	case l == lang.Go:
		scope.Package = path.Dir(in)
	case !l.IsC():
		return scope, false
	case !lang.IsHeader(in) && !t.isShared(in, name):
		scope.File = in
	}
	var own, others fact
	existed := false // a name that only the fix has would change the reference, and not the task
	for _, f := range t.holder[name] {
		switch {
		case !f.plain && (scope.holds(f.path) || scope.File != "" && lang.IsBuildFile(f.path)):
			others |= mentionedInText
		case !scope.holds(f.path):
		case f.open:
			own, existed = own|t.factsOf(f)[name], existed || !f.fixed
		default:
			others |= t.factsOf(f)[name]
		}
	}
	if scope.Package != "" {
		return scope, existed && t.allowsGo(scope, name, own, others)
	}
	return scope, existed && t.allowsC(name, own, others, isLocal)
}

// IsFunction reports whether a scope calls a name.
func (t *Tree) IsFunction(scope Scope, name string) bool {
	return slices.ContainsFunc(t.holder[name], func(f *file) bool { return f.open && scope.holds(f.path) && t.factsOf(f)[name]&isCalled != 0 })
}

// Clashes reports whether the new name might be mistaken for another.
func (t *Tree) Clashes(r Rename) bool {
	if r.Package != "" {
		return t.clashesInGo(r)
	}
	return slices.ContainsFunc(t.holder[r.New], func(f *file) bool { return r.holds(f.path) || lang.IsHeader(f.path) })
}

// A Rename gives a name another spelling.
type Rename struct {
	Scope
	Old, New string
}

// Paths lists the files that the renames change.
func (t *Tree) Paths(renames []Rename) (paths []string) {
	for _, r := range renames {
		for _, f := range t.holder[r.Old] {
			if f.open && r.holds(f.path) {
				paths = append(paths, f.path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Apply returns the text of one of the [Tree.Paths] with the renames made. Comments
// follow, except for a name that is also a word of prose.
func (t *Tree) Apply(name string, text []byte, renames []Rename) []byte {
	spelling := map[string]string{}
	for _, r := range renames {
		if r.holds(name) {
			spelling[r.Old] = r.New
		}
	}
	inProse := func(w []byte) []byte {
		if other := spelling[string(w)]; other != "" && strings.Trim(string(w[1:]), "abcdefghijklmnopqrstuvwxyz") != "" {
			return []byte(other)
		}
		return w
	}
	var out []byte
	done := 0
	for t := range source.Scan(lang.Of(name), text) {
		if t.Kind == source.Comment {
			out, done = append(append(out, text[done:t.Start]...), word.ReplaceAllFunc(text[t.Start:t.End], inProse)...), t.End
		} else if other := spelling[t.Text(text)]; other != "" && t.Kind == source.Ident {
			out, done = append(append(out, text[done:t.Start]...), other...), t.End
		}
	}
	out = append(out, text[done:]...)
	// Were a file aligned on one side of the fix alone, the fix would grow.
	if lang.Of(name) == lang.Go && !slices.ContainsFunc(t.files, func(f *file) bool { return f.path == name && !f.isFormatted() }) {
		if aligned, err := format.Source(out); err == nil {
			return aligned
		}
	}
	return out
}

// A fact is one thing that a file does with a name.
type fact int

const (
	declaresOuter   fact = 1 << iota // as static, a macro or an enumerator; in Go, at the top of the package
	declaresMember                   // as a field, or a Go method
	isCalled                         // before a bracket
	usesAsMember                     // after a dot or an arrow, or as a key
	usesAsOuter                      // outside all brackets, or before one that opens arguments
	usesInMacro                      // in the body of a macro
	inInterface                      // a public header has it, as more than a parameter
	uses                             // in any way
	pins                             // its spelling matters, or may belong to something outside
	quoted                           // a string spells it, as reflection may ask
	mentionedInText                  // in a file that is not read as code
)

func (t *Tree) factsOf(f *file) map[string]fact {
	if f.facts == nil && f.isGo() {
		f.facts = goFacts(f)
	} else if f.facts == nil {
		f.facts = t.cFacts(f)
	}
	return f.facts
}
