package gotarget

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"strings"

	"github.com/patchbench/patchbench/internal/rewrite"
)

// A rewriter rewrites one unit.
type rewriter struct {
	*project
	prefix string // of the recorder's names
	info   *types.Info
	held   map[types.Object]bool // variables that may hold a value from the library

	edits        *rewrite.Edits // of the current file
	calls        int
	added        []string // declarations that go with the recorder
	writers      []string // the target's types with a Write method
	hasCallbacks bool
	concurrent   bool
	serves       bool // it has a main, which begins as a fork server
}

// rewriteUnit returns nothing for a unit that does not call the library.
func (p *project) rewriteUnit(u unit, number int) map[string][]byte {
	r := &rewriter{project: p, prefix: fmt.Sprintf("patchbench_%d_", number), held: map[types.Object]bool{}}
	r.info = &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{},
		Defs:  map[*ast.Ident]types.Object{},
		Uses:  map[*ast.Ident]types.Object{},
	}
	files := p.packageFiles(path.Dir(u[0]), p.parse(u[0]).Name.Name, u)
	p.check(path.Dir(u[0]), files, r.info)
	files = files[:len(u)]
	r.followValues(files)

	edits := make([]rewrite.Edits, len(files))
	for i, file := range files {
		r.edits = &edits[i]
		ast.PreorderStack(file, nil, func(node ast.Node, stack []ast.Node) bool {
			r.rewriteNode(file, node, stack)
			return true
		})
	}
	if r.calls == 0 {
		return nil
	}
	imports, recorder := r.recorder()
	edits[0].Insert(r.offset(files[0].Name.End()), imports)
	rewritten := map[string][]byte{}
	for i, name := range u {
		r.edits = &edits[i]
		r.allowGenerics(name, files[i])
		rewritten[name] = edits[i].Apply(p.Files[name])
	}
	rewritten[u[0]] = append(rewritten[u[0]], recorder...)
	return rewritten
}

func (r *rewriter) offset(pos token.Pos) int { return r.positions.File(pos).Offset(pos) }

func (r *rewriter) place(pos token.Pos) string {
	at := r.positions.PositionFor(pos, false)
	return fmt.Sprintf("%s:%d", path.Base(at.Filename), at.Line)
}

func (r *rewriter) wrap(node ast.Node, before, after string) {
	r.edits.Wrap(r.offset(node.Pos()), r.offset(node.End()), r.prefix+before, after)
}

func (r *rewriter) rewriteNode(file *ast.File, node ast.Node, stack []ast.Node) {
	switch n := node.(type) {
	case *ast.FuncDecl:
		if isEntry(file, n) {
			if n.Name.Name == "main" { // a fuzz function is called with its input already read
				r.serves = true
				r.edits.Insert(r.offset(n.Body.Lbrace)+1, r.prefix+serverPrefix+"Serve(1);")
			}
			r.edits.Insert(r.offset(n.Body.Lbrace)+1, "defer "+r.prefix+"Enter()();")
		} else {
			r.rewriteDeclaration(file, n)
		}
	case *ast.FuncLit:
		if call, inCall := stack[len(stack)-1].(*ast.CallExpr); !inCall || call.Fun != n {
			r.rewriteCallback(fmt.Sprintf("func%d", r.positions.PositionFor(n.Pos(), false).Line), n.Type, n.Body)
		}
	case *ast.GoStmt:
		r.concurrent = true
	case *ast.CallExpr:
		switch stack[len(stack)-1].(type) {
		case *ast.DeferStmt, *ast.GoStmt: // recover works only in the very function that is deferred
		default:
			r.rewriteCall(n)
		}
	case *ast.SelectorExpr:
		if isDiscard(r.qualified(n)) && r.mayCarryOutput(stack[len(stack)-1]) {
			r.wrap(n, fmt.Sprintf("Writer(%q, ", "io.Discard at "+r.place(n.Pos())), ")")
		}
	}
}

func isDiscard(name string) bool { return name == "io.Discard" || name == "io/ioutil.Discard" }

// mayCarryOutput rules out the uses of io.Discard in comparisons, and for logs and errors.
func (r *rewriter) mayCarryOutput(parent ast.Node) bool {
	if call, isCall := parent.(*ast.CallExpr); isCall {
		return !logs.MatchString(r.qualified(call.Fun) + " " + lastName(call.Fun))
	}
	_, isComparison := parent.(*ast.BinaryExpr)
	return !isComparison
}

