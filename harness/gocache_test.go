package harness_test

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
)

func TestGoBuildsShareOnlyTheStandardLibrary(t *testing.T) {
	t.Parallel()
	// The build names each package that it compiles, and fails so as to show that.
	builder := newBuilder(t, harness.Recipe{Language: "go", Env: []string{"GOFLAGS=-gcflags=all=-N -ldflags=-w"}, Build: `grep -rl the-fix "$GOCACHE"; go build -v . 2>&1; exit 1`})
	for _, text := range []string{"the-fix", "another tree"} {
		tree := fstest.MapFS{
			"go.mod":  {Data: []byte("module tree\n")},
			"main.go": {Data: []byte(`package main; import "errors"; func main() { panic(errors.New("` + text + `")) }`)},
		}
		_, err := builder.Build(t.Context(), harness.Source{Tree: tree}, harness.ForReplay)
		if failure, ok := errors.AsType[*harness.BuildError](err); !ok || strings.TrimSpace(string(failure.Stdout)) != "tree" {
			t.Errorf("%s: want only its own package compiled, and nothing of the other: %v", text, err)
		}
	}
}
