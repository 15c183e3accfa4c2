package git

import (
	"io/fs"
	"regexp"
)

// A pin is the commit of a submodule. Its folder in a [Tree] gives it as Sys.
type pin string

var submodulePath = regexp.MustCompile(`(?m)^\s*path\s*=\s*"?([^"\r\n]*[^"\s])`)

// EmptySubmodules returns the submodules of files that are not checked out, each with its commit. That is
// the tree's own if files is a [Tree] or a view of one, and else the one in known, which may be "".
func EmptySubmodules(files fs.FS, known map[string]string) map[string]string {
	if files == nil {
		return nil
	}
	list, _ := fs.ReadFile(files, ".gitmodules") // most trees have none
	commits := map[string]string{}
	for _, m := range submodulePath.FindAllSubmatch(list, -1) {
		name := string(m[1])
		if entries, _ := fs.ReadDir(files, name); len(entries) > 0 {
			continue
		}
		commits[name] = known[name]
		if info, err := fs.Lstat(files, name); err == nil {
			if own, ok := info.Sys().(pin); ok && own != "" {
				commits[name] = string(own)
			}
		}
	}
	return commits
}
