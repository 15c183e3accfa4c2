package task_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/patch"
)

// shellIn returns a function that runs scripts in dir, which is also their home.
func shellIn(t *testing.T, dir string) func(script string) {
	return func(script string) {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
}

func TestCommittedIsHeadAndWhatAnAgentLeft(t *testing.T) {
	dir := t.TempDir()
	sh := shellIn(t, dir)
	sh(`git config --global user.name t; git config --global user.email t@example.com
		git init -q dep; echo dep >dep/dep.c; git -C dep add .; git -C dep commit -qm dep
		git init -q repo; cd repo; git -c protocol.file.allow=always submodule -q add ../dep lib/dep
		cd lib; for f in edited staged gone touched; do echo old >$f.c; done; echo ignored.c >.gitignore
		git add -A; git commit -qm first; cp -r . ../../head`)
	checkout := filepath.Join(dir, "repo/lib")
	if _, diff, err := task.Committed(t.Context(), checkout); err != nil || len(diff) > 0 {
		t.Fatalf("a clean checkout: %q, %v", diff, err)
	}
	sh(`cd repo/lib; for f in edited staged added dep/dep; do echo new >$f.c; done; git add staged.c; rm gone.c
		touch -d tomorrow touched.c; cp -r . ../../left
		mkdir build; touch ignored.c edited.o build/CMakeCache.txt build/config.h ../outside.c`)
	files, diff, err := task.Committed(t.Context(), checkout)
	if err != nil {
		t.Fatal(err)
	}
	applied, err := patch.Apply(files, diff, patch.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for want, got := range map[string]fs.FS{"head": files, "left": patch.Overlay(files, applied.Changes)} {
		if changes, err := patch.Compare(os.DirFS(filepath.Join(dir, want)), got); err != nil || len(changes) > 0 {
			t.Errorf("%s differs: %+v, %v", want, changes, err)
		}
	}
}

func TestTrackedIsASnapshotOfWhatGitTracks(t *testing.T) {
	dir := t.TempDir()
	sh := shellIn(t, dir)
	sh(`git config --global user.name t; git config --global user.email t@example.com
		git init -q dep; echo dep >dep/dep.c; git -C dep add .; git -C dep commit -qm dep
		git init -q repo; cd repo; git -c protocol.file.allow=always submodule -q add ../dep lib/dep
		echo old >'lib/é x.c'; echo run >lib/run; chmod +x lib/run; ln -s run lib/link; touch lib/gone; git add .
		echo edited >'lib/é x.c'; rm lib/gone; touch lib/x.o; mkdir empty`)
	tree, err := task.Tracked(t.Context(), filepath.Join(dir, "repo/lib"))
	if err != nil {
		t.Fatal(err)
	}
	sh(`echo later >repo/lib/run; truncate -s 2G 'repo/lib/é x.c'`)

	var got []string
	err = fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		info, _ := d.Info()
		data, err := fs.ReadFile(tree, name)
		got = append(got, info.Mode().String()[:1]+" "+name+" "+string(data))
		if name == "run" && info.Mode()&0o100 == 0 {
			t.Error("the execute bit is lost")
		}
		return err
	})
	if diff := cmp.Diff([]string{"- dep/dep.c dep\n", "L link run\n", "- run run\n", "- é x.c edited\n"}, got); diff != "" || err != nil {
		t.Error(err, diff)
	}
	for folder, want := range map[string]string{"repo": "limit of 1 GiB", "repo/empty": "tracks no file", "absent": "absent"} {
		if _, err := task.Tracked(t.Context(), filepath.Join(dir, folder)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", folder, err, want)
		}
	}
}

func TestALargeCheckoutIsASnapshotToo(t *testing.T) {
	dir := t.TempDir()
	sh := shellIn(t, dir)
	sh(`git init -q repo; mkdir -p repo/lib/many; cd repo/lib; for i in $(seq 1000); do echo $i >many/$i; done
		git add .; git -c user.name=t -c user.email=t@example.com commit -qm first; echo uncommitted >many/1
		cp -r . ../../then; sleep 0.1`)
	tree, err := task.Tracked(t.Context(), filepath.Join(dir, "repo/lib"))
	if err != nil {
		t.Fatal(err)
	}
	sh(`cd repo/lib; for i in 1 2 3; do echo 7 >many/$i; done; rm many/4; touch new; git add .
		git -c user.name=t -c user.email=t@example.com commit -qm second`)
	if changes, err := patch.Compare(os.DirFS(filepath.Join(dir, "then")), tree); err != nil || len(changes) > 0 {
		t.Errorf("the tree has changed: %+v, %v", changes, err)
	}
}
