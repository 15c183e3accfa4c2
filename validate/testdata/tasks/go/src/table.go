// Package table builds small text tables from a script.
package table

import (
	"errors"
	"fmt"
)

// A Table is rows of cells under named columns.
type Table struct {
	columns []string
	rows    [][]string
	sortBy  int // counted from 1; 0 keeps the order of insertion
}

func (t *Table) find(name string) (int, error) {
	for i, column := range t.columns {
		if column == name {
			return i, nil
		}
	}
	return 0, fmt.Errorf("no column %q", name)
}

// AddColumn adds a column on the right, with "-" in every row.
func (t *Table) AddColumn(name string) error {
	if _, err := t.find(name); err == nil {
		return fmt.Errorf("column %q exists", name)
	}
	t.columns = append(t.columns, name)
	for i := range t.rows {
		t.rows[i] = append(t.rows[i], "-")
	}
	return nil
}

// AddRow adds a row, which needs a cell for each column.
func (t *Table) AddRow(cells ...string) error {
	if len(t.columns) == 0 {
		return errors.New("no columns yet")
	}
	if len(cells) != len(t.columns) {
		return fmt.Errorf("got %d cells, want %d", len(cells), len(t.columns))
	}
	t.rows = append(t.rows, append([]string(nil), cells...))
	return nil
}

// SortBy chooses the column that orders the rows.
func (t *Table) SortBy(name string) error {
	i, err := t.find(name)
	if err != nil {
		return err
	}
	t.sortBy = i + 1
	return nil
}

// Drop removes a column and its cells.
func (t *Table) Drop(name string) error {
	i, err := t.find(name)
	if err != nil {
		return err
	}
	t.columns = without(t.columns, i)
	for r, row := range t.rows {
		t.rows[r] = without(row, i)
	}
	if t.sortBy == i+1 {
		t.sortBy = 0
	}
	return nil
}

func without(cells []string, i int) []string {
	return append(cells[:i], cells[i+1:]...)
}
