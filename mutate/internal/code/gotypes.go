package code

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
)

// A goPackage is a file's declarations, checked without imports or sibling files.
// Whatever depends on those has no type, and rules decline it.
type goPackage struct {
	fset *token.FileSet
	pkg  *types.Package
}

// goInfo is what go/types says of one function.
type goInfo struct {
	pkg     *types.Package
	types   map[[2]int]types.TypeAndValue // by span
	objects map[int]types.Object          // by the offset of a use
}

func (p *goPackage) check(src string, bodies bool, info *types.Info) *ast.File {
	// Errors are expected, and leave the types that they touch invalid.
	file, _ := parser.ParseFile(p.fset, "", src, parser.SkipObjectResolution)
	if p.pkg == nil {
		p.pkg = types.NewPackage("p", file.Name.Name)
	}
	conf := &types.Config{IgnoreFuncBodies: !bodies, Error: func(error) {}}
	_ = types.NewChecker(conf, p.fset, p.pkg, info).Files([]*ast.File{file})
	return file
}

func (f *Func) goTypes() *goInfo {
	if f.goInfo != nil {
		return f.goInfo
	}
	if f.goFile == nil {
		f.goFile = &goPackage{fset: token.NewFileSet()}
		f.goFile.check(string(f.goSource), false, nil)
	}
	// The function joins the package again, with a blank name.
	name := f.Node.Child("name")
	header := "package " + f.goFile.pkg.Name() + ";"
	text := string(f.tree.Source)
	src := header + text[:name.Start] + "_" + strings.Repeat(" ", name.End-name.Start-1) + text[name.End:]
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}}
	base := int(f.goFile.check(src, true, info).FileStart) + len(header)
	f.goInfo = &goInfo{
		pkg:     f.goFile.pkg,
		types:   make(map[[2]int]types.TypeAndValue, len(info.Types)),
		objects: make(map[int]types.Object, len(info.Uses)),
	}
	for e, tv := range info.Types {
		f.goInfo.types[[2]int{int(e.Pos()) - base, int(e.End()) - base}] = tv
	}
	for id, object := range info.Uses {
		f.goInfo.objects[int(id.Pos())-base] = object
	}
	return f.goInfo
}

func (g *goInfo) isField(offset int) (field, known bool) {
	v, known := g.objects[offset].(*types.Var)
	return known && v.IsField(), known
}

// isConstant reports whether the name at offset is a constant of the package.
func (g *goInfo) isConstant(offset int) bool {
	c, ok := g.objects[offset].(*types.Const)
	return ok && c.Parent() == g.pkg.Scope()
}

func (g *goInfo) class(start, end int) Class {
	t := g.types[[2]int{start, end}].Type
	if t == nil {
		return Unknown
	}
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		return Pointer
	case *types.Basic:
		switch info := t.Info(); {
		case info&(types.IsInteger) != 0 && info&types.IsUntyped == 0:
			return Int
		case info&types.IsBoolean != 0:
			return Bool
		case info&types.IsFloat != 0:
			return Float
		}
	}
	return Unknown
}

// spell writes t as a declaration of the package would, or returns "".
func (g *goInfo) spell(t types.Type) string {
	switch t := t.(type) {
	case *types.Basic:
		if t.Kind() != types.Invalid && t.Kind() != types.UnsafePointer && t.Info()&types.IsUntyped == 0 {
			return t.Name()
		}
	case *types.Slice:
		if elem := g.spell(t.Elem()); elem != "" {
			return "[]" + elem
		}
	case *types.Pointer:
		if named, ok := t.Elem().(*types.Named); ok && g.isPlain(named) {
			return "*" + named.Obj().Name()
		}
	case *types.Named:
		if basic, ok := t.Underlying().(*types.Basic); ok && g.spell(basic) != "" && g.isPlain(t) {
			return t.Obj().Name()
		}
	}
	return ""
}

// isPlain reports whether t is declared at the top of the package, and is not generic.
func (g *goInfo) isPlain(t *types.Named) bool {
	return t.Obj().Parent() == g.pkg.Scope() && t.TypeParams() == nil
}
