package code

import (
	"errors"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// A Func is the analysis of one function's text. All offsets are into Text.
type Func struct {
	*File
	Def      *Def
	Text     string
	Tokens   []Token // without comments
	Comments []Token
	Node     *source.Node
	Body     *source.Node
	Vars     []*Var

	tree     *source.Tree
	macroOf  map[int]*macro // by the offset of its name
	calls    map[int]*macro // the macro whose arguments open at an offset
	varAt    map[int]*Var
	words    map[string]bool
	opaque   bool // it uses a macro that may mention anything
	includes bool // it includes a file, which may hold anything
	goInfo   *goInfo
}

// Analyze reads text, a version of the function d. The error says why no part
// of the function can be rewritten safely.
func (f *File) Analyze(d *Def, text string) (*Func, error) {
	fn := &Func{File: f, Def: d, Text: text, macroOf: map[int]*macro{}, calls: map[int]*macro{}, varAt: map[int]*Var{}}
	fn.Tokens, fn.Comments = scan(f.Lang, text)
	fn.words = make(map[string]bool, len(fn.Tokens)/4)
	for _, t := range fn.Tokens {
		fn.words[t.Text] = true
	}
	src := []byte(text)
	if f.Lang.IsC() {
		if err := fn.mask(src); err != nil {
			return nil, err
		}
	}
	for i, t := range fn.Tokens {
		if f.Lang == lang.Rust && t.Text == "try" && textAt(fn.Tokens, i+1) == "!" {
			src[t.Start] = 'm' // a macro until 2018, but a keyword to the grammar
		}
	}
	tree, err := source.Parse(f.Lang, src)
	if err != nil {
		return nil, err
	}
	top := tree.Root.NamedChildren()
	if len(top) > 0 {
		fn.tree, fn.Node = tree, top[len(top)-1]
		fn.Body = fn.Node.Child("body")
	}
	switch {
	case tree.Root.HasError || fn.Body == nil || !IsBlock(fn.Body):
		return nil, errors.New("the function does not parse")
	case f.Lang == lang.Go && !strings.Contains(text, "\n"):
		return nil, errors.New("gofmt aligns a one-line function with its neighbours")
	}
	return fn, fn.resolve()
}

// Src returns the text of n, or "" if it is nil.
func (f *Func) Src(n *source.Node) string {
	if n == nil {
		return ""
	}
	return f.Text[n.Start:n.End]
}

// Between returns the tokens that start in [start, end).
func (f *Func) Between(start, end int) []Token {
	return f.Tokens[from(f.Tokens, start):from(f.Tokens, end)]
}

// CommentsBetween returns the comments that start in [start, end).
func (f *Func) CommentsBetween(start, end int) []Token {
	return f.Comments[from(f.Comments, start):from(f.Comments, end)]
}

// Mentions reports whether the function or a macro that it uses holds one of the
// words, separated by spaces.
func (f *Func) Mentions(words string) bool {
	for w := range strings.SplitSeq(words, " ") {
		if f.words[w] {
			return true
		}
	}
	return false
}

// Holds reports whether [start, end) may hold one of the words once macros are expanded.
func (f *Func) Holds(start, end int, words string) bool {
	return slices.ContainsFunc(f.Between(start, end), func(t Token) bool {
		m := f.macroOf[t.Start]
		return oneOf(t.Text, words) || m != nil && m.may(words)
	})
}

// Conditional reports whether n is under an #if within the function.
func (f *Func) Conditional(n *source.Node) bool { return f.Tokens[from(f.Tokens, n.Start)].Depth > 0 }

// Lead returns the start of the line of n, or of the comments directly above it.
// It is -1 if n does not start its line.
func (f *Func) Lead(n *source.Node) int { return leadStart(f.Text, f.Comments, n.Start) }

// AfterDirective reports whether a pragma or an unparsed branch may govern n.
func (f *Func) AfterDirective(n *source.Node) bool {
	for i := from(f.Tokens, n.Start) - 1; i >= 0 && (f.Tokens[i].Directive || f.Tokens[i].Hidden); i-- {
		if f.Tokens[i].Hidden || oneOf(f.Tokens[i].Text, "pragma include") {
			return true
		}
	}
	return false
}

// Hides reports whether [start, end) holds code of an unparsed branch.
func (f *Func) Hides(start, end int) bool {
	return slices.ContainsFunc(f.Between(start, end), func(t Token) bool { return t.Hidden && !t.Directive })
}

// BeforeHiddenElse reports whether an unparsed branch may give n an else.
func (f *Func) BeforeHiddenElse(n *source.Node) bool {
	for _, t := range f.Tokens[from(f.Tokens, n.End):] {
		if !t.Directive && (!t.Hidden || t.Text == "else") {
			return t.Hidden
		}
	}
	return false
}

// Closed reports whether every macro in the expression n expands to one operand,
// so that the tree shows its true shape.
func (f *Func) Closed(n *source.Node) bool {
	depth := 0
	for _, t := range f.Between(n.Start, n.End) {
		depth += nesting(t.Text)
		if m := f.macroOf[t.Start]; t.Directive || m != nil && m.open && depth == 0 {
			return false
		}
	}
	return true
}

// Single reports whether n is still one statement once macros are expanded.
func (f *Func) Single(n *source.Node) bool {
	depth := 0
	for _, t := range f.Between(n.Start, n.End) {
		depth += nesting(t.Text)
		if m := f.macroOf[t.Start]; m != nil && m.loose && depth == 0 {
			return false
		}
	}
	return true
}

// MayDeclare reports whether the statement n is a declaration or a macro that may be one.
func (f *Func) MayDeclare(n *source.Node) bool {
	if m := f.macroOf[n.Start]; m != nil && m.loose {
		return m.declares || m.opaque && shouts(f.Tokens[from(f.Tokens, n.Start)].Text)
	}
	return strings.HasSuffix(n.Kind, "declaration") || strings.HasSuffix(n.Kind, "_specifier") ||
		strings.HasSuffix(n.Kind, "_item") || strings.HasSuffix(n.Kind, "_definition")
}

// Jumps reports whether n may hold an unlabelled break or continue, as word says,
// that belongs to a statement around n.
func (f *Func) Jumps(n *source.Node, word string) bool {
	tokens := f.Between(n.Start, n.End)
	for i, t := range tokens {
		m := f.macroOf[t.Start]
		rustMacro := f.Lang == lang.Rust && t.Kind == source.Ident && textAt(tokens, i+1) == "!" && !oneOf(t.Text, rustPlainMacros+" "+rustTextMacros)
		if t.Text != word && !rustMacro && (m == nil || !m.may(word)) {
			continue
		}
		at := f.tree.Covering(t.Start, t.End)
		if at.Kind == word && len(at.Parent.NamedChildren()) > 0 && strings.HasPrefix(at.Parent.NamedChildren()[0].Kind, "label") {
			continue
		}
		for ; at != n && at.Parent != nil; at = at.Parent {
			owner := at.Parent.Kind
			if at.Field == "body" && IsLoop(at.Parent) ||
				word == "break" && (at.Field == "body" && owner == "switch_statement" || strings.HasSuffix(at.Kind, "_case")) {
				break
			}
		}
		if at == n || at.Parent == nil {
			return true
		}
	}
	return false
}

// IsBlock reports whether n is statements in braces.
func IsBlock(n *source.Node) bool {
	return n != nil && (n.Kind == "compound_statement" || n.Kind == "block")
}

// IsLoop reports whether n is a loop.
func IsLoop(n *source.Node) bool {
	switch n.Kind {
	case "for_statement", "while_statement", "do_statement", "for_range_loop", "for_expression", "while_expression", "loop_expression":
		return true
	}
	return false
}

// IsClosure reports whether n is a function within the function.
func IsClosure(n *source.Node) bool {
	switch n.Kind {
	case "lambda_expression", "func_literal", "closure_expression", "async_block":
		return true
	}
	return false
}

// IsForeign reports whether n is an item nested in the function, which has
// variables of its own and is left alone.
func IsForeign(n *source.Node) bool {
	return strings.HasSuffix(n.Kind, "_item") || n.Kind == "field_declaration_list" || n.Kind == "function_definition" ||
		n.Kind == "macro_definition" || n.Kind == "use_declaration" || n.Kind == "const_block"
}
