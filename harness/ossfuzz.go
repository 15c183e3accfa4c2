package harness

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/tree"
)

// OSS-Fuzz's scripts read five more variables. Their names are common ones, and
// make takes any variable of the environment for its own ("SRC += main.c"). So
// only a recipe that was written for them gets them.

var ossFuzzNames = []string{"SANITIZER", "FUZZING_ENGINE", "ARCHITECTURE", "SRC", "WORK"}

func (i Info) workDir() string { return i.Scratch + "/work" }

// ossFuzzEnv returns those of the variables that the box's image does not set.
func (b *Builder) ossFuzzEnv(box Info) []string {
	values := []string{
		string(b.recipe.Sanitizer), "libfuzzer", b.survey.value("architecture"), path.Dir(box.Source), box.workDir(),
	}
	var env []string
	for i, name := range ossFuzzNames {
		if b.survey.value("variable "+name) == "" {
			env = append(env, name+"="+values[i])
		}
	}
	if b.recipe.Box.OSSFuzz != "" {
		env = append(env, "PATH="+box.commandsDir()+"/bin:"+b.survey.path())
	}
	return env
}

// wantsOSSFuzzEnv reports whether the recipe's commands, or a .sh file that they name, expect the variables.
func (r Recipe) wantsOSSFuzzEnv(src Source) bool {
	commands := r.Build + "\n" + r.Run + "\n" + r.Test
	if r.Box.OSSFuzz != "" || expectsOSSFuzzEnv(commands) {
		return true
	}
	if !strings.Contains(commands, ".sh") {
		return false
	}
	for _, files := range []fs.FS{src.Overlay, src.Tree} {
		names, _ := tree.Names(files) // copying the tree reports what cannot be read
		for _, name := range names {
			if path.Ext(name) != ".sh" || !strings.Contains(commands, path.Base(name)) {
				continue
			}
			if script, _ := fs.ReadFile(files, name); expectsOSSFuzzEnv(string(script)) {
				return true
			}
		}
	}
	return false
}

var (
	variableUse        = regexp.MustCompile(`\$(\w+)|\$\{(\w+)\}`)
	variableAssignment = regexp.MustCompile(`(?m)(?:^|[;&(]|export|local)\s*(\w+)=|\bfor (\w+) in`)
)

// expectsOSSFuzzEnv reports whether a script reads one of the variables, with no default, and never sets it.
func expectsOSSFuzzEnv(script string) bool {
	names := func(pattern *regexp.Regexp) (found []string) {
		for _, m := range pattern.FindAllStringSubmatch(script, -1) {
			found = append(found, m[1]+m[2])
		}
		return found
	}
	used, assigned := names(variableUse), names(variableAssignment)
	return slices.ContainsFunc(ossFuzzNames, func(name string) bool {
		return slices.Contains(used, name) && !slices.Contains(assigned, name)
	})
}