var (
	logs  = regexp.MustCompile(`^(?:fmt|log|log/slog)\.| (?:SetOutput|\w*Logger|\w*Log(?:Output|Writer)?)$`)
	exits = regexp.MustCompile(`^(?:os\.Exit|log\.Fatal\w*)$`)
	// These standard functions get data out of a value that they are given.
	draws = regexp.MustCompile(`^(?:io|io/ioutil)\.(?:ReadAll|ReadFull|ReadAtLeast|Copy|CopyN)$|` +
		`^encoding/\w+\.(?:Marshal|MarshalIndent|Unmarshal)$|^image(?:/\w+)?\.(?:Decode|DecodeConfig|Encode)$`)
)

func (r *rewriter) rewriteCall(call *ast.CallExpr) {
	switch name := r.qualified(call.Fun); {
	case exits.MatchString(name):
		r.wrap(call.Fun, "Exit(", ")")
		return
	case name == "bufio.NewWriter" || name == "bufio.NewWriterSize":
		if len(call.Args) > 0 && !isDiscard(r.qualified(call.Args[0])) && isName(call.Args[0]) {
			r.wrap(call.Args[0], fmt.Sprintf("Writer(%q, ", "bufio.Writer at "+r.place(call.Pos())), ")")
		}
		return
	case !r.callsLibrary(call):
		return
	}
	r.calls++
	site := fmt.Sprintf("%q, %q", lastName(call.Fun), r.place(call.Lparen))
	if f, ok := r.object(call.Fun).(*types.Func); ok && f.Signature().TypeParams().Len() > 0 {
		r.recordResults(call, site, f.Signature().Results().Len())
		return
	}
	r.wrap(call.Fun, "Call("+site+", ", ", "+r.receiver(call.Fun)+")")
}

// isName reports whether e is x or &x.
func isName(e ast.Expr) bool {
	if unary, ok := e.(*ast.UnaryExpr); ok {
		e = unary.X
	}
	_, ok := e.(*ast.Ident)
	return ok
}

func (r *rewriter) callsLibrary(call *ast.CallExpr) bool {
	selector, isSelector := call.Fun.(*ast.SelectorExpr)
	if isSelector && (selector.Sel.Name == "Error" || isError(r.info.TypeOf(selector.X))) {
		return false // an error may be worded in any way
	}
	switch called := r.object(call.Fun).(type) {
	case *types.Func:
		return r.inLibrary(called.Pos()) || isSelector && !called.Pos().IsValid() && r.fromLibrary(selector.X)
	case *types.Var:
		return r.inLibrary(called.Pos()) || r.held[called]
	case nil:
		if name := r.qualified(call.Fun); name != "" {
			// The library may have registered a format of images.
			return draws.MatchString(name) && (r.fromLibrary(call) || strings.HasPrefix(name, "image.Decode"))
		}
		return isSelector && r.fromLibrary(selector.X)
	}
	return false
}

func isError(t types.Type) bool {
	if t == nil {
		return false
	}
	method, _, _ := types.LookupFieldOrMethod(t, true, nil, "Error")
	f, isFunc := method.(*types.Func)
	return isFunc && f.Signature().Params().Len() == 0 && f.Signature().Results().Len() == 1 &&
		f.Signature().Results().At(0).Type() == types.Typ[types.String]
}

func lastName(e ast.Expr) string {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.StarExpr:
		return lastName(e.X)
	case *ast.IndexExpr:
		return lastName(e.X)
	case *ast.IndexListExpr:
		return lastName(e.X)
	}
	return "func"
}

// receiver returns an expression for the address of the variable whose method is called, or "nil".
func (r *rewriter) receiver(method ast.Expr) string {
	if selector, ok := method.(*ast.SelectorExpr); ok {
		name, isName := selector.X.(*ast.Ident)
		variable, isVariable := r.object(selector.X).(*types.Var)
		if isName && isVariable && r.hasLibraryType(variable) {
			return "&" + name.Name
		}
	}
	return "nil"
}

// recordResults passes the results of a generic function through a function that is written for this call.
func (r *rewriter) recordResults(call *ast.CallExpr, site string, results int) {
	if results == 0 {
		return
	}
	each := func(format string) string {
		parts := make([]string, results)
		for i := range parts {
			parts[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(parts, ", ")
	}
	name := fmt.Sprintf("results%d", r.calls)
	r.added = append(r.added, fmt.Sprintf("func %s%s[%s any](%s) (%[3]s) { %[1]sResults(%[5]s, %[6]s); return %[7]s }",
		r.prefix, name, each("T%d"), each("v%d T%[1]d"), site, each("&v%d"), each("v%d")))
	r.wrap(call, name+"(", ")")
}
