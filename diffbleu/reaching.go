package diffbleu

import "slices"

// maxReaching is how many definitions are kept as reaching one point.
const maxReaching = 8

// outside is the definition of whatever the excerpt does not define.
const outside = 0

// A variable is a name in a scope, or a member of another variable.
type variable struct {
	label    id    // the same for all locals; the name of anything else
	scope    int   // the depth at which it was declared; 0 if it was not
	reaching []int // definitions, sorted; never modified in place
	uses     []int
	members  map[string]*variable
}

type definition struct {
	statement int
	shape     id
}

type use struct {
	variable  *variable
	statement int
	shape     id
	from      []int // the definitions that reach it
}

// A state finds reaching definitions in one pass over structured code. Branches
// undo their changes rather than copy the state, and loops are not walked twice.
type state struct {
	definitions []definition
	uses        []use
	names       map[string]*variable
	depth       int
	hidden      []binding // what each declaration replaced
	trail       []reach   // what each definition replaced
	returned    bool      // this path has left the function
}

type binding struct {
	name     string
	variable *variable
}

type reach struct {
	variable    *variable
	definitions []int
}

func (s *state) scope(walk func()) {
	mark := len(s.hidden)
	s.depth++
	walk()
	s.depth--
	for _, b := range slices.Backward(s.hidden[mark:]) {
		s.names[b.name] = b.variable
	}
	s.hidden = s.hidden[:mark]
}

func (s *state) declare(name string) *variable {
	s.hidden = append(s.hidden, binding{name, s.names[name]})
	s.names[name] = &variable{scope: s.depth}
	return s.names[name]
}

func (s *state) lookup(name string) *variable {
	v := s.names[name]
	if v == nil {
		v = &variable{label: idOf(name), reaching: []int{outside}}
		s.names[name] = v
	}
	return v
}

func (s *state) isLocal(name string) bool { return s.names[name] != nil && s.names[name].scope > 0 }

func (v *variable) member(name string) *variable {
	if v.members == nil {
		v.members = map[string]*variable{}
	}
	if v.members[name] == nil {
		v.members[name] = &variable{label: v.label.then(idOf(name)), reaching: []int{outside}}
	}
	return v.members[name]
}

func (s *state) set(v *variable, definitions []int) {
	s.trail = append(s.trail, reach{v, v.reaching})
	v.reaching = definitions
}

// define records a write. One that may leave part of the old value is not total.
func (s *state) define(v *variable, d definition, total bool) {
	s.definitions = append(s.definitions, d)
	reaching := []int{len(s.definitions) - 1}
	if !total {
		reaching = union(v.reaching, reaching)
	}
	s.set(v, reaching)
}

func (s *state) use(v *variable, statement int, shape id) {
	v.uses = append(v.uses, len(s.uses))
	s.uses = append(s.uses, use{v, statement, shape, v.reaching})
}

// union keeps the first definition and the latest ones.
func union(a, b []int) []int {
	all := slices.Concat(a, b)
	slices.Sort(all)
	all = slices.Compact(all)
	return slices.Delete(all, min(1, len(all)), max(min(1, len(all)), len(all)-maxReaching+1))
}

// try walks a path and undoes it. It returns what reaches the path's end, of each
// variable that it wrote, and whether anything does.
func (s *state) try(walk func()) (written []reach, continues bool) {
	mark, returned := len(s.trail), s.returned
	s.returned = false
	s.scope(walk)
	continues, s.returned = !s.returned, returned
	seen := map[*variable]bool{}
	for _, r := range slices.Backward(s.trail[mark:]) {
		if v := r.variable; continues && !seen[v] && v.scope <= s.depth {
			seen[v], written = true, append(written, reach{v, v.reaching})
		}
		r.variable.reaching = r.definitions
	}
	s.trail = s.trail[:mark]
	return written, continues
}

// branch walks paths of which one is taken, or, unless they are exhaustive, none.
func (s *state) branch(exhaustive bool, paths ...func()) {
	var order []*variable
	merged, writers, open := map[*variable][]int{}, map[*variable]int{}, 0
	for _, path := range paths {
		written, continues := s.try(path)
		if continues {
			open++
		}
		for _, r := range written {
			writers[r.variable]++
			if writers[r.variable] == 1 {
				order = append(order, r.variable)
			}
			merged[r.variable] = union(merged[r.variable], r.definitions)
		}
	}
	for _, v := range order {
		if !exhaustive || writers[v] < open {
			merged[v] = union(merged[v], v.reaching)
		}
		s.set(v, merged[v])
	}
	s.returned = s.returned || exhaustive && open == 0
}

// loop walks a path that is taken any number of times. What reaches its end also
// reaches each use in it that something from before the loop reaches.
func (s *state) loop(walk func()) {
	firstDefinition, firstUse := len(s.definitions), len(s.uses)
	written, _ := s.try(walk)
	for _, r := range written {
		v := r.variable
		for i := len(v.uses) - 1; i >= 0 && v.uses[i] >= firstUse; i-- {
			if u := &s.uses[v.uses[i]]; len(u.from) > 0 && u.from[0] < firstDefinition {
				u.from = union(u.from, r.definitions)
			}
		}
		s.set(v, union(v.reaching, r.definitions))
	}
}
