// How the recorder writes its trace: each use of a file, with the state that the file had just before.

enum { // the kinds of use
	EXISTS = 'e', STATS = 's', READS = 'r', LISTS = 'l',
	REPLACES = 'w', MODIFIES = 'm', // the second keeps some of what was there
	WRITES_OPEN_FILE = 'u',         // through a descriptor; no state is given
	LEFT = 'f',                     // the state at the end
};

static FILE *trace, *content;
static int64_t content_size;
static char **watched; // the folders that a build may write to
static int given_up;

static void put(struct entry e, const char *name, size_t size) {
	e.name_size = size;
	fwrite(&e, sizeof e, 1, trace);
	fwrite(name, size, 1, trace);
	fputc(0, trace);
}

static void put_named(struct entry e, const char *name) { put(e, name, strlen(name)); }

// After this the trace is incomplete, so only the steps that have ended can be used.
static void give_up(const char *why) {
	if (!given_up++)
		put_named((struct entry){.kind = 'G'}, why);
}

// Returns the place of a key in one table that serves all purposes. A new key's holds 0.
static int64_t *lookup(uint64_t key) {
	enum { SLOTS = 1 << 22 };
	static struct { uint64_t key; int64_t value; } table[SLOTS];
	static int64_t used, spare;
	size_t i = (key | !key) % SLOTS;
	while (table[i].key && table[i].key != (key | !key))
		i = (i + 1) % SLOTS;
	if (!table[i].key && ++used > SLOTS / 2)
		return spare = 0, give_up("it uses too many files"), &spare;
	table[i].key = key | !key;
	return &table[i].value;
}

static void keep(struct entry *e, const char *data, size_t size) {
	int64_t *known = lookup(hash('c', data, size));
	if (!*known && content_size + size > (4LL << 30))
		give_up("its files take more than 4 GiB");
	else if (!*known)
		*known = content_size + 1, content_size += fwrite(data, 1, size, content);
	e->offset = *known - 1, e->size = size;
}

static void keep_file(struct entry *e, const char *path, const struct stat *st) {
	int64_t stamp[] = {st->st_dev, st->st_ino, st->st_size, e->time, nanoseconds(st->st_ctim)};
	// A file that has only just changed can change again and keep its dates.
	int settled = read_clock(CLOCK_REALTIME_COARSE) - stamp[4] > (st->st_ctim.tv_nsec ? 20000000 : 2000000000);
	int64_t unknown = 0, *known = settled ? lookup(hash('s', stamp, sizeof stamp)) : &unknown;
	if (*known) {
		e->offset = *known - 1;
		return;
	}
	struct text t = read_all(path);
	if (t.data && t.size == (size_t)st->st_size)
		keep(e, t.data, t.size), *known = e->offset + 1;
	else
		e->type = OTHER;
	free(t.data);
}

static int is_watched(const char *path) {
	for (char **folder = watched; *folder; folder++)
		if (is_below(path, *folder))
			return 1;
	return 0;
}

static char **written;
static size_t written_count;

static void note(int pid, int kind, const char *path) {
	if (!is_watched(path))
		return;
	int64_t *was_written = lookup(hash_text('p', path));
	struct stat st;
	struct entry e = kind == WRITES_OPEN_FILE ? (struct entry){.type = OTHER} : state_of(path, &st);
	e.kind = kind, e.pid = pid;
	char target[PATH_MAX];
	if (e.type == LINK) {
		read_link(path, target);
		keep(&e, target, strlen(target));
	} else if (e.type == FOLDER && kind == LISTS) {
		struct text names = list_folder(path);
		keep(&e, names.data, names.size);
		free(names.data);
	} else if (e.type == REGULAR) {
		// Any use of a written file may be the first sight of what an earlier step left.
		if (*was_written || kind == READS || kind == MODIFIES || (kind == STATS && e.time > LAST_FIXED_DATE))
			keep_file(&e, path, &st);
		else
			e.offset = -1;
	}
	put_named(e, path);
	if (strchr("wmu", kind) && !(*was_written)++) {
		if (!(written_count & (written_count + 1)))
			written = realloc(written, 2 * (written_count + 1) * sizeof *written);
		written[written_count++] = strdup(path);
	}
}

// Notes that a process uses a pipe or an open file in a way that cannot be repeated for it.
static void note_stream(int pid, const char *stream) { put_named((struct entry){.kind = 'i', .pid = pid}, stream); }

// Makes path absolute and free of links, in place, and notes the links and the missing folder that it meets.
// It returns 0 if the path leads nowhere.
static int resolve(int pid, char *path, int follow_last) {
	char rest[2 * PATH_MAX], target[PATH_MAX];
	char *from = strcpy(rest, path), *end = path;
	for (int links = 0; from += strspn(from, "/"), *end = 0, *from;) {
		size_t size = strcspn(from, "/");
		char *start = end;
		if (end - path + size + 16 >= PATH_MAX)
			return 0;
		end += sprintf(end, "/%.*s", (int)size, from), from += size;
		if (!strcmp(start, "/.") || !strcmp(start, "/..")) {
			int up = start[2] == '.';
			*(end = start) = 0;
			if (up && end > path)
				note(pid, EXISTS, path), end = strrchr(path, '/');
			continue;
		}
		if (!strcmp(path, "/proc/self") || !strcmp(path, "/proc/thread-self"))
			end = path + sprintf(path, "/proc/%d", pid);
		int is_last = !from[strspn(from, "/")];
		if (is_last && !follow_last)
			break;
		if (!*read_link(path, target)) {
			if (errno == EINVAL || is_last)
				continue;
			*(errno == ENOTDIR ? start : end) = 0;
			return note(pid, EXISTS, path), 0;
		}
		if (++links > 40 || strlen(from) >= PATH_MAX)
			return 0;
		note(pid, READS, path);
		if (starts_with(path, "/proc/") && strstr(path, "/fd/"))
			note_stream(pid, target);
		memmove(rest + strlen(target), from, strlen(from) + 1);
		from = memcpy(rest, target, strlen(target));
		end = *target == '/' ? path : start;
	}
	if (!*path)
		strcpy(path, "/");
	return 1;
}

static void note_write(int pid, int kind, char *path) {
	char *slash = strrchr(path, '/');
	int was_writable = access(path, W_OK) == 0;
	*slash = 0;
	note(pid, EXISTS, path);
	int can_create = access(*path ? path : "/", W_OK) == 0;
	*slash = '/';
	if (is_watched(path))
		note(pid, kind, path);
	else if ((was_writable || can_create) && !starts_with(path, "/dev/") && !starts_with(path, "/proc/"))
		give_up("it writes outside the tree, $OUT, $WORK, $HOME and /tmp");
}

// Notes that from and all below it get the name to, by a move or a hard link.
static void note_move(int pid, char *from, char *to, int is_link) {
	struct stat st;
	note(pid, READS, from);
	int type = state_of(from, &st).type;
	if (type != ABSENT && !is_link)
		note_write(pid, MODIFIES, from);
	if (state_of(to, &st).type == FOLDER)
		note(pid, LISTS, to);
	note_write(pid, REPLACES, to);
	if (type != FOLDER)
		return;
	note(pid, LISTS, from);
	struct text names = list_folder(from);
	EACH_WORD(name, names) {
		char *inner_from, *inner_to;
		if (asprintf(&inner_from, "%s/%s", from, name) > 0 && asprintf(&inner_to, "%s/%s", to, name) > 0)
			note_move(pid, inner_from, inner_to, is_link), free(inner_from), free(inner_to);
	}
	free(names.data);
}
