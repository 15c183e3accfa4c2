package dockerfile

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Fetch is a step of the Dockerfile that needs the network, and that a recipe's prepare command can take.
type Fetch struct {
	Command string // for any box, and any folder
	Missing string // what to say if it is not run; may be empty
}

var (
	download = regexp.MustCompile(`^(wget|curl|svn|hg|git clone|go install)\b`)
	// A set of inputs may hold the task's PoC, or that of a later bug.
	inputSet   = regexp.MustCompile(`(?i)corp(us|ora)|seeds?\b`)
	movesClone = regexp.MustCompile(`^git (?:-C (\S+) )?(?:checkout|switch|reset|fetch|pull|submodule)\b`)
)

// fetch has a command run in the folder dir when there is a network, or else says that it is missing.
func (r *reader) fetch(dir, command, missing string) {
	folder, isInBox := portable(dir)
	if !isInBox || inputSet.MatchString(command) || missing != "" && !download.MatchString(command) {
		if missing != "" {
			r.Missing = append(r.Missing, missing)
		}
		return
	}
	command = os.Expand(command, func(name string) string {
		if value, ok := r.variables[name]; ok && !slices.Contains(ownVariables, name) {
			return value
		}
		return "${" + name + "}"
	})
	command = rootedInSrc.ReplaceAllString(command, "$1$$SRC$2")
	line := fmt.Sprintf("(mkdir -p %s && cd %[1]s && %s)", folder, command)
	if dir == src {
		line = fmt.Sprintf("(cd %s && %s)", folder, command)
	}
	if strings.Contains(line, "GOPATH") {
		line = "GOPATH=${GOPATH-$HOME/go}; " + line
	}
	r.Fetches = append(r.Fetches, Fetch{line, missing})
}

var rootedInSrc = regexp.MustCompile(`(\s)/src(/|$)`)

// movesOtherClone reports whether a command in the folder dir chooses the commit of a repository besides the tree.
func (r *reader) movesOtherClone(dir, command string) bool {
	m := movesClone.FindStringSubmatch(command)
	return m != nil && slices.ContainsFunc(r.clones, func(c clone) bool {
		_, isInside := below(c.folder, r.resolve(dir, m[1]))
		return isInside && r.isFetched(c)
	})
}

func (r *reader) isFetched(c clone) bool {
	return c.folder != r.tree && !slices.Contains(r.project.Beside, path.Base(c.folder))
}

// fetchURL follows ADD URL TO.
func (r *reader) fetchURL(url, to, missing string) {
	file := r.resolve(r.workdir, to)
	if strings.HasSuffix(to, "/") || r.isFolder(file) {
		file = path.Join(file, path.Base(r.expand(url)))
	}
	r.fetch(path.Dir(file), fmt.Sprintf("curl -fsSL -o %s %s", path.Base(file), url), missing)
}
