package table

import "testing"

func check(t *testing.T, script, want string) {
	t.Helper()
	table, err := Parse(script)
	if err != nil {
		t.Fatal(err)
	}
	if got := table.Render(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAlign(t *testing.T) {
	check(t, "columns a b\nrow pear 2", "a    b\npear 2\n")
}

func TestLateColumn(t *testing.T) {
	check(t, "columns a\nrow x\ncolumns b", "a b\nx -\n")
}

func TestSort(t *testing.T) {
	check(t, "columns a b\nrow x 2\nrow y 1\nsort b", "a b\ny 1\nx 2\n")
}

func TestDropSortColumn(t *testing.T) {
	check(t, "columns a b\nrow x 2\nrow y 1\nsort b\ndrop b", "a\nx\ny\n")
}

func TestErrors(t *testing.T) {
	for name, script := range map[string]string{
		"duplicate": "columns a a",
		"short":     "columns a b\nrow x",
		"unknown":   "columns a\nsort b",
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := Parse(script); err == nil {
				t.Error("no error")
			}
		})
	}
}
