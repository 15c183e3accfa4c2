// Package debugtext reads values in the form that Rust's Debug gives them, and lays them out so
// that addresses, the order of a map and the layout of a struct make no difference.
package debugtext

import (
	"regexp"
	"strings"
)

// A term is a piece of Debug text: a word or literal, or a group in brackets with the name before it.
type term struct {
	text   string // the word, or the group's name
	opener byte   // zero for a word
	items  []item
}

// An item is what stands between two commas of a group, such as "key: value".
type item struct {
	key, terms []term
	source     string
}

// maxTermDepth is more than a recorder writes of a well-formed value. Deeper brackets are words.
const maxTermDepth = 20000

var (
	closers     = map[byte]byte{'(': ')', '[': ']', '{': '}'}
	charLiteral = regexp.MustCompile(`^'(?:[^'\\]|\\u\{\w+\}|\\.)'`)
)

// parse reads any text, since a library may write its Debug by hand.
func parse(text string) []item {
	p := parser{text: text}
	return p.items(0, 0)
}

type parser struct {
	text string
	at   int
}

// items reads up to and over closer.
func (p *parser) items(closer byte, depth int) []item {
	var items []item
	var current item
	start := p.at
	endItem := func() {
		if current.key != nil || current.terms != nil {
			current.source = strings.TrimSpace(p.text[start:p.at])
			items = append(items, current)
		}
		current, start = item{}, p.at+1
	}
	for p.at < len(p.text) && (closer == 0 || p.text[p.at] != closer) {
		switch c := p.text[p.at]; {
		case c == ',':
			endItem()
			p.at++
		case c == ' ':
			p.at++
		case current.key == nil && current.terms != nil && strings.HasPrefix(p.text[p.at:], ": "):
			current.key, current.terms = current.terms, nil
			p.at++
		default:
			current.terms = append(current.terms, p.term(depth))
		}
	}
	endItem()
	p.at = min(p.at+1, len(p.text))
	return items
}

func (p *parser) term(depth int) term {
	start := p.at
	if n := literalSize(p.text[start:]); n > 0 {
		p.at += n
		return term{text: p.text[start:p.at]}
	}
	for p.at < len(p.text) && strings.IndexByte(" ,:()[]{}\"", p.text[p.at]) < 0 {
		p.at++
	}
	t := term{text: p.text[start:p.at]}
	if t.text != "" && strings.HasPrefix(p.text[p.at:], " {") {
		p.at++
	}
	if p.at < len(p.text) && strings.IndexByte("([{", p.text[p.at]) >= 0 && depth < maxTermDepth {
		t.opener = p.text[p.at]
		p.at++
		t.items = p.items(closers[t.opener], depth+1)
	} else if p.at == start {
		p.at++
		t.text = p.text[start:p.at]
	}
	return t
}

// literalSize measures the string or character that text starts with, if any.
func literalSize(text string) int {
	switch text[0] {
	case '\'':
		return len(charLiteral.FindString(text))
	case '"':
		for i := 1; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case '"':
				return i + 1
			}
		}
		return len(text)
	}
	return 0
}
