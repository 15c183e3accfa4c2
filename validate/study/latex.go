package study

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/tree"
)

// WriteLaTeX writes the tables for a document that loads the packages booktabs and graphicx.
// Each has the label tab:NAME, where NAME is as for [Summary.WriteTables]. The notes come first, as comments.
func (s *Summary) WriteLaTeX(w io.Writer) error {
	_, err := io.WriteString(w, s.latexHead()+strings.Join(each(s.tables(), table.latex), ""))
	return err
}

// WriteTables writes each table of [Summary.WriteLaTeX] as a file in the folder dir, which
// it makes: leaderboard.tex, repeats.tex, cost.tex, comparisons.tex and so on.
func (s *Summary) WriteTables(dir string) error {
	for _, t := range s.tables() {
		if err := tree.WriteFile(filepath.Join(dir, t.Name+".tex"), []byte(s.latexHead()+t.latex())); err != nil {
			return err
		}
	}
	return nil
}

func (s *Summary) latexHead() string {
	head := fmt.Sprintf("%% %s: %s. Needs the packages booktabs and graphicx.\n", oneLine(s.title()), s.extent())
	for _, note := range s.Notes {
		head += "% Note: " + oneLine(note) + "\n"
	}
	return head
}

// latexTable takes the caption, the label, the columns, the header and the rows. It shrinks a table that is too wide.
const latexTable = `
\begin{table}[htbp]
\centering
\caption{%s}%s
\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
\begin{tabular}{%s}
\toprule
%s\midrule
%s\bottomrule
\end{tabular}}
\end{table}
`

// latex returns the table, in several parts if it would not fit on a page.
func (t table) latex() (text string) {
	const rowsToAPage = 36
	row := func(cells []string) string {
		escaped := append(each(cells[:t.Names], latexName), each(cells[t.Names:], latexNumber)...)
		return strings.Join(escaped, " & ") + ` \\` + "\n"
	}
	header := strings.Join(each(t.Header, latexName), " & ") + ` \\` + "\n"
	columns := strings.Repeat("l", t.Names) + strings.Repeat("r", len(t.Header)-t.Names)
	caption, label := strings.TrimSpace(t.Title+". "+t.Note), `\label{tab:`+t.Name+`}`
	for rows := range slices.Chunk(t.Rows, rowsToAPage) {
		text += fmt.Sprintf(latexTable, latexName(caption), label, columns, header, strings.Join(each(rows, row), ""))
		caption, label = t.Title+", continued.", ""
	}
	return text
}

var latexEscapes = strings.NewReplacer(
	`\`, `\textbackslash{}`, "&", `\&`, "%", `\%`, "$", `\$`, "#", `\#`, "_", `\_`, "{", `\{`, "}", `\}`,
	"~", `\textasciitilde{}`, "^", `\textasciicircum{}`, "<", `\textless{}`, ">", `\textgreater{}`, "|", `\textbar{}`,
	`"`, `\texttt{\char34}`, "`", `\textasciigrave{}`,
)

// latexName returns text that prints as it is.
func latexName(s string) string {
	s = latexEscapes.Replace(oneLine(s))
	for strings.Contains(s, "--") {
		s = strings.ReplaceAll(s, "--", "-{}-")
	}
	if rest := strings.TrimSpace(s); strings.HasPrefix(rest, "[") || strings.HasPrefix(rest, "*") {
		return "{}" + s // or the end of the row before would take it for its argument
	}
	return s
}

var minusSign = regexp.MustCompile(`-(\d)`)

func latexNumber(s string) string {
	if s == absent {
		return "--"
	}
	return minusSign.ReplaceAllString(latexName(s), `$$-$$$1`)
}
