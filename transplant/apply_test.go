package transplant_test

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/transplant"
)

func ExampleApply() {
	tree := fstest.MapFS{"ring.c": {Data: []byte("// Put.\nif (used > CAP)\n  return -1;\n")}}
	diff := "--- a/ring.c\n+++ b/ring.c\n@@ -40,2 +40,2 @@\n-if (used > CAP)\n+if (used >= CAP)\n   return -1;\n"

	applied, err := transplant.Apply(tree, []byte(diff), transplant.ApplyOptions{})
	if err != nil {
		log.Fatal(err)
	}
	text, _ := fs.ReadFile(applied.Tree, "ring.c")
	fmt.Printf("%s%s\n", text, applied.Repairs)
	// Output:
	// // Put.
	// if (used >= CAP)
	//   return -1;
	// [ring.c: hunk 1 applied at line 2, not 40]
}

func ExampleDiff() {
	diff, err := transplant.Diff(fstest.MapFS{"n.h": {Data: []byte("one\n")}}, fstest.MapFS{"n.h": {Data: []byte("two\n")}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", diff)
	// Output:
	// diff --git a/n.h b/n.h
	// index 5626abf..f719efd 100644
	// --- a/n.h
	// +++ b/n.h
	// @@ -1 +1 @@
	// -one
	// +two
}

const oneToTwo = "--- a/n.h\n+++ b/n.h\n@@ -1 +1 @@\n-one\n+two\n"

func TestApplyBlamesPatchOrTree(t *testing.T) {
	tree := fstest.MapFS{"n.h": {Data: []byte("zero\n")}}
	_, err := transplant.Apply(tree, []byte(oneToTwo), transplant.ApplyOptions{})
	if bad, ok := errors.AsType[*transplant.PatchError](err); !ok || bad.Path != "n.h" || bad.Hunk != 1 {
		t.Errorf("a hunk that does not fit: got %#v", err)
	}
	_, err = transplant.Apply(tree, make([]byte, transplant.MaxPatchSize+1), transplant.ApplyOptions{})
	if !errors.Is(err, transplant.ErrTooLarge) {
		t.Errorf("a patch over the limit: got %v", err)
	}
	_, err = transplant.Apply(os.DirFS(filepath.Join(t.TempDir(), "none")), []byte(oneToTwo), transplant.ApplyOptions{})
	if _, bad := errors.AsType[*transplant.PatchError](err); bad || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing tree: got %v", err)
	}
}

func TestWriteKeepsLaterEdits(t *testing.T) {
	applied, err := transplant.Apply(fstest.MapFS{"n.h": {Data: []byte("one\n")}}, []byte(oneToTwo), transplant.ApplyOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for onDisk, want := range map[string]string{"one\n": "two\n", "edited\n": "edited\n"} {
		name := filepath.Join(t.TempDir(), "n.h")
		if err := os.WriteFile(name, []byte(onDisk), 0o644); err != nil {
			t.Fatal(err)
		}
		err := applied.Write(filepath.Dir(name))
		if got, _ := os.ReadFile(name); string(got) != want || (err != nil) != (want == onDisk) {
			t.Errorf("over %q: got %q and error %v", onDisk, got, err)
		}
	}
}
