package study

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// WriteText writes the summary as tables for a terminal.
func (s *Summary) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s: %s\n", oneLine(s.title()), s.extent())
	for _, note := range s.Notes {
		fmt.Fprintln(out, "Note:", oneLine(note))
	}
	for _, t := range s.tables() {
		fmt.Fprintf(out, "\n%s\n", strings.TrimSpace(t.Title+"\n"+t.Note))
		for _, row := range t.aligned(oneLine) {
			fmt.Fprintln(out, "  "+strings.Join(row, "  "))
		}
	}
	fmt.Fprintf(out, "\n%s\n", oneLine(s.nobody()))
	return out.Flush()
}

// WriteMarkdown writes the summary, with its checklist, as GitHub-flavoured Markdown.
func (s *Summary) WriteMarkdown(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "# %s\n\n%s.\n", markdown(s.title()), s.extent())
	for _, note := range s.Notes {
		fmt.Fprintf(out, "\n> %s\n", markdown(note))
	}
	for _, t := range s.tables() {
		fmt.Fprintf(out, "\n## %s\n\n", strings.TrimSpace(t.Title+"\n\n"+t.Note))
		for i, row := range t.aligned(markdown) {
			fmt.Fprintf(out, "| %s |\n", strings.Join(row, " | "))
			if i == 0 {
				fmt.Fprintf(out, "|%s%s\n", strings.Repeat("---|", t.Names), strings.Repeat("--:|", len(row)-t.Names))
			}
		}
	}
	fmt.Fprintf(out, "\n## Unsolved tasks\n\n%s.\n\n## Reporting checklist\n\n", markdown(s.nobody()))
	for _, c := range s.Checklist {
		fmt.Fprintf(out, "- [%s] %s\n", map[bool]string{true: "x", false: " "}[c.Complete], c.Item)
		for _, line := range c.Answer {
			fmt.Fprintf(out, "  - %s\n", markdown(line))
		}
	}
	return out.Flush()
}

func (s *Summary) nobody() string {
	if s.Measure == Plausible {
		return "Plausible for nobody: " + orNone(s.Unsolved)
	}
	return "Solved by nobody: " + orNone(s.Unsolved)
}

// aligned returns the header and the rows, each cell escaped and padded to the width of its column.
func (t table) aligned(escape func(string) string) [][]string {
	rows, widths := [][]string{each(t.Header, escape)}, make([]int, len(t.Header))
	for _, row := range t.Rows {
		rows = append(rows, each(row, escape))
	}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	for _, row := range rows {
		for i, cell := range row {
			pad := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			row[i] = pad + cell
			if i < t.Names {
				row[i] = cell + pad
			}
		}
	}
	return rows
}

// oneLine replaces what could break a table or drive a terminal.
func oneLine(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return '?'
		}
		return r
	}, s)
}

// markup matches what Markdown reads within a line. With the opening bracket escaped, the closing one is inert.
var markup = regexp.MustCompile("[\\\\`*_\\[<>|&~$#]")

func markdown(s string) string { return markup.ReplaceAllString(oneLine(s), `\$0`) }
