// What a call's result and arguments hold once it has returned.

enum { MAX_ARGUMENTS = 16, MAX_UNSET = 32, MAX_UNSET_BYTES = 256 << 10 };

enum role {
	PASSED, // the call cannot give anything back through it
	OBJECT, // it may change the one object at address
	BUFFER, // or the array there
	HANDLE, // or what is behind a pointer to void
	STREAM, // or write to the FILE
};

struct argument {
	const char *name, *address, *garbage;
	const struct type *type;
	enum role role;
	int flags;
	size_t extent;    // of a buffer in bytes, or 0 if it is unknown
	char value[16];   // as it was passed, if it is a number or a pointer
	uint64_t before;  // a digest of what the call may change
	uint64_t shallow; // a digest of the bytes of a handle that is being shown
	uint64_t version; // of the file that it names
};

struct call {
	struct site *site;
	struct node *node;
	struct batch batch;
	int number, flags, is_muted, wants_private, wants_buffers, has_filled, returns_size, argument_count, exceptions;
	uint64_t bytes_before; // values->public_bytes as the call began
	uint64_t heard, heard_bytes, last_shape; // of callbacks
	struct argument arguments[MAX_ARGUMENTS];
};

static struct unset {
	size_t count, used;
	struct { const char *address, *garbage; size_t size; } variables[MAX_UNSET];
	char bytes[MAX_UNSET_BYTES];
} *unset;

// Returns what a variable with no initial value held when it was first passed, or null if that was all zeros.
static const char *first_content(const char *address, size_t size) {
	for (size_t i = 0; i < unset->count; i++)
		if (unset->variables[i].address == address && unset->variables[i].size == size)
			return unset->variables[i].garbage;
	if (__msan_test_shadow || unset->count == MAX_UNSET || size > MAX_UNSET_BYTES - unset->used)
		return NULL;
	char *garbage = used_length(address, size) ? unset->bytes + unset->used : NULL;
	if (garbage)
		copy(garbage, address, size), unset->used += size;
	unset->variables[unset->count].address = address, unset->variables[unset->count].size = size;
	return unset->variables[unset->count++].garbage = garbage;
}

static int is_struct(const struct argument *a) { return a->role == OBJECT && !(a->type->flags & (SCALAR | STANDARD)); }

static int is_number(const struct argument *a) {
	return a->role == OBJECT && scalar(a->type) && !is_pointer(scalar(a->type));
}

static size_t size_of(const struct argument *a) { return a->role == BUFFER ? a->extent : a->type->size; }

// Returns how far a buffer may be read, or 0 if that is unknown. Only AddressSanitizer marks where any block ends.
static size_t limit_of(const struct argument *a) {
	return a->extent ? a->extent : __asan_region_is_poisoned ? MAX_WORK : block_size(a->address);
}

static void begin_argument_walk(const struct argument *a, int wants_private) {
	begin_walk(wants_private);
	if (a->garbage)
		walk->unset = a->address, walk->garbage = a->garbage, walk->unset_size = size_of(a);
}

// Returns a digest of what the target itself may have put in an argument, or 0 if there is nothing.
static uint64_t digest_of(struct call *c, const struct argument *a) {
	struct node *n = child(c->node, a->name);
	values->batch = NULL, values->digest = 0;
	begin_walk(0);
	if (a->role == BUFFER && limit_of(a))
		note_bytes(n, 0, a->address, used_length(a->address, limit_of(a)));
	else if (a->role == BUFFER)
		note_text(n, 0, a->address, SIZE_MAX);
	else if (a->role == OBJECT && scalar(a->type))
		values->digest = readable(a->address, 1) ? load(a->address, a->type->size) : 0;
	else if (a->role == OBJECT && n)
		n->family = a->type->family, push(n, a->address, a->type, 1, 0, 0);
	end_walk(n);
	values->batch = &c->batch;
	return walk->gave_up ? 0 : values->digest;
}

static uint64_t shallow_digest(const struct argument *a) {
	uint64_t digest = 0;
	size_t size = a->role == HANDLE ? block_size(a->address) : a->role == OBJECT ? a->type->size : 0;
	for (size_t i = 0; i < smaller(size, MAX_SCANNED); i++)
		digest = hash_byte(digest, a->address[i]);
	return digest;
}

