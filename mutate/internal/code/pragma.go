package code

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

// Governed reports whether the bytes from start to end, both included, touch code that a pragma governs.
// Such code must keep its shape: OpenMP wants loops nested perfectly, and shares new variables between threads.
func (f *Func) Governed(start, end int) bool {
	return slices.ContainsFunc(f.governed, func(span [2]int) bool { return start < span[1] && end >= span[0] })
}

// findGoverned notes what each pragma governs: the next statement, or for floating point the block.
func (f *Func) findGoverned() {
	for i, t := range f.Tokens {
		var words source.Tokens
		next := i + 1
		switch m := f.macroOf[t.Start]; {
		case t.Kind == source.Directive && f.Tokens.Reads(i+1, "pragma"):
			words = f.Tokens.Directive(i)
		case t.Is("_Pragma", "__pragma") || m != nil && (m.words["_Pragma"] || m.words["__pragma"]):
		default:
			continue
		}
		if words.Has("diagnostic", "warning", "message") {
			continue
		}
		for f.Tokens.At(next).InDirective || next < len(f.Tokens) && f.Hidden(f.Tokens[next]) {
			next++
		}
		n := f.statementAt(f.Tokens.At(next).Start)
		if words == nil || words.Has("STDC", "fp", "float_control") {
			// What an operator says may be hidden in a macro, so its whole block is left alone, too.
			for !n.IsBlock() || n.Start > t.Start && n != f.Body {
				n = n.Parent
			}
		}
		f.governed = append(f.governed, [2]int{min(t.Start, n.Start), n.End})
	}
}

// statementAt returns the statement of a block that holds offset, or else the body.
func (f *Func) statementAt(offset int) *source.Node {
	if offset <= f.Body.Start {
		return f.Body
	}
	n := f.tree.Covering(offset, offset+1)
	if n.Kind == "{" {
		n = n.Parent
	}
	for n != f.Body && !n.Parent.IsBlock() && !n.Parent.Is("case_statement") {
		n = n.Parent
	}
	return n
}

// followsPragma reports whether the function that starts at tokens[i] is under a
// pragma such as omp declare simd, which may name its parameters.
func followsPragma(tokens source.Tokens, i int) bool {
	for i--; tokens.At(i).InDirective; i-- {
		if tokens.Reads(i, "#", "pragma") && tokens.At(i+2).Is("omp", "acc") {
			return true
		}
	}
	return false
}

// inPragmaText reports whether name may stand in the string of a _Pragma, where no rename would reach it.
func (f *Func) inPragmaText(name string) bool {
	if !f.words["_Pragma"] {
		return false
	}
	for word := range f.words {
		if strings.HasPrefix(word, `"`) && strings.Contains(word, name) {
			return true
		}
	}
	return false
}
