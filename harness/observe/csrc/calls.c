// The calls that are under way, how each went, and its lines in the record.

enum {
	MAX_SITES = 1024,
	MAX_OPEN = 32,
	LISTED_CALLS = 16,   // from each site; later ones are folded into digests
	READ_BUFFERS = 256,  // calls from each site after which buffers are read; then ever fewer
	OPENED_HANDLES = 2,  // calls from each site after which private fields are read
};

struct site {
	const char *name;
	struct node *node;
	uint64_t calls, folded;
	enum outcome outcome, last_outcome; // of the folded calls: whether any succeeded, and how the last went
};

static struct run {
	int site_count, depth, begun, has_failed, skipped_private;
	int has_outlet; // a parser's or a decoder's work has come out through an argument or a callback
	enum outcome last_outcome;
	struct site *sites;
	struct call open[MAX_OPEN];
} *run;

WEAK struct { void *caught; unsigned uncaught; } *__cxa_get_globals_fast(void);

static int exceptions_in_flight(void) {
	return __cxa_get_globals_fast && __cxa_get_globals_fast() ? __cxa_get_globals_fast()->uncaught : 0;
}

static void start_calls(void) {
	unset = reserve(sizeof *unset);
	if ((run = reserve(sizeof *run)))
		run->sites = reserve(MAX_SITES * sizeof *run->sites);
}

static struct site *find_site(const char *name) {
	for (int i = run->site_count - 1; i >= 0; i--)
		if (run->sites[i].name == name)
			return &run->sites[i];
	struct node *n = run->site_count < MAX_SITES ? new_node(NULL, name) : NULL;
	if (!n)
		return NULL;
	struct site *s = &run->sites[run->site_count++];
	s->name = name, s->node = n;
	return s;
}

// Returns the call's number, which is never 0.
static int begin_call(const char *name, int flags) {
	int is_callback = flags & PATCHBENCH_CALLBACK;
	struct site *site = run->depth < MAX_OPEN && (run->depth > 0 || !is_callback) ? find_site(name) : NULL;
	if (!site)
		return 0;
	struct call *c = &run->open[run->depth++];
	c->site = site, c->node = site->node, c->flags = flags;
	c->batch.first = c->batch.last = NULL;
	c->is_muted = c->argument_count = 0, c->heard = c->heard_bytes = c->last_shape = 0;
	c->exceptions = exceptions_in_flight();
	c->wants_private = site->calls < OPENED_HANDLES;
	c->wants_buffers = site->calls < READ_BUFFERS || (site->calls & (site->calls - 1)) == 0;
	c->has_filled = c->returns_size = 0, c->bytes_before = values->public_bytes;
	return c->number = run->begun++ % (1 << 30) + 1;
}

// Returns the call of that number, or null if it has been given up.
static struct call *open_call(int number) {
	for (int i = run->depth - 1; i >= 0; i--)
		if (run->open[i].number == number)
			return &run->open[i];
	return NULL;
}

// A handle that was filled in a loop is read once more, after the loop or as it is freed.
static void note_released(struct call *c, int nth) {
	const struct argument *a = &c->arguments[nth];
	if (a->role == BUFFER || is_number(a) || (a->flags & PATCHBENCH_WORKING && run->has_outlet))
		return;
	if (c->wants_private && run->skipped_private && run->last_outcome != REJECTED)
		note_argument(c, nth, -1);
}

__attribute__((noinline)) static void add_argument(int number, const char *name, int flags, const char *value,
                                                   const struct type *type, size_t extent) {
	struct call *c = open_call(number);
	if (!c || c->is_muted || c->argument_count == MAX_ARGUMENTS)
		return;
	if (flags & PATCHBENCH_RECEIVER && type->flags & STANDARD) { // a method of std::string is not the library's
		c->is_muted = 1;
		return;
	}
	struct argument *a = &c->arguments[c->argument_count++];
	a->name = name, a->flags = flags, a->type = type, a->extent = extent, a->address = value;
	a->garbage = NULL, a->before = a->version = 0, a->role = OBJECT;
	values->batch = &c->batch;
	if (!(c->flags & PATCHBENCH_CALLBACK))
		prepare_argument(c, a, value);
	else if (scalar(type))
		copy(a->value, value, smaller(type->size, sizeof a->value));
	if (c->flags & PATCHBENCH_RELEASES)
		note_released(c, c->argument_count - 1);
}

static enum outcome outcome_of_field(const struct field *f, const char *object) {
	if (!is_live(f, object) || !readable(object + f->offset, 1) || is_unset(f, object + f->offset))
		return UNKNOWN;
	if (f->flags & STATUS) {
		const struct enumerator *e = enumerator(f, integer(f, object));
		return e ? e->outcome : UNKNOWN;
	}
	return !integer(f, object) == !(f->flags & GOOD_IF_SET) ? ACCEPTED : REJECTED;
}

