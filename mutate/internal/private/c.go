package private

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate/internal/code"
)

var (
	privatePath = regexp.MustCompile(`(?i)internal|priv|impl`)
	// privateMember matches the ways in which C++ marks a member that is no part of the interface.
	privateMember = regexp.MustCompile(`^(?:_[a-z]|m_|m[A-Z])|[a-z]_$`)
)

// closePublicHeaders keeps the interface as it is. A header is public if it lies in a folder named
// include, or if a test, a fuzz target or a public header includes it. If none does, all are public.
func (t *Tree) closePublicHeaders() {
	headers := slices.DeleteFunc(slices.Clone(t.files), func(f *file) bool {
		return !f.open || !lang.IsHeader(f.path) || privatePath.MatchString(f.path)
	})
	public := map[string]bool{}
	for changed := true; changed; {
		changed = false
		for _, f := range t.files {
			shown := !f.open || slices.Contains(headers, f) && (public[path.Base(f.path)] || strings.Contains("/"+f.path, "/include/"))
			for _, name := range append(slices.Clip(f.includes), path.Base(f.path)) {
				if shown && !public[name] {
					public[name], changed = true, true
				}
			}
		}
	}
	isPublic := func(f *file) bool { return public[path.Base(f.path)] }
	known := slices.ContainsFunc(headers, isPublic)
	for _, f := range headers {
		f.public = isPublic(f) || !known
	}
}

// isShared reports whether other files may mean by a name what the source file in does.
func (t *Tree) isShared(in, name string) bool {
	return slices.ContainsFunc(t.files, func(f *file) bool { return slices.Contains(f.includes, path.Base(in)) }) ||
		slices.ContainsFunc(t.holder[name], func(f *file) bool {
			return !f.plain && lang.Of(f.path).IsC() || lang.IsHeader(f.path) && t.factsOf(f)[name] != uses
		})
}

// allowsC accepts a static name, a macro, an enumerator or a member that neither the interface
// nor a test has, and a variable that a macro captures, which no rule for one function can rename.
func (t *Tree) allowsC(name string, own, others fact, isLocal bool) bool {
	switch {
	case (own|others)&(pins|mentionedInText) != 0, t.macros.mayPaste(name), code.IsLibraryName(name):
		return false
	case own&usesAsMember != 0 && own&declaresMember == 0:
		return false // of a struct from outside
	case own&declaresMember != 0 && privateMember.MatchString(name):
		return others == 0 // C++ names it without a dot too
	case name[0] == '_', own&inInterface != 0:
		return false
	case own&declaresOuter != 0:
		return others == 0
	}
	declared := own&declaresMember != 0 || isLocal && own&usesInMacro != 0
	return declared && own&usesAsOuter == 0 && others&^uses == 0
}

// macros is what the tree's macros do with names.
type macros struct {
	bodies             map[string][]string // the words of each, with # and ##
	prefixes, suffixes []string            // of pasted names
	namesFunctions     bool                // some code uses __func__
}

func (m *macros) read(tokens source.Tokens) {
	if m.bodies == nil {
		m.bodies = map[string][]string{}
	}
	for i, t := range tokens {
		m.namesFunctions = m.namesFunctions || t.Is("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__")
		if t.Kind != source.Directive {
			continue
		}
		d, _ := source.ParseMacro(tokens.Directive(i))
		if d.Body.Reads(0, "L", "##") && len(d.Body) == 3 {
			continue // it widens a literal
		}
		m.bodies[d.Name] = append(m.bodies[d.Name], d.Body.Texts()...)
		for j, piece := range d.Body {
			if piece.Kind != source.Ident || piece.Is(d.Params...) {
				continue
			}
			if d.Body.Reads(j+1, "##") {
				m.prefixes = append(m.prefixes, piece.Text)
			} else if d.Body.Reads(j-1, "##") {
				m.suffixes = append(m.suffixes, piece.Text)
			}
		}
	}
}

