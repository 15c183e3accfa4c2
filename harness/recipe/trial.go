package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/ossfuzz"
	"github.com/patchbench/patchbench/internal/shell"
)

// A trial runs one plan.
type trial struct {
	*index
	plan   plan
	opts   Options
	pocs   []harness.Input
	result Result
	// unprepared says why the plan's prepare command is left out, once that is known.
	unprepared  string
	others      []string // the targets that were passed over for want of a PoC
	runsNothing bool     // no input that was tried runs cleanly
}

func (t *trial) begin(format string, args ...any) {
	if t.opts.Progress != nil {
		t.opts.Progress(fmt.Sprintf(format, args...))
	}
}

// maxSecondChoices is how many other targets are tried if the first does not build, or fails on every input.
const maxSecondChoices = 2

func (t *trial) run(ctx context.Context) (*Result, error) {
	name, err := t.chooseTarget(ctx)
	if err != nil {
		return nil, err
	}
	first, firstErr := t.runTarget(ctx, name)
	why := "runs no input cleanly"
	if errors.As(firstErr, new(*harness.BuildError)) && t.Target == "" && blames(firstErr, t.named(name)) {
		why = "does not build"
	} else if firstErr != nil || !t.runsNothing {
		return first, firstErr
	}
	for _, other := range t.others[:min(len(t.others), maxSecondChoices)] {
		next := &trial{index: t.index, plan: t.plan, opts: t.opts, unprepared: t.unprepared}
		next.result.note("with no PoC to choose by, %s was taken, since %s %s", other, name, why)
		result, err := next.runTarget(ctx, other)
		if !errors.As(err, new(*harness.BuildError)) && !next.runsNothing {
			return result, err
		}
	}
	return first, firstErr
}

// blames reports whether a build's error names the source of one of the targets. If not, another would fail too.
func blames(err error, targets []target) bool {
	return slices.ContainsFunc(targets, func(t target) bool { return strings.Contains(err.Error(), t.source) })
}

func (t *trial) runTarget(ctx context.Context, name string) (_ *Result, err error) {
	made := t.draft(name)
	t.result.Task, t.result.Target = made, name
	t.begin("building %s with %s", name, t.plan.how)
	built, err := t.build(ctx, made)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, built.Close()) }()
	if made.Recipe.Prepare != "" {
		t.result.prove("its dependencies are fetched by prepare")
	}
	t.result.prove("%s builds with %s", name, t.plan.how)
	t.noteBuild(ctx, built)

	options := applyOptions(&made.Recipe, ask(ctx, built, `cat "$OUT"/`+shell.Quote(name+".options")))
	runner := built.WithOptions("symbolize=0:" + options)
	if err := t.provePoCs(ctx, built, runner); err != nil {
		return nil, err
	}
	if err := t.chooseSeeds(ctx, built, runner); err != nil {
		return nil, err
	}
	if err := t.chooseTests(ctx, built); err != nil {
		return nil, err
	}
	return &t.result, nil
}

// chosenLink leads to each target in turn while they are compared.
const chosenLink = "$OUT/.chosen"

// draft returns the recipe that builds and runs a target; or, for "", the one that compares them all.
func (t *trial) draft(name string) *task.Task {
	build, overlay := t.plan.build(name)
	made := &task.Task{ID: t.plan.folder, Project: t.plan.folder, Recipe: harness.Recipe{
		Language: string(t.plan.language), Build: build, Run: "$OUT/" + shell.Quote(name) + " {input}",
		Sanitizer: t.opts.Sanitizer, Box: harness.Spec{OSSFuzz: t.plan.folder},
		CrashOnExitCode: t.plan.language.IsC() && !t.plan.ownMain, // as under libFuzzer
	}}
	if len(overlay) > 0 {
		made.Overlay = overlay
	}
	if len(t.plan.tests) > 0 && !t.opts.SkipTests {
		made.Recipe.Test = t.plan.tests[0] // so that Go's packages are compiled once, for this run and for later ones
	}
	if name == "" {
		made.Recipe.Run, made.Recipe.Observe = chosenLink+" {input}", harness.ObserveOff
	}
	return made
}

// build builds a recipe. If that fails, the error says what may be missing.
func (t *trial) build(ctx context.Context, made *task.Task) (*harness.Target, error) {
	built, err := t.stage(ctx, made)
	if err != nil {
		return nil, err
	}
	if err = built.Build(ctx); err == nil {
		return built, nil
	}
	if failure, ok := errors.AsType[*harness.BuildError](err); ok {
		err = fmt.Errorf("with %s, %w\n%s", t.plan.how, err, strings.Join(t.advice(ctx, built, failure.Output), "\n"))
	}
	return nil, errors.Join(err, built.Close())
}

