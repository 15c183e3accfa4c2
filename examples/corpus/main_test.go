package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"corpus": main}) }

// The scripts also grade with the inputs that they make, so they need the program validate.
func TestScripts(t *testing.T) {
	if box, err := (harness.Local{}).Open(t.Context(), harness.Spec{}); err != nil || box.Close() != nil {
		testenv.Missing(t, "user namespaces")
	}
	bin := t.TempDir()
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", bin, "../validate").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Setenv("PATH", env.Getenv("PATH")+string(os.PathListSeparator)+bin)
		env.Setenv("XDG_CACHE_HOME", env.WorkDir+"/cache")
		return nil
	}})
}
