package recorder

import (
	"reflect"
	"sort"
	"strconv"
)

const (
	masked     = "?"
	maxValue   = 4 << 20 // bytes of description; a longer or deeper value is masked
	maxDepth   = 10000
	maxPrivate = 64 << 10 // with more than this in private fields, they are left out
	maxTable   = 256      // a longer private array is room to work in
)

// describe writes v as Rust's Debug would, with "#" and a hash of the type after the name of a
// private field. Those are shown only for inside. It calls no method: that would run the library.
func describe(v reflect.Value, inside bool) string {
	if exhausted() {
		return masked
	}
	d := describer{inside: inside && alone()}
	if d.try(v) {
		return string(d.text)
	}
	state.work += len(d.text)
	if d.inside {
		return describe(v, false)
	}
	return masked
}

// describeError shows the fields of an error. Those of errors.New and fmt.Errorf start with the message.
func describeError(v reflect.Value) string {
	for (v.Kind() == reflect.Interface || v.Kind() == reflect.Pointer) && !v.IsNil() {
		v = v.Elem()
	}
	if v.Kind() == reflect.Struct && v.NumField() > 0 && v.Field(0).Kind() == reflect.String && !isLibrary(v.Type()) {
		v = v.Field(0)
	}
	return describe(v, true)
}

type describer struct {
	text         []byte
	inside       bool
	depth        int
	privateDepth int // private fields around the current value
	privateSize  int

	// Private fields keep their own account, so that they cannot change how public ones are shown.
	open, closed, private map[address]bool
	cyclic                bool
}

type address struct {
	at uintptr
	to reflect.Type
}

func (d *describer) try(v reflect.Value) (ok bool) {
	defer func() { ok = recover() == nil }()
	d.value(v)
	return true
}

func (d *describer) put(text string) {
	d.text = append(d.text, text...)
	if d.privateDepth > 0 {
		d.privateSize += len(text)
	}
}

func (d *describer) value(v reflect.Value) {
	if d.depth++; d.depth > maxDepth || len(d.text) > maxValue || d.privateSize > maxPrivate {
		panic("too large")
	}
	switch kind := v.Kind(); {
	case kind == reflect.Invalid, (kind == reflect.Pointer || kind == reflect.Interface) && v.IsNil():
		d.put("nil")
	case kind == reflect.Interface && (v.Type().Implements(readerType) || v.Type().Implements(writerType)):
		d.put("_") // what counts is the bytes that go through it
	case kind == reflect.Interface:
		d.dynamic(v.Elem())
	case kind == reflect.Pointer:
		d.pointer(v)
	case kind == reflect.Struct:
		d.structure(v)
	case kind == reflect.Map:
		d.entries(v)
	case kind == reflect.String:
		d.put(quote([]byte(v.String())))
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		d.put(quote(v.Bytes()))
	case kind == reflect.Array && d.privateDepth > 0 && v.Len() > maxTable:
		d.put("_")
	case kind == reflect.Slice, kind == reflect.Array:
		d.list("[", v.Len(), func(i int) { d.value(v.Index(i)) }, "]")
	default:
		d.put(scalar(v))
	}
	d.depth--
}

func scalar(v reflect.Value) string {
	switch {
	case v.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool())
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint() && v.Kind() != reflect.Uintptr:
		return strconv.FormatUint(v.Uint(), 10)
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits())
	case v.CanComplex():
		return strconv.FormatComplex(v.Complex(), 'g', -1, v.Type().Bits())
	}
	return "_" // a function, a channel or an address
}

func (d *describer) list(opener string, n int, item func(i int), closer string) {
	d.put(opener)
	for i := 0; i < n; i++ {
		if i > 0 {
			d.put(", ")
		}
		item(i)
	}
	d.put(closer)
}

// dynamic shows the value in an interface, with its type if the target could ask for that.
func (d *describer) dynamic(v reflect.Value) {
	switch t := v.Type(); {
	case t.Implements(errorType):
		d.put("error")
	case t.Name() == "" || t.Kind() == reflect.Struct:
		d.value(v)
	case isHidden(t):
		d.put("hidden{")
		d.privateField("value", v)
		d.put("}")
	default:
		d.list(typeName(t)+"(", 1, func(int) { d.value(v) }, ")")
	}
}

