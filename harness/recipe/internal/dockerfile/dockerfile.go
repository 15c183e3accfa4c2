// Package dockerfile turns the Dockerfile of an OSS-Fuzz project into files and shell steps.
package dockerfile

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/ossfuzz"
	"github.com/patchbench/patchbench/internal/shell"
	"github.com/patchbench/patchbench/internal/tree"
)

// A Project is what a Dockerfile is read with.
type Project struct {
	Folder fs.FS // the OSS-Fuzz folder
	Tree   fs.FS
	// Names are what the tree's repository may be called, likeliest first. There is at least one.
	Names []string
	// Beside lists the other repositories that are at hand, by their folders in $SRC.
	Beside []string
}

// An Image is what a Dockerfile comes to.
type Image struct {
	Tree     string            // the tree's folder in $SRC
	Copies   map[string]string // files of the project's folder, by their place in the overlay
	Steps    []string          // the lines of [ossfuzz.Steps]
	Packages []string          // what apt installs
	Fetches  []Fetch
	Missing  []string // what else it fetches that no box has, each with what to do
}

// Read follows a Dockerfile.
func Read(text string, p Project) (Image, error) {
	// Which of its clones is the tree must be known before its first COPY.
	first := newReader(p)
	if err := first.follow(text); err != nil {
		return Image{}, err
	}
	r := newReader(p)
	r.tree = first.findTree()
	r.Tree = path.Base(r.tree)
	err := r.follow(text)
	return r.Image, err
}

type reader struct {
	Image
	project   Project
	variables map[string]string
	workdir   string
	tree      string // where the Dockerfile clones the tree
	clones    []clone
}

func newReader(p Project) *reader {
	r := &reader{Image: Image{Copies: map[string]string{}}, project: p, variables: map[string]string{}}
	for _, folder := range inImage {
		r.variables[folder[0]] = folder[1]
	}
	r.changeFolder(src)
	return r
}

func (r *reader) findTree() string {
	for _, name := range r.project.Names {
		for _, c := range r.clones {
			if strings.EqualFold(repositoryName(c.url), repositoryName(name)) || path.Base(c.folder) == name {
				return c.folder
			}
		}
	}
	switch {
	case len(r.clones) > 0:
		return r.clones[0].folder
	case path.Dir(r.workdir) == src: // the source came as an archive
		return r.workdir
	}
	return path.Join(src, repositoryName(r.project.Names[0]))
}

