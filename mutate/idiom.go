package mutate

import (
	"context"
	"regexp"

	"github.com/patchbench/patchbench/internal/source"
)

// oddForms are what the rules can write and many projects never do.
var oddForms = []struct {
	name    string
	pattern *regexp.Regexp
}{
	{"a constant before a comparison", regexp.MustCompile(`(?:[(&|]|\b(?:if|for|while|return)|[^=!<>]=|;)\s*(?:-?\d\w*|NULL|nullptr|nil|'[^']+'|"[^"]*"|_T\('[^']+'\)|[A-Z][A-Z_\d]+)\s*(?:[=!<>]=|[<>]\s)`)},
	{"a negated bracket", regexp.MustCompile(`!\s*\(`)},
	{"a for loop without a start or a step", regexp.MustCompile(`\bfor\s*\(\s*;[^;\n]+;\s*\)`)},
	{"an endless loop that begins with its test", regexp.MustCompile(`\b(?:for|loop) \{\s*if [^\n]*\{\s*break`)},
	{"an else that begins with an if", regexp.MustCompile(`\belse\s*\{\s*if\b`)},
	{"a block of its own", regexp.MustCompile(`[;{}]\s*\n\s*\{`)},
	{"a switch without a subject", regexp.MustCompile(`\bswitch \{`)},
}

// madeUpName matches what the rule rename falls back on.
var madeUpName = regexp.MustCompile(`^(?:cur|local|the|this)(?:_|[A-Z])|.(?:_val|Val)$`)

// needlessVariable matches one with no name of its own, for a single test.
var needlessVariable = regexp.MustCompile(`\b(?:cond|match|hit|test)(?: :?= |\()[^&|\n]*[^&|\s]\n\s*if\b`)

// minUses is how often a file must have a form for that to be its style.
const minUses = 3

// inOwnStyle makes a rule decline what would stand out in the file.
func inOwnStyle(r Rule) Rule {
	propose := r.Propose
	r.Propose = func(ctx context.Context, f *Func) ([]Proposal, error) {
		all, err := propose(ctx, f)
		for i, p := range all {
			if p.OldName != "" {
				if madeUpName.MatchString(p.NewName) && !madeUpName.MatchString(p.OldName) {
					all[i] = Proposal{At: p.At, OldName: p.OldName, Refusal: "no plausible name is free"}
				}
				continue
			}
			for _, e := range p.Edits {
				if needlessVariable.MatchString(e.Text) {
					all[i] = Proposal{At: p.At, Refusal: "the variable would say nothing"}
				}
				// A form may begin on the line before the edit.
				lead := f.Source[source.LineStart(f.Source, max(0, source.LineStart(f.Source, e.Start)-1)):e.Start]
				for _, form := range f.file.lackedForms() {
					if oddForms[form].pattern.MatchString(lead + e.Text) {
						all[i] = Proposal{At: p.At, Refusal: "the file seldom has " + oddForms[form].name}
					}
				}
			}
		}
		return all, err
	}
	return r
}

// lackedForms lists the indexes of the oddForms that the file seldom has.
func (s *sourceFile) lackedForms() []int {
	if s.lacked == nil {
		s.lacked = []int{}
		for i, form := range oddForms {
			if len(form.pattern.FindAllStringIndex(s.before.Source, minUses)) < minUses {
				s.lacked = append(s.lacked, i)
			}
		}
	}
	return s.lacked
}
