package rusttarget

import (
	"fmt"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

// rewriteFunction says whether the function's body may be rewritten too.
func (r *rewriter) rewriteFunction(f *source.Node) bool {
	for _, n := range f.Children {
		if n.Kind == "function_modifiers" && strings.Contains(n.Text(), "const") {
			return false
		}
	}
	name := f.Child("name").Text()
	if name == "main" && f.Parent.Parent == nil {
		r.prepend(f.Child("body"), enterFirst)
	} else if trait := f.Parent.Parent.Child("trait"); trait != nil && r.isImported(trait) {
		r.rewriteCallback(name, f)
	}
	return true
}

// prepend puts statements before the body of a function or closure.
func (r *rewriter) prepend(body *source.Node, statements string) {
	switch {
	case body == nil:
	case body.Kind == "block":
		r.edits.Insert(body.Start+1, statements)
	default:
		r.wrap(body, "{ "+statements, " }")
	}
}

// rewriteCallback has a closure, or a method of one of the library's traits, report its arguments.
func (r *rewriter) rewriteCallback(name string, f *source.Node) {
	r.hasCallbacks = true
	report := fmt.Sprintf("crate::patchbench_callback!(%q", name)
	for _, parameter := range f.Child("parameters").Children {
		pattern := parameter
		if parameter.Kind == "parameter" {
			pattern = parameter.Child("pattern")
		}
		pattern.Walk(func(n *source.Node) bool {
			switch {
			case n.Kind == "_" && n == pattern:
				fresh := fmt.Sprintf("patchbench_parameter%d", n.Start)
				r.edits.Replace(n.Start, n.End, fresh)
				report += ", " + fresh
			case n.Kind == "identifier" && !isCapitalized(n.Text()):
				report += ", " + r.written(n)
			}
			return n.Kind != "scoped_identifier"
		})
	}
	r.prepend(f.Child("body"), report+"); ")
}
