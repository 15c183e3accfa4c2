package harness

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/patchbench/patchbench/internal/cache"
)

//go:embed csrc
var csrc embed.FS

// ErrNoLibFuzzer is wrapped by the error of a build [ForFuzzing] where clang's libFuzzer is missing.
var ErrNoLibFuzzer = errors.New("libFuzzer is not available")

// surveyScript prints what identifies the toolchain. The sizes of the programs
// stand in for the versions of those that are slow to start.
const surveyScript = `uname -m
for tool in gcc clang; do command -v $tool >/dev/null && echo "have $tool"; done
for tool in gcc g++ clang ld make cmake python3 perl; do path=$(command -v $tool) && ls -lL "$path"; done
gcc --version; ldd --version; cat /usr/lib/os-release; ls /usr/lib /usr/include /usr/local/include /usr/bin`

var versionCommands = map[string]string{"go": "go version", "rust": "rustc -V && cargo -V"}

// chooseToolchain finds a compiler whose sanitizer passes the canary, and leaves
// the harness's tools, built with it, in the cache.
func (b *Builder) chooseToolchain(ctx context.Context, box Box) error {
	script := surveyScript
	if version := versionCommands[b.recipe.Language]; version != "" {
		script += "\n" + version + " || exit 99"
	}
	survey, err := Exec(ctx, box, Job{Script: script, Env: []string{"LC_ALL=C", "TZ=UTC"}, Timeout: 5 * time.Minute})
	if err != nil {
		return err
	}
	if survey.Code == 99 || survey.Limit != "" {
		return fmt.Errorf("the sandbox has no working %s toolchain; install one, or name an image that has it: %s", b.recipe.Language, lastLines(survey.Stderr))
	}
	sources, err := fs.Sub(csrc, "csrc")
	if err != nil {
		return err
	}

	var failures []error
	for _, compiler := range b.recipe.compilers() {
		if !strings.Contains(string(survey.Stdout), "have "+string(compiler)+"\n") {
			failures = append(failures, fmt.Errorf("%s is not installed", compiler))
			continue
		}
		var key cache.Key
		key.AddText(box.Info().Identity, string(survey.Stdout), string(compiler), b.recipe.toolsScript(box.Info().withFixedFolders(), compiler))
		if err := key.AddTree(sources); err != nil {
			return err
		}
		b.compiler, b.fingerprint = compiler, key.String()
		err := b.installTools(ctx, box, sources)
		if err == nil {
			err = b.runCanary(ctx, box)
		}
		if err == nil || ctx.Err() != nil {
			return err
		}
		failures = append(failures, fmt.Errorf("%s: %w", compiler, err))
	}
	return fmt.Errorf("the sandbox has no C compiler that works with sanitizer %q; install gcc, or clang with its runtime libraries: %w",
		b.recipe.Sanitizer, errors.Join(failures...))
}

// Compiler names the compiler that builds the recipe's targets.
func (b *Builder) Compiler() string { return string(b.compiler) }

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

// toolsScript builds the runner, the driver, the tracer and the canary from csrc.
func (r Recipe) toolsScript(box Info, compiler Compiler) string {
	driverFlags := ""
	if r.Sanitizer == Memory {
		driverFlags = r.sanitizerFlags() // MSan must see all code
	}
	return fmt.Sprintf(`cd %s && %s -O1 runner.c -o runner && %[2]s -O1 -gdwarf-4 -fPIC -fno-omit-frame-pointer%s -c driver.c &&
%[2]s -O2 -fPIC -c trace.c && ar rcs libreplay.a driver.o && %[2]s -O1%[4]s canary.c libreplay.a -o canary && rm driver.o *.c *.h`,
		Quote(box.toolsDir()), compiler, driverFlags, r.sanitizerFlags())
}

// toolsIn is the runner and the driver, in a box and in the cache.
func (b *Builder) toolsIn(box Info) savedFolder {
	return savedFolder{dir: box.toolsDir(), file: filepath.Join(b.cacheRoot, "tools", b.fingerprint, "tools.tar")}
}

func (b *Builder) installTools(ctx context.Context, box Box, sources fs.FS) error {
	tools := b.toolsIn(box.Info())
	err := cache.Fill(filepath.Dir(tools.file), func(partial string) error {
		if err := CopyIn(ctx, box, tools.dir, sources); err != nil {
			return err
		}
		if err := housekeep(ctx, box, "building the replay driver", Command{Script: b.recipe.toolsScript(box.Info(), b.compiler)}); err != nil {
			return err
		}
		return saveFolder(ctx, box, savedFolder{dir: tools.dir, file: filepath.Base(tools.file)}.in(partial))
	})
	if err != nil {
		return err
	}
	return restoreFolder(ctx, box, tools)
}

// runCanary checks that the sanitizer starts, stays silent on a clean run, and finds known faults.
func (b *Builder) runCanary(ctx context.Context, box Box) error {
	recipe := Recipe{Run: Quote(box.Info().toolsDir()+"/canary") + " {input}", Sanitizer: b.recipe.Sanitizer, Timeouts: Timeouts{Input: time.Minute}}
	// Start-up failures can depend on the address layout, so there are several starts.
	clean := Input{Name: "clean", Data: []byte("."), Fresh: true}
	inputs := []Input{clean, clean, clean}
	for _, fault := range map[Sanitizer][]string{Address: {"address", "leak"}, Memory: {"memory"}, Undefined: {"undefined"}}[recipe.Sanitizer] {
		inputs = append(inputs, Input{Name: fault, Data: []byte(fault)})
	}
	canary := newTarget(box, recipe.withDefaults(), nil, 1)
	return canary.Replay(ctx, inputs, func(i int, r Result) error {
		switch name := inputs[i].Name; {
		case name == clean.Name && (!r.Clean() || string(r.Output) != "alive\n"):
			return fmt.Errorf("a faultless program does not run under the sanitizer (%v): %s", r, lastLines(r.Stderr))
		case name != clean.Name && r.Crash == nil:
			return fmt.Errorf("the sanitizer missed a known %s fault", name)
		}
		return nil
	})
}

// checkLibFuzzer tells a missing fuzzer from a target that does not build.
func (r Recipe) checkLibFuzzer(ctx context.Context, box Box) error {
	err := housekeep(ctx, box, "linking a fuzz target with clang", Command{
		Script: "clang -fsanitize=fuzzer" + r.sanitizerFlags() + " -x c - -o " + Quote(box.Info().toolsDir()+"/probe"),
		Stdin:  strings.NewReader("int LLVMFuzzerTestOneInput(const char *data, unsigned long size) { return 0; }"),
	})
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w: install clang and its runtime libraries: %w", ErrNoLibFuzzer, err)
	}
	return err
}
