package mine_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/transplant/mine"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestInputs(t *testing.T) {
	const fence = "````````````"
	example := func(input string) string { return fence + " example\n" + input + ".\n<p>\n" + fence + "\n" }
	for _, tt := range []struct {
		name, before, after string
		want, not           []string
	}{
		{"tests/t.c", "f(\"old\");\n", "f(\"old\");\nf(\"a\\x01\\0\"\n  \"b\\n\");\nchar v[] = {0x81, 'c', 2u,};\n", []string{"a\x01\x00b\n", "\x81c\x02"}, []string{"old"}},
		{"tests/t.cc", "", "auto s = R\"x(a\\n\")x\";\n", []string{`a\n"`}, nil},
		{"a_test.go", "", "var s = \"\\u00e9\" + `\\n\r\n`\nvar b = []byte{1,\n2}\n", []string{"é\\n\n", "\x01\x02", "\x00\x00\x00\x00\x01\x02", "\x01\x02\xff"}, nil},
		{"src/lib.rs", "", "fn f() { g(\"code\") }\n#[test]\nfn t() { f(br#\"\"\\\"#, \"\\u{e9}\", &[1u8, 2]) }\n", []string{`"\`, "é", "\x01\x02"}, []string{"code"}},
		{"a.c", "", "f(\"code\");\n", nil, []string{"code"}},
		{"test/spec.txt", example("old\n"), example("old\n") + example("a→b\n---\n"), []string{"a\tb\n---\n", "a\tb\n---"}, []string{"old\n"}},
		{"tests/cases.txt", "ab 1\r\n", "ab 1\r\ncd 2\r\n", []string{"cd 2", "cd"}, []string{"ab"}},
		{"tests/run.py", "", "check('a\\tb')\n", []string{"a\tb"}, nil},
		{"samples/new.bin", "", "\x00\x01", []string{"\x00\x01"}, nil},
		{"tests/crashes/1", "", "input", nil, []string{"input"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			before, after := fstest.MapFS{}, fstest.MapFS{tt.name: {Data: []byte(tt.after)}}
			if tt.before != "" {
				before[tt.name] = &fstest.MapFile{Data: []byte(tt.before)}
			}
			got := must(mine.Inputs(before, must(transplant.Diff(before, after))))
			for _, text := range slices.Concat(tt.want, tt.not) {
				if slices.ContainsFunc(got, func(in []byte) bool { return string(in) == text }) != slices.Contains(tt.want, text) {
					t.Errorf("wrong about %q in %q", text, got[:min(len(got), 12)])
				}
			}
		})
	}
}

func TestInputsAreBounded(t *testing.T) {
	var text strings.Builder
	for i := range 2000 {
		text.WriteString(strconv.Itoa(i) + "\n")
	}
	before := fstest.MapFS{}
	if got := must(mine.Inputs(before, must(transplant.Diff(before, fstest.MapFS{"tests/a": {Data: []byte(text.String())}})))); len(got) != 400 {
		t.Errorf("%d inputs", len(got))
	}
}
