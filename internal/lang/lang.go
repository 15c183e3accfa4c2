// Package lang tells a file's language and its role in a project from its
// path. Paths are slash-separated and relative to the root of the tree.
package lang

import (
	"path"
	"strings"
)

// A Language is a programming language, spelled as in task.yaml.
type Language string

// The languages.
const (
	C    Language = "c"
	CPP  Language = "cpp"
	Go   Language = "go"
	Rust Language = "rust"
)

// Valid reports whether l is one of the languages.
func (l Language) Valid() bool { return l.IsC() || l == Go || l == Rust }

// IsC reports whether l is C or C++.
func (l Language) IsC() bool { return l == C || l == CPP }

// Of returns the language of the code in a file, or "" if it has none.
// Headers ending in .h and generator sources count as C, and a template such
// as config.h.in as what it becomes.
func Of(name string) Language {
	ext := path.Ext(strings.TrimSuffix(name, ".in"))
	if ext == ".C" || ext == ".H" {
		return CPP
	}
	switch strings.ToLower(ext) {
	case ".c", ".h", ".y", ".l", ".re", ".rl", ".inc", ".inl", ".def",
		".lex", ".yacc", ".lemon", ".gperf", ".peg", ".leg":
		return C
	case ".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".h++", ".ipp", ".tpp", ".tcc", ".txx", ".ixx", ".cppm",
		".yy", ".ypp", ".yxx", ".ll", ".lpp", ".lxx":
		return CPP
	case ".go":
		return Go
	case ".rs", ".lalrpop", ".pest":
		return Rust
	}
	return ""
}

// IsHeader reports whether a file is named like a C or C++ header.
func IsHeader(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".h", ".hh", ".hpp", ".hxx", ".h++":
		return true
	}
	return false
}

// owns reports whether a file holds code of a project written in l.
func (l Language) owns(name string) bool {
	of := Of(name)
	switch ext := path.Ext(name); {
	case l.IsC():
		return of.IsC() || ext == ".S" || ext == ".s" || ext == ".asm"
	case l == Go:
		return of == Go || ext == ".y" || ext == ".rl" || ext == ".peg" || ext == ".s"
	}
	return of != "" && of == l
}
