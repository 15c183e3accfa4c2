package mutate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/patchbench/patchbench/mutate/internal/rules"
)

// A Rule is one kind of rewrite.
type Rule struct {
	Name string
	Doc  string // one line
	// Restructures puts the rule in a group of which only one is applied at each
	// place. Every other rule gets its own turn.
	Restructures bool
	// Times is how many sites are rewritten at each place; zero means one.
	Times int
	// Propose lists the rule's sites in f; the caller picks among them. For a fix it
	// is asked about the function before and after, and a rewrite is made only where
	// the two answers agree. An error ends the work.
	Propose func(ctx context.Context, f *Func) ([]Proposal, error)
}

// A Func is a function for a rule to work on. It must not be modified.
type Func struct {
	Path     string
	Name     string
	Language string // "c", "cpp", "go" or "rust"
	// Source is the definition, as earlier rewrites left it. A function whose lines
	// all end in CRLF is shown with LF.
	Source string
	// Seed is for the rule's own choices. It is the same before and after the fix.
	Seed uint64

	pass *rules.Pass
	file *sourceFile
}

// Taken reports whether a new variable called name might clash with anything that
// the function sees, before or after the fix.
func (f *Func) Taken(name string) bool { return f.pass != nil && f.pass.Taken(name) }

// An Edit replaces the bytes [Start, End) of [Func.Source] with Text.
type Edit struct {
	Start, End int
	Text       string
}

// A Proposal is a rewrite of one site, or the reason for leaving it alone.
type Proposal struct {
	At    int    // the site's offset in [Func.Source]
	Edits []Edit // in any order, and not overlapping
	// Helper is a declaration to put beside the function: before it in C and C++,
	// after it otherwise.
	Helper           string
	OldName, NewName string // as in [Rewrite]
	Refusal          string // if not empty, why the site is declined
}

// Rules returns the built-in rules, in the order in which they are applied.
func Rules() []Rule {
	rule := func(name, doc string, propose func(*rules.Pass) []rules.Proposal) Rule {
		return Rule{Name: name, Doc: doc, Propose: builtin(propose)}
	}
	restructuring := func(name, doc string, propose func(*rules.Pass) []rules.Proposal) Rule {
		return Rule{Name: name, Doc: doc, Restructures: true, Propose: builtin(propose)}
	}
	return []Rule{
		{Name: "rename", Doc: "rename a parameter or local variable", Times: 3, Propose: builtin(rules.Rename)},
		rule("loop-form", "change the form of a loop", rules.LoopForm),
		rule("swap-branches", "negate a condition and swap its branches", rules.SwapBranches),
		rule("swap-operands", "mirror a comparison", rules.SwapOperands),
		restructuring("extract-condition", "move a condition into a function", rules.ExtractCondition),
		restructuring("split-condition", "split a compound condition", rules.SplitCondition),
		restructuring("nest-else-if", "turn else if into a nested if", rules.NestElseIf),
		restructuring("continue-to-else", "turn if and continue into if and else", rules.ContinueToElse),
		restructuring("if-to-switch", "turn an if chain into a switch", rules.IfToSwitch),
		restructuring("switch-to-if", "turn a switch into an if chain", rules.SwitchToIf),
		restructuring("temporary", "keep a condition in a new variable", rules.IntroduceTemporary),
		restructuring("expand-assignment", "expand a compound assignment", rules.ExpandAssignment),
		rule("dead-code", "insert a statement that never runs", rules.DeadCode),
	}
}

// HidingRules returns the rules of [Hide], in order: those of [Rules] that read like a programmer's code, and
// three more that change the shape of a condition. Each declines to write a form that its file seldom has.
func HidingRules() []Rule {
	all := slices.DeleteFunc(Rules(), func(r Rule) bool {
		return slices.Contains([]string{"dead-code", "expand-assignment", "extract-condition"}, r.Name)
	})
	for _, r := range []Rule{
		{Name: "condition-helper", Doc: "move a condition that reads memory into a function", Propose: builtin(rules.ConditionHelper)},
		{Name: "extract-variable", Doc: "keep what a condition loads in a new variable", Propose: builtin(rules.ExtractVariable)},
		{Name: "inline-variable", Doc: "load in a condition what a variable held", Propose: builtin(rules.InlineVariable)},
	} {
		r.Restructures = true
		all = append(all, r)
	}
	for i, r := range all {
		all[i] = inOwnStyle(r)
	}
	return all
}

// RulesNamed returns the built-in rules with these names, in this order. Each gets a
// turn of its own, even if it is a restructuring.
func RulesNamed(names ...string) ([]Rule, error) {
	all := append(Rules(), HidingRules()...)
	picked := make([]Rule, len(names))
	for i, name := range names {
		at := slices.IndexFunc(all, func(r Rule) bool { return r.Name == name })
		if at < 0 {
			return nil, fmt.Errorf("no rule is named %q", name)
		}
		picked[i] = all[at]
		picked[i].Restructures = false
	}
	return picked, nil
}

func builtin(rule func(*rules.Pass) []rules.Proposal) func(context.Context, *Func) ([]Proposal, error) {
	return func(_ context.Context, f *Func) ([]Proposal, error) {
		if f.pass == nil {
			return nil, errors.New("a built-in rule needs a Func that Fix or File made")
		}
		var all []Proposal
		for _, p := range rule(f.pass) {
			edits := make([]Edit, len(p.Edits))
			for i, e := range p.Edits {
				edits[i] = Edit(e)
			}
			all = append(all, Proposal{
				At: p.At, Edits: edits, Helper: p.Helper, OldName: p.OldName, NewName: p.NewName, Refusal: p.Refusal,
			})
		}
		return all, nil
	}
}
