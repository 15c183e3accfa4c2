package testimage_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/docker"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/internal/testimage"
)

func TestHostTools(t *testing.T) {
	testenv.Need(t, "clang", "gdb")
	s := docker.Sandbox(testimage.With(t, fstest.MapFS{
		"poc":          {Data: []byte("x")},
		"src/target.c": {Data: []byte("int LLVMFuzzerTestOneInput(const char *p, unsigned long n) { return p[n]; }\n")},
	}))
	box, err := s.Open(t.Context(), harness.Spec{})
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	var out strings.Builder
	_, err = box.Run(t.Context(), harness.Command{Stdout: &out, Stderr: &out, Script: `
		stat -c 'poc %u %a' /poc
		cc -c target.c && clang -g -fsanitize=address,fuzzer target.c -o target && ./target /poc
		gdb -nx -q -batch -ex starti /bin/true`})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"poc 0 644", "heap-buffer-overflow", "Program stopped"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("output lacks %q:\n%s", want, &out)
		}
	}
}
