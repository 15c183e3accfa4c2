// Package steps lets a build skip the commands whose inputs have not changed.
//
// A step is one program that a build starts, with all that it starts in turn: a compiler, a configure script, a whole
// make. A trusted build runs under the recorder, which traces each use of a file. [Read] parses that trace, and
// [Trace.Steps] finds the steps that are plain functions of the files they used. A later build runs its real script,
// under the skipper. Where a program starts with the same arguments, variables and folder as a step, and each of the
// step's inputs is byte for byte as it was, the step's outputs are put in place and the program does not run.
package steps

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/patchbench/patchbench/internal/shell"
)

//go:embed *.go csrc
var sources embed.FS

// Sources returns the package's own files, for cache keys. The C files are in its folder csrc.
func Sources() fs.FS { return sources }

// CompileScript makes the recorder and the skipper with $cc, in a folder that holds the C files. A C library that is
// too old for them only costs the shortcut.
const CompileScript = `$cc -O1 -w record.c -o record && $cc -O1 -w -shared -fPIC skip.c -o skip.so || rm -f record skip.so`

// The files that a recorded script leaves in its folder.
const (
	TraceFile   = "trace"
	ContentFile = "content"
)

// Recording returns script, changed to run under the recorder in the folder tools and to leave its files in dir.
// Only what happens in the watched folders, $WORK, $HOME and the temporary folders can be repeated.
func Recording(script, tools, dir string, watched ...string) string {
	return fmt.Sprintf(`mkdir -p %[2]s && : >%[2]s/%[5]s
[ ! -x %[1]s/record ] || exec %[1]s/record %[2]s %[3]s %[4]s /tmp /var/tmp /dev/shm "${HOME:-/tmp}" "${WORK:-/tmp}"
exec sh -c %[3]s`, tools, dir, shell.Quote(script), shell.Join(watched), TraceFile)
}

// Skipping returns script, changed to skip the steps that a [Store] wrote into dir.
//
// With LD_AUDIT, the loader sets aside thread-local storage before it knows how much the libraries need.
// The tunable gives enough for those with an allocator of their own, as rustc's; see [LoaderFailure].
func Skipping(script, tools, dir string, watched ...string) string {
	return fmt.Sprintf(`GLIBC_TUNABLES=${GLIBC_TUNABLES:-glibc.rtld.optional_static_tls=65000} \
LD_AUDIT=%s/skip.so PATCHBENCH_STEPS=%s:%s:/tmp exec sh -c %s`, tools, dir, strings.Join(watched, ":"), shell.Quote(script))
}

// LoaderFailure is what a program says that cannot start under the skipper.
const LoaderFailure = "in static TLS block"
