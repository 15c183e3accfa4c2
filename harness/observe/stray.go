package observe

import (
	"path"
	"regexp"
	"strings"

	"github.com/patchbench/patchbench/harness/observe/internal/gotarget"
	"github.com/patchbench/patchbench/internal/rewrite"
)

var packageClause = regexp.MustCompile(`(?m)^package (\w+?)(?:_test)?\b`)

// rewriteGo is [gotarget.Rewrite] for a tree that may have strays: trusted files in no module, which
// a build script copies into the package that they name. They are read as if they were there.
func rewriteGo(tree rewrite.Tree, standard []string) (map[string][]byte, error) {
	origins := map[string]string{}
	for _, name := range tree.Names(".go") {
		if tree.Files["go.mod"] != nil || path.Dir(name) != "." || !tree.Trusted(name) {
			continue
		}
		if folder := packageFolder(tree, packageOf(tree.Files[name])); folder != "" {
			origins[path.Join(folder, name)] = name
		}
	}
	for place, name := range origins {
		tree.Files[place] = tree.Files[name]
		delete(tree.Files, name)
	}
	trusted := tree.Trusted
	tree.Trusted = func(name string) bool { return origins[name] != "" || trusted(name) }

	edits, err := gotarget.Rewrite(tree, standard)
	for place, name := range origins {
		if text, ok := edits[place]; ok {
			edits[name] = text
			delete(edits, place)
		}
	}
	return edits, err
}

func packageOf(src []byte) string {
	if m := packageClause.FindSubmatch(src); m != nil {
		return string(m[1])
	}
	return ""
}

// packageFolder returns the folder of a library package, below the top and as near it as can be, or "".
func packageFolder(tree rewrite.Tree, pkg string) (folder string) {
	for _, name := range tree.Names(".go") {
		dir := path.Dir(name)
		isNearer := folder == "" || strings.Count(dir, "/") < strings.Count(folder, "/")
		if dir != "." && pkg != "main" && isNearer && packageOf(tree.Files[name]) == pkg {
			folder = dir
		}
	}
	return folder
}
