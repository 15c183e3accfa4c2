package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"agent": main}) }

func TestScripts(t *testing.T) {
	testenv.Need(t, "curl")
	if box, err := (harness.Local{}).Open(t.Context(), harness.Spec{}); err != nil {
		testenv.Missing(t, "user namespaces")
	} else {
		box.Close()
	}
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != "the-secret-key" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"usage": {"input_tokens": 1000000, "output_tokens": 100000}}`)
	}))
	t.Cleanup(model.Close)
	cache := t.TempDir()
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, "XDG_CACHE_HOME="+cache, "ENDPOINT="+model.URL, "MY_KEY=the-secret-key", "GORACE=atexit_sleep_ms=0")
		// As Notepad saves "Unicode".
		if err := os.WriteFile(filepath.Join(env.WorkDir, "wide.txt"), []byte("\xff\xfeM\x00e\x00n\x00d\x00"), 0o644); err != nil {
			return err
		}
		return os.CopyFS(filepath.Join(env.WorkDir, "task"), os.DirFS("testdata/task"))
	}})
}
