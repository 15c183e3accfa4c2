package private

import (
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"unicode"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// allowsGo accepts an unexported function, variable, constant, field or method that no test names, and the
// name that receivers or parameters have by convention.
// No other package can name it, so what its package does is all that matters.
func (t *Tree) allowsGo(scope Scope, name string, own, others fact) bool {
	switch {
	case !unicode.IsLower(rune(name[0])), name == "main", name == "init", types.Universe.Lookup(name) != nil:
		return false
	case (own|others)&(pins|mentionedInText) != 0, t.isImported(scope, name):
		return false
	case (own|others)&(declaresOuter|declaresMember|usesAsMember) == 0:
		_, typ := t.Receiver(scope, name)
		return typ != "" || t.isConventional(scope, name)
	case others&quoted != 0, own&quoted != 0 && t.holder["FieldByName"] != nil:
		return false
	case own&declaresOuter != 0:
		return others == 0
	}
	return own&declaresMember != 0 && others&(usesAsMember|declaresMember|declaresOuter) == 0
}

// clashesInGo lets the new name be that of a variable, in functions that do not have the old one.
func (t *Tree) clashesInGo(r Rename) bool {
	return types.Universe.Lookup(r.New) != nil || t.isImported(r.Scope, r.New) || slices.ContainsFunc(t.holder[r.New], func(f *file) bool {
		if !r.holds(f.path) || !f.isGo() {
			return r.holds(f.path)
		}
		return t.factsOf(f)[r.New]&^(uses|quoted|isCalled) != 0 ||
			slices.ContainsFunc(f.decls[r.New], func(decl int) bool { return slices.Contains(f.decls[r.Old], decl) })
	})
}

// Receiver returns the package, and the type of most of the receivers that have this name, if there is one.
// A single letter is too many other things besides.
func (t *Tree) Receiver(scope Scope, name string) (pkg, typ string) {
	var named []string
	for _, f := range t.holder[name] {
		if f.open && f.isGo() && scope.holds(f.path) && t.factsOf(f)[name]&(declaresOuter|declaresMember) == 0 {
			pkg, named = f.tokens().At(1).Text, append(named, f.receivers[name]...)
		}
	}
	if slices.Sort(named); len(named) == 0 || len(name) == 1 {
		return "", ""
	}
	typ = named[len(named)/2]
	if 4*len(slices.DeleteFunc(slices.Clone(named), func(other string) bool { return other == typ })) > len(named) {
		return "", ""
	}
	return pkg, typ
}

// isConventional reports whether many functions have a parameter of this name.
func (t *Tree) isConventional(scope Scope, name string) bool {
	const many = 8
	functions := 0
	for _, f := range t.holder[name] {
		if f.open && !f.fixed && f.isGo() && scope.holds(f.path) && t.factsOf(f)[name] != 0 {
			functions += f.params[name]
		}
	}
	return functions >= many && len(name) > 1
}

func (f *file) isFormatted() bool {
	if f.formatted == nil {
		clean, err := format.Source([]byte(f.text))
		f.formatted = new(err == nil && string(clean) == f.text)
	}
	return *f.formatted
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
	f.receivers, f.params = map[string][]string{}, map[string]int{}
	for i, t := range tokens {
		if t.Kind == source.Ident && tokens.Reads(i+1, "(") {
			facts[t.Text] |= isCalled
		}
		switch {
		case t.Kind == source.String:
			facts[t.Unquoted()] |= quoted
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
	f.decls = map[string][]int{}
	for i, decl := range syntax.Decls {
		for node := range ast.Preorder(decl) {
			if id, ok := node.(*ast.Ident); ok && !slices.Contains(f.decls[id.Name], i) {
				f.decls[id.Name] = append(f.decls[id.Name], i)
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
			for _, field := range n.Type.Params.List {
				for _, name := range field.Names {
					f.params[name.Name]++
				}
			}
			if n.Recv != nil {
				declare(declaresMember, n.Name)
				for _, field := range n.Recv.List {
					for _, name := range field.Names {
						f.receivers[name.Name] = append(f.receivers[name.Name], word.FindString(types.ExprString(field.Type)))
					}
				}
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
