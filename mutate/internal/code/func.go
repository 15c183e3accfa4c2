package code

import (
	"errors"
	"fmt"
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
	Tokens   source.Tokens // without comments
	Comments source.Tokens
	Node     *source.Node
	Body     *source.Node
	Vars     []*Var

	tree      *source.Tree
	macroOf   map[int]*macro // by the offset of its name
	calls     map[int]*macro // the macro whose arguments open at an offset
	varAt     map[int]*Var
	varsOf    map[*source.Node][]*Var
	spellings map[string]int
	hiddenAt  map[int]bool // for each token under an #if, whether its branch is left out of the tree
	governed  [][2]int     // bytes, by pragmas
	words     map[string]bool
	opaque    bool // it uses a macro that may mention anything
	includes  bool // it includes a file, which may hold anything
	goInfo    *goInfo
}

// maxTokens bounds the memory of an analysis, at some 100 MB. The bulk of a table does not count.
const maxTokens = 200_000

// Analyze reads text, a version of the function d. The error says why no part
// of the function can be rewritten safely.
func (f *File) Analyze(d *Def, text string) (*Func, error) {
	if d.UnderPragma {
		return nil, errors.New("a pragma governs the function")
	}
	fn := &Func{
		File: f, Def: d, Text: text,
		macroOf: map[int]*macro{}, calls: map[int]*macro{}, varAt: map[int]*Var{}, hiddenAt: map[int]bool{},
	}
	var src masked
	fn.Tokens, fn.Comments, src = scan(f.Lang, text)
	if len(fn.Tokens) > maxTokens {
		return nil, fmt.Errorf("the function is over the limit of %d tokens", maxTokens)
	}
	fn.words = make(map[string]bool, len(fn.Tokens)/4)
	for _, t := range fn.Tokens {
		fn.words[t.Text] = true
	}
	if f.Lang.IsC() {
		if err := fn.mask(src); err != nil {
			return nil, err
		}
	}
	for i, t := range fn.Tokens {
		if f.Lang == lang.Rust && t.Text == "try" && fn.Tokens.At(i+1).Text == "!" {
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
	case tree.Root.HasError || !fn.Body.IsBlock():
		return nil, errNoParse
	case f.Lang == lang.Go && !strings.Contains(text, "\n"):
		return nil, errors.New("gofmt aligns a one-line function with its neighbours")
	}
	if f.Lang.IsC() {
		fn.findGoverned()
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
func (f *Func) Between(start, end int) source.Tokens { return f.Tokens.Between(start, end) }

// TokensOf returns the tokens of n.
func (f *Func) TokensOf(n *source.Node) source.Tokens { return f.Between(n.Start, n.End) }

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
	return slices.ContainsFunc(f.Between(start, end), func(t source.Token) bool {
		m := f.macroOf[t.Start]
		return oneOf(t.Text, words) || m != nil && m.may(words)
	})
}

// Has is Holds for the bytes of n.
func (f *Func) Has(n *source.Node, words string) bool { return f.Holds(n.Start, n.End, words) }

// Conditional reports whether n is under an #if within the function.
func (f *Func) Conditional(n *source.Node) bool {
	_, under := f.hiddenAt[f.Tokens[f.Tokens.From(n.Start)].Start]
	return under
}

// Hidden reports whether t is in a branch of an #if that the tree leaves out.
func (f *Func) Hidden(t source.Token) bool { return f.hiddenAt[t.Start] }

// Lead returns the start of the line of n, or of the comments directly above it.
// It is -1 if n does not start its line.
func (f *Func) Lead(n *source.Node) int { return leadStart(f.Text, f.Comments, n.Start) }

// AfterDirective reports whether a pragma or an unparsed branch may govern n.
func (f *Func) AfterDirective(n *source.Node) bool {
	for _, t := range slices.Backward(f.Between(0, n.Start)) {
		if f.Hidden(t) || t.InDirective && t.Is("pragma", "include") {
			return true
		} else if !t.InDirective {
			break
		}
	}
	return false
}

// Hides reports whether [start, end) holds code of an unparsed branch.
func (f *Func) Hides(start, end int) bool {
	return slices.ContainsFunc(f.Between(start, end), func(t source.Token) bool {
		return f.Hidden(t) && !t.InDirective
	})
}

// BeforeHiddenElse reports whether an unparsed branch may give n an else.
func (f *Func) BeforeHiddenElse(n *source.Node) bool {
	for _, t := range f.Tokens[f.Tokens.From(n.End):] {
		if !t.InDirective && (!f.Hidden(t) || t.Text == "else") {
			return f.Hidden(t)
		}
	}
	return false
}

// Closed reports whether every macro in the expression n expands to one operand,
// so that the tree shows its true shape.
func (f *Func) Closed(n *source.Node) bool {
	return !f.HasDirective(n) && !f.hasOuterMacro(n, func(m *macro) bool { return m.notOperand })
}

// Single reports whether n is still one statement once macros are expanded.
func (f *Func) Single(n *source.Node) bool {
	return !f.hasOuterMacro(n, func(m *macro) bool { return m.notStatement })
}

// hasOuterMacro reports whether n has, outside any bracket, a macro that matches.
func (f *Func) hasOuterMacro(n *source.Node, matches func(*macro) bool) bool {
	depth := 0
	for _, t := range f.TokensOf(n) {
		depth += t.Nesting()
		if m := f.macroOf[t.Start]; m != nil && depth == 0 && matches(m) {
			return true
		}
	}
	return false
}

// HasDirective reports whether a preprocessor line lies within n.
func (f *Func) HasDirective(n *source.Node) bool {
	return slices.ContainsFunc(f.TokensOf(n), func(t source.Token) bool { return t.InDirective })
}

// MayDeclare reports whether the statement n is a declaration or a macro that may be one.
func (f *Func) MayDeclare(n *source.Node) bool {
	if m := f.macroOf[n.Start]; m != nil && m.notStatement {
		return m.declares || m.opaque && source.IsAllCaps(f.Tokens[f.Tokens.From(n.Start)].Text)
	}
	return strings.HasSuffix(n.Kind, "declaration") || strings.HasSuffix(n.Kind, "_specifier") ||
		strings.HasSuffix(n.Kind, "_item") || strings.HasSuffix(n.Kind, "_definition")
}

// Jumps reports whether n may hold an unlabelled break or continue, as word says,
// that belongs to a statement around n.
func (f *Func) Jumps(n *source.Node, word string) bool {
	tokens := f.TokensOf(n)
	for i, t := range tokens {
		m := f.macroOf[t.Start]
		mayJump := t.Text == word || m != nil && m.may(word) || f.Lang == lang.Rust && isUnknownRustMacro(tokens, i)
		if mayJump && leaves(f.tree.Covering(t.Start, t.End), n, word) {
			return true
		}
	}
	return false
}

// leaves reports whether a break or continue at the token belongs to no statement within n.
func leaves(token, n *source.Node, word string) bool {
	if token.Kind == word {
		operands := token.Parent.NamedChildren()
		if len(operands) > 0 && strings.HasPrefix(operands[0].Kind, "label") {
			return false
		}
	}
	for at := token; at != n && at.Parent != nil; at = at.Parent {
		inLoop := at.Field == "body" && at.Parent.IsLoop()
		inSwitch := at.Field == "body" && at.Parent.Kind == "switch_statement" || strings.HasSuffix(at.Kind, "_case")
		if inLoop || inSwitch && word == "break" {
			return false
		}
	}
	return true
}

// IsForeign reports whether n is an item nested in the function, which has
// variables of its own and is left alone.
func IsForeign(n *source.Node) bool {
	return strings.HasSuffix(n.Kind, "_item") ||
		n.Is("field_declaration_list", "function_definition", "macro_definition", "use_declaration", "const_block")
}
