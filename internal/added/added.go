// Package added finds the tokens that a change adds to a source file.
package added

import (
	"slices"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
)

// Tokens returns the tokens of a file after a change, and the indexes of those of a kind that are on added lines.
// A file that is created or deleted, or is no code, has none.
func Tokens(c patch.Change, kind source.Kind) (tokens source.Tokens, indexes []int, err error) {
	if c.Old == nil || c.New == nil || lang.Of(c.Path) == "" {
		return nil, nil, nil
	}
	spans, err := patch.Lines(c.Old.Data, c.New.Data)
	tokens, _ = source.Tokenize(lang.Of(c.Path), string(c.New.Data))
	for i, t := range tokens {
		if t.Kind == kind && slices.ContainsFunc(spans, func(s patch.Span) bool { return s.NewStart < t.Line && t.Line <= s.NewEnd }) {
			indexes = append(indexes, i)
		}
	}
	return tokens, indexes, err
}
