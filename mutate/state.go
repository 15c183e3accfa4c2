package mutate

import (
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/patch"
)

// A state is a target after some rewrites.
type state struct {
	before, after *version // the same value if the fix does not touch the function
	hunks         []patch.Span
	turn          int // the one that made this state
	rewrite       Rewrite
	written       [][2]int // the lines that this turn's group of rules has written
}

func newState(before, after *version) (s state, err error) {
	s = state{before: before, after: after}
	if before.text != after.text {
		s.hunks, err = patch.Lines([]byte(before.text+"\n"), []byte(after.text+"\n"))
	}
	return s, err
}

// forget drops the analyses, which are large, and can be made again.
func (s *state) forget() {
	for _, v := range []*version{s.before, s.after} {
		v.analysis, v.lines = nil, nil
	}
}

// size is the number of lines that the fix removes and adds.
func (s *state) size() (lines int) {
	for _, h := range s.hunks {
		lines += h.OldEnd - h.OldStart + h.NewEnd - h.NewStart
	}
	for i, helper := range s.before.helpers {
		lines += 2 * differingLines(helper, s.after.helpers[i])
	}
	return lines
}

// differingLines counts the lines of the longer text that the other lacks.
func differingLines(a, b string) (lines int) {
	if strings.Count(a, "\n") < strings.Count(b, "\n") {
		a, b = b, a
	}
	for line := range strings.Lines(a) {
		if !strings.Contains(b, line) {
			lines++
		}
	}
	return lines
}

// merged joins the hunks that a diff would show as one.
func (s *state) merged() (spans []patch.Span) {
	for _, h := range s.hunks {
		if n := len(spans); n > 0 && h.OldStart-spans[n-1].OldEnd <= 2*contextLines {
			spans[n-1].OldEnd, spans[n-1].NewEnd = h.OldEnd, h.NewEnd
		} else {
			spans = append(spans, h)
		}
	}
	return spans
}

// places lists the ranges of lines that the fix's hunks change.
func (s *state) places() (ranges [][2]int) {
	for _, h := range s.merged() {
		ranges = append(ranges, [2]int{h.OldStart, h.OldEnd})
	}
	return ranges
}

// counterpart returns the lines after the fix that stand for a line before it.
func (s *state) counterpart(line int) (first, last int) {
	shift := 0
	for _, h := range s.hunks {
		if line < h.OldStart {
			break
		} else if line < h.OldEnd {
			return h.NewStart, h.NewEnd - 1
		}
		shift = h.NewEnd - h.OldEnd
	}
	return line + shift, line + shift
}

// writtenAfter adds the lines that o writes to s.written, and moves those below it.
func (s *state) writtenAfter(o offer) [][2]int {
	written, shift := slices.Clone(s.written), 0
	for _, e := range o.Edits {
		first, added := s.before.line(e.Start)+shift, strings.Count(e.Text, "\n")
		grown := added - strings.Count(s.before.text[e.Start:e.End], "\n")
		for i, r := range written {
			if r[0] >= first {
				written[i] = [2]int{r[0] + grown, r[1] + grown}
			}
		}
		written, shift = append(written, [2]int{first, first + added}), shift+grown
	}
	return written
}

// pair makes o before the fix, and its counterpart among twins after it. If that
// cannot be done it says why. If alone is set, what the fix removes needs no counterpart.
func (s *state) pair(o offer, twins []offer, alone bool) (next state, why string, err error) {
	const broken = "the rewritten function does not parse"
	before := s.before.apply(o.Proposal)
	if before.text == s.before.text {
		return next, "the rewrite changes nothing", nil
	} else if _, err := before.analyze(); err != nil {
		return next, broken, nil
	} else if s.after == s.before {
		return state{before: before, after: before}, "", nil
	}
	first, last := s.counterpart(o.line)
	twins = slices.DeleteFunc(slices.Clone(twins), func(twin offer) bool {
		elsewhere := o.OldName == "" && (twin.line < first || twin.line > last)
		// A fix of a condition may move into the helper with it.
		sameHelper := twin.Helper == o.Helper || o.rule.Name == "condition-helper" && twin.Helper != ""
		return elsewhere || twin.OldName != o.OldName || twin.NewName != o.NewName || !sameHelper
	})
	why = "the fix removes or changes the site"
	if alone && len(twins) == 0 && o.Helper == "" {
		if next, err = newState(before, s.after); err != nil || next.size() <= s.size() && next.size() > 0 {
			return next, "", err
		}
	}
	for _, twin := range twins[:min(len(twins), maxAttempts)] {
		if twin.Refusal != "" {
			why = "after the fix, " + twin.Refusal
			continue
		}
		if next, err = newState(before, s.after.apply(twin.Proposal)); err != nil {
			return next, "", err
		}
		if _, err := next.after.analyze(); err != nil {
			why = broken
		} else if next.size() > s.size() || next.size() == 0 && s.size() > 0 {
			why = "the fix would grow"
		} else {
			return next, "", nil
		}
	}
	return next, why, nil
}
