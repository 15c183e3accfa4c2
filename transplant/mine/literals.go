package mine

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/rust"
	"github.com/patchbench/patchbench/internal/source"
)

// literals returns the strings and the arrays of bytes that reach an added line of test code.
// In Rust's source, which holds its own tests, only those count.
func literals(l lang.Language, src []byte, added lineSet, isSource bool) (found [][]byte) {
	code, _, _ := source.Lex(l, src)
	lines := source.NewLines(string(src))
	tests := [][2]int{{0, len(src)}}
	if isSource {
		tests = rust.Parse(src).TestSpans()
	}
	for i := 0; i < len(code); i++ {
		data, n := joinedStrings(code[i:])
		if n == 0 {
			data, n = byteArray(code[i:])
		}
		if n == 0 {
			continue
		}
		first, last := code[i], code[i+n-1]
		inTest := slices.ContainsFunc(tests, func(span [2]int) bool { return span[0] <= first.Start && first.Start < span[1] })
		if inTest && added.meets(first.Line, lines.At(last.End-1)) {
			found = append(found, data)
		}
		i += n - 1
	}
	return found
}

// joinedStrings reads the strings at the start of code that stand side by side or are added, and counts their tokens.
func joinedStrings(code source.Tokens) (data []byte, n int) {
	for n < len(code) && code[n].Kind == source.String {
		data = append(data, stringValue(code[n].Text)...)
		if n++; n+1 < len(code) && code[n].Is("+") && code[n+1].Kind == source.String {
			n++
		}
	}
	return data, n
}

// byteArray reads a list of bytes in brackets at the start of code, and counts its tokens.
func byteArray(code source.Tokens) (data []byte, n int) {
	if !code[0].Is("{", "[") || code[0].Pair < 4 {
		return nil, 0
	}
	for i, t := range code[1:code[0].Pair] {
		number, err := strconv.ParseUint(strings.TrimRight(strings.TrimSuffix(t.Text, "u8"), "uU_"), 0, 8)
		switch {
		case i%2 == 1 && t.Is(","):
		case i%2 == 0 && t.Kind == source.Char:
			data = append(data, stringValue(t.Text)...)
		case i%2 == 0 && err == nil:
			data = append(data, byte(number))
		default:
			return nil, 0
		}
	}
	return data, code[0].Pair + 1
}

// stringValue returns the bytes of a string or character literal of any of the languages.
func stringValue(literal string) []byte {
	open := strings.IndexAny(literal, "\"'`")
	end := strings.LastIndexByte(literal, literal[max(open, 0)])
	if open < 0 || end <= open {
		return nil
	}
	prefix, text := literal[:open], literal[open+1:end]
	switch {
	case literal[open] == '`':
		return []byte(strings.ReplaceAll(text, "\r", ""))
	case strings.Contains(prefix, "r"):
		return []byte(text)
	case strings.HasSuffix(prefix, "R"):
		delimiter, text, _ := strings.Cut(text, "(")
		return []byte(strings.TrimSuffix(text, ")"+delimiter))
	}
	return unescape(text)
}

var escape = regexp.MustCompile(`(?s)\\(x[[:xdigit:]]{1,2}|[0-7]{1,3}|` +
	`u\{[[:xdigit:]]+\}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|\r?\n\s*|.)`)

// unescape reads the escapes of C, Go, Rust and Python, which strconv does not all know.
func unescape(text string) []byte {
	return escape.ReplaceAllFunc([]byte(text), func(match []byte) []byte {
		kind, digits := match[1], strings.Trim(string(match[2:]), "{}")
		hex, err := strconv.ParseUint(digits, 16, 32)
		switch control := strings.IndexByte("abfnrtve", kind); {
		case '0' <= kind && kind <= '7':
			octal, _ := strconv.ParseUint(string(match[1:]), 8, 16) // the pattern allows no other digit
			return []byte{byte(octal)}
		case kind == 'x' && err == nil:
			return []byte{byte(hex)}
		case (kind == 'u' || kind == 'U') && err == nil:
			return []byte(string(rune(hex)))
		case kind == '\r', kind == '\n':
			return nil
		case control >= 0:
			return []byte{"\a\b\f\n\r\t\v\x1b"[control]}
		}
		return match[1:]
	})
}
