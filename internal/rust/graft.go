package rust

import (
	"cmp"
	"maps"
	"slices"
)

// A splice replaces the bytes [start, end) of a file.
type splice struct {
	start, end int
	text       string
}

// GraftTests returns code with the test items of donor in place of its own,
// and the keys of those whose module or impl block code lacks. Original is the
// unpatched file; needed has the words that test-only fields and statements use.
func GraftTests(code, donor, original *File, needed map[string]bool) (data []byte, unplaced []string) {
	if code.testOnly { // the patch made the whole file a test
		return donor.src, nil
	}
	own, at := code.byID(), map[int]bool{} // at: the starts of the items that were replaced
	declared, wasDeclared, wasCode := code.declared(), original.declared(), original.byID()
	var splices []splice
	given := map[string]bool{}
	for n, it := range donor.items {
		if !it.test {
			continue
		}
		text := string(donor.src[it.start:it.end])
		// An item that lost its attribute, or got another, is still the test's place.
		twinIsCode := slices.ContainsFunc(wasCode[it.id()], func(o item) bool { return !o.test })
		i := slices.IndexFunc(own[it.id()], func(o item) bool {
			return !at[o.start] && (o.test || !twinIsCode && (it.hasTests || o.conditional))
		})
		promoted := len(it.names) > 0 && !slices.ContainsFunc(it.names, func(name string) bool {
			return !declared[it.scope+"/"+name] || wasDeclared[it.scope+"/"+name]
		})
		end, hasScope := code.scopeEnd[it.scope]
		switch {
		case i >= 0:
			twin := own[it.id()][i]
			at[twin.start] = true
			splices = append(splices, splice{twin.start, twin.end, text})
		case promoted && !it.hasTests: // the fix needs this helper outside tests
		case hasScope:
			// Macros must precede their uses, so keep the order.
			for _, next := range donor.items[n+1:] {
				if twins := own[next.id()]; next.scope == it.scope && len(twins) > 0 {
					end = twins[0].start
					break
				}
			}
			splices = append(splices, splice{end, end, "\n" + text + "\n"})
		default:
			unplaced = append(unplaced, it.key)
		}
		for _, name := range it.names {
			given[it.scope+"/"+name] = true
		}
	}
	helpers := code.helpers(needed, wasDeclared)
	for _, it := range code.items {
		collides := slices.ContainsFunc(it.names, func(name string) bool { return given[it.scope+"/"+name] })
		if it.test && !at[it.start] && (!helpers[it.start] || collides) {
			splices = append(splices, splice{it.start, it.end, ""})
		}
	}
	return applySplices(code.src, splices), unplaced
}

// applySplices makes the splices, but none that lies inside another.
func applySplices(src []byte, splices []splice) []byte {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	out := make([]byte, 0, len(src))
	from := 0
	for _, s := range splices {
		if s.start >= from {
			out, from = append(append(out, src[from:s.start]...), s.text...), s.end
		}
	}
	return append(out, src[from:]...)
}

func (f *File) byID() map[string][]item {
	items := map[string][]item{}
	for _, it := range f.items {
		items[it.id()] = append(items[it.id()], it)
	}
	return items
}

// declared returns the names that non-test items declare, each after its scope.
func (f *File) declared() map[string]bool {
	names := map[string]bool{}
	for _, it := range f.items {
		for _, name := range it.names {
			names[it.scope+"/"+name] = names[it.scope+"/"+name] || !it.test
		}
	}
	return names
}

// helpers returns the starts of the test items that a test build cannot do
// without: those that test-only fields and statements use, and former code
// that now only the tests need.
func (f *File) helpers(needed, wasDeclared map[string]bool) map[int]bool {
	used, declared := maps.Clone(needed), f.declared()
	kept := map[int]bool{}
	for grew := true; grew; {
		grew = false
		for _, it := range f.items {
			wanted := slices.ContainsFunc(it.names, func(name string) bool {
				id := it.scope + "/" + name
				return !declared[id] && (used[name] || wasDeclared[id])
			})
			if !it.test || it.hasTests || kept[it.start] || !wanted {
				continue
			}
			kept[it.start], grew = true, true
			for _, t := range it.tokens {
				used[t.Text] = true
			}
		}
	}
	return kept
}
