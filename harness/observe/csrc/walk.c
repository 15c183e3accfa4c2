// Following an object's fields and pointers, breadth first and within a budget. What a walk cannot
// finish is masked, never cut short: the place of the cut would depend on the layout.

enum {
	MAX_ITEMS = 1 << 15,
	MAX_PRIVATE_ITEMS = 1 << 10,
	MAX_WORK = 32 << 20, // in one run; a byte is 1
	FIELD_WORK = 16,
	MAX_SCANNED = 4096, // the largest block of unknown type that is searched for pointers
};

// An item is count objects that are still to be read.
struct item {
	const char *address;
	const struct type *type;
	struct node *node;
	uint64_t count, position;
	int is_ordered;
};

static struct walk {
	const char *input; // the fuzz target's own arguments
	size_t input_size;
	const char *unset, *garbage; // a variable with no initial value, and what it first held
	size_t unset_size;
	int wants_private, gave_up, gave_up_private;
	uint64_t work;
	size_t item_count, private_count, slot_count;
	uint64_t *slots; // a hash set of the items
	struct item items[MAX_ITEMS];
} *walk;

static void start_walks(void) {
	if ((walk = reserve(sizeof *walk)))
		walk->slots = reserve(4 * MAX_ITEMS * sizeof *walk->slots);
}

static int can_afford(uint64_t work) {
	if (work > MAX_WORK - walk->work)
		return !(walk->gave_up = 1);
	walk->work += work;
	return 1;
}

static int is_in_input(const char *p) { return (size_t)(p - walk->input) < walk->input_size; }

// Reports whether the size bytes at p, 8 at most, are what happened to be on the stack.
static int is_garbage(const char *p, size_t size) {
	size_t at = p - walk->unset;
	return at < walk->unset_size && size <= walk->unset_size - at && load(p, size) &&
	       load(p, size) == load(walk->garbage + at, size);
}

static int holds_address(const char *p, size_t size) {
	for (size_t i = -(uintptr_t)p % 8; i < size; i += 8)
		if (i + 8 <= size || readable(p + i, 8) == 8)
			if (is_heap_or_stack(load(p + i, 8)) && is_mapped(load_pointer(p + i)))
				return 1;
	return 0;
}

// Reports whether bytes hold more than data: garbage, or the addresses that a private pool would.
static int holds_noise(const struct node *n, const char *p, size_t size) {
	for (size_t i = 0; i < size && (size_t)(p - walk->unset) < walk->unset_size; i += 8)
		if (is_garbage(p + i, smaller(8, size - i)))
			return 1;
	return n && n->is_private && holds_address(p, size);
}

// Blanks at the end are left out, since the size may be a capacity.
static void note_bytes(struct node *n, uint64_t position, const char *p, size_t size) {
	size = readable(p, smaller(size, MAX_WORK));
	if (!can_afford(size) || holds_noise(n, p, size)) {
		mask(n);
		return;
	}
	while (size > 0 && is_blank(p[size - 1]))
		size--;
	struct sample s;
	clear_bytes(&s);
	add_bytes(&s, p, size);
	note(n, position, &s);
}

static void note_text(struct node *n, uint64_t position, const char *p, size_t limit) {
	if (is_in_input(p))
		limit = smaller(limit, walk->input + walk->input_size - p);
	note_bytes(n, position, p, text_length(p, smaller(limit, MAX_WORK - walk->work + 1)));
}

// Reports whether the object is new on this path.
static int first_visit(const char *address, const struct node *n) {
	uint64_t key = mix((uintptr_t)address, (uintptr_t)n) | 1;
	size_t i = key >> 8 & (walk->slot_count - 1);
	for (; walk->slots[i]; i = (i + 1) & (walk->slot_count - 1))
		if (walk->slots[i] == key)
			return 0;
	walk->slots[i] = key;
	return 1;
}