func (m *macros) mayPaste(name string) bool {
	return slices.ContainsFunc(m.prefixes, func(p string) bool { return strings.HasPrefix(name, p) }) ||
		slices.ContainsFunc(m.suffixes, func(s string) bool { return strings.HasSuffix(name, s) })
}

// spells reports whether a macro may print or paste its arguments. What a failed assertion prints is no behaviour.
func (m *macros) spells(name string, seen map[string]bool) bool {
	if seen[name] || m.bodies[name] == nil || strings.Contains(strings.ToLower(name), "assert") {
		return false
	}
	seen[name] = true
	return slices.ContainsFunc(m.bodies[name], func(w string) bool { return w == "#" || w == "##" || m.spells(w, seen) })
}

func (t *Tree) cFacts(f *file) map[string]fact {
	facts := map[string]fact{}
	tokens := f.tokens()
	t.readUses(tokens, facts)
	readDeclarations(tokens, facts, t.macros.namesFunctions)
	for _, m := range code.Members(tokens) {
		facts[m.Name] |= declaresMember
	}
	for name, does := range facts {
		if f.public && does != uses { // more than the name of a parameter
			facts[name] |= inInterface
		}
		// Without types, a member cannot be told from one of the standard library's.
		if lang.Of(f.path) == lang.CPP && does&usesAsMember != 0 && !privateMember.MatchString(name) {
			facts[name] |= pins
		}
	}
	return facts
}

func (t *Tree) readUses(tokens source.Tokens, facts map[string]fact) {
	depth, spelledUntil, directive := 0, 0, ""
	for i, token := range tokens {
		if token.Kind == source.Directive {
			directive = tokens.At(i + 1).Text
		} else if !token.InDirective {
			depth, directive = max(0, depth+token.Nesting()), ""
		}
		if token.Kind != source.Ident {
			continue
		}
		does, before, called := uses, tokens.At(i-1), tokens.Reads(i+1, "(")
		if called {
			does |= isCalled
		}
		switch {
		case before.Is(".", "->"):
			does |= usesAsMember
		case called || depth == 0 && directive == "":
			does |= usesAsOuter
		}
		if directive == "define" {
			does |= usesInMacro
		}
		// The build or a system header may set or test a macro. A tag is a type's name.
		tested := directive != "" && directive != "define"
		if tested || i < spelledUntil || before.Is("::", "##", "struct", "union", "enum", "class") || tokens.At(i+1).Is("::", "##") {
			does |= pins
		}
		if called && !tokens.Reads(i-2, "#", "define") && t.macros.spells(token.Text, map[string]bool{}) {
			spelledUntil = max(spelledUntil, tokens.After(i+1))
		}
		facts[token.Text] |= does
	}
}

// readDeclarations finds macros, enumerators, and what is static outside functions.
func readDeclarations(tokens source.Tokens, facts map[string]fact, namesFunctions bool) {
	var defined []string
	outerFrom := 0
	for i, t := range tokens {
		switch {
		case t.Kind == source.Directive && tokens.Reads(i+1, "define"):
			name := tokens.At(i + 2).Text
			facts[name], defined = facts[name]|declaresOuter, append(defined, name)
			if !source.IsAllCaps(name) { // it may stand in for a function of the system's
				facts[name] |= pins
			}
		case t.Kind == source.Header && t.Text[0] == '<': // they may configure it
			for _, name := range defined {
				facts[name] |= pins
			}
		case t.InDirective:
		case t.Text == "{":
			outerFrom = max(outerFrom, tokens.After(i))
			if tokens.Reads(i-1, "enum") || tokens.Reads(i-2, "enum") {
				for _, item := range tokens.Inside(i).Split() {
					facts[item.At(0).Text] |= declaresOuter
				}
			}
		case t.Text == "static" && i >= outerFrom:
			end := i + 1
			for tokens.At(end).IsWord() || tokens.At(end).Is("*", "&", "::") {
				end++
			}
			name, next := tokens[end-1].Text, tokens.At(end)
			if next.Is("[", "=", ";") || next.Text == "(" && !source.IsAllCaps(name) && !namesFunctions {
				facts[name] |= declaresOuter
			}
		}
	}
}
