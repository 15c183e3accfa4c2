package code

import (
	"slices"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// A Var is a parameter or a local variable.
type Var struct {
	Name     string
	Uses     []Use        // its declaration first
	Scope    *source.Node // the block or statement that holds it
	Class    Class        // for Go, ask [Func.Class]
	Type     string       // a spelling that holds outside the function too, or ""
	Set      bool         // it has a value from its declaration on
	Mutable  bool
	Volatile bool
	Escapes  bool   // a pointer, reference or closure may reach it
	Unsure   bool   // its name may mean something else somewhere in its scope
	Pinned   string // why it cannot be renamed, or ""
}

// A Use is a place that names a variable.
type Use struct {
	Start int
	Field int // where a Rust field written in shorthand starts, or 0
}

// VarOf returns the variable that n names, if that is certain.
func (f *Func) VarOf(n *source.Node) *Var {
	if v := f.varAt[n.Start]; v != nil && n.Kind == "identifier" && !v.Unsure {
		return v
	}
	return nil
}

// VarAt returns the variable named at offset, or nil.
func (f *Func) VarAt(offset int) *Var { return f.varAt[offset] }

// VarsOf returns the variables whose scope is the block or statement n.
func (f *Func) VarsOf(n *source.Node) []*Var { return f.varsOf[n] }

// Spellings returns how many tokens are spelled as name, which is a variable's.
func (f *Func) Spellings(name string) int { return f.spellings[name] }

// A resolver binds names to variables.
type resolver struct {
	*Func
	visible  map[string][]*Var
	declared []*Var             // those in visible, in order
	scope    *source.Node       // the innermost
	closure  int                // where the innermost closure starts
	known    map[int]bool       // the offsets of names whose meaning is known
	walk     func(*source.Node) // for the function's language
	err      error
}

func (f *Func) resolve() error {
	r := &resolver{Func: f, visible: map[string][]*Var{}, known: map[int]bool{}, scope: f.Body}
	switch f.Lang {
	case lang.Go:
		r.walk = r.goWalk
		r.goFunction(f.Node)
	case lang.Rust:
		r.walk = r.rustWalk
		r.rustFunction(f.Node)
	default:
		r.walk = r.cWalk
		r.cFunction(f.Node)
	}
	byName := map[string][]*Var{}
	f.varsOf, f.spellings = map[*source.Node][]*Var{}, map[string]int{}
	for _, v := range f.Vars {
		byName[v.Name] = append(byName[v.Name], v)
		f.varsOf[v.Scope] = append(f.varsOf[v.Scope], v)
	}
	// Whatever the walk could not place may be a use, or another declaration.
	for i, t := range f.Tokens {
		if byName[t.Text] == nil {
			continue
		}
		f.spellings[t.Text]++
		if t.Kind == source.Ident && !r.known[t.Start] && (t.InDirective || !r.isMember(i)) {
			for _, v := range byName[t.Text] {
				v.doubt("the name also stands where the parser cannot see")
			}
		}
	}
	r.pinCaptured()
	return r.err
}

func (v *Var) doubt(why string) {
	v.Unsure, v.Escapes = true, true
	v.pin(why)
}

func (v *Var) pin(why string) {
	if v.Pinned == "" {
		v.Pinned = why
	}
}

func (r *resolver) pinCaptured() {
	macros := map[*macro]bool{}
	for _, m := range r.macroOf {
		macros[m] = true
	}
	for _, v := range r.Vars {
		if r.includes {
			v.doubt("the function includes a file")
		}
		governed := slices.ContainsFunc(v.Uses, func(u Use) bool { return r.Governed(u.Start, u.Start) })
		if governed || r.inPragmaText(v.Name) {
			v.pin("a pragma governs the variable")
		}
		captured := r.facts.macros[v.Name] != nil
		for m := range macros {
			if m.words[v.Name] {
				mayRedeclare := m.notStatement && m.words["="] && m.may("int char long unsigned size_t")
				captured, v.Unsure = true, v.Unsure || mayRedeclare
			}
		}
		if captured {
			v.Escapes = true
			v.pin("a macro mentions the variable")
		} else if r.opaque {
			v.pin("a macro that was not seen, or that pastes names, may mention the variable")
		}
	}
}

// isMember reports whether the name Tokens[i] follows a dot or the like.
func (r *resolver) isMember(i int) bool {
	switch r.Tokens.At(i - 1).Text {
	case ".", "::":
		return true
	case "->", "goto", "struct", "union", "enum":
		return r.Lang.IsC()
	}
	return false
}

func (r *resolver) children(n *source.Node) {
	for _, c := range n.Children {
		if c.Named {
			r.walk(c)
		}
	}
}

// within runs walk in the scope of n.
func (r *resolver) within(n *source.Node, walk func()) {
	outer, closure, mark := r.scope, r.closure, len(r.declared)
	r.scope = n
	if n.IsClosure() {
		r.closure = n.Start
	}
	walk()
	for _, v := range r.declared[mark:] {
		r.visible[v.Name] = r.visible[v.Name][:len(r.visible[v.Name])-1]
	}
	r.scope, r.closure, r.declared = outer, closure, r.declared[:mark]
}

func (r *resolver) declare(n *source.Node) *Var {
	v := &Var{Name: r.Src(n), Uses: []Use{{Start: n.Start}}, Scope: r.scope, Set: true}
	r.known[n.Start] = true
	if v.Name != "_" || r.Lang.IsC() {
		r.Vars, r.declared = append(r.Vars, v), append(r.declared, v)
		r.visible[v.Name], r.varAt[n.Start] = append(r.visible[v.Name], v), v
	}
	return v
}

func (r *resolver) lookup(name string) *Var {
	if stack := r.visible[name]; len(stack) > 0 {
		return stack[len(stack)-1]
	}
	return nil
}

// use binds the name at [start, end), and returns its variable or nil.
func (r *resolver) use(start, end int) *Var {
	r.known[start] = true
	v := r.lookup(r.Text[start:end])
	if v == nil || r.isMember(r.Tokens.From(start)) {
		return nil
	}
	v.Uses, r.varAt[start] = append(v.Uses, Use{Start: start}), v
	v.Escapes = v.Escapes || r.closure > v.Uses[0].Start
	return v
}

// other notes a name that is never a variable, and reports whether n is one.
func (r *resolver) other(n *source.Node) bool {
	if n.Is("field_identifier", "statement_identifier", "label", "label_name") {
		r.known[n.Start] = true
		return true
	}
	return false
}

// outermost climbs from an operand through brackets, and for a place also through
// fields and indexes.
func outermost(n *source.Node, place bool) *source.Node {
	for {
		p := n.Parent
		part := place && n == p.Children[0] &&
			p.Is("field_expression", "subscript_expression", "selector_expression", "index_expression")
		if p.Kind != "parenthesized_expression" && !part {
			return n
		}
		n = p
	}
}
