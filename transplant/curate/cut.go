package curate

import (
	"context"
	"math/bits"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
)

// maxCuts is how many statements [Fix.Cut] tries.
const maxCuts = 12

// Cut looks inside the [Source] hunks for statements that change behaviour which the bug does not
// need, and leaves them in the vulnerable tree, so that no patch is asked to guess them.
//
// A statement goes if the fixed tree without it isOtherFix, and the vulnerable tree with
// it hasBug. It tries each once, and at most twelve. On error the hunks may be partly cut.
func (f *Fix) Cut(ctx context.Context, isOtherFix, hasBug Probe) error {
	tries := 0
	for _, file := range f.files {
		for i, span := range file.spans {
			hunk := &f.Hunks[file.first+i]
			parts := statements(file.Path, lines(file.Old), lines(file.New), span)
			for n := 0; hunk.Role == Source && n < len(parts) && bits.OnesCount64(hunk.Cut)+1 < len(parts) && tries < maxCuts; n++ {
				tries++
				only := f.changesOf(func(h, statement int) bool { return h == file.first+i && statement == n })
				objection, err := isOtherFix(ctx, patch.Overlay(f.after, patch.Inverse(only)))
				if err != nil {
					return err
				} else if objection != "" {
					continue
				}
				uncut := hunk.Cut
				hunk.Cut |= 1 << n
				if objection, err = hasBug(ctx, f.Without(Source)); objection != "" || err != nil {
					hunk.Cut = uncut
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// statements cuts a span into the changes of single statements: one replaces another that is like it, or is added or removed.
func statements(name string, was, is []string, s patch.Span) (parts []patch.Span) {
	language := lang.Of(name)
	if language == "" {
		return []patch.Span{s}
	}
	old, fixed := statementsOf(language, was[s.OldStart:s.OldEnd]), statementsOf(language, is[s.NewStart:s.NewEnd])
	for len(old)+len(fixed) > 0 {
		isLikeOld := func(s []string) bool { return len(old) > 0 && alike(old[0][0], s[0]) }
		part := patch.Span{OldStart: s.OldStart, NewStart: s.NewStart}
		twin := slices.IndexFunc(fixed, isLikeOld)
		if len(old) == 1 && len(fixed) == 1 {
			twin = 0
		}
		if twin >= 0 || len(old) == 0 {
			s.NewStart, fixed = s.NewStart+len(fixed[0]), fixed[1:]
		}
		if twin <= 0 && len(old) > 0 {
			s.OldStart, old = s.OldStart+len(old[0]), old[1:]
		}
		part.OldEnd, part.NewEnd = s.OldStart, s.NewStart
		parts = append(parts, part)
	}
	return parts
}

// statementsOf groups lines into outermost statements, each with the comments before it. A wrong guess only fails to build.
func statementsOf(language lang.Language, text []string) (groups [][]string) {
	start := 0
	for i, line := range text {
		code, _, _ := strings.Cut(line, "//")
		code, _, _ = strings.Cut(code, "/*")
		code = strings.TrimSpace(code)
		ends := strings.HasSuffix(code, ";") || strings.HasSuffix(code, "}") || language == lang.Go && code != ""
		goesOn := i+1 < len(text) && strings.HasPrefix(strings.TrimSpace(text[i+1]), "else")
		if n := len(groups) - 1; n >= 0 && start == i && plain(line) == "" {
			groups[n], start = text[start-len(groups[n]):i+1], i+1
		} else if i+1 == len(text) || ends && !goesOn && nesting(text[start:i+1]) == 0 {
			groups, start = append(groups, text[start:i+1]), i+1
		}
	}
	return groups
}
