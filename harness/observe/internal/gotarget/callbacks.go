package gotarget

import (
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

// Any function of the target that the library could get hold of reports its arguments.
// The recorder keeps them only while a call of the library is in progress.

// serves matches the methods through which the library asks the target for something, as often as it likes.
var serves = regexp.MustCompile(`^(?:Read\w*|Unread\w+|Write(?:String|Byte|Rune|To|At)?|Seek|Peek|Flush|Close|` +
	`Len|Less|Swap|String|Error|Print\w*|Log\w*|(?:Debug|Info|Warn|Error)f)$`)

func (r *rewriter) rewriteDeclaration(file *ast.File, f *ast.FuncDecl) {
	switch {
	case f.Body == nil:
	case f.Recv == nil:
		if r.usedAsValue(file, f) {
			r.rewriteCallback(f.Name.Name, f.Type, f.Body)
		}
	case isWrite(f):
		typeName := lastName(f.Recv.List[0].Type)
		r.writers = append(r.writers, typeName)
		data := r.nameParameters(f.Type)[0]
		r.edits.Insert(r.offset(f.Body.Lbrace)+1, fmt.Sprintf("%sWrote(%q, %s);", r.prefix, typeName, data))
	case !serves.MatchString(f.Name.Name):
		r.rewriteCallback(f.Name.Name, f.Type, f.Body)
	}
}

func isWrite(f *ast.FuncDecl) bool {
	return f.Name.Name == "Write" && f.Type.Params.NumFields() == 1 &&
		types.ExprString(f.Type.Params.List[0].Type) == "[]byte"
}

// usedAsValue reports whether the file does more with f than call it.
func (r *rewriter) usedAsValue(file *ast.File, f *ast.FuncDecl) bool {
	uses := 0
	for node := range ast.Preorder(file) {
		switch n := node.(type) {
		case *ast.Ident:
			if n != f.Name && n.Name == f.Name.Name {
				uses++
			}
		case *ast.CallExpr:
			if lastName(n.Fun) == f.Name.Name {
				uses--
			}
		}
	}
	return uses > 0
}

func (r *rewriter) rewriteCallback(name string, signature *ast.FuncType, body *ast.BlockStmt) {
	isTest := slices.ContainsFunc(signature.Params.List, func(parameter *ast.Field) bool {
		return strings.HasPrefix(types.ExprString(parameter.Type), "*testing.")
	})
	if isTest {
		return
	}
	r.hasCallbacks = true
	args := strings.Join(r.nameParameters(signature), ", ")
	r.edits.Insert(r.offset(body.Lbrace)+1, fmt.Sprintf("%sCallback(%q, %s);", r.prefix, name, args))
}

// nameParameters gives a name to each parameter that has none, and returns all the names.
func (r *rewriter) nameParameters(signature *ast.FuncType) []string {
	var names []string
	fresh := func() string {
		names = append(names, fmt.Sprintf("%sparameter%d", r.prefix, len(names)))
		return names[len(names)-1]
	}
	for _, parameter := range signature.Params.List {
		if len(parameter.Names) == 0 {
			r.edits.Insert(r.offset(parameter.Pos()), fresh()+" ")
		}
		for _, name := range parameter.Names {
			if name.Name == "_" {
				r.edits.Replace(r.offset(name.Pos()), r.offset(name.End()), fresh())
			} else {
				names = append(names, name.Name)
			}
		}
	}
	return names
}
