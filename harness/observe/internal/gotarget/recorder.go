package gotarget

import (
	"fmt"
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"go/version"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/patchbench/patchbench/harness/observe/internal/recorder"
	"github.com/patchbench/patchbench/internal/goinject"
	"github.com/patchbench/patchbench/internal/rewrite"
)

// prefixMark stands for a unit's prefix in the recorder's source.
const prefixMark = "\x00"

// serverPrefix keeps the fork server's names apart from the recorder's.
const serverPrefix = "fork"

// recorderSource returns the recorder's imports and declarations, with prefixMark before each name of its own.
var recorderSource = sync.OnceValues(func() (imports, declarations string) {
	entries, _ := fs.ReadDir(recorder.Source, ".") // embedded files can always be read and parsed
	paths := map[string]bool{}
	for _, entry := range entries {
		src, _ := fs.ReadFile(recorder.Source, entry.Name())
		file, _ := parser.ParseFile(token.NewFileSet(), "", src, parser.SkipObjectResolution)
		for _, spec := range file.Imports {
			paths[strings.Trim(spec.Path.Value, `"`)] = true
		}
		declarations += string(src[file.Decls[0].End()-file.FileStart:])
	}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		imports += fmt.Sprintf("; import %s%s %[2]q", prefixMark, name)
	}
	own := maps.Clone(paths)
	for _, name := range []string{"Modules", "TargetWriters", "HasCallbacks", "Concurrent", "ComparesDiscard"} {
		own[name] = true
	}
	return imports, markNames(declarations, own)
})

// markNames marks the given names in declarations, and those that it declares.
func markNames(declarations string, names map[string]bool) string {
	const clause = "package recorder\n"
	file, _ := parser.ParseFile(token.NewFileSet(), "", clause+declarations, parser.SkipObjectResolution)
	for _, declaration := range file.Decls {
		ast.Inspect(declaration, func(node ast.Node) bool {
			switch n := node.(type) {
			case *ast.FuncDecl:
				names[n.Name.Name] = names[n.Name.Name] || n.Recv == nil
			case *ast.TypeSpec:
				names[n.Name.Name] = true
			case *ast.ValueSpec:
				for _, name := range n.Names {
					names[name.Name] = true
				}
			}
			return node == declaration && !isFunc(node)
		})
	}
	var edits rewrite.Edits
	ast.PreorderStack(file, nil, func(node ast.Node, stack []ast.Node) bool {
		if name, isName := node.(*ast.Ident); isName && names[name.Name] {
			if selector, ok := stack[len(stack)-1].(*ast.SelectorExpr); !ok || selector.Sel != name {
				edits.Insert(int(name.Pos()-file.FileStart)-len(clause), prefixMark)
			}
		}
		return true
	})
	return string(edits.Apply([]byte(declarations)))
}

func isFunc(node ast.Node) bool {
	_, ok := node.(*ast.FuncDecl)
	return ok
}

var comparesDiscard = regexp.MustCompile(`(?:[=!]=|case) io(?:util)?\.Discard`)

// recorder returns what goes after the package clause of the unit's first file, and at its end.
// Package crash knows the name that the recorder's frames have.
func (r *rewriter) recorder() (imports, declarations string) {
	imports, declarations = recorderSource()
	writers := map[string]bool{}
	for _, name := range r.writers {
		writers[name] = true
	}
	compares := slices.ContainsFunc(r.names, func(name string) bool {
		return !r.targets[name] && !isTest(name) && comparesDiscard.Match(r.Files[name])
	})
	declarations = "\n//line patchbench_observe.go:1\n" + declarations + strings.Join(r.added, "\n") + "\n"
	declarations += setting("Modules", slices.Sorted(maps.Keys(r.modules))) + setting("TargetWriters", writers) +
		setting("HasCallbacks", r.hasCallbacks) + setting("Concurrent", r.concurrent) +
		setting("ComparesDiscard", compares)
	if r.serves {
		server := goinject.Server(prefixMark + serverPrefix)
		imports, declarations = imports+server.Imports, declarations+server.Declarations
	}
	return strings.ReplaceAll(imports, prefixMark, r.prefix), strings.ReplaceAll(declarations, prefixMark, r.prefix)
}

// setting declares a variable of the recorder's settings.go.
func setting[T bool | []string | map[string]bool](name string, value T) string {
	return fmt.Sprintf("var %s%s = %#v\n", prefixMark, name, value)
}

// allowGenerics raises the language version of a file in a module from before Go 1.18, by a build constraint.
// Nothing changed its meaning between then and 1.21, the lowest version that a file can ask for.
func (r *rewriter) allowGenerics(name string, file *ast.File) {
	if v := r.languageVersion(name); v == "" || version.Compare(v, "go1.18") >= 0 {
		return
	}
	var needs constraint.Expr = &constraint.TagExpr{Tag: "go1.21"}
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if own, err := constraint.Parse(comment.Text); err == nil && comment.Pos() < file.Package {
				needs = &constraint.AndExpr{X: needs, Y: own}
				r.edits.Replace(r.offset(comment.Pos()), r.offset(comment.End()), "//")
			}
		}
	}
	r.edits.Insert(0, fmt.Sprintf("//go:build %s\n\n//line %s:1:1\n", needs, path.Base(name)))
}
