// Values, gathered by their path from a call, such as result->items[count].name. All objects on one
// path share a node, whose digest does not depend on the order in which they are reached. So adding,
// moving or renaming a field changes no other field's value.

enum form { NUMBER, DECIMAL, WORD, BYTES };

enum { SHOWN_BYTES = 40, MAX_NODES = 8192 };

struct sample {
	enum form form;
	uint64_t number; // for WORD, a C string; for BYTES, their count
	uint64_t hash;
	char bytes[SHOWN_BYTES];
};

struct node {
	const char *name;
	struct node *parent, *children, *sibling, *last_found;
	uint32_t family; // of the objects on this path, if any
	uint8_t is_private, is_incidental, is_masked, is_plain;

	// What the current call has put here. Zeros and empty strings count for nothing, like unused capacity.
	struct batch *batch;
	struct node *next_in_batch;
	uint64_t count, sum;
	struct sample sample;

	// What earlier calls put here, once they are too many to list.
	uint64_t folded;
	uint8_t is_folded, is_folded_masked;
};

// A batch is the nodes that have a value in one call.
struct batch {
	struct node *first, *last;
};

static struct values {
	struct batch *batch; // null while values are only summed into digest
	uint64_t digest, public_bytes; // of all that is not private
	int skips_public;
	size_t node_count;
	struct node nodes[MAX_NODES];
} *values;

static void start_values(void) { values = reserve(sizeof *values); }

static struct node *new_node(struct node *parent, const char *name) {
	if (values->node_count == MAX_NODES)
		return NULL;
	struct node *n = &values->nodes[values->node_count++];
	n->name = name, n->parent = parent;
	n->is_private = parent && parent->is_private, n->is_incidental = parent && parent->is_incidental;
	return n;
}

// Returns null when there is no more room.
// Fields come in the same order each time, so the search goes on from the last.
static struct node *child(struct node *parent, const char *name) {
	if (!parent)
		return NULL;
	if (parent->last_found && parent->last_found->sibling && parent->last_found->sibling->name == name)
		return parent->last_found = parent->last_found->sibling;
	struct node **link = &parent->children;
	while (*link && (*link)->name != name)
		link = &(*link)->sibling;
	if (!*link)
		*link = new_node(parent, name);
	return parent->last_found = *link;
}

static struct node *incidental(struct node *n, int is_incidental) {
	if (n && is_incidental)
		n->is_incidental = 1;
	return n;
}

// Adds n to the current batch, and reports whether it is new there.
static int touch(struct node *n) {
	struct batch *b = values->batch;
	if (n->batch)
		return 0;
	n->batch = b, n->next_in_batch = NULL, n->count = n->sum = 0, n->is_masked = 0, n->is_plain = 1;
	*(b->last ? &b->last->next_in_batch : &b->first) = n;
	b->last = n;
	return 1;
}

static void mask(struct node *n) {
	if (n && values->batch && (n->is_private || !values->skips_public))
		touch(n), n->is_masked = 1;
}

// Adds a value, which is zero if its hash is. Position tells the elements of an array apart.
static void note(struct node *n, uint64_t position, const struct sample *s) {
	uint64_t hash = s->hash ? mix(position, s->hash) : 0;
	if (n && !n->is_private)
		values->digest += hash * ((uintptr_t)n | 1);
	if (!n || !values->batch || (values->skips_public && !n->is_private))
		return;
	if (s->form == BYTES && !n->is_incidental)
		values->public_bytes += s->number;
	if (touch(n) || s->hash > n->sample.hash)
		copy((char *)&n->sample, (const char *)s, sizeof *s);
	if (hash)
		n->is_plain = n->count++ == 0 && position == 0, n->sum += hash;
}

static void note_number(struct node *n, uint64_t position, enum form form, uint64_t number) {
	struct sample s;
	s.form = form, s.number = s.hash = number;
	note(n, position, &s);
}

static uint64_t hash_byte(uint64_t hash, char c) { return (hash + (uint8_t)c + 1) * 0x100000001b3u ^ hash >> 47; }

static uint64_t hash_text(const char *text) {
	uint64_t hash = 0;
	while (*text)
		hash = hash_byte(hash, *text++);
	return hash;
}

static void note_word(struct node *n, uint64_t position, const char *word, int is_zero) {
	struct sample s;
	s.form = WORD, s.number = (uintptr_t)word, s.hash = is_zero ? 0 : hash_text(word);
	note(n, position, &s);
}

static void clear_bytes(struct sample *s) { s->form = BYTES, s->number = s->hash = 0; }

// Bytes may be added in pieces of any size. A run of AddressSanitizer's filling counts as zeros.
static void add_bytes(struct sample *s, const char *p, size_t size) {
	uint64_t hash = s->hash, count = s->number;
	for (size_t i = 0, unset_until = 0; i < size; i++, count++) {
		if ((uint8_t)p[i] == ASAN_FILL && i + 4 <= size && load(p + i, 4) == ASAN_FILL * 0x01010101u)
			unset_until = i + 4;
		char c = i < unset_until ? 0 : p[i];
		if (count < SHOWN_BYTES)
			s->bytes[count] = c;
		hash = hash_byte(hash, c);
	}
	s->hash = hash, s->number = count;
}

// Adds to one long value, such as all the output that a callback gets.
static void append_bytes(struct node *n, const char *p, size_t size) {
	if (!n)
		return;
	if (touch(n) || n->sample.form != BYTES)
		clear_bytes(&n->sample);
	add_bytes(&n->sample, p, size);
	values->public_bytes += n->is_incidental ? 0 : size;
	n->count = 1, n->sum = n->sample.hash;
}
