package offstack

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

// declared returns what a node outside any function declares, if anything.
func declared(n *source.Node) (kind, []string) {
	switch n.Kind {
	case "struct_specifier", "union_specifier", "class_specifier", "enum_specifier":
		if n.Child("body") != nil {
			return typeName, namesIn(n, "name")
		}
	case "type_definition":
		return typeName, namesIn(n, "declarator")
	case "alias_declaration", "type_spec", "type_alias", "struct_item", "enum_item", "union_item", "type_item":
		return typeName, namesIn(n, "name")
	case "enumerator", "enum_variant":
		return constant, namesIn(n, "name")
	case "const_spec", "var_spec", "const_item", "static_item":
		return global, namesIn(n, "name")
	case "macro_definition":
		return macro, namesIn(n, "name")
	case "field_declaration", "declaration":
		names := append(namesIn(n, "declarator"), namesIn(n, "name")...)
		switch {
		case isPrototype(n) && n.Holds("optional_parameter_declaration"):
			return defaults, names
		case isPrototype(n):
			return inert, nil
		case n.Kind == "declaration", n.Children[0].Text() == "static":
			return global, names
		}
		return field, names
	case "package_clause", "import_declaration", "use_declaration", "extern_crate_declaration", "inner_attribute_item",
		"using_declaration", "method_elem", "function_signature_item", "access_specifier",
		"namespace_definition", "linkage_specification", "mod_item", "impl_item", "trait_item":
		return inert, nil
	case "const", "var", "type": // Go's keywords, which stand before the entities
		if !n.Named && strings.HasSuffix(n.Parent.Kind, "_declaration") && n.Parent.Parent.Parent == nil {
			return inert, nil
		}
	}
	return "", nil
}

// namesIn returns the names that the children in one field of n declare.
func namesIn(n *source.Node, fieldName string) []string {
	var names []string
	for _, c := range n.InField(fieldName) {
		for c != nil && len(c.Children) > 0 {
			inner := cmp.Or(c.Child("declarator"), c.Child("name"))
			if named := c.NamedChildren(); inner == nil && len(named) > 0 {
				inner = named[0]
			}
			c = inner
		}
		if name := c.Text(); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// isPrototype tells "int *f(void)" from the variable "int (*f)(void)".
func isPrototype(n *source.Node) bool {
	for d := range n.Child("declarator").Preorder() {
		if d.Kind == "function_declarator" {
			inner := d.Child("declarator")
			return inner != nil && !inner.Is("parenthesized_declarator") && !n.Child("declarator").Is("init_declarator")
		}
	}
	return false
}

// positions describes the values that constants take from their places in lists.
type positions map[*source.Node]string

func (known positions) of(n *source.Node) string {
	if _, ok := known[n]; ok || !n.Is("enumerator", "enum_variant", "const_spec") {
		return known[n]
	}
	value, steps, index := "", 0, 0
	for _, sibling := range n.Parent.Children {
		if sibling.Kind != n.Kind {
			continue
		}
		if v := sibling.Child("value"); v != nil {
			value, steps = strings.Join(strings.Fields(v.Text()), ""), 0
		}
		if n.Kind == "const_spec" && strings.Contains(value, "iota") {
			steps = index
		}
		known[sibling] = fmt.Sprint(value, "+", steps)
		steps, index = steps+1, index+1
	}
	return known[n]
}

// localNames lists the parameters and variables that a function declares.
func localNames(f *source.Node) []string {
	var names []string
	for n := range f.Preorder() {
		switch n.Kind {
		case "declaration", "parameter_declaration", "optional_parameter_declaration", "var_spec":
			if n.Children[0].Text() != "extern" && !n.HasError {
				names = slices.Concat(names, namesIn(n, "declarator"), namesIn(n, "name"))
			}
		case "short_var_declaration":
			for _, name := range n.Children[0].NamedChildren() {
				names = append(names, name.Text())
			}
		}
	}
	return names
}

// attributed returns where n starts, with its Rust attributes or C++ template parameters.
func attributed(n *source.Node) int {
	if n.Parent != nil && n.Parent.Kind == "template_declaration" {
		return n.Parent.Start
	}
	if list := attributes(n); len(list) > 0 {
		return list[0].Start
	}
	return n.Start
}

func attributes(n *source.Node) []*source.Node {
	if n.Parent == nil {
		return nil
	}
	siblings := n.Parent.Children
	end, _ := slices.BinarySearchFunc(siblings, n.Start, func(s *source.Node, at int) int { return s.Start - at })
	start := end
	for start > 0 && (siblings[start-1].Kind == "attribute_item" || siblings[start-1].IsComment()) {
		start--
	}
	return slices.DeleteFunc(slices.Clone(siblings[start:end]), (*source.Node).IsComment)
}

var testAttribute = regexp.MustCompile(`^#\[\s*(?:(?:\w+::)*(?:test|bench)\b|cfg\(\s*(?:all\(\s*)?test\b)`)

// inTest reports whether n is Rust code that only tests compile.
func inTest(n *source.Node) bool {
	marksTest := func(attribute *source.Node) bool { return testAttribute.MatchString(attribute.Text()) }
	for ; n != nil; n = n.Parent {
		if slices.ContainsFunc(attributes(n), marksTest) {
			return true
		}
	}
	return false
}
