// Writing the record. record.go describes its format.

enum { TEXT_SIZE = 32 << 10, MAX_DEPTH = 24 };

static struct text {
	void (*write)(const char *data, size_t size);
	size_t size;
	char data[TEXT_SIZE];
} *text;

static void flush_text(void) {
	text->write(text->data, text->size);
	text->size = 0;
}

static void put_char(char c) {
	if (text->size == TEXT_SIZE)
		flush_text();
	text->data[text->size++] = c;
}

static void put(const char *s) {
	while (*s)
		put_char(*s++);
}

static void start_text(void (*write)(const char *, size_t)) {
	if ((text = reserve(sizeof *text)))
		text->write = write;
}

static void put_digits(uint64_t n, unsigned base, int width) {
	char digits[20];
	int count = 0;
	for (; n > 0 || count < width; n /= base)
		digits[count++] = "0123456789abcdef"[n % base];
	while (count > 0)
		put_char(digits[--count]);
}

static void put_number(int64_t n) {
	put(n < 0 ? "-" : "");
	put_digits(n < 0 ? -(uint64_t)n : (uint64_t)n, 10, 1);
}

static void put_digest(uint64_t digest) { put("#"), put_digits(digest, 16, 16); }

// A number that six decimals do not give exactly is followed by its bits.
static void put_decimal(uint64_t bits) {
	union { uint64_t bits; double value; } real = {bits};
	double size = real.value < 0 ? -real.value : real.value;
	if (!(size < 1e12)) {
		put(size != size ? "not a number " : "large "), put_digest(bits);
		return;
	}
	uint64_t millionths = size * 1e6;
	put(bits >> 63 ? "-" : ""), put_digits(millionths / 1000000, 10, 1);
	put("."), put_digits(millionths % 1000000, 10, 6);
	if (millionths / 1e6 != size)
		put(" "), put_digest(bits);
}

static void put_bytes(const struct sample *s) {
	put_char('"');
	for (size_t i = 0; i < smaller(s->number, SHOWN_BYTES); i++) {
		uint8_t c = s->bytes[i];
		if (c == '"' || c == '\\' || c == '\n')
			put_char('\\'), put_char(c == '\n' ? 'n' : c);
		else if (c < ' ' || c > '~')
			put("\\x"), put_digits(c, 16, 2);
		else
			put_char(c);
	}
	put_char('"');
	if (s->number > SHOWN_BYTES)
		put("... "), put_number(s->number), put(" bytes "), put_digest(s->hash);
}

static void put_sample(const struct sample *s) {
	switch (s->form) {
	case NUMBER: put_number(s->number); break;
	case DECIMAL: put_decimal(s->number); break;
	case WORD: put((const char *)s->number); break;
	case BYTES: put_bytes(s); break;
	}
}

// Writes the start of a value's line. The root of its path is the call, which is left out.
static void put_name(const struct node *n) {
	const struct node *path[MAX_DEPTH + 8];
	int depth = 0;
	for (const struct node *up = n; up->parent; up = up->parent)
		path[depth++] = up;
	put("\t");
	for (const char *before = ""; depth > 0;) {
		const char *name = path[--depth]->name;
		put(name + (before[0] == '-' && name[0] == '.'));
		before = name;
	}
	put(n->is_incidental ? " ~ " : " = ");
}

static void put_value(const struct node *n) {
	if (n->is_masked && n->is_private)
		return;
	put_name(n);
	if (n->is_masked)
		put("?");
	else if (n->is_plain)
		put_sample(&n->sample);
	else
		put_number(n->count), put(" such as "), put_sample(&n->sample), put(", "), put_digest(n->sum);
	put("\n");
}

static void put_call(const char *prefix, const char *site, enum outcome outcome) {
	put(prefix), put(site), put(outcome == ACCEPTED ? ": accepted\n" : outcome == REJECTED ? ": rejected\n" : "\n");
}
