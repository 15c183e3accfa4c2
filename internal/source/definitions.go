package source

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
)

// A Definition is where a function or method lies. Closures are part of the
// function that holds them, and so are the methods of a local C++ class.
type Definition struct {
	// Name is spelled as crash.NormalizeFunction would: "f", "ns::Box::get",
	// "ring.Buffer.Put". A Rust name lacks the crate and the file's own module,
	// which the file does not state; crash.SameFunction allows for that.
	Name       string
	Start, End int  // of its header and body, attributes and template parameters included
	NameStart  int  // of the last word of its name
	BodyStart  int  // of the opening brace
	Member     bool // it is inside a C++ class
	Nested     bool // it is inside another Rust function, an expression or a macro
}

// Definitions lists the functions that have a body, in order.
//
// It goes by tokens alone. That takes a small fraction of a parser's time and
// memory, and export macros and directives, which mislead a parser, do no harm.
func Definitions(l lang.Language, src string) []Definition {
	f := NewFinder(l, src)
	for t := range Scan(l, []byte(src)) {
		f.Read(t)
	}
	return f.Definitions()
}

// A Finder does the work of [Definitions] for a caller that scans the file itself.
type Finder struct {
	lang lang.Language
	src  string
	position
	header  Tokens // since the last declaration ended
	older   Tokens // the header of f(a, b) int a; while its parameters are declared
	last    Lexeme // the last token that mattered
	between bool
	inBody  bool // in skipped braces, and not in a directive
	found   []Definition

	conditionals Conditionals
	directive    Tokens // the one being read
	branches     []branchEnds
}

// A position is how deep a Finder is in brackets. Being a value, it is easily saved at an #if.
type position struct {
	scope    *scope
	skipped  int // open braces whose content does not matter
	brackets int // open round and square brackets of the header
}

// A scope is a pair of braces that may hold definitions, or that ends one.
type scope struct {
	outer    *scope
	prefix   string // of the names in it
	function int    // one more than the index of the function whose body it is, or 0
	class    bool   // it is, or lies in, a C or C++ class
	whole    bool   // it is, or lies in, something that must not be split: not a namespace or the like
}

// branchEnds makes each branch of an #if start at the same position, and the code
// after it go on from the end of the preferred one.
type branchEnds struct{ start, resume position }

// maxHeader bounds the tokens kept of a header, which may turn out to be a long table.
const maxHeader = 2048

// NewFinder returns a Finder at the start of src.
func NewFinder(l lang.Language, src string) *Finder {
	return &Finder{lang: l, src: src, position: position{scope: &scope{}}}
}

// Between reports whether the tokens read so far end between two declarations,
// of the file or of a namespace, class, module, trait or impl.
func (f *Finder) Between() bool { return f.between }

// Definitions returns the functions, once the whole file has been read.
func (f *Finder) Definitions() []Definition {
	f.endDirective()
	for s := f.scope; s != nil; s = s.outer {
		f.endFunction(s, len(strings.TrimRight(f.src, " \t\r\n")))
	}
	// The others with no end were opened in one branch of an #if, and again in another.
	return slices.DeleteFunc(f.found, func(d Definition) bool { return d.End == 0 })
}

// Read takes the next token of the file.
func (f *Finder) Read(t Lexeme) {
	// Most tokens are in bodies, and this is small enough to be inlined.
	if !f.inBody || mattersInBody[f.src[t.Start]] {
		f.read(t)
	}
}

var mattersInBody = [256]bool{'{': true, '}': true, '#': true, '%': true} // %: is a #

func (f *Finder) read(t Lexeme) {
	if t.Kind == Comment {
		return
	}
	if t.Kind == Directive || !t.InDirective && f.last.InDirective {
		f.endDirective()
	}
	switch first := f.src[t.Start]; {
	case t.InDirective:
		const enough = 3 // tokens, to tell #if 0 from #if 0 || X
		if t.Kind != Directive && len(f.directive) < enough {
			f.directive = append(f.directive, t.Token(f.src))
		}
		f.between = f.atTop()
	case f.skipped == 0:
		f.readOutside(t)
	case first == '{':
		f.skipped++
	case first == '}':
		f.skipped--
		if f.skipped == 0 {
			f.closeBrace(t)
		}
	}
	f.last, f.inBody = t, f.skipped > 0 && !t.InDirective
}

func (f *Finder) atTop() bool { return f.skipped == 0 && f.brackets == 0 && !f.scope.whole }