static void resize_slots(size_t count) {
	walk->slot_count = count;
	for (size_t i = 0; i < count; i++)
		walk->slots[i] = 0;
	for (size_t i = 0; i < walk->item_count; i++)
		first_visit(walk->items[i].address, walk->items[i].node);
}

static void push(struct node *n, const char *address, const struct type *t, uint64_t count, uint64_t position,
                 int is_ordered) {
	if (!n || walk->item_count == MAX_ITEMS) {
		walk->gave_up = 1;
	} else if (n->is_private && ++walk->private_count > MAX_PRIVATE_ITEMS) {
		walk->gave_up_private = 1;
	} else if (first_visit(address, n) || !n->family) {
		struct item *item = &walk->items[walk->item_count++];
		item->address = address, item->type = t, item->node = n;
		item->count = count, item->position = position, item->is_ordered = is_ordered;
		if (2 * walk->item_count > walk->slot_count)
			resize_slots(2 * walk->slot_count);
	}
}

// Queues objects on the path below from, or on an earlier part of the path if that has their type.
// So the nodes of a list or a tree share one path.
static void push_objects(struct node *from, const char *step, const char *address, const struct type *t, uint64_t count,
                         uint64_t position) {
	int depth = 0;
	for (struct node *up = from; up; up = up->parent, depth++)
		if (t->family && up->family == t->family && up->is_private == from->is_private) {
			push(up, address, t, count, 0, 0);
			return;
		}
	if (depth >= MAX_DEPTH)
		return;
	struct node *n = incidental(child(from, step), step[0] == '-' && !can_tell_garbage()); // any field may be unset
	if (n)
		n->family = t->family;
	// In a handle, the place of anything but a number may be that of a hash table's bucket.
	push(n, address, t, count, position, n && (!n->is_private || (scalar(t) && !is_pointer(scalar(t)))));
}

// Returns the length of the text that is all a block holds, or 0.
static size_t text_in_block(const char *p, size_t size) {
	size_t length = text_length(p, size);
	for (size_t i = 0; i < length; i++)
		if ((uint8_t)p[i] < ' ' && p[i] != '\t' && p[i] != '\n' && p[i] != '\r')
			return 0;
	int is_link = length == 6 && readable(p, 8) == 8 && block_size(load_pointer(p));
	return !is_link && used_length(p, size) <= length ? length : 0;
}

// Of a block whose type is unknown, only the strings that it leads to are data for certain.
static void scan_block(struct node *n, const char *block) {
	size_t size = block_size(block), length = text_in_block(block, size);
	if (length > 0)
		note_bytes(n, 0, block, length);
	for (size_t i = 0; !length && size <= MAX_SCANNED && i + 8 <= size; i += 8)
		if (readable(block + i, 8) == 8 && is_heap_or_stack(load(block + i, 8)) && block_size(load_pointer(block + i)))
			push(n, load_pointer(block + i), table.types, 1, 0, 0);
}

static void push_unknown(struct node *from, const char *block) {
	struct node *n = walk->wants_private && block_size(block) ? child(from, "->(strings)") : NULL;
	if (!n)
		return;
	n->is_private = n->is_incidental = 1, n->family = UINT32_MAX;
	note_bytes(n, 0, block, 0);
	push(n, block, table.types, 1, 0, 0);
}

// Reads count elements, or as many as there are.
static void visit_elements(struct node *n, const char *p, const struct type *t, uint64_t count, uint64_t position) {
	if (t->flags & BYTE || is_void(t)) {
		note_bytes(n, position, p, count);
		return;
	}
	if (t->size == 0)
		return;
	count = smaller(count, MAX_WORK / t->size);
	if (!holds_object(p, count * t->size))
		count = readable(p, count * t->size) / t->size;
	if (count > 0)
		push_objects(n, "[]", p, t, count, position);
}

