// Package wrap makes the observed copy of a C or C++ fuzz target. It only puts macros around
// calls, so every token keeps its line. The macros' definitions go in a header, and each can be
// turned off if the compiler refuses it. csrc/target.h has what they expand to.
package wrap

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// Entry is the function that a fuzzing engine calls.
const Entry = "LLVMFuzzerTestOneInput"

// A File is one source file of a fuzz target.
type File struct {
	Path   string // from the root of the tree
	Source []byte
	tree   *source.Tree
}

// Parse reads a file.
func Parse(name string, l lang.Language, src []byte) (*File, error) {
	tree, err := source.Parse(l, bytes.TrimPrefix(src, []byte("\xef\xbb\xbf")))
	return &File{Path: name, Source: src, tree: tree}, err
}

// Defines reports whether the file defines the function.
func (f *File) Defines(function string) bool {
	for _, fn := range f.tree.Functions() {
		if fn.Name == function {
			return true
		}
	}
	return false
}

// Includes lists the files that this one includes with quotes, as if they lay beside it.
func (f *File) Includes() []string {
	var all []string
	for n := range f.tree.Root.Preorder() {
		if name, ok := quotedInclude(n); ok {
			all = append(all, path.Join(path.Dir(f.Path), name))
		}
	}
	return all
}

func quotedInclude(n *source.Node) (name string, ok bool) {
	if n.Kind != "string_literal" || n.Parent.Kind != "preproc_include" {
		return "", false
	}
	return strings.Trim(n.Text(), `"`), true
}

// Rewrite returns, by their paths below the folder home, the copy of each file at tree/PATH, and
// the header that it includes. Root is the tree's folder. Both are absolute.
func Rewrite(files []*File, root, home string) map[string][]byte {
	helpers := slices.DeleteFunc(slices.Clone(files), func(f *File) bool {
		return f.Defines(Entry) || f.Defines("main")
	})
	out := map[string][]byte{}
	for i, f := range files {
		together := files
		if !slices.Contains(helpers, f) { // one program's names say nothing of another's
			together = append(slices.Clone(helpers), f)
		}
		r := &rewriter{target: survey(together), file: f, number: i, root: root, variables: variablesOf(f.tree)}
		r.findOutlets()
		body := r.text(f.tree.Root)
		header := fmt.Sprintf("sites/%d.h", i)
		out[header] = fmt.Appendf(nil, headerFormat, i, path.Join(root, f.Path), home, r.macros.String())
		lead := f.tree.Source[:f.tree.Root.Start]
		out["tree/"+f.Path] = fmt.Appendf(nil, copyFormat, home+"/"+header, i, lead, body)
	}
	return out
}

const copyFormat = `#include %q
#line 1 PATCHBENCH_FILE_%d
%s%s
`

const includeFormat = `#if __has_include("%[2]s")
#define %[1]s "%[2]s"
#else
#define %[1]s "%[3]s"
#endif
`

const headerFormat = `#pragma GCC system_header
#ifndef PATCHBENCH_FILE_%[1]d
#define PATCHBENCH_FILE_%[1]d %[2]q
#endif
#define PATCHBENCH_TABLE "%[3]s/types"
#include "%[3]s/target.h"
%[4]s`

// A target is what the files of one program define.
type target struct {
	paths     map[string]bool
	own       map[string]bool // its functions, classes and macros
	callbacks map[*source.Node]callback
}

func survey(files []*File) *target {
	t := &target{paths: map[string]bool{}, own: map[string]bool{}, callbacks: map[*source.Node]callback{}}
	mentioned := map[string]bool{} // other than by a call or a declaration
	for _, f := range files {
		t.paths[f.Path] = true
		for n := range f.tree.Root.Preorder() {
			switch {
			case n.Kind == "function_definition" && isFallback(n):
			case n.Kind == "function_definition":
				t.own[declaredName(n.Child("declarator"))] = true
			case n.Kind == "preproc_function_def" || n.Kind == "class_specifier" && n.Child("body") != nil:
				t.own[n.Child("name").Text()] = true
			case n.Kind == "identifier" && n.Field != "function" && n.Field != "declarator":
				mentioned[n.Text()] = true
			}
		}
	}
	for _, f := range files {
		for n := range f.tree.Root.Preorder() {
			if c, ok := asCallback(n, mentioned); ok {
				t.callbacks[n.Child("body")] = c
			}
		}
	}
	return t
}

type rewriter struct {
	*target
	file      *File
	number    int
	root      string
	variables variables
	macros    strings.Builder
	sites     int
}

