package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestAUsersTargetReplacesNoFileOfTheProject(t *testing.T) {
	dir := t.TempDir()
	files := fstest.MapFS{"repo/check.c": {Data: []byte("the project's")}, "check.c": {Data: []byte("mine")}}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	*repoDir, *target = filepath.Join(dir, "repo"), filepath.Join(dir, "check.c")
	p, err := open(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := fs.ReadFile(p.Overlay, p.Target); string(text) != "mine" || isIn(p.Tree, p.Target) {
		t.Errorf("the target is %s, and holds %q", p.Target, text)
	}
}
