package syntax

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
const char *ts_tree_cursor_current_field_name(const TSTreeCursor *);
bool ts_tree_cursor_goto_first_child(TSTreeCursor *);
bool ts_tree_cursor_goto_next_sibling(TSTreeCursor *);
bool ts_tree_cursor_goto_parent(TSTreeCursor *);

typedef struct {
	const char *field; // in the grammar's static table
	uint32_t start, end;
	int32_t parent;
	uint16_t symbol;
	bool has_error, missing;
} flat_node;

static uint32_t flatten_tree(TSNode root, flat_node *out, uint32_t room) {
	TSTreeCursor cursor = ts_tree_cursor_new(root);
	uint32_t count = 0;
	int32_t parent = -1;
	do {
		TSNode n = ts_tree_cursor_current_node(&cursor);
		out[count++] = (flat_node){ts_tree_cursor_current_field_name(&cursor), ts_node_start_byte(n),
			ts_node_end_byte(n), parent, ts_node_symbol(n), ts_node_has_error(n), ts_node_is_missing(n)};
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

// flatten copies the nodes in preorder, and gives the index of each one's parent.
// The walk is in C, because go-tree-sitter's seven C calls for each node cost
// twice as much as parsing.
func (g *grammar) flatten(root *sitter.Node) (nodes []Node, parents []int) {
	raw := *(*C.TSNode)(unsafe.Pointer(root))
	flat := make([]C.flat_node, C.ts_node_descendant_count(raw))
	flat = flat[:C.flatten_tree(raw, &flat[0], C.uint32_t(len(flat)))]

	nodes, parents = make([]Node, len(flat)), make([]int, len(flat))
	fields := map[*C.char]string{}
	for i, f := range flat {
		n := &nodes[i]
		n.Start, n.End, n.HasError, n.Missing = int(f.start), int(f.end), bool(f.has_error), bool(f.missing)
		parents[i] = int(f.parent)
		if s := int(f.symbol); s < len(g.kinds) {
			n.Kind, n.Named = g.kinds[s], g.named[s]
		} else {
			n.Kind, n.Named, n.HasError = "ERROR", true, true
		}
		if f.field != nil {
			if n.Field = fields[f.field]; n.Field == "" {
				n.Field = C.GoString(f.field)
				fields[f.field] = n.Field
			}
		}
	}
	return nodes, parents
}
