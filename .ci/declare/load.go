package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// listed is what go list says of a package.
type listed struct {
	ImportPath, Dir   string
	GoFiles, CgoFiles []string
	ImportMap         map[string]string
	DepOnly           bool
}

type importer func(path string) *types.Package

func (f importer) Import(path string) (*types.Package, error) { return f(path), nil }

// load returns the module's public packages, sorted, and every type error in the module.
// Of dependencies it reads only the declarations, and it takes what comes from C on trust.
func load(goos string) (public []*types.Package, problems error) {
	list := exec.Command("go", "list", "-race=false", "-deps", "-json=ImportPath,Dir,GoFiles,CgoFiles,ImportMap,DepOnly", "./...")
	list.Env, list.Stderr = append(os.Environ(), "GOOS="+goos, "CGO_ENABLED=1"), os.Stderr
	out, err := list.Output()
	if err != nil {
		return nil, err
	}
	positions, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
	for packages := json.NewDecoder(bytes.NewReader(out)); packages.More(); {
		var p listed
		if err := packages.Decode(&p); err != nil {
			return nil, err
		} else if p.ImportPath == "unsafe" {
			continue
		}
		var files []*ast.File
		for _, name := range append(p.GoFiles, p.CgoFiles...) {
			file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
		config := types.Config{
			IgnoreFuncBodies: p.DepOnly,
			FakeImportC:      true,
			Importer:         importer(func(path string) *types.Package { return checked[cmp.Or(p.ImportMap[path], path)] }),
			Error: func(err error) {
				if fromC := strings.Contains(err.Error(), "invalid type"); !p.DepOnly && !fromC {
					problems = errors.Join(problems, err)
				}
			},
		}
		pkg, _ := config.Check(p.ImportPath, positions, files, nil)
		checked[p.ImportPath] = pkg
		if !p.DepOnly && pkg.Name() != "main" && !isInternal(pkg) {
			public = append(public, pkg)
		}
	}
	slices.SortFunc(public, func(a, b *types.Package) int { return cmp.Compare(a.Path(), b.Path()) })
	return public, problems
}

func isInternal(p *types.Package) bool { return strings.Contains(p.Path()+"/", "/internal/") }
