package sham

import (
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
)

// clamps hold a position inside its buffer: where it is used, or where it moves on.
// Such a patch changes nothing but the runs that would have crashed.
func (g *generator) clamps() {
	for _, s := range g.nearCrash() {
		if statement := s.statement(); statement != nil {
			g.add(Clamped, s.fn.Name, s.atCrash, s.clampedUses(statement)...)
		}
	}
	// The step too far is often where the fix is, and in another function than the crash.
	for _, s := range slices.Concat(g.fixSites(), g.nearCrash()) {
		if statement := s.statement(); statement != nil && s.Language.IsC() {
			g.add(Clamped, s.fn.Name+"-step", s.atCrash, s.clampedSteps(statement)...)
		}
	}
}

// clampedUses returns the variants in which a statement uses the last valid position in place of a later one.
func (s site) clampedUses(statement *source.Node) (variants [][]patch.Change) {
	nodes := head(statement)
	if !s.Language.IsC() {
		var edits []edit
		for _, n := range nodes {
			if s.Language == lang.Go {
				edits = append(edits, clampGo(n)...)
			} else {
				edits = append(edits, clampRust(n)...)
			}
		}
		return [][]patch.Change{s.with(edits...)}
	}
	bounds := s.bounds(nodes)
	for _, b := range bounds[:min(len(bounds), maxBounds)] {
		last := "(" + b.limit + ") - 1"
		if b.use != nil {
			clamped := fmt.Sprintf("(%s ? %s : (%s))", b.exceeded(), last, b.use.Text())
			variants = append(variants, s.with(replace(b.use, clamped)))
		} else {
			variants = append(variants, s.with(s.before(statement, s.when(b.exceeded(), b.position+" = "+last+";"))))
		}
	}
	return variants
}

// clampGo clamps an index or the ends of a slice. It does without min and max, which an old go.mod forbids.
func clampGo(n *source.Node) (edits []edit) {
	clamp := func(position *source.Node, most string) string {
		const function = "func(i, most int) int { if i > most { i = most }; if i < 0 { i = 0 }; return i }"
		text := fmt.Sprintf("%s(int(%s), %s)", function, position.Text(), most)
		edits = append(edits, replace(position, text))
		return text
	}
	if array, index := subscript(n); array != nil {
		clamp(index, "len("+array.Text()+")-1")
	} else if n.Kind == "slice_expression" {
		most := "len(" + n.Child("operand").Text() + ")"
		for _, part := range []string{"end", "start"} {
			if position := n.Child(part); position != nil {
				most = clamp(position, most)
			}
		}
	}
	return edits
}

// clampRust clamps an index or the ends of a range, or makes a subtraction stop at zero.
func clampRust(n *source.Node) (edits []edit) {
	array, index := subscript(n)
	switch {
	case n.Is("binary_expression") && operator(n) == "-":
		return []edit{replace(n, "("+n.Child("left").Text()+").saturating_sub("+n.Child("right").Text()+")")}
	case array == nil:
		return nil
	case index.Kind != "range_expression":
		return []edit{replace(index, "usize::min("+index.Text()+", "+array.Text()+".len().saturating_sub(1))")}
	}
	for _, end := range index.NamedChildren() {
		edits = append(edits, replace(end, fmt.Sprintf("usize::min(%s, %s.len())", end.Text(), array.Text())))
	}
	return edits
}

// clampedSteps returns the variants in which the pointers that a statement moves on
// stop at the end of the buffer, or else at the NUL that ends the text.
func (s site) clampedSteps(statement *source.Node) (variants [][]patch.Change) {
	for _, end := range append(s.named(endName), "") {
		var edits []edit
		for n := range statement.Preorder() {
			pointer, distance := stepOf(n)
			if pointer == "" || !s.readsThrough(pointer) {
				continue
			}
			inside := pointer + " < " + end
			if end == "" {
				inside = "*" + pointer
			}
			const loop = "{ long left_; for (left_ = %s; left_ > 0 && %s; left_--) %s++; }"
			edits = append(edits, replace(n, fmt.Sprintf(loop, distance, inside, pointer)))
		}
		variants = append(variants, s.with(edits...))
	}
	return variants
}

// stepOf reads a statement such as p++; or p += 4;. For any other, position is empty.
func stepOf(statement *source.Node) (position, distance string) {
	if statement.Kind != "expression_statement" || len(statement.NamedChildren()) != 1 {
		return "", ""
	}
	switch n := statement.NamedChildren()[0]; operator(n) {
	case "++":
		return n.Child("argument").Text(), "1"
	case "+=":
		return n.Child("left").Text(), n.Child("right").Text()
	}
	return "", ""
}

// readsThrough reports whether the function uses a variable as a pointer.
func (s site) readsThrough(pointer string) bool {
	for n := range s.fn.Body.Preorder() {
		array, _ := subscript(n)
		if array.Text() == pointer || isDereference(n) && bare(n.Child("argument")).Text() == pointer {
			return true
		}
	}
	return false
}

// shortenedLoops make the innermost loop around the crash, or around the fix, end a round early.
func (g *generator) shortenedLoops() {
	for _, s := range slices.Concat(g.nearCrash(), g.fixSites()) {
		for n := s.statement(); n != nil && n != s.fn.Node; n = n.Parent {
			// In Rust a loop is an expression, inside its statement.
			if parts := n.NamedChildren(); n.Kind == "expression_statement" && len(parts) == 1 && parts[0].IsLoop() {
				n = parts[0]
			}
			if n.IsLoop() {
				g.add(LoopShortened, s.fn.Name, s.atCrash, s.shortened(n)...)
				break
			}
		}
	}
}

// shortened returns a variant for each limit in a loop's header.
func (s site) shortened(loop *source.Node) (variants [][]patch.Change) {
	for _, n := range head(loop) {
		if text := s.oneShort(n); text != "" {
			variants = append(variants, s.with(replace(n, text)))
		}
	}
	return variants
}

// oneShort rewrites a test in a loop's header so that it fails a round earlier, or returns "".
func (s site) oneShort(n *source.Node) string {
	left, right := n.Child("left").Text(), n.Child("right").Text()
	switch parts := n.NamedChildren(); {
	case n.Kind == "range_expression" && len(parts) == 2 && strings.Contains(n.Text(), "..="):
		return parts[0].Text() + ".." + parts[1].Text()
	case n.Kind == "range_expression" && len(parts) == 2:
		return fmt.Sprintf("%s..usize::saturating_sub(%s, 1)", parts[0].Text(), parts[1].Text())
	case isDereference(n) && s.Language.IsC() && n.Child("argument").Is("identifier", "field_expression"):
		// A pointer that is tested alone, as in while (*p), runs to a NUL.
		if n.Parent.Is("parenthesized_expression", "condition_clause", "for_statement") || operator(n.Parent) == "&&" {
			return fmt.Sprintf("(%s && %s[1])", n.Text(), n.Child("argument").Text())
		}
	case n.Kind != "binary_expression":
	case operator(n) == "<", operator(n) == "!=" && endName.MatchString(right):
		return left + " + 1 < " + right
	case operator(n) == ">":
		return left + " > " + right + " + 1"
	case operator(n) == "<=", operator(n) == ">=":
		return left + " " + operator(n)[:1] + " " + right
	}
	return ""
}
