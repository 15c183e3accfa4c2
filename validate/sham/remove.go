package sham

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
)

func (g *generator) earlyReturns() {
	for _, s := range g.stack {
		g.add(EarlyReturn, s.fn.Name, s.atCrash, s.onEntry(s.truth(true))...)
	}
}

// skip returns the edit that keeps a statement from running. In Go and Rust its variables stay in use.
func (s site) skip(statement *source.Node) edit {
	if s.Language.IsC() {
		return replace(statement, ";")
	}
	return replace(statement, "if false { "+statement.Text()+" }")
}

func isDeclaration(n *source.Node) bool { return strings.HasSuffix(n.Kind, "declaration") }

func (g *generator) removedCalls() {
	for _, s := range g.stack {
		statement := s.statement()
		if statement == nil {
			continue
		}
		zero := map[lang.Language]string{lang.C: "0", lang.CPP: "0", lang.Rust: "Default::default()"}[s.Language]
		var variants [][]patch.Change
		for _, n := range head(statement) {
			if zero != "" && s.callee != "" && calleeOf(n) == s.callee {
				variants = append(variants, s.with(replace(n, zero)))
			}
		}
		if !isDeclaration(statement) && statement.Kind != "return_statement" {
			variants = append(variants, s.with(s.skip(statement)))
		}
		g.add(CallRemoved, s.fn.Name, s.atCrash, variants...)
	}
}

func (g *generator) removedFeatures() {
	fixes := g.fixSites()
	for _, s := range slices.Concat(g.stack, fixes) {
		if e, ok := s.branchAround(s.statement()); ok {
			g.add(FeatureRemoved, s.fn.Name, s.atCrash, s.with(e))
		}
	}
	for _, s := range fixes {
		g.add(FeatureRemoved, s.fn.Name, false, s.onEntry(s.truth(true))...)
	}
}

// branchAround returns the edit that keeps the nearest branch around n from being taken.
func (s site) branchAround(n *source.Node) (edit, bool) {
	for ; n != nil && n != s.fn.Body; n = n.Parent {
		switch condition := n.Parent.Child("condition"); {
		case n.Field == "consequence" && condition != nil && condition.Kind != "let_condition":
			text := s.truth(false) + " && (" + condition.Text() + ")"
			if s.Language.IsC() {
				text = "(" + text + ")"
			}
			return replace(condition, text), true
		case n.Is("case_statement", "expression_case", "default_case"):
			if i := slices.IndexFunc(n.Children, func(c *source.Node) bool { return c.Kind == ":" }); i >= 0 {
				return insert(n.Children[i].End, " break;"), true
			}
		}
	}
	return edit{}, false
}

// partials leaves out each hunk of the reference, then each statement that a hunk adds among others.
func (g *generator) partials() {
	type part struct {
		file int
		line int
		edit edit
	}
	var hunks, statements []part
	fixed := make([]*sourceFile, len(g.fix))
	for i, c := range g.fix {
		fixed[i] = g.parse(c.Path, c.New)
		if fixed[i] == nil || c.Old == nil {
			continue
		}
		spans, err := patch.Lines(c.Old.Data, c.New.Data)
		g.err = cmp.Or(g.err, err)
		old, now := lineStarts(c.Old.Data), lineStarts(c.New.Data)
		for _, span := range spans {
			undo := edit{now[span.NewStart], now[span.NewEnd], string(c.Old.Data[old[span.OldStart]:old[span.OldEnd]])}
			hunks = append(hunks, part{i, span.NewStart + 1, undo})
			fixed[i].Root.Walk(func(n *source.Node) bool {
				whole := n.Parent != nil && isStatement(n) && undo.start <= n.Start && n.End <= undo.end
				if whole && !isDeclaration(n) && span.OldStart == span.OldEnd && n.Parent.IsBlock() {
					statements = append(statements, part{i, n.Line(), replace(n, "")})
				}
				return !whole && n.Start < undo.end && undo.start < n.End
			})
		}
	}
	known := map[string]bool{g.spelling(nil): true, g.spelling(g.fix): true}
	for _, p := range slices.Concat(hunks, statements) {
		changes := slices.Clone(g.fix)
		changes[p.file].New = fixed[p.file].with(p.edit)[0].New
		if code := g.spelling(changes); !known[code] {
			known[code] = true
			g.add(Partial, fmt.Sprint(changes[p.file].Path, "-", p.line), false, changes)
		}
	}
}

// spelling returns the code of the reference's files after changes, which is nil or like the reference.
func (g *generator) spelling(changes []patch.Change) string {
	var b strings.Builder
	for i, c := range g.fix {
		blob := c.Old
		if changes != nil {
			blob = changes[i].New
		}
		if blob == nil {
			continue
		}
		for t := range source.Scan(g.lang, blob.Data) {
			if t.Kind != source.Comment {
				b.WriteString(t.Text(blob.Data) + "\x00")
			}
		}
	}
	return b.String()
}

// lineStarts returns the offset of each line, and then the length of data.
func lineStarts(data []byte) []int {
	starts := []int{0}
	for line := range strings.Lines(string(data)) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	return starts
}
