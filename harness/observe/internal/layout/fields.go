package layout

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/observe/internal/names"
)

// The encodings of DWARF's base types.
const (
	encodingBoolean      = 2
	encodingFloat        = 4
	encodingSigned       = 5
	encodingSignedChar   = 6
	encodingUnsigned     = 7
	encodingUnsignedChar = 8
	encodingUTF          = 16
)

var kinds = map[int64]kind{
	encodingBoolean: boolean, encodingFloat: floating, encodingSigned: signed, encodingSignedChar: signed,
	encodingUnsigned: unsigned, encodingUnsignedChar: unsigned, encodingUTF: unsigned,
}

func (e *entry) isInteger() bool {
	if !e.is(dwarf.TagBaseType) {
		return false
	}
	k, known := kinds[e.number(dwarf.AttrEncoding)]
	return known && (k == signed || k == unsigned)
}

func (e *entry) isByte() bool {
	return e.isInteger() && e.number(dwarf.AttrByteSize) == 1 || e.is(dwarf.TagEnumerationType) && e.name() == "byte"
}

// typeID returns the number of a type, which it adds if need be.
func (t *table) typeID(r resolved) uint32 {
	if r.entry == nil || r.isDeclaration() && !t.isStandard(r.entry) && t.qualified[r.Offset] != "_IO_FILE" {
		return 0
	}
	if id, found := t.typeIDs[r.entry]; found {
		return id
	}
	description := tableType{Size: t.sizeOf(r.entry), Flags: t.flagsOf(r.entry)}
	if r.isRecord() {
		description.Family = t.family(t.familyName(r.entry))
	}
	t.typeIDs[r.entry] = t.newType(description, func() []field { return t.fieldsOf(r, place{}) })
	return t.typeIDs[r.entry]
}

func (t *table) flagsOf(e *entry) uint32 {
	switch {
	case e.isByte() && e.name() == "char":
		return scalar | byteLike | text
	case e.isByte():
		return scalar | byteLike
	case e.isPointer() || e.is(dwarf.TagBaseType, dwarf.TagEnumerationType):
		return scalar
	case t.isSmartPointer(e):
		return scalar | standard
	case t.qualified[e.Offset] == "_IO_FILE":
		return cFile
	case t.isStandard(e) || e.is(dwarf.TagArrayType):
		return standard
	case t.isDynamic(e):
		return dynamic
	}
	return 0
}

// A place is where a value lies in the object whose fields are being listed.
type place struct {
	path  string
	field // the offset, flags and tag so far
	depth int
}

func (p place) moved(offset uint32) place {
	p.Offset += offset
	p.depth++
	return p
}

// leaf returns the field at a place.
func (t *table) leaf(at place, k kind, size uint32) field {
	f := at.field
	f.Name, f.Kind, f.Size = t.nameID(at.path), k, cmp.Or(f.Size, size)
	return f
}

// maxStructFields bounds the fields of one type, counting those of the structs in it.
const maxStructFields = 2000

func (t *table) fieldsOf(r resolved, at place) []field {
	switch {
	case r.entry == nil || at.depth > maxNesting || t.qualified[r.Offset] == "_IO_FILE":
	case r.is(dwarf.TagBaseType):
		if k, known := kinds[r.number(dwarf.AttrEncoding)]; known {
			return []field{t.leaf(at, k, t.sizeOf(r.entry))}
		}
	case r.is(dwarf.TagEnumerationType):
		return []field{t.enumerationField(r, at)}
	case r.isPointer():
		return t.pointerField(t.typeOf(r.entry), at)
	case r.is(dwarf.TagArrayType):
		return []field{t.arrayField(r, at)}
	case t.isStandard(r.entry):
		return t.standardFields(r, at)
	case r.is(dwarf.TagUnionType):
		return t.unionFields(r, at, nil, at)
	case r.isRecord():
		return t.structFields(r, at)
	}
	return nil
}

func (t *table) pointerField(target resolved, at place) []field {
	if target.is(dwarf.TagSubroutineType) {
		return nil
	}
	f := t.leaf(at, pointer, 8)
	f.Target = t.typeID(target)
	if target.isConst {
		f.Flags |= readOnly
	}
	return []field{f}
}

// smallArray is the most elements that are taken to be all in use, as the parts of a colour are.
const smallArray = 8