static void set_role(struct argument *a, const char *value) {
	const struct field *f = scalar(a->type);
	int is_reference = a->flags & PATCHBENCH_REFERENCE && !(a->flags & PATCHBENCH_INPUT);
	const char *p = is_pointer(f) && readable(value, 8) ? load_pointer(value) : NULL;
	if (!p || a->flags & PATCHBENCH_UNSET && is_reference && !holds_object(p, 1)) {
		a->role = is_reference ? OBJECT : PASSED, a->address = value;
		return;
	}
	a->address = p, a->type = target_of(f);
	if (f->flags & READ_ONLY || is_in_input(p) && !(a->flags & PATCHBENCH_ONE))
		a->role = PASSED;
	else if (a->type->flags & C_FILE)
		a->role = STREAM;
	else if (is_void(a->type))
		a->role = HANDLE;
	else if (a->flags & PATCHBENCH_ONE || (!a->extent && !scalar(a->type)))
		a->role = OBJECT;
	else
		a->role = BUFFER;
	if (!a->extent && !(a->flags & PATCHBENCH_ONE))
		a->flags &= ~PATCHBENCH_UNSET; // it was the pointer that had no value
}

static void prepare_argument(struct call *c, struct argument *a, const char *value) {
	if (a->flags & PATCHBENCH_PATH && is_integer(scalar(a->type)) && readable(value, 1))
		watch_descriptor(integer(scalar(a->type), value));
	set_role(a, value);
	if (a->role != PASSED && !holds_object(a->address, a->role == STREAM ? sizeof(FILE) : size_of(a)))
		a->role = PASSED;
	if (a->flags & PATCHBENCH_PATH && a->type->flags & TEXT)
		a->version = file_version(a->address);
	if (a->role == STREAM)
		watch_stream((FILE *)a->address);
	if (a->role == PASSED || c->flags & PATCHBENCH_RELEASES || (a->role == BUFFER && !c->wants_buffers))
		return;
	if (a->flags & PATCHBENCH_UNSET && !(a->type->flags & STANDARD))
		a->garbage = first_content(a->address, size_of(a));
	if (!is_struct(a) || !(a->flags & PATCHBENCH_SHOWN))
		a->before = digest_of(c, a);
	if (a->flags & PATCHBENCH_SHOWING)
		a->shallow = shallow_digest(a);
}

// Returns the length that the call gave back through an argument, looking first after the nth; or -1.
static int64_t returned_length(const struct call *c, int nth) {
	for (int i = 1; i <= c->argument_count; i++) {
		const struct argument *a = &c->arguments[(nth + i) % c->argument_count];
		if (a->role != OBJECT || !(a->flags & PATCHBENCH_LENGTH) || !is_integer(scalar(a->type)))
			continue;
		if (!readable(a->address, 1))
			continue;
		if (load(a->address, a->type->size) != a->before || (a->flags & PATCHBENCH_ONE && !a->garbage))
			return integer(scalar(a->type), a->address);
	}
	return -1;
}

// A number may have been no length at all, so what lies past it is kept too. But that may be scratch.
static struct node *rest_of(struct node *n) { return incidental(child(n, " (the rest)"), 1); }

static void note_rest_of_text(struct node *n, const char *p, size_t length, size_t limit) {
	size_t whole = text_length(p, limit);
	note_bytes(rest_of(n), 0, p + length, whole > length ? whole - length : 0);
}

// Reads what a pointer that the library gave points to. Length is -1 if it is unknown.
static void visit_given(struct node *n, const char *p, const struct type *t, int64_t length, int flags) {
	int is_bytes = t->flags & BYTE || (is_void(t) && length >= 0);
	if (!p || !is_bytes)
		note_word(n, 0, p ? "non-null" : "null", 0);
	if (!p || !n || (flags & PATCHBENCH_SHOWN && !is_bytes))
		return;
	int holds_structs = length >= 2 && t->size > 0 && block_size(p) / t->size >= (uint64_t)length;
	if (length >= 0 && (is_bytes || scalar(t) || holds_structs))
		visit_elements(n, p, t, length, 0);
	else if (is_void(t))
		push_unknown(n, p);
	else if (is_bytes && !(t->flags & TEXT) && block_size(p))
		note_bytes(n, 0, p, used_length(p, block_size(p)));
	else
		visit_target(n, p, t, 0);
	if (length >= 0 && t->flags & TEXT && block_size(p))
		note_rest_of_text(n, p, length, block_size(p));
}

// Reads a result, or the one object that an argument points to.
static void visit_value(struct node *n, const char *object, const struct type *t, int64_t length, int flags) {
	const struct field *f = scalar(t);
	if (!n || (f && !readable(object, 1)))
		return;
	if (is_pointer(f) && !is_garbage(object, 8))
		visit_given(n, load_pointer(object), target_of(f), length, flags);
	else if (f && f->kind == BOOLEAN && !is_garbage(object, 1))
		note_word(n, 0, integer(f, object) ? "true" : "false", 0);
	else if (f)
		visit_object(incidental(n, flags & PATCHBENCH_SIZE), object, t, 0);
	else if (!(flags & PATCHBENCH_SHOWN) || t->flags & STANDARD)
		n->family = t->family, push(n, object, t, 1, 0, 0);
}

