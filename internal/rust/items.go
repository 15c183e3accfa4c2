// Package rust finds the items of Rust code that only a test build compiles, and moves them between files.
package rust

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
)

// An item is an item of a file, module, impl block or trait.
type item struct {
	scope       string // the keys of the items around it
	key         string // what it is, such as "fn parse"
	start, end  int    // bytes, with attributes and doc comments
	tokens      source.Tokens
	names       []string // what it declares
	test        bool     // it exists only in a test build
	hasTests    bool     // it is or holds a #[test]
	conditional bool     // it has a cfg or path attribute
	file        string   // for "mod x;", the path it names from its parent's folder, less .rs
	pathAttr    bool     // file was given by #[path]
}

func (it item) id() string { return it.scope + "/" + it.key }

// A File is a file's items in order. Those within a test item are not listed.
type File struct {
	src       []byte
	comments  source.Tokens
	items     []item
	scopeEnd  map[string]int  // where an item can be added to each scope
	fragments []source.Tokens // test-only fields, statements and the like
	testOnly  bool            // #![cfg(test)]
}

// Parse lists the items of src, which may be any bytes.
func Parse(src []byte) *File {
	code, _, comments := source.Skim(lang.Rust, src)
	f := &File{src: src, comments: comments, scopeEnd: map[string]int{"": len(src)}}
	f.testOnly = innerCfgTest(code)
	f.readItems(code, "", "", 0)
	return f
}

// TestSpans returns the bytes of each test item, in order.
func (f *File) TestSpans() (spans [][2]int) {
	for _, it := range f.items {
		if it.test {
			spans = append(spans, [2]int{it.start, it.end})
		}
	}
	return spans
}

func (f *File) readItems(ts source.Tokens, scope, dir string, prevEnd int) {
	const maxDepth = 64
	for i := 0; i < len(ts); {
		if ts.Reads(i, "#", "!", "[") {
			i = ts.After(i + 2)
			prevEnd = ts[i-1].End
			continue
		}
		it := item{scope: scope, start: f.withDocs(prevEnd, ts[i].Start)}
		first := i
		for ; ts.Reads(i, "#", "["); i = ts.After(i + 1) {
			attr := ts.Inside(i + 1)
			it.test = it.test || cfgTest(attr) || testAttr(attr)
			it.conditional = it.conditional || attr[:min(len(attr), 1)].Has("cfg", "path", "cfg_attr")
			if attr.Reads(0, "path", "=") {
				it.file, it.pathAttr = attr.At(2).Unquoted(), true
			}
		}
		kind := skipQualifiers(ts, i)
		body, end := itemEnd(ts, kind)
		it.tokens, it.end = ts[first:end], ts[end-1].End
		it.describe(ts[min(kind, end):end], body-kind)
		isMod, name := ts.Reads(kind, "mod"), ts.At(kind+1).Text
		switch {
		case isMod && body >= 0:
			it.test = it.test || innerCfgTest(ts.Inside(body))
		case isMod && it.pathAttr:
			it.file = path.Join(dir, strings.TrimSuffix(it.file, ".rs"))
			it.pathAttr = dir == ""
		case isMod:
			it.file = path.Join(dir, name)
			it.test = it.test || name == "tests"
		}
		f.items = append(f.items, it)
		holdsItems := isMod || ts.Reads(kind, "impl") || ts.Reads(kind, "trait")
		switch {
		case it.test:
		case holdsItems && body >= 0 && ts[body].Pair > 0 && strings.Count(scope, "/") < maxDepth:
			f.scopeEnd[it.id()] = ts[end-1].Start
			f.readItems(ts.Inside(body), it.id(), path.Join(dir, name), ts[body].End)
		default:
			f.fragments = append(f.fragments, Fragments(it.tokens)...)
		}
		i, prevEnd = end, it.end
	}
}

// withDocs moves an item's start back over its doc comments, which cannot stand alone.
func (f *File) withDocs(prevEnd, start int) int {
	for _, c := range f.comments.Between(prevEnd, start) {
		if strings.HasPrefix(c.Text, "///") && !strings.HasPrefix(c.Text, "////") || strings.HasPrefix(c.Text, "/**") {
			return c.Start
		}
	}
	return start
}

func skipQualifiers(ts source.Tokens, i int) int {
	for {
		switch t, next := ts.At(i), ts.At(i+1); {
		case t.Text == "pub" && next.Text == "(":
			i = ts.After(i + 1)
		case t.Text == "pub", t.Text == "async", t.Text == "unsafe", t.Kind == source.String,
			t.Text == "extern" && next.Text != "crate",
			(t.Text == "const" || t.Text == "default") && next.Kind == source.Keyword:
			i++
		default:
			return i
		}
	}
}

