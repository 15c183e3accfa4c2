package harness

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness/internal/steps"
	"github.com/patchbench/patchbench/internal/cache"
)

//go:embed csrc
var csrc embed.FS

// ErrNoLibFuzzer is wrapped by the error of a build [ForFuzzing] where clang's libFuzzer is missing.
var ErrNoLibFuzzer = errors.New("libFuzzer is not available")

// An unfitError says that a compiler cannot serve, so that the next may be tried.
// Any other error ends the search: a passing fault must not change the compiler.
type unfitError struct{ error }

func (e unfitError) Unwrap() error { return e.error }

// chooseToolchain finds a compiler whose sanitizer passes the canary, and leaves
// the harness's tools, built with it, in the cache.
func (b *Builder) chooseToolchain(ctx context.Context, box Box) (err error) {
	if b.survey, err = b.recipe.takeSurvey(ctx, box); err != nil {
		return err
	}
	var failures []error
	advice := "; install gcc, or clang with its runtime libraries"
	for _, compiler := range b.recipe.compilers() {
		if b.survey.value(string(compiler)) == "" {
			failures = append(failures, fmt.Errorf("%s is not installed", compiler))
			continue
		}
		// Start-up failures can depend on the address layout, so there are several starts.
		// The second try has enough to tell a sanitizer that fails now and then from an accident.
		err := b.tryCompiler(ctx, box, compiler, 3)
		if errors.As(err, new(unfitError)) {
			err = b.tryCompiler(ctx, box, compiler, 30)
		}
		if !errors.As(err, new(unfitError)) {
			return err
		}
		if err := checkRoom(ctx, box); err != nil {
			return err
		}
		if !errors.Is(err, errStepFailed) {
			advice = "" // all is installed; it is the canary that failed
		}
		failures = append(failures, fmt.Errorf("%s: %w", compiler, err))
	}
	return fmt.Errorf("the sandbox has no C compiler that works with sanitizer %q%s: %w",
		b.recipe.Sanitizer, advice, errors.Join(failures...))
}

func (b *Builder) tryCompiler(ctx context.Context, box Box, compiler Compiler, starts int) error {
	var key cache.Key
	key.AddText(box.Info().Identity, b.survey.toolchain, b.recipe.toolsScript(box.Info().withFixedFolders(), compiler))
	if err := errors.Join(key.AddTree(csrc), key.AddTree(steps.Sources())); err != nil {
		return err
	}
	b.compiler, b.toolchainKey = compiler, key.String()
	if err := b.installTools(ctx, box); err != nil {
		return err
	}
	name, err := b.runCanary(ctx, box, starts)
	b.compilerName = cmp.Or(shortVersion(b.survey.value("version")), name)
	return err
}

var nameAndVersion = regexp.MustCompile(`\b(go|rustc|clang|gcc|cc)\b.*?(\d+\.\d[\w.]*)`)

// shortVersion turns "go version go1.26.8 linux/amd64" into "go 1.26.8", and likewise for the other compilers.
func shortVersion(line string) string {
	if m := nameAndVersion.FindStringSubmatch(line); m != nil {
		return m[1] + " " + m[2]
	}
	return line
}

// checkRoom returns an error if the box's disk is too small for the harness's tools.
// A linker may die of that without a word about the disk.
func checkRoom(ctx context.Context, box Box) error {
	out, err := Exec(ctx, box, Job{Script: `set -- $(df -Pk . | tail -n 1); test "$2" -gt 0 && test "$4" -lt 16384`})
	if err == nil && out.OK() {
		return &machineError{cause: causeDisk + ": under 16 MiB are free where boxes are made"}
	}
	return err
}

// withFixedFolders leaves out what differs between boxes of one sandbox.
func (i Info) withFixedFolders() Info { return Info{Identity: i.Identity} }

func (r Recipe) compilers() []Compiler {
	switch {
	case r.Compiler == GCC || r.Compiler == Clang:
		return []Compiler{r.Compiler}
	case r.Sanitizer == Memory:
		return []Compiler{Clang}
	case r.Sanitizer == NoSanitizer:
		return []Compiler{GCC, Clang}
	}
	return []Compiler{Clang, GCC}
}

