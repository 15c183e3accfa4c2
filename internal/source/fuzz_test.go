package source

import (
	"bytes"
	goscanner "go/scanner"
	"go/token"
	"slices"
	"testing"

	"github.com/patchbench/patchbench/internal/lang"
)

func FuzzScan(f *testing.F) {
	for _, tt := range cases {
		f.Add([]byte(tt.src))
	}
	f.Add([]byte("x := `a` + \"\\\"/*\" /* ' */ + '\\'' // \"\r\n.5e+1"))
	f.Fuzz(func(t *testing.T, src []byte) {
		for _, l := range []lang.Language{lang.C, lang.CPP, lang.Go, lang.Rust} {
			checkCoverage(t, l, src)
			checkShortcuts(t, l, src)
		}
		checkGoLiterals(t, src)
		// A splice changes nothing, but in an escape, a raw string, a CRLF or a byte order mark.
		if at := len(src) / 2; !bytes.ContainsAny(src, "\\R\r\ufeff") {
			spliced := slices.Concat(src[:at], []byte("\\\n"), src[at:])
			if got, want := spell(lang.CPP, spliced), spell(lang.CPP, src); got != want {
				t.Fatalf("with a splice at %d: got %q, want %q", at, got, want)
			}
		}
	})
}

// checkCoverage checks that every byte but white space is in one token, which knows its line.
func checkCoverage(t *testing.T, l lang.Language, src []byte) {
	start, end, line := 0, len(src)-len(bytes.TrimPrefix(src, []byte("\ufeff"))), 1
	for _, token := range append(lexemes(l, src), Lexeme{Start: len(src), End: -1}) {
		if token.Start < end || len(bytes.Trim(src[end:token.Start], " \t\r\n\v\f\\")) > 0 {
			t.Fatalf("%s: bytes lost or repeated before %+v", l, token)
		}
		line += bytes.Count(src[start:token.Start], []byte("\n"))
		if start, end = token.Start, token.End; end >= 0 && (token.Text(src) == "" || token.Line != line) {
			t.Fatalf("%s: bad token %+v", l, token)
		}
	}
}

// checkGoLiterals compares the comments, strings and characters with go/scanner's, if it finds no error.
func checkGoLiterals(t *testing.T, src []byte) {
	var got, want []int
	var s goscanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(src))
	s.Init(file, src, nil, goscanner.ScanComments)
	for pos, tok, _ := s.Scan(); tok != token.EOF; pos, tok, _ = s.Scan() {
		if tok == token.COMMENT || tok == token.STRING || tok == token.CHAR {
			want = append(want, file.Offset(pos))
		}
	}
	for tok := range Scan(lang.Go, src) {
		if tok.Kind == Comment || tok.Kind == String || tok.Kind == Char {
			got = append(got, tok.Start)
		}
	}
	if s.ErrorCount == 0 && !slices.Equal(got, want) {
		t.Fatalf("comments and literals start at %v, and for go/scanner at %v", got, want)
	}
}
