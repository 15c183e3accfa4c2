package source

/*
#include <stdbool.h>
#include <stdint.h>

// The part of tree-sitter's api.h that is used; go-tree-sitter links the library in.
typedef struct { uint32_t context[4]; const void *id, *tree; } TSNode;
typedef struct { const void *tree, *id; uint32_t context[3]; } TSTreeCursor;
uint32_t ts_node_descendant_count(TSNode);
uint32_t ts_node_start_byte(TSNode);
uint32_t ts_node_end_byte(TSNode);
uint16_t ts_node_symbol(TSNode);
bool ts_node_has_error(TSNode);
bool ts_node_is_missing(TSNode);
TSTreeCursor ts_tree_cursor_new(TSNode);
void ts_tree_cursor_delete(TSTreeCursor *);
TSNode ts_tree_cursor_current_node(const TSTreeCursor *);
uint16_t ts_tree_cursor_current_field_id(const TSTreeCursor *);
bool ts_tree_cursor_goto_first_child(TSTreeCursor *);
bool ts_tree_cursor_goto_next_sibling(TSTreeCursor *);
bool ts_tree_cursor_goto_parent(TSTreeCursor *);

typedef struct {
	uint32_t start, end;
	int32_t parent;
	uint32_t children, descendants;
	uint16_t symbol, field;
	bool has_error, missing;
} flat_node;

static uint32_t flatten_tree(TSNode root, flat_node *out, uint32_t room) {
	TSTreeCursor cursor = ts_tree_cursor_new(root);
	uint32_t count = 0;
	int32_t parent = -1;
	do {
		TSNode n = ts_tree_cursor_current_node(&cursor);
		out[count++] = (flat_node){ts_node_start_byte(n), ts_node_end_byte(n), parent, 0, 0, ts_node_symbol(n),
			ts_tree_cursor_current_field_id(&cursor), ts_node_has_error(n), ts_node_is_missing(n)};
		if (ts_tree_cursor_goto_first_child(&cursor)) {
			parent = count - 1;
			continue;
		}
		while (parent >= 0 && !ts_tree_cursor_goto_next_sibling(&cursor)) {
			ts_tree_cursor_goto_parent(&cursor);
			parent = out[parent].parent;
		}
	} while (parent >= 0 && count < room);
	ts_tree_cursor_delete(&cursor);
	for (uint32_t i = count - 1; i > 0; i--) {
		out[out[i].parent].children++;
		out[out[i].parent].descendants += out[i].descendants + 1;
	}
	return count;
}
*/
import "C"

import (
	"unsafe"

	sitter "github.com/smacker/go-tree-sitter"
)

// A sitter.Node is a TSNode and then a pointer. This stops compiling if its size changes.
var _ [unsafe.Sizeof(sitter.Node{})]byte = [unsafe.Sizeof(C.TSNode{}) + unsafe.Sizeof(uintptr(0))]byte{}

// flatten copies the nodes for t, in preorder, and returns the root.
// The walk is in C, because go-tree-sitter's seven C calls for each node cost
// twice as much as parsing.
func (g *grammar) flatten(root *sitter.Node, t *Tree) *Node {
	raw := *(*C.TSNode)(unsafe.Pointer(root))
	flat := make([]C.flat_node, C.ts_node_descendant_count(raw))
	flat = flat[:C.flatten_tree(raw, &flat[0], C.uint32_t(len(flat)))]

	nodes, pointers := make([]Node, len(flat)), make([]*Node, len(flat)-1)
	for i := range flat {
		f, n := &flat[i], &nodes[i]
		n.Start, n.End, n.HasError, n.Missing = int(f.start), int(f.end), bool(f.has_error), bool(f.missing)
		if s := int(f.symbol); s < len(g.kinds) {
			n.Kind, n.Named = g.kinds[s], g.named[s]
		} else {
			n.Kind, n.Named, n.HasError = "ERROR", true, true
		}
		n.Field, n.tree, n.subtree = g.fields[f.field], t, nodes[i:i+int(f.descendants)+1]
		n.Children, pointers = pointers[:0:f.children], pointers[f.children:]
		if i > 0 {
			n.Parent = &nodes[f.parent]
			n.Parent.Children = append(n.Parent.Children, n)
		}
	}
	return &nodes[0]
}
