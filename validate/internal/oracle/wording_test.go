package oracle

import (
	"testing"

	"github.com/patchbench/patchbench/internal/patch"
)

func TestRewordChangesOnlyNewMessages(t *testing.T) {
	const old = "fail(\"no room\");\n"
	for _, c := range []struct{ path, now, want string }{
		{"a.c", old + `fail(L"bad size %-3lu\n\x1b", f(n));`, old + `fail(L"zzz zzzz %-3lu\n\x1b", f(n));`},
		{"a.c", old + `fail(f(n), "no room");`, old + `fail(f(n), "zz zzzz");`},
		{"a.go", old + "return errors.New(`too deep`)", old + "return errors.New(`zzz zzzz`)"},
		{"a.rs", old + `Err(format!("too deep at {depth}"))`, old + `Err(format!("zzz zzzz zz {depth}"))`},
		{"a.c", `if (n) fail("no room");`, ""},
		{"a.c", old + `put("word"); if (!strncmp(f(s), "end here", 8)) n = 0;`, ""},
		{"a.go", old + `if s == "end here" || strings.HasPrefix(s, "end there") {}`, ""},
		{"a.txt", old + `"plain text"`, ""},
	} {
		fix := []patch.Change{{Path: c.path, Old: &patch.Blob{Data: []byte(old)}, New: &patch.Blob{Data: []byte(c.now)}}}
		reworded, err := reword(fix)
		var got string
		if reworded != nil {
			got = string(reworded[0].New.Data)
		}
		if err != nil || got != c.want || string(fix[0].New.Data) != c.now {
			t.Errorf("%s gave %q, %v", c.now, got, err)
		}
	}
}
