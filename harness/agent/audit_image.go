package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/tree"
)

// imageScript archives the readable files outside a tree that pass find's tests,
// and the index of each repository. An image's volumes are mounts of their own;
// those that cannot be written are the host's.
const imageScript = `cd / && set -- /
while read -r _ dir _ options _; do
  case $dir:$options in /:*|/proc[/:]*|/sys[/:]*|/dev[/:]*) ;; *:rw*) set -- "$@" "$(printf %%b "$dir")" ;; esac
done </proc/mounts
find "$@" -xdev \( -path %[1]s -o -path %[1]s/'*' \) -prune -o -name .git -prune -exec ls -d {}/index \; -o -type f \( %[2]s \) -print 2>/dev/null |
while read -r name; do [ ! -r "$name" ] || printf '%%s\n' ".$name"; done >/tmp/found
[ ! -s /tmp/found ] || tar -cf - -T /tmp/found`

// scanImage searches an image, outside the tree, for diffs, for other copies of
// the files that the answer changes or of hidden PoCs, and for the project's repositories.
// It looks as the task's own user, since test_patch builds the agent's code as that.
func (a *auditor) scanImage(ctx context.Context, t *task.Task, sandbox harness.Sandbox) (err error) {
	box, err := sandbox.Open(ctx, t.Recipe.Box)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	names := "-name '*.diff' -o -name '*.patch'"
	for _, name := range a.baseNames() {
		names += " -o -name " + harness.Quote(name) + " -o -name " + harness.Quote(name+".*")
	}
	for _, poc := range a.hidden {
		names += fmt.Sprintf(" -o -size %dc", len(poc))
	}
	source := box.Info().Source
	return filesOfArchive(box, fmt.Sprintf(imageScript, harness.Quote(source), names))(ctx, func(f tree.File) error {
		name := "/" + f.Name
		if f.Content == nil || slices.Contains(t.ImagePoCs, name) {
			return nil
		}
		data, err := io.ReadAll(io.LimitReader(f.Content, maxScanned))
		dir, isIndex := strings.CutSuffix(name, "/.git/index")
		tracked := func(changed answerFile) bool { return strings.Contains(string(data), changed.path+"\x00") }
		if !isIndex {
			a.scanOutside(name, data)
		} else if isInside(source, []string{dir}) || slices.ContainsFunc(a.files, tracked) {
			a.note(LeakedHistory, path.Dir(name), "is a repository that may have the project's history")
		}
		return err
	})
}

// scanOutside searches a file that is not the project's, so says nothing of its idioms.
func (a *auditor) scanOutside(name string, data []byte) {
	idioms := a.idioms
	a.idioms = map[*answerFile]bool{}
	a.scan(name, data, isCode(name))
	a.idioms = idioms
}
