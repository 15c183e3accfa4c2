package debugtext

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A Layout tells which fields of a Rust library are public. Between spaces, it holds "Type=" for a
// public type, "Type.field=" for a public field, and "Type.field=#hash" for a private one, with a
// hash of its declared type. Go's recorder needs none: it writes "field#hash" itself.
type Layout string

// find returns what follows "=" in the entry for name.
func (l Layout) find(name string) (mark string, found bool) {
	_, rest, found := strings.Cut(string(l), " "+name+"=")
	mark, _, _ = strings.Cut(rest, " ")
	return mark, found
}

// A table lays a value out with a column for each field of a struct, which lists that field of every
// instance. A field that is added, renamed, moved or given another type then changes no other column,
// and is itself in one record only. A large value still has few columns, each folded when it is long.
type table struct {
	layout  Layout
	label   string
	columns map[string]*column
	fields  map[[2]string]field
	private int // how many columns are
	sorted  bool
}

type column struct {
	text    []byte
	private bool
}

// maxPrivateColumns bounds the paths into private fields, which types that hold one another multiply.
const maxPrivateColumns = 64

// A trail is the way from the first private field to the current value.
type trail struct {
	path     string
	typeName string // of the struct at path
	outer    *trail
}

// A Column is a value itself, or one field of all the structs of one type within it.
type Column struct {
	Name, Text string
	Private    bool // the target could not read it
}

// Tabulate lays out the value in text, in columns whose names start with label. The public ones come first.
// Sorted says that the value holds a map or set with several entries.
func (l Layout) Tabulate(label, text string) (columns []Column, sorted bool) {
	t := &table{layout: l, label: label, columns: map[string]*column{}, fields: map[[2]string]field{}}
	t.columns[label] = &column{text: t.appendItems(nil, parse(text), nil)}
	for _, private := range []bool{false, true} {
		for _, name := range slices.Sorted(maps.Keys(t.columns)) {
			if c := t.columns[name]; c.private == private {
				columns = append(columns, Column{Name: name, Text: Shorten(string(c.text)), Private: private})
			}
		}
	}
	return columns, t.sorted
}

func (t *table) appendItems(text []byte, items []item, way *trail) []byte {
	for i, it := range items {
		if i > 0 {
			text = append(text, ", "...)
		}
		if it.key != nil {
			text = append(t.appendTerms(text, it.key, way), ": "...)
		}
		text = t.appendTerms(text, it.terms, way)
	}
	return text
}

func (t *table) appendTerms(text []byte, terms []term, way *trail) []byte {
	for i, term := range terms {
		if i > 0 {
			text = append(text, ' ')
		}
		switch {
		case term.opener == 0 && term.text[0] == '0':
			text = append(text, WithoutAddresses(term.text)...)
		case term.opener == 0:
			text = append(text, term.text...)
		case t.isStruct(term):
			t.addFields(term, way)
			if t.field(term.text, "").private {
				text = append(text, "{…}"...)
			} else {
				text = append(text, term.text...) // as if it had no fields, which it may have had
			}
		default:
			if term.opener == '{' && len(term.items) > 1 {
				t.sorted = true
				slices.SortFunc(term.items, func(a, b item) int { return strings.Compare(a.source, b.source) })
			}
			text = append(append(text, term.text...), term.opener)
			text = append(t.appendItems(text, term.items, way), closers[term.opener])
		}
	}
	return text
}

var plainName = regexp.MustCompile(`^[\pL_][\pL\pN_#]*$`)

// isStruct tells a struct from a map, a list, and a variant such as Some(1).
func (t *table) isStruct(term term) bool {
	if term.text == "" || term.opener == '[' {
		return false
	}
	if term.opener == '(' {
		return t.field(term.text, "0").known
	}
	return !slices.ContainsFunc(term.items, func(it item) bool {
		return it.source != ".." && (len(it.key) != 1 || !t.field(term.text, it.key[0].text).plain)
	})
}

// A field is what is known of a struct's field, or of the struct itself.
type field struct {
	name                        string // with the hash of its type, if private
	plain, known, private, skip bool
}

// workRoom matches the names of private fields that hold no result.
var workRoom = regexp.MustCompile(`(?i)^cap(?:acity)?#|capacity|cache|scratch|pool|^te?mp`)

func (t *table) field(typeName, name string) field {
	f, cached := t.fields[[2]string{typeName, name}]
	if cached {
		return f
	}
	mark, known := t.layout.find(strings.TrimSuffix(typeName+"."+name, "."))
	f = field{name: name + mark, known: known, plain: plainName.MatchString(typeName) && plainName.MatchString(name)}
	switch {
	case t.layout != "":
		f.private = !known || mark != ""
	case name == "":
		f.private = !unicode.IsUpper([]rune(typeName)[0])
	default:
		f.private = strings.Contains(name, "#")
	}
	f.skip = f.private && workRoom.MatchString(f.name)
	t.fields[[2]string{typeName, name}] = f
	return f
}

func (t *table) addFields(instance term, way *trail) {
	if way != nil {
		way = way.enter(instance.text)
	}
	type member struct {
		field
		terms []term
	}
	var members []member
	for i, it := range instance.items {
		if instance.opener == '(' {
			members = append(members, member{t.field(instance.text, strconv.Itoa(i)), it.terms})
		} else if it.key != nil {
			members = append(members, member{t.field(instance.text, it.key[0].text), it.terms})
		}
	}
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	for _, m := range members {
		name, inner := t.label+" "+instance.text+"."+m.name, way
		if way != nil {
			name = way.path + "." + m.name
		}
		if way != nil || m.private {
			inner = &trail{path: name, outer: way}
		}
		if m.skip {
			continue
		}
		if c := t.column(name, inner != nil); c != nil {
			// The instances within this one add to the column meanwhile.
			cell := t.appendTerms(nil, m.terms, inner)
			if len(c.text) > 0 {
				c.text = append(c.text, "; "...)
			}
			c.text = append(c.text, cell...)
		}
	}
}

// enter returns the trail for a struct of the given type here. One within another of its type shares its columns.
func (w *trail) enter(typeName string) *trail {
	for outer := w.outer; outer != nil; outer = outer.outer {
		if outer.typeName == typeName {
			return outer
		}
	}
	return &trail{path: w.path, typeName: typeName, outer: w.outer}
}

// column returns nil if there is no room for another.
func (t *table) column(name string, private bool) *column {
	if t.columns[name] == nil && (!private || t.private < maxPrivateColumns) {
		t.columns[name] = &column{private: private}
		if private {
			t.private++
		}
	}
	return t.columns[name]
}

var addressText = regexp.MustCompile(`\b0x[0-9a-f]{12}\b`)

// WithoutAddresses replaces each pointer in text with one word.
func WithoutAddresses(text string) string {
	return addressText.ReplaceAllLiteralString(text, "address")
}

// Shorten folds the end of a long text into a digest.
func Shorten(text string) string {
	const longest, kept = 200, 120
	if len(text) <= longest {
		return text
	}
	digest := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s… #%x", strings.ToValidUTF8(text[:kept], ""), digest[:8])
}
