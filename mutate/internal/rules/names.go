package rules

import (
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate/internal/code"
)

// reserved are names that system headers or a language's prelude may define.
const reserved = " index link stdin stdout stderr errno unix linux major minor time signal step stat st do " +
	"len cap new make min max copy clear close delete print error string bytes any append real imag self "

// words splits a name at underscores and before capitals.
func words(name string) []string {
	var b strings.Builder
	lower := false
	for _, r := range name {
		if unicode.IsUpper(r) && lower {
			b.WriteByte('_')
		}
		lower = unicode.IsLower(r)
		b.WriteRune(unicode.ToLower(r))
	}
	return strings.FieldsFunc(b.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func join(words []string, camel bool) string {
	if !camel {
		return strings.Join(words, "_")
	}
	name := words[0]
	for _, w := range words[1:] {
		letters := []rune(w)
		name += string(unicode.ToUpper(letters[0])) + string(letters[1:])
	}
	return name
}

// fresh picks a free name from the first tier that has one, or returns "". Each
// candidate is a list of words.
func (p *Pass) fresh(key string, camel bool, tiers ...[][]string) string {
	for _, tier := range tiers {
		if len(tier) == 0 {
			continue
		}
		first := p.pick(key, len(tier))
		for i := range tier {
			name := join(tier[(first+i)%len(tier)], camel)
			if !strings.Contains(reserved, " "+name+" ") && !unicode.IsDigit(rune(name[0])) && !p.Taken(name) {
				return name
			}
		}
	}
	return ""
}

// around lists stem with each pattern, in which * stands for it: "cur *", "* val".
func around(stem []string, patterns ...string) (names [][]string) {
	for _, pattern := range patterns {
		names = append(names, strings.Fields(strings.Replace(pattern, "*", strings.Join(stem, " "), 1)))
	}
	return names
}

// renamed returns another name for a variable, in the style of its own.
func (p *Pass) renamed(v *code.Var) string {
	parts := words(v.Name)
	camel := p.Style.Camel
	if len(parts) > 1 {
		camel = !strings.Contains(v.Name, "_")
	}
	madeUp := around(parts, "cur *", "* val", "local *")
	return p.fresh(v.Name, camel, p.otherWords(v), p.withType(v), madeUp, around(parts, "this *", "the *"))
}

// otherWords lists names that say what a variable's does.
func (p *Pass) otherWords(v *code.Var) [][]string {
	parts := words(v.Name)
	switch long := p.spelledOut(v); {
	case long != nil:
		noun := long[len(long)-1:]
		return slices.Concat([][]string{noun, long}, alike(noun), alike(long))
	case len(v.Name) == 1 && !strings.Contains("ijk", v.Name) && p.is(lang.Go) && p.typeOf(v) == "": // its letter may stand for anything
		return around(nil, "v", "x")
	case len(parts) == 1 && forLetter()[parts[0]] != nil:
		return around(nil, forLetter()[parts[0]]...)
	case len(parts) > 1 && len(alike(parts)) == 0 && slices.Contains([]string{"is", "p", "cur"}, parts[0]):
		return [][]string{parts[1:]}
	}
	return alike(parts)
}

func (p *Pass) typeOf(v *code.Var) string { return p.TypeAt(v.Uses[len(v.Uses)-1].Start) }

// withType lists a name of one word with another that tells its type.
func (p *Pass) withType(v *code.Var) [][]string {
	switch parts, typ := words(v.Name), p.typeOf(v); {
	case len(parts) > 1 || len(v.Name) < 3:
		return nil
	case typ == "bool":
		return around(parts, "is *")
	case typ == "string":
		return around(parts, "* str")
	case p.Lang.IsC() && strings.HasSuffix(typ, "*") && strings.Contains(typ, "char"):
		return around(parts, "* ptr")
	}
	return nil
}

// spelledOut returns the words whose initials are a variable's short name, from a name on the line that declares it.
func (p *Pass) spelledOut(v *code.Var) []string {
	at := p.Tokens.From(v.Uses[0].Start)
	for _, i := range []int{1, -1, 2, -2, 3, 4, 5, 6, 7, 8} {
		t := p.Tokens.At(at + i)
		parts := words(t.Text)
		if p.Tokens.At(at+i+1).Is(".", "::") { // as rv for reflect.Value
			parts = append(parts, words(p.Tokens.At(at+i+2).Text)...)
		}
		if t.Kind != source.Ident || t.Line != p.Tokens[at].Line || p.VarAt(t.Start) != nil || len(v.Name) > min(2, len(parts)) {
			continue
		}
		if parts = parts[len(parts)-len(v.Name):]; initials(parts) == v.Name && len(parts[len(parts)-1]) > 3 && !isBuiltin(t.Text) {
			return parts
		}
	}
	return nil
}

func isBuiltin(name string) bool {
	return types.Universe.Lookup(name) != nil || code.IsLibraryName(name) || name == "NULL"
}

func initials(parts []string) (letters string) {
	for _, w := range parts {
		letters += string([]rune(w)[:1])
	}
	return letters
}

var affixed = regexp.MustCompile(`^(_*)(.*?)(_*)$`)

// Respelled returns a name like this one that is not taken, with the same case and underscores, or "".
func Respelled(name string, isFunction bool, seed uint64, taken func(string) bool) string {
	m := affixed.FindStringSubmatch(name)
	core, parts := m[2], words(m[2])
	if len(parts) == 0 {
		return ""
	}
	styled := func(other string) string {
		if source.IsAllCaps(core) {
			other = strings.ToUpper(other)
		} else if unicode.IsUpper(rune(core[0])) {
			other = strings.ToUpper(other[:1]) + other[1:]
		}
		return m[1] + other + m[3]
	}
	p := &Pass{Seed: seed, Taken: func(other string) bool { return taken(styled(other)) }}
	camel := !strings.Contains(core, "_") && !source.IsAllCaps(core)
	if styled(join(parts, camel)) != name {
		return "" // its style is its own
	}
	others := alike(parts)
	if len(parts) == 1 && len(core) > 2 {
		others = append(others, around(nil, forLetter()[parts[0]]...)...)
	}
	if isFunction {
		others = append(others, alikeVerbs(parts)...)
	}
	if other := p.fresh(name, camel, others); other != "" {
		return styled(other)
	}
	return ""
}

// IsShortFor reports whether a variable's name stands for that of its Go type, which is the package's own.
func IsShortFor(name, typ string) bool {
	return len(name) <= 2 && token.IsIdentifier(typ) && !isBuiltin(typ)
}

// ShortName returns a name that is not taken for the variables of a Go type in a package, or "".
func ShortName(pkg, typ string, seed uint64, taken func(string) bool) string {
	parts, p := words(typ), &Pass{Seed: seed, Taken: taken}
	if len(parts) == 0 {
		return ""
	}
	noun := []rune(parts[len(parts)-1])
	pair := initials(slices.Concat(words(pkg), parts)[max(0, len(words(pkg))+len(parts)-2):])
	return p.fresh(typ, true, around(nil, pair, string(noun[:1])), around(nil, string(noun)), alike([]string{string(noun)}),
		around(nil, initials(parts[:len(parts)-1])+string(noun[:min(len(noun), 2)])))
}