// pointer shows what v points to, each time, since sharing is no behaviour. In a value with cycles that would not end.
func (d *describer) pointer(v reflect.Value) {
	if d.open == nil {
		d.open, d.closed, d.private = map[address]bool{}, map[address]bool{}, map[address]bool{}
	}
	switch to := (address{v.Pointer(), v.Type()}); {
	case v.Type().Implements(errorType):
		d.put("error")
	case d.privateDepth > 0 && (d.open[to] || d.private[to]):
		d.put("seen")
	case d.privateDepth > 0:
		d.private[to] = true
		d.value(v.Elem())
	case d.open[to], d.cyclic && d.closed[to]:
		d.cyclic = true
		d.put("seen")
	default:
		d.open[to] = true
		d.value(v.Elem())
		d.open[to], d.closed[to] = false, true
	}
}

// entries visits a map in the order of its keys, which decides what counts as seen.
func (d *describer) entries(v reflect.Value) {
	type entry struct {
		key   string
		value reflect.Value
	}
	var all []entry
	for at := v.MapRange(); at.Next(); {
		key := describer{depth: d.depth}
		key.value(at.Key())
		all = append(all, entry{string(key.text), at.Value()})
	}
	sort.Slice(all, func(i, j int) bool { return all[i].key < all[j].key })
	d.list("{", len(all), func(i int) {
		d.put(all[i].key + ": ")
		d.value(all[i].value)
	}, "}")
}

// dataFields names the fields that hold the value of some standard types.
var dataFields = map[string][]string{
	"big.Int": {"neg", "abs"}, "big.Rat": {"a", "b"}, "time.Time": {"wall", "ext"}, "strings.Builder": {"buf"},
	"netip.Addr": {"addr"}, "netip.uint128": {"hi", "lo"},
}

func (d *describer) structure(v reflect.Value) {
	t := v.Type()
	library := isLibrary(t)
	if names := dataFields[t.String()]; names != nil && !library {
		d.list(t.Name()+"(", len(names), func(i int) { d.value(v.FieldByName(names[i])) }, ")")
		return
	}
	if t.String() == "bytes.Buffer" && !library {
		d.put(quote(v.FieldByName("buf").Bytes()[v.FieldByName("off").Int():]))
		return
	}
	d.put(typeName(t) + "{")
	for _, field := range fieldsOf(t) {
		switch i := field.Index[0]; {
		case field.IsExported() && !isHidden(t):
			d.put(field.Name + ": ")
			d.value(v.Field(i))
			d.put(", ")
		case library && field.Name != "_":
			d.privateField(field.Name, v.Field(i))
		}
	}
	d.put("}")
}

var sortedFields = map[reflect.Type][]reflect.StructField{}

// fieldsOf goes by name, so that moving a field does not change what counts as seen.
func fieldsOf(t reflect.Type) []reflect.StructField {
	fields, known := sortedFields[t]
	if !known {
		for i := 0; i < t.NumField(); i++ {
			fields = append(fields, t.Field(i))
		}
		sort.Slice(fields, func(i, j int) bool { return fields[i].Name < fields[j].Name })
		sortedFields[t] = fields
	}
	return fields
}

func (d *describer) privateField(name string, v reflect.Value) {
	if !d.inside {
		return
	}
	var declared stream
	declared.add([]byte(v.Type().String()))
	d.privateDepth++
	d.put(name + "#" + strconv.FormatUint(declared.hash>>8&0xffff, 16) + ": ")
	d.value(v)
	d.put(", ")
	d.privateDepth--
}

// typeName leaves out type arguments.
func typeName(t reflect.Type) string {
	name := t.Name()
	for i := range name {
		if name[i] == '[' {
			return name[:i]
		}
	}
	if name == "" {
		return "struct"
	}
	return name
}

func isLibrary(t reflect.Type) bool {
	for _, module := range Modules {
		if hasPrefix(t.PkgPath()+"/", module+"/") {
			return true
		}
	}
	return false
}

// isHidden reports whether t is a type that the library does not export.
func isHidden(t reflect.Type) bool {
	name := t.Name()
	return name != "" && (name[0] < 'A' || name[0] > 'Z') && isLibrary(t)
}

func hasPrefix(text, prefix string) bool {
	return len(text) >= len(prefix) && text[:len(prefix)] == prefix
}
