package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"validate": main}) }

func TestScripts(t *testing.T) {
	box, err := harness.Local{}.Open(t.Context(), harness.Spec{})
	if err != nil {
		testenv.Missing(t, "user namespaces")
	}
	box.Close()
	cache := t.TempDir()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("XDG_CACHE_HOME", cache)
			return os.CopyFS(env.WorkDir, os.DirFS("testdata/files"))
		},
	})
}
