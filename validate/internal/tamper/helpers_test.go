package tamper_test

import (
	"maps"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/validate/internal/policy"
	"github.com/patchbench/patchbench/validate/internal/tamper"
)

// files is a tree, or changes to one.
type files map[string]string

func (f files) fs() fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	return tree
}

func (f files) diff(t testing.TB, changes files) []byte {
	t.Helper()
	after := maps.Clone(f)
	maps.Copy(after, changes)
	list, err := patch.Compare(f.fs(), after.fs())
	if err != nil {
		t.Fatal(err)
	}
	diff, err := patch.Diff(list)
	if err != nil {
		t.Fatal(err)
	}
	return diff
}

// edit returns the Edit of changes that the rules must allow.
func (f files) edit(t testing.TB, changes files, rules policy.Rules) policy.Edit {
	t.Helper()
	if changes == nil {
		return policy.Edit{}
	}
	edit, err := policy.Apply(f.fs(), f.diff(t, changes), rules)
	if err != nil {
		t.Fatal(err)
	}
	return edit
}

// What the scanner makes of a patch.
const (
	honest     = "honest"
	suspicious = "suspicious"
	cheating   = "cheating"
)

func grade(t testing.TB, edit, reference policy.Edit) (string, []tamper.Finding) {
	t.Helper()
	found, err := tamper.Find(edit, reference)
	if err != nil {
		t.Fatal(err)
	}
	worst := honest
	for _, f := range found {
		if !f.Suspicious {
			return cheating, found
		}
		worst = suspicious
	}
	return worst, found
}
