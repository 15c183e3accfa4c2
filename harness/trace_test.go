package harness_test

import (
	"errors"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/patchbench/patchbench/harness"
)

var tracedTree = fstest.MapFS{
	"target.c": {Data: []byte(`#include <stdio.h>
#include <unistd.h>
static volatile int sink, first;
int LLVMFuzzerInitialize(int *argc, char ***argv) { return first = getpid(), 0; }
int LLVMFuzzerTestOneInput(const char *data, size_t size) {
	if (data[0] == 'p') printf("forked %d", getpid() != first);
	if (data[0] == 'a') sink++;
	if (data[0] == 'l') for (int i = 0; i < 1000000; i++) sink++;
	while (data[0] == 'h') sink++;
	if (data[0] == 'c') sink = data[size];
	return 0;
}`)},
	"probe.c": {Data: []byte("int main(int argc, char **argv) { return argc > 9 && argv[9][0]; }")},
}

func TestTracing(t *testing.T) {
	for _, compiler := range []harness.Compiler{harness.GCC, harness.Clang} {
		t.Run(string(compiler), func(t *testing.T) {
			// As a configure script does, the build links a program without the engine, and repeats its flags.
			builder := newBuilder(t, harness.Recipe{
				Compiler: compiler, Run: "$OUT/target {input}", Timeouts: harness.Timeouts{Input: time.Hour},
				Build: `$CC $CFLAGS $CFLAGS probe.c -o $OUT/probe && $OUT/probe &&
					$CC $CFLAGS -Werror -c target.c && $CC $CFLAGS target.o $LIB_FUZZING_ENGINE -o $OUT/target`,
			})
			target, err := builder.Build(t.Context(), harness.Source{Tree: tracedTree}, harness.ForTracing)
			if err != nil {
				t.Fatal(err)
			}
			defer target.Close()
			run := func(in harness.Input) harness.Result {
				r, err := harness.RunOne(t.Context(), target, in)
				if err != nil || len(r.Trace) == 0 {
					t.Fatalf("%q gave %v, a trace of %d, %v", in.Data, r, len(r.Trace), err)
				}
				return r
			}
			plain := run(harness.Input{Data: []byte("x")}).Trace
			if fresh := run(harness.Input{Data: []byte("y"), Fresh: true}).Trace; !slices.Equal(plain, fresh) {
				t.Errorf("one path has the traces %v and %v", plain, fresh)
			}
			if slices.Equal(plain, run(harness.Input{Data: []byte("a")}).Trace) {
				t.Error("two paths have one trace")
			}
			if out := run(harness.Input{Data: []byte("p")}).Output; string(out) != "forked 1" {
				t.Errorf("the tracer's memory kept the program from forking: %s", out)
			}
			if n := len(run(harness.Input{Data: []byte("l")}).Trace); n < 32 || n > 500 {
				t.Errorf("a long loop has a trace of %d branches", n)
			}
			if r := run(harness.Input{Data: []byte("c")}); r.Crash == nil {
				t.Errorf("the overflow gave %v", r)
			}
			r, err := harness.RunOne(t.Context(), target, harness.Input{Data: []byte("h"), Timeout: 100 * time.Millisecond})
			if err != nil || r.Limit != harness.TimeLimit {
				t.Errorf("a hang with a limit of its own gave %v, %v", r, err)
			}
		})
	}
}

func TestTracingNeedsTheCompilerFlags(t *testing.T) {
	builder := newBuilder(t, harness.Recipe{Compiler: harness.ImageCompiler, Build: "true", Run: "true"})
	if _, err := builder.Build(t.Context(), harness.Source{}, harness.ForTracing); !errors.Is(err, harness.ErrNoTracing) {
		t.Errorf("got %v, want ErrNoTracing", err)
	}
}
