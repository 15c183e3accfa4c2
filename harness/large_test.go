package harness_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/tree"
)

func TestALargeTreeIsAsNewForEachBuild(t *testing.T) {
	t.Parallel()
	files := fstest.MapFS{"link": {Data: []byte("a"), Mode: fs.ModeSymlink}, "empty": {Mode: fs.ModeDir}}
	for i := range tree.Large {
		files[fmt.Sprintf("%c/deep/%d", 'a'+i%5, i/5)] = &fstest.MapFile{Data: fmt.Append(nil, 1000+i)}
	}
	const describe = `find /src -mindepth 1 -printf '%p %y %m %l %n %u\n' | sort | cksum; find . -type f -exec cksum {} + | sort | cksum
		find . -mindepth 1 -newermt 2020-01-02 | sort`
	for _, layout := range []string{"", "project"} {
		builder := scripted(t, harness.Recipe{Build: ":", Box: harness.Spec{OSSFuzz: layout}}, harness.Options{})
		base := &harness.Base{Tree: files, Overlay: fstest.MapFS{"a/deep/0": {Data: []byte("laid over")}}}
		state := func(src harness.Source, then string) (description, inode string) {
			target := mustBuild(t, builder, src)
			defer target.Close()
			out := run(t, target.Box(), harness.Job{Script: "stat -c '%i %z' e/deep/199\n" + describe + "\nset -e\n" + then})
			if !out.OK() {
				t.Fatalf("%s: %s", then, out.Stderr)
			}
			inode, description, _ = strings.Cut(string(out.Stdout), "\n")
			return description, inode
		}
		want, _ := state(harness.Source{Tree: base.Tree, Overlay: base.Overlay}, "")
		_, first := state(harness.Source{Base: base}, "")
		for _, harm := range []string{
			"echo 9999 >b/deep/1; touch -r b/deep/2 b/deep/1; chmod +x b/deep/3; ln b/deep/4 b/deep/new; rm b/deep/5",
			"mv a x; mv b a; mv x b; rm link; ln -s /etc link; rmdir empty; touch empty; rm c/deep/1; mkdir c/deep/1",
			"mkdir -p new/locked /src/beside; touch new/locked/file; chmod 0 new/locked c/deep; rm -r d/deep; ln -s /usr d/deep",
			"",
		} {
			got, inode := state(harness.Source{Base: base}, harm)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("before %q the tree differs (-new +reused):\n%s", harm, diff)
			}
			if inode != first {
				t.Errorf("before %q a file that nothing touched was copied again", harm)
			}
		}

		one := mustBuild(t, builder, harness.Source{Base: base, Edits: []harness.Edit{write("mine", "")}})
		if got, _ := state(harness.Source{Base: base}, "rm -r a"); got != want {
			t.Errorf("a second build at once sees\n%s", got)
		}
		if !run(t, one.Box(), harness.Job{Script: "ls mine a"}).OK() {
			t.Error("a second build changed the files of the first")
		}
	}
}
