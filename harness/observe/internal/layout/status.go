package layout

import (
	"debug/dwarf"
	"regexp"
	"slices"

	"github.com/patchbench/patchbench/harness/observe/internal/names"
)

func (t *table) enumerationField(r resolved, at place) field {
	f, all := t.leaf(at, enumeration, t.sizeOf(r.entry)), r.childrenOf(dwarf.TagEnumerator)
	if _, found := t.enumeratorIDs[r.entry]; !found {
		t.enumeratorIDs[r.entry] = uint32(len(t.enumerators))
		hasSuccess := slices.ContainsFunc(all, isSuccess)
		for _, e := range all {
			value := uint32(e.number(dwarf.AttrConstValue)) & uint32(1<<(8*min(t.sizeOf(r.entry), 4))-1)
			t.enumerators = append(t.enumerators, enumerator{t.nameID(e.name()), value, outcomeOf(e, hasSuccess)})
		}
	}
	f.Target, f.Count = t.enumeratorIDs[r.entry], uint32(len(all))
	if at.path == "" {
		f.Flags |= status
	}
	return f
}

var noError = regexp.MustCompile(`(noerror|err(or)?none)$`)

func isSuccess(e *entry) bool {
	name := plainName(e.name())
	return names.Success.Ends(e.name()) || noError.MatchString(name)
}

// outcomeOf says what an enumerator means.
// Beside one for success, any other that does not tell of progress is a failure.
func outcomeOf(e *entry, hasSuccess bool) uint32 {
	switch name := e.name(); {
	case isSuccess(e):
		return accepted
	case names.Failure.In(name):
		return rejected
	case hasSuccess && !names.Progress.In(name):
		return rejected
	}
	return unknown
}

// statusFlag returns the flag of a member that says whether its struct stands for success, or 0.
func (t *table) statusFlag(name string, held resolved) uint32 {
	isNumber := held.is(dwarf.TagBaseType)
	switch plain := plainName(name); {
	case held.is(dwarf.TagEnumerationType) && names.Status.In(name):
		if slices.ContainsFunc(held.childrenOf(dwarf.TagEnumerator), isSuccess) {
			return status
		}
	case isNumber && (names.Success.Has(plain) || plain == "valid"):
		return goodIfSet
	case isNumber && names.Error.Has(plain):
		return badIfSet
	}
	return 0
}
