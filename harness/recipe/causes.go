package recipe

import (
	"regexp"
	"slices"

	"github.com/patchbench/patchbench/harness"
)

var errorLine = regexp.MustCompile(`(?m)^.*(?:\berror[:\[]|Error at|ERROR:|undefined reference|command not found|\.go:\d+:\d+: ).*$`)

// firstError returns the line that most likely says why a build failed, which its last lines often do not.
func firstError(log harness.Output) string {
	line := errorLine.Find(slices.Concat(log.Stderr, []byte("\n"), log.Stdout))
	return string(line[:min(len(line), 300)])
}

// nextSteps are what to do about the usual causes. $1 is what the log names.
var nextSteps = []struct {
	sign *regexp.Regexp
	step string
}{
	{regexp.MustCompile(`made no \$OUT/(\S+)`), "name no target, to have them all built, or another than $1"},
	{regexp.MustCompile(`(?:no such file or directory: '|Cannot find source file:\s+|No rule to make target ')([^\s']+)`),
		"the build names $1, which this checkout lacks: use a commit that has it, the OSS-Fuzz folder of that time, or none"},
	{regexp.MustCompile(`(\S+) was not cloned`), "clone $1, and put it beside the tree"},
	{regexp.MustCompile(`([\w.+-]+): (?:command )?not found`), "install the program $1"},
	{regexp.MustCompile(`error: '?([\w./+-]+)(?:' file not found|: No such file)`),
		"install the package that has $1, or put its repository beside the tree"},
	{regexp.MustCompile(`cannot find -l(\S+?):`), "install the package that has the library $1"},
	{regexp.MustCompile(`(CMake \S+) or higher is required`), "show $1 to the sandbox, or use an image that has it"},
	{regexp.MustCompile(`Could NOT find (\w+)`), "install the development package of $1"},
	{regexp.MustCompile(`GOPROXY=off|missing go.sum entry|no required module`), "run go mod download in the checkout"},
	{regexp.MustCompile("no matching package named `([^`]+)`"),
		"run cargo fetch in the fuzz crate, or install librust-${1}-dev"},
}

// nextStep returns what to do about a failed build, or "".
func nextStep(log harness.Output) string {
	tail := log.Tail() + "\n" + firstError(log)
	for _, s := range nextSteps {
		if match := s.sign.FindStringSubmatchIndex(tail); match != nil {
			return string(s.sign.ExpandString(nil, s.step, tail, match))
		}
	}
	return ""
}