func (r *reader) follow(text string) error {
	for _, in := range parse(text) {
		switch in.keyword {
		case "WORKDIR":
			r.changeFolder(r.resolve(r.workdir, in.rest))
		case "ENV", "ARG":
			r.export(in.rest)
		case "RUN":
			r.run(in.rest)
		case "COPY", "ADD":
			if err := r.copy(in.rest); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) expand(word string) string {
	return os.Expand(strings.Trim(word, `"'`), func(variable string) string { return r.variables[variable] })
}

// resolve returns the absolute path that a word names in the folder dir.
func (r *reader) resolve(dir, word string) string {
	name := r.expand(word)
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

func (r *reader) changeFolder(dir string) {
	r.workdir = dir
	word, _ := portable(dir)
	if last := len(r.Steps) - 1; last >= 0 && strings.HasPrefix(r.Steps[last], "WORKDIR ") {
		r.Steps = r.Steps[:last]
	}
	r.Steps = append(r.Steps, "WORKDIR "+word)
}

var (
	assignment = regexp.MustCompile(`(\w+)=((?:"[^"]*"|'[^']*'|\\.|[^\s"'\\])*)`)
	oldForm    = regexp.MustCompile(`^(\w+)\s+(.*)`)
	// The harness chooses the compiler, the sanitizer and the folders.
	ownVariables = strings.Fields("CC CXX SANITIZER LIB_FUZZING_ENGINE FUZZING_ENGINE SRC OUT WORK GOPATH")
	addedTo      = []string{"CFLAGS", "CXXFLAGS", "ASAN_OPTIONS", "PATH"}
)

func (r *reader) export(text string) {
	if m := oldForm.FindStringSubmatch(text); m != nil {
		text = m[1] + `="` + strings.Trim(m[2], `"'`) + `"`
	}
	for _, m := range assignment.FindAllStringSubmatch(text, -1) {
		name, value := m[1], m[2]
		if slices.Contains(ownVariables, name) {
			continue
		}
		r.variables[name] = r.expand(value)
		if slices.Contains(addedTo, name) && !strings.Contains(value, name) {
			separator := ":"
			if strings.HasSuffix(name, "FLAGS") {
				separator = " "
			}
			value = `"$` + name + separator + `"` + value
		}
		r.Steps = append(r.Steps, "export "+name+"="+value)
	}
}

var (
	aptCommand = regexp.MustCompile(`^(\w+=\S+ )*(sudo )?(apt|apt-get|add-apt-repository|dpkg|rm -\w+ /var/\S+)( |$)`)
	fetching   = regexp.MustCompile(`^(wget|curl|pip3?|python3? -m pip|svn|hg|rustup|npm|gem|cargo install|go install)\b`)
	aptPackage = regexp.MustCompile(`^[a-z0-9][a-z0-9.+-]+$`)
)

// run keeps the commands of a RUN that need neither the network nor root.
func (r *reader) run(text string) {
	var kept strings.Builder
	dir, hasEffect := r.workdir, false
	for _, m := range commandAndEnd.FindAllStringSubmatch(text, -1) {
		words := strings.Fields(m[1])
		command := strings.Join(words, " ")
		switch {
		case len(words) == 0:
			continue
		case aptCommand.MatchString(command):
			if at := slices.Index(words, "install"); at >= 0 {
				isOther := func(word string) bool { return !aptPackage.MatchString(word) }
				r.Packages = append(r.Packages, slices.DeleteFunc(words[at+1:], isOther)...)
			}
			continue
		case strings.HasPrefix(command, "git clone "):
			c := parseClone(words[2:])
			c.folder = r.resolve(dir, c.folder)
			if m[1] = r.clone(c, dir, command); m[1] == "" {
				continue
			}
		case fetching.MatchString(command):
			r.fetch(dir, command, fmt.Sprintf("the Dockerfile runs %q, and builds have no network; "+
				"if the build needs that, install it, or put it beside the tree", command))
			continue
		case r.movesOtherClone(dir, command):
			r.fetch(dir, command, "")
			continue
		case words[0] == "cd" && len(words) > 1:
			dir = r.resolve(dir, words[1])
		}
		hasEffect = hasEffect || words[0] != "cd"
		fmt.Fprintf(&kept, "%s %s ", strings.TrimSpace(m[1]), m[2])
	}
	if hasEffect {
		r.Steps = append(r.Steps, "RUN "+shell.Quote(strings.TrimSuffix(strings.TrimSpace(kept.String()), " &&")))
	}
}

// clone returns the command, if any, that stands for a clone.
func (r *reader) clone(c clone, dir, command string) string {
	r.clones = append(r.clones, c)
	name := path.Base(c.folder)
	switch {
	case r.isFetched(c):
		r.fetch(dir, command, fmt.Sprintf("the Dockerfile also clones %s; "+
			"if the build needs it, clone it as %s and put it beside the tree", c.url, name))
		return ""
	case path.Dir(c.folder) == src:
		return ""
	}
	parent, _ := portable(path.Dir(c.folder))
	return fmt.Sprintf(`mkdir -p %s && ln -s "$SRC/%s" %[1]s`, parent, name)
}

func (r *reader) copy(text string) error {
	words := strings.Fields(text)
	if strings.HasSuffix(text, `"]`) {
		words = strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(`[]", `, c) })
	}
	words = slices.DeleteFunc(words, func(word string) bool { return strings.HasPrefix(word, "--") })
	if len(words) < 2 || strings.Contains(text, "--from") || strings.Contains(text, "://") {
		missing := fmt.Sprintf("the Dockerfile copies %q from elsewhere; "+
			"if the build needs that, put it beside the tree", text)
		if len(words) == 2 && strings.Contains(words[0], "://") {
			r.fetchURL(words[0], words[1], missing)
		} else {
			r.Missing = append(r.Missing, missing)
		}
		return nil
	}
	patterns, last := words[:len(words)-1], words[len(words)-1]
	to := r.resolve(r.workdir, last)
	for _, pattern := range patterns {
		matches, err := fs.Glob(r.project.Folder, path.Clean(strings.TrimPrefix(pattern, "/")))
		if err != nil {
			return fmt.Errorf("the Dockerfile's COPY %s: %w", pattern, err)
		}
		intoFolder := len(patterns) > 1 || len(matches) > 1 || strings.HasSuffix(last, "/") || r.isFolder(to)
		for _, name := range matches {
			if err := r.copyOne(name, to, intoFolder); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) isFolder(name string) bool {
	if inTree, ok := below(r.tree, name); ok && r.tree != "" {
		info, err := fs.Stat(r.project.Tree, inTree)
		return err == nil && info.IsDir()
	}
	return name == r.workdir || slices.ContainsFunc(inImage, func(folder [2]string) bool { return folder[1] == name })
}

// copyOne copies a file, or the contents of a folder.
func (r *reader) copyOne(name, to string, intoFolder bool) error {
	info, err := fs.Stat(r.project.Folder, name)
	switch {
	case err != nil:
		return err
	case !info.IsDir() && intoFolder:
		r.place(name, path.Join(to, path.Base(name)))
		return nil
	case !info.IsDir():
		r.place(name, to)
		return nil
	}
	folder, err := fs.Sub(r.project.Folder, name)
	if err != nil {
		return err
	}
	files, err := tree.Names(folder)
	for _, file := range files {
		r.place(path.Join(name, file), path.Join(to, file))
	}
	return err
}

// place puts a file of the project's folder at a path of the image.
func (r *reader) place(name, at string) {
	if inTree, ok := below(cmp.Or(r.tree, "?"), at); ok {
		r.Copies[inTree] = name
		return
	}
	if beside, ok := below(src, at); ok {
		r.Copies[path.Join(ossfuzz.Beside, beside)] = name
		return
	}
	r.Copies[path.Join(ossfuzz.Beside, name)] = name
	if word, ok := portable(at); ok {
		r.Steps = append(r.Steps, "RUN "+shell.Quote(fmt.Sprintf(`install -D "$SRC"/%s %s`, shell.Quote(name), word)))
	} else {
		r.Missing = append(r.Missing, fmt.Sprintf("the Dockerfile copies %s to %s, where a build cannot write; "+
			"it is in $SRC instead", name, at))
	}
}
