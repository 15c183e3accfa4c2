package diffbleu

import (
	"math"

	"github.com/patchbench/patchbench/internal/source"
)

// These are CodeBLEU's.
const (
	maxOrder      = 4
	smoothedZero  = 0.1
	keywordWeight = 5 // times that of any other token
)

// ngrams holds the n-grams of each order at that index. Keywords are kept apart
// from the other unigrams, at index 0.
type ngrams [maxOrder + 1]bag

// newNgrams marks each token with its side. No n-gram spans both sides.
func newNgrams(removed, added []token) ngrams {
	var g ngrams
	for n := 1; n < len(g); n++ {
		g[n] = make(bag, 0, len(removed)+len(added))
	}
	for side, tokens := range [][]token{removed, added} {
		for i, first := range tokens {
			gram := id(side)
			for n, t := range tokens[i:min(i+maxOrder, len(tokens))] {
				gram = gram.then(t.id)
				if n == 0 && first.kind == source.Keyword {
					g[0] = append(g[0], gram)
				} else {
					g[n+1] = append(g[n+1], gram)
				}
			}
		}
	}
	for n := range g {
		g[n] = newBag(g[n])
	}
	return g
}

// An overlap counts n-grams, indexed as in ngrams.
type overlap struct {
	reference, candidate, shared [maxOrder + 1]int
	// length counts the candidate's tokens in hunks that matched, so that unrelated
	// code cannot buy off the penalty for brevity.
	length int
}

func newOverlap(reference, candidate ngrams) overlap {
	var o overlap
	for n := range reference {
		o.reference[n], o.candidate[n] = len(reference[n]), len(candidate[n])
		o.shared[n] = reference[n].shared(candidate[n])
	}
	if o.reference[0]+o.reference[1] > 0 {
		o.length = o.candidate[0] + o.candidate[1]
	}
	return o
}

func (o *overlap) add(other overlap) {
	o.length += other.length
	for n := range o.shared {
		o.reference[n] += other.reference[n]
		o.candidate[n] += other.candidate[n]
		o.shared[n] += other.shared[n]
	}
}

// bleu is precision, with a penalty for a candidate shorter than the reference.
func (o overlap) bleu() float64 {
	score := o.mean(o.candidate, 1)
	if r, c := o.reference[0]+o.reference[1], o.length; 0 < c && c < r {
		score *= math.Exp(1 - float64(r)/float64(c))
	}
	return score
}

// weighted is recall, with keywords counting for more among the unigrams.
func (o overlap) weighted() float64 { return o.mean(o.reference, keywordWeight) }

// mean is the geometric mean of the shares of total that matched. An order that
// neither patch has is left out, so that a patch of two tokens can score 1.
func (o overlap) mean(total [maxOrder + 1]int, keyword int) float64 {
	if o.shared[0]+o.shared[1] == 0 {
		return 0
	}
	product, orders := float64(keyword*o.shared[0]+o.shared[1])/float64(keyword*total[0]+total[1]), 1
	for n := 2; n <= maxOrder && o.reference[n]+o.candidate[n] > 0; n++ {
		product *= max(float64(o.shared[n]), smoothedZero) / float64(max(total[n], 1))
		orders++
	}
	return math.Pow(product, 1/float64(orders))
}
