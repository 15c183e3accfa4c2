package docker_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/docker"
	"github.com/patchbench/patchbench/harness/sandboxtest"
	"github.com/patchbench/patchbench/internal/testimage"
)

// TestConformance tests the image that PATCHBENCH_TEST_IMAGE names, if any.
func TestConformance(t *testing.T) {
	s := docker.Sandbox(testimage.Sandbox(t))
	if image := os.Getenv("PATCHBENCH_TEST_IMAGE"); image != "" {
		s = docker.Sandbox{Image: image}
	}
	t.Parallel()
	sandboxtest.Run(t, s, sandboxtest.Config{})
}

func open(tb testing.TB, s docker.Sandbox, spec harness.Spec) harness.Box {
	tb.Helper()
	b, err := s.Open(tb.Context(), spec)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := b.Close(); err != nil {
			tb.Error(err)
		}
	})
	return b
}

func expect(tb testing.TB, b harness.Box, script, want string) {
	tb.Helper()
	var out strings.Builder
	exit, err := b.Run(tb.Context(), harness.Command{Script: script, Stdout: &out, Stderr: &out})
	if err != nil || !exit.OK() || out.String() != want {
		tb.Errorf("Run(%q) = %+v, %v and printed %q, want %q", script, exit, err, out.String(), want)
	}
}

func TestImage(t *testing.T) {
	t.Parallel()
	s := docker.Sandbox(testimage.With(t, fstest.MapFS{
		"opt":                  {Mode: fs.ModeDir | 0o700},
		"opt/it's here/lib":    {Mode: fs.ModeDir | 0o555},
		"opt/it's here/lib/a":  {Mode: 0o400, Data: []byte("a\n")},
		"opt/it's here/link":   {Mode: fs.ModeSymlink, Data: []byte("/system")},
		"opt/it's here/.git/x": {},
		"out/old":              {},
		"system":               {},
		"the fix $x":           {},
	}, `ENTRYPOINT ["false"]`, `CMD ["false"]`, "USER 7", "WORKDIR /nowhere", "ENV A=image B=image HOME=/nowhere"))
	image := s.Image
	s.Image, s.Env = "overridden", []string{"B=sandbox"}
	spec := harness.Spec{Image: image, Source: "/opt/it's here/", Scrub: []string{"/the fix $x", "/opt/it's here/.git", "/absent"}}

	user := open(t, s, spec)
	spec.Root = true
	root := open(t, s, spec)
	for _, b := range []harness.Box{user, root} {
		expect(t, b, `pwd; echo $A $B; ls -A; ! [ -e '/the fix $x' ]`, "/opt/it's here\nimage sandbox\nlib\nlink\n")
		expect(t, b, `echo b >>lib/a && touch lib/new /out/old "$HOME/new" && cat lib/a`, "a\nb\n")
	}
	expect(t, user, "id -u; ! [ -w /system ]", "1000\n")
	expect(t, root, "id -u; chown 5:5 /system; grep CapEff /proc/self/status", "0\nCapEff:\t000000000000002b\n")
	if user.Info().Identity == root.Info().Identity {
		t.Error("boxes with different users have one identity")
	}
}

func TestReadOnlyAndHide(t *testing.T) {
	t.Parallel()
	s := docker.Sandbox(testimage.Sandbox(t))
	dir := filepath.Join(t.TempDir(), "tools")
	file := &fstest.MapFile{Data: []byte("text\n")}
	if err := os.CopyFS(dir, fstest.MapFS{"shown": file, "hidden": file, "task/private/fix": file}); err != nil {
		t.Fatal(err)
	}
	here, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	relative, err := filepath.Rel(here, dir)
	if err != nil {
		t.Fatal(err)
	}
	s.ReadOnly = append(s.ReadOnly, relative)
	hide := []string{dir + "/task/private", dir + "/task", dir + "/hidden", dir + "/absent"}
	b := open(t, s, harness.Spec{Root: true, Hide: hide})
	expect(t, b, "cd "+dir+" && cat shown hidden && ls task && ! touch new 2>/dev/null", "text\n")

	if _, err := s.Open(t.Context(), harness.Spec{Hide: []string{dir}}); err == nil || !strings.Contains(err.Error(), "must stay hidden") {
		t.Errorf("binding a hidden folder: %v", err)
	}
}

func TestBadSpec(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "s"))
	for want, spec := range map[string]harness.Spec{
		"no image":         {},
		"negative limit":   {Image: "x", Processes: -1},
		`"src" must be`:    {Image: "x", Source: "src"},
		`"/a/.." must be`:  {Image: "x", Scrub: []string{"/a/.."}},
		"set DOCKER_HOST:": {Image: "x"},
	} {
		_, err := docker.Sandbox{}.Open(t.Context(), spec)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open(%+v): %v, want %q", spec, err, want)
		}
		if errors.Is(err, harness.ErrUnavailable) != strings.Contains(want, "DOCKER_HOST") {
			t.Errorf("Open(%+v): %v; only a missing daemon is ErrUnavailable", spec, err)
		}
	}
}

