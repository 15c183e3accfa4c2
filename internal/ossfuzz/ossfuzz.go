// Package ossfuzz holds the commands that a build script written for OSS-Fuzz expects, and
// the names that the harness, the grader and the writer of recipes share. See docs/recipes.md.
package ossfuzz

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"testing/fstest"

	"github.com/patchbench/patchbench/internal/goinject"
)

// Two folders of an overlay are not laid over the tree.
const (
	// Beside holds what goes into $SRC, beside the tree.
	Beside = "_beside"
	// Carried holds files that go into the tree only if it lacks them.
	Carried = "_carried"
)

// Steps is the script in $SRC that does what the project's Dockerfile did.
const Steps = "docker-steps.sh"

// PrintNotes is a shell command that prints what the commands passed over in the last build, a line each.
const PrintNotes = `cat "$(dirname "$(command -v compile)")/../notes"`

// PrintLog is a shell command that prints the end of what build.sh printed in the last build.
const PrintLog = `tail -n 500 "$(dirname "$(command -v compile)")/../log"`

var plainName = regexp.MustCompile(`^\w[\w.+-]*$`)

// CheckName returns an error unless name can be the tree's folder in $SRC, which scripts use unquoted.
func CheckName(name string) error {
	if !plainName.MatchString(name) {
		return fmt.Errorf("%q cannot name a folder of $SRC: use letters, digits and . _ + -", name)
	}
	return nil
}

//go:embed commands
var commands embed.FS

// Commands returns the files to put into a box. The folder bin belongs on PATH.
func Commands() (fs.FS, error) {
	files := fstest.MapFS{}
	err := fs.WalkDir(commands, "commands", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := commands.ReadFile(name)
		file := &fstest.MapFile{Data: data, Mode: 0o644}
		if bytes.HasPrefix(data, []byte("#!/")) {
			file.Mode = 0o755 // embedding drops modes
		}
		files[strings.TrimPrefix(name, "commands/")] = file
		return err
	})
	server := goinject.Server("patchbench")
	files["serve.go.txt"] = &fstest.MapFile{Data: []byte("package PACKAGE" + server.Imports + server.Declarations), Mode: 0o644}
	for _, alias := range []string{"compile_native_go_fuzzer", "compile_native_go_fuzzer_v2"} {
		files["bin/"+alias] = files["bin/compile_go_fuzzer"]
	}
	return files, err
}
