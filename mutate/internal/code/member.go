package code

import (
	"slices"

	"github.com/patchbench/patchbench/internal/source"
)

// A Member is a data member of a C or C++ struct, union or class.
type Member struct {
	Name   string
	Owners []string // the struct's tag, and the name that a typedef around it gives
	Type   string   // "" unless the member is plain: no array, bit field, volatile or #if
}

// Members lists the data members that tokens, which are paired, declare.
func Members(tokens source.Tokens) (all []Member) {
	for i, t := range tokens {
		if t.InDirective || !t.Is("struct", "union", "class") || tokens.At(i-1).Is("enum") {
			continue
		}
		open := i + 1
		for tokens.At(open).IsWord() || tokens.At(open).Is(":", "::") {
			open++
		}
		if tokens.At(open).Text != "{" {
			continue
		}
		var owners []string
		if open == i+2 {
			owners = append(owners, tokens[i+1].Text)
		}
		if after := tokens.After(open); tokens.Reads(i-1, "typedef") && tokens.Reads(after+1, ";") {
			owners = append(owners, tokens[after].Text)
		}
		all = append(all, membersIn(tokens.Inside(open), owners)...)
	}
	return all
}

func membersIn(body source.Tokens, owners []string) (all []Member) {
	conditional := slices.ContainsFunc(body, func(t source.Token) bool { return t.InDirective })
	for start, i := 0, 0; i < len(body); i = body.After(i) {
		switch t := body[i]; {
		case t.InDirective, t.Is(";"):
			start = i + 1
		case t.Text == "(" && body.Reads(i+1, "*") && body.Reads(i+3, ")"):
			all = append(all, Member{Name: body[i+2].Text, Owners: owners})
		case t.Kind == source.Ident && body.At(i+1).Is(";", ",", "[", ":", "=") && !body.At(i-1).Is("=", ":", ")"):
			m, typ := Member{Name: t.Text, Owners: owners}, body[start:i]
			plain := !slices.ContainsFunc(typ, func(t source.Token) bool {
				return !t.IsWord() && t.Text != "*" || t.Is("volatile", "_Atomic")
			})
			if plain && !conditional && body.Reads(i+1, ";") {
				m.Type = typ.String()
			}
			all = append(all, m)
		}
	}
	return all
}

// MemberType returns the type of the C expression p->name, where p is a local variable that
// points to one of the project's structs and the member is a number or a pointer. Otherwise it is "".
func (f *Func) MemberType(n *source.Node) string {
	if n.Kind != "field_expression" || f.Src(n.Child("operator")) != "->" || f.macroOf[n.Child("field").Start] != nil {
		return ""
	}
	v := f.VarOf(n.Child("argument"))
	if v == nil || v.Class != Pointer || v.Type == "" {
		return ""
	}
	pointer, _ := source.Tokenize(f.Lang, v.Type)
	owner := pointer.At(len(pointer) - 2).Text
	name := f.Src(n.Child("field"))
	types := f.facts.members[owner+"."+name]
	if defs := f.facts.typedefs[owner]; len(types) == 0 && len(defs) == 1 && len(defs[0]) == 2 {
		types = f.facts.members[defs[0][1].Text+"."+name] // typedef struct tag owner;
	}
	if len(types) != 1 {
		return ""
	}
	words, _ := source.Tokenize(f.Lang, types[0])
	if len(words) == 0 || words[len(words)-1].Text != "*" && f.wordsClass(words, 0) == Unknown {
		return ""
	}
	return types[0]
}
