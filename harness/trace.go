package harness

import (
	"errors"
	"fmt"
)

// ErrNoTracing is wrapped by the error of a build [ForTracing] whose compiler flags the harness does not set.
var ErrNoTracing = errors.New("the target cannot be traced")

func (r Recipe) checkTracing() error {
	switch {
	case r.Language == "go" || r.Language == "rust":
		return fmt.Errorf("%w: its language is %s", ErrNoTracing, r.Language)
	case r.Compiler == ImageCompiler:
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
