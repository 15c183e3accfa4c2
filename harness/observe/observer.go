package observe

import (
	"archive/tar"
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/goinject"
	"github.com/patchbench/patchbench/internal/shell"
)

// A Workspace is a tree that is about to be built, wherever it is.
type Workspace struct {
	Language string // c, cpp, go or rust
	// Build and Run are the shell commands that build the target and run it on {input}.
	// They help to find the target's source.
	Build, Run string
	// Overlay, if not nil, holds the files of the tree that were written for fuzzing.
	Overlay fs.FS
	// Edited lists the files of the tree that a patch has changed. They are not observed.
	Edited []string
	// Dir is the absolute path of a folder outside the tree, for the observer's own files.
	// It has no character that a shell would need quoted.
	Dir string
	// CacheDir, if not empty, is a folder of this machine for what other builds with the same toolchain can reuse.
	CacheDir string
	// TreeKey, if not empty, identifies the tree as it was before any edit. CacheDir then spares later builds the search of it.
	TreeKey string
	// Shell runs a script under sh -c in the root of the tree, with the build's variables, and
	// returns what it printed. If the script fails, the error should be a [*Refusal].
	Shell func(ctx context.Context, script string, stdin []byte) (stdout []byte, err error)
}

// ShellIn returns a [Workspace.Shell] for a tree in a folder of this machine. It adds env, which
// holds NAME=value pairs, to the variables of this process. There is no sandbox.
func ShellIn(dir string, env ...string) func(ctx context.Context, script string, stdin []byte) ([]byte, error) {
	return func(ctx context.Context, script string, stdin []byte) ([]byte, error) {
		cmd := exec.CommandContext(ctx, "sh", "-c", script)
		cmd.Dir, cmd.Env, cmd.Stdin = dir, append(os.Environ(), env...), bytes.NewReader(stdin)
		stdout, err := cmd.Output()
		if exit, failed := errors.AsType[*exec.ExitError](err); failed && ctx.Err() == nil {
			return stdout, refuse("%v: %s", exit, exit.Stderr)
		}
		return stdout, err
	}
}

// A Refusal says why a target cannot be observed. It can still be built as it is.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refuse(format string, args ...any) error { return &Refusal{Reason: fmt.Sprintf(format, args...)} }

// A plan is how one build is made to observe. Each language has a function that makes one.
type plan struct {
	files map[string][]byte // written below the workspace's Dir
	edits map[string][]byte // files of the tree that are replaced or added, only while the build runs
	setup string            // lines of shell to run before the build command, in the same shell
	// signs are texts in the log of a failed build which suggest that the plan is the cause.
	signs []string
	// finish, if not nil, runs after a build that succeeded.
	finish func(ctx context.Context) error
}

func (w Workspace) plan(ctx context.Context) (*plan, error) {
	switch w.Language {
	case "go":
		return w.planGo(ctx)
	case "rust":
		return w.planRust(ctx)
	case "c", "cpp":
		return w.planC(ctx)
	default:
		return nil, refuse("targets in %s cannot be observed", w.Language)
	}
}

// An Observer makes one build of a [Workspace] give records.
type Observer struct {
	workspace Workspace
	plan      *plan
}

// Prepare finds the fuzz target and rewrites a copy of it. The caller then runs
// [Observer.Command], and after it [Observer.Finish] or [Observer.Abandon].
// The error is a [*Refusal] if the target cannot be observed.
func Prepare(ctx context.Context, w Workspace) (*Observer, error) {
	p, err := w.plan(ctx)
	if err != nil {
		return nil, err
	}
	if err := w.write(ctx, w.Dir, p.files); err != nil {
		return nil, err
	}
	o := &Observer{workspace: w, plan: p}
	// Each file goes back with its date, so that no later command rebuilds for it.
	err = o.forEachEdit(ctx, `mkdir -p "${kept%/*}"; rm -f "$kept"; if [ -e "$file" ]; then mv "$file" "$kept"; fi`)
	if err == nil {
		err = w.write(ctx, ".", p.edits)
	}
	if err == nil {
		err = o.forEachEdit(ctx, `touch "$file"`)
	}
	return o, err
}

// Command returns the shell command that builds the observed target.
func (o *Observer) Command() string { return o.plan.setup + o.workspace.Build }

const restoreFile = `rm -f "$file"; if [ -e "$kept" ]; then mv "$kept" "$file"; fi`

// Finish follows a build that succeeded, and leaves the tree's sources as they were. The program
// then appends a record of each run to the file that [RecordEnv] names; see [Read].
// If the error is a [*Refusal] the program works, but gives no records.
func (o *Observer) Finish(ctx context.Context) error {
	if err := o.forEachEdit(ctx, restoreFile); err != nil || o.plan.finish == nil {
		return err
	}
	return o.plan.finish(ctx)
}

// Abandon follows a build that failed, and leaves the tree's sources as they were. It reports
// whether the log suggests that observation is the cause, so that a plain build is worth trying.
func (o *Observer) Abandon(ctx context.Context, log []byte) (suspected bool, err error) {
	suspected = slices.ContainsFunc(o.plan.signs, func(sign string) bool { return bytes.Contains(log, []byte(sign)) })
	return suspected, o.forEachEdit(ctx, restoreFile+`; touch -c "$file"`)
}

// forEachEdit runs a script for each $file that the plan edits. $kept is where the original waits.
func (o *Observer) forEachEdit(ctx context.Context, script string) error {
	if len(o.plan.edits) == 0 {
		return nil
	}
	var files []string
	for _, name := range slices.Sorted(maps.Keys(o.plan.edits)) {
		files = append(files, shell.Quote("./"+name))
	}
	loop := fmt.Sprintf("set -e; for file in %s; do kept=%s/kept/$file; %s; done",
		strings.Join(files, " "), o.workspace.Dir, script)
	_, err := o.workspace.Shell(ctx, loop, nil)
	return err
}

// write puts files below dir. They get one fixed date, and a script is made executable.
func (w Workspace) write(ctx context.Context, dir string, files map[string][]byte) error {
	if len(files) == 0 {
		return nil
	}
	var archive bytes.Buffer
	out := tar.NewWriter(&archive)
	for name, data := range files {
		header := tar.Header{Name: name, Mode: 0o644, Size: int64(len(data)), ModTime: time.Unix(1e9, 0)}
		if bytes.HasPrefix(data, []byte("#!/")) {
			header.Mode = 0o755
		}
		if err := out.WriteHeader(&header); err != nil {
			return err
		}
		if _, err := out.Write(data); err != nil {
			return err
		}
	}
	if err := out.Close(); err != nil {
		return err
	}
	_, err := w.Shell(ctx, fmt.Sprintf("mkdir -p %s && tar -xof - -C %[1]s", dir), archive.Bytes())
	return err
}

//go:embed *
var sources embed.FS

var version = sync.OnceValue(func() string {
	var key cache.Key
	_ = key.AddTree(sources) // embedded files can always be read
	key.AddText(goinject.Server("").Declarations)
	return key.String()
})

// Version identifies the observer by its source, for the key of a cache that holds records.
func Version() string { return version() }
