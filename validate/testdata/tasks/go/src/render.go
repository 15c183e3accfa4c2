package table

import "strings"

// Render returns the header and the rows, in aligned columns.
func (t *Table) Render() string {
	lines := append([][]string{t.columns}, t.ordered()...)
	widths := make([]int, len(t.columns))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], len(cell))
		}
	}
	var out strings.Builder
	for _, line := range lines {
		for i, cell := range line {
			out.WriteString(cell)
			if i < len(line)-1 {
				out.WriteString(strings.Repeat(" ", widths[i]-len(cell)+1))
			}
		}
		out.WriteByte('\n')
	}
	return out.String()
}

func (t *Table) ordered() [][]string {
	rows := append([][]string(nil), t.rows...)
	for i := 1; i < len(rows); i++ {
		for j := i; j > 0 && t.before(rows[j], rows[j-1]); j-- {
			rows[j], rows[j-1] = rows[j-1], rows[j]
		}
	}
	return rows
}

func (t *Table) before(a, b []string) bool {
	if t.sortBy == 0 {
		return false
	}
	return a[t.sortBy-1] < b[t.sortBy-1]
}
