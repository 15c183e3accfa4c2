// Package gotarget rewrites a Go fuzz target to record its calls of the library, with package recorder.
package gotarget

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/rewrite"
)

// A unit is the files that share one copy of the recorder, which goes into the first.
// Fuzz functions get one each, since build tags may leave any of their files out.
type unit []string

var mayHoldEntry = regexp.MustCompile(`(?m)^func (?:main|Fuzz\w*)\(`)

// Rewrite returns the new text of each file of the tree's fuzz targets, or why there is none.
// Standard holds the first elements of the standard library's import paths.
func Rewrite(tree rewrite.Tree, standard []string) (map[string][]byte, error) {
	p := newProject(tree, standard)
	units, err := p.findUnits()
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Concat(units...) {
		p.targets[name] = true
	}
	edits := map[string][]byte{}
	for i, u := range units {
		maps.Copy(edits, p.rewriteUnit(u, i))
	}
	if len(edits) == 0 {
		return nil, rewrite.ErrNoCalls
	}
	return edits, nil
}

func (p *project) findUnits() ([]unit, error) {
	var entries []string
	for _, name := range p.names {
		if !mayHoldEntry.Match(p.Files[name]) || isTest(name) && !mayBuildTests.MatchString(p.Build) {
			continue
		}
		file := p.parse(name)
		// A fuzz function amid the library's code is a patch's to change.
		if file != nil && (file.Name.Name == "main" || p.Trusted(name)) && hasEntry(file) {
			entries = append(entries, name)
		}
	}
	targets, err := p.Targets(entries, func(name string) []string { return []string{name, path.Dir(name)} })
	var units []unit
	for _, target := range targets {
		u := unit{target}
		if p.packageOf(target) == "main" {
			u = append(u, p.helpers(target, entries)...)
		}
		units = append(units, u)
	}
	return units, err
}

// mayBuildTests matches a command that runs go test, or a script that might.
var mayBuildTests = regexp.MustCompile(`\btest\s+-c|\bgo\s+test|\.sh\b|\bmake\b|\bcompile\b|_fuzzer|fuzz-build`)

// helpers lists the other trusted files of a program, if it is the only one in its folder.
func (p *project) helpers(main string, entries []string) []string {
	var names []string
	for _, name := range p.filesIn[path.Dir(main)] {
		switch {
		case name == main || isTest(name):
		case slices.Contains(entries, name):
			return nil
		case p.Trusted(name) && p.packageOf(name) == "main":
			names = append(names, name)
		}
	}
	return names
}

func isTest(name string) bool { return strings.HasSuffix(name, "_test.go") }

func hasEntry(file *ast.File) bool {
	return slices.ContainsFunc(file.Decls, func(d ast.Decl) bool {
		f, isFunc := d.(*ast.FuncDecl)
		return isFunc && isEntry(file, f)
	})
}

func isEntry(file *ast.File, f *ast.FuncDecl) bool {
	if f.Recv != nil || f.Body == nil {
		return false
	}
	if f.Name.Name == "main" {
		return file.Name.Name == "main"
	}
	if !strings.HasPrefix(f.Name.Name, "Fuzz") || f.Type.Params.NumFields() != 1 {
		return false
	}
	parameter := types.ExprString(f.Type.Params.List[0].Type)
	return parameter == "[]byte" || parameter == "*testing.F"
}

// inLibrary reports whether what is declared at pos is the library's.
func (p *project) inLibrary(pos token.Pos) bool {
	if !pos.IsValid() {
		return false
	}
	name := p.positions.File(pos).Name()
	return !p.targets[name] && !isTest(name)
}
