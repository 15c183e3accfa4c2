package private

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"unicode"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// allowsGo accepts an unexported function, variable, constant, field or method that no test names.
// No other package can name it, so what its package does is all that matters.
func (t *Tree) allowsGo(scope Scope, name string, own, others fact) bool {
	switch {
	case !unicode.IsLower(rune(name[0])), name == "main", name == "init", types.Universe.Lookup(name) != nil:
		return false
	case (own|others)&(pins|mentionedInText) != 0, t.isImported(scope, name):
		return false
	case own&declaresOuter != 0:
		return others == 0
	}
	return own&declaresMember != 0 && others&(usesAsMember|declaresMember|declaresOuter) == 0
}

// isImported reports whether a file of the package may import another under this name.
func (t *Tree) isImported(scope Scope, name string) bool {
	return slices.ContainsFunc(t.files, func(f *file) bool {
		return f.isGo() && scope.holds(f.path) && t.factsOf(f)["import "+name] != 0
	})
}

func goFacts(f *file) map[string]fact {
	facts := map[string]fact{}
	syntax, err := parser.ParseFile(token.NewFileSet(), "", f.text, parser.SkipObjectResolution)
	each := uses
	for _, spec := range syntax.Imports {
		for _, w := range word.FindAllString(spec.Path.Value, -1) {
			facts["import "+w] = uses
		}
		if spec.Path.Value == `"C"` {
			each |= pins
		}
	}
	if err != nil {
		each |= pins
	}
	tokens, comments := source.Tokenize(lang.Go, f.text)
	for i, t := range tokens {
		switch {
		case t.Kind == source.String: // reflection finds a field by its name
			facts[t.Unquoted()] |= pins
		case tokens.At(i-1).Is("package", "type"): // %T prints a type's name
			facts[t.Text] |= pins
		case tokens.At(i-1).Is(".") || tokens.At(i+1).Is(":"):
			facts[t.Text] |= each | usesAsMember
		default:
			facts[t.Text] |= each
		}
	}
	for _, c := range comments {
		if strings.HasPrefix(c.Text, "//go:") {
			for _, w := range word.FindAllString(c.Text, -1) {
				facts[w] |= pins
			}
		}
	}
	declare := func(as fact, names ...*ast.Ident) {
		for _, name := range names {
			facts[name.Name] |= as
		}
	}
	ast.Inspect(syntax, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.FuncDecl:
			if n.Recv != nil {
				declare(declaresMember, n.Name)
			} else {
				declare(declaresOuter, n.Name)
			}
			return false
		case *ast.ValueSpec:
			declare(declaresOuter, n.Names...)
			return false
		case *ast.TypeSpec:
			declare(pins, n.Name)
		case *ast.StructType:
			for _, field := range n.Fields.List {
				declare(declaresMember, field.Names...)
			}
		}
		return true
	})
	return facts
}
