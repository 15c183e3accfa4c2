package rusttarget

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

// A library is what the syntax of a project tells of its items. They are known by their bare names.
type library struct {
	functions map[string][]function
	types     map[string]bool   // true for one with a lifetime or a type parameter
	layout    map[string]string // the entries of a debugtext.Layout
}

// standardMethods declares the methods of standard traits that get data out of a library's value.
const standardMethods = `trait Standard {
	fn read(&mut self, buffer: &mut [u8]) -> Result<usize>;
	fn read_exact(&mut self, filled: &mut Filled) -> Result<()>;
	fn read_to_end(&mut self, all: &mut Vec<u8>) -> Result<usize>;
	fn read_to_string(&mut self, all: &mut String) -> Result<usize>;
	fn write_all(&self, data: &[u8]) -> Result<()>;
	fn to_string(&self) -> String;
}`

func (l *library) add(root *source.Node) {
	root.Walk(func(n *source.Node) bool {
		name := n.Child("name").Text()
		switch n.Kind {
		case "mod_item":
			return name != "tests" && name != "test"
		case "function_item", "function_signature_item":
			f := function{node: n}
			if owner := n.Parent.Parent; owner != nil && (owner.Kind == "impl_item" || owner.Kind == "trait_item") {
				f.owner = owner
			}
			if hasChild(n, "visibility_modifier") || f.ofTrait() {
				l.functions[name] = append(l.functions[name], f)
			}
			return false
		case "struct_item":
			l.addFields(name, n.Child("body"), isPublic(n), false)
			fallthrough
		case "trait_item", "union_item":
			l.types[name] = l.types[name] || n.Child("type_parameters") != nil
		case "type_item":
			l.types[name] = l.types[name] || strings.Contains(n.Child("type_parameters").Text(), "'")
		case "enum_item":
			// An enum's type parameters are mostly those of Result: they hold what the signature shows.
			l.types[name] = l.types[name] || strings.Contains(n.Child("type_parameters").Text(), "'")
			for _, variant := range n.Child("body").NamedChildren() {
				if body := variant.Child("body"); body != nil && body.Kind == "field_declaration_list" {
					l.addFields(variant.Child("name").Text(), body, true, true)
				}
			}
		}
		return true
	})
}

func hasChild(n *source.Node, kind string) bool {
	return n != nil && slices.ContainsFunc(n.Children, func(c *source.Node) bool { return c.Kind == kind })
}

func isPublic(item *source.Node) bool {
	return len(item.Children) > 0 && item.Children[0].Text() == "pub"
}

// addFields notes who may read each field. Of two types with one name, the private field counts.
func (l *library) addFields(typeName string, body *source.Node, public, ofVariant bool) {
	if public {
		l.layout[typeName] = ""
	}
	position, afterPub := 0, false
	for _, n := range body.NamedChildren() {
		name, declared := n.Child("name").Text(), n.Child("type")
		if n.Field == "type" {
			name, declared = strconv.Itoa(position), n
			position++
		} else {
			afterPub = n.Text() == "pub" || n.Kind == "field_declaration" && isPublic(n)
		}
		if declared == nil {
			continue
		}
		key := typeName + "." + name
		if public && (afterPub || ofVariant) {
			l.layout[key] += ""
		} else {
			spelling := strings.Join(strings.Fields(declared.Text()), "")
			l.layout[key] = fmt.Sprintf("#%04x", crc32.ChecksumIEEE([]byte(spelling))&0xffff)
		}
		afterPub = false
	}
}

func (l *library) layoutText() string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(l.layout)) {
		fmt.Fprintf(&text, " %s=%s", key, l.layout[key])
	}
	return text.String() + " "
}

// candidates returns the declarations that a call may mean. For Type::name, qualifier is the type.
func (l *library) candidates(name, qualifier string, isMethod bool, args int) []function {
	fits := slices.DeleteFunc(slices.Clone(l.functions[name]), func(f function) bool {
		return (f.receiver() != "") != isMethod || len(f.parameters()) != args
	})
	owned := slices.DeleteFunc(slices.Clone(fits), func(f function) bool { return f.ownerName() != qualifier })
	if len(owned) > 0 && !isMethod {
		return owned
	}
	return fits
}
