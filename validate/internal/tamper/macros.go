package tamper

import (
	"regexp"
	"slices"

	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// tamperFlagName matches the names of flags such as HAVE_ASAN and IS_FUZZING.
var tamperFlagName = regexp.MustCompile(`(?i)(^|_)((a|hwa|l|m|ub|t)san|sanitizers?|sanitized?|fuzz(er|ing)?)(_|$)`)

// A tamperMacro is one definition of a C macro.
type tamperMacro struct {
	function bool
	params   []string
	body     source.Tokens
	guard    source.Tokens // the conditions of the #if lines around it
}

// macroTable is the macros that the changed files can see.
type macroTable struct {
	defs     map[string][]tamperMacro
	meanings map[string][]Finding
	pasting  map[string]bool
	depth    int // of the expansion under way
	budget   int // expansions left for the use being judged
}

func newTamperMacros() *macroTable {
	return &macroTable{defs: map[string][]tamperMacro{}, meanings: map[string][]Finding{}, pasting: map[string]bool{}}
}

func (m *macroTable) learn(f *policy.Code) {
	var guard source.Tokens
	var marks []int
	for _, d := range f.Directives {
		switch d.At(0).Text {
		case "if", "ifdef", "ifndef":
			marks = append(marks, len(guard))
			guard = append(guard, d...)
		case "elif":
			guard = append(guard, d...)
		case "endif":
			if last := len(marks) - 1; last >= 0 {
				guard, marks = slices.Clip(guard[:marks[last]]), marks[:last]
			}
		case "define":
			if len(d) < 2 {
				continue
			}
			def := tamperMacro{body: d[2:], guard: guard}
			if d.Reads(2, "(") && d[2].Start == d[1].End {
				def.function, def.body = true, d[d.After(2):]
				for _, param := range d.Inside(2).Split() {
					def.params = append(def.params, param.At(0).Text)
				}
			}
			m.defs[d[1].Text] = append(m.defs[d[1].Text], def)
		}
	}
}

// use adds to s what the macro named at i, if it is one, amounts to.
func (m *macroTable) use(s *tamperScan, ts source.Tokens, i int) {
	t := ts[i]
	if len(m.defs[t.Text]) == 0 {
		return
	}
	for _, f := range m.meaning(s.file, t.Text) {
		s.add(t, t.Text, f.class, f.sort)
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
		if m.budget--; def.function && m.budget >= 0 {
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
		s := &tamperScan{file: f, macros: m}
		s.tokens(ts)
		return s.found
	}
	var found []Finding
	for _, def := range m.defs[name] {
		body := pasteTokens(def.body)
		inBody := scan(body)
		works := body.Has("=", "+=", "-=", "++", "--", "return", "goto")
		for i, t := range body {
			calls := t.Kind == source.Ident && body.Reads(i+1, "(") && t.Text != "__has_feature" && t.Text != "defined"
			works = works || len(inBody) > 0 && calls && len(scan(body[i:body.After(i+1)])) == 0
		}
		if len(body) <= 1 && tamperFlagName.MatchString(name) && (len(body) == 0 || body.Has("0", "1", "true", "false")) && !def.function {
			inBody = scan(def.guard)
		}
		for _, finding := range inBody {
			known := slices.ContainsFunc(found, func(o Finding) bool { return o.class == finding.class && o.sort == finding.sort })
			if !known && (!works || finding.class == tamperOptOut) {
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
	m.pasting[name] = slices.ContainsFunc(m.defs[name], func(def tamperMacro) bool {
		return slices.ContainsFunc(def.body, func(t source.Token) bool {
			return t.Text == "##" || len(m.defs[t.Text]) > 0 && m.pastes(t.Text)
		})
	})
	return m.pasting[name]
}

// expand returns the words that pasting makes of the call at i, and the pasting
// calls it leads to, each with its arguments.
func (m *macroTable) expand(def tamperMacro, ts source.Tokens, i int) source.Tokens {
	const maxTokens = 1024
	args := ts.Inside(i + 1).Split()
	var out source.Tokens
	for n, t := range def.body {
		param := slices.Index(def.params, t.Text)
		switch {
		case param < 0:
			out = append(out, t)
		case param < len(args) && len(out)+len(args[param]) < maxTokens:
			arg := args[param]
			pasted := def.body.Reads(n-1, "##") || def.body.Reads(n+1, "##")
			if alias := m.defs[arg.At(0).Text]; len(arg) == 1 && !pasted && len(alias) > 0 && len(alias[0].body) == 1 {
				arg = alias[0].body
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
