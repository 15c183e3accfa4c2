package rules

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate/internal/code"
)

// Each line holds words that programmers use for the same thing. A word before
// the bar is recognised but never chosen.
const thesaurus = `
i j k index | idx pos ii at
n | num count cnt total
nbytes | len length size sz
p | ptr cur cursor
s string | str text txt
c char | ch chr
b | buf buffer data bytes
r | ret res result rv rc
v d | val value
e error | err failure
| tmp temp scratch
| off offset ofs
| src source from input
| dst dest target output out
| start first beg begin
| end stop last limit
| prev previous prior
| next following succ
| curr current active
| item elem entry element
| node link
| sum acc accum
| flags mask bits
| ctx context
| state st
| msg message
| name ident label
| key id
| ok success valid
| found matched
| level depth lvl
| width wid
| height hgt
| max upper highest
| min lower lowest
| line ln
| col column
| opts options
| arg argument
| new fresh
| old orig
| left lhs
| right rhs
| obj object
| type kind
| code status
| step stride
| rest remaining remainder
| done finished
| copy dup
| table tbl
| array arr
| hash digest
| header hdr
| token tok
| block blk
| parse scan decode
| get fetch obtain
| find locate lookup search
| check verify validate
| process handle
| analyze examine inspect
| build create construct
| init setup prepare
| add insert append
| remove drop discard
| free release dispose
| alloc allocate reserve
| print emit render
| skip bypass
| enter open
| leave exit
| resolve settle
| update refresh
| compare cmp
| convert translate
| mark marker
| number num
| parent owner
| child kid
| indent indentation
| delim delimiter separator
| attr attribute
| document doc
| pointer ptr
| character chr
| container holder
| def definition
| ref reference
| capacity room
| param parameter
| info details
| content body
| path route
| whitespace space blank
| opener opening
| closer closing
| needed required wanted
| idx index
| pos position
| length len
| string str
| element elem
| buffer buf
| decimal dec
| array list
| object obj
| source src
| original orig
| unescaped decoded
| escaped quoted
| allocated reserved
| printed rendered
| func fn
| callback cb
| config cfg
| field member
| record rec
| chunk piece
| byte octet
| sub inner
| contents body
| label tag
| pivot anchor`

// reserved are names that system headers or a language's prelude may define.
const reserved = " index link stdin stdout stderr errno unix linux major minor time signal step stat st " +
	"len cap new make min max copy clear close delete print error string bytes any append real imag self "

// synonyms gives the other words that may stand for each word of the thesaurus.
var synonyms = sync.OnceValue(func() map[string][]string {
	all := map[string][]string{}
	for line := range strings.Lines(thesaurus) {
		known, offered, _ := strings.Cut(line, "|")
		for word := range strings.FieldsSeq(known + offered) {
			all[word] = slices.DeleteFunc(strings.Fields(offered), func(w string) bool { return w == word })
		}
	}
	return all
})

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

// alike lists the names in which one word is a synonym.
func alike(parts []string) (names [][]string) {
	for i, w := range parts {
		others := synonyms()[w]
		if stem, plural := strings.CutSuffix(w, "s"); others == nil && plural && len(stem) > 2 {
			for _, other := range synonyms()[stem] {
				if !strings.ContainsAny(other[len(other)-1:], "sxyh") {
					others = append(others, other+"s")
				}
			}
		}
		for _, other := range others {
			fits := len(parts) == 1 || (len(w) > 1 || w == "n") && other != "ii" && other != "at"
			if fits && !slices.Contains(parts, other) {
				names = append(names, slices.Replace(slices.Clone(parts), i, i+1, other))
			}
		}
	}
	return names
}

// renamed returns another name for a variable, in the style of its own.
func (p *Pass) renamed(name string) string {
	parts := words(name)
	camel := p.Style.Camel
	if len(parts) > 1 {
		camel = !strings.Contains(name, "_")
	}
	return p.fresh(name, camel, alike(parts), around(parts, "cur *", "* val", "local *"), around(parts, "this *", "the *"))
}

var affixed = regexp.MustCompile(`^(_*)(.*?)(_*)$`)

// Respelled returns a name like this one that is not taken, with the same case and underscores, or "".
func Respelled(name string, seed uint64, taken func(string) bool) string {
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
	if other := p.fresh(name, camel, alike(parts)); other != "" {
		return styled(other)
	}
	return ""
}

// describe names what a condition tests, after its first operand and operator.
func (p *Pass) describe(test *source.Node) [][]string {
	n := code.Unparen(test)
	compound := code.IsLogical(n)
	for code.IsLogical(n) {
		n = code.Unparen(n.Child("left"))
	}
	for code.Negated(n) != nil && isTest(code.Negated(n)) {
		n, compound = code.Unparen(code.Negated(n)), true
	}
	subject, op, other := n, code.Operator(n), ""
	if code.IsComparison(n) {
		subject, other = n.Child("left"), p.Src(n.Child("right"))
		if p.Constant(subject) {
			subject, other, op = n.Child("right"), p.Src(subject), mirrored(op)
		}
	}
	stem := []string{"value"}
	depth := 0
	for _, t := range p.TokensOf(subject) {
		depth += strings.Count("[", t.Text) - strings.Count("]", t.Text)
		parts := words(t.Text)
		if t.Kind == source.Ident && depth == 0 && len(parts) > 0 && t.Text != strings.ToUpper(t.Text) {
			stem = parts[max(0, len(parts)-2):]
		}
	}
	null := other == "NULL" || other == "nil" || other == "nullptr"
	switch {
	case compound:
		return around(stem, "* matches", "* applies", "* qualifies")
	case op == "==" && null, code.Negated(n) != nil:
		return around(stem, "no *", "* missing", "lacks *")
	case op == "!=" && null:
		return around(stem, "has *", "* present", "got *")
	case op == "==":
		return around(stem, "* matches", "* equal", "same *")
	case op == "!=":
		return around(stem, "* differs", "* mismatch", "other *")
	case op == "<" || op == "<=":
		return around(stem, "* below", "* low", "small *")
	case op == ">" || op == ">=":
		return around(stem, "* above", "* high", "large *")
	}
	return around(stem, "* holds", "* set")
}

// boolType is the type in which a condition's value is kept.
func (p *Pass) boolType() string {
	if p.is(lang.C) {
		return "int"
	}
	return "bool"
}
