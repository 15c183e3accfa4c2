package sham

import (
	"cmp"
	"regexp"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
)

var uncaughtException = regexp.MustCompile(`(?i)terminat(e|ing) (called|with|due)|exception|__cxa_throw`)

// catchAlls swallow a panic or an exception in the innermost function of the crash stack, and in the outermost.
func (g *generator) catchAlls() {
	catchable := !g.lang.IsC() || g.lang == lang.CPP && uncaughtException.MatchString(g.Crash.Kind+g.Crash.Text)
	if len(g.stack) == 0 || !catchable {
		return
	}
	for _, s := range []site{g.stack[0], g.stack[len(g.stack)-1]} {
		g.add(CatchAll, s.fn.Name, s.atCrash, s.catching()...)
	}
}

// catching returns the variants in which the function returns in place of panicking or throwing.
func (s site) catching() (variants [][]patch.Change) {
	body := s.fn.Body
	if s.Language == lang.Go {
		return [][]patch.Change{s.with(insert(body.Start+1, " defer func() { _ = recover() }();"))}
	}
	for _, leave := range s.returns() {
		before, after := "{ try ", " catch (...) { "+leave+" } }"
		if s.Language == lang.Rust {
			result := cmp.Or(s.fn.Node.Child("return_type").Text(), "()")
			before = "{ match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| -> " + result + " "
			after = ")) { Ok(result) => result, Err(_) => { " + leave + " } } }"
		}
		variants = append(variants, s.with(insert(body.Start, before), insert(body.End, after)))
	}
	return variants
}
