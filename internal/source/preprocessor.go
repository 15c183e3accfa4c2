package source

import (
	"slices"
	"strings"
)

// Directive returns the preprocessor line whose # is at i, without the #.
func (ts Tokens) Directive(i int) Tokens {
	end := i + 1
	for end < len(ts) && ts[end].InDirective && ts[end].Kind != Directive {
		end++
	}
	return ts[i+1 : end]
}

// A Step is what a directive does to the conditionals that are open.
type Step int

// The steps.
const (
	NoStep    Step = iota // not a conditional directive
	If                    // #if, #ifdef or #ifndef
	Else                  // #else, or #elif in any of its forms
	Endif                 // #endif
	Unmatched             // an #else or #endif whose #if was not read
)

// Conditionals follows #if, #else and #endif. The zero value is outside any.
//
// It evaluates no condition. For callers that need brackets to balance, it
// prefers one branch of each conditional: the first, or after #if 0 the second.
type Conditionals struct {
	open       []conditional
	conditions Tokens
}

type conditional struct {
	start  int  // of its directives in conditions
	hidden bool // the current branch is not the preferred one, or lies in one that is not
	chosen bool // no later branch can be the preferred one
}

// Read takes the next directive, without its #.
func (c *Conditionals) Read(directive Tokens) Step {
	name, last := directive.At(0).Text, len(c.open)-1
	step := Else
	switch {
	case strings.HasPrefix(name, "if"):
		never := len(directive) == 2 && directive[1].Text == "0"
		c.open = append(c.open, conditional{len(c.conditions), c.Hidden() || never, c.Hidden() || !never})
		step = If
	case name != "endif" && name != "else" && !strings.HasPrefix(name, "elif"):
		return NoStep
	case name == "endif" && last < 0:
		return Unmatched
	case name == "endif":
		c.conditions, c.open = slices.Clip(c.conditions[:c.open[last].start]), c.open[:last]
		return Endif
	case last < 0: // a fragment that began in the first branch
		c.open = append(c.open, conditional{hidden: true, chosen: true})
		step = Unmatched
	default:
		c.open[last].hidden, c.open[last].chosen = c.open[last].chosen, true
	}
	c.conditions = append(c.conditions, directive...)
	return step
}

// Depth returns how many conditionals are open.
func (c *Conditionals) Depth() int { return len(c.open) }

// Hidden reports whether the code here lies outside the preferred branches.
func (c *Conditionals) Hidden() bool { return len(c.open) > 0 && c.open[len(c.open)-1].hidden }

// Conditions returns all that decides whether the code here is compiled: the
// directives of the open conditionals, outermost first. Later reads leave it intact.
func (c *Conditionals) Conditions() Tokens { return slices.Clip(c.conditions) }

// A Macro is what one #define says.
type Macro struct {
	Name     string
	Function bool     // it takes arguments
	Params   []string // "..." is given as __VA_ARGS__
	Body     Tokens
}

// ParseMacro reads a directive, without its # and with its brackets paired, if it is a #define.
func ParseMacro(directive Tokens) (m Macro, ok bool) {
	if len(directive) < 2 || directive[0].Text != "define" {
		return Macro{}, false
	}
	m = Macro{Name: directive[1].Text, Body: directive[2:]}
	if directive.Reads(2, "(") && directive[2].Start == directive[1].End {
		m.Function, m.Body = true, directive[directive.After(2):]
		for _, param := range directive.Inside(2).Split() {
			m.Params = append(m.Params, strings.Replace(param.At(0).Text, "...", "__VA_ARGS__", 1))
		}
	}
	return m, true
}
