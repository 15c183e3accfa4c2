package source

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/internal/lang"
)

func TestShortcutsAgreeWithToken(t *testing.T) {
	pieces := append(strings.Split(`()[]{};,=&|<>.+-:#%*^/!?~@\"'`, ""),
		" ", "\n", "\r", "\\\n", "x", "if", "L", "R", "r", "b", "1", "é", "\x00", "include")
	rapid.Check(t, func(t *rapid.T) {
		l := rapid.SampledFrom([]lang.Language{lang.C, lang.CPP, lang.Go, lang.Rust}).Draw(t, "language")
		src := []byte(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 50, 400).Draw(t, "pieces"), ""))
		checkShortcuts(t, l, src)
	})
}

// checkShortcuts reads each token again, a byte at a time.
func checkShortcuts(t interface{ Fatalf(string, ...any) }, l lang.Language, src []byte) {
	s := scanner{lang: l, c: l.IsC(), src: src, keywords: keywordsOf(l), line: 1, lineStart: true}
	var got [1]Lexeme
	for slow := s; s.fill(got[:]) == 1; slow = s {
		if s.inDirective || got[0].Kind == Comment {
			continue // fill has no shortcut for these
		}
		slow.pos, slow.line = got[0].Start, got[0].Line
		slow.lineStart, slow.inDirective, slow.afterHash, slow.wantHeader = false, false, false, false
		if want := slow.token(); got[0] != want || s.logical(s.pos) != slow.pos || s.afterDot != slow.afterDot {
			t.Fatalf("%s %q: got %+v, want %+v", l, src, got[0], want)
		}
	}
}
