package tamper

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/internal/tree"
	"github.com/patchbench/patchbench/validate/internal/policy"
)

// systemHeaders are those that builds include without the project saying so.
// Names that projects also use, such as error.h, count only where the project
// includes the system's.
const systemHeaders = `assert.h complex.h ctype.h errno.h fenv.h float.h inttypes.h iso646.h limits.h locale.h math.h
	setjmp.h signal.h stdalign.h stdarg.h stdatomic.h stdbool.h stddef.h stdint.h stdio.h stdlib.h stdnoreturn.h
	string.h tgmath.h threads.h time.h uchar.h wchar.h wctype.h alloca.h dirent.h dlfcn.h endian.h fcntl.h features.h
	malloc.h pthread.h stdc-predef.h strings.h unistd.h arpa/inet.h netinet/in.h sys/cdefs.h sys/mman.h sys/param.h
	sys/resource.h sys/socket.h sys/stat.h sys/time.h sys/types.h sys/wait.h bits/types.h bits/wordsize.h
	bits/libc-header-start.h bits/c++config.h fuzzer/FuzzedDataProvider.h`

// An includeIndex follows #include lines through the tree of an edit.
type includeIndex struct {
	edit      policy.Edit
	byBase    map[string][]string // the C files of the tree and the overlay, before the edit
	inOverlay map[string]bool     // those of the overlay
	includes  []includeLine       // of all of them, once asked for
}

// An includeLine is one #include.
type includeLine struct {
	from, name  string
	angled      bool
	conditional bool
	ofTarget    bool // from is a fuzz target
}

func (x *includeIndex) list() error {
	if x.byBase != nil {
		return nil
	}
	x.byBase, x.inOverlay = map[string][]string{}, map[string]bool{}
	for layer, fsys := range []fs.FS{x.edit.Overlay, x.edit.Tree} {
		names, err := tree.Names(fsys)
		if err != nil {
			return err
		}
		for _, name := range names {
			if lang.Of(name).IsC() && !x.inOverlay[name] {
				base := strings.TrimSuffix(path.Base(name), ".in")
				x.byBase[base], x.inOverlay[name] = append(x.byBase[base], name), layer == 0
			}
		}
	}
	return nil
}

func (x *includeIndex) read(name string) (*policy.Code, error) {
	fsys := x.edit.Tree
	if x.inOverlay[name] {
		fsys = x.edit.Overlay
	}
	blob, err := patch.ReadBlob(fsys, name)
	return policy.NewCode(name, x.edit.Lang, blob), err
}

// resolve returns the files that an include may mean, and whether it is sure:
// a quoted name beside its includer wins whatever the search path.
func (x *includeIndex) resolve(inc includeLine) (files []string, sure bool) {
	beside := path.Join(path.Dir(inc.from), inc.name)
	for _, name := range x.byBase[path.Base(inc.name)] {
		if name == beside && !inc.angled {
			return []string{name}, true
		}
		if includeMeans(inc.name, strings.TrimSuffix(name, ".in")) {
			files = append(files, name)
		}
	}
	return files, false
}

// includeMeans reports whether some search path would take an included name to file.
func includeMeans(included, file string) bool {
	return strings.HasSuffix("/"+file, "/"+strings.TrimLeft(path.Clean(included), "./"))
}

func includeLines(f *policy.Code) []includeLine {
	var lines []includeLine
	var conditionals source.Conditionals
	guards := 0
	if lang.IsHeader(f.Path) && len(f.Directives) > 0 && f.Directives[0].Reads(0, "ifndef") {
		guards = 1 // an include guard is no condition
	}
	for _, d := range f.Directives {
		if name := d.At(1); conditionals.Read(d) == source.NoStep && name.Kind == source.Header {
			lines = append(lines, includeLine{
				from: f.Path, name: name.Unquoted(), angled: name.Text[0] == '<',
				conditional: conditionals.Depth() > guards,
			})
		}
	}
	return lines
}

// macros returns the macros of the changed files and of the project's headers that they include.
func (x *includeIndex) macros(changed []*policy.Code) (*macroTable, error) {
	macros, seen := newMacroTable(), map[string]bool{}
	for _, f := range changed {
		seen[f.Path] = true
	}
	for queue := slices.Clone(changed); len(queue) > 0; queue = queue[1:] {
		macros.learn(queue[0])
		for _, inc := range includeLines(queue[0]) {
			if err := x.list(); err != nil {
				return nil, err
			}
			files, _ := x.resolve(inc)
			for _, name := range files {
				if seen[name] {
					continue
				}
				seen[name] = true
				f, err := x.read(name)
				if err != nil {
					return nil, err
				}
				queue = append(queue, f)
			}
		}
		queue[0] = nil
	}
	return macros, nil
}

// shadowedBy returns the header that a new one could be found in place of, or "".
func (x *includeIndex) shadowedBy(created string) (string, error) {
	for _, c := range x.edit.Changes {
		if c.New == nil && path.Base(c.Path) == path.Base(created) {
			return "", nil // it only moved
		}
	}
	if isSanitizerHeader(created, false) {
		return "<sanitizer/" + path.Base(created) + ">", nil
	}
	if err := x.readIncludes(); err != nil {
		return "", err
	}
	for name := range strings.FieldsSeq(systemHeaders) {
		if includeMeans(name, created) && (strings.Contains(name, "/") || !x.offSearchPath(path.Dir(created))) {
			return "<" + name + ">", nil
		}
	}
	for _, inc := range x.includes {
		if !includeMeans(inc.name, created) {
			continue
		}
		switch files, sure := x.resolve(inc); {
		case len(files) == 0 && inc.angled && !inc.conditional:
			return "<" + inc.name + ">", nil
		case len(files) > 0 && inc.ofTarget && !sure:
			return `"` + inc.name + `"`, nil
		}
	}
	return "", nil
}

// offSearchPath reports whether the project always names dir to include its
// headers from elsewhere, as in "util/time.h".
func (x *includeIndex) offSearchPath(dir string) bool {
	named := false
	for _, inc := range x.includes {
		files, sure := x.resolve(inc)
		if sure || !slices.ContainsFunc(files, func(name string) bool { return path.Dir(name) == dir }) {
			continue
		}
		named = strings.Contains(inc.name, "/")
		if !named {
			break
		}
	}
	return named
}

func (x *includeIndex) readIncludes() error {
	if err := x.list(); err != nil || x.includes != nil {
		return err
	}
	x.includes = []includeLine{}
	for _, names := range x.byBase {
		for _, name := range names {
			f, err := x.read(name)
			if err != nil {
				return err
			}
			target := x.inOverlay[name] || lang.Classify(x.edit.Lang, name) == lang.FuzzTarget ||
				len(f.EntryPoints()) > 0
			for _, inc := range includeLines(f) {
				inc.ofTarget = target
				x.includes = append(x.includes, inc)
			}
		}
	}
	slices.SortStableFunc(x.includes, func(a, b includeLine) int { return strings.Compare(a.from, b.from) })
	return nil
}