// Returns the field that says whether an object stands for success, or null.
static const struct field *status_field(const struct type *t) {
	for (uint32_t i = t->first_field; i < t->first_field + t->fields; i++)
		if (table.fields[i].flags & (STATUS | GOOD_IF_SET | BAD_IF_SET))
			return &table.fields[i];
	return NULL;
}

static enum outcome outcome_of_result(const struct call *c, const char *result, const struct type *t) {
	const struct field *f = scalar(t), *status = status_field(t);
	if (status && (status->flags & STATUS || !(c->flags & PATCHBENCH_NEUTRAL)))
		return outcome_of_field(status, result);
	if (!f || c->flags & PATCHBENCH_NEUTRAL || !readable(result, 1))
		return UNKNOWN;
	int64_t number = integer(f, result);
	if (f->kind == POINTER && c->flags & PATCHBENCH_ERROR)
		return number ? REJECTED : ACCEPTED;
	if (f->kind == POINTER && number && f->flags & READ_ONLY && target_of(f)->flags & TEXT)
		return UNKNOWN; // it may be a complaint
	if (f->kind == BOOLEAN || f->kind == POINTER)
		return number ? ACCEPTED : REJECTED;
	return is_integer(f) && (number == -1 || (f->kind == SIGNED && number < 0)) ? REJECTED : UNKNOWN;
}

// The target's own test of a number says how the call went.
static enum outcome outcome_by_test(const struct call *c, int64_t number) {
	if (c->flags & (number ? PATCHBENCH_NONZERO_FAILS : PATCHBENCH_ZERO_FAILS))
		return REJECTED;
	if (c->flags & PATCHBENCH_NEGATIVE_FAILS || c->flags & (number ? PATCHBENCH_ZERO_FAILS : PATCHBENCH_NONZERO_FAILS))
		return ACCEPTED;
	return UNKNOWN;
}

// Where the result does not tell, a status in an argument may, or a handle that the call was to make.
static enum outcome outcome_of_argument(const struct argument *a, int64_t result) {
	if (a->role != OBJECT || !holds_object(a->address, a->type->size))
		return UNKNOWN;
	const struct field *f = scalar(a->type), *status = status_field(a->type);
	begin_argument_walk(a, 0);
	if (status && status->flags & STATUS && !is_garbage(a->address + status->offset, status->size))
		return outcome_of_field(status, a->address) == REJECTED ? REJECTED : UNKNOWN;
	if (!is_pointer(f) || scalar(target_of(f)) || (a->flags & (PATCHBENCH_ONE | PATCHBENCH_ERROR)) != PATCHBENCH_ONE)
		return UNKNOWN;
	const char *handle = readable(a->address, 8) ? load_pointer(a->address) : NULL;
	if (handle && (uintptr_t)handle != a->before && result <= 0 && holds_object(handle, 1))
		return ACCEPTED;
	return UNKNOWN;
}

// Of a call that failed only the status is kept: the rest may be anything.
static void note_result(struct call *c, const char *result, const struct type *t, enum outcome outcome) {
	struct node *n = child(c->node, "result");
	const struct field *status = scalar(t) ? NULL : status_field(t);
	begin_walk(c->wants_private);
	if (outcome != REJECTED || scalar(t))
		visit_value(n, result, t, returned_length(c, -1), c->flags);
	else if (n && status)
		visit_field(n, status, result, 0);
	end_walk(n);
}

// The inside of a handle comes last, and only if its content has not come out in another way.
static void note_arguments(struct call *c, int64_t result) {
	int has_stream = 0;
	for (int i = 0; i < c->argument_count; i++) {
		const struct argument *a = &c->arguments[i];
		has_stream |= a->role == STREAM || (sink_count > 0 && a->type->flags & STANDARD && a->type->fields == 0);
		if (!(a->flags & PATCHBENCH_WORKING))
			note_argument(c, i, result);
	}
	int gave_bytes = has_stream || values->public_bytes != c->bytes_before;
	for (int i = 0; i < c->argument_count; i++) {
		struct argument *a = &c->arguments[i];
		int showed_nothing = a->flags & PATCHBENCH_SHOWING && !gave_bytes && (a->role == HANDLE || is_struct(a));
		if (showed_nothing)
			a->flags &= ~PATCHBENCH_SHOWN;
		if (a->flags & PATCHBENCH_WORKING && (run->has_outlet |= gave_bytes || c->has_filled || c->last_shape))
			c->wants_private = 0;
		if (showed_nothing || a->flags & PATCHBENCH_WORKING)
			note_argument(c, i, result);
	}
}

WEAK struct { void *virtual_table; const char *name; } *__cxa_current_exception_type(void);

// Only the exception's type is read, as it is mangled: to ask for its message would run the library's code.
static void note_caught(struct call *c) {
	if (__cxa_current_exception_type && __cxa_current_exception_type())
		note_word(child(c->node, "type"), 0, __cxa_current_exception_type()->name, 0);
}

