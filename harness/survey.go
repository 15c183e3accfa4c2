package harness

import (
	"context"
	"fmt"
	"strings"
)

// A survey is what a box says of itself. Facts that the harness needs are lines of the form "name: value".
type survey struct {
	toolchain string // the programs and libraries
	machine   string // what else a command inherits that the harness cannot fix
}

// toolchainScript lets sizes and dates stand in for the versions of programs that
// are slow to start.
const toolchainScript = `echo "architecture: $(uname -m)"
for tool in gcc g++ clang ld make cmake python3 perl; do
	path=$(command -v $tool) && echo "$tool: $path" && programs="$programs $path"
done
ls -lL $programs
gcc --version; ldd --version; cat /usr/lib/os-release; ls /usr/lib /usr/include /usr/local/include /usr/bin
`

// machineScript goes with the table in docs/sandboxes.md.
// The loader's cache is written again whenever a library changes.
const machineScript = `
echo "$PATH"; uname -nr; id -u; nproc; umask; stat -f -c %T .; ls -lL /etc/ld.so.cache
for limit in s n v d f t l; do ulimit -S -$limit; ulimit -H -$limit; done
cat /proc/sys/vm/overcommit_memory /proc/sys/kernel/randomize_va_space /proc/self/personality
grep -E '^Sig(Ign|Blk)' /proc/self/status; grep -m 1 -E '^(flags|Features)' /proc/cpuinfo
awk '/^(Mem|Swap)Total/ { print int($2 / 1048576), "GiB" }' /proc/meminfo
awk '/^Max processes/ && $3 < 4096 { print $3 }' /proc/self/limits
true`

const surveyDivider = "the machine\n"

// versionCommand prints the version of a compiler that the harness does not choose. It is empty for one that it does.
func (r Recipe) versionCommand() string {
	switch {
	case r.Language == "go":
		return "go version"
	case r.Language == "rust":
		return "rustc -V && cargo -V"
	case r.Compiler == ImageCompiler:
		return "${CC:-cc} --version || true"
	}
	return ""
}

func (r Recipe) takeSurvey(ctx context.Context, box Box) (survey, error) {
	const noToolchain = 99
	script := toolchainScript
	if command := r.versionCommand(); command != "" {
		script += fmt.Sprintf("version=$(%s) || exit %d\necho \"version: $version\"\n", command, noToolchain)
	}
	for _, name := range ossFuzzNames {
		script += fmt.Sprintf("echo \"variable %s: ${%[1]s+set}\"\n", name)
	}
	script += "echo " + surveyDivider + machineScript
	out, err := Exec(ctx, box, Job{Script: script, Env: []string{"LC_ALL=C", "TZ=UTC"}, Timeout: toolTimeout})
	if err == nil {
		err = toolTrouble(out)
	}
	switch {
	case err != nil:
		return survey{}, err
	case out.Code == noToolchain:
		return survey{}, fmt.Errorf("the sandbox has no working %s toolchain; "+
			"install one, or name an image that has it: %s",
			r.Language, lastLines(out.Stderr))
	case !out.OK():
		return survey{}, fmt.Errorf("looking for the sandbox's toolchain (%v): %s", out.Exit, lastLines(out.Stderr))
	}
	toolchain, machine, _ := strings.Cut(string(out.Stdout), surveyDivider)
	return survey{toolchain, machine}, nil
}

// path returns the box's PATH, which [machineScript] prints first.
func (s survey) path() string {
	path, _, _ := strings.Cut(s.machine, "\n")
	return path
}

// value returns a fact, or "".
func (s survey) value(name string) string {
	_, rest, _ := strings.Cut("\n"+s.toolchain, "\n"+name+": ")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}
