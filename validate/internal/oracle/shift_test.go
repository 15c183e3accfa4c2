package oracle

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func TestFilesThatMayKnowTheirLines(t *testing.T) {
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"log.h":      "#define WHERE __LINE__\n#define fail(x) report(x, WHERE)\n#define CHECK(x) (x)\n#define die() FATAL_ERROR()",
		"direct.c":   "int line = __LINE__;",
		"through.c":  "void f(void) { fail(1); }",
		"inline.h":   "static void g(void) { die(); }",
		"foreign.c":  "void f(void) { ERR_raise(1, 2); }",
		"overlaid.c": "void f(void) { traced(); }",
		"plain.c":    `/* __LINE__ */ int f(void) { assert(CHECK(1)); puts("__LINE__"); return PARSE_ERROR; }`,
	} {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	overlay := fstest.MapFS{"config.h": {Data: []byte("#define traced() trace(__LINE__)")}}
	got, err := awareOfLines("c", files, overlay)
	slices.Sort(got)
	if diff := cmp.Diff([]string{"direct.c", "foreign.c", "inline.h", "overlaid.c", "through.c"}, got); diff != "" || err != nil {
		t.Error(err, diff)
	}

	files["caller.h"] = &fstest.MapFile{Data: []byte("void note(int line = __builtin_LINE());")}
	if got, err := awareOfLines("cpp", files, nil); len(got) != len(files) || err != nil {
		t.Errorf("where a function asks for its caller's line: %v, %v", got, err)
	}
}
