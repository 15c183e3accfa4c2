package mutate

import (
	"cmp"
	"errors"
	"go/format"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
	"github.com/patchbench/patchbench/mutate/internal/code"
)

// A version is a function as it stands in one tree after some rewrites.
type version struct {
	file    *code.File
	def     *code.Def
	text    string // with LF line ends
	helpers []string
	crlf    bool
	gofmt   bool // the original is as gofmt would write it

	analysis *code.Func
	lines    source.Lines // made on first use
}

func newVersion(file *code.File, def *code.Def) *version {
	v := &version{file: file, def: def, text: file.Source[def.Start:def.End]}
	if n := strings.Count(v.text, "\r\n"); n > 0 && n == strings.Count(v.text, "\n") {
		v.text, v.crlf = strings.ReplaceAll(v.text, "\r\n", "\n"), true
	}
	return v
}

func (v *version) analyze() (*code.Func, error) {
	if v.analysis != nil {
		return v.analysis, nil
	}
	if strings.Contains(v.text, "\r") {
		return nil, errors.New("the function mixes line ends")
	}
	f, err := v.file.Analyze(v.def, v.text)
	if err == nil {
		v.analysis = f
	}
	return f, err
}

// line returns the line of offset, counted from 0.
func (v *version) line(offset int) int {
	if v.lines == nil {
		v.lines = source.NewLines(v.text)
	}
	return v.lines.At(offset) - 1
}

// sorted returns the edits of p in order, or an error if they do not fit v.
func (v *version) sorted(p Proposal) ([]Edit, error) {
	edits := slices.SortedStableFunc(slices.Values(p.Edits), func(a, b Edit) int {
		return cmp.Or(a.Start-b.Start, a.End-b.End)
	})
	end := 0
	for _, e := range edits {
		if e.Start < end || e.End < e.Start || e.End > len(v.text) {
			return nil, errors.New("its edits overlap or lie outside the function")
		}
		end = e.End
	}
	if p.At < 0 || p.At > len(v.text) {
		return nil, errors.New("its site lies outside the function")
	}
	return edits, nil
}

// apply returns v with the sorted edits of p made.
func (v *version) apply(p Proposal) *version {
	var b strings.Builder
	end := 0
	for _, e := range p.Edits {
		b.WriteString(v.text[end:e.Start])
		b.WriteString(e.Text)
		end = e.End
	}
	next := *v
	next.text, next.analysis, next.lines = b.String()+v.text[end:], nil, nil
	if p.Helper != "" {
		next.helpers = append(slices.Clip(v.helpers), v.formatted(p.Helper))
	}
	next.text = v.formatted(next.text)
	return &next
}

func (v *version) formatted(text string) string {
	if v.gofmt {
		if clean, ok := gofmt(text); ok {
			return clean
		}
	}
	return text
}

func gofmt(decl string) (string, bool) {
	const header = "package p\n\n"
	out, err := format.Source([]byte(header + decl + "\n"))
	return strings.TrimSuffix(strings.TrimPrefix(string(out), header), "\n"), err == nil
}

// noteFormat records whether rewrites of v are to be passed through gofmt.
func (v *version) noteFormat() {
	const largest = 256 << 10 // bytes; gofmt takes a hundred times as much memory
	if v.file.Lang == lang.Go && len(v.text) <= largest {
		clean, ok := gofmt(v.text)
		v.gofmt = ok && clean == v.text
	}
}

// assemble returns file with the given versions, which are in order, in place of
// its functions.
func assemble(file *code.File, versions []*version) []byte {
	var out []byte
	end := 0
	for _, v := range versions {
		write := func(text string) {
			if v.crlf {
				text = strings.ReplaceAll(text, "\n", "\r\n")
			}
			out = append(out, text...)
		}
		before, after := v.helpers, []string(nil)
		if !file.Lang.IsC() {
			before, after = nil, v.helpers
		}
		lead := v.def.Start
		if v.def.Lead >= end {
			lead = v.def.Lead
		}
		out = append(out, file.Source[end:lead]...)
		for _, helper := range before {
			write(helper + "\n\n")
		}
		out = append(out, file.Source[lead:v.def.Start]...)
		write(v.text)
		end = v.def.End
		if len(after) > 0 {
			// A comment after the closing brace stays with it.
			rest, _, _ := strings.Cut(file.Source[end:], "\n")
			if strings.HasPrefix(strings.TrimSpace(rest), "//") {
				rest = strings.TrimSuffix(rest, "\r")
				out, end = append(out, rest...), end+len(rest)
			}
			write("\n\n" + strings.Join(after, "\n\n"))
		}
	}
	return append(out, file.Source[end:]...)
}
