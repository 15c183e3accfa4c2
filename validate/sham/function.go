package sham

import (
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
)

// A parameter is one of a function's, with its type as written, and without spaces.
type parameter struct{ name, typ string }

func (p parameter) isLength() bool {
	return !strings.Contains(p.typ, "*") && (sizeName.MatchString(p.name) || strings.Contains(p.typ, "size"))
}

func (s site) parameters() (params []parameter) {
	for n := range s.fn.Node.Preorder() {
		if n.Start >= s.fn.Body.Start {
			break
		}
		if !n.Is("parameter_declaration", "parameter") {
			continue
		}
		for id := range n.Preorder() {
			if id.Kind == "identifier" {
				typ := string(s.Source[n.Start:id.Start]) + string(s.Source[id.End:n.End])
				params = append(params, parameter{id.Text(), strings.Join(strings.Fields(typ), "")})
				break
			}
		}
	}
	return params
}

// returns lists statements that may leave the function, the likeliest to build first.
func (s site) returns() []string {
	switch s.Language {
	case lang.Go:
		if results := s.fn.Node.Child("result"); results.Is("parameter_list") && hasNamedResult(results) {
			return []string{"return"}
		}
		return []string{strings.TrimSpace("return " + strings.Join(s.goResults(), ", "))}
	case lang.Rust:
		if strings.Contains(s.fn.Node.Child("return_type").Text(), "Result") {
			return []string{"return Ok(Default::default());", "return Ok(0.into());"}
		}
		return []string{"return Default::default();", "return 0.into();"}
	}
	for n := range s.fn.Body.Preorder() {
		if n.Kind == "return_statement" && len(n.NamedChildren()) > 0 {
			if s.Language == lang.CPP {
				return []string{"return {};"}
			}
			return []string{"return 0;"}
		}
	}
	return []string{"return;"}
}

func hasNamedResult(results *source.Node) bool {
	return slices.ContainsFunc(results.Children, func(p *source.Node) bool { return p.Child("name") != nil })
}

// goResults returns the zero value of each result of a Go function.
func (s site) goResults() (zeros []string) {
	result := s.fn.Node.Child("result")
	if result == nil {
		return nil
	}
	if !result.Is("parameter_list") {
		return []string{"*new(" + result.Text() + ")"}
	}
	for _, p := range result.NamedChildren() {
		names := len(p.NamedChildren()) - 1 // as in (a, b int)
		zeros = append(zeros, slices.Repeat([]string{"*new(" + p.Child("type").Text() + ")"}, max(names, 1))...)
	}
	return zeros
}

// when returns a statement that does action if condition holds.
func (s site) when(condition, action string) string {
	switch s.Language {
	case lang.Go:
		return "if " + condition + " { " + action + " }; "
	case lang.Rust:
		return "if " + condition + " { " + action + " } "
	}
	return "if (" + condition + ") { " + action + " } "
}

// truth spells a constant condition.
func (s site) truth(value bool) string {
	if s.Language.IsC() {
		return map[bool]string{true: "1", false: "0"}[value]
	}
	return fmt.Sprint(value)
}

// onEntry returns the variants in which the function returns at once if condition holds.
func (s site) onEntry(condition string) (variants [][]patch.Change) {
	for _, leave := range s.returns() {
		variants = append(variants, s.with(insert(s.fn.Body.Start+1, " "+s.when(condition, leave))))
	}
	return variants
}
