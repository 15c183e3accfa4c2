package layout

import (
	"debug/dwarf"
	"regexp"
	"strings"
)

// The containers of libstdc++ and libc++ are read by their layouts, which each library's ABI fixes.

var standardName = regexp.MustCompile(`^std::(?:(__cxx11|__\w+)::)?(\w+)(<char[,>])?`)

// standardType splits "std::__1::vector<int>" into its template and its library.
func (t *table) standardType(e *entry) (template string, isLLVM, ofChar bool) {
	m := standardName.FindStringSubmatch(t.qualified[e.Offset])
	if m == nil {
		return "", false, false
	}
	return m[2], m[1] != "" && m[1] != "__cxx11", m[3] != ""
}

func (t *table) isStandard(e *entry) bool {
	name := t.qualified[e.Offset]
	return strings.HasPrefix(name, "std::") || name == "FuzzedDataProvider"
}

// isSmartPointer reports whether a type starts with the pointer that it owns.
func (t *table) isSmartPointer(e *entry) bool {
	template, _, _ := t.standardType(e)
	return template == "shared_ptr" || template == "unique_ptr" && t.sizeOf(e) == 8
}

// parameter returns a template's nth type argument.
func (t *table) parameter(r resolved, n int) resolved {
	if all := r.childrenOf(dwarf.TagTemplateTypeParameter); n < len(all) {
		return t.typeOf(all[n])
	}
	return resolved{}
}

func (t *table) standardFields(r resolved, at place) []field {
	template, isLLVM, ofChar := t.standardType(r.entry)
	first := t.parameter(r, 0)
	either := func(gnu, llvm uint32) uint32 { return map[bool]uint32{false: gnu, true: llvm}[isLLVM] }
	switch template {
	case "basic_string":
		if ofChar && isLLVM {
			return []field{t.leaf(at, shortString, 24)}
		} else if ofChar && strings.Contains(t.qualified[r.Offset], "__cxx11") {
			return t.span(at, 0, 0, 8, counted)
		}
	case "basic_string_view":
		return t.span(at, t.typeID(first), either(8, 0), either(0, 8), counted)
	case "basic_ostringstream", "basic_stringstream":
		buffer := map[string]uint32{"basic_ostringstream": 8, "basic_stringstream": 24}[template] + either(32, 40)
		return t.span(at, t.charType(), buffer, buffer+8, bounded)
	case "vector":
		if first.entry != nil && first.name() != "bool" {
			return t.span(at, t.typeID(first), 0, 8, bounded)
		}
	case "array":
		if members := r.childrenOf(dwarf.TagMember); len(members) == 1 {
			return t.fieldsOf(t.typeOf(members[0]), at.moved(0))
		}
	case "pair":
		return t.structFields(r, at)
	case "unique_ptr", "shared_ptr":
		if t.isSmartPointer(r.entry) && !first.is(dwarf.TagArrayType) {
			return t.pointerField(first, at)
		}
	case "optional":
		return t.optionalFields(first, at)
	case "map", "multimap", "set", "multiset":
		return t.nodes(r, at, nodeLayout{
			first: either(16, 8), count: either(40, 16),
			links: []uint32{either(16, 0), either(24, 8)}, end: either(32, 25),
		})
	case "unordered_map", "unordered_set":
		return t.nodes(r, at, nodeLayout{first: 16, count: 24, links: []uint32{0}, end: either(8, 16)})
	case "list":
		at.Flags |= ring
		return t.nodes(r, at, nodeLayout{count: 16, links: []uint32{0}, end: 16})
	}
	return nil
}

// charType returns a type for the characters of a string, whose class may be only declared.
func (t *table) charType() uint32 {
	if t.typeIDs[nil] == 0 {
		t.typeIDs[nil] = t.newType(tableType{Flags: scalar | byteLike | text, Size: 1}, func() []field {
			return []field{{Kind: signed, Size: 1}}
		})
	}
	return t.typeIDs[nil]
}

// span describes elements that lie side by side. Element 0 stands for char.
func (t *table) span(at place, element, start, length, how uint32) []field {
	f := t.leaf(at.moved(start), pointer, 8)
	if f.Target = element; element == 0 {
		f.Target = t.charType()
	}
	f.LengthOffset, f.LengthSize = at.Offset+length, 8
	f.Flags |= how | container
	return []field{f}
}

func (t *table) optionalFields(value resolved, at place) []field {
	if at.TagSize != 0 || t.sizeOf(value.entry) == 0 {
		return nil
	}
	flag := at.moved(t.sizeOf(value.entry))
	flag.path += " (has value)"
	if at.path == "" {
		flag.Flags |= goodIfSet
	}
	at.TagOffset, at.TagSize, at.Tag = flag.Offset, 1, 1
	at.path += ".value"
	return append([]field{t.leaf(flag, boolean, 1)}, t.fieldsOf(value, at.moved(0))...)
}

// A nodeLayout holds the offsets of a container that is made of nodes.
type nodeLayout struct {
	first, count uint32   // in the container: the pointer to a node, and the number of elements
	links        []uint32 // in a node
	end          uint32   // of a node's own fields, which the element follows
}

func (t *table) nodes(r resolved, at place, node nodeLayout) []field {
	template, _, _ := t.standardType(r.entry)
	parts := map[string]resolved{"": t.parameter(r, 0)}
	order := []string{""}
	if strings.HasSuffix(template, "map") {
		parts, order = map[string]resolved{".key": parts[""], ".value": t.parameter(r, 1)}, []string{".key", ".value"}
	}
	offsets, end := map[string]uint32{}, node.end
	for _, name := range order {
		end = roundUp(end, t.alignment(parts[name].entry, 0))
	}
	for _, name := range order {
		if t.sizeOf(parts[name].entry) == 0 {
			return nil
		}
		offsets[name] = roundUp(end, t.alignment(parts[name].entry, 0))
		end = offsets[name] + t.sizeOf(parts[name].entry)
	}
	id := uint32(len(t.types))
	t.newType(tableType{Size: end, Family: t.family("node of " + t.qualified[r.Offset])}, func() (fields []field) {
		for _, offset := range node.links {
			fields = append(fields, field{Kind: pointer, Flags: link, Offset: offset, Size: 8, Target: id})
		}
		for _, name := range order {
			fields = append(fields, t.fieldsOf(parts[name], place{path: name, field: field{Offset: offsets[name]}})...)
		}
		return fields
	})
	first := t.leaf(at.moved(node.first), pointer, 8)
	first.Target, first.Flags = id, first.Flags|link
	return []field{t.leaf(at.moved(node.count), unsigned, 8), first}
}

func roundUp(n, multiple uint32) uint32 { return (n + multiple - 1) / multiple * multiple }

func (t *table) alignment(e *entry, depth int) uint32 {
	switch {
	case e == nil || e.isDeclaration() || depth > maxNesting:
		return 8
	case e.is(dwarf.TagArrayType):
		return t.alignment(t.typeOf(e).entry, depth+1)
	case !e.isRecord():
		return max(t.sizeOf(e), 1)
	}
	widest := uint32(1)
	for _, part := range append(e.childrenOf(dwarf.TagMember), e.childrenOf(dwarf.TagInheritance)...) {
		widest = max(widest, t.alignment(t.typeOf(part).entry, depth+1))
	}
	return widest
}
