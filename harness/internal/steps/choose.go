package steps

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Steps returns the steps that are worth skipping. Of a test command it returns only those that configure and
// compile: a test that is skipped could not show that it is flaky.
func (t *Trace) Steps(ofTests bool) (steps []Step) {
	for _, p := range t.processes {
		const leastCPU, leastWall = 4 * time.Millisecond, 100 * time.Millisecond
		if p.last == 0 || p.spoiled || p.cpu < leastCPU && p.wall < leastWall || ofTests && !p.onlyBuilds() {
			continue
		}
		// A step that only waits may be waiting for another.
		step, ok := t.analyse(p)
		if ok && (p.cpu >= leastCPU || len(step.outputs) > 0) && !slices.ContainsFunc(step.outputs, holdsDates) {
			steps = append(steps, step)
		}
	}
	return steps
}

var buildTool = regexp.MustCompile(
	`^(.*-)?(cc|c\+\+|gcc|g\+\+|clang|clang\+\+|cc1|cc1plus|as|ld|rustc)(-[\d.]+)?$|^(configure|autoreconf)$`)

func (p *process) onlyBuilds() bool {
	has := func(words ...string) bool {
		return slices.ContainsFunc(p.words, func(word string) bool { return slices.Contains(words, word) })
	}
	switch name := p.name(); {
	case p.isBuilt:
		return false
	case name == "cmake":
		return !has("--build", "--workflow", "-E", "-P")
	case name == "meson":
		return has("setup")
	case name == "libtool":
		return has("--mode=compile", "--mode=link")
	default:
		return buildTool.MatchString(name)
	}
}

// holdsDates reports whether an output is where ninja or cargo notes the dates of other files.
// Those would not match the dates that a skipped step gives them, and all would be built again.
func holdsDates(e entry) bool {
	return e.Type == regular && (path.Base(e.name) == ".ninja_deps" || strings.Contains(e.name, "/.fingerprint/"))
}

// WithoutOneCompilation returns the steps that a build could skip if one source file had changed, and its object had not.
func WithoutOneCompilation(steps []Step) []Step {
	compilations := slices.DeleteFunc(slices.Clone(steps), func(s Step) bool {
		return !buildTool.MatchString(s.name()) || s.name() == "configure" || !slices.ContainsFunc(s.inputs, func(e entry) bool {
			return e.Kind == reads && e.Type == regular && e.Time <= lastFixedDate && isSource(e.name)
		})
	})
	if len(compilations) == 0 {
		return steps
	}
	// The last ones are often the fuzz target's, and would leave the project's own make untried.
	chosen := slices.MinFunc(compilations[:len(compilations)/2+1], func(a, b Step) int { return cmp.Compare(a.cpu, b.cpu) })
	return slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return chosen.within(s.process) })
}
