package oracle

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/added"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/internal/testlog"
	"github.com/patchbench/patchbench/validate/internal/judge"
)

// excuseWording sets aside the developer's tests that fail once the reference's new messages are in other words.
func (r *recorder) excuseWording(ctx context.Context, v Variant) (err error) {
	suite, edit := &r.oracle.Developer, r.Fix
	if edit.Changes, err = reword(edit.Changes); err != nil || edit.Changes == nil || len(suite.Distinguishing) == 0 {
		return err
	}
	tests, err := r.DeveloperChanges(edit)
	if err != nil {
		return nil // they are in the lines that were reworded
	}
	target, err := r.build(ctx, v, edit.Changes, tests)
	if judge.BuildFailure(err) != nil {
		return nil
	} else if err != nil {
		return err
	}
	run, err := r.runTests(ctx, target, edit.Changes, tests)
	picky := testlog.Without(suite.Distinguishing, run.Passed)
	if err == nil && len(picky) > 0 { // not by chance
		run, err = r.repeat(ctx, v, run)
		picky = testlog.Without(picky, run.Passed)
	}
	if err != nil || len(picky) == 0 {
		return err
	}
	r.setAside(NeedsWording, picky...)
	suite.excuse(picky, picky)
	if suite.BeyondCrash = max(0, suite.BeyondCrash-len(picky)); len(suite.Distinguishing) == 0 {
		suite.Skip = "set aside: the developer's tests ask for a message in the reference's own words"
	}
	return nil
}

var (
	twoWords = regexp.MustCompile(`\pL{2} +\pL{2}`)
	// wordOrCode matches an escape, a format's verb or field, or else a word, which it captures.
	wordOrCode = regexp.MustCompile(`\\.[[:xdigit:]]*|%[^a-zA-Z%"]*[hjlLtz]*[a-zA-Z%]|\{[^}]*\}|([a-zA-Z]+)`)
	searches   = regexp.MustCompile(`(?i)cmp|compare|equal|prefix|suffix|_with$|contains|index|find|strstr`)
)

// reword returns a fix with other letters in each message that it adds, or nil if it adds none.
// A message is a string of several words that nothing is compared with.
func reword(fix []patch.Change) (reworded []patch.Change, err error) {
	for i, c := range fix {
		tokens, texts, err := added.Tokens(c, source.String)
		if err != nil {
			return nil, err
		} else if len(texts) == 0 {
			continue
		}
		old, data := string(c.Old.Data), slices.Clone(c.New.Data)
		for _, at := range texts {
			t := tokens[at]
			if !twoWords.MatchString(t.Text) || isCompared(tokens, at) || strings.Count(string(c.New.Data), t.Text) <= strings.Count(old, t.Text) {
				continue
			}
			text := data[t.Start+strings.IndexAny(t.Text, "\"`") : t.End]
			for _, m := range wordOrCode.FindAllSubmatchIndex(text, -1) {
				for n := m[2]; n < m[3]; n++ {
					text[n] = 'z'
				}
			}
			if reworded == nil {
				reworded = slices.Clone(fix)
			}
			reworded[i].New = &patch.Blob{Data: data, Mode: c.New.Mode}
		}
	}
	return reworded, nil
}

// isCompared reports whether a token is an operand of a comparison, or an argument of a function that searches or compares.
func isCompared(tokens source.Tokens, at int) bool {
	if tokens.At(at-1).Is("==", "!=", "case") || tokens.At(at+1).Is("==", "!=", "=>") {
		return true
	}
	for depth := 0; at > 0 && !tokens[at].Is(";", "{", "}"); at-- {
		if tokens[at].Is(")") {
			depth++
		} else if tokens[at].Is("(") {
			if depth--; depth < 0 {
				return searches.MatchString(tokens[at-1].Text)
			}
		}
	}
	return false
}