// itemEnd returns the { of the item whose keyword is at i, or -1, and the index past the item.
func itemEnd(ts source.Tokens, i int) (body, end int) {
	toSemicolon := slices.Contains([]string{"const", "static", "use", "type", "let"}, ts.At(i).Text)
	for ; i < len(ts); i = ts.After(i) {
		switch next := ts.At(ts.After(i)).Text; {
		case ts[i].Text == ";":
			return -1, i + 1
		case ts[i].Text == "{" && !toSemicolon && next != ">" && next != ">>" && next != ",": // not Foo<{N}>
			return i, ts.After(i)
		}
	}
	return -1, len(ts)
}

// describe sets what follows from decl, the item from its keyword on, whose { is at body.
func (it *item) describe(decl source.Tokens, body int) {
	for i := range it.tokens {
		it.hasTests = it.hasTests || it.tokens.Reads(i, "#", "[") && testAttr(it.tokens.Inside(i+1))
	}
	switch kind := decl.At(0).Text; kind {
	case "fn", "mod", "struct", "enum", "union", "trait", "type", "const", "static", "macro_rules":
		name := decl.At(1).Text
		if name == "mut" || name == "!" {
			name = decl.At(2).Text
		}
		it.key, it.names = kind+" "+name, []string{name}
	case "impl":
		it.key = implKey(decl[:max(body, 0)])
		for i, t := range decl {
			if t.Text == "fn" && it.test {
				it.names = append(it.names, decl.At(i+1).Text)
			}
		}
	case "use", "extern":
		it.key = decl.String()
		for i, t := range decl {
			if t.Kind == source.Ident && slices.Contains([]string{",", "}", ";"}, decl.At(i+1).Text) {
				it.names = append(it.names, t.Text)
			}
		}
	default: // a macro call, which may declare statics
		it.key = decl.String()
		for i, t := range decl {
			if t.Kind == source.Ident && (decl.Reads(i-1, "static") || decl.Reads(i-1, "ref")) {
				it.names = append(it.names, t.Text)
			}
		}
	}
}

// implKey names an impl block without its generics and bounds, which a fix may change.
func implKey(header source.Tokens) string {
	var words []string
	depth := 0
	for _, t := range header {
		switch t.Text {
		case "where":
			return strings.Join(words, " ")
		case "<", "<<":
			depth += len(t.Text)
		case ">", ">>":
			depth -= len(t.Text)
		default:
			if depth == 0 {
				words = append(words, t.Text)
			}
		}
	}
	return strings.Join(words, " ")
}

// testAttr recognises #[test] and its kin, such as #[tokio::test].
func testAttr(attr source.Tokens) bool {
	i := 0
	for attr.Reads(i+1, "::") {
		i += 2
	}
	return slices.Contains([]string{"test", "bench", "rstest", "test_case", "quickcheck"}, attr.At(i).Text)
}

// cfgTest reports whether an attribute is a cfg that holds only in a test build.
func cfgTest(attr source.Tokens) bool {
	return attr.Reads(0, "cfg", "(") && slices.ContainsFunc(attr.Inside(1).Split(), impliesTest)
}

func impliesTest(predicate source.Tokens) bool {
	terms := predicate.Inside(1).Split()
	switch predicate.At(0).Text {
	case "test":
		return len(predicate) == 1
	case "all":
		return slices.ContainsFunc(terms, impliesTest)
	case "any":
		return len(terms) > 0 && !slices.ContainsFunc(terms, func(t source.Tokens) bool { return !impliesTest(t) })
	}
	return false
}

func innerCfgTest(ts source.Tokens) bool {
	for i := 0; ts.Reads(i, "#", "!", "["); i = ts.After(i + 2) {
		if cfgTest(ts.Inside(i + 2)) {
			return true
		}
	}
	return false
}

// Fragments returns what each #[cfg(test)] in ts applies to.
func Fragments(ts source.Tokens) []source.Tokens {
	var out []source.Tokens
	for i := 0; i < len(ts); i++ {
		if !ts.Reads(i, "#", "[") || !cfgTest(ts.Inside(i+1)) {
			continue
		}
		start := ts.After(i + 1)
		for i = start; i < len(ts) && !slices.Contains([]string{";", ",", "}", ")"}, ts[i].Text); {
			block := ts[i].Text == "{"
			i = ts.After(i)
			if block && !ts.Reads(i, "else") {
				break
			}
		}
		out = append(out, ts[start:i])
		i--
	}
	return out
}

// FragmentNames returns the words that the test-only fragments of the changed files use.
func FragmentNames(changes []patch.Change) map[string]bool {
	names := map[string]bool{}
	for _, c := range changes {
		if c.New == nil || !strings.HasSuffix(c.Path, ".rs") {
			continue
		}
		for _, fragment := range Parse(c.New.Data).fragments {
			for _, t := range fragment {
				names[t.Text] = true
			}
		}
	}
	return names
}

// SameCode reports whether two files differ only in layout and comments.
func SameCode(a, b []byte) bool {
	return bytes.Equal(spelling(a), spelling(b))
}

// spelling returns the tokens of src, each followed by a zero byte.
func spelling(src []byte) []byte {
	var text []byte
	for t := range source.Scan(lang.Rust, src) {
		if t.Kind != source.Comment {
			text = append(append(text, t.Bytes(src)...), 0)
		}
	}
	return text
}
