// What the library passes to the target's callbacks. It becomes values of the call that they interrupt.

static int is_length(const struct call *callback, int nth) {
	if (nth < 0 || nth >= callback->argument_count)
		return 0;
	const struct argument *a = &callback->arguments[nth];
	return a->flags & PATCHBENCH_LENGTH && is_integer(scalar(a->type));
}

// Returns the length that comes with the nth argument, or -1, and marks the arguments that give it.
static int64_t take_length(struct call *callback, int nth) {
	const struct field *f = scalar(callback->arguments[nth].type);
	if (!is_pointer(f) || !(is_void(target_of(f)) || scalar(target_of(f)) || f->flags & READ_ONLY))
		return -1;
	int first = is_length(callback, nth + 1) ? nth + 1 : nth - 1;
	if (!is_length(callback, first) || callback->arguments[first].role == PASSED)
		return -1;
	int64_t length = 1;
	for (int i = first; is_length(callback, i) && i < first + 2; i++) { // two are a size and a count, as for fwrite
		length *= integer(scalar(callback->arguments[i].type), callback->arguments[i].value);
		callback->arguments[i].role = PASSED;
	}
	return length;
}

static int is_bytes(const struct argument *a, int64_t length) {
	return length >= 0 && (target_of(scalar(a->type))->flags & BYTE || is_void(target_of(scalar(a->type))));
}

static void note_passed(struct node *n, const struct argument *a, int64_t length, uint64_t position) {
	const struct field *f = scalar(a->type);
	const char *p = is_pointer(f) ? load_pointer(a->value) : NULL;
	const struct type *t = is_pointer(f) ? target_of(f) : NULL;
	begin_walk(0);
	if (!t) {
		visit_object(n, f ? a->value : a->address, a->type, position);
	} else if (length >= 0) {
		visit_elements(n, p, t, length, position);
	} else if (is_pointer(scalar(t)) && (f->flags | scalar(t)->flags) & READ_ONLY) { // a list that ends in null
		size_t count = 0;
		while (can_tell_garbage() && readable(p + 8 * count, 8) == 8 && load_pointer(p + 8 * count))
			count++;
		visit_elements(n, p, t, count, position);
	} else if (t->flags & BYTE || !scalar(t)) {
		visit_target(n, p, t, position);
	}
	end_walk(n);
}

// Bytes with a length are joined into one value, since a correct fix may cut output into other pieces.
static void note_callback(struct call *call, struct call *callback) {
	int is_message = callback->flags & PATCHBENCH_SIZE, has_bytes = 0;
	struct node *root = incidental(child(call->node, callback->node->name), is_message);
	struct node *order = incidental(child(call->node, is_message ? "messages" : "callbacks"), is_message);
	int64_t lengths[MAX_ARGUMENTS], total = 0;
	uint64_t shape = hash_text(callback->node->name);
	if (!root || !order)
		return;
	for (int i = 0; i < callback->argument_count; i++)
		if ((lengths[i] = take_length(callback, i)) >= 0 && is_bytes(&callback->arguments[i], lengths[i]))
			has_bytes = 1, total += lengths[i];
	for (int i = 0; i < callback->argument_count; i++) {
		const struct argument *a = &callback->arguments[i];
		if (a->role != PASSED && scalar(a->type) && !is_pointer(scalar(a->type)))
			shape = mix(shape, load(a->value, a->type->size));
	}
	if (has_bytes && total == 0 && callback->flags & PATCHBENCH_STREAM)
		return;

	values->batch = &call->batch;
	int continues = has_bytes && shape == call->last_shape;
	uint64_t position = order->batch ? order->count - continues : 0;
	if (!continues)
		note_word(order, position ? mix(position, call->heard_bytes) : 0, callback->node->name, 0);
	if (!is_message)
		call->last_shape = shape, call->heard_bytes += total;
	for (int i = 0; i < callback->argument_count; i++) {
		const struct argument *a = &callback->arguments[i];
		struct node *n = a->role == PASSED ? NULL : child(root, a->name);
		if (n && is_bytes(a, lengths[i])) {
			size_t size = readable(load_pointer(a->value), smaller(lengths[i], MAX_WORK));
			if (!(callback->flags & PATCHBENCH_STREAM))
				note_number(incidental(child(n, " (lengths)"), 1), call->heard, NUMBER, size + 1);
			append_bytes(n, load_pointer(a->value), size);
		} else if (n && (!continues || is_pointer(scalar(a->type)) && !(callback->flags & PATCHBENCH_STREAM))) {
			note_passed(n, a, lengths[i], position);
		}
	}
	call->heard++;
}
