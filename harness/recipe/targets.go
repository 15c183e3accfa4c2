package recipe

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/ossfuzz"
	"github.com/patchbench/patchbench/internal/tree"
)

// A target is a fuzz target, as its source shows it.
type target struct {
	name     string // of its program
	source   string
	function string // in Go
}

func (t target) language() lang.Language { return lang.Of(t.source) }

// An index knows a project's files, wherever they come from, and the fuzz targets among them.
type index struct {
	Project
	names   []string // of the tree's files
	others  []string // of the files that only the overlay or a later commit has
	targets []target
}

func newIndex(p Project) (*index, error) {
	names, treeErr := tree.Names(p.Tree)
	added, overlayErr := tree.Names(p.Overlay)
	later, laterErr := tree.Names(p.Later)
	x := &index{Project: p, names: names}
	x.others = slices.DeleteFunc(slices.Concat(added, later), func(name string) bool { return exists(p.Tree, name) })
	taken := map[string]bool{}
	for _, name := range slices.Concat(names, x.others) {
		for _, t := range x.targetsIn(name) {
			if taken[t.name] {
				t.name = plainName(path.Dir(name) + "_" + t.name)
			}
			taken[t.name] = true
			x.targets = append(x.targets, t)
		}
	}
	return x, errors.Join(treeErr, overlayErr, laterErr)
}

// read returns a file as a build would see it.
func (x *index) read(name string) string {
	for _, files := range []fs.FS{x.Overlay, x.Tree, x.Later} {
		if exists(files, name) {
			return readText(files, name)
		}
	}
	return ""
}

var (
	cEntry    = regexp.MustCompile(`\bLLVMFuzzerTestOneInput\s*\([^;{}]*\)[^;{}()]*\{`)
	cMain     = regexp.MustCompile(`(?m)^(?:.*\bint\s+)?main\s*\(`)
	goEntry   = regexp.MustCompile(`(?m)^func (Fuzz\w*)\(\w+ (?:\[\]byte\) (?:\(\w+ )?int|\*testing\.F)\b`)
	foreign   = regexp.MustCompile(`(^|/)(vendor|third[_-]?party|3rdparty|external|deps|node_modules|testdata)/`)
	cSource   = regexp.MustCompile(`\.(c|cc|cpp|cxx)$`)
	nonsimple = regexp.MustCompile(`[^\w.+-]+`)
)

func plainName(name string) string {
	return cmp.Or(strings.TrimLeft(nonsimple.ReplaceAllString(name, "_"), ".+-"), "project")
}

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

func (x *index) targetsIn(name string) (found []target) {
	isC, ext := cSource.MatchString(name), path.Ext(name)
	if foreign.MatchString(name) && name != x.Target || !isC && ext != ".go" && ext != ".rs" {
		return nil
	}
	text := x.read(name)
	switch {
	case isC:
		// A program of the project's own that reads a file will do, if it is asked for.
		isEntry := strings.Contains(text, "LLVMFuzzerTestOneInput") && cEntry.MatchString(text)
		if isEntry || name == x.Target && cMain.MatchString(text) {
			found = append(found, target{name: plainName(stem(name)), source: name})
		}
	case ext == ".go":
		for _, m := range goEntry.FindAllStringSubmatch(text, -1) {
			found = append(found, target{name: m[1], source: name, function: m[1]})
		}
	case strings.Contains(text, "fuzz_target!") && strings.Contains(text, "libfuzzer_sys"):
		found = append(found, target{name: x.binName(name), source: name})
	}
	return found
}

// nearest returns the folder of a manifest, such as go.mod, that is nearest above a file; or else the root.
func (x *index) nearest(manifest, name string) string {
	dir := path.Dir(name)
	for dir != "." && x.read(path.Join(dir, manifest)) == "" {
		dir = path.Dir(dir)
	}
	return dir
}

var binNameKey = regexp.MustCompile(`(?m)^name\s*=\s*"([\w-]+)"`)

// binName returns what its crate's manifest calls the program of a Rust file.
func (x *index) binName(name string) string {
	dir := x.nearest("Cargo.toml", name)
	for _, bin := range strings.Split(x.read(path.Join(dir, "Cargo.toml")), "[[bin]]")[1:] {
		m := binNameKey.FindStringSubmatch(bin)
		if m != nil && strings.Contains(bin, strings.TrimPrefix(name, dir+"/")+`"`) {
			return m[1]
		}
	}
	return plainName(stem(name))
}

var fuzzWords = regexp.MustCompile(`fuzz(er|ing)?|[^a-z0-9]`)

// named returns the targets that a name most likely means. Scripts often give a program
// another name than its source's, such as zip_fuzzer for zip-fuzz.c.
func (x *index) named(name string) []target {
	core := func(name string) string { return fuzzWords.ReplaceAllString(strings.ToLower(name), "") }
	for _, means := range []func(target) bool{
		func(t target) bool { return t.name == name || t.source == name },
		func(t target) bool { return core(t.name) == core(name) },
		func(t target) bool { return core(x.Name+t.name) == core(name) },
	} {
		if found := slices.DeleteFunc(slices.Clone(x.targets), func(t target) bool { return !means(t) }); len(found) > 0 {
			return found
		}
	}
	return nil
}

var (
	quotedInclude = regexp.MustCompile(`(?m)^\s*#\s*include\s*"([^"]+)"`)
	fileMention   = regexp.MustCompile(`[\w.+/-]+\.(?:sh|dict|options)\b`)
)

// carry returns the overlay with what an older commit may lack: the targets, the fuzzing
// headers that they include, and the scripts and dictionaries that script names.
func (x *index) carry(overlay fstest.MapFS, targets []target, script string) fstest.MapFS {
	overlay = maps.Clone(overlay)
	all := slices.Concat(x.names, x.others)
	var add func(name string)
	addMentions := func(text string) {
		for _, mention := range fileMention.FindAllString(text, -1) {
			for _, name := range all {
				// A project's own build scripts belong to their commit.
				isForFuzzing := strings.Contains(strings.ToLower(name), "fuzz") || path.Ext(name) != ".sh"
				if isForFuzzing && strings.HasSuffix("/"+mention, "/"+name) {
					add(name)
				}
			}
		}
	}
	add = func(name string) {
		at, from := path.Join(ossfuzz.Carried, name), x.Tree
		if !exists(from, name) {
			from = x.Later
		}
		if overlay[at] != nil || overlay[name] != nil || !exists(from, name) || addFile(overlay, at, from, name) != nil {
			return
		}
		text := string(overlay[at].Data)
		for _, m := range quotedInclude.FindAllStringSubmatch(text, -1) {
			if header := path.Join(path.Dir(name), m[1]); lang.Classify(lang.C, header) == lang.FuzzTarget {
				add(header)
			}
		}
		if path.Ext(name) == ".sh" {
			addMentions(text)
		}
	}
	for _, t := range targets {
		add(t.source)
		if crate := x.nearest("Cargo.toml", t.source); t.language() == lang.Rust && crate != "." {
			add(crate + "/Cargo.toml")
		}
	}
	addMentions(script)
	return overlay
}

// language returns that of most of the tree's source files.
func (x *index) language(among ...lang.Language) lang.Language {
	count := map[lang.Language]int{}
	for _, name := range x.names {
		if l := lang.Of(name); lang.IsSource(l, name) && path.Ext(name) != ".h" && !foreign.MatchString(name) {
			count[l]++
		}
	}
	return slices.MaxFunc(among, func(a, b lang.Language) int { return count[a] - count[b] })
}
