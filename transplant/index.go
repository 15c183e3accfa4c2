package transplant

import (
	"index/suffixarray"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/source"
)

// A textIndex finds strings in one text. It reads the text for each until that has
// cost about as much as a suffix array would, and then builds one. So a few searches
// pay for no index, and many do not take the text's length each.
type textIndex struct {
	text     string
	read     int // bytes, by all searches so far
	suffixes *suffixarray.Index
}

const (
	readsPerIndex = 32   // passes over a text
	shortSearch   = 4096 // bytes, which are read in less time than a lookup may take
)

// find returns, in order, the offsets in a span at which want starts. Want must not be empty.
func (x *textIndex) find(want string, within span) (starts []int) {
	within = span{max(within.from, 0), min(within.to, len(x.text))}
	if within.len() > shortSearch && x.indexed(within.len()) {
		starts = slices.DeleteFunc(x.suffixes.Lookup([]byte(want), -1), func(i int) bool { return !within.holds(i) })
		slices.Sort(starts)
		return starts
	}
	text := x.text[:min(max(within.to-1, 0)+len(want), len(x.text))]
	for from := within.from; from < within.to; {
		n := indexText(text[from:], want)
		if n < 0 {
			break
		}
		starts, from = append(starts, from+n), from+n+1
	}
	return starts
}

func (x *textIndex) contains(want string) bool {
	if want != "" && x.indexed(len(x.text)) {
		return len(x.suffixes.Lookup([]byte(want), 1)) > 0
	}
	return indexText(x.text, want) >= 0
}

// indexed counts the cost of a search, and reports whether there is a suffix array for it.
func (x *textIndex) indexed(cost int) bool {
	x.read += cost
	if x.suffixes == nil && x.read > readsPerIndex*len(x.text) {
		x.suffixes = suffixarray.New([]byte(x.text))
	}
	return x.suffixes != nil
}

// indexText is strings.Index, which in indented code is several times as slow
// for a few lines as for their first bytes.
func indexText(text, want string) int {
	const short, long = 16, 4096 // past long, comparing at each candidate could cost more
	margin := len(want) - len(strings.TrimLeft(want, " \t"))
	if len(want) <= margin+short || len(want) > long {
		return strings.Index(text, want)
	}
	for at := 0; at+len(want) <= len(text); at++ {
		n := strings.Index(text[at+margin:], want[margin:margin+short])
		if n < 0 {
			break
		}
		at += n
		if strings.HasPrefix(text[at:], want) {
			return at
		}
	}
	return -1
}

// appendDigest adds two bytes that stand for a token, so that runs of tokens can be found as
// strings. With anyName set, all identifiers have the same.
func appendDigest(digests []byte, kind source.Kind, text string, anyName bool) []byte {
	var sum uint16
	for i := 0; i < len(text) && (!anyName || kind != source.Ident); i++ {
		sum = sum*31 + uint16(text[i])
	}
	return append(digests, byte(sum>>7)|0x80, byte(sum)&0x7f) // the top bits keep a match from starting halfway
}

// candidates returns, in order, the tokens in a span at which want may start: all at
// which it does, and perhaps others.
func (s *sourceFile) candidates(want source.Tokens, within span, anyName bool) (starts []int) {
	within = span{max(within.from, 0), min(within.to, len(s.tokens)-len(want)+1)}
	if len(want) == 0 || 2*within.len() <= shortSearch {
		for i := within.from; i < within.to; i++ {
			starts = append(starts, i)
		}
		return starts
	}
	if s.byTokens[anyName] == nil {
		all := make([]byte, 0, 2*len(s.tokens))
		for _, t := range s.tokens {
			all = appendDigest(all, t.kind, s.text[t.start:t.end], anyName)
		}
		s.byTokens[anyName] = &textIndex{text: string(all)}
	}
	var digests []byte
	for _, t := range want {
		digests = appendDigest(digests, t.Kind, t.Text, anyName)
	}
	starts = s.byTokens[anyName].find(string(digests), span{2 * within.from, 2 * within.to})
	for i := range starts {
		starts[i] /= 2
	}
	return starts
}
