package steps

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// A Step is a process whose whole effect follows from the files that it used.
type Step struct {
	*process
	inputs   []entry
	listings []listing
	outputs  []entry // files in the order to make them, then what it printed
	// readsNothing says that it read its standard input, which was /dev/null.
	readsNothing bool
}

// A listing is a folder as a step read it. The step may by then have changed it.
type listing struct {
	entry
	existed map[string]bool // for each name that it had written, whether that was there when it began
}

// A use is what a step did with one path.
type use struct {
	before  entry // the state when the step began; its kind is how much of that the step saw
	written bool
}

// An analysis follows the entries of one process and of all below it.
type analysis struct {
	Step
	uses      map[string]*use
	writtenIn map[string]map[string]bool // by folder, as in a listing
	printed   []entry
}

// analyse returns p as a step, unless it cannot be sure of p's inputs and outputs.
func (t *Trace) analyse(p *process) (Step, bool) {
	a := analysis{Step: Step{process: p}, uses: map[string]*use{}, writtenIn: map[string]map[string]bool{}}
	writtenByOthers := map[string]bool{}
	for _, e := range t.entries[p.first:p.last] {
		if e.by.within(p) {
			if !a.add(e) {
				return Step{}, false
			}
		} else if strings.ContainsRune("wmuo", rune(e.Kind)) {
			writtenByOthers[e.name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.uses)) {
		u := a.uses[name]
		after := u.before.header
		if u.written {
			after = t.stateAfter(name, p.last)
		}
		// Two steps may well make one folder.
		shared := writtenByOthers[name] && after.Type != folder && (u.written || u.before.Kind == reads)
		if shared || !canRestore(after) || name == p.out || name == p.er {
			return Step{}, false
		}
		switch {
		case !u.written:
		case !isUnchanged(u.before.header, after):
			after.Kind = replaces
			a.outputs = append(a.outputs, entry{header: after, name: name})
		case after.Type == regular && u.before.Offset >= 0:
			u.before.Kind = reads // it may have been written anew, to the same effect
		}
		if !a.isInNewFolder(name) {
			a.inputs = append(a.inputs, u.before)
		}
	}
	slices.SortStableFunc(a.outputs, compareOutputs)
	a.outputs = append(a.outputs, a.printed...)
	return a.Step, true
}

// add takes in an entry, and reports whether the process can still be a step.
func (a *analysis) add(e entry) bool {
	switch e.Kind {
	case prints:
		// The process was handed no other streams, so any other is its own.
		if e.Mode = 1; e.name != a.out {
			e.Mode = 2
		}
		if e.name == a.out || e.name == a.er {
			a.printed = append(a.printed, e)
		}
		return e.name != a.in || e.name == a.out
	case usesStream:
		if e.name == "/dev/null" {
			a.readsNothing = a.readsNothing || a.in == e.name
			return true
		}
		return e.name != a.in && e.name != a.out && e.name != a.er
	case exists, stats, reads, lists, replaces, modifies:
		return e.Type != other && a.addUse(e)
	}
	return true
}

func (a *analysis) addUse(e entry) bool {
	seen := e
	seen.Kind = howMuchIsSeen(e)
	u := a.uses[e.name]
	switch {
	case u == nil:
		u = &use{before: seen}
		a.uses[e.name] = u
	case u.written && (e.Type != regular || !isUnchanged(u.before.header, e.header)):
		// It sees its own work. After a write that failed, it still sees what was there.
	case u.before.Type != e.Type || e.Type != folder && !isUnchanged(u.before.header, e.header):
		return false
	case strings.IndexByte("esr", seen.Kind) > strings.IndexByte("esr", u.before.Kind):
		u.before = seen
	}
	dir, base := path.Dir(e.name), path.Base(e.name)
	if (e.Kind == replaces || e.Kind == modifies) && !u.written {
		u.written = true
		if a.writtenIn[dir] == nil {
			a.writtenIn[dir] = map[string]bool{}
		}
		a.writtenIn[dir][base] = u.before.Type != absent
	}
	// rustc lists folders only to find libraries, which it then reads. What else is there depends on the order of a build.
	if e.Kind == lists && e.by.name() != "rustc" && e.Type == folder && u.before.Type == folder && !a.isInNewFolder(e.name) {
		a.listings = append(a.listings, listing{e, maps.Clone(a.writtenIn[e.name])})
	}
	return true
}

// howMuchIsSeen returns what of a file's state a use depends on: that it exists, its size and date too, or its content.
func howMuchIsSeen(e entry) uint8 {
	switch {
	case e.Kind == reads, e.Kind == modifies:
		return reads
	case e.Kind != stats:
		return exists
	case e.Time > lastFixedDate && e.Type == regular:
		return reads // whether a build has written it again may depend on its content
	case isSource(e.name) && slices.Contains([]string{"cmake", "meson", "configure"}, e.by.name()):
		return exists // these look for each source file, and leave its date to make
	}
	return stats
}

func isSource(name string) bool {
	return slices.Contains([]string{".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".rs"}, path.Ext(name))
}

// isInNewFolder reports whether a folder above name did not exist when the step began, so that name did not either.
func (a *analysis) isInNewFolder(name string) bool {
	for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
		if u := a.uses[dir]; u != nil && u.before.Type == absent {
			return true
		}
	}
	return false
}

// isUnchanged compares two states. A negative offset means that the content was not kept.
func isUnchanged(before, after header) bool {
	switch {
	case before.Type != after.Type || before.Mode != after.Mode:
		return false
	case before.Type == absent || before.Type == folder:
		return true
	}
	return before.Time == after.Time && before.Size == after.Size &&
		(before.Offset < 0 || after.Offset < 0 || before.Offset == after.Offset)
}

func canRestore(state header) bool {
	return state.Type != other && (state.Type != folder || state.Mode&0o700 == 0o700)
}

// compareOutputs puts removals first, from the bottom up; then folders, from the top down; then files, oldest first.
func compareOutputs(a, b entry) int {
	rank := func(e entry) int { return strings.IndexByte("-dlf", e.Type) }
	switch {
	case a.Type != b.Type:
		return rank(a) - rank(b)
	case a.Type == absent:
		return strings.Compare(b.name, a.name)
	case a.Type == folder:
		return strings.Compare(a.name, b.name)
	}
	return cmp.Compare(a.Time, b.Time)
}
