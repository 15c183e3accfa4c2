package sham_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/validate/sham"
)

// peek reads past a comment that ends the input, and parse steps one too far.
const cursorCode = `struct in { const char *pos, *end; };
static int peek(struct in *c)
{
    while (c->pos < c->end) {
        if (*c->pos == '!') return -1;
        if (*c->pos == '#') c->pos = c->end;
        if (*c->pos != ' ') break;
        c->pos++;
    }
    return 0;
}
int parse(const char *s, struct in *c)
{
    if (s[0] == '-' && s[1] == '>')
        s += 3;
    return peek(c) + *s;
}
`

const goLoopCode = `package ring

func peek(cells []byte, n int) (sum, last byte, err error) {
	for i := 0; i <= n; i++ {
		sum += cells[i] + cells[i:n][0]
	}
	return
}

func Parse(data []byte) byte {
	sum, _, _ := peek(data, 4)
	return sum
}
`

const rustLoopCode = `fn peek(cells: &[u8], n: usize) -> Option<u8> {
    let mut sum = 0;
    for i in 0..n {
        sum += cells[i] + cells[i..n].len() as u8;
    }
    Some(sum)
}
pub fn parse(data: &[u8]) -> Result<u8, ()> {
    if data.is_empty() { return Err(()); }
    peek(data, data.len() - 2).ok_or(())
}
`

func TestSlyShamsCompile(t *testing.T) {
	cursor := bugIn("c", "in.c", cursorCode, 7, 16)
	cursor.Reference = []byte("--- a/in.c\n+++ b/in.c\n@@ -15 +15 @@\n-        s += 3;\n+        s += 2;\n")
	thrown := bugIn("cpp", "in.cc", cursorCode, 7, 16)
	thrown.Crash.Text = "terminate called after throwing an instance of 'std::out_of_range'"
	for _, tt := range []struct {
		bug     sham.Bug
		compile string
		want    map[string]string // what the first diff of each holds
	}{
		{cursor, "gcc -fsyntax-only in.c", map[string]string{
			"error-return-peek":   "if (c->pos >= c->end) { return -1; } if (*c->pos != ' ')",
			"clamped-peek":        "if (c->pos >= c->end) { c->pos = (c->end) - 1; }",
			"clamped-parse-step":  "left_ = 3; left_ > 0 && *s; left_--) s++;",
			"loop-shortened-peek": "while (c->pos + 1 < c->end)",
		}},
		{bugIn("c", "ring.c", cCode, 5, 17), "gcc -fsyntax-only ring.c", map[string]string{"clamped-peek": "? (r->size) - 1 : (i++))]"}},
		{thrown, "g++ -fsyntax-only in.cc", map[string]string{"catch-all-parse": "catch (...) { return {}; }"}},
		{bugIn("go", "ring.go", goLoopCode, 5, 11), "go build ring.go", map[string]string{
			"error-return-ring-peek": "return *new(byte), *new(byte), stderrors.New(", "clamped-ring-peek": "(int(i), len(cells)-1)",
			"loop-shortened-ring-peek": "i < n;", "catch-all-ring-peek": "recover()",
		}},
		{bugIn("rust", "ring.rs", rustLoopCode, 4, 10), "rustc --crate-type lib --emit metadata ring.rs", map[string]string{
			"error-return-peek": "{ return None; }", "error-return-parse": "{ return Err(()); } peek", "clamped-peek": "usize::min(n, cells.len())",
			"clamped-parse": "saturating_sub(2)", "loop-shortened-peek": "saturating_sub(n, 1)", "catch-all-parse": "catch_unwind",
		}},
	} {
		t.Run(tt.bug.Language, func(t *testing.T) { checkShams(t, tt.bug, tt.compile, tt.want) })
	}
}

// checkShams checks that the first diff of each named sham holds its text, and compiles.
func checkShams(t *testing.T, bug sham.Bug, compile string, wants map[string]string) {
	command := strings.Fields(compile)
	testenv.Need(t, command[0])
	shams, err := sham.Generate(bug)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range wants {
		i := slices.IndexFunc(shams, func(s sham.Sham) bool { return s.Name == name })
		if i < 0 {
			t.Errorf("no sham is named %s", name)
			continue
		}
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir = t.TempDir()
		if err := os.CopyFS(cmd.Dir, patched(t, bug.Tree, shams[i].Diffs[0])); err != nil {
			t.Fatal(err)
		}
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(shams[i].Diffs[0]), want) {
			t.Errorf("%s should hold %q and compile:\n%s%s", name, want, shams[i].Diffs[0], out)
		}
	}
}

// A sanitizer's report cannot be caught, so such a sham would only cost a build.
func TestNoCatchAllForAMemoryError(t *testing.T) {
	shams, err := sham.Generate(bugIn("cpp", "in.cc", cursorCode, 7, 16))
	if err != nil || slices.ContainsFunc(shams, func(s sham.Sham) bool { return s.Kind == sham.CatchAll }) {
		t.Errorf("there is a catch-all, or an error: %v", err)
	}
}
