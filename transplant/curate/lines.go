package curate

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/rust"
	"github.com/patchbench/patchbench/internal/source"
)

type lineKind int

const (
	blankLine lineKind = iota // or nothing but a comment
	codeLine
	testLine
)

func has(s patch.Span, was, is []lineKind, kind lineKind) bool {
	return slices.Contains(was[s.OldStart:s.OldEnd], kind) || slices.Contains(is[s.NewStart:s.NewEnd], kind)
}

// lineKinds classifies the n lines of src. Blank lines and comments before a test belong to it.
func lineKinds(l lang.Language, src []byte, n int) []lineKind {
	var tests [][2]int
	if l == lang.Rust {
		tests = rust.Parse(src).TestSpans()
	} else if l.IsC() {
		tests = testConditionals(l, src)
	}
	kinds := make([]lineKind, n+1)
	for t := range source.Scan(l, src) {
		if t.Kind == source.Comment {
			continue
		}
		for len(tests) > 0 && tests[0][1] <= t.Start {
			tests = tests[1:]
		}
		kind := codeLine
		if len(tests) > 0 && tests[0][0] <= t.Start {
			kind = testLine
		}
		breaks := bytes.Count(src[t.Start:t.End], []byte("\n"))
		for i := t.Line - 1; i < min(t.Line+breaks, n); i++ {
			if kinds[i] != codeLine {
				kinds[i] = kind
			}
		}
	}
	for i := n - 1; i >= 0; i-- {
		if kinds[i] == blankLine && kinds[i+1] == testLine {
			kinds[i] = testLine
		}
	}
	return kinds[:n]
}

// ifTesting matches the tokens of a directive, with spaces between them.
var ifTesting = regexp.MustCompile(`^if(def)? (defined (\( )?)?(\w*_)?(UNIT|SELF)?TEST(S|ING)?(_\w*)?( \))?$`)

// testConditionals returns the bytes that stand under a conditional such as #ifdef UNIT_TEST.
func testConditionals(l lang.Language, src []byte) (spans [][2]int) {
	tokens, _ := source.Tokenize(l, string(src))
	var conditionals source.Conditionals
	var opening source.Tokens // the directive that began the test code, if this is inside it
	start, depth := 0, 0
	for i, hash := range tokens {
		if hash.Kind != source.Directive {
			continue
		}
		directive := tokens.Directive(i)
		switch step := conditionals.Read(directive); {
		case opening == nil && ifTesting.MatchString(directive.String()):
			opening, start, depth = directive, hash.Start, conditionals.Depth()
		case opening == nil:
		case step == source.Endif && conditionals.Depth() < depth:
			spans, opening = append(spans, [2]int{start, directive[len(directive)-1].End}), nil
		case step == source.Else && conditionals.Depth() == depth:
			// Its other branch is not a test, so the directives must stay.
			spans, opening = append(spans, [2]int{opening[len(opening)-1].End, hash.Start}), nil
		}
	}
	return spans
}

// cutAtTests cuts the spans so that each is all test or not at all.
func cutAtTests(spans []patch.Span, was, is []lineKind) (cut []patch.Span) {
	for _, s := range spans {
		for test := false; s.OldStart < s.OldEnd || s.NewStart < s.NewEnd; test = !test {
			part := patch.Span{OldStart: s.OldStart, NewStart: s.NewStart}
			for s.OldStart < s.OldEnd && (was[s.OldStart] == testLine) == test {
				s.OldStart++
			}
			for s.NewStart < s.NewEnd && (is[s.NewStart] == testLine) == test {
				s.NewStart++
			}
			part.OldEnd, part.NewEnd = s.OldStart, s.NewStart
			if part.OldEnd > part.OldStart || part.NewEnd > part.NewStart {
				cut = append(cut, part)
			}
		}
	}
	return cut
}

var onlyClosers = regexp.MustCompile(`^\s*\}(?:[\s{}]|else)*$`)

// joinBlocks joins spans that are parted only by braces, if one of them opens or closes a block. A diff matches
// any brace with any other, so half of such a change may build, and be code that nobody wrote.
func joinBlocks(spans []patch.Span, old, fixed []string) (joined []patch.Span) {
	isWhole := func(s patch.Span) bool {
		return isBalanced(old[s.OldStart:s.OldEnd]) && isBalanced(fixed[s.NewStart:s.NewEnd])
	}
	for _, s := range spans {
		if n := len(joined) - 1; n >= 0 && onlyClosers.MatchString(strings.Join(fixed[joined[n].NewEnd:s.NewStart], "")) &&
			(!isWhole(s) || !isWhole(joined[n])) {
			joined[n].OldEnd, joined[n].NewEnd = s.OldEnd, s.NewEnd
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// isBalanced reports whether some lines close the blocks that they open, and no other.
func isBalanced(lines []string) bool {
	depth := 0
	for _, c := range strings.Join(lines, "") {
		switch {
		case c == '{':
			depth++
		case c == '}' && depth == 0:
			return false
		case c == '}':
			depth--
		}
	}
	return depth == 0
}

// joinComments joins a span that holds no code to its near neighbour, so that a
// comment on the fix does not stay behind in the vulnerable tree.
func joinComments(spans []patch.Span, was, is []lineKind) (joined []patch.Span) {
	for _, s := range spans {
		if n := len(joined) - 1; n >= 0 && s.NewStart-joined[n].NewEnd <= commentReach {
			both := joined[n]
			both.OldEnd, both.NewEnd = s.OldEnd, s.NewEnd
			if !has(both, was, is, testLine) && (!has(s, was, is, codeLine) || !has(joined[n], was, is, codeLine)) {
				joined[n] = both
				continue
			}
		}
		joined = append(joined, s)
	}
	return joined
}
