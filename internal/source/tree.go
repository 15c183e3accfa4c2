//go:build cgo

package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	sitter "github.com/smacker/go-tree-sitter"
	"github.com/smacker/go-tree-sitter/c"
	"github.com/smacker/go-tree-sitter/cpp"
	"github.com/smacker/go-tree-sitter/golang"
	"github.com/smacker/go-tree-sitter/rust"

	"github.com/patchbench/patchbench/internal/lang"
)

// MaxSize is the size of the largest source that is parsed.
const MaxSize = 16 << 20

// timeLimit stops error recovery that has gone quadratic. It is wall time, so it
// is far above the few seconds that ordinary code of MaxSize takes.
const timeLimit = time.Minute

// ErrLimit is wrapped by the error for source too large or too slow to parse.
var ErrLimit = errors.New("over the parser's limit")

// A Tree is a parsed file or fragment. It holds no C memory, needs no Close and is
// safe for concurrent reading.
type Tree struct {
	Language lang.Language
	Source   []byte // as given to Parse; must not be modified
	Root     *Node

	lines func() Lines // found on first use
}

// A grammar holds the names of a language's kinds of node.
type grammar struct {
	language *sitter.Language
	kinds    []string // by symbol
	named    []bool
	fields   []string  // by id; 0 is none
	idle     sync.Pool // of parsers, each closed by its finalizer
}

var grammars = map[lang.Language]func() *grammar{
	lang.C:    loadOnce(c.GetLanguage),
	lang.CPP:  loadOnce(cpp.GetLanguage),
	lang.Go:   loadOnce(golang.GetLanguage),
	lang.Rust: loadOnce(rust.GetLanguage),
}

func loadOnce(get func() *sitter.Language) func() *grammar {
	return sync.OnceValue(func() *grammar {
		g := &grammar{language: get()}
		for s := range sitter.Symbol(g.language.SymbolCount()) {
			g.kinds = append(g.kinds, g.language.SymbolName(s))
			g.named = append(g.named, g.language.SymbolType(s) == sitter.SymbolTypeRegular)
		}
		for g.fields = []string{""}; g.language.FieldName(len(g.fields)) != ""; {
			g.fields = append(g.fields, g.language.FieldName(len(g.fields)))
		}
		return g
	})
}

// Parse parses src, which may be any bytes. It fails only for an unknown language
// or with ErrLimit.
func Parse(l lang.Language, src []byte) (*Tree, error) {
	return parse(l, src, timeLimit)
}

func parse(l lang.Language, src []byte, limit time.Duration) (*Tree, error) {
	load, ok := grammars[l]
	if !ok {
		return nil, fmt.Errorf("cannot parse language %q: want c, cpp, go or rust", l)
	}
	if len(src) > MaxSize {
		return nil, fmt.Errorf("source of %d bytes is %w of 16 MiB", len(src), ErrLimit)
	}
	g := load()

	parser, ok := g.idle.Get().(*sitter.Parser)
	if !ok {
		parser = sitter.NewParser()
		parser.SetLanguage(g.language)
	}
	parser.SetOperationLimit(int(limit.Microseconds()))
	parsed, err := parser.ParseCtx(context.Background(), nil, src)
	if err != nil {
		// Reused, it would resume this parse, and return a wrong tree without an error.
		parser.Close()
		return nil, fmt.Errorf("parsing is %w of %v: %w", ErrLimit, limit, err)
	}
	defer g.idle.Put(parser)
	defer parsed.Close()

	t := &Tree{Language: l, Source: src}
	t.lines = sync.OnceValue(func() Lines { return NewLines(string(src)) })
	t.Root = g.flatten(parsed.RootNode(), t)
	return t, nil
}

// Line returns the line, from 1, that holds the byte at offset.
func (t *Tree) Line(offset int) int { return t.lines().At(offset) }

// Covering returns the smallest node that holds the bytes [start, end), or the
// root if none does. The node may be an anonymous token.
func (t *Tree) Covering(start, end int) *Node {
	for n := t.Root; ; {
		i, _ := slices.BinarySearchFunc(n.Children, start+1, func(c *Node, at int) int { return c.End - at })
		if i == len(n.Children) || n.Children[i].Start > start || n.Children[i].End < end {
			return n
		}
		n = n.Children[i]
	}
}
