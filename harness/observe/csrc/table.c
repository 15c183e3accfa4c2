// The program's types, as the host has read them from its debug information.
// internal/layout/table.go writes the table, and explains each of these names.

enum kind { SIGNED, UNSIGNED, BOOLEAN, REAL, ENUMERATION, POINTER, ARRAY, SHORT_STRING };

enum {
	PRIVATE = 1 << 0, INCIDENTAL = 1 << 1, BOOKKEEPING = 1 << 2, COUNTED = 1 << 3, BOUNDED = 1 << 4,
	READ_ONLY = 1 << 5, UNTAGGED = 1 << 6, LINK = 1 << 7, RING = 1 << 8, CONTAINER = 1 << 9,
	GOOD_IF_SET = 1 << 10, BAD_IF_SET = 1 << 11, STATUS = 1 << 12,
};

enum { SCALAR = 1 << 0, BYTE = 1 << 1, TEXT = 1 << 2, STANDARD = 1 << 3, C_FILE = 1 << 4, DYNAMIC = 1 << 5 };

enum outcome { UNKNOWN, ACCEPTED, REJECTED };

struct field {
	uint32_t name, kind, flags, offset, size, first_bit, bits, target, count;
	uint32_t length_offset, length_size, tag_offset, tag_size, tag;
};

struct type {
	uint32_t flags, size, first_field, fields, family;
};

struct enumerator {
	uint32_t name, value, outcome;
};

struct address {
	uint32_t offset, type;
};

static struct {
	const struct address *addresses;
	const struct type *types;
	const struct field *fields;
	const struct enumerator *enumerators;
	const char *names;
	uint32_t address_count;
} table;

extern const char __ehdr_start[] __attribute__((visibility("hidden")));

static int load_table(const char *path) {
	int fd = open_file(path, O_RDONLY);
	long size = syscall(SYS_lseek, fd, 0, SEEK_END);
	const struct { uint32_t entry, addresses, types, fields, enumerators; } *header = size > 0 ? reserve(size) : NULL;
	int whole = header && syscall(SYS_pread64, fd, header, size, 0) == size;
	syscall(SYS_close, fd);
	// The table serves only the program that it was made from.
	if (!whole || header->entry != (uint32_t)((const char *)patchbench_begin - __ehdr_start))
		return 0;
	table.address_count = header->addresses;
	table.addresses = (const void *)(header + 1);
	table.types = (const void *)(table.addresses + header->addresses);
	table.fields = (const void *)(table.types + header->types);
	table.enumerators = (const void *)(table.fields + header->fields);
	table.names = (const void *)(table.enumerators + header->enumerators);
	return 1;
}

// Returns the type that a patchbench_type or a virtual table stands for. Type 0 is void, or unknown.
static const struct type *type_at(const void *address) {
	uint64_t offset = (const char *)address - __ehdr_start;
	for (uint32_t low = 0, high = table.address_count; low < high;) {
		uint32_t middle = (low + high) / 2;
		if (table.addresses[middle].offset == offset)
			return &table.types[table.addresses[middle].type];
		if (table.addresses[middle].offset < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return table.types;
}

static int is_void(const struct type *t) { return t == table.types; }

static const struct type *target_of(const struct field *f) { return &table.types[f->target]; }

// Returns the one field of a number or a pointer, or else null.
static const struct field *scalar(const struct type *t) {
	return t->flags & SCALAR ? &table.fields[t->first_field] : NULL;
}

static int is_integer(const struct field *f) { return f && (f->kind == SIGNED || f->kind == UNSIGNED); }

static int is_pointer(const struct field *f) { return f && f->kind == POINTER; }

// Reads an integer of any kind.
static int64_t integer(const struct field *f, const char *object) {
	unsigned bits = f->bits ? f->bits : 8 * smaller(f->size, 8);
	uint64_t high = load(object + f->offset, f->size) >> f->first_bit << (64 - bits);
	return f->kind == SIGNED ? (int64_t)high >> (64 - bits) : (int64_t)(high >> (64 - bits));
}

static const struct enumerator *enumerator(const struct field *f, uint32_t value) {
	for (uint32_t i = f->target; i < f->target + f->count; i++)
		if (table.enumerators[i].value == value)
			return &table.enumerators[i];
	return NULL;
}
