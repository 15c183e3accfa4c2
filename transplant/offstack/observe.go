package offstack

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/crash"
)

// observe returns the crash stack, and for each site the stack on first entering it, or nil.
func (d *debugger) observe(ctx context.Context, p *project, sites []site, report *crash.Report,
) (crashStack stack, visits []stack, err error) {
	if crashStack, err = p.locate(report.Frames, true); err != nil {
		return nil, nil, err
	}
	errNoStack := fmt.Errorf("%w: the PoC ends with %v, which names no function of the program", ErrNoStack, report)
	if report.Tool == "" { // only an exit status
		return nil, nil, errNoStack
	}
	// The innermost function of the crash is sure to run. If gdb does not stop
	// there, then its silence at a site means nothing.
	var control *entity
	if i := slices.IndexFunc(crashStack, func(f frame) bool { return len(f.functions) > 0 }); i >= 0 {
		control = crashStack[i].functions[0]
	}
	command, err := d.prepare(ctx, d.breakpoints(sites, control, crashStack))
	if err != nil {
		return nil, nil, err
	}
	for range attempts {
		t, err := d.run(ctx, command)
		if err != nil {
			return nil, nil, err
		}
		stops := make([]stack, len(t.stops))
		for i, frames := range t.stops {
			if stops[i], err = p.locate(frames, true); err != nil {
				return nil, nil, err
			}
		}
		if len(crashStack) == 0 && t.signalStop >= 0 { // a bare signal has only the stack that gdb saw
			crashStack = stops[t.signalStop]
		}
		visits = nil
		for _, s := range sites {
			visits = append(visits, firstVisit(stops, s.function))
		}
		switch {
		case len(crashStack) > 0 && !slices.ContainsFunc(visits, func(s stack) bool { return s == nil }):
			return crashStack, visits, nil
		case !t.started:
			return nil, nil, fmt.Errorf("gdb could not run the program; the sandbox must allow ptrace: %s", t.tail)
		case t.forked:
			return nil, nil, errors.New("the program forks, and gdb does not see what its children reach")
		case !t.crashed && !report.IsLeak() || !t.finished:
			continue
		case len(crashStack) == 0:
			return nil, nil, fmt.Errorf("%w; is it stripped?", errNoStack)
		case !seesSource(stops, crashStack, sites, control):
			return nil, nil, errors.New("gdb cannot see the program's source lines: " +
				"the build must use $CFLAGS, and keep its debug information")
		}
		return crashStack, visits, nil
	}
	return nil, nil, fmt.Errorf("the PoC crashes, but not in %d runs under gdb", attempts)
}

// seesSource reports whether gdb has shown that it would stop at any site that runs.
func seesSource(stops []stack, crashStack stack, sites []site, control *entity) bool {
	stoppedIn := func(f *entity) bool {
		return slices.ContainsFunc(stops, func(s stack) bool {
			return len(s) > 0 && slices.Contains(s[0].functions, f)
		})
	}
	missed := func(s site) bool { return crashStack.index(s.function) >= 0 && firstVisit(stops, s.function) == nil }
	if slices.ContainsFunc(sites, missed) {
		return false
	}
	if control != nil {
		return stoppedIn(control)
	}
	top := crashStack[0] // in the fuzz target, or of a bare signal
	return top.file != "" || top.isEntry && top.raw.File != "" ||
		slices.ContainsFunc(sites, func(s site) bool { return stoppedIn(s.function) })
}

// firstVisit returns the stack from a function outwards, at the first stop that
// is inside it. Where the stop is says more than which breakpoint made it: gdb
// moves the breakpoint of a function that was not compiled into the next one.
func firstVisit(stops []stack, function *entity) stack {
	for _, s := range stops {
		if i := s.index(function); i >= 0 {
			return s[i:]
		}
	}
	return nil
}

// breakpoints names the entry of each function by whole path, since a bare name
// such as table.go is also a file of the runtime.
func (d *debugger) breakpoints(sites []site, control *entity, crashStack stack) []string {
	roots := []string{d.target.Box().Info().Source}
	for _, f := range crashStack { // the build may have copied the tree, or trimmed its paths
		if root := strings.TrimSuffix(path.Clean(f.raw.File), f.file); len(f.functions) > 0 && root != "" {
			roots = append(roots, root)
		}
	}
	functions := []*entity{control}
	for _, s := range sites {
		functions = append(functions, s.function)
	}
	var places []string
	for _, f := range functions {
		if f == nil {
			continue
		}
		for _, root := range roots {
			places = append(places, gdbLocation(path.Join(root, f.file.path), f.entryLine))
		}
		if f.file.language.IsC() { // the build may have copied this file alone, as with a public header
			places = append(places, gdbLocation(path.Base(f.file.path), f.entryLine))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(places)))
}