static void visit_buffer(struct node *n, const struct argument *a, int64_t length) {
	size_t size = a->type->size, limit = limit_of(a) ? limit_of(a) : MAX_WORK;
	if (size == 0 || (!limit_of(a) && length < 0 && !(a->type->flags & TEXT)))
		return;
	if (length < 0 && a->type->flags & TEXT) {
		note_text(n, 0, a->address, limit);
		return;
	}
	size_t used = limit_of(a) ? (used_length(a->address, limit) + size - 1) / size : 0;
	size_t count = length < 0 ? used : smaller(length, limit / size);
	if (!(a->type->flags & BYTE))
		note_word(n, 0, "filled", 0);
	visit_elements(n, a->address, a->type, count, 0);
	if (length >= 0 && a->type->flags & TEXT && can_tell_garbage())
		note_rest_of_text(n, a->address, count, limit);
	else if (length >= 0 && !a->before)
		visit_elements(rest_of(n), a->address + count * size, a->type, used > count ? used - count : 0, 0);
}

// Reads a struct or a handle. What is public in it is left out if the call has not changed that.
static void visit_handle(struct call *c, struct node *n, const struct argument *a, int is_unchanged) {
	if (a->flags & PATCHBENCH_SHOWN)
		return;
	if (a->role == HANDLE) {
		push_unknown(n, a->address);
		return;
	}
	if (a->before && !a->garbage && !(c->flags & PATCHBENCH_RELEASES)) {
		struct node *change = child(n, " (as a whole)");
		note_word(change, 0, is_unchanged ? "unchanged" : "changed", 0);
		if (change)
			change->is_incidental = is_unchanged; // a new field may change
	}
	values->skips_public = is_unchanged || c->flags & PATCHBENCH_RELEASES;
	if (n && (c->wants_private || !is_unchanged))
		visit_value(n, a->address, a->type, -1, 0);
}

// Reports whether the argument is as it was before the call.
// A number or a pointer that was 0 may have been set to that.
static int is_as_before(struct call *c, const struct argument *a) {
	if (a->role == OBJECT && scalar(a->type) && a->flags & PATCHBENCH_UNSET)
		return 0;
	int is_variable = a->role == OBJECT && scalar(a->type) && !(a->flags & PATCHBENCH_ONE);
	return (a->before || is_variable) && digest_of(c, a) == a->before;
}

// Result is the call's own, if that is an integer, and otherwise -1.
static void note_argument(struct call *c, int nth, int64_t result) {
	struct argument *a = &c->arguments[nth];
	if (a->flags & PATCHBENCH_PATH && a->type->flags & TEXT && file_version(a->address) != a->version)
		note_named_file(child(child(c->node, a->name), " (file)"), a->address);
	if (a->role == PASSED || !holds_object(a->address, a->role == STREAM ? sizeof(FILE) : size_of(a)))
		return;
	if (a->role == BUFFER && !c->wants_buffers && !(a->flags & PATCHBENCH_INPUT && result > 0))
		return;
	if (a->flags & PATCHBENCH_SHOWING && shallow_digest(a) != a->shallow)
		a->flags &= ~(PATCHBENCH_SHOWN | PATCHBENCH_SHOWING); // it is what the call writes to
	struct node *n = child(c->node, a->name);
	incidental(n, is_number(a) ? c->flags & PATCHBENCH_SIZE : a->flags & PATCHBENCH_ERROR);
	int is_unchanged = is_as_before(c, a);
	int64_t given = returned_length(c, nth), length = given < 0 && (result > 1 || c->returns_size) ? result : given;
	uint64_t digest = values->digest;
	const char *start;
	begin_argument_walk(a, c->wants_private);
	if (a->role == HANDLE && given >= 0) {
		note_bytes(n, 0, a->address, given);
	} else if (a->role == HANDLE || is_struct(a)) {
		visit_handle(c, n, a, is_unchanged);
	} else if (a->role == OBJECT && is_pointer(scalar(a->type))) {
		visit_value(n, a->address, a->type, target_of(scalar(a->type))->flags & BYTE ? length : given, a->flags);
	} else if (is_unchanged && (a->garbage || (a->role == BUFFER && !can_tell_garbage()))) {
		mask(n);
	} else if (is_unchanged) {
		note_word(incidental(n, a->flags & PATCHBENCH_SIZE), 0, "unchanged", 0);
	} else if (a->role == OBJECT) {
		visit_value(n, a->address, a->type, given, a->flags);
	} else if (a->role == BUFFER) {
		visit_buffer(n, a, a->flags & PATCHBENCH_INPUT ? -1 : length);
	} else if (fileno_unlocked((FILE *)a->address) < 0) { // a stream in memory
		size_t size = pending((FILE *)a->address, &start);
		note_bytes(n, 0, start, size);
	}
	end_walk(n);
	values->skips_public = 0;
	c->has_filled |= !is_unchanged && !(a->role == OBJECT && scalar(a->type)) && values->digest != digest;
}
