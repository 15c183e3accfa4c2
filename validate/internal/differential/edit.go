package differential

import (
	"encoding/binary"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/source"
)

// An Edit is what a patch does to the source, by line and by token.
type Edit struct{ files []editedFile }

type editedFile struct {
	path          string
	language      lang.Language
	before, after source.Tokens
	spans         []patch.Span
	functions     []function // of the patched file
}

// A function spans lines, counted from 1.
type function struct {
	name        string
	first, last int
}

// ReadEdit reads the changes to a project in the given language.
func ReadEdit(project lang.Language, changes []patch.Change) (Edit, error) {
	var e Edit
	for _, c := range changes {
		var before, after []byte
		if c.Old != nil {
			before = c.Old.Data
		}
		if c.New != nil {
			after = c.New.Data
		}
		spans, err := patch.Lines(before, after)
		if err != nil {
			return Edit{}, err
		}
		l := source.LanguageOf(c.Path, project, after)
		f := editedFile{path: c.Path, language: l, spans: spans}
		f.before, _ = source.Tokenize(l, string(before))
		f.after, _ = source.Tokenize(l, string(after))
		lines := source.NewLines(string(after))
		for _, d := range source.Definitions(l, string(after)) {
			f.functions = append(f.functions, function{d.Name, lines.At(d.Start), lines.At(d.End - 1)})
		}
		e.files = append(e.files, f)
	}
	return e, nil
}

// onLines returns the tokens on the lines [from, to), counted from 0.
func onLines(tokens source.Tokens, from, to int) source.Tokens {
	index := func(line int) int {
		i, _ := slices.BinarySearchFunc(tokens, line+1, func(t source.Token, line int) int { return t.Line - line })
		return i
	}
	return tokens[index(from):index(to)]
}

// Equal reports whether two edits make the same code, whatever their comments and layout.
func (e Edit) Equal(other Edit) bool {
	return slices.EqualFunc(e.files, other.files, func(a, b editedFile) bool {
		return a.path == b.path && slices.EqualFunc(a.after, b.after, func(x, y source.Token) bool { return x.Text == y.Text })
	})
}

// fileOf returns the edited file that a frame is in, or nil. A build may have compiled it from any folder.
func (e Edit) fileOf(frame crash.Frame) (found *editedFile) {
	for i, f := range e.files {
		if path.Base(f.path) == path.Base(frame.File) && (found == nil || strings.HasSuffix(frame.File, f.path)) {
			found = &e.files[i]
		}
	}
	return found
}

// oldLines returns the lines, from 1, that a frame of the patched build stands for in the unpatched tree: its own,
// or those that it replaced. If it replaced none, last is less than first.
func (e Edit) oldLines(frame crash.Frame) (first, last int) {
	line := frame.Line
	if f := e.fileOf(frame); f != nil {
		for _, s := range f.spans {
			switch {
			case frame.Line > s.NewEnd:
				line = frame.Line + s.OldEnd - s.NewEnd
			case frame.Line > s.NewStart:
				return s.OldStart + 1, s.OldEnd
			}
		}
	}
	return line, line
}

func innermost(r *crash.Report) (crash.Frame, bool) {
	frames := crash.ProjectFrames(r.Frames)
	if len(frames) == 0 {
		return crash.Frame{}, false
	}
	return frames[0], frames[0].Function != ""
}

// samePlace reports whether a crash of the unpatched build and one of the patched build are like symptoms on one line.
func (e Edit) samePlace(was, got *crash.Report) bool {
	if was == nil || got == nil {
		return false
	}
	before, hasBefore := innermost(was)
	after, hasAfter := innermost(got)
	if !hasBefore || !hasAfter || was.Kind == crash.KindStackOverflow {
		return crash.SameBug(was, got)
	}
	alone := func(r *crash.Report, f crash.Frame) *crash.Report {
		return &crash.Report{Kind: r.Kind, Frames: []crash.Frame{f}}
	}
	first, last := e.oldLines(after)
	return crash.SameBug(alone(was, before), alone(got, after)) &&
		(first <= before.Line && before.Line <= last || before.Line == 0 || after.Line == 0)
}

// inNewCode reports whether a crash is on a line that the patch added, in place of none.
func (e Edit) inNewCode(r *crash.Report) bool {
	frame, ok := innermost(r)
	first, last := e.oldLines(frame)
	return ok && last < first
}

// changesFunctionOf reports whether the patch edits the function that crashed.
func (e Edit) changesFunctionOf(r *crash.Report) bool {
	frame, _ := innermost(r)
	f := e.fileOf(frame)
	return f != nil && slices.ContainsFunc(f.spans, func(s patch.Span) bool { return f.isIn(s, frame.Function) })
}

func (f *editedFile) isIn(s patch.Span, name string) bool {
	return slices.ContainsFunc(f.functions, func(d function) bool {
		return d.first <= s.NewStart+1 && s.NewEnd <= d.last && crash.SameFunction(d.name, name)
	})
}

// added returns the tokens that a span adds, and whether it keeps all of the old ones.
func (f *editedFile) added(s patch.Span) (added source.Tokens, keepsAll bool) {
	old := onLines(f.before, s.OldStart, s.OldEnd)
	for _, t := range onLines(f.after, s.NewStart, s.NewEnd) {
		if len(old) > 0 && old[0].Text == t.Text {
			old = old[1:]
		} else {
			added = append(added, t)
		}
	}
	return added, len(old) == 0
}

// OnlyGuards reports whether the edit does nothing but add conditions to the named function.
func (e Edit) OnlyGuards(name string) (guards bool) {
	for _, f := range e.files {
		for _, s := range f.spans {
			added, keepsAll := f.added(s)
			if !keepsAll || len(added) > 0 && !f.isIn(s, name) {
				return false
			}
			guards = guards || added.Has("if", "&&", "||", "?", "min", "max", "MIN", "MAX")
		}
	}
	return guards
}

// Words returns the constants in and around the changed lines, as an input might spell them.
func (e Edit) Words() (words [][]byte) {
	const around, most, longest = 3, 200, 64
	for _, f := range e.files {
		for _, s := range f.spans {
			for _, t := range onLines(f.after, s.NewStart-around, s.NewEnd+around) {
				words = append(words, spellings(t)...)
			}
		}
	}
	words = slices.DeleteFunc(words, func(w []byte) bool { return len(w) == 0 || len(w) > longest })
	slices.SortFunc(words, slices.Compare)
	words = slices.CompactFunc(words, slices.Equal)
	return words[:min(len(words), most)]
}

func spellings(t source.Token) (words [][]byte) {
	switch t.Kind {
	case source.String, source.Char:
		if text, err := strconv.Unquote(t.Text); err == nil {
			words = append(words, []byte(text))
		}
	case source.Number:
		n, err := strconv.ParseUint(strings.TrimRight(t.Text, "uUlL"), 0, 32)
		if err != nil || n < 2 {
			return nil
		}
		for _, n := range []uint64{n - 1, n, n + 1} {
			little := binary.LittleEndian.AppendUint64(nil, n)
			for little[len(little)-1] == 0 {
				little = little[:len(little)-1]
			}
			big := slices.Clone(little)
			slices.Reverse(big)
			words = append(words, strconv.AppendUint(nil, n, 10), little, big)
		}
	}
	return words
}
