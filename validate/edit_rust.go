package validate

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/lex"
	"github.com/patchbench/patchbench/internal/patch"
)

// A rustItem is an item of a file, module, impl block or trait.
type rustItem struct {
	scope      string // the keys of the items around it
	key        string // what it is, such as "fn parse"
	start, end int    // bytes, with attributes and doc comments
	tokens     codeTokens
	names      []string // what it declares
	test       bool     // it exists only in a test build
	hasTests   bool     // it is or holds a #[test]
	steered    bool     // it has a cfg or path attribute
	file       string   // for "mod x;", the path it names from its parent's folder, less .rs
	pathAttr   bool     // file was given by #[path]
}

func (it rustItem) id() string { return it.scope + "/" + it.key }

// A rustFile is a file's items in order. Those within a test item are not listed.
type rustFile struct {
	src       []byte
	comments  codeTokens
	items     []rustItem
	scopeEnd  map[string]int // where an item can be added to each scope
	fragments []codeTokens   // test-only fields, statements and the like
	testOnly  bool           // #![cfg(test)]
}

func parseRust(src []byte) *rustFile {
	code := lexCodeFile("", lang.Rust, src)
	f := &rustFile{src: src, comments: code.comments, scopeEnd: map[string]int{"": len(src)}}
	f.testOnly = rustInnerCfgTest(code.code)
	f.readItems(code.code, "", "", 0)
	return f
}

func (f *rustFile) readItems(ts codeTokens, scope, dir string, prevEnd int) {
	const maxDepth = 64
	for i := 0; i < len(ts); {
		if ts.reads(i, "#", "!", "[") {
			i = ts.after(i + 2)
			prevEnd = ts[i-1].End
			continue
		}
		it := rustItem{scope: scope, start: f.withDocs(prevEnd, ts[i].Start)}
		first := i
		for ; ts.reads(i, "#", "["); i = ts.after(i + 1) {
			attr := ts.inside(i + 1)
			it.test = it.test || rustCfgTest(attr) || rustTestAttr(attr)
			it.steered = it.steered || attr.reads(0, "cfg") || attr.reads(0, "path") || attr.reads(0, "cfg_attr")
			if attr.reads(0, "path", "=") {
				it.file, it.pathAttr = attr.at(2).unquoted(), true
			}
		}
		kind := rustSkipQualifiers(ts, i)
		body, end := rustItemEnd(ts, kind)
		it.tokens, it.end = ts[first:end], ts[end-1].End
		it.describe(ts[min(kind, end):end], body-kind)
		isMod, name := ts.reads(kind, "mod"), ts.at(kind+1).text
		switch {
		case isMod && body >= 0:
			it.test = it.test || rustInnerCfgTest(ts.inside(body))
		case isMod && it.pathAttr:
			it.file = path.Join(dir, strings.TrimSuffix(it.file, ".rs"))
			it.pathAttr = dir == ""
		case isMod:
			it.file = path.Join(dir, name)
			it.test = it.test || name == "tests"
		}
		f.items = append(f.items, it)
		switch {
		case it.test:
		case body >= 0 && ts[body].pair > 0 && strings.Count(scope, "/") < maxDepth && (isMod || ts.reads(kind, "impl") || ts.reads(kind, "trait")):
			f.scopeEnd[it.id()] = ts[end-1].Start
			f.readItems(ts.inside(body), it.id(), path.Join(dir, name), ts[body].End)
		default:
			f.fragments = append(f.fragments, rustFragments(it.tokens)...)
		}
		i, prevEnd = end, it.end
	}
}

// withDocs moves an item's start back over its doc comments, which cannot stand alone.
func (f *rustFile) withDocs(prevEnd, start int) int {
	i, _ := slices.BinarySearchFunc(f.comments, prevEnd, func(t codeToken, at int) int { return t.Start - at })
	for _, c := range f.comments[i:] {
		if c.Start > start {
			break
		}
		if strings.HasPrefix(c.text, "///") && !strings.HasPrefix(c.text, "////") || strings.HasPrefix(c.text, "/**") {
			return c.Start
		}
	}
	return start
}

func rustSkipQualifiers(ts codeTokens, i int) int {
	for {
		switch t, next := ts.at(i), ts.at(i+1); {
		case t.text == "pub" && next.text == "(":
			i = ts.after(i + 1)
		case t.text == "pub", t.text == "async", t.text == "unsafe", t.Kind == lex.String,
			t.text == "extern" && next.text != "crate",
			(t.text == "const" || t.text == "default") && next.Kind == lex.Keyword:
			i++
		default:
			return i
		}
	}
}

// rustItemEnd returns the { of the item whose keyword is at i, or -1, and the index past the item.
func rustItemEnd(ts codeTokens, i int) (body, end int) {
	toSemicolon := slices.Contains([]string{"const", "static", "use", "type", "let"}, ts.at(i).text)
	for ; i < len(ts); i = ts.after(i) {
		switch next := ts.at(ts.after(i)).text; {
		case ts[i].text == ";":
			return -1, i + 1
		case ts[i].text == "{" && !toSemicolon && next != ">" && next != ">>" && next != ",": // not Foo<{N}>
			return i, ts.after(i)
		}
	}
	return -1, len(ts)
}

