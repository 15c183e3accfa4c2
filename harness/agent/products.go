package agent

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
)

// repositoryNames are the files and folders of version control.
var repositoryNames = []string{".git", ".hg", ".svn", ".bzr", ".jj"}

// sniffSize is how much of a file tells its kind.
const sniffSize = 8000

// isCompiled reports whether a file begins as machine code or its like does:
// ELF, an archive, LLVM bitcode, a precompiled header, or Rust metadata.
func isCompiled(head []byte) bool {
	return slices.ContainsFunc([]string{"\x7fELF", "!<arch>\n", "!<thin>\n", "BC\xc0\xde", "gpch", "CPCH", "rust\x00"},
		func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
}

func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), sniffSize)], 0) >= 0 }

var (
	// litterName matches what compilers, build systems and patch leave behind.
	litterName = regexp.MustCompile(`\.(o|obj|a|lo|la|so(\.\d+)*|d|Po|Plo|gcda|gcno|profraw|pyc|log|trs|orig|rej)$|~$`)
	// litterFolder matches the folders that hold nothing else, not even when it is code.
	litterFolder = regexp.MustCompile(`(^|/)(\.deps|\.libs|autom4te\.cache|CMakeFiles|__pycache__)/`)
	// buildFolderMarks are files that mark a folder as a build's own.
	buildFolderMarks = []string{"CMakeCache.txt", "CACHEDIR.TAG", "config.status", "build.ninja"}
	sourceExtension  = regexp.MustCompile(`^\.(c|cc|cpp|cxx|go|rs)\b`)
)

// isStaleProduct reports whether a file of a task's tree was compiled from some
// version of it, which may be the fixed one. Fixtures and static libraries are
// let be unless they name one of the tree's sources, which holds base names.
func isStaleProduct(l lang.Language, name string, data []byte, sources map[string]bool) bool {
	ext := path.Ext(name)
	if ext == ".lo" || ext == ".la" {
		return bytes.Contains(data, []byte("libtool")) // make would take it for the object that it names
	}
	if !isCompiled(data) {
		return false
	}
	if role := lang.Classify(l, name); role != lang.Test && role != lang.FuzzTarget && ext != ".a" && ext != ".syso" {
		return true
	}
	for text := range bytes.SplitSeq(data, []byte{0}) {
		dot := bytes.LastIndexByte(text, '.')
		if dot > 0 && sourceExtension.Match(text[dot:]) && sources[path.Base(string(text))] {
			return true
		}
	}
	return false
}

// isInside reports whether name is one of dirs or lies inside one.
func isInside(name string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") })
}

func isCode(name string) bool { return lang.Of(name) != "" }
