package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"mutate": main})
}

func TestScripts(t *testing.T) {
	// The race detector otherwise sleeps for a second at each exit.
	setup := func(env *testscript.Env) error {
		env.Setenv("GORACE", "atexit_sleep_ms=0")
		return nil
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: setup})
}
