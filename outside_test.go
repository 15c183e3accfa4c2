package patchbench

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A shell runs commands in one folder, with additions to the environment.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s shell) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir = s.dir
	cmd.Env = append(cmd.Environ(), s.env...)
	return cmd
}

// run returns the stdout of a command that must succeed.
func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	return output(s.t, s.command(program, args...))
}

func (s shell) write(name, text string) {
	s.t.Helper()
	name = filepath.Join(s.dir, name)
	must(s.t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(s.t, os.WriteFile(name, []byte(text), 0o644))
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// checkout returns a shell in the root of this module. It lists every folder, since
// go test would otherwise keep a result after a change that only a subprocess reads.
func checkout(t *testing.T) shell {
	root, err := os.Getwd()
	must(t, err)
	must(t, filepath.WalkDir(root, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && d.Name() == ".git" {
			return fs.SkipDir
		}
		return err
	}))
	return shell{t: t, dir: root}
}

// workspace returns a shell in a new module that imports the checkout. With go.work,
// unlike a replace directive, the packages that the tests have compiled are used again.
func workspace(t *testing.T) shell {
	s := shell{t: t, dir: t.TempDir()}
	s.env = []string{"GOWORK=" + filepath.Join(s.dir, "go.work")}
	s.run("go", "mod", "init", "example.com/user")
	s.run("go", "work", "init", ".", checkout(t).dir)
	return s
}
