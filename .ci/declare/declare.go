package main

import (
	"fmt"
	"go/constant"
	"go/format"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A writer declares the part of a package that its users can reach.
type writer struct {
	pkg     *types.Package
	imports map[*types.Package]bool
	reached []string // names in the package's scope
}

// declare returns the source of a package with the same API as p.
func declare(p *types.Package) ([]byte, error) {
	w := &writer{pkg: p, imports: map[*types.Package]bool{}}
	w.reached = slices.DeleteFunc(p.Scope().Names(), func(name string) bool { return !token.IsExported(name) })
	var body string
	for i := 0; i < len(w.reached); i++ {
		body += w.object(p.Scope().Lookup(w.reached[i])) + "\n"
	}
	var imports []string
	for other := range maps.Keys(w.imports) {
		if isInternal(other) {
			return nil, fmt.Errorf("its API names a type of %s", other.Path())
		}
		imports = append(imports, fmt.Sprintf("import %q\n", other.Path()))
	}
	slices.Sort(imports)
	return format.Source([]byte("package " + p.Name() + "\n" + strings.Join(imports, "") + body))
}

// ownName matches a type of the package itself, as qualify marks it.
var ownName = regexp.MustCompile(`§\.(\w+)`)

func (w *writer) qualify(p *types.Package) string {
	if p == w.pkg {
		return "§"
	}
	w.imports[p] = true
	return p.Name()
}

// text returns a type as source, and notes the types that it names.
func (w *writer) text(t types.Type) string {
	return ownName.ReplaceAllStringFunc(types.TypeString(t, w.qualify), func(marked string) string {
		name := strings.TrimPrefix(marked, "§.")
		if !slices.Contains(w.reached, name) {
			w.reached = append(w.reached, name)
		}
		return name
	})
}

func (w *writer) object(o types.Object) string {
	switch o := o.(type) {
	case *types.Const:
		value, kind := o.Val().ExactString(), w.text(o.Type())
		if o.Val().Kind() == constant.Float {
			value = constant.Num(o.Val()).ExactString() + ".0 / " + constant.Denom(o.Val()).ExactString() + ".0"
		}
		if strings.HasPrefix(kind, "untyped ") {
			kind = ""
		}
		return fmt.Sprintf("const %s %s = %s", o.Name(), kind, value)
	case *types.Func:
		receiver := ""
		if r := o.Signature().Recv(); r != nil {
			receiver = "(" + w.text(r.Type()) + ")"
		}
		return "func " + receiver + o.Name() + strings.TrimPrefix(w.text(o.Type()), "func")
	case *types.TypeName:
		if alias, ok := o.Type().(*types.Alias); ok {
			return "type " + w.text(alias) + " = " + w.text(alias.Rhs())
		}
		named := o.Type().(*types.Named)
		var methods []string
		for m := range named.Methods() {
			if m.Exported() {
				methods = append(methods, "\n"+w.object(m))
			}
		}
		slices.Sort(methods)
		return "type " + w.text(named) + " " + w.underlying(named) + strings.Join(methods, "")
	default:
		return "var " + o.Name() + " " + w.text(o.Type())
	}
}

// underlying keeps of a struct's unexported fields only that they exist, and whether they allow ==.
func (w *writer) underlying(t types.Type) string {
	s, ok := t.Underlying().(*types.Struct)
	if !ok {
		return w.text(t.Underlying())
	}
	var fields, hidden string
	for f := range s.Fields() {
		switch {
		case f.Embedded():
			fields += w.text(f.Type()) + "\n"
		case f.Exported():
			fields += f.Name() + " " + w.text(f.Type()) + "\n"
		case types.Comparable(s):
			hidden = "_ int\n"
		default:
			hidden = "_ func()\n"
		}
	}
	return "struct {\n" + fields + hidden + "}"
}