// Follows a pointer that comes with no length.
static void visit_target(struct node *n, const char *p, const struct type *t, uint64_t position) {
	if (t->flags & BYTE) {
		if (!n->is_private || !is_in_input(p))
			note_text(n, position, p, SIZE_MAX);
	} else if (t->size == 0) {
		return;
	} else if (scalar(t)) {
		visit_elements(incidental(child(n, " (block)"), 1), p, t, block_size(p) / t->size, position);
	} else if (holds_object(p, t->size)) {
		push_objects(n, "->", p, t, 1, position);
	}
}

// Returns the number of elements that the object gives for a pointer or an array.
static uint64_t element_count(const struct field *f, const char *object, const char *start) {
	if (readable(object + f->length_offset, f->length_size) < f->length_size)
		return 0;
	uint64_t length = load(object + f->length_offset, f->length_size), size = target_of(f)->size;
	if (f->flags & BOUNDED)
		length = (length - (uintptr_t)start) / (size ? size : 1);
	return length < 1u << 31 && length != ASAN_FILL * 0x01010101u ? length : 0;
}

static void visit_pointer(struct node *n, const struct field *f, const char *object, uint64_t position) {
	const char *p = load_pointer(object + f->offset);
	const struct type *t = target_of(f);
	if (f->flags & (COUNTED | BOUNDED)) {
		uint64_t count = p ? element_count(f, object, p) : 0;
		if (f->flags & CONTAINER)
			note_number(t->flags & BYTE ? child(n, " (length)") : n, position, NUMBER, count);
		visit_elements(n, p, t, count, position);
	} else if (f->flags & UNTAGGED) { // it is the union's live member only if the block fits
		size_t size = block_size(p);
		if (size && t->flags & BYTE && !holds_address(p, readable(p, size)))
			note_bytes(n, position, p, size);
		else if (size && !(t->flags & BYTE) && size == t->size)
			visit_target(n, p, t, position);
	} else if (f->flags & LINK) {
		if (f->flags & RING && walk->item_count < MAX_ITEMS) // the list's own head is no element
			push_objects(n, "[]", object + f->offset, t, 0, 0);
		if (holds_object(p, t->size))
			push_objects(n, "[]", p, t, 1, position);
	} else {
		if (!(t->flags & BYTE))
			note_word(child(n, " (pointer)"), position, p ? "non-null" : "null", !p);
		visit_target(n, p, t, position);
	}
}

static void visit_array(struct node *n, const struct field *f, const char *object, uint64_t position) {
	const char *p = object + f->offset;
	uint64_t count = f->count ? f->count : UINT32_MAX; // a flexible array ends with its block
	if (f->flags & COUNTED)
		visit_elements(n, p, target_of(f), smaller(count, element_count(f, object, p)), position);
	else if (target_of(f)->flags & TEXT)
		note_text(n, position, p, count);
	else if (f->count)
		visit_elements(n, p, target_of(f), count, position);
}

// libc++ keeps a short string in the object itself, after a byte that holds twice its length.
static void visit_short_string(struct node *n, const char *p, uint64_t position) {
	uint64_t length = *p & 1 ? load(p + 8, 8) : (uint8_t)*p / 2;
	note_number(child(n, " (length)"), position, NUMBER, length);
	note_bytes(n, position, *p & 1 ? load_pointer(p + 16) : p + 1, length);
}

static void visit_real(struct node *n, const char *p, size_t size, uint64_t position) {
	union { char bytes[16]; float single; double real; long double extended; uint64_t bits; } u;
	copy(u.bytes, p, smaller(size, 16));
	u.real = size == 4 ? u.single : size == 8 ? u.real : (double)u.extended;
	note_number(n, position, DECIMAL, u.real != u.real ? 0x7ff8ull << 48 : u.bits);
}

// A union's narrow member leaves the other bytes as they were allocated.
static uint64_t without_filling(uint64_t value) {
	for (int shift = 56; shift >= 0 && (value >> shift == ASAN_FILL || value >> shift == 0); shift -= 8)
		value &= ~(0xffull << shift);
	return value;
}