// toolsScript builds the programs and libraries of csrc.
func (r Recipe) toolsScript(box Info, compiler Compiler) string {
	driverFlags := ""
	if r.Sanitizer == Memory {
		driverFlags = r.sanitizerFlags() // MSan must see all code
	}
	return fmt.Sprintf(`set -e; cd %s; cc=%s
$cc -O1 runner.c -o runner; $cc job.c -o job; $cc signals.c -o signals; $cc -O2 -fPIC -c trace.c
$cc -O1 -fPIC -shared preload.c -o preload.so
$cc -O1 -gdwarf-4 -fPIC -fno-omit-frame-pointer%s -c driver.c; ar rcs libreplay.a driver.o
$cc -O1%s canary.c libreplay.a -o canary
%s; rm driver.o *.c *.h`,
		Quote(box.toolsDir()), compiler, driverFlags, r.sanitizerFlags(), steps.CompileScript)
}

// installTools puts the tools into a box, building them there if the cache has none.
func (b *Builder) installTools(ctx context.Context, box Box) error {
	tools := savedFolder{dir: box.Info().toolsDir(), file: "tools.tar"}
	entry := filepath.Join(b.cacheRoot, "tools", b.toolchainKey)
	err := cache.Fill(entry, func(partial string) error {
		own, _ := fs.Sub(csrc, "csrc") // only a bad name is an error
		recorder, _ := fs.Sub(steps.Sources(), "csrc")
		if err := CopyIn(ctx, box, tools.dir, own, recorder); err != nil {
			return err
		}
		err := mustRun(ctx, box, "building the replay driver",
			Command{Script: b.recipe.toolsScript(box.Info(), b.compiler)})
		if errors.Is(err, errStepFailed) {
			return unfitError{err}
		} else if err != nil {
			return err
		}
		return saveFolder(ctx, box, tools.in(partial))
	})
	if err != nil {
		return err
	}
	return restoreFolder(ctx, box, tools.in(entry))
}

// knownFaults are the faults of csrc/canary.c that each sanitizer must report.
var knownFaults = map[Sanitizer][]string{Address: {"address", "leak"}, Memory: {"memory"}, Undefined: {"undefined"}}

// runCanary checks that the sanitizer starts, stays silent on a clean run, and
// finds known faults. It returns the name and version of the canary's compiler.
func (b *Builder) runCanary(ctx context.Context, box Box, starts int) (compiler string, err error) {
	recipe := Recipe{
		Run:       Quote(box.Info().toolsDir()+"/canary") + " {input}",
		Sanitizer: b.recipe.Sanitizer,
		Timeouts:  Timeouts{Input: time.Minute},
	}
	inputs := slices.Repeat([]Input{{Name: "of the canary", Data: []byte("."), Fresh: true}}, starts)
	for _, fault := range knownFaults[recipe.Sanitizer] {
		inputs = append(inputs, Input{Name: fault, Data: []byte(fault)})
	}
	err = newTarget(box, recipe.withDefaults(), nil, 1).Replay(ctx, inputs, func(i int, r Result) error {
		switch isClean := i < starts; {
		case isClean && r.Clean() && string(r.Output) == "alive\n":
			compiler = lastLines(r.Stderr)
		case isClean:
			return unfitError{fmt.Errorf("a faultless program does not run under the sanitizer (%v): %s",
				r, lastLines(r.Stderr))}
		case r.Crash == nil:
			return unfitError{fmt.Errorf("the sanitizer missed a known %s fault", inputs[i].Name)}
		}
		return nil
	})
	if errors.Is(err, errSanitizer) || errors.Is(err, ErrCannotRun) {
		err = unfitError{err}
	}
	return compiler, err
}

// checkLibFuzzer tells a missing fuzzer from a target that does not build.
func (r Recipe) checkLibFuzzer(ctx context.Context, box Box) error {
	err := mustRun(ctx, box, "linking a fuzz target with clang", Command{
		Script: "clang -fsanitize=fuzzer" + r.sanitizerFlags() + " -x c - -o " + Quote(box.Info().toolsDir()+"/probe"),
		Stdin:  strings.NewReader("int LLVMFuzzerTestOneInput(const char *data, unsigned long size) { return 0; }"),
	})
	if errors.Is(err, errStepFailed) {
		return fmt.Errorf("%w: install clang and its runtime libraries: %w", ErrNoLibFuzzer, err)
	}
	return err
}
