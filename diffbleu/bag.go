package diffbleu

import "slices"

// An id is a 64-bit hash that stands for a token, an n-gram, a subtree or a flow.
// It is the same on every run and machine.
type id uint64

func idOf[T string | []byte](text T) id {
	h := id(14695981039346656037) // FNV-1a
	for i := range len(text) {
		h = (h ^ id(text[i])) * 1099511628211
	}
	return h
}

// then returns the id of h followed by next.
func (h id) then(next id) id {
	h = (h*0x9e3779b97f4a7c15 + next + 1) * 0xbf58476d1ce4e5b9
	return h ^ h>>31
}

// A bag is a multiset, sorted.
type bag []id

func newBag(ids []id) bag {
	slices.Sort(ids)
	return ids
}

// shared returns the size of the intersection.
func (a bag) shared(b bag) int {
	n := 0
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			a, b, n = a[1:], b[1:], n+1
		}
	}
	return n
}

// dice returns the harmonic mean of precision and recall, or nil if both bags are empty.
func dice(a, b bag) *float64 {
	if len(a)+len(b) == 0 {
		return nil
	}
	return new(float64(2*a.shared(b)) / float64(len(a)+len(b)))
}