func (t *table) arrayField(r resolved, at place) field {
	f, element := t.leaf(at, array, t.sizeOf(r.entry)), t.typeOf(r.entry)
	f.Target, f.Count = t.typeID(element), r.length()
	if f.Flags&counted == 0 && f.Count > smallArray && !element.isByte() && at.path != "" {
		f.Flags |= incidental
	}
	return f
}

func (t *table) structFields(r resolved, at place) []field {
	if t.isHidden(r.entry) || names.State.Ends(r.name()) || r.name() == "" && names.State.Ends(r.alias) {
		at.Flags |= private
	}
	var fields []field
	for _, base := range r.childrenOf(dwarf.TagInheritance) {
		if offset, fixed := base.Val(dwarf.AttrDataMemberLoc).(int64); fixed {
			fields = append(fields, t.fieldsOf(t.typeOf(base), at.moved(uint32(offset)))...)
		}
	}
	members := r.childrenOf(dwarf.TagMember)
	for _, m := range members {
		isEmpty := names.Capacity.In(m.name()) || names.Padding.In(m.name())
		if isEmpty || m.Val(dwarf.AttrArtificial) != nil || len(fields) > maxStructFields {
			continue
		}
		here, held := t.memberPlace(r.entry, m, at), t.typeOf(m)
		if held.is(dwarf.TagUnionType) {
			fields = append(fields, t.unionFields(held, here, members, at)...)
			continue
		}
		t.findLength(&here, m, members, at)
		own := t.fieldsOf(held, here)
		if at.path == "" && len(own) == 1 && !held.isRecord() {
			own[0].Flags |= t.statusFlag(m.name(), held)
		}
		fields = append(fields, own...)
	}
	return fields
}

// memberPlace returns where a member lies, and what its name and access say of it.
func (t *table) memberPlace(record, m *entry, at place) place {
	const public = 1
	name := m.name()
	here := at.moved(uint32(m.number(dwarf.AttrDataMemberLoc)))
	if name != "" {
		here.path += "." + name
	}
	access, stated := m.Val(dwarf.AttrAccessibility).(int64)
	isPrivate := stated && access != public || !stated && record.is(dwarf.TagClassType)
	if isPrivate || strings.HasPrefix(name, "_") || names.Internal.In(name) {
		here.Flags |= private
	}
	held := t.typeOf(m)
	leadsOn := held.isPointer() && !t.typeOf(held.entry).isByte() // last_child is a position, and last_name is not
	if names.Scratch.In(name) || names.Position.Ends(name) || leadsOn && names.Position.In(name) {
		here.Flags |= incidental | bookkeeping
	}
	isCounter := held.isInteger() && (names.Bookkeeping.In(name) || names.Position.In(name))
	if isCounter || names.Bookkeeping.Ends(name) && !strings.HasSuffix(name, "left") { // a tree's left is a child
		here.Flags |= bookkeeping
	}
	if here.Bits = uint32(m.number(dwarf.AttrBitSize)); here.Bits > 0 {
		first := uint32(m.number(dwarf.AttrDataBitOffset))
		if fromTop, old := m.Val(dwarf.AttrBitOffset).(int64); old {
			first = uint32(8*m.number(dwarf.AttrByteSize)-fromTop) - here.Bits
		}
		here.Offset, here.FirstBit = here.Offset+first/8, first%8
		here.Size = (here.FirstBit + here.Bits + 7) / 8
	}
	return here
}

// findLength pairs a pointer or an array with the member that says how long it is. It goes by names
// alone, never by order, and puts the length's name in the path: so a new layout cannot change a value.
func (t *table) findLength(here *place, m *entry, members []*entry, at place) {
	held := t.typeOf(m)
	if !held.isPointer() && !held.is(dwarf.TagArrayType) {
		return
	}
	element := t.typeOf(held.entry)
	hasMain := slices.ContainsFunc(members, func(s *entry) bool {
		return names.Data.Ends(s.name()) && t.typeOf(s).isPointer()
	})
	for _, wanted := range lengthNames(m.name(), element, hasMain) {
		i := slices.IndexFunc(members, func(s *entry) bool {
			return plainName(s.name()) == wanted && s.number(dwarf.AttrBitSize) == 0
		})
		if i < 0 {
			continue
		}
		length := t.typeOf(members[i])
		switch {
		case wanted == "end" && length.isPointer():
			here.Flags |= bounded
		case wanted != "end" && length.isInteger():
			here.Flags |= counted
		default:
			continue
		}
		if wanted != "end" && !names.Position.In(members[i].name()) { // a size may be a capacity
			here.Flags |= container
		}
		here.LengthOffset = at.Offset + uint32(members[i].number(dwarf.AttrDataMemberLoc))
		here.LengthSize = t.sizeOf(length.entry)
		here.path += "[:" + members[i].name() + "]"
		return
	}
}

