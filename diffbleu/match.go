package diffbleu

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

const (
	// A hunk matches the one that holds most of its n-grams, if that is at least
	// one in minShare.
	minShare = 5
	// An n-gram in more hunks than this says nothing about which to match, and
	// following it would take quadratic time.
	maxHolders = 32
)

// A class is the hunks of one patch that have the same tokens.
type class struct {
	key   id
	hunks []*hunk
	grams []id // distinct
}

// An index finds the classes of one patch that hold an n-gram.
type index struct {
	classes []class // by key, so that the order of hunks cannot matter
	holders map[id][]int
}

func newIndex(hunks []*hunk) index {
	byKey := map[id][]*hunk{}
	for _, h := range hunks {
		byKey[h.key] = append(byKey[h.key], h)
	}
	size := 0
	for _, twins := range byKey {
		size += 2 * (twins[0].Removed + twins[0].Added) // about half of the four a token are distinct
	}
	x := index{holders: make(map[id][]int, size)}
	for i, key := range slices.Sorted(maps.Keys(byKey)) {
		c := class{key: key, hunks: byKey[key]}
		for _, grams := range c.hunks[0].grams {
			c.grams = append(c.grams, grams...)
		}
		c.grams = slices.Compact(c.grams)
		for _, gram := range c.grams {
			if len(x.holders[gram]) <= maxHolders {
				x.holders[gram] = append(x.holders[gram], i)
			}
		}
		x.classes = append(x.classes, c)
	}
	return x
}

// partner returns the class in x that best matches c, which is of the other patch.
func (x index) partner(c class) (best int, ok bool) {
	same, ok := slices.BinarySearchFunc(x.classes, c, func(a, b class) int { return cmp.Compare(a.key, b.key) })
	if ok {
		return same, true
	}
	votes, distinguishing := map[int]int{}, 0
	for _, gram := range c.grams {
		if holders := x.holders[gram]; len(holders) <= maxHolders {
			distinguishing++
			for _, i := range holders {
				votes[i]++
			}
		}
	}
	if len(votes) == 0 {
		return 0, false
	}
	best = slices.MinFunc(slices.Collect(maps.Keys(votes)), func(i, j int) int {
		return cmp.Or(votes[j]-votes[i], len(x.classes[i].grams)-len(x.classes[j].grams), i-j)
	})
	return best, votes[best]*minShare >= distinguishing
}

// A group is hunks that are joined by matches. Either side may be empty.
type group struct{ reference, candidate []*hunk }

// matchHunks joins every hunk to its partner, so that one hunk can match several.
func matchHunks(reference, candidate *change) []*group {
	offset := len(reference.index.classes)
	// A union-find forest over the classes of both patches.
	root := make([]int, offset+len(candidate.index.classes))
	for i := range root {
		root[i] = i
	}
	find := func(i int) int {
		for ; root[i] != i; i = root[i] {
			root[i] = root[root[i]]
		}
		return i
	}
	classOf := map[*hunk]int{}
	link := func(from, to index, fromOffset, toOffset int) {
		for i, c := range from.classes {
			if j, ok := to.partner(c); ok {
				root[find(fromOffset+i)] = find(toOffset + j)
			}
			for _, h := range c.hunks {
				classOf[h] = fromOffset + i
			}
		}
	}
	link(reference.index, candidate.index, 0, offset)
	link(candidate.index, reference.index, offset, 0)

	var groups []*group
	byRoot := make([]*group, len(root))
	groupOf := func(h *hunk) *group {
		i := find(classOf[h])
		if byRoot[i] == nil {
			byRoot[i] = &group{}
			groups = append(groups, byRoot[i])
		}
		return byRoot[i]
	}
	for _, h := range reference.hunks {
		g := groupOf(h)
		g.reference = append(g.reference, h)
	}
	for _, h := range candidate.hunks {
		g := groupOf(h)
		g.candidate = append(g.candidate, h)
	}
	return groups
}

func (g *group) overlap() overlap { return newOverlap(pool(g.reference), pool(g.candidate)) }

func pool(hunks []*hunk) ngrams {
	var all ngrams
	for n := range all {
		for _, h := range hunks {
			all[n] = append(all[n], h.grams[n]...)
		}
		all[n] = newBag(all[n])
	}
	return all
}

func places(hunks []*hunk) []Hunk {
	var list []Hunk
	for _, h := range hunks {
		list = append(list, h.Hunk)
	}
	return list
}

// unparsedHunks returns the hunks of every group in which one did not parse, so
// that like is compared with like, and where those that did not parse are.
func unparsedHunks(groups []*group) (unparsed map[*hunk]bool, where []string) {
	unparsed = map[*hunk]bool{}
	for _, g := range groups {
		hunks := slices.Concat(g.reference, g.candidate)
		i := slices.IndexFunc(hunks, func(h *hunk) bool { return h.Unparsed })
		if i < 0 {
			continue
		}
		where = append(where, fmt.Sprintf("%s:%d", hunks[i].Path, hunks[i].Line))
		for _, h := range hunks {
			unparsed[h] = true
		}
	}
	return unparsed, where
}