// ask returns what a quick script prints in the box. A failure to answer is no answer.
func ask(ctx context.Context, built *harness.Target, script string) string {
	out, _ := built.Exec(ctx, harness.Job{Script: script, Timeout: 5 * time.Minute})
	return string(out.Stdout)
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// listPrograms prints the programs in $OUT.
const listPrograms = `cd "$OUT" && for file in *; do
	case $file in *.so | *.so.* | *.zip | *.dict | *.options | llvm-symbolizer) continue ;; esac
	[ -f "$file" ] && [ -x "$file" ] && head -c 4 "$file" | grep -qE 'ELF|^#!' && echo "$file"
done`

// chooseTarget returns the target that was asked for, or else the one that the PoCs crash.
func (t *trial) chooseTarget(ctx context.Context) (_ string, err error) {
	names := t.plan.targets
	switch {
	case names == nil && t.Target != "":
		return t.Target, nil
	case len(names) == 1 || len(names) > 1 && len(t.pocs) == 0:
		return t.chooseBlindly(names), nil
	}
	t.begin("building every target with %s", t.plan.how)
	built, err := t.build(ctx, t.draft(""))
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, built.Close()) }()
	programs := lines(ask(ctx, built, listPrograms))
	switch {
	case len(programs) == 0 && len(names) > 0:
		return names[0], nil // its own build says why there is none
	case len(programs) == 0:
		log := harness.Output{Stderr: []byte(ask(ctx, built, ossfuzz.PrintLog))}
		why := append(lines(ask(ctx, built, ossfuzz.PrintNotes)), t.advice(ctx, built, log)...)
		if known := t.candidates(); len(known) > 0 && t.plan.language.IsC() {
			why = append(why, "or name a target, which is then linked without the script's help: -target "+known[0].name)
		}
		return "", fmt.Errorf("%w: the build left no program in $OUT\n%s", ErrNoTarget, strings.Join(why, "\n"))
	case len(t.pocs) == 0:
		return t.chooseBlindly(programs), nil
	}
	t.begin("running the PoC on %d targets", len(programs))
	crashed, err := t.crashedTargets(ctx, built, programs)
	if err != nil {
		return "", err
	}
	if len(crashed) == 0 {
		unbuilt := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(programs, name) })
		return "", t.noCrash(programs, unbuilt)
	}
	if len(crashed) > 1 {
		t.result.note("the PoC also crashes %s", list(crashed[1:]))
	}
	return crashed[0], nil
}

func (t *trial) chooseBlindly(names []string) string {
	if t.others = names[1:]; len(names) > 1 {
		t.result.note("with no PoC to choose by, the first target was taken; the others are %s", list(names[1:]))
	}
	return names[0]
}

// uninstrumented prints the libraries that were built without AddressSanitizer.
const uninstrumented = `[ "$SANITIZER" = address ] && find . "$WORK" -name '*.a' -size +8 -exec grep -L __asan_ {} +`

// noteBuild notes what the build passed over, and whether the target is observed.
func (t *trial) noteBuild(ctx context.Context, built *harness.Target) {
	passedOver := slices.Compact(lines(ask(ctx, built, ossfuzz.PrintNotes)))
	const most = 5
	if len(passedOver) > most {
		passedOver = append(passedOver[:most], fmt.Sprintf("the build passed over %d more steps", len(passedOver)-most))
	}
	t.result.Notes = slices.Concat(t.result.Notes, t.missing(), passedOver)
	if plain := lines(ask(ctx, built, uninstrumented)); len(plain) > 0 {
		t.result.note("%s was built without the sanitizer, so its faults go unseen: make the build use $CFLAGS", list(plain))
	}
	if reason := built.Unobserved(); reason != "" {
		t.result.note("the target is not observed, so only what it prints is compared: %s", reason)
	} else {
		t.result.prove("it is observed")
	}
}

// absentPackages prints those of its arguments that have left no trace in the box.
const absentPackages = `for name; do
	[ -e "/usr/share/doc/$name" ] || command -v "$name" >/dev/null || echo "$name"
done`

// advice says what to try after a build that failed.
func (t *trial) advice(ctx context.Context, built *harness.Target, log harness.Output) []string {
	var advice []string
	if cause := firstError(log); cause != "" {
		advice = append(advice, "its first error: "+cause)
	}
	absent := lines(ask(ctx, built, "set -- "+shell.Join(t.plan.packages)+"; "+absentPackages))
	if len(absent) > 0 {
		advice = append(advice, "packages of the Dockerfile seem to be missing: apt-get install "+strings.Join(absent, " "))
	}
	if programs := lines(ask(ctx, built, listPrograms)); t.Target != "" && len(programs) > 0 {
		advice = append(advice, "the targets that it made: "+list(programs))
	}
	next := cmp.Or(nextStep(log), "mend that, or write task.yaml by hand")
	return slices.Concat(advice, t.missing(), lines(t.unprepared), []string{"next: " + next})
}
