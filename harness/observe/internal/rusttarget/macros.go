package rusttarget

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/patchbench/patchbench/internal/lang"
	"github.com/patchbench/patchbench/internal/source"
)

// What a macro repeats, as in $(...)*, has no syntax of its own; and its functions are named by its caller.
var leftAlone = regexp.MustCompile(`\$\(|\bfn\s`)

// parseTarget parses a copy of src, with the same offsets, in which the bodies of its own macros are code.
func parseTarget(src []byte) (*source.Tree, error) {
	parsed, err := source.Parse(lang.Rust, src)
	if err != nil {
		return nil, err
	}
	src = slices.Clone(src)
	for n := range parsed.Root.Preorder() {
		if n.Kind == "macro_definition" && !leftAlone.MatchString(n.Text()) {
			copy(src[n.Start:], macroAsBlocks(n))
		}
	}
	return source.Parse(lang.Rust, macrosAsCalls(src))
}

// macroAsBlocks returns a macro's text with each rule's body as a block, _x for $x, and spaces for the rest.
func macroAsBlocks(macro *source.Node) []byte {
	text := []byte(macro.Text())
	for i, c := range text {
		if c != '\n' {
			text[i] = ' '
		}
	}
	for _, rule := range macro.Children {
		if body := rule.Child("right"); rule.Kind == "macro_rule" && body != nil {
			block := text[body.Start-macro.Start : body.End-macro.Start]
			copy(block, bytes.ReplaceAll([]byte(body.Text()), []byte("$"), []byte("_")))
			block[0], block[len(block)-1] = '{', '}'
		}
	}
	return text
}

// written returns a node's text as the target has it.
func (r *rewriter) written(n *source.Node) string { return string(r.src[n.Start:n.End]) }
