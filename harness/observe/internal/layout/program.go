package layout

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"path"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/harness/observe/internal/names"
	"github.com/patchbench/patchbench/internal/lang"
)

// A program is an index of a file's symbols and debug information.
type program struct {
	data          *dwarf.Data
	base, runtime uint64 // the addresses of the file's start and of patchbench_begin
	virtualTables []virtualTable

	units       []*unit
	tags        map[uint64]dwarf.Offset // each variable named patchbench_type, by its address
	qualified   map[dwarf.Offset]string // the full name of each struct, class and union
	definitions map[string][]dwarf.Offset
	entries     map[dwarf.Offset]*entry
}

type virtualTable struct {
	class   string
	address uint64 // what an object of the class points to
}

// A unit is one compiled source file.
type unit struct {
	*dwarf.Entry
	isTarget bool
	files    []*dwarf.LineFile
}

// An entry is a type, a member or a variable, with its children but not theirs.
type entry struct {
	*dwarf.Entry
	children []*entry
}

func (e *entry) name() string {
	name, _ := e.Val(dwarf.AttrName).(string)
	return name
}

func (e *entry) number(attr dwarf.Attr) int64 {
	n, _ := e.Val(attr).(int64)
	return n
}

func (e *entry) is(tags ...dwarf.Tag) bool { return e != nil && slices.Contains(tags, e.Tag) }

func (e *entry) isRecord() bool {
	return e.is(dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType)
}

func (e *entry) isDeclaration() bool { return e.Val(dwarf.AttrDeclaration) != nil }

func (e *entry) childrenOf(tag dwarf.Tag) []*entry {
	return slices.DeleteFunc(slices.Clone(e.children), func(c *entry) bool { return c.Tag != tag || c.isDeclaration() })
}

func readProgram(f *elf.File) (*program, error) {
	p := &program{
		tags: map[uint64]dwarf.Offset{}, qualified: map[dwarf.Offset]string{},
		definitions: map[string][]dwarf.Offset{}, entries: map[dwarf.Offset]*entry{},
	}
	if i := slices.IndexFunc(f.Progs, func(s *elf.Prog) bool { return s.Type == elf.PT_LOAD }); i >= 0 {
		p.base = f.Progs[i].Vaddr
	}
	symbols, err := f.Symbols()
	if err != nil {
		return nil, fmt.Errorf("it has been stripped: %w", err)
	}
	for _, s := range symbols {
		if s.Name == "patchbench_begin" {
			p.runtime = s.Value
		} else if class := virtualTableClass(s.Name); class != "" {
			p.virtualTables = append(p.virtualTables, virtualTable{class, s.Value + 16})
		}
	}
	if p.data, err = f.DWARF(); err != nil {
		return nil, fmt.Errorf("it has no debug information: %w", err)
	}
	if err := p.index(); err != nil {
		return nil, err
	}
	if len(p.tags) == 0 {
		return nil, errors.New("its debug information has none of the target's calls to a library")
	}
	return p, nil
}

// virtualTableClass turns "_ZTVN3xml4NodeE" into "xml::Node". It returns "" for templates and for other symbols.
func virtualTableClass(symbol string) string {
	rest, found := strings.CutPrefix(symbol, "_ZTV")
	if !found {
		return ""
	}
	if nested, found := strings.CutPrefix(rest, "N"); found {
		rest = strings.TrimSuffix(nested, "E")
	}
	var parts []string
	for rest != "" {
		name := strings.TrimLeft(rest, "0123456789")
		size, err := strconv.Atoi(rest[:len(rest)-len(name)])
		if err != nil || size > len(name) {
			return ""
		}
		parts, rest = append(parts, name[:size]), name[size:]
	}
	return strings.Join(parts, "::")
}

// index reads all the debug information once.
func (p *program) index() error {
	var scopes []string // what goes before a name at each depth
	tagged := map[dwarf.Offset]bool{}
	for r := p.data.Reader(); ; {
		next, err := r.Next()
		if next == nil || err != nil {
			return err
		}
		if next.Tag == 0 {
			scopes = scopes[:max(len(scopes)-1, 0)]
			continue
		}
		e, scope := &entry{Entry: next}, ""
		switch {
		case e.is(dwarf.TagCompileUnit):
			p.units = append(p.units, &unit{Entry: next})
		case e.is(dwarf.TagVariable):
			p.indexVariable(e, tagged)
		case e.is(dwarf.TagNamespace):
			scope = scopes[len(scopes)-1] + e.name() + "::"
		case e.isRecord() && e.name() != "":
			name := scopes[len(scopes)-1] + e.name()
			if declaration, ok := e.Val(dwarf.AttrSpecification).(dwarf.Offset); ok {
				name = p.qualified[declaration]
			}
			p.qualified[e.Offset], scope = name, name+"::"
			if !e.isDeclaration() {
				p.definitions[name] = append(p.definitions[name], e.Offset)
			}
		}
		if e.Children {
			scopes = append(scopes, scope)
		}
	}
}