func (f *Finder) endDirective() {
	preferred, last := !f.conditionals.Hidden(), len(f.branches)-1
	step := f.conditionals.Read(f.directive)
	f.directive = f.directive[:0]
	if step == If {
		f.branches = append(f.branches, branchEnds{f.position, f.position})
	}
	if step != Else && step != Endif || last < 0 {
		return
	}
	if preferred {
		f.branches[last].resume = f.position
	}
	f.position = f.branches[last].start
	if step == Endif {
		f.position, f.branches = f.branches[last].resume, f.branches[:last]
	}
}

// readOutside takes a token that is not in skipped braces.
func (f *Finder) readOutside(t Lexeme) {
	if f.between && f.lang == lang.Go && t.Line > f.last.Line {
		f.endHeader()
	}
	f.between = false
	switch first := f.src[t.Start]; {
	case first == '{':
		f.openBrace(t)
	case first == '}':
		f.closeScope(t)
	case first == ';' && (f.brackets == 0 || f.lang.IsC()): // Rust has [u8; 4]
		f.semicolon()
	case first == ':' && t.End == t.Start+1 && f.lang.IsC() &&
		f.header.At(len(f.header)-1).Is("public", "private", "protected"):
		f.endHeader()
	case first == ']' && f.brackets == 1 && f.header.Reads(0, "#", "!"): // Rust's attribute of the whole file
		f.header, f.brackets = f.header[:0], 0
	default:
		switch first {
		case '(', '[':
			f.brackets++
		case ')', ']':
			f.brackets = max(f.brackets-1, 0)
		}
		f.addToHeader(t)
	}
}

func (f *Finder) addToHeader(t Lexeme) {
	if len(f.header) == 2*maxHeader {
		f.header = f.header[:maxHeader]
	}
	// Filled in place, since copying tokens would be most of a Finder's work.
	f.header = slices.Grow(f.header, 1)[:len(f.header)+1]
	last := &f.header[len(f.header)-1]
	last.Lexeme, last.Text, last.Pair = t, t.textIn(f.src), 0
	if f.lang == lang.Go {
		f.between = f.atTop() && last.EndsGoLine()
		if len(f.header) == 2 && f.header[0].Text == "package" {
			f.scope.prefix = last.Text + "."
		}
	}
}

func (f *Finder) endHeader() {
	f.header, f.brackets = f.header[:0], 0
	f.between = f.atTop()
}

func (f *Finder) semicolon() {
	last := len(f.found) - 1
	if last >= 0 && f.found[last].End == f.last.End && f.lang.IsC() && IsAllCaps(Unqualified(f.found[last].Name)) {
		f.found[last].End = 0 // DECLARE_STRUCT(s) { };
	}
	if f.lang.IsC() && hasOldStyleParams(f.header.Paired()) {
		f.older = slices.Clone(f.header)
	}
	f.endHeader()
}

func (f *Finder) openBrace(t Lexeme) {
	if len(f.header) == 0 {
		f.header = append(f.header, f.older...)
	}
	b := block{kind: inHeader}
	if f.brackets == 0 {
		b = classify(f.lang, f.header.Paired())
	}
	if b.kind == inHeader {
		f.header, f.skipped = append(f.header, t.Token(f.src)), 1
		return
	}
	inner := &scope{outer: f.scope, prefix: f.scope.prefix, class: f.scope.class || b.kind == classBody}
	// The members of a C struct mean nothing apart from it.
	inner.whole = f.scope.whole || b.kind != namespaceBody && (b.kind != classBody || f.lang == lang.C)
	skip := b.kind != namespaceBody && b.kind != classBody && f.lang != lang.Rust // only Rust has items in any block
	if b.name != "" && !skip {
		inner.prefix += b.name + "::"
	}
	if b.kind == functionBody {
		f.found = append(f.found, Definition{
			Name: f.scope.prefix + b.name, Start: f.header[0].Start, NameStart: b.nameStart, BodyStart: t.Start,
			Member: f.scope.class, Nested: f.scope.whole && f.lang == lang.Rust,
		})
		inner.function = len(f.found)
	}
	if skip {
		f.skipped = 1
	}
	f.scope, f.older = inner, nil
	f.endHeader()
}

// closeBrace takes the brace that ends what was skipped.
func (f *Finder) closeBrace(t Lexeme) {
	if f.header.Reads(len(f.header)-1, "{") {
		f.addToHeader(t)
	} else {
		f.closeScope(t)
	}
}

func (f *Finder) closeScope(t Lexeme) {
	f.endFunction(f.scope, t.End)
	if f.scope.outer != nil {
		f.scope = f.scope.outer
	}
	f.older = nil
	f.endHeader()
}

func (f *Finder) endFunction(s *scope, end int) {
	if s.function > 0 && f.found[s.function-1].End == 0 {
		f.found[s.function-1].End = end
	}
}
