package observe

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/observe/internal/wrap"
	"github.com/patchbench/patchbench/internal/cache"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/shell"
	"github.com/patchbench/patchbench/internal/source"
)

// listCScript prints the tree's folder and three lists: its C and C++ files, those that mention
// a fuzz target, and those that may define main. A file over 512 KiB is no fuzz target.
const listCScript = `each() { echo ==; find . -type f -size -1024 \( -name '*.[cChH]' -o -name '*.cc' -o -name '*.hh' \
	-o -name '*.[ch]pp' -o -name '*.[ch]xx' -o -name '*.c++' \) ! -path '*/CMakeFiles/*' "$@"; }
pwd -P; each -print
each -exec grep -l LLVMFuzzerTestOneInput {} +
each -exec grep -lE '^(.*int +)?main *\(' {} +; true`

// listC returns what listCScript prints. No edited file is observed, so the list of the tree before its edits will do.
func (w Workspace) listC(ctx context.Context) ([]byte, error) {
	var key cache.Key
	key.AddText(Version(), w.TreeKey)
	dir := filepath.Join(w.CacheDir, key.String())
	if _, err := os.Stat(dir); w.TreeKey == "" || w.CacheDir == "" || err != nil && len(w.Edited) > 0 {
		return w.Shell(ctx, listCScript, nil)
	}
	return cache.File(dir, func() ([]byte, error) { return w.Shell(ctx, listCScript, nil) })
}

// The most files of each sort that are rewritten in the hope that the build uses one.
const (
	maxFuzzTargets = 200
	maxMains       = 8
	maxHelpers     = 32
)

// findCTarget returns the tree's folder, and the files that may be the target or a part of it.
func (w Workspace) findCTarget(ctx context.Context) (root string, files []*wrap.File, err error) {
	out, err := w.listC(ctx)
	if err != nil {
		return "", nil, err
	}
	lists := strings.Split(string(out), "==\n")
	if len(lists) != 4 {
		return "", nil, refuse("the tree's files could not be listed")
	}
	root = strings.TrimSpace(lists[0])
	all, fuzzers, mains := paths(lists[1]), paths(lists[2]), paths(lists[3])
	wanted := w.likelyTargets(fuzzers, mains)
	if len(wanted) > 0 && len(filter(wanted, w.isEdited)) == len(wanted) {
		return "", nil, refuse("the patch edits the target's own source, %s", wanted[0])
	}
	if files, err = w.parseC(ctx, wanted); err != nil {
		return "", nil, err
	}
	// A driver that only calls the fuzz target is no part of it.
	files = slices.DeleteFunc(files, func(f *wrap.File) bool {
		return !f.Defines(wrap.Entry) && (slices.Contains(fuzzers, f.Path) || !f.Defines("main"))
	})
	if len(files) == 0 {
		return "", nil, refuse("no source file defines %s, or is clearly the main of the program that is run", wrap.Entry)
	}
	others := slices.DeleteFunc(all, func(name string) bool {
		return slices.Contains(fuzzers, name) || slices.Contains(mains, name)
	})
	helpers, err := w.parseC(ctx, w.helpers(files, others))
	return root, append(files, helpers...), err
}

func paths(list string) []string {
	var all []string
	for line := range strings.Lines(list) {
		name := strings.TrimPrefix(strings.TrimSuffix(line, "\n"), "./")
		if fs.ValidPath(name) && !strings.ContainsAny(name, `"\`) {
			all = append(all, name)
		}
	}
	slices.Sort(all)
	return all
}

func (w Workspace) isEdited(name string) bool { return slices.Contains(w.Edited, name) }

func (w Workspace) isInOverlay(name string) bool {
	if w.Overlay == nil {
		return false
	}
	_, err := fs.Stat(w.Overlay, name)
	return err == nil
}

func mentionsWord(command, word string) bool {
	return regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(word) + `($|[^\w.-])`).MatchString(command)
}

func (w Workspace) isInBuild(name string) bool { return mentionsWord(w.Build, path.Base(name)) }

// isRun reports whether the program that is run is named after the file.
func (w Workspace) isRun(name string) bool {
	return mentionsWord(w.Run, strings.TrimSuffix(path.Base(name), path.Ext(name)))
}

func filter(names []string, keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !keep(name) })
}

// likelyTargets narrows down the files that the program may start in. To name one that is not built costs little.
func (w Workspace) likelyTargets(fuzzers, mains []string) []string {
	mains = filter(mains, func(name string) bool { return !slices.Contains(fuzzers, name) && !lang.IsHeader(name) })
	isNamed := func(name string) bool { return w.isRun(name) || w.isInBuild(name) || w.isInOverlay(name) }
	if slices.ContainsFunc(fuzzers, w.isRun) || len(fuzzers) > maxFuzzTargets {
		return filter(fuzzers, isNamed)
	}
	if run := filter(mains, w.isRun); len(run) > 0 {
		mains = filter(mains, func(name string) bool { return w.isRun(name) || w.isInOverlay(name) })
	} else if named := filter(mains, isNamed); len(named) > 0 || len(fuzzers) > 0 || len(mains) > maxMains {
		mains = named
	}
	if len(fuzzers) > 0 && strings.Contains(w.Build, "FUZZING_ENGINE") {
		return fuzzers
	}
	return append(mains, fuzzers...)
}

var fuzzingName = regexp.MustCompile(`(?i)fuzz([^y]|$)|harness`)

// helpers picks the files that were written for the targets, and not for the library or its tests.
func (w Workspace) helpers(targets []*wrap.File, others []string) []string {
	var included, folders []string
	for _, f := range targets {
		included, folders = append(included, f.Includes()...), append(folders, path.Dir(f.Path))
	}
	helpers := filter(others, func(name string) bool {
		isOwn := w.isInOverlay(name) || !lang.IsSource(lang.Language(w.Language), name)
		switch {
		case !isOwn || path.Base(name) == "FuzzedDataProvider.h":
			return false
		case lang.IsHeader(name) || slices.Contains(included, name):
			return slices.Contains(included, name)
		}
		isBeside := slices.Contains(folders, path.Dir(name))
		return w.isInOverlay(name) || isBeside && (fuzzingName.MatchString(name) || w.isInBuild(name))
	})
	return helpers[:min(len(helpers), maxHelpers)]
}

// parseC reads files out of the tree, but for those that a patch has edited.
func (w Workspace) parseC(ctx context.Context, names []string) ([]*wrap.File, error) {
	var words []string
	for _, name := range names {
		if !w.isEdited(name) {
			words = append(words, shell.Quote("./"+name))
		}
	}
	if len(words) == 0 {
		return nil, nil
	}
	out, err := w.Shell(ctx, "tar -cf - "+strings.Join(words, " "), nil)
	if err != nil {
		return nil, err
	}
	var files []*wrap.File
	for archive := tar.NewReader(bytes.NewReader(out)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		src, err := io.ReadAll(archive)
		if err != nil {
			return nil, err
		}
		name := path.Clean(header.Name)
		if f, err := wrap.Parse(name, source.LanguageOf(name, lang.Language(w.Language), src), src); err == nil {
			files = append(files, f)
		}
	}
}
