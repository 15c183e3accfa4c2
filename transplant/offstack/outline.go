package offstack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

type kind string

const (
	function  kind = "function"
	macro     kind = "macro"
	typeName  kind = "type"
	field     kind = "field"
	constant  kind = "constant" // a member of an enumeration
	global    kind = "global"
	defaults  kind = "declaration" // a C++ prototype with default arguments
	inert     kind = "inert"       // changes no function by itself: imports, prototypes, tests
	remainder kind = "remainder"   // all that is in no other entity
)

// An entity is something that a file defines.
type entity struct {
	kind       kind
	name       string   // a function's is qualified
	aliases    []string // every name by which code refers to it
	file       *outline
	parent     *entity
	start, end int

	// words are its tokens, without comments and those of the entities inside it.
	words []string
	// context is what else decides its meaning: the #if around it, or its place in an enumeration.
	context string

	line, entryLine, endLine int
	locals                   []string // the names that a function declares
}

// key is equal for two versions of an entity that differ in layout and comments alone.
func (e *entity) key() string {
	return e.identity() + "\x00" + e.context + "\x00" + strings.Join(e.words, "\x00")
}

func (e *entity) identity() string {
	if e.kind == field {
		return e.parent.identity() + "." + e.name
	}
	return e.String()
}

func (e *entity) String() string { return string(e.kind) + " " + e.name }

// An outline is the entities of one file, outer before inner.
type outline struct {
	path     string
	language lang.Language
	entities []*entity
	rest     *entity
	static   map[*entity]bool
}

func readOutline(l lang.Language, path string, src []byte) (*outline, error) {
	l = cmp.Or(source.LanguageOf(path, l, src), l)
	tokens, _ := source.Tokenize(l, string(src))
	tree, err := source.Parse(l, withoutExportMacros(src, tokens))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	o := &outline{path: path, language: l, static: map[*entity]bool{}}
	o.rest = &entity{kind: remainder, file: o, end: len(src) + 1}
	o.addDeclarations(tree, o.addFunctions(tree))
	o.addMacros(tokens)
	slices.SortStableFunc(o.entities, func(a, b *entity) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	o.assignTokens(tokens)
	return o, nil
}

// withoutExportMacros blanks the macro in "class API Name {", which would parse as a function.
func withoutExportMacros(src []byte, tokens source.Tokens) []byte {
	blanked := slices.Clone(src)
	for i, t := range tokens {
		if t.Kind != source.Ident || t.Text != strings.ToUpper(t.Text) {
			continue
		}
		keyword, name := tokens.At(i-1), tokens.At(i+1)
		isClass := keyword.Kind == source.Keyword && keyword.Is("class", "struct")
		if isClass && name.Kind == source.Ident && name.Text != "final" && tokens.At(i+2).Is("{", ":", "final") {
			source.Blank(blanked[t.Start:t.End])
		}
	}
	return blanked
}

func (o *outline) add(k kind, start, end int, names ...string) *entity {
	e := &entity{kind: k, file: o, parent: o.rest, start: start, end: end}
	e.name, e.aliases = strings.Join(names, ", "), names
	o.entities = append(o.entities, e)
	return e
}

// addFunctions returns the nodes that the functions take up.
func (o *outline) addFunctions(tree *source.Tree) map[*source.Node]bool {
	taken := map[*source.Node]bool{}
	for _, f := range tree.Functions() {
		taken[f.Node] = true
		if inTest(f.Node) {
			o.add(inert, attributed(f.Node), f.End)
			continue
		}
		e := o.add(function, min(f.Start, attributed(f.Node)), f.End, f.Name)
		e.line, e.endLine, e.locals = tree.Line(f.Start), f.Body.EndLine(), localNames(f.Node)
		// Compilers put a function's first instruction on this line.
		e.entryLine = e.line
		if o.language.IsC() {
			e.entryLine = f.Body.Line()
		}
	}
	return taken
}

func (o *outline) addDeclarations(tree *source.Tree, functions map[*source.Node]bool) {
	places := positions{}
	tree.Root.Walk(func(n *source.Node) bool {
		if functions[n] {
			return false
		}
		k, names := declared(n)
		if k != "" && inTest(n) {
			k = inert
		}
		switch {
		case k == "":
		case k == inert && n.Child("body") != nil:
			o.add(inert, attributed(n), n.Child("body").Start)
		case k == inert || len(names) > 0 || k == typeName && n.Field != "type": // the last is a lone "enum {...};"
			e := o.add(k, attributed(n), n.End, names...)
			e.context = places.of(n)
			o.static[e] = k == global && n.Children[0].Text() == "static" && o.language.IsC()
		}
		return true
	})
}

// addMacros reads #define from tokens, which parse errors cannot disturb.
func (o *outline) addMacros(tokens source.Tokens) {
	for i, t := range tokens {
		if t.Kind != source.Directive {
			continue
		}
		line := tokens.Directive(i)
		if m, ok := source.ParseMacro(line); ok {
			o.add(macro, t.Start, line[len(line)-1].End, m.Name)
		}
	}
}

// assignTokens gives each token to the innermost entity around it.
func (o *outline) assignTokens(tokens source.Tokens) {
	open, next := []*entity{o.rest}, o.entities
	var conditionals source.Conditionals
	for i, t := range tokens {
		for t.Start >= open[len(open)-1].end {
			open = open[:len(open)-1]
		}
		for ; len(next) > 0 && next[0].start <= t.Start; next = next[1:] {
			if e := next[0]; e.end > t.Start {
				e.parent = open[len(open)-1]
				e.context += conditionals.Conditions().String()
				open = append(open, e)
			}
		}
		if t.Kind == source.Directive {
			conditionals.Read(tokens.Directive(i))
		}
		e := open[len(open)-1]
		switch {
		case e == o.rest && (t.InDirective || t.Is("{", "}", "(", ")", ";")):
		case e.kind == typeName && t.Is(",", ";"): // these come and go with members
		default:
			e.words = append(e.words, t.Text)
		}
	}
}