// describe sets what follows from decl, the item from its keyword on, whose { is at body.
func (it *rustItem) describe(decl codeTokens, body int) {
	for i := range it.tokens {
		it.hasTests = it.hasTests || it.tokens.reads(i, "#", "[") && rustTestAttr(it.tokens.inside(i+1))
	}
	switch kind := decl.at(0).text; kind {
	case "fn", "mod", "struct", "enum", "union", "trait", "type", "const", "static", "macro_rules":
		name := decl.at(1).text
		if name == "mut" || name == "!" {
			name = decl.at(2).text
		}
		it.key, it.names = kind+" "+name, []string{name}
	case "impl":
		it.key = rustImplKey(decl[:max(body, 0)])
		for i, t := range decl {
			if t.text == "fn" && it.test {
				it.names = append(it.names, decl.at(i+1).text)
			}
		}
	case "use", "extern":
		it.key = decl.String()
		for i, t := range decl {
			if t.Kind == lex.Ident && slices.Contains([]string{",", "}", ";"}, decl.at(i+1).text) {
				it.names = append(it.names, t.text)
			}
		}
	default: // a macro call, which may declare statics
		it.key = decl.String()
		for i, t := range decl {
			if t.Kind == lex.Ident && (decl.reads(i-1, "static") || decl.reads(i-1, "ref")) {
				it.names = append(it.names, t.text)
			}
		}
	}
}

// rustImplKey names an impl block without its generics and bounds, which a fix may change.
func rustImplKey(header codeTokens) string {
	var words []string
	depth := 0
	for _, t := range header {
		switch t.text {
		case "where":
			return strings.Join(words, " ")
		case "<", "<<":
			depth += len(t.text)
		case ">", ">>":
			depth -= len(t.text)
		default:
			if depth == 0 {
				words = append(words, t.text)
			}
		}
	}
	return strings.Join(words, " ")
}

// rustTestAttr recognises #[test] and its kin, such as #[tokio::test].
func rustTestAttr(attr codeTokens) bool {
	i := 0
	for attr.reads(i+1, "::") {
		i += 2
	}
	return slices.Contains([]string{"test", "bench", "rstest", "test_case", "quickcheck"}, attr.at(i).text)
}

// rustCfgTest reports whether an attribute is a cfg that holds only in a test build.
func rustCfgTest(attr codeTokens) bool {
	return attr.reads(0, "cfg", "(") && slices.ContainsFunc(attr.inside(1).split(), rustImpliesTest)
}

func rustImpliesTest(predicate codeTokens) bool {
	terms := predicate.inside(1).split()
	switch predicate.at(0).text {
	case "test":
		return len(predicate) == 1
	case "all":
		return slices.ContainsFunc(terms, rustImpliesTest)
	case "any":
		return len(terms) > 0 && !slices.ContainsFunc(terms, func(t codeTokens) bool { return !rustImpliesTest(t) })
	}
	return false
}

func rustInnerCfgTest(ts codeTokens) bool {
	for i := 0; ts.reads(i, "#", "!", "["); i = ts.after(i + 2) {
		if rustCfgTest(ts.inside(i + 2)) {
			return true
		}
	}
	return false
}

// rustFragments returns what each #[cfg(test)] in ts applies to.
func rustFragments(ts codeTokens) []codeTokens {
	var out []codeTokens
	for i := 0; i < len(ts); i++ {
		if !ts.reads(i, "#", "[") || !rustCfgTest(ts.inside(i+1)) {
			continue
		}
		start := ts.after(i + 1)
		for i = start; i < len(ts) && !slices.Contains([]string{";", ",", "}", ")"}, ts[i].text); {
			block := ts[i].text == "{"
			if i = ts.after(i); block && !ts.reads(i, "else") {
				break
			}
		}
		out = append(out, ts[start:i])
		i--
	}
	return out
}

// rustFragmentNames returns the words that the test-only fragments of the changed files use.
func rustFragmentNames(changes []patch.Change) map[string]bool {
	names := map[string]bool{}
	for _, c := range changes {
		if c.New == nil || !strings.HasSuffix(c.Path, ".rs") {
			continue
		}
		for _, fragment := range parseRust(c.New.Data).fragments {
			for _, t := range fragment {
				names[t.text] = true
			}
		}
	}
	return names
}

func sameRustCode(a, b []byte) bool {
	return slices.Equal(lexCodeFile("", lang.Rust, a).code.texts(), lexCodeFile("", lang.Rust, b).code.texts())
}

// rustModulePath is the same for x.rs and x/mod.rs, and is the folder of their submodules.
func rustModulePath(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, ".rs"), "/mod")
}

// rustModules finds which files of a tree only a test build compiles.
type rustModules struct {
	tree fs.FS
	read map[string]bool // folders
	test map[string]bool // by module path: is every mention of it test-only?
	self map[string]bool // by module path: does it start with #![cfg(test)]?
}

func newRustModules(tree fs.FS) *rustModules {
	return &rustModules{tree: tree, read: map[string]bool{}, test: map[string]bool{}, self: map[string]bool{}}
}

// testOnly reports whether the file is, or lies under, a test-only module.
func (m *rustModules) testOnly(name string) (bool, error) {
	for dir := name; dir != path.Dir(dir); {
		dir = path.Dir(dir)
		if err := m.readDir(dir); err != nil {
			return false, err
		}
	}
	for at := rustModulePath(name); at != path.Dir(at); at = path.Dir(at) {
		if m.test[at] || m.self[at] {
			return true, nil
		}
	}
	return false, nil
}

// declares reports whether a "mod" item names the file. Ask testOnly first.
func (m *rustModules) declares(name string) bool {
	_, ok := m.test[rustModulePath(name)]
	return ok
}

func (m *rustModules) readDir(dir string) error {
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
		f := parseRust(src)
		m.self[rustModulePath(name)] = f.testOnly
		for _, it := range f.items {
			if it.file == "" {
				continue
			}
			parent := rustModulePath(name)
			if it.pathAttr || entry.Name() == "lib.rs" || entry.Name() == "main.rs" {
				parent = dir
			}
			module := rustModulePath(path.Join(parent, it.file))
			was, seen := m.test[module]
			m.test[module] = it.test && (was || !seen)
		}
	}
	return nil
}