// text returns a node's source with the macros in it.
func (r *rewriter) text(n *source.Node) string {
	if name, ok := quotedInclude(n); ok {
		return r.include(name)
	}
	if isLeftAlone(n) {
		return n.Text()
	}
	if r.isNullDevice(n) {
		return r.define(n, macro{"", "PATCHBENCH_NULL", "PATCHBENCH_NULL", n.Text()})
	}
	var b strings.Builder
	at := n.Start
	for i, child := range n.Children {
		b.Write(r.file.tree.Source[at:child.Start])
		b.WriteString(r.text(child))
		if i == 0 && n.Kind == "compound_statement" {
			b.WriteString(r.opening(n))
		}
		at = child.End
	}
	b.Write(r.file.tree.Source[at:n.End])
	b.WriteString(r.missingName(n))
	return r.watch(n, b.String())
}

// isLeftAlone reports whether a node holds only what is not run, or must stay constant.
func isLeftAlone(n *source.Node) bool {
	switch n.Kind {
	case "sizeof_expression", "alignof_expression", "decltype", "static_assert_declaration", "template_argument_list",
		"noexcept", "attribute_specifier", "enumerator_list", "requires_clause", "gnu_asm_expression":
		return true
	case "function_definition", "declaration":
		// What a target does once, at start-up, says nothing of an input.
		return declaredName(n.Child("declarator")) == "LLVMFuzzerInitialize" || hasSpecifier(n, "constexpr")
	}
	return n.Parent != nil && strings.HasPrefix(n.Parent.Kind, "preproc_") && n.Field == "condition"
}

// include finds a header beside the original, as the compiler would have, unless it has a copy too.
func (r *rewriter) include(name string) string {
	beside := path.Join(path.Dir(r.file.Path), name)
	if r.paths[beside] || path.IsAbs(name) {
		return `"` + name + `"`
	}
	r.sites++
	id := fmt.Sprintf("PATCHBENCH_INCLUDE_%d_%d", r.number, r.sites)
	full := r.root + "/" + path.Dir(r.file.Path) + "/" + name
	fmt.Fprintf(&r.macros, includeFormat, id, full, name)
	return " " + id
}

// isNullDevice reports whether n is "/dev/null", as a place for the library's output.
func (r *rewriter) isNullDevice(n *source.Node) bool {
	if n.Kind != "string_literal" || n.Text() != `"/dev/null"` || enclosing(n, "compound_statement") == nil {
		return false
	}
	function := enclosing(n, "function_definition").Text()
	return !strings.Contains(n.Parent.Text(), "stderr") && !strings.Contains(function, "dup2")
}

// A macro is one definition of a site: its suffix, and its body in C, in C++ and when turned off.
type macro struct{ suffix, c, cpp, off string }

// define adds the macros of the site at n, and returns the name that they start with.
func (r *rewriter) define(n *source.Node, macros ...macro) string {
	r.sites++
	id := fmt.Sprintf("PATCHBENCH_%d_%d", r.number, r.sites)
	section := func(condition string, body func(macro) string) {
		r.macros.WriteString(condition + "\n")
		for _, m := range macros {
			local := strings.ReplaceAll(body(m), "patchbench_call", strings.ToLower(id))
			fmt.Fprintf(&r.macros, "#define %s%s %s\n", id, m.suffix, local)
		}
	}
	off := "#if defined " + id + "_OFF"
	for _, line := range []int{n.Line(), n.EndLine()} {
		off += fmt.Sprintf(" || defined PATCHBENCH_%d_LINE_%d_OFF", r.number, line)
	}
	section(off, func(m macro) string { return m.off })
	section("#elif defined __cplusplus", func(m macro) string { return m.cpp })
	section("#else", func(m macro) string { return m.c })
	r.macros.WriteString("#endif\n")
	return id
}

// oneLine returns code without its comments and line breaks. It fails if the code holds a directive.
func (r *rewriter) oneLine(code string) (line string, ok bool) {
	tokens, directives, _ := source.Lex(r.file.tree.Language, []byte(code))
	line = strings.Join(tokens.Texts(), " ")
	return line, len(directives) == 0 && !strings.Contains(line, "\n")
}

func (r *rewriter) site(name string, n *source.Node) string {
	return fmt.Sprintf("%q", fmt.Sprintf("%s at %s:%d", name, path.Base(r.file.Path), n.Line()))
}

// enclosing returns the nearest ancestor of one of the kinds, or nil.
func enclosing(n *source.Node, kinds ...string) *source.Node {
	for n = n.Parent; n != nil; n = n.Parent {
		if isOneOf(n, kinds...) {
			return n
		}
	}
	return nil
}

// isFallback reports whether a function is defined only for the builds in which the library lacks it:
// it is not static, and lies in an #if that has no #else and does not hold the target itself.
func isFallback(definition *source.Node) bool {
	conditional := definition.Parent
	return isOneOf(conditional, "preproc_if", "preproc_ifdef") && conditional.Child("alternative") == nil &&
		conditional.Parent.Kind == "translation_unit" && !hasSpecifier(definition, "static") &&
		!hasSpecifier(conditional, "#ifndef") && !holdsEntry.MatchString(conditional.Text())
}

var holdsEntry = regexp.MustCompile(`\b(?:` + Entry + `|main)\s*\(`)
