//go:build cgo

package source

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
)

// A Function is a definition of a function or method. Closures are part of the
// function that holds them.
type Function struct {
	// Name is spelled as crash.NormalizeFunction would: "f", "ns::Box::get",
	// "ring.Buffer.Put". A Rust name lacks the crate and the file's own module,
	// which the file does not state; crash.SameFunction allows for that.
	Name string
	// Node is the definition. Where a macro in a C header kept the parser from
	// joining the header to its body, Node is Body.
	Node *Node
	Body *Node // the braces and what is in them; never nil
	// Start and End bound the header and body, even where Node does not.
	Start, End int
}

// Functions lists the definitions that have a body, in order. One nested in
// another, as Rust and C++ allow, follows it.
func (t *Tree) Functions() []Function {
	type scope struct {
		prefix     string
		end        int
		inFunction bool
	}
	scopes := []scope{{prefix: t.goPackage(), end: len(t.Source) + 1}}
	headers := headerReader{tree: t}
	var found []Function
	for n := range t.Root.Preorder() {
		for n.Start >= scopes[len(scopes)-1].end {
			scopes = scopes[:len(scopes)-1]
		}
		outer := scopes[len(scopes)-1]
		f := Function{Node: n, Body: n.Child("body"), Start: n.Start, End: n.End}
		switch n.Kind {
		case "namespace_definition", "class_specifier", "struct_specifier", "union_specifier",
			"mod_item", "trait_item", "impl_item":
			if name := scopeName(n); name != "" && f.Body != nil && t.Language != lang.C {
				scopes = append(scopes, scope{outer.prefix + name + "::", n.End, outer.inFunction})
			}
		case "function_declaration", "function_item":
			f.Name = n.Child("name").Text()
		case "method_declaration":
			f.Name = firstTypeName(n.Child("receiver")) + "." + n.Child("name").Text()
		case "function_definition":
			f.Name = declaredName(n.Child("declarator"))
			if f.Body != nil && !outer.inFunction && (f.Name == "" || headerHasError(n)) {
				if name, start := headers.before(f.Body.Start); name != "" {
					f.Name, f.Start = name, start
				}
			}
			if f.Body == nil { // a function-try-block
				f.Body = n.Children[len(n.Children)-1].Child("body")
			}
		case "compound_statement":
			if !outer.inFunction && n.Field != "body" {
				f.Body = n
				f.Name, f.Start = headers.before(n.Start)
			}
		}
		// After an #endif, "else if (x) {" can parse as a definition of "if".
		if f.Name == "" || f.Body == nil || IsKeyword(t.Language, f.Name) {
			continue
		}
		f.Name = outer.prefix + f.Name
		found = append(found, f)
		if t.Language == lang.Rust {
			outer.prefix = f.Name + "::"
		}
		scopes = append(scopes, scope{outer.prefix, n.End, true})
	}
	return found
}

func (t *Tree) goPackage() string {
	for _, n := range t.Root.Children {
		if named := n.NamedChildren(); n.Kind == "package_clause" && len(named) > 0 {
			return named[0].Text() + "."
		}
	}
	return ""
}

func scopeName(n *Node) string {
	if n.Kind != "impl_item" {
		return plainName(n.Child("name"))
	}
	if name := firstTypeName(n.Child("type")); name != "" {
		return name
	}
	return firstTypeName(n.Child("trait"))
}

func firstTypeName(n *Node) string {
	for d := range n.Preorder() {
		if d.Kind == "type_identifier" {
			return d.Text()
		}
	}
	return ""
}

func headerHasError(definition *Node) bool {
	return slices.ContainsFunc(definition.Children, func(c *Node) bool { return c.HasError && c.Field != "body" })
}

// declaredName returns the name in a C or C++ declarator, if it is a function's.
func declaredName(d *Node) string {
	for isFunction := false; d != nil; {
		if !strings.HasSuffix(d.Kind, "_declarator") {
			if name := plainName(d); isFunction || strings.Contains(name, "operator ") {
				return name
			}
			return ""
		}
		isFunction = isFunction || d.Kind == "function_declarator"
		inner := d.Child("declarator")
		if named := d.NamedChildren(); inner == nil && len(named) > 0 {
			inner = named[0]
		}
		d = inner
	}
	return ""
}

// plainName spells a qualified name without layout or template arguments.
func plainName(n *Node) string {
	var name strings.Builder
	n.Walk(func(d *Node) bool {
		if d.Kind == "template_argument_list" || d.Kind == "abstract_function_declarator" || d.IsComment() {
			return false
		}
		if len(d.Children) == 0 {
			text := d.Text()
			if strings.HasSuffix(name.String(), "operator") && text != "" && 'A' <= text[0] && !strings.ContainsAny(text, "[^|~") {
				name.WriteByte(' ')
			}
			name.WriteString(text)
		}
		return true
	})
	return name.String()
}
