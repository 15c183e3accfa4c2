package goinject

import (
	"bytes"
	_ "embed"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"hash/crc32"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/rewrite"
)

//go:embed trace.go.txt
var tracer string

const tracePrefix = "patchbench_trace"

// A file is a source of the library, with the calls of the tracer that it is to get.
type file struct {
	name    string
	text    []byte
	nameEnd int // of the package's name
	edits   rewrite.Edits
}

// Trace returns the new text of the library's files, in which each block begins with a call of
// the tracer. Go's own coverage only counts, and directed fuzzing needs the order of branches.
// Fuzz targets and files that are already traced stay as they are.
func Trace(tree rewrite.Tree) map[string][]byte {
	packages := map[string][]*file{}
	for _, name := range tree.Names(".go") {
		if tree.Trusted(name) {
			continue
		}
		syntax, err := parser.ParseFile(token.NewFileSet(), name, tree.Files[name], parser.SkipObjectResolution)
		if err != nil || syntax.Name.Name == "main" && slices.ContainsFunc(syntax.Decls, isMain) {
			continue
		}
		key := path.Join(path.Dir(name), syntax.Name.Name)
		packages[key] = append(packages[key], newFile(name, tree.Files[name], syntax))
	}
	traced := map[string][]byte{}
	for _, files := range packages {
		if !slices.ContainsFunc(files, (*file).hasTracer) {
			at := slices.IndexFunc(files, (*file).isAlwaysBuilt)
			if at < 0 {
				continue
			}
			host, code := files[at], addition(tracer, tracePrefix)
			host.edits.Insert(host.nameEnd, code.Imports)
			host.edits.Insert(len(host.text), "\n"+code.Declarations)
		}
		for _, f := range files {
			if text := f.edits.Apply(f.text); len(text) > len(f.text) {
				traced[f.name] = text
			}
		}
	}
	return traced
}

func isMain(d ast.Decl) bool {
	f, ok := d.(*ast.FuncDecl)
	return ok && f.Recv == nil && f.Name.Name == "main"
}

func newFile(name string, text []byte, syntax *ast.File) *file {
	offset := func(pos token.Pos) int { return int(pos - syntax.FileStart) }
	f := &file{name: name, text: text, nameEnd: offset(syntax.Name.End())}
	if bytes.Contains(text, []byte(tracePrefix)) {
		return f
	}
	markAfter := func(pos token.Pos) {
		block := crc32.ChecksumIEEE(fmt.Append(nil, name, offset(pos)))
		f.edits.Insert(offset(pos)+1, fmt.Sprintf("%sBlock(%d);", tracePrefix, block))
	}
	ast.PreorderStack(syntax, nil, func(node ast.Node, stack []ast.Node) bool {
		switch n := node.(type) {
		case *ast.CaseClause:
			markAfter(n.Colon)
		case *ast.CommClause:
			markAfter(n.Colon)
		case *ast.BlockStmt:
			switch stack[len(stack)-1].(type) {
			case *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
			default:
				markAfter(n.Lbrace)
			}
		}
		return true
	})
	return f
}

func (f *file) hasTracer() bool { return bytes.Contains(f.text, []byte("func "+tracePrefix)) }

var conditional = regexp.MustCompile(`(?m)^//(?:go:build| \+build) |^import "C"`)

// isAlwaysBuilt reports whether the file has no build constraint, in its text or its name.
func (f *file) isAlwaysBuilt() bool {
	nowhere := build.Context{OpenFile: func(string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader("package p")), nil
	}}
	matches, _ := nowhere.MatchFile("", path.Base(f.name)) // reading from memory cannot fail
	return matches && !conditional.Match(f.text)
}
