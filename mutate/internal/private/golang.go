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
		pkg, _ := t.Convention(scope, name)
		return pkg != ""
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

// Convention returns the package, if many functions give a name to a receiver or parameter and few to anything else.
// It returns their type too, if most have the same.
func (t *Tree) Convention(scope Scope, name string) (pkg, typ string) {
	const many = 5
	byType, params, functions := map[string]int{}, 0, 0
	for _, f := range t.holder[name] {
		if !f.open || f.fixed || !f.isGo() || !scope.holds(f.path) {
			continue
		} else if t.factsOf(f)[name]&(declaresOuter|declaresMember) != 0 {
			return "", ""
		}
		pkg, functions = f.pkg, functions+len(f.decls[name])
		for _, of := range f.params[name] {
			byType[of]++
			params++
		}
	}
	for of, n := range byType {
		if 2*n > functions {
			typ = of
		}
	}
	if params < many || 2*params <= functions || typ == "" && len(name) == 1 {
		return "", ""
	}
	return pkg, typ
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
	f.pkg, f.params = syntax.Name.Name, map[string][]string{}
	for i, t := range tokens {
		if t.Kind == source.Ident && tokens.Reads(i+1, "(") {
			facts[t.Text] |= isCalled
		}
		switch {
		case t.Kind == source.String:
			facts[t.Unquoted()] |= quoted
		case tokens.At(i-1).Is("package", "type"): // %T prints a type's name
			facts[t.Text] |= pins
		case tokens.At(i - 1).Is("."):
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
			switch n := node.(type) {
			case *ast.Ident:
				if !slices.Contains(f.decls[n.Name], i) {
					f.decls[n.Name] = append(f.decls[n.Name], i)
				}
			case *ast.KeyValueExpr:
				facts[types.ExprString(n.Key)] |= usesAsMember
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
			params := n.Type.Params.List
			if n.Recv != nil {
				params = slices.Concat(n.Recv.List, params)
			}
			for _, field := range params {
				for _, name := range field.Names {
					f.params[name.Name] = append(f.params[name.Name], strings.TrimPrefix(types.ExprString(field.Type), "*"))
				}
			}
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
