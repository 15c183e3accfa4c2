package diffbleu

import (
	"slices"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// A site is an excerpt after the patch, with the hunks that lie in it.
type site struct {
	hunks []*hunk
	*analysis
	mentions map[id][]int // by name, the tokens that define or use a variable, in order
}

// An analysis is what parsing tells of some code.
type analysis struct {
	*outline    // nil if it was not parsed
	definitions []definition
	uses        []use
}

// A structure is what the AST and data-flow parts compare.
type structure struct{ shapes, flows bag }

func analyze(l lang.Language, c *code) (*analysis, error) {
	a := &analysis{}
	if !l.Valid() || c.depth+len(c.unopened) > maxBrackets {
		return a, nil
	}
	text, shift := c.balanced()
	tree, err := source.Parse(l, text)
	if err != nil {
		return nil, err
	}
	if o := newOutline(tree.Root, c.tokens, shift); !o.tooDeep {
		a.outline = o
		a.definitions, a.uses = traceFlow(tree, o)
	}
	return a, nil
}

// newSite also marks the hunks that could not be parsed.
func newSite(a *analysis, hunks []*hunk) *site {
	s := &site{hunks: hunks, analysis: a}
	for _, h := range hunks {
		isBroken := func(statement int) bool { return s.statements[statement].broken }
		h.Unparsed = s.outline == nil || slices.ContainsFunc(s.owners[h.at:h.at+len(h.added)], isBroken)
	}
	if s.outline != nil && slices.ContainsFunc(hunks, func(h *hunk) bool { return len(h.removed) > 0 }) {
		s.mentions = map[id][]int{}
		for i, t := range s.tokens {
			if t.kind == source.Ident {
				s.mentions[t.id] = append(s.mentions[t.id], i)
			}
		}
	}
	return s
}

// structureWithout returns the structure with the given hunks left to tokens. They
// include those of c that did not parse.
func (c *change) structureWithout(unparsed map[*hunk]bool) structure {
	if slices.ContainsFunc(c.hunks, func(h *hunk) bool { return unparsed[h] != h.Unparsed }) {
		return c.slice(func(h *hunk) bool { return unparsed[h] })
	}
	return c.structure
}

func (c *change) slice(byTokens func(*hunk) bool) structure {
	var all structure
	for _, s := range c.sites {
		var parsed []*hunk
		for _, h := range s.hunks {
			if byTokens(h) {
				all.shapes = appendTokenShapes(appendTokenShapes(all.shapes, 0, h.removed), 1, h.added)
			} else {
				parsed = append(parsed, h)
			}
		}
		if len(parsed) > 0 {
			s.describe(s.affected(parsed), &all)
		}
	}
	return structure{newBag(all.shapes), newBag(all.flows)}
}

// appendTokenShapes stands in for subtrees: each token's shape with those of the next two.
func appendTokenShapes(shapes []id, side id, tokens []token) []id {
	for i := range tokens {
		shape := side
		for _, t := range tokens[i:min(i+3, len(tokens))] {
			shape = shape.then(t.shape())
		}
		shapes = append(shapes, shape)
	}
	return shapes
}

// An involvement is how a statement takes part in a change.
type involvement uint8

const (
	unaffected involvement = iota
	affected
	changed
)

// affected returns the slice: the changed statements, the control structures that
// hold them, and the definitions and uses of their variables.
func (s *site) affected(hunks []*hunk) []involvement {
	in := make([]involvement, len(s.statements))
	touch := func(i int) { in[i] = max(in[i], affected) }
	enclose := func(i int) {
		if parent := s.statements[i].parent; !s.statements[parent].function {
			touch(parent)
		}
	}
	for _, h := range hunks {
		for _, i := range s.owners[h.at : h.at+len(h.added)] {
			in[i] = changed
			enclose(i)
		}
		if len(h.added) == 0 && h.at < len(s.tokens) {
			// A closing brace belongs to the enclosing structure itself.
			if next := s.owners[h.at]; s.tokens[h.at].mark != '}' {
				enclose(next)
			} else if !s.statements[next].function {
				touch(next)
			}
		}
		// Removed code is not in the tree, so its names lead to their nearest mentions.
		for _, t := range h.removed {
			mentions := s.mentions[t.id]
			next, _ := slices.BinarySearch(mentions, h.at)
			for _, at := range mentions[max(next-1, 0):min(next+1, len(mentions))] {
				touch(s.owners[at])
			}
		}
	}
	guarded := map[*variable]bool{} // its latest use was in a changed statement
	for _, u := range s.uses {
		if guarded[u.variable] {
			touch(u.statement)
		}
		guarded[u.variable] = in[u.statement] == changed
		for _, d := range u.from {
			if from := s.definitions[d].statement; in[u.statement] == changed {
				touch(from)
			} else if d != outside && in[from] == changed {
				touch(u.statement)
			}
		}
	}
	return in
}

// describe adds the subtrees of the slice and the flows that stay within it.
func (s *site) describe(in []involvement, all *structure) {
	counts := func(i int) bool { return i > 0 && in[i] != unaffected && !s.statements[i].broken }
	for i, st := range s.statements {
		if counts(i) {
			all.shapes = append(all.shapes, st.subtrees...)
			if in[i] == changed {
				all.shapes = append(all.shapes, s.statements[st.parent].kind.then(st.shape))
			}
		}
	}
	for _, u := range s.uses {
		for _, d := range u.from {
			from := s.definitions[d]
			if counts(u.statement) && (counts(from.statement) || d == outside && in[u.statement] == changed) {
				all.flows = append(all.flows, u.variable.label.then(from.shape).then(u.shape))
			}
		}
	}
}