// indexVariable notes a patchbench_type. In an inlined function its name and its address may be in two entries.
func (p *program) indexVariable(e *entry, tagged map[dwarf.Offset]bool) {
	named := e.Offset
	if origin, ok := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); ok {
		named = origin
	} else if e.name() == "patchbench_type" {
		tagged[named] = true
	}
	const opAddress = 0x03
	location, _ := e.Val(dwarf.AttrLocation).([]byte)
	if tagged[named] && len(location) == 9 && location[0] == opAddress {
		p.tags[binary.LittleEndian.Uint64(location[1:])] = named
		p.units[len(p.units)-1].isTarget = true
	}
}

func (p *program) entry(offset dwarf.Offset) *entry {
	if e, found := p.entries[offset]; found {
		return e
	}
	r := p.data.Reader()
	r.Seek(offset)
	first, err := r.Next()
	if first == nil || err != nil {
		return nil
	}
	e := &entry{Entry: first}
	for first.Children {
		child, err := r.Next()
		if child == nil || err != nil || child.Tag == 0 {
			break
		}
		e.children = append(e.children, &entry{Entry: child})
		r.SkipChildren()
	}
	p.entries[offset] = e
	return e
}

func (p *program) unitOf(offset dwarf.Offset) *unit {
	return p.units[sort.Search(len(p.units), func(i int) bool { return p.units[i].Offset > offset })-1]
}

// definition finds a struct by its full name. It returns nil if source files disagree about it.
func (p *program) definition(name string) *entry {
	var found *entry
	for _, offset := range p.definitions[name] {
		e := p.entry(offset)
		if found != nil && e.number(dwarf.AttrByteSize) != found.number(dwarf.AttrByteSize) {
			return nil
		}
		if found == nil || p.unitOf(offset).isTarget {
			found = e
		}
	}
	return found
}

// isHidden reports whether a struct is one that the library's users are not meant to see.
func (p *program) isHidden(e *entry) bool {
	u := p.unitOf(e.Offset)
	if !u.isTarget {
		return true
	}
	if lines, err := p.data.LineReader(u.Entry); u.files == nil && lines != nil && err == nil {
		u.files = lines.Files()
	}
	n := int(e.number(dwarf.AttrDeclFile))
	if n >= len(u.files) || u.files[n] == nil {
		return false
	}
	file, own := path.Base(u.files[n].Name), path.Base((&entry{Entry: u.Entry}).name())
	return file != own && (names.Internal.In(file) || lang.Of(file).IsC() && !lang.IsHeader(file))
}

// A resolved type has its typedefs and qualifiers taken off. Its entry is nil for void.
type resolved struct {
	*entry
	alias   string // the innermost typedef's name
	isConst bool
}

// maxNesting bounds what only malformed debug information would make endless.
const maxNesting = 32

// typeOf returns the type of a member or a variable, or what a pointer or an array holds.
func (p *program) typeOf(e *entry) (r resolved) {
	for range maxNesting {
		if e == nil {
			break
		}
		offset, ok := e.Val(dwarf.AttrType).(dwarf.Offset)
		if !ok {
			break
		}
		switch e = p.entry(offset); {
		case e.is(dwarf.TagTypedef):
			r.alias = e.name()
		case e.is(dwarf.TagConstType):
			r.isConst = true
		case e.is(dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType):
		default:
			r.entry = e
			if e.isRecord() && e.isDeclaration() && p.definition(p.qualified[e.Offset]) != nil {
				r.entry = p.definition(p.qualified[e.Offset])
			}
			return r
		}
	}
	return r
}

// length returns the number of elements of an array, over all its dimensions.
func (e *entry) length() uint32 {
	n := int64(1)
	for _, dimension := range e.childrenOf(dwarf.TagSubrangeType) {
		if last, ok := dimension.Val(dwarf.AttrUpperBound).(int64); ok {
			n *= last + 1
		} else {
			n *= dimension.number(dwarf.AttrCount)
		}
	}
	return uint32(n)
}

func (e *entry) isPointer() bool {
	return e.is(dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType)
}

func (p *program) sizeOf(e *entry) uint32 {
	count := uint32(1)
	for i := 0; e.is(dwarf.TagArrayType) && i < maxNesting; i++ {
		count, e = count*e.length(), p.typeOf(e).entry
	}
	switch {
	case e == nil:
		return 0
	case e.isPointer():
		return 8 * count
	}
	return uint32(e.number(dwarf.AttrByteSize)) * count
}

// familyName returns the name of a class's first base that has none itself.
func (p *program) familyName(e *entry) string {
	for range maxNesting {
		bases := e.childrenOf(dwarf.TagInheritance)
		if len(bases) == 0 || !p.isDynamic(p.typeOf(bases[0]).entry) {
			break
		}
		e = p.typeOf(bases[0]).entry
	}
	if name := p.qualified[e.Offset]; name != "" {
		return name
	}
	return fmt.Sprint(e.Offset)
}

func (p *program) isDynamic(e *entry) bool { return e != nil && e.Val(dwarf.AttrContainingType) != nil }