static enum outcome note_return(struct call *c, const char *result, const struct type *t) {
	if (c->flags & PATCHBENCH_CATCH) {
		note_caught(c);
		return REJECTED;
	}
	if (exceptions_in_flight() > c->exceptions) {
		note_word(child(c->node, "exception"), 0, "thrown", 0);
		return REJECTED;
	}
	if (t && !holds_object(result, t->size))
		t = NULL;
	enum outcome outcome = t ? outcome_of_result(c, result, t) : UNKNOWN;
	int has_number = t && is_integer(scalar(t)) && readable(result, 1);
	int64_t number = has_number ? integer(scalar(t), result) : -1;
	c->returns_size = has_number && scalar(t)->kind == UNSIGNED && t->size == sizeof(size_t);
	int reads_arguments = !(c->flags & PATCHBENCH_RELEASES);
	int can_fail = !(c->flags & PATCHBENCH_NEUTRAL);
	for (int i = 0; reads_arguments && can_fail && i < c->argument_count && outcome == UNKNOWN; i++)
		outcome = outcome_of_argument(&c->arguments[i], number);
	int may_be_status = t && scalar(t) && scalar(t)->kind != REAL;
	if (outcome == UNKNOWN && !may_be_status && can_fail && c->flags & PATCHBENCH_CAUGHT)
		outcome = ACCEPTED;
	if (t)
		note_result(c, result, t, outcome);
	if (reads_arguments && outcome != REJECTED)
		note_arguments(c, number);
	run->skipped_private |= reads_arguments && c->site->calls >= OPENED_HANDLES;
	// It comes last, since the test may have been misread: so nothing is left out for it.
	return outcome == UNKNOWN && has_number && can_fail ? outcome_by_test(c, number) : outcome;
}

// Lists or folds the call's values. Calls that a callback makes are all folded: a correct fix may change their number.
static void write_call(struct call *c, enum outcome outcome) {
	struct site *site = c->site;
	int is_listed = site->calls++ < LISTED_CALLS;
	for (struct call *outer = run->open; outer < c; outer++)
		is_listed &= !outer->heard;
	if (is_listed) {
		put_call("call ", site->name, outcome);
	} else {
		site->folded++, site->last_outcome = outcome;
		site->outcome = outcome == ACCEPTED ? ACCEPTED : site->outcome;
	}
	for (struct node *n = c->batch.first; n; n = n->next_in_batch) {
		n->batch = NULL;
		if (is_listed) {
			put_value(n);
		} else if (!n->is_private) {
			n->is_folded = 1, n->is_folded_masked |= n->is_masked;
			n->folded += n->sum ? mix(site->folded, n->sum) : 0;
		}
	}
	run->has_failed |= outcome == REJECTED;
	if (outcome != UNKNOWN)
		run->last_outcome = outcome;
}

// Ends the calls deeper than depth, whose own end was not seen.
static void abandon_calls(int depth, enum outcome outcome) {
	while (run->depth > depth) {
		struct call *c = &run->open[--run->depth];
		values->batch = &c->batch;
		if (!c->is_muted && !(c->flags & PATCHBENCH_CALLBACK))
			write_call(c, outcome);
	}
}

static void note_silence(struct call *c) {
	struct node *callbacks = c->flags & PATCHBENCH_LISTENS ? child(c->node, "callbacks") : NULL;
	if (callbacks && !callbacks->batch)
		note_word(callbacks, 0, "none", 1);
}

__attribute__((noinline)) static void end_call(int number, const char *result, const struct type *t) {
	struct call *c = open_call(number);
	if (!c)
		return;
	abandon_calls(c - run->open + 1, UNKNOWN);
	run->depth--;
	values->batch = &c->batch;
	if (c->flags & PATCHBENCH_CALLBACK) {
		if (!c[-1].is_muted)
			note_callback(c - 1, c);
	} else if (!c->is_muted) {
		note_silence(c);
		write_call(c, note_return(c, result, t));
	}
}

// A loop most often ends in its one failure, so the last call has a line of its own.
static void write_folded(const struct site *site) {
	put_call("last call ", site->name, site->last_outcome);
	put_call("later call ", site->name, site->outcome);
	put("\tcalls = "), put_number(site->folded), put("\n");
	for (const struct node *n = site->node; n < values->nodes + values->node_count; n++)
		if (n->is_folded && !n->is_folded_masked && is_below(n, site->node))
			put_name(n), put_digest(n->folded), put("\n");
}

__attribute__((noinline)) static void end_run(void) {
	abandon_calls(0, REJECTED); // longjmp or exit has left them
	for (int i = 0; i < run->site_count; i++)
		if (run->sites[i].folded)
			write_folded(&run->sites[i]);
	struct call *c = sink_count && begin_call("the files written", 0) ? run->open : NULL;
	if (c) {
		values->batch = &c->batch;
		note_sinks(c->node);
		put_call("", c->site->name, run->has_failed ? REJECTED : UNKNOWN); // what a failure leaves may be anything
		for (const struct node *n = c->batch.first; n; n = n->next_in_batch)
			put_value(n);
	}
	flush_text();
}
