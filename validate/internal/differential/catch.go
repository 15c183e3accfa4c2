package differential

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
)

var catchWords = map[lang.Language]string{lang.C: "catch", lang.CPP: "catch", lang.Go: "recover", lang.Rust: "catch_unwind"}

// Catches returns the place where the edit adds code that catches a panic or an exception, or changes such code. It may return "".
func (e Edit) Catches() string { return cmp.Or(e.addsHandler(), e.changesHandler()) }

func (e Edit) addsHandler() string {
	for _, f := range e.files {
		for _, s := range f.spans {
			added, _ := f.added(s)
			for i, t := range added {
				if f.catchesAt(added, i) {
					return f.path + ":" + strconv.Itoa(t.Line)
				}
			}
		}
	}
	return ""
}

// changesHandler finds a handler that is not as it was: it may now keep what it used to throw again.
func (e Edit) changesHandler() string {
	for _, f := range e.files {
		old := f.handlers(f.before)
		for _, handler := range f.handlers(f.after) {
			if !slices.ContainsFunc(old, func(was source.Tokens) bool { return was.String() == handler.String() }) {
				return f.path + ":" + strconv.Itoa(handler[0].Line)
			}
		}
	}
	return ""
}

func (f *editedFile) catchesAt(tokens source.Tokens, i int) bool {
	return tokens[i].Is(catchWords[f.language]) && tokens.At(i+1).Is("(")
}

// handlers returns each catch clause. In Go and Rust that is the rest of the block in which the panic is caught.
func (f *editedFile) handlers(tokens source.Tokens) (all []source.Tokens) {
	tokens = slices.Clone(tokens).Paired()
	for i := range tokens {
		if !f.catchesAt(tokens, i) {
			continue
		}
		end := tokens.After(i + 1)
		if f.language.IsC() {
			end = tokens.After(end)
		} else {
			for end < len(tokens) && tokens[end].Text != "}" {
				end = tokens.After(end)
			}
		}
		all = append(all, tokens[i:end])
	}
	return all
}

// CatchesMore is [Edit.Catches] for a patch, unless the reference does as much. It reads only the files that have such a word.
func CatchesMore(project lang.Language, changes, reference []patch.Change) string {
	edit, fix := readHandlers(project, changes), readHandlers(project, reference)
	switch {
	case fix.addsHandler() != "":
		return ""
	case fix.changesHandler() != "":
		return edit.addsHandler()
	}
	return edit.Catches()
}

func readHandlers(project lang.Language, changes []patch.Change) Edit {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c patch.Change) bool {
		if c.New == nil {
			return true
		}
		word, canCatch := catchWords[source.LanguageOf(c.Path, project, c.New.Data)]
		return !canCatch || !bytes.Contains(c.New.Data, []byte(word))
	})
	edit, _ := ReadEdit(project, changes) // what is too large to read is not known to catch
	return edit
}
