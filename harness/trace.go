package harness

import (
	"context"
	"errors"
	"fmt"

	"github.com/patchbench/patchbench/internal/goinject"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/rewrite"
)

// ErrNoTracing is wrapped by the error of a build [ForTracing] whose compiler flags the harness does not set.
var ErrNoTracing = errors.New("the target cannot be traced")

func (r Recipe) checkTracing() error {
	if r.Compiler == ImageCompiler && r.Language != "go" && r.Language != "rust" {
		return fmt.Errorf("%w: the image chooses its compiler flags", ErrNoTracing)
	}
	return nil
}

// tracingFlags name the tracer among the compiler's flags, since a build also
// links programs without $LIB_FUZZING_ENGINE.
func tracingFlags(box Info, compiler Compiler) string {
	flags := " -fsanitize-coverage=trace-pc -Wl," + box.toolsDir() + "/trace.o"
	if compiler == Clang {
		flags += " -Qunused-arguments"
	}
	return flags
}

// rustTracingPrefix asks for LLVM's SanitizerCoverage pass, which stable rustc has.
// The function is for a build that calls rustc without cargo.
const rustTracingPrefix = `patchbench_flags="-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
-Cllvm-args=-sanitizer-coverage-trace-pc -Clink-arg=$PATCHBENCH_TRACER"
export RUSTFLAGS="$RUSTFLAGS $patchbench_flags"
rustc() { command rustc $patchbench_flags "$@"; }
`

// addGoTracer rewrites the library's sources in the box, if the target is in Go and is to be traced.
func (t *Target) addGoTracer(ctx context.Context) error {
	if t.recipe.Language != "go" || t.observation.mode != ForTracing {
		return nil
	}
	tree, err := rewrite.Read(ctx, t.observerShell, lang.Go, t.observation.overlay)
	if err != nil {
		return err
	}
	var edits []Edit
	for name, text := range goinject.Trace(tree) {
		edits = append(edits, Edit{Path: name, Data: text})
	}
	return applyEdits(ctx, t.box, edits)
}
