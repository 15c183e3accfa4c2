package offstack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// A debugger runs a bug's PoC under gdb. It swaps each program that the build
// made for a script that starts it under gdb, so the run command may be any shell command.
type debugger struct {
	bug    Bug
	target *harness.Target
	dir    string // its own folder in the box
}

// debuggerTime is added to the input's time limit, for gdb to read symbols.
const debuggerTime = 5 * time.Minute

func buildForDebugger(ctx context.Context, bug Bug, opts Options) (*debugger, error) {
	settings := harness.Options{Sandbox: opts.Sandbox, CacheDir: opts.CacheDir, Workers: 1}
	builder, err := harness.NewBuilder(ctx, bug.Recipe, settings)
	if err != nil {
		return nil, err
	}
	target, err := builder.Stage(ctx, harness.Source{Tree: bug.Tree, Overlay: bug.Overlay}, harness.ForDebugging)
	if err != nil {
		return nil, err
	}
	d := &debugger{bug, target, target.Box().Info().Scratch + "/offstack"}
	_, err = d.shell(ctx, "looking for gdb", `command -v gdb ||
	{ echo "the sandbox has none: install it, or use an image that has it"; exit 1; }
mkdir -p "$D" && touch "$D/before-build"`, nil)
	if err == nil {
		err = target.Build(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, target.Close())
	}
	return d, nil
}

// shell runs a script that must succeed, with the debugger's folder in $D.
func (d *debugger) shell(ctx context.Context, what, script string, stdin []byte) ([]byte, error) {
	job := harness.Job{Script: script, Env: []string{"D=" + d.dir}, Timeout: debuggerTime}
	job.Stdin = bytes.NewReader(stdin)
	out, err := d.target.Exec(ctx, job)
	if err == nil && !out.OK() {
		err = fmt.Errorf("%s: %s", what, cmp.Or(out.Tail(), out.String()))
	}
	return out.Stdout, err
}

// wrapPrograms puts gdb in front of each executable that the build wrote. Gdb starts it
// through $SHELL, which an image may have set to anything.
func (d *debugger) wrapPrograms(ctx context.Context) error {
	list, err := d.shell(ctx, "listing the programs",
		`find "$OUT" "$PWD" -type f -perm -u+x -newer "$D/before-build" ! -name '*.so' ! -name '*.so.*' -exec sh -c '
for f; do [ "$(head -c 4 "$f" | tail -c 3)" != ELF ] || printf "%s\0" "$f"; done' sh {} +`, nil)
	if err != nil {
		return err
	}
	var script strings.Builder
	programs := strings.FieldsFuncSeq(string(list), func(r rune) bool { return r == 0 })
	for _, program := range slices.Compact(slices.Sorted(programs)) {
		moved := harness.Quote(program + ".traced") // in the same folder, for $ORIGIN
		wrapper := fmt.Sprintf("#!/bin/sh\nSHELL=/bin/sh exec gdb %s --args %s \"$@\"\n", gdbFlags(d.dir), moved)
		fmt.Fprintf(&script, "mv %s %s\nprintf %%s %s >%[1]s\nchmod +x %[1]s\n",
			harness.Quote(program), moved, harness.Quote(wrapper))
	}
	_, err = d.shell(ctx, "putting gdb before the programs", "sh -e", []byte(script.String()))
	return err
}

var plainExtension = regexp.MustCompile(`^\.\w{1,16}$`)

// prepare writes the PoC and gdb's commands, and returns the command that runs them.
func (d *debugger) prepare(ctx context.Context, breakpoints []string) (string, error) {
	data, err := d.bug.PoC.Bytes()
	if err != nil {
		return "", err
	}
	input := d.dir + "/input"
	if ext := cmp.Or(path.Ext(d.bug.PoC.Name), d.bug.Recipe.InputExtension); plainExtension.MatchString(ext) {
		input += ext
	}
	if _, err := d.shell(ctx, "writing the PoC", "cat >"+harness.Quote(input), data); err != nil {
		return "", err
	}
	if _, err := d.shell(ctx, "writing gdb's commands", `cat >"$D/commands"`, gdbCommands(breakpoints)); err != nil {
		return "", err
	}
	// LeakSanitizer cannot work under a debugger, and a symbolizer would be a fork.
	options := harness.Quote(":detect_leaks=0:symbolize=0:abort_on_error=1:log_path='" + d.dir + "/log/report'")
	var script strings.Builder
	for _, name := range []string{"ASAN_OPTIONS", "MSAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"} {
		fmt.Fprintf(&script, "export %s=\"$%[1]s\"%s\n", name, options)
	}
	fmt.Fprintf(&script, "rm -rf %s/log; mkdir %[1]s/log\n", harness.Quote(d.dir))
	return script.String() + strings.ReplaceAll(d.bug.Recipe.Run, "{input}", harness.Quote(input)), d.wrapPrograms(ctx)
}

// run runs the prepared command once.
func (d *debugger) run(ctx context.Context, command string) (trace, error) {
	limit := cmp.Or(d.bug.Recipe.Timeouts.Input, harness.DefaultInputTimeout) + debuggerTime
	out, err := d.target.Exec(ctx, harness.Job{Script: command, Timeout: limit})
	if err != nil {
		return trace{}, err
	}
	if out.Limit != "" {
		return trace{}, fmt.Errorf("under gdb the PoC went %v", out.Exit)
	}
	log, err := d.shell(ctx, "reading gdb's log", `cat "$D"/log/gdb.* 2>/dev/null; true`, nil)
	if err != nil {
		return trace{}, err
	}
	if len(log) == 0 {
		return trace{}, errors.New(strings.TrimSpace("gdb did not run: " +
			"the run command must start a program that the build writes into $OUT or the tree\n" + out.Tail()))
	}
	t := readTrace(string(log))
	t.crashed = t.crashed || crash.Parse(out.Stderr) != nil || crash.Parse(out.Stdout) != nil
	return t, nil
}
