package source

import (
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/lang"
)

func TestTablesShrinkAndTheRestStays(t *testing.T) {
	for _, row := range []string{"1,", "{1,{'a'}},\n", "x=x+1;", `"s",`, "/**/", "f(a[0]);"} {
		src := "void before() {" + strings.Repeat(row, smallFile/len(row)+1) + "} after(0);"
		code, _, comments := Skim(lang.C, []byte(src))
		if n := len(code) + len(comments); n > 2*keptHead {
			t.Errorf("%q: %d tokens", row, n)
		}
		end := code.After(4) // the function's body
		if !code.Reads(end, "after", "(", "0", ")") {
			t.Fatalf("%q: the body is followed by %s", row, code[end:])
		}
		if at := code[end]; at.Start != strings.Index(src, "after") || at.Line != strings.Count(src, "\n")+1 {
			t.Errorf("%q: the last call moved to %+v", row, at)
		}
	}
}

func TestANameInATableIsKeptWithItsNeighbours(t *testing.T) {
	rows := strings.Repeat("1,", smallFile/2)
	code, _, _ := Skim(lang.C, []byte("{"+rows+"*exit(0),"+rows+"}"))
	if !strings.Contains(code.String(), "* exit ( 0 )") {
		t.Error("the call is lost")
	}
}