static void visit_number(struct node *n, const struct field *f, const char *object, uint64_t position) {
	int64_t value = integer(f, object);
	const struct enumerator *named = f->kind == ENUMERATION ? enumerator(f, value) : NULL;
	if (f->kind == REAL)
		visit_real(n, object + f->offset, f->size, position);
	else if (named) // its number may change with the enumeration
		note_word(n, position, table.names + named->name, value == 0);
	else if (f->flags & UNTAGGED)
		note_number(n, position, NUMBER, looks_like_address(value) ? 0 : without_filling(value));
	else if (f->size == 8 && looks_like_address(value))
		mask(n);
	else
		note_number(n, position, NUMBER, value);
}

static int is_unset(const struct field *f, const char *p) {
	size_t size = smaller(f->size, 8);
	if (f->kind == ARRAY)
		return 0;
	if (__msan_test_shadow)
		return f->bits || f->kind == SHORT_STRING ? !readable(p, 1) : readable(p, size) < size;
	return (size > 1 || f->kind == BOOLEAN) && load(p, size) == ASAN_FILL * 0x0101010101010101u >> (64 - 8 * size);
}

static int is_live(const struct field *f, const char *object) {
	return !f->tag_size || (uint32_t)load(object + f->tag_offset, f->tag_size) == f->tag;
}

static void visit_field(struct node *parent, const struct field *f, const char *object, uint64_t position) {
	int is_private = parent->is_private || f->flags & PRIVATE;
	if (is_private && (!walk->wants_private || f->flags & BOOKKEEPING))
		return;
	if (!is_live(f, object) || is_unset(f, object + f->offset))
		return;
	struct node *n = f->name ? child(parent, table.names + f->name) : parent;
	if (!n) {
		walk->gave_up = 1;
		return;
	}
	n->is_private |= is_private, n->is_incidental |= is_private || f->flags & INCIDENTAL;
	if (f->kind == ARRAY)
		visit_array(n, f, object, position);
	else if (is_garbage(object + f->offset, smaller(f->size, 8)))
		mask(n);
	else if (f->kind == POINTER)
		visit_pointer(n, f, object, position);
	else if (f->kind == SHORT_STRING)
		visit_short_string(n, object + f->offset, position);
	else
		visit_number(n, f, object, position);
}

static void visit_object(struct node *n, const char *object, const struct type *t, uint64_t position) {
	if (t->flags & DYNAMIC) {
		const struct type *actual = type_at(load_pointer(object));
		if (actual->family == t->family && holds_object(object, actual->size))
			t = actual;
	}
	for (uint32_t i = 0; i < t->fields && can_afford(FIELD_WORK); i++)
		visit_field(n, &table.fields[t->first_field + i], object, position);
}

static void begin_walk(int wants_private) {
	walk->wants_private = wants_private;
	walk->gave_up = walk->gave_up_private = 0;
	walk->item_count = walk->private_count = walk->unset_size = 0;
	resize_slots(16);
}

static int is_below(const struct node *n, const struct node *root) {
	while (n && n != root)
		n = n->parent;
	return n != NULL;
}

// Reads all that has been queued below root.
static void end_walk(const struct node *root) {
	for (size_t i = 0; i < walk->item_count && !walk->gave_up; i++) {
		const struct item *item = &walk->items[i];
		if (item->node->is_private && walk->gave_up_private)
			continue;
		if (is_void(item->type))
			scan_block(item->node, item->address);
		for (uint64_t k = 0; k < item->count && !walk->gave_up; k++) {
			uint64_t position = item->is_ordered && k ? mix(item->position, k) : item->position;
			visit_object(item->node, item->address + k * item->type->size, item->type, position);
		}
	}
	if (!values->batch || !(walk->gave_up || walk->gave_up_private))
		return;
	for (struct node *n = values->batch->first; n; n = n->next_in_batch)
		if ((walk->gave_up || n->is_private) && is_below(n, root))
			n->is_masked = 1;
}