// A slowWriter stalls once, for longer than the daemon waits for a finished exec's output.
type slowWriter struct{ n int }

func (w *slowWriter) Write(p []byte) (int, error) {
	if w.n == 0 {
		time.Sleep(3 * time.Second)
	}
	w.n += len(p)
	return len(p), nil
}

func TestRun(t *testing.T) {
	t.Parallel()
	b := open(t, docker.Sandbox(testimage.Sandbox(t)), harness.Spec{Processes: 64})

	t.Run("slow reader", func(t *testing.T) {
		var out slowWriter
		exit, err := b.Run(t.Context(), harness.Command{Script: "head -c 1300000 /dev/zero", Stdout: &out})
		if err != nil || !exit.OK() || out.n != 1300000 {
			t.Errorf("Run = %+v, %v after %d bytes", exit, err, out.n)
		}
	})
	t.Run("signal to the group", func(t *testing.T) {
		var out bytes.Buffer
		exit, err := b.Run(t.Context(), harness.Command{Script: "echo last; kill 0", Stdout: &out})
		if err != nil || exit != (harness.Exit{Code: 143}) || out.String() != "last\n" {
			t.Errorf("Run = %+v, %v and printed %q", exit, err, &out)
		}
	})
	t.Run("children that keep forking", func(t *testing.T) {
		expect(t, b, `hop() { [ $1 = 0 ] || hop $(($1 - 1)) & }; hop 300 2>/dev/null`, "")
		// That leaves init, the supervisor, this command and its wrapper.
		expect(t, b, `set -- /proc/[0-9]*; echo $#`, "4\n")
	})
	t.Run("broken streams", func(t *testing.T) {
		broken := errors.New("broken")
		r, w := io.Pipe()
		r.CloseWithError(broken)
		for _, cmd := range []harness.Command{{Script: "cat", Stdin: iotest.ErrReader(broken)}, {Script: "yes", Stdout: w}} {
			if _, err := b.Run(t.Context(), cmd); !errors.Is(err, broken) {
				t.Errorf("Run(%q): %v, want %v", cmd.Script, err, broken)
			}
		}
	})
	t.Run("cancelled while starting", func(t *testing.T) {
		for delay := time.Millisecond; delay < 200*time.Millisecond; delay *= 10 {
			ctx, cancel := context.WithTimeout(t.Context(), delay)
			_, err := b.Run(ctx, harness.Command{Script: "sleep 300"})
			cancel()
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("after %v: %v", delay, err)
			}
		}
		expect(t, b, "! grep -sx sleep /proc/[0-9]*/comm", "")
	})
	t.Run("cannot start", func(t *testing.T) {
		for want, cmd := range map[string]harness.Command{
			"did not start":     {Script: strings.Repeat(" ", 4<<20)},
			"is not NAME=value": {Env: []string{"PATH"}},
		} {
			if exit, err := b.Run(t.Context(), cmd); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Run = %+v, %v; want %q", exit, err, want)
			}
		}
	})
}

func TestTheHarnessSeesWhatItDoesInOtherSandboxes(t *testing.T) {
	recipe := harness.Recipe{
		Run: "sh {input} | cat", Test: "umask; ulimit -s; ulimit -n; exec sleep 600",
		Sanitizer: harness.NoSanitizer, Observe: harness.ObserveOff, Timeouts: harness.Timeouts{Test: time.Second},
	}
	opts := harness.Options{Sandbox: docker.Sandbox(testimage.Sandbox(t)), CacheDir: t.TempDir()}
	builder, err := harness.NewBuilder(t.Context(), recipe, opts)
	if err != nil {
		t.Fatal(err)
	}
	target, err := builder.Build(t.Context(), harness.Source{}, harness.ForReplay)
	if err != nil {
		t.Fatal(err)
	}
	defer target.Close()
	out, err := target.Test(t.Context())
	if err != nil || out.Limit != harness.TimeLimit || string(out.Stdout) != "0022\n8192\n1024\n" || len(out.Stderr) > 0 {
		t.Errorf("the tests: %v, %q, %q, %v", out.Exit, out.Stdout, out.Stderr, err)
	}
	for script, clean := range map[string]bool{"echo Aborted >&2": true, "kill -ABRT $$": false} {
		r, err := harness.RunOne(t.Context(), target, harness.Input{Data: []byte(script)})
		if err != nil || r.Clean() != clean {
			t.Errorf("%s: %v, %v", script, r, err)
		}
	}
}
