package table

import (
	"fmt"
	"strings"
)

// Parse runs lines of "columns NAME...", "row CELL...", "sort NAME" and
// "drop NAME". With an error, it returns the table as far as it got.
func Parse(script string) (*Table, error) {
	t := new(Table)
	for n, line := range strings.Split(script, "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		if err := t.run(words[0], words[1:]); err != nil {
			return t, fmt.Errorf("line %d: %w", n+1, err)
		}
	}
	return t, nil
}

func (t *Table) run(command string, args []string) error {
	switch {
	case command == "columns":
		for _, name := range args {
			if err := t.AddColumn(name); err != nil {
				return err
			}
		}
		return nil
	case command == "row":
		return t.AddRow(args...)
	case command == "sort" && len(args) == 1:
		return t.SortBy(args[0])
	case command == "drop" && len(args) == 1:
		return t.Drop(args[0])
	}
	return fmt.Errorf("bad command %q", command)
}
