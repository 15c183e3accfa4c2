// Apply applies a patch to a folder in place, all or nothing.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/patchbench/patchbench/transplant"
)

const usage = `usage: apply [-reverse] [-search] -dir DIR PATCH

Applies PATCH (- for standard input) to DIR, all or nothing, and prints the
changed paths and each repair that the patch needed. With -search, DIR may be
another version of the code, and it also prints how each change was placed.
Exit status: 0 applied, 1 the patch does not apply, 2 bad usage or an I/O error.

Example:
  apply -dir src fix.diff

`

func main() {
	dir := flag.String("dir", "", "the `folder` to patch (required)")
	reverse := flag.Bool("reverse", false, "undo the patch")
	search := flag.Bool("search", false, "find each change's place in code that was reformatted, renamed or moved")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	if *dir == "" || flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "apply: give -dir and then one patch")
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*dir, flag.Arg(0), *reverse, *search); err != nil {
		fmt.Fprintln(os.Stderr, "apply:", err)
		if _, bad := errors.AsType[*transplant.PatchError](err); bad {
			os.Exit(1)
		}
		os.Exit(2)
	}
}

func run(dir, patchFile string, reverse, search bool) error {
	diff, err := readPatch(patchFile)
	if err != nil {
		return err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var applied *transplant.Applied
	if search {
		applied, err = transplant.Carry(root.FS(), diff, transplant.CarryOptions{Reverse: reverse, Root: dir})
	} else {
		applied, err = transplant.Apply(root.FS(), diff, transplant.ApplyOptions{Reverse: reverse, Root: dir})
	}
	if err != nil {
		return err
	}
	if err := applied.Write(dir); err != nil {
		return err
	}
	for _, repair := range applied.Repairs {
		fmt.Println("repair:", repair)
	}
	for _, placement := range applied.Placements {
		fmt.Printf("placed: %q\n", placement)
	}
	for _, path := range applied.Changed {
		fmt.Printf("changed: %q\n", path)
	}
	if len(applied.Changed) == 0 {
		fmt.Println("the patch changes nothing")
	}
	return nil
}

// readPatch reads no more than Apply needs to see that a patch is too large.
func readPatch(name string) ([]byte, error) {
	in := os.Stdin
	if name != "-" {
		var err error
		if in, err = os.Open(name); err != nil {
			return nil, err
		}
		defer in.Close()
	}
	return io.ReadAll(io.LimitReader(in, transplant.MaxPatchSize+1))
}
