package gotarget

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/rewrite"
)

// A project knows the types of a tree as far as the tree itself declares them. The standard library and
// other modules may be in a container, so they are not loaded: what depends on them has no type here.
type project struct {
	rewrite.Tree
	standard []string
	names    []string
	filesIn  map[string][]string // by folder
	modules  map[string]string   // the folder of each module, by its import path
	targets  map[string]bool

	positions *token.FileSet
	parsed    map[string]*ast.File
	packages  map[string]*types.Package // by folder; nil while it is being loaded
}

var (
	moduleLine = regexp.MustCompile(`(?m)^module\s+"?([^\s"]+)`)
	goLine     = regexp.MustCompile(`(?m)^go\s+(\S+)`)
)

func newProject(tree rewrite.Tree, standard []string) *project {
	p := &project{
		Tree: tree, standard: standard, names: tree.Names(".go"), filesIn: map[string][]string{},
		modules: map[string]string{}, targets: map[string]bool{},
		positions: token.NewFileSet(), parsed: map[string]*ast.File{}, packages: map[string]*types.Package{},
	}
	for _, name := range p.names {
		p.filesIn[path.Dir(name)] = append(p.filesIn[path.Dir(name)], name)
	}
	for _, name := range tree.Names(".mod") {
		if m := moduleLine.FindSubmatch(tree.Files[name]); m != nil {
			p.modules[string(m[1])] = path.Dir(name)
		}
	}
	return p
}

// parse returns nil for a file that is not Go. The build will say why.
func (p *project) parse(name string) *ast.File {
	file, done := p.parsed[name]
	if !done {
		var err error
		file, err = parser.ParseFile(p.positions, name, p.Files[name], parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			file = nil
		}
		p.parsed[name] = file
	}
	return file
}

// languageVersion returns the version of Go that a file's module asks for, or "" if it has no go.mod.
func (p *project) languageVersion(name string) string {
	for dir := path.Dir(name); ; dir = path.Dir(dir) {
		if mod, found := p.Files[path.Join(dir, "go.mod")]; found {
			if m := goLine.FindSubmatch(mod); m != nil {
				return "go" + string(m[1])
			}
			return "go1.16" // as the go command assumes
		}
		if dir == "." {
			return ""
		}
	}
}

// folderOf returns the folder of the tree that holds a package, or "".
func (p *project) folderOf(importPath string) string {
	for module := importPath; module != "." && module != "/"; module = path.Dir(module) {
		if root, found := p.modules[module]; found {
			return path.Join(root, importPath[len(module):])
		}
	}
	first, _, _ := strings.Cut(importPath, "/")
	if p.Files["go.mod"] != nil || slices.Contains(p.standard, first) {
		return ""
	}
	// The build makes the go.mod. The root is the start of the path that leaves a folder of that package.
	dir := ""
	for module := importPath; module != "." && module != "/"; module = path.Dir(module) {
		if name := p.packageIn(path.Clean(dir)); name != "" && strings.Contains(path.Base(importPath), name) {
			p.modules[module] = "."
			return path.Clean(dir)
		}
		dir = path.Join(path.Base(module), dir)
	}
	return ""
}

// packageOf names the package of a file that is no test, if it has one.
func (p *project) packageOf(name string) string {
	if isTest(name) || p.parse(name) == nil {
		return ""
	}
	return p.parse(name).Name.Name
}

// packageIn names the package that can be imported from a folder, if any.
func (p *project) packageIn(dir string) string {
	for _, name := range p.filesIn[dir] {
		if declared := p.packageOf(name); declared != "" && declared != "main" {
			return declared
		}
	}
	return ""
}

var errNotInTree = errors.New("not in the tree")

// Import implements [types.Importer].
func (p *project) Import(importPath string) (*types.Package, error) {
	dir := p.folderOf(importPath)
	if _, started := p.packages[dir]; !started && dir != "" && p.packageIn(dir) != "" {
		p.packages[dir] = nil
		p.packages[dir] = p.check(importPath, p.packageFiles(dir, p.packageIn(dir), nil), nil)
	}
	if p.packages[dir] == nil {
		return nil, errNotInTree
	}
	return p.packages[dir], nil
}

// packageFiles returns the files of the unit, then the others of the package that are no tests.
// Where build tags choose between two declarations, the first counts.
func (p *project) packageFiles(dir, packageName string, u unit) []*ast.File {
	var files []*ast.File
	for _, name := range u {
		files = append(files, p.parse(name))
	}
	for _, name := range p.filesIn[dir] {
		if !slices.Contains(u, name) && p.packageOf(name) == packageName {
			files = append(files, p.parse(name))
		}
	}
	return files
}

// check looks into the bodies of functions only if there is an info to fill.
func (p *project) check(importPath string, files []*ast.File, info *types.Info) *types.Package {
	config := types.Config{Importer: p, FakeImportC: true, IgnoreFuncBodies: info == nil, Error: func(error) {}}
	checked, _ := config.Check(importPath, p.positions, files, info) // every use of another module is an error
	return checked
}
