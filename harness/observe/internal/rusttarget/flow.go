package rusttarget

import (
	"regexp"
	"unicode"

	"github.com/patchbench/patchbench/internal/rewrite"
	"github.com/patchbench/patchbench/internal/source"
)

// A rewriter rewrites one file.
type rewriter struct {
	*library
	file      string
	src       []byte          // as it is written; the syntax tree is of a copy
	imported  map[string]bool // the library's crates, and what the file uses of them
	held      map[string]bool // variables that may hold a value from the library
	keepSinks bool

	edits        rewrite.Edits
	calls        int
	hasCallbacks bool
}

// A sink cannot be replaced if the file names its type, and should not be if it gets private fields or an error.
var needsPlainSink = regexp.MustCompile(`\bSink\b|\bwrite(?:ln)?!\([^;]*(?::#?\?|\b(?:e|err|error)\b)`)

func newRewriter(lib *library, file string, crates []string, root *source.Node) *rewriter {
	r := &rewriter{library: lib, file: file, imported: map[string]bool{}, held: map[string]bool{}}
	r.keepSinks = needsPlainSink.MatchString(root.Text())
	for _, name := range crates {
		r.imported[name] = true
	}
	for known := -1; known < len(r.imported)+len(r.held); {
		known = len(r.imported) + len(r.held)
		for n := range root.Preorder() {
			r.follow(n)
		}
	}
	return r
}

func (r *rewriter) follow(n *source.Node) {
	switch n.Kind {
	case "mod_item":
		if n.Child("body") == nil {
			r.imported[n.Child("name").Text()] = true
		}
	case "extern_crate_declaration":
		if alias := n.Child("alias"); alias != nil && r.imported[n.Child("name").Text()] {
			r.imported[alias.Text()] = true
		}
	case "use_declaration":
		if r.isImported(n.Child("argument")) {
			r.importAll(n)
		}
	case "let_declaration", "let_condition", "for_expression", "parameter":
		if r.fromLibrary(n.Child("value")) || r.fromLibrary(n.Child("type")) {
			r.hold(n.Child("pattern"))
		}
	case "assignment_expression":
		if r.fromLibrary(n.Child("right")) {
			r.hold(n.Child("left"))
		}
	case "match_arm":
		if r.fromLibrary(n.Parent.Parent.Child("value")) {
			r.hold(n.Child("pattern"))
		}
	case "closure_expression":
		callee := n.Parent.Parent.Child("function")
		if r.fromLibrary(callee) && !takesError.MatchString(callee.Child("field").Text()) {
			r.hold(n.Child("parameters"))
		}
	}
}

var takesError = regexp.MustCompile(`_err$|or_else$`)

func (r *rewriter) importAll(use *source.Node) {
	for n := range use.Preorder() {
		if n.Kind == "identifier" {
			r.imported[n.Text()] = true
		}
		if n.Kind != "use_wildcard" {
			continue
		}
		for name, declarations := range r.functions {
			for _, f := range declarations {
				if f.owner == nil {
					r.imported[name] = true
				}
			}
		}
		for name := range r.types {
			r.imported[name] = true
		}
	}
}

// isImported reports whether a path starts in the library.
func (r *rewriter) isImported(path *source.Node) bool {
	for _, name := range word.FindAllString(path.Text(), 2) {
		if name != "crate" && name != "self" {
			return r.imported[name]
		}
	}
	return false
}

// hold notes the variables of a pattern, but for errors, which may be worded in any way.
func (r *rewriter) hold(pattern *source.Node) {
	pattern.Walk(func(n *source.Node) bool {
		if n.Kind == "identifier" && !isCapitalized(n.Text()) || n.Kind == "shorthand_field_identifier" {
			r.held[n.Text()] = true
		}
		return n.Child("type").Text() != "Err" && n.Kind != "scoped_identifier" && n.Field != "condition"
	})
}

func isCapitalized(name string) bool { return name != "" && unicode.IsUpper(rune(name[0])) }

// fromLibrary reports whether an expression's value, or a type, may come from the library.
func (r *rewriter) fromLibrary(e *source.Node) bool {
	for n := range e.Preorder() {
		isName := n.Kind == "identifier" || n.Kind == "type_identifier"
		if isName && n.Field != "name" && (r.held[n.Text()] || r.imported[n.Text()] && n.Text() != "Result") {
			return true
		}
	}
	return false
}
