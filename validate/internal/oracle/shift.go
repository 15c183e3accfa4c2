package oracle

import (
	"bytes"
	"context"
	"io/fs"
	"regexp"
	"slices"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/internal/tree"
	"github.com/patchbench/patchbench/validate/internal/judge"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// buildShifted builds the reference with lines moved down, as any other fix would move some: in its own files, and
// in each that may know its line numbers. If that does not build, for instance because it wakes a code generator,
// only the reference's own files are shifted.
func (r *recorder) buildShifted(ctx context.Context, all *builds) error {
	r.progress("building with shifted lines")
	fixed := patch.Overlay(r.Tree, r.Fix.Changes)
	aware, err := awareOfLines(lang.Language(r.Rules.Language), fixed, r.Overlay)
	if err != nil {
		return err
	}
	wide := slices.Compact(slices.Sorted(slices.Values(append(aware, r.Fix.Paths()...))))
	failed := false
	for _, paths := range [][]string{wide, r.Fix.Paths()} {
		shift, err := r.shiftLines(fixed, paths)
		if err != nil {
			return err
		}
		if len(shift) == 0 {
			continue
		}
		all.shift = slices.Concat(r.Fix.Changes, shift)
		if all.shifted, err = r.build(ctx, all.Variant, all.shift); judge.BuildFailure(err) == nil {
			return err
		}
		failed = true
	}
	if failed {
		r.oracle.Notes = append(r.oracle.Notes,
			"the tree does not build with its lines shifted, so outputs that show line numbers were not looked for")
	}
	return nil
}

func (r *recorder) shiftLines(fixed fs.FS, paths []string) ([]patch.Change, error) {
	paths, err := policy.Sources(r.Tree, r.Rules, paths)
	if err != nil {
		return nil, err
	}
	var changes []patch.Change
	for _, name := range paths {
		blob, err := patch.ReadBlob(fixed, name)
		if err != nil {
			return nil, err
		}
		if blob != nil && blob.Mode.IsRegular() {
			text := append([]byte("\n\n\n"), bytes.TrimPrefix(blob.Data, []byte(source.ByteOrderMark))...)
			changes = append(changes, patch.Change{Path: name, New: &patch.Blob{Data: text, Mode: blob.Mode}})
		}
	}
	return changes, nil
}

// foreignMacro matches the macros of other libraries that are likely to pass on __LINE__.
var foreignMacro = regexp.MustCompile(`^(g_\w+|[A-Z\d_]*(LOG|CHECK|ERR|THROW|RAISE|TRACE|DEBUG|WARN|FAIL|ASSERT)\w*)$`)

// awareOfLines returns the files whose code may know its line numbers. In C and C++ those name __LINE__, or a macro
// that leads to it. A function can ask for its caller's line in Go, in Rust and with source_location, so then all may.
func awareOfLines(language lang.Language, files, overlay fs.FS) ([]string, error) {
	everything, err := tree.Names(files)
	if err != nil || !language.IsC() {
		return everything, err
	}
	users := map[string][]string{}  // for each name, the files that use it outside #define
	macros := map[string][]string{} // for each name, the macros whose bodies hold it
	defined, called := map[string]bool{}, map[string]bool{}
	for _, fsys := range []fs.FS{files, overlay} {
		names, err := tree.Names(fsys)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if !lang.Of(name).IsC() && !lang.IsSource(language, name) {
				continue
			}
			text, _ := fs.ReadFile(fsys, name) // a link may lead nowhere
			code, directives, _ := source.Skim(language, text)
			for _, tokens := range append(directives, code) {
				for i := 1; i < len(tokens); i++ {
					if tokens[i].Text == "(" {
						called[tokens[i-1].Text] = true
					}
				}
			}
			for _, t := range code {
				if u := users[t.Text]; len(u) == 0 || u[len(u)-1] != name {
					users[t.Text] = append(u, name)
				}
			}
			for _, d := range directives {
				if len(d) > 1 && d[0].Text == "define" {
					defined[d[1].Text] = true
					for _, t := range d[2:] {
						macros[t.Text] = append(macros[t.Text], d[1].Text)
					}
				}
			}
		}
	}
	for _, name := range []string{"source_location", "__builtin_LINE"} {
		if len(users[name])+len(macros[name]) > 0 {
			return everything, nil
		}
	}
	queue := []string{"__LINE__", "G_STRLOC"}
	for name := range called {
		if !defined[name] && foreignMacro.MatchString(name) {
			queue = append(queue, name)
		}
	}
	var aware []string
	for ; len(queue) > 0; queue = queue[1:] {
		aware, queue = append(aware, users[queue[0]]...), append(queue, macros[queue[0]]...)
		delete(users, queue[0])
		delete(macros, queue[0])
	}
	return aware, nil
}
