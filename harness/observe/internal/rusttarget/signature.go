package rusttarget

import (
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

// A function is a declaration, with the impl or trait that holds it, if any.
type function struct{ node, owner *source.Node }

func (f function) ofTrait() bool {
	return f.owner != nil && (f.owner.Kind == "trait_item" || f.owner.Child("trait") != nil)
}

func (f function) ownerName() string {
	name, _, _ := strings.Cut(f.owner.Child("type").Text(), "<")
	return name
}

// receiver returns "self", "&mut self" and the like, or "".
func (f function) receiver() string {
	for _, p := range f.node.Child("parameters").NamedChildren() {
		if p.Kind == "self_parameter" {
			return p.Text()
		}
	}
	return ""
}

// parameters returns the types of those besides the receiver.
func (f function) parameters() []string {
	var types []string
	for _, p := range f.node.Child("parameters").NamedChildren() {
		if p.Kind == "parameter" {
			types = append(types, p.Child("type").Text())
		}
	}
	return types
}

func (f function) result() string { return f.node.Child("return_type").Text() }

// bounds returns the text of the type parameters and where clauses that apply.
func (f function) bounds() string {
	var text string
	for _, item := range []*source.Node{f.node, f.owner} {
		for _, n := range item.NamedChildren() {
			if n.Kind == "type_parameters" || n.Kind == "where_clause" {
				text += n.Text() + ","
			}
		}
	}
	return text
}

var (
	word          = regexp.MustCompile(`'?\w+`)
	typeParameter = regexp.MustCompile(`[<,]\s*([A-Z]\w*)\s*(?::[^:]|[,>])`)
)

// resultIsInferred reports whether the caller chooses a part of the result's type.
func (f function) resultIsInferred() bool {
	given := word.FindAllString(strings.Join(f.parameters(), " "), -1)
	returned := word.FindAllString(f.result(), -1)
	for _, m := range typeParameter.FindAllStringSubmatch(f.node.Child("type_parameters").Text(), -1) {
		if slices.Contains(returned, m[1]) && !slices.Contains(given, m[1]) {
			return true
		}
	}
	return false
}

// resultMayBorrow reports whether the result could keep a mutable borrow of an argument or the receiver.
func (l *library) resultMayBorrow(f function) bool {
	result := strings.NewReplacer("&'static", "", "'static", "").Replace(f.result())
	if strings.ContainsAny(result, "&'") {
		return true
	}
	return slices.ContainsFunc(word.FindAllString(result, -1), func(name string) bool {
		if name == "Self" && f.receiver() == "" {
			name = f.ownerName()
		}
		return l.types[name] || name == "impl" || name == "Self" && !strings.Contains(result, "Self::") ||
			f.isGeneric(name)
	})
}

const writeBound = `(?:'\w+\s*\+\s*)?(?:\w*::)*Write\s*(?:\+\s*(?:\?Sized|'\w+)\s*)*`

var anyWriter = regexp.MustCompile(`^\(?(?:impl|dyn) ` + writeBound + `\)?$`)

// takesWriter reports whether parameter i takes any writer and asks no more of it.
func (f function) takesWriter(i int) bool {
	declared := mutableReference.ReplaceAllString(f.parameters()[i], "")
	bounded := regexp.MustCompile(`\b` + regexp.QuoteMeta(declared) + `\s*:\s*` + writeBound + `[,>]`)
	return anyWriter.MatchString(declared) || bounded.MatchString(f.bounds())
}

var mutableReference = regexp.MustCompile(`^&\s*(?:'\w+\s+)?mut\s+`)

// takesAny reports whether parameter i is a reference to any type with some trait, such as a reader.
func (f function) takesAny(i int) bool {
	declared := mutableReference.ReplaceAllString(f.parameters()[i], "")
	return strings.HasPrefix(declared, "dyn ") || strings.HasPrefix(declared, "impl ") || f.isGeneric(declared)
}

func (f function) isGeneric(name string) bool {
	generics := typeParameter.FindAllStringSubmatch(f.bounds(), -1)
	return slices.ContainsFunc(generics, func(m []string) bool { return m[1] == name })
}

func (f function) takesPath(i int) bool {
	declared := f.parameters()[i]
	return strings.Contains(declared, "Path") || f.isGeneric(declared) && strings.Contains(f.bounds(), "Path>")
}

var noData = regexp.MustCompile(`^(?:|bool|(?:\w+::)*Result(?:<\(\).*)?)$`)

func returnsNoData(f function) bool { return noData.MatchString(f.result()) }

// fillsReceiver reports whether what a method makes of its arguments may be in its receiver.
// An iterator's or a reader's state is not asked for.
func fillsReceiver(f function) bool {
	return f.receiver() == "&mut self" && !f.ofTrait() && (len(f.parameters()) > 0 || returnsNoData(f))
}