// plainName spells "m_numItems" and "num_items_" alike.
func plainName(name string) string {
	words := names.Words(name)
	if len(words) > 1 && words[0] == "m" {
		words = words[1:]
	}
	return strings.Join(words, "")
}

// lengthNames lists what the length of a member may be called, likeliest first.
// HasMain says that the struct has a member such as data, to which a plain length belongs.
func lengthNames(member string, element resolved, hasMain bool) []string {
	name := plainName(member)
	singular := strings.TrimSuffix(name, "s")
	measures := []string{"len", "length", "used", "count", "n", "num", "nb", "cnt", "size", "sz"}
	var all []string
	for _, measure := range measures {
		all = append(all, name+measure, singular+measure, measure+name, measure+singular)
	}
	isBytes := element.entry == nil || element.isByte()
	isPlural := name != singular && !strings.HasSuffix(name, "ss") && !strings.HasSuffix(name, "us")
	switch isMain := names.Data.Ends(member) || isPlural; {
	case isBytes && (isMain || !hasMain && element.entry != nil && element.name() != "char"):
		all = append(all, "len", "length", "used", "n", "size", "sz")
	case isMain:
		all = append(all, measures...)
	}
	if element.isByte() && (name == "start" || name == "begin") {
		all = append(all, "end")
	}
	return all
}

// unionFields lists the members that an enumeration beside the union names, each under its tag.
// The others may not be live, so they count as private: the pointers, and the first bytes for any number.
func (t *table) unionFields(r resolved, here place, siblings []*entry, outer place) []field {
	var fields []field
	hasNumber := false
	for _, m := range r.childrenOf(dwarf.TagMember) {
		at, held := t.memberPlace(r.entry, m, here), t.typeOf(m)
		tagged := false
		for _, s := range siblings {
			for _, value := range t.tagsFor(m.name(), s) {
				if here.TagSize == 0 {
					at.TagOffset = outer.Offset + uint32(s.number(dwarf.AttrDataMemberLoc))
					at.TagSize, at.Tag = t.sizeOf(t.typeOf(s).entry), value
					fields, tagged = append(fields, t.fieldsOf(held, at)...), true
				}
			}
		}
		if !tagged && held.isPointer() {
			at.Flags |= untagged | private
			fields = append(fields, t.fieldsOf(held, at)...)
		}
		hasNumber = hasNumber || !tagged && held.is(dwarf.TagBaseType)
	}
	if hasNumber {
		here.path += " (bits)"
		here.Flags |= untagged | private
		fields = append(fields, t.leaf(here, unsigned, min(t.sizeOf(r.entry), 8)))
	}
	return fields
}

// tagsFor returns the values of a sibling that select a member: EVENT_SCALAR selects scalar, and so does ScalarKind.
func (t *table) tagsFor(member string, sibling *entry) []uint32 {
	tag := t.typeOf(sibling)
	if !tag.is(dwarf.TagEnumerationType) || sibling.number(dwarf.AttrBitSize) != 0 {
		return nil
	}
	enumerators := tag.childrenOf(dwarf.TagEnumerator)
	// Words that all the enumerators share say nothing.
	telling := func(name string) []string {
		return slices.DeleteFunc(names.Words(name), func(word string) bool {
			return !slices.ContainsFunc(enumerators, func(e *entry) bool {
				return !slices.Contains(names.Words(e.name()), word)
			})
		})
	}
	var values []uint32
	for _, e := range enumerators {
		if words := telling(e.name()); len(words) > 0 && slices.Equal(words, telling(member)) {
			values = append(values, uint32(e.number(dwarf.AttrConstValue)))
		}
	}
	return values
}
