package patch

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"testing"
	"testing/fstest"
)

// opaque hides that a tree is an overlay, and counts how often it is opened.
type opaque struct {
	fs.ReadLinkFS
	opened *int
}

func (o opaque) Open(name string) (fs.File, error) { *o.opened++; return o.ReadLinkFS.Open(name) }

func listing(t *testing.T, tree fs.FS) map[string]string {
	t.Helper()
	all := map[string]string{}
	err := fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		if all[name] = "a folder"; err == nil && !d.IsDir() {
			data, err := fs.ReadFile(tree, name)
			all[name] = string(data)
			return err
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestMergedOverlaysReadAsStackedOnesDo(t *testing.T) {
	names := []string{"a", "a/b", "a/c", "a/b/d", "e", "e/f", "g/h/i"}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var merged fs.FS = fstest.MapFS{"a/b/d": {Data: []byte("d")}, "a/c": {Data: []byte("c")}, "e": {Data: []byte("e")}}
		stacked := merged
		for layer := range 5 {
			change := []Change{{Path: names[random.IntN(len(names))]}}
			now := listing(t, stacked)
			isFile := func(name string) bool { return now[name] != "" && now[name] != "a folder" }
			if random.IntN(2) == 0 {
				for _, dir := range parents(change[0].Path) {
					if isFile(dir) {
						change = append(change, Change{Path: dir})
					}
				}
				change[0].New = &Blob{Data: fmt.Append(nil, layer), Mode: 0o644}
			} else if !isFile(change[0].Path) {
				continue // only a file can be deleted
			}
			merged, stacked = Overlay(merged, change), Overlay(opaque{stacked.(fs.ReadLinkFS), new(int)}, change)
			if got, want := listing(t, merged), listing(t, stacked); !maps.Equal(got, want) {
				t.Fatalf("seed %d, layer %d: got %v, want %v", seed, layer, got, want)
			}
		}
	}
}

func TestManyDeletionsDoNotMultiplyTheReading(t *testing.T) {
	files, opened := fstest.MapFS{}, 0
	for i := range 13 {
		files[fmt.Sprintf("a/b/c/%d", i)] = &fstest.MapFile{}
	}
	var tree fs.FS = opaque{files, &opened}
	for i := range 12 {
		tree = Overlay(tree, []Change{{Path: fmt.Sprintf("a/b/c/%d", i)}})
	}
	if left := listing(t, tree); len(left) != 5 || opened > 100 {
		t.Errorf("%d reads for %v", opened, left)
	}
}
