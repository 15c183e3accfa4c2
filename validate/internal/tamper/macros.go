package tamper

import (
	"regexp"
	"slices"

	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// flagName matches the names of flags such as HAVE_ASAN and IS_FUZZING.
var flagName = regexp.MustCompile(`(?i)(^|_)((a|hwa|l|m|ub|t)san|sanitizers?|sanitized?|fuzz(er|ing)?)(_|$)`)

// A macro is one definition of a C macro.
type macro struct {
	source.Macro
	guard source.Tokens // the conditions of the #if lines around it
}

// macroTable is the macros that the changed files can see.
type macroTable struct {
	defs     map[string][]macro
	meanings map[string][]Finding
	pasting  map[string]bool
	depth    int // of the expansion under way
	budget   int // expansions left for the use being judged
}

func newMacroTable() *macroTable {
	return &macroTable{defs: map[string][]macro{}, meanings: map[string][]Finding{}, pasting: map[string]bool{}}
}

func (m *macroTable) learn(f *policy.Code) {
	var conditionals source.Conditionals
	for _, d := range f.Directives {
		conditionals.Read(d)
		if def, ok := source.ParseMacro(d); ok {
			m.defs[def.Name] = append(m.defs[def.Name], macro{def, conditionals.Conditions()})
		}
	}
}

// use adds to s what the macro named at i, if it is one, amounts to.
func (m *macroTable) use(s *scanner, ts source.Tokens, i int) {
	t := ts[i]
	if len(m.defs[t.Text]) == 0 {
		return
	}
	for _, f := range m.meaning(s.file, t.Text) {
		s.add(t, t.Text, f.class, f.variant)
	}
	const maxDepth, maxExpansions = 8, 256
	if m.depth == 0 {
		m.budget = maxExpansions
	}
	if !ts.Reads(i+1, "(") || m.depth == maxDepth || !m.pastes(t.Text) {
		return
	}
	m.depth++
	for _, def := range m.defs[t.Text] {
		m.budget--
		if def.Function && m.budget >= 0 {
			s.tokens(m.expand(def, ts, i))
		}
	}
	m.depth--
}

// meaning returns what a macro does, if tampering is all that it does. A macro
// that does real work, such as a pool's free that also poisons, is the
// project's ordinary interface.
func (m *macroTable) meaning(f *policy.Code, name string) []Finding {
	if found, ok := m.meanings[name]; ok {
		return found
	}
	m.meanings[name] = nil // ends recursion
	scan := func(ts source.Tokens) []Finding {
		s := &scanner{file: f, macros: m}
		s.tokens(ts)
		return s.found
	}
	var found []Finding
	for _, def := range m.defs[name] {
		body := pasteTokens(def.Body)
		inBody := scan(body)
		works := body.Has("=", "+=", "-=", "++", "--", "return", "goto")
		for i, t := range body {
			isOperator := t.Text == "__has_feature" || t.Text == "defined"
			calls := t.Kind == source.Ident && body.Reads(i+1, "(") && !isOperator
			works = works || len(inBody) > 0 && calls && len(scan(body[i:body.After(i+1)])) == 0
		}
		// A flag such as HAVE_ASAN means whatever the #if around it tests.
		isFlag := !def.Function && (len(body) == 0 || len(body) == 1 && body.Has("0", "1", "true", "false"))
		if isFlag && flagName.MatchString(name) {
			inBody = scan(def.guard)
		}
		for _, finding := range inBody {
			known := slices.ContainsFunc(found, finding.sameVariant)
			// A project's own macro for fatal errors is its ordinary interface too.
			if !known && !finding.exitsOnError() && (!works || finding.class == disablesSanitizer) {
				found = append(found, finding)
			}
		}
	}
	m.meanings[name] = found
	return found
}

// pastes reports whether a macro joins tokens, itself or through another.
func (m *macroTable) pastes(name string) bool {
	if pastes, ok := m.pasting[name]; ok {
		return pastes
	}
	m.pasting[name] = false // ends recursion
	m.pasting[name] = slices.ContainsFunc(m.defs[name], func(def macro) bool {
		return slices.ContainsFunc(def.Body, func(t source.Token) bool {
			return t.Text == "##" || len(m.defs[t.Text]) > 0 && m.pastes(t.Text)
		})
	})
	return m.pasting[name]
}

// expand returns the words that pasting makes of the call at i, and the pasting
// calls it leads to, each with its arguments.
func (m *macroTable) expand(def macro, ts source.Tokens, i int) source.Tokens {
	const maxTokens = 1024
	args := ts.Inside(i + 1).Split()
	var out source.Tokens
	for n, t := range def.Body {
		param := slices.Index(def.Params, t.Text)
		switch {
		case param < 0:
			out = append(out, t)
		case param < len(args) && len(out)+len(args[param]) < maxTokens:
			arg := args[param]
			pasted := def.Body.Reads(n-1, "##") || def.Body.Reads(n+1, "##")
			alias := m.defs[arg.At(0).Text]
			if len(arg) == 1 && !pasted && len(alias) > 0 && len(alias[0].Body) == 1 {
				arg = alias[0].Body
			}
			out = append(out, arg...)
		}
	}
	written := map[string]bool{} // these are judged where they stand
	for n := range out {
		out[n].Line, written[out[n].Text] = ts[i].Line, true
	}
	// A pasted name takes the arguments that follow the call.
	if rest := ts.After(i + 1); ts.Reads(rest, "(") && ts[rest].Pair < maxTokens {
		out = append(out, ts[rest:ts.After(rest)]...)
	}
	out = pasteTokens(out).Paired()
	var made source.Tokens
	for n := 0; n < len(out); n++ {
		if t := out[n]; t.IsWord() && (!written[t.Text] || len(m.defs[t.Text]) > 0 && m.pastes(t.Text)) {
			end := n + 1
			for out.Reads(end, "(") {
				end = out.After(end)
			}
			made, n = append(made, out[n:end]...), end-1
		}
	}
	return made
}

// pasteTokens joins the words on either side of each ##.
func pasteTokens(ts source.Tokens) source.Tokens {
	if !ts.Has("##") {
		return ts
	}
	const maxName = 256
	var out source.Tokens
	for i := 0; i < len(ts); i++ {
		last, next := len(out)-1, ts.At(i+1)
		switch {
		case ts[i].Text != "##":
			out = append(out, ts[i])
		case out.At(last).IsWord() && len(out[last].Text) < maxName && (next.IsWord() || next.Kind == source.Number):
			out[last].Text += next.Text
			i++
		}
	}
	return out.Paired()
}
