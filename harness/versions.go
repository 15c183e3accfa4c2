package harness

import (
	"context"
	"errors"
	"runtime/debug"
	"strings"
)

const versionsScript = `
for tool in "gcc --version" "clang --version" "go version" "rustc -V" "gdb --version" "git --version"; do
	$tool 2>/dev/null | head -n 1
done`

// Versions returns, for the record, a line for the running program and for each
// compiler and tool that the recipe's boxes offer. A nil sandbox means [Local].
func Versions(ctx context.Context, recipe Recipe, sandbox Sandbox) (lines []string, err error) {
	if sandbox == nil {
		sandbox = Local{}
	}
	box, err := sandbox.Open(ctx, recipe.withDefaults().Box)
	if err != nil {
		return nil, err
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		lines = append(lines, info.Path+" "+info.Main.Version+", built with "+info.GoVersion)
	}
	out, err := Exec(ctx, box, Job{Script: versionsScript, Timeout: toolTimeout})
	for line := range strings.Lines(string(out.Stdout)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines, errors.Join(err, box.Close())
}
