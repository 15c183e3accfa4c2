package observe

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/patchbench/patchbench/harness/observe/internal/layout"
	"github.com/patchbench/patchbench/harness/observe/internal/wrap"
	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/shell"
)

// planC observes a target in C or C++. A script stands in for the compiler, and gives it a rewritten
// copy of the target. Once the program is linked, its debug information tells the runtime the types.
func (w Workspace) planC(ctx context.Context) (*plan, error) {
	root, files, err := w.findCTarget(ctx)
	// A patched tree may start from a built one, whose build files name the script. So that stays in place.
	refusal, isRefused := errors.AsType[*Refusal](err)
	if err != nil && (!isRefused || len(w.Edited) == 0) {
		return nil, err
	}
	p := &plan{files: wrap.Rewrite(files, root, w.Dir), finish: w.writeTypeTable, signs: []string{"patchbench_"}}
	if isRefused {
		p.finish = func(context.Context) error { return refusal }
	}
	p.files["root"], p.files["sources"] = []byte(root+"\n"), nil
	for i, f := range files {
		p.files["sources"] = fmt.Appendf(p.files["sources"], "%d %s\n", i, f.Path)
		p.files["seen/"+f.Path] = f.Source
	}
	for _, name := range []string{"target.h", "cc.sh"} {
		if p.files[name], err = sources.ReadFile("csrc/" + name); err != nil {
			return nil, err
		}
	}
	p.files["runtime.o"], err = w.cRuntime(ctx)
	p.setup = fmt.Sprintf(standInScript, w.Dir)
	return p, err
}

// standInScript puts cc.sh first on the PATH, under the name of each compiler that there is.
const standInScript = `(cd %[1]s && rm -rf bin types failure && mkdir bin &&
for name in cc c++ gcc g++ clang clang++ "${CC%%%% *}" "${CXX%%%% *}"; do
	case $name in */* | '' | ccache | sccache) continue ;; esac
	! command -v "$name" || [ -e "bin/$name" ] || ln cc.sh "bin/$name"
done) >/dev/null; PATH=%[1]s/bin:$PATH
`

// cRuntime returns the compiled runtime.
func (w Workspace) cRuntime(ctx context.Context) ([]byte, error) {
	if w.CacheDir == "" {
		return w.compileCRuntime(ctx)
	}
	return cache.File(filepath.Join(w.CacheDir, Version()), func() ([]byte, error) { return w.compileCRuntime(ctx) })
}

func (w Workspace) compileCRuntime(ctx context.Context) ([]byte, error) {
	entries, err := fs.ReadDir(sources, "csrc")
	files := map[string][]byte{}
	for _, e := range entries {
		data, readErr := sources.ReadFile("csrc/" + e.Name())
		files[e.Name()], err = data, errors.Join(err, readErr)
	}
	if err == nil {
		err = w.write(ctx, w.Dir+"/csrc", files)
	}
	if err != nil {
		return nil, err
	}
	// Without -ffreestanding, loops would become calls to memcpy and memset. $CC may be a fuzzer's own compiler.
	return w.Shell(ctx, "cd "+w.Dir+`/csrc && "$(command -v gcc || command -v clang || echo cc)" `+
		"-std=gnu11 -O1 -w -fPIC -ffreestanding -c runtime.c && cat runtime.o", nil)
}

// probeScript prints the program that the run command starts. An observed one names itself and ends before main.
const probeScript = `dir=%s; : >$dir/empty; rm -f $dir/program
PATCHBENCH_PROBE=$dir/program timeout -s KILL 30 sh -c %s </dev/null >/dev/null 2>&1
if [ -s $dir/program ]; then cat "$(cat $dir/program)"; else grep -s -m 3 -E "error|sorry" $dir/failure; fi
true`

func (w Workspace) writeTypeTable(ctx context.Context) error {
	run := strings.ReplaceAll(w.Run, "{input}", w.Dir+"/empty")
	program, err := w.Shell(ctx, fmt.Sprintf(probeScript, w.Dir, shell.Quote(run)), nil)
	switch {
	case err != nil:
		return err
	case len(program) == 0:
		return refuse("the program that is run holds no observed source; " +
			"the build must find its compiler on the PATH, and not change the target's source")
	case program[0] != '\x7f':
		return refuse("the target does not compile when observed:\n%.1000s", program)
	}
	table, err := layout.Table(program)
	if err != nil {
		return refuse("the program cannot be observed: %v", err)
	}
	return w.write(ctx, w.Dir, map[string][]byte{"types": table})
}
