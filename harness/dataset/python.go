package dataset

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// pythonTables holds a Python file's dictionaries by name. A value is one string or a list of them.
type pythonTables map[string]map[string][]string

// pythonToken matches space or a comment, a string with its prefix, a name, or any one character.
var pythonToken = regexp.MustCompile(`(?s)(?:\s|\\\n|#[^\n]*)+|` +
	`([rR]?)("""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*')|(\w+|.)`)

type token struct {
	text     string
	isString bool
	offset   int
}

// A pythonReader reads assignments of strings, lists and dictionaries. It runs
// nothing and refuses any other statement, which could change their meaning.
type pythonReader struct {
	tokens    []token // ends with an empty one
	constants map[string][]string
}

func readPython(text string) (pythonTables, error) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	p := pythonReader{constants: map[string][]string{}}
	for _, m := range pythonToken.FindAllStringSubmatchIndex(text, -1) {
		if m[4] >= 0 {
			p.tokens = append(p.tokens, token{unquotePython(text[m[4]:m[5]], m[3] > m[2]), true, m[0]})
		} else if m[6] >= 0 {
			p.tokens = append(p.tokens, token{text[m[6]:m[7]], false, m[0]})
		}
	}
	p.tokens = append(p.tokens, token{offset: len(text)})

	tables := pythonTables{}
	for len(p.tokens) > 1 {
		name := p.tokens[0]
		p.tokens = p.tokens[1:]
		if name.isString {
			continue // a docstring
		}
		ok := p.take("=")
		if ok && p.take("{") {
			tables[name.text], ok = p.table()
		} else if ok {
			p.constants[name.text], ok = p.value()
		}
		if !ok {
			line := 1 + strings.Count(text[:p.tokens[0].offset], "\n")
			return nil, fmt.Errorf("line %d: only plain strings, lists and dictionaries can be read", line)
		}
	}
	return tables, nil
}

func (p *pythonReader) take(symbol string) bool {
	found := !p.tokens[0].isString && p.tokens[0].text == symbol
	if found {
		p.tokens = p.tokens[1:]
	}
	return found
}

// items reads a comma-separated list up to end.
func (p *pythonReader) items(end string, item func() bool) bool {
	for !p.take(end) {
		if !item() {
			return false
		}
		if !p.take(",") {
			return p.take(end)
		}
	}
	return true
}

func (p *pythonReader) table() (map[string][]string, bool) {
	table := map[string][]string{}
	return table, p.items("}", func() bool {
		key, ok := p.text()
		if ok = ok && p.take(":"); ok {
			table[key], ok = p.value()
		}
		return ok
	})
}

func (p *pythonReader) value() (list []string, ok bool) {
	if constant, ok := p.constants[p.tokens[0].text]; ok && p.take(p.tokens[0].text) {
		return constant, true
	}
	add := func() bool {
		text, ok := p.text()
		list = append(list, text)
		return ok
	}
	if p.take("[") {
		ok = p.items("]", add)
	} else {
		ok = add()
	}
	return list, ok
}

// text reads adjacent strings as one.
func (p *pythonReader) text() (string, bool) {
	inParentheses := p.take("(")
	var joined strings.Builder
	ok := p.tokens[0].isString
	for ; p.tokens[0].isString; p.tokens = p.tokens[1:] {
		joined.WriteString(p.tokens[0].text)
	}
	return joined.String(), ok && (!inParentheses || p.take(")"))
}

var pythonEscape = regexp.MustCompile(`(?s)\\(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|[0-7]{1,3}|.)`)

func unquotePython(literal string, raw bool) string {
	quotes := 1
	if len(literal) >= 6 && literal[1] == literal[0] {
		quotes = 3
	}
	body := literal[quotes : len(literal)-quotes]
	if raw {
		return body
	}
	return pythonEscape.ReplaceAllStringFunc(body, func(escape string) string {
		switch c := escape[1]; {
		case c == '\n':
			return ""
		case c == '\'' || c == '"':
			return escape[1:]
		case '0' <= c && c <= '7':
			escape = fmt.Sprintf(`\%03s`, escape[1:])
		}
		if r, _, _, err := strconv.UnquoteChar(escape, 0); err == nil {
			return string(r)
		}
		return escape // Python keeps the backslash of an escape that it does not know
	})
}
