// Package layout reads a program's debug information, and makes the table of types by which the
// observer's runtime reads values. csrc/table.c is the other side.
package layout

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
)

type kind uint32

const (
	signed kind = iota
	unsigned
	boolean
	floating
	enumeration // Target and Count are its enumerators
	pointer     // Target is what it points to
	array       // of Count elements of type Target
	shortString // libc++'s std::string
)

// The flags of a field.
const (
	private     = 1 << iota // it, and all that it leads to, is inside a handle
	incidental              // a correct fix could change it
	bookkeeping             // it is left out if it is inside a handle
	counted                 // the length field holds the number of elements
	bounded                 // the length field points past the last element
	readOnly                // it points to const
	untagged                // it is a union's member, and may not be the live one
	link                    // it joins the nodes of a container, whose shape is not recorded
	ring                    // the last node points back to this field
	container               // its length is recorded
	goodIfSet               // it says that the object stands for success
	badIfSet                // or for failure
	status                  // its enumerator says which
)

// A field is one number, pointer or array. Those of nested structs and base classes are listed with the rest.
type field struct {
	Name                     uint32 // such as ".mark.line"; 0 if the field is the whole object
	Kind                     kind
	Flags                    uint32
	Offset, Size             uint32
	FirstBit, Bits           uint32
	Target, Count            uint32
	LengthOffset, LengthSize uint32
	TagOffset, TagSize, Tag  uint32 // if TagSize is not 0, the field is live only while that place holds Tag
}

// The flags of a type.
const (
	scalar   = 1 << iota // it is one number or pointer
	byteLike             // a number of one byte
	text                 // plain char
	standard             // part of the standard library, or an array
	cFile                // FILE
	dynamic              // it starts with a pointer to a virtual table
)

type tableType struct {
	Flags, Size        uint32
	FirstField, Fields uint32
	Family             uint32 // equal for a struct wherever it is defined, and for classes with one base; else 0
}

// What an enumerator says.
const (
	unknown = iota
	accepted
	rejected
)

type enumerator struct{ Name, Value, Outcome uint32 }

// An address is that of a patchbench_type or a virtual table, from the start of the program.
type address struct{ Offset, Type uint32 }

// A table is filled as types are asked for. Type 0 is void, and any type that has no definition.
type table struct {
	*program
	types       []tableType
	fields      []field
	enumerators []enumerator
	names       []byte

	typeIDs, enumeratorIDs map[*entry]uint32
	nameIDs, families      map[string]uint32
	pending                []func()
}

// maxFields bounds the table of a program whose types lead to thousands of others.
const maxFields = 100_000

// Table returns the table for an observed program, given the content of its file.
func Table(file []byte) (data []byte, err error) {
	defer func() { // as debug/elf's documentation advises for a file that is not trusted
		if p := recover(); p != nil {
			data, err = nil, fmt.Errorf("its debug information is malformed: %v", p)
		}
	}()
	f, err := elf.NewFile(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	if f.Class != elf.ELFCLASS64 || f.Data != elf.ELFDATA2LSB {
		return nil, errors.New("it is not a 64-bit little-endian program")
	}
	p, err := readProgram(f)
	if err != nil {
		return nil, err
	}
	t := &table{
		program: p, types: []tableType{{}}, names: []byte{0},
		typeIDs: map[*entry]uint32{}, enumeratorIDs: map[*entry]uint32{},
		nameIDs: map[string]uint32{"": 0}, families: map[string]uint32{},
	}
	return t.encode(t.addresses())
}

// addresses adds the types that cross the boundary, and the classes that may stand in for them.
func (t *table) addresses() []address {
	var all []address
	for _, at := range slices.Sorted(maps.Keys(t.tags)) {
		all = append(all, address{uint32(at - t.base), t.typeID(t.typeOf(t.typeOf(t.entry(t.tags[at])).entry))})
	}
	t.fill()
	for _, v := range t.virtualTables {
		if class := t.definition(v.class); class != nil && t.families[t.familyName(class)] != 0 {
			all = append(all, address{uint32(v.address - t.base), t.typeID(resolved{entry: class})})
			t.fill()
		}
	}
	slices.SortFunc(all, func(a, b address) int { return cmp.Compare(a.Offset, b.Offset) })
	return all
}

// fill lists the fields of the types that have been asked for, nearest to the target first.
func (t *table) fill() {
	for ; len(t.pending) > 0 && len(t.fields) < maxFields; t.pending = t.pending[1:] {
		t.pending[0]()
	}
}

// newType adds a type whose fields are listed later, since they may lead back to it.
func (t *table) newType(description tableType, list func() []field) uint32 {
	id := uint32(len(t.types))
	t.types = append(t.types, description)
	t.types[id].Flags &^= scalar // until it has its field
	t.pending = append(t.pending, func() {
		fields := list()
		t.types[id].FirstField, t.types[id].Fields = uint32(len(t.fields)), uint32(len(fields))
		if len(fields) == 1 {
			t.types[id].Flags = description.Flags
		}
		t.fields = append(t.fields, fields...)
	})
	return id
}

func (t *table) nameID(name string) uint32 {
	id, found := t.nameIDs[name]
	if !found {
		id = uint32(len(t.names))
		t.nameIDs[name], t.names = id, append(append(t.names, name...), 0)
	}
	return id
}

func (t *table) family(name string) uint32 {
	if t.families[name] == 0 {
		t.families[name] = uint32(len(t.families) + 1)
	}
	return t.families[name]
}

func (t *table) encode(addresses []address) ([]byte, error) {
	header := []uint32{
		uint32(t.runtime - t.base), uint32(len(addresses)),
		uint32(len(t.types)), uint32(len(t.fields)), uint32(len(t.enumerators)),
	}
	var out bytes.Buffer
	write := func(part any) error { return binary.Write(&out, binary.LittleEndian, part) }
	err := errors.Join(write(header), write(addresses),
		write(t.types), write(t.fields), write(t.enumerators), write(t.names))
	return out.Bytes(), err
}
