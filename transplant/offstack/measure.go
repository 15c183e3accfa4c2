package offstack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// MaxRho is the largest overlap at which a bug is kept, from the PatchBench method.
const MaxRho = 0.5

// attempts is how often a PoC that does not crash is run under gdb.
// One that crashes half the time is missed once in a thousand.
const attempts = 10

// A Bug is a vulnerable tree, an input that crashes it, and its fix.
type Bug struct {
	Recipe  harness.Recipe
	Tree    fs.FS
	Overlay fs.FS // laid over Tree; may be nil. Its functions count as the fuzz target's.
	PoC     harness.Input
	Fix     []byte // a diff against Tree
}

// Options adjust [Measure]. The zero value works.
type Options struct {
	// Sandbox is where code runs, and must have gdb. Nil means [harness.Local].
	Sandbox harness.Sandbox
	// CacheDir is as in [harness.Options].
	CacheDir string
	// Progress, if not nil, is told of each step as it starts.
	Progress func(step string)
}

// A Result says how far a fix is from its crash. Stacks are function names,
// innermost first, without the runtime, the fuzz target and main.
type Result struct {
	// Rho is the largest of the sites'. It is nil if the PoC reaches none.
	Rho *float64 `json:"rho"`
	// OnStack says that some site is on the crash stack.
	OnStack bool `json:"on_stack"`
	// Keep says that the PoC reaches a site, none is on the crash stack, and Rho is at most [MaxRho].
	Keep bool `json:"keep"`
	// Reason explains Keep in a sentence.
	Reason string `json:"reason"`

	Crash      string   `json:"crash"` // in one line
	CrashStack []string `json:"crash_stack"`
	// SiteStack is the stack of the site that Rho is from.
	SiteStack []string `json:"site_stack"`
	// Sites has each function that the fix changes, and those that use a changed entity and are reached.
	Sites []Visit `json:"sites"`
}

// A Visit is what the PoC does at one site.
type Visit struct {
	Site
	OnStack bool `json:"on_stack"`
	// Rho is the Jaccard overlap of the sets of names in Stack and in the crash
	// stack. It is nil if the PoC never reaches the site.
	Rho *float64 `json:"rho"`
	// Stack is the call stack when the PoC first enters the function.
	Stack []string `json:"stack"`
}

// Measure builds the vulnerable tree without optimisation, and runs the PoC
// once for the crash stack and once under gdb for the stack at each site.
// An error means that it could not tell.
func Measure(ctx context.Context, bug Bug, opts Options) (_ *Result, err error) {
	step := opts.Progress
	if step == nil {
		step = func(string) {}
	}
	p, err := newProject(bug.Tree, bug.Recipe.Language)
	if err != nil {
		return nil, err
	}
	sites, unmapped, err := p.findSites(ctx, bug.Fix)
	if err != nil {
		return nil, fmt.Errorf("reading the fix: %w", err)
	}
	if len(sites) == 0 {
		if err := unmappedError(unmapped); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("the fix has no site: it affects no %s function outside tests and fuzz targets",
			p.language)
	}

	step("building")
	d, err := buildForDebugger(ctx, bug, opts)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, d.target.Close()) }()
	step("running the PoC")
	report, err := reproduce(ctx, d.target, bug.PoC)
	if err != nil {
		return nil, err
	}
	step("running the PoC under gdb")
	crashStack, visits, err := d.observe(ctx, p, sites, report)
	if err != nil {
		return nil, err
	}

	r := &Result{Crash: report.String(), SiteStack: []string{}, Sites: []Visit{}}
	own := crashStack.withoutHarness(p.language, bug.Overlay)
	r.CrashStack = own.names(own)
	for i, s := range sites {
		v := Visit{Site: s.Site, OnStack: crashStack.index(s.function) >= 0, Stack: []string{}}
		if visits[i] != nil {
			v.Stack = visits[i].withoutHarness(p.language, bug.Overlay).names(own)
			v.Rho = new(jaccard(v.Stack, r.CrashStack))
		}
		if v.Rho != nil || len(v.Via) == 0 {
			r.Sites = append(r.Sites, v)
		}
	}
	if r.decide(); len(r.CrashStack) == 0 && !r.OnStack {
		return nil, fmt.Errorf("%w: %v has no frame outside the fuzz target", ErrNoStack, report)
	}
	// A site that was missed could only turn Keep off, or be the one that is reached.
	if !r.Keep && r.Rho != nil {
		return r, nil
	}
	if len(unmapped) > 0 {
		return nil, unmappedError(unmapped)
	}
	for i, s := range sites {
		if visits[i] == nil && strings.Contains(strings.Join(s.function.words, ""), "#[inline(always)]") {
			return nil, fmt.Errorf("gdb did not stop in %s, but #[inline(always)] can leave it no code to stop at",
				s.Function)
		}
	}
	return r, nil
}

func (r *Result) decide() {
	var nearest string
	for _, v := range r.Sites {
		if v.Rho != nil && (r.Rho == nil || *v.Rho > *r.Rho) {
			r.Rho, r.SiteStack, nearest = v.Rho, v.Stack, v.Function
		}
	}
	on := slices.IndexFunc(r.Sites, func(v Visit) bool { return v.OnStack })
	switch {
	case on >= 0:
		r.OnStack, r.Reason = true, r.Sites[on].Function+" is on the crash stack"
	case r.Rho == nil:
		r.Reason = "the PoC never reaches a site of the fix"
	case *r.Rho > MaxRho:
		r.Reason = fmt.Sprintf("rho is %.2f at %s, over %v", *r.Rho, nearest, MaxRho)
	default:
		r.Keep, r.Reason = true, fmt.Sprintf("no site is on the crash stack, and rho is %.2f at %s", *r.Rho, nearest)
	}
}

// A leak's stack is otherwise cut at 30 frames, and loses the caller of any system
// library that was built without frame pointers. These slow every allocation.
const wholeAllocationStacks = "malloc_context_size=255:fast_unwind_on_malloc=0"

// reproduce returns the PoC's crash, symbolized.
func reproduce(ctx context.Context, target *harness.Target, poc harness.Input) (*crash.Report, error) {
	r, err := target.Reproduce(ctx, poc)
	switch {
	case err != nil:
		return nil, err
	case r.Crash == nil && r.Limit != "":
		return nil, fmt.Errorf("%w: the PoC went %v", ErrNoStack, r.Exit)
	case r.Crash == nil:
		return nil, fmt.Errorf("the PoC %s did not crash the unoptimised build in repeated runs", poc.Name)
	case !r.Crash.IsLeak():
		return r.Crash, nil
	}
	poc.Fresh = true
	for range attempts {
		again, err := harness.RunOne(ctx, target.WithOptions(wholeAllocationStacks), poc)
		if err != nil {
			return nil, err
		} else if again.Crash != nil {
			return again.Crash, target.Symbolize(ctx, again.Crash)
		}
	}
	return r.Crash, nil
}
