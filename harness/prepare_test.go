package harness_test

import (
	"archive/zip"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/docker"
	"github.com/patchbench/patchbench/internal/git"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/internal/testimage"
)

// echoServer answers with the path that was asked for, and counts the requests.
func echoServer(t *testing.T) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, r.URL.Path)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

// afterStaging returns what a script prints in a box that is ready to build src.
func afterStaging(t *testing.T, recipe harness.Recipe, sandbox harness.Sandbox, src harness.Source, script string) (string, error) {
	t.Helper()
	recipe.Sanitizer = harness.NoSanitizer
	builder, err := harness.NewBuilder(t.Context(), recipe, harness.Options{Sandbox: sandbox})
	if err != nil {
		t.Fatal(err)
	}
	target, err := builder.Stage(t.Context(), src, harness.ForReplay)
	if err != nil {
		return "", err
	}
	defer target.Close()
	out, err := target.Exec(t.Context(), harness.Job{Script: script})
	return strings.TrimSpace(string(out.Stdout) + string(out.Stderr)), err
}

func TestPrepareFetchesOnceAndNeverSeesAPatch(t *testing.T) {
	testenv.Need(t, "curl")
	sandboxes := map[string]func(t *testing.T, allow bool) harness.Sandbox{
		"local": func(_ *testing.T, allow bool) harness.Sandbox { return harness.Local{AllowPrepare: allow} },
		"none":  func(_ *testing.T, allow bool) harness.Sandbox { return harness.None{AllowPrepare: allow} },
		"docker": func(t *testing.T, allow bool) harness.Sandbox {
			s := docker.Sandbox(testimage.With(t, nil, "WORKDIR /tmp"))
			s.AllowPrepare = allow
			return s
		},
	}
	for name, sandbox := range sandboxes {
		t.Run(name, func(t *testing.T) {
			url, requests := echoServer(t)
			get := "curl -fsS --noproxy '*' " + url
			recipe := harness.Recipe{Box: harness.Spec{OSSFuzz: "lib"}, Prepare: get + `/$(cat version) >data &&
				cp data $SRC/ && cp data $WORK/ && cp data $HOME/ && echo spoilt >own && mkdir -p dep/.git # ` + rand.Text()}
			treeAt := func(version string) fs.FS {
				return fstest.MapFS{"version": {Data: []byte(version)}, "own": {Data: []byte(" kept")}}
			}
			patched := harness.Source{Tree: treeAt("1"), Edits: []harness.Edit{{Path: "version", Data: []byte("patched")}}}
			want := func(allow bool, src harness.Source, script, text string, fetches int32) {
				t.Helper()
				got, err := afterStaging(t, recipe, sandbox(t, allow), src, script)
				if err != nil || got != text || requests.Load() != fetches {
					t.Errorf("%s gives %q, %v, after %d requests; want %q after %d", script, got, err, requests.Load(), text, fetches)
				}
			}

			_, err := afterStaging(t, recipe, sandbox(t, false), patched, ":")
			if !errors.Is(err, harness.ErrPrepareNotAllowed) || !strings.Contains(err.Error(), "-prepare") {
				t.Fatalf("without leave: %v", err)
			}
			want(true, patched, "cat data $SRC/data $WORK/data $HOME/data own; ls -A dep", "/1/1/1/1 kept", 1)
			want(false, patched, "cat data version; [ data -ot own ] || echo too new", "/1patched", 1)
			want(true, harness.Source{Tree: treeAt("2"), Original: &harness.Base{Tree: treeAt("1")}}, "cat data version", "/12", 1)
			want(true, harness.Source{Tree: treeAt("2")}, "cat data", "/2", 2)
			if name != "none" {
				want(true, patched, get+" 2>/dev/null || echo offline", "offline", 2)
			}
			if name == "docker" {
				want(false, patched, "echo $IMAGE_WORKDIR", "/tmp", 2)
			}
		})
	}
}

func TestAFailedPrepareIsNoBuildErrorAndIsNotKept(t *testing.T) {
	recipe := harness.Recipe{Prepare: "echo the server is gone >&2; false"}
	src := harness.Source{Tree: fstest.MapFS{"a.c": {}}}
	_, err := afterStaging(t, recipe, harness.Local{AllowPrepare: true}, src, ":")
	if !errors.As(err, new(*harness.PrepareError)) || errors.As(err, new(*harness.BuildError)) ||
		!strings.Contains(err.Error(), "the server is gone") {
		t.Errorf("got %v", err)
	}
	if _, err := afterStaging(t, recipe, harness.Local{}, src, ":"); !errors.Is(err, harness.ErrPrepareNotAllowed) {
		t.Errorf("afterwards: %v", err)
	}
}

func TestPrepareKeepsGoModules(t *testing.T) {
	const module = "module example.test/dep\n"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch filepath.Base(r.URL.Path) {
		case "v1.0.0.info":
			_, _ = io.WriteString(w, `{"Version": "v1.0.0"}`)
		case "v1.0.0.mod":
			_, _ = io.WriteString(w, module)
		case "v1.0.0.zip":
			archive := zip.NewWriter(w)
			f, _ := archive.Create("example.test/dep@v1.0.0/dep.go")
			_, _ = io.WriteString(f, "package dep\n")
			_ = archive.Close()
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	t.Setenv("GOPROXY", server.URL)
	t.Setenv("GOSUMDB", "off")
	src := harness.Source{Tree: fstest.MapFS{"go.mod": {Data: []byte("module m\ngo 1.21\nrequire example.test/dep v1.0.0\n")}}}
	recipe := harness.Recipe{Language: "go", Prepare: "go mod download all"}
	got, err := afterStaging(t, recipe, harness.Local{AllowPrepare: true}, src, "go build example.test/dep && echo $GOPROXY")
	if got != "off" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPrepareFetchesEachCommitsOwnSubmodule(t *testing.T) {
	dep, project := t.TempDir(), t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(dep, ".git"))))
	defer server.Close()
	sh := func(dir, script string) string {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", `git init -q; git config user.name a; git config user.email a@b.test
`+script+"; git commit -qm x; git update-server-info; git rev-parse HEAD")
		cmd.Dir, cmd.Stderr = dir, os.Stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(string(out))
	}
	modules := fmt.Sprintf("[submodule \"dep\"]\r\n\tpath = lib/dep\r\n\turl = %s/\r\n", server.URL)
	pins, commits := map[string]string{}, map[string]string{}
	for _, version := range []string{"old", "new"} {
		pins[version] = sh(dep, "echo "+version+" >version; git add version")
		commits[version] = sh(project, "printf %s "+harness.Quote(modules)+" >.gitmodules; git add .gitmodules; "+
			"git update-index --add --cacheinfo 160000,"+pins[version]+",lib/dep")
	}
	repo, err := git.Open(t.Context(), project)
	if err != nil {
		t.Fatal(err)
	}
	defer repo.Close()
	older, err := repo.Tree(commits["old"])
	if err != nil {
		t.Fatal(err)
	}
	recipe := harness.Recipe{Prepare: "git submodule update --init", Submodules: map[string]string{"lib/dep": pins["new"]}}
	for want, files := range map[string]fs.FS{
		"old": older,
		"new": fstest.MapFS{".gitmodules": {Data: []byte(modules)}},
		"own": fstest.MapFS{".gitmodules": {Data: []byte(modules)}, "lib/dep/version": {Data: []byte("own")}},
	} {
		got, err := afterStaging(t, recipe, harness.Local{AllowPrepare: true}, harness.Source{Tree: files},
			"cat lib/dep/version; find . -name .git")
		if got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
