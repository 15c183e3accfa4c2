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
	if lang.Of(path) == lang.CPP || !lang.IsHeader(path) && lang.Of(path) != "" {
		l = lang.Of(path) // only a .h file takes the project's language
	}
	tokens := slices.DeleteFunc(source.Lexemes(l, src), func(t source.Lexeme) bool { return t.Kind == source.Comment })
	tree, err := source.Parse(l, withoutExportMacros(src, tokens))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	o := &outline{path: path, language: l, static: map[*entity]bool{}}
	o.rest = &entity{kind: remainder, file: o, end: len(src) + 1}
	o.addDeclarations(tree, o.addFunctions(tree))
	o.addMacros(src, tokens)
	slices.SortStableFunc(o.entities, func(a, b *entity) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	o.dealTokens(src, tokens)
	return o, nil
}

// withoutExportMacros blanks the macro in "class API Name {", which would parse as a function.
func withoutExportMacros(src []byte, tokens []source.Lexeme) []byte {
	blanked := slices.Clone(src)
	for ; len(tokens) > 3; tokens = tokens[1:] {
		t := tokens[1]
		if tokens[0].Kind != source.Keyword || t.Kind != source.Ident || tokens[2].Kind != source.Ident || tokens[2].Text(src) == "final" {
			continue
		}
		if slices.Contains([]string{"class", "struct"}, tokens[0].Text(src)) && slices.Contains([]string{"{", ":", "final"}, tokens[3].Text(src)) &&
			t.Text(src) == strings.ToUpper(t.Text(src)) {
			copy(blanked[t.Start:], strings.Repeat(" ", t.End-t.Start))
		}
	}
	return blanked
}

func (o *outline) add(k kind, start, end int, names ...string) *entity {
	e := &entity{kind: k, name: strings.Join(names, ", "), aliases: names, file: o, parent: o.rest, start: start, end: end}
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
		if e.entryLine = e.line; o.language.IsC() {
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
func (o *outline) addMacros(src []byte, tokens []source.Lexeme) {
	for i, t := range tokens {
		if t.Kind != source.Directive {
			continue
		}
		if line := directive(tokens[i:]); len(line) > 2 && line[1].Text(src) == "define" {
			o.add(macro, t.Start, line[len(line)-1].End, line[2].Text(src))
		}
	}
}

// directive returns the preprocessor line that tokens start with.
func directive(tokens []source.Lexeme) []source.Lexeme {
	n := 1
	for n < len(tokens) && tokens[n].InDirective && tokens[n].Kind != source.Directive {
		n++
	}
	return tokens[:n]
}

// dealTokens gives each token to the innermost entity around it.
func (o *outline) dealTokens(src []byte, tokens []source.Lexeme) {
	open, next := []*entity{o.rest}, o.entities
	var conditions []string
	for i, t := range tokens {
		for t.Start >= open[len(open)-1].end {
			open = open[:len(open)-1]
		}
		for ; len(next) > 0 && next[0].start <= t.Start; next = next[1:] {
			if e := next[0]; e.end > t.Start {
				e.parent = open[len(open)-1]
				e.context += strings.Join(conditions, "\n")
				open = append(open, e)
			}
		}
		if t.Kind == source.Directive {
			conditions = nest(conditions, src, directive(tokens[i:]))
		}
		e, word := open[len(open)-1], t.Text(src)
		switch {
		case e == o.rest && (t.InDirective || t.Kind == source.Operator && strings.Contains("{}();", word)):
		case e.kind == typeName && (word == "," || word == ";"): // these come and go with members
		default:
			e.words = append(e.words, word)
		}
	}
}

// nest returns the conditions that hold after a preprocessor line.
func nest(conditions []string, src []byte, line []source.Lexeme) []string {
	var words []string
	for _, t := range line[1:] {
		words = append(words, t.Text(src))
	}
	text, last := strings.Join(words, " "), len(conditions)-1
	switch {
	case strings.HasPrefix(text, "if"):
		return append(conditions, text)
	case last >= 0 && strings.HasPrefix(text, "el"):
		conditions[last] += " " + text
	case last >= 0 && strings.HasPrefix(text, "endif"):
		return conditions[:last]
	}
	return conditions
}
