package patchbench

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/patchbench/patchbench/internal/testenv"
)

func TestGoModReplacesNothing(t *testing.T) {
	text, err := os.ReadFile("go.mod")
	must(t, err)
	if found := regexp.MustCompile(`(?m)^\s*(replace|exclude)\b.*`).Find(text); found != nil {
		t.Errorf("go install refuses a module whose go.mod says: %s", found)
	}
}

const (
	modulePath = "github.com/patchbench/patchbench"
	version    = "v0.999.0"
)

// TestInstall publishes the work tree, and installs it into a module cache of its own without the network.
func TestInstall(t *testing.T) {
	t.Parallel()
	source, top := checkout(t), openTempDir(t)
	repo, proxy, modules := filepath.Join(top, "repo.git"), filepath.Join(top, "proxy"), filepath.Join(top, "modules")

	// These two leave the dependencies in the user's download folder, which is laid out as a proxy.
	source.run("go", "list", "-deps", "./examples/validate", "./examples/quickstart")
	if out, err := source.command("go", "mod", "graph").CombinedOutput(); err != nil {
		testenv.Missing(t, "the go.mod of every dependency: "+string(out))
	}
	dependencies := "file://" + strings.TrimSpace(source.run("go", "env", "GOMODCACHE")) + "/cache/download"
	// With -trimpath, the build cache knows a dependency in whichever module cache it lies.
	flags := strings.TrimSpace(source.run("go", "env", "GOFLAGS")) + " -trimpath -modcacherw"

	install := func(t *testing.T, env ...string) shell {
		user := shell{t: t, dir: t.TempDir(), env: append([]string{
			"GOMODCACHE=" + modules, "GOFLAGS=" + flags, "GOBIN=" + filepath.Join(top, t.Name()),
			"GOSUMDB=off", "GOWORK=off", "GOTOOLCHAIN=local", "GOVCS=*:git", "GIT_ALLOW_PROTOCOL=file",
		}, env...)}
		user.run("go", "mod", "init", "example.com/user")
		user.write("user.go", "package user\n\nimport \""+module+"validate\"\n\nvar _ = validate.NewGrader\n")
		user.run("go", "get", modulePath+"@"+version, module+"validate@"+version)
		user.run("go", "build", ".")
		user.run("go", "install", "-ldflags=-s -w", module+"examples/validate@"+version)
		help, err := user.command(filepath.Join(top, t.Name(), "validate"), "-h").CombinedOutput()
		if err != nil || !strings.HasPrefix(string(help), "usage: validate") {
			t.Errorf("validate -h: %v\n%s", err, help)
		}
		return user
	}

	fromGit := t.Run("git", func(t *testing.T) {
		git := shell{t: t, dir: source.dir, env: []string{"GIT_DIR=" + repo, "GIT_CONFIG_GLOBAL=" + os.DevNull}}
		git.run("git", "init", "--bare")
		git.env = append(git.env, "GIT_WORK_TREE="+source.dir, "GIT_INDEX_FILE="+filepath.Join(top, "index"))
		git.run("git", "add", "--all")
		git.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--message", "Release")
		git.run("git", "tag", version)
		install(t, "GOPROXY="+dependencies, "GONOPROXY="+modulePath, "GIT_CONFIG_GLOBAL="+os.DevNull,
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repo+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+modulePath)
	})
	if !fromGit {
		return
	}

	t.Run("proxy", func(t *testing.T) {
		// A proxy serves the zip that the go command makes from git. Nothing else of that install is kept.
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(proxy, modulePath)), 0o755))
		must(t, os.Rename(filepath.Join(modules, "cache", "download", modulePath), filepath.Join(proxy, modulePath)))
		for _, dir := range []string{repo, filepath.Join(modules, "cache", "vcs"), filepath.Join(modules, modulePath+"@"+version)} {
			must(t, os.RemoveAll(dir))
		}
		user := install(t, "GOPROXY=file://"+proxy+","+dependencies, "GONOPROXY=none")
		user.run("go", "install", "-ldflags=-s -w", module+"examples/quickstart@"+version)
		must(t, os.RemoveAll(filepath.Join(modules, modulePath+"@"+version)))
		runQuickstart(t, filepath.Join(top, t.Name(), "quickstart"))
	})
}

// runQuickstart runs the program as a user who is not root, in a folder that the user cannot write to.
func runQuickstart(t *testing.T, program string) {
	home := openTempDir(t)
	cmd := shell{t: t, dir: "/"}.command(program)
	cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH"), "GORACE=" + os.Getenv("GORACE")}
	if os.Geteuid() == 0 {
		const nobody = 65534
		must(t, os.Chown(home, nobody, nobody))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	table := output(t, cmd)
	for _, row := range []string{`reference .* solved`, `bounds-guard .* failed`} {
		if !regexp.MustCompile(`(?m)^` + row + `$`).MatchString(table) {
			t.Errorf("no row is %q:\n%s", row, table)
		}
	}
}

// openTempDir is t.TempDir, but other users may enter it.
func openTempDir(t *testing.T) string {
	dir := t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Chmod(dir, 0o755))
	return dir
}
