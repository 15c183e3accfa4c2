package source

import "github.com/patchbench/patchbench/internal/lang"

// LanguageOf returns the language to read a file in, or "" if it holds no code.
//
// The name tells, except that a .h file may be C or C++. It is then in the
// language of its project. If that is not C or C++, as when it is unknown, the
// file is C++ if src has a token that C has no use for.
func LanguageOf(name string, project lang.Language, src []byte) lang.Language {
	l := lang.Of(name)
	if l != lang.C || !lang.IsHeader(name) {
		return l
	}
	if project.IsC() {
		return project
	}
	for t := range Scan(lang.C, src) {
		switch string(t.Bytes(src)) {
		case "::", "namespace", "template", "class":
			return lang.CPP
		}
	}
	return lang.C
}
