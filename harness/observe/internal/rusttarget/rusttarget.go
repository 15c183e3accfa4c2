// Package rusttarget rewrites a Rust fuzz target to record its calls of the library, with recorder.rs.
//
// It works from syntax alone. What it cannot show to be free of moves and borrows, it leaves unrecorded.
package rusttarget

import (
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/rewrite"
	"github.com/patchbench/patchbench/internal/source"
)

//go:embed recorder.rs
var recorder string

var (
	holdsEntry = regexp.MustCompile(`(?m)^(?:(?:pub )?fn main\(|(?:\w+::)?fuzz_target!)`)
	// The arguments of these macros are expressions. With "_" for "!" they parse as calls.
	plainMacro = regexp.MustCompile(`\b(?:fuzz(?:_target)?|` +
		`(?:debug_)?assert(?:_eq|_ne)?|print(?:ln)?|format|try)!\s*\(`)
	// fuzz_target! { ... } needs brackets too.
	bracedTarget = regexp.MustCompile(`(?ms)\bfuzz_target!\s*(\{).*?^\}?(\});?\s*$`)
	crateName    = regexp.MustCompile(`(?m)^\[(?:package|lib)\][^\[]*?^name\s*=\s*"([\w-]+)"|` +
		`^([\w-]+)\s*=\s*\{[^}]*\bpath\s*=`)
	externFlag = regexp.MustCompile(`--(?:extern|crate-name)[= ]+(\w+)`)
)

// Rewrite returns the new text of each of the tree's fuzz targets, or why there is none.
func Rewrite(tree rewrite.Tree) (map[string][]byte, error) {
	entries := slices.DeleteFunc(tree.Names(".rs"), func(name string) bool {
		return !holdsEntry.Match(tree.Files[name]) || path.Base(name) == "build.rs"
	})
	targets, err := tree.Targets(entries, func(name string) []string {
		return []string{name, strings.TrimSuffix(path.Base(name), ".rs")}
	})
	if err != nil {
		return nil, err
	}
	lib, err := readLibrary(tree, entries)
	if err != nil {
		return nil, err
	}
	edits := map[string][]byte{}
	for _, name := range targets {
		parsed, err := parseTarget(tree.Files[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		r := newRewriter(lib, path.Base(name), crates(tree), parsed.Root)
		r.src = tree.Files[name]
		parsed.Root.Walk(r.visit)
		if r.calls > 0 {
			edits[name] = append(r.edits.Apply(tree.Files[name]), strings.NewReplacer(
				`LAYOUT: &str = ""`, fmt.Sprintf(`LAYOUT: &str = %q`, lib.layoutText()),
				"HAS_CALLBACKS: bool = false", fmt.Sprintf("HAS_CALLBACKS: bool = %t", r.hasCallbacks),
			).Replace("\n"+recorder)...)
		}
	}
	if len(edits) == 0 {
		return nil, rewrite.ErrNoCalls
	}
	return edits, nil
}

func readLibrary(tree rewrite.Tree, entries []string) (*library, error) {
	lib := &library{functions: map[string][]function{}, types: map[string]bool{}, layout: map[string]string{}}
	files := map[string][]byte{"": []byte(standardMethods)}
	names := []string{""}
	for _, name := range tree.Names(".rs") {
		if !tree.Trusted(name) && !slices.Contains(entries, name) {
			names, files[name] = append(names, name), tree.Files[name]
		}
	}
	for _, name := range names {
		parsed, err := source.Parse(lang.Rust, files[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		lib.add(parsed.Root)
	}
	return lib, nil
}

// crates lists the names by which a target may know the tree's crates.
func crates(tree rewrite.Tree) []string {
	var names []string
	for _, manifest := range tree.Names(".toml") {
		for _, m := range crateName.FindAllSubmatch(tree.Files[manifest], -1) {
			names = append(names, strings.ReplaceAll(string(m[1])+string(m[2]), "-", "_"))
		}
	}
	for _, m := range externFlag.FindAllStringSubmatch(tree.Build, -1) {
		names = append(names, m[1])
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "libfuzzer_sys" || name == "arbitrary" })
}

// macrosAsCalls returns a copy of src, with the same offsets, in which the parser sees into some macros.
func macrosAsCalls(src []byte) []byte {
	src = slices.Clone(src)
	for _, m := range bracedTarget.FindAllSubmatchIndex(src, -1) {
		src[m[2]], src[m[4]] = '(', ')'
	}
	for _, m := range plainMacro.FindAllIndex(src, -1) {
		src[m[0]+slices.Index(src[m[0]:m[1]], '!')] = '_'
	}
	return src
}
