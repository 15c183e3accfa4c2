package gotarget

import (
	"go/ast"
	"go/types"
	"slices"
)

// A value from the library often has a standard type, such as io.Reader, which we cannot see.
// So we follow which variables may hold one.

// followValues fills r.held.
func (r *rewriter) followValues(files []*ast.File) {
	for known := -1; known < len(r.held); {
		known = len(r.held)
		for _, file := range files {
			for node := range ast.Preorder(file) {
				r.follow(node)
			}
		}
	}
}

func (r *rewriter) follow(node ast.Node) {
	switch n := node.(type) {
	case *ast.AssignStmt:
		r.assign(n.Lhs, n.Rhs)
	case *ast.RangeStmt:
		r.assign([]ast.Expr{n.Key, n.Value}, []ast.Expr{n.X})
	case *ast.ValueSpec:
		for _, name := range n.Names {
			r.assign([]ast.Expr{name}, n.Values)
		}
	case *ast.CallExpr:
		f, isFunc := r.object(n.Fun).(*types.Func)
		for i, arg := range n.Args {
			if isFunc && !r.inLibrary(f.Pos()) && i < f.Signature().Params().Len() && r.fromLibrary(arg) {
				r.held[f.Signature().Params().At(i)] = true
			}
		}
	}
}

func (r *rewriter) assign(to, from []ast.Expr) {
	for i, target := range to {
		sources := from
		if len(from) == len(to) {
			sources = from[i : i+1]
		}
		name, isName := target.(*ast.Ident)
		if isName && r.info.ObjectOf(name) != nil && slices.ContainsFunc(sources, r.fromLibrary) {
			r.held[r.info.ObjectOf(name)] = true
		}
	}
}

// fromLibrary reports whether the value of e may come from the library.
func (r *rewriter) fromLibrary(e ast.Expr) bool {
	for node := range ast.Preorder(e) {
		name, isName := node.(*ast.Ident)
		if !isName || r.info.Uses[name] == nil {
			continue
		}
		used := r.info.Uses[name]
		_, isConstant := used.(*types.Const)
		if r.held[used] || !isConstant && r.inLibrary(used.Pos()) || r.hasLibraryType(used) {
			return true
		}
	}
	return false
}

func (r *rewriter) hasLibraryType(o types.Object) bool {
	t := o.Type()
	if pointer, isPointer := t.(*types.Pointer); isPointer {
		t = pointer.Elem()
	}
	named, isNamed := t.(*types.Named)
	return isNamed && r.inLibrary(named.Obj().Pos())
}

// object returns what a name, or a selector with or without type arguments, stands for. It is nil if we cannot tell.
func (r *rewriter) object(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return r.info.Uses[e]
	case *ast.SelectorExpr:
		return r.info.Uses[e.Sel]
	case *ast.IndexExpr:
		return r.object(e.X)
	case *ast.IndexListExpr:
		return r.object(e.X)
	}
	return nil
}

// qualified returns "io.Copy" and the like for a name from another package, and otherwise "".
func (r *rewriter) qualified(e ast.Expr) string {
	if selector, ok := e.(*ast.SelectorExpr); ok {
		if imported, ok := r.object(selector.X).(*types.PkgName); ok {
			return imported.Imported().Path() + "." + selector.Sel.Name
		}
	}
	return ""
}
