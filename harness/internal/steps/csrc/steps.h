// What the recorder (record.c) and the skipper (skip.c) must agree on: the form of
// an entry, the state of a file, and the key of a step. trace.go is the other side.

#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// An entry of a trace or of a step's file. Its name follows it, with a NUL.
struct entry {
	uint8_t kind, type;
	uint16_t mode;
	int32_t pid;
	int64_t time;         // in nanoseconds
	int64_t offset, size; // of its data, in the file "content"
	int64_t name_size;
};

enum { ABSENT = '-', REGULAR = 'f', FOLDER = 'd', LINK = 'l', OTHER = '?' };

// A file dated up to here came with the tree or out of an archive. A later date only says when a build ran.
#define LAST_FIXED_DATE (1577836800 * 1000000000LL)

static int64_t nanoseconds(struct timespec t) { return t.tv_sec * 1000000000LL + t.tv_nsec; }

static int64_t read_clock(clockid_t clock) {
	struct timespec t;
	clock_gettime(clock, &t);
	return nanoseconds(t);
}

static struct entry state_of(const char *path, struct stat *st) {
	if (lstat(path, st) != 0)
		return (struct entry){.type = errno == ENOENT || errno == ENOTDIR ? ABSENT : OTHER};
	int type = S_ISREG(st->st_mode) ? REGULAR : S_ISDIR(st->st_mode) ? FOLDER : S_ISLNK(st->st_mode) ? LINK : OTHER;
	return (struct entry){.type = type, .mode = st->st_mode & 07777, .time = nanoseconds(st->st_mtim), .size = st->st_size};
}

// A text has a NUL after its data, which is NULL if it could not be read.
struct text {
	char *data;
	size_t size;
};

static struct text read_all(const char *path) {
	struct text t = {0};
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	for (ssize_t n = 1, room = 0; fd >= 0 && n > 0; t.size += n > 0 ? n : 0) {
		if (t.size + 1 >= (size_t)room)
			t.data = realloc(t.data, room = 4 * room + 16384);
		n = read(fd, t.data + t.size, room - t.size - 1);
		t.data[t.size + (n > 0 ? n : 0)] = 0;
	}
	close(fd);
	return t;
}

static int by_name(const struct dirent **a, const struct dirent **b) { return strcmp((*a)->d_name, (*b)->d_name); }

// Returns the sorted names in a folder, each with a NUL.
static struct text list_folder(const char *path) {
	struct dirent **names;
	int n = scandir(path, &names, NULL, by_name);
	if (n < 0)
		return (struct text){0};
	struct text t = {malloc(n * (NAME_MAX + 1L) + 1)};
	for (int i = 0; i < n; free(names[i++]))
		if (strcmp(names[i]->d_name, ".") && strcmp(names[i]->d_name, ".."))
			t.size = stpcpy(t.data + t.size, names[i]->d_name) + 1 - t.data;
	free(names);
	return t;
}

// Fills target, of PATH_MAX bytes, and returns it. It is empty if path is no link.
static char *read_link(const char *path, char *target) {
	ssize_t n = readlink(path, target, PATH_MAX - 1);
	target[n > 0 ? n : 0] = 0;
	return target;
}

static const char *in_proc(int pid, const char *name) {
	static char path[64];
	snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
	return path;
}

// Not for use against an adversary: it only finds candidates, and content is then compared byte for byte.
static uint64_t hash(uint64_t h, const void *data, size_t size) {
	for (const char *p = data, *end = p + size; p < end; p += 8) {
		uint64_t word = 0;
		memcpy(&word, p, end - p < 8 ? end - p : 8);
		h = (h ^ word) * 0x9e3779b97f4a7c15, h ^= h >> 29;
	}
	h = (h ^ size) * 0xbf58476d1ce4e5b9;
	return h ^ h >> 32;
}

static uint64_t hash_text(uint64_t h, const char *s) { return hash(h, s, strlen(s)); }

static int starts_with(const char *s, const char *prefix) { return strncmp(s, prefix, strlen(prefix)) == 0; }

static int is_below(const char *path, const char *folder) { return starts_with(path, folder) && strchr("/", path[strlen(folder)]); }

#define EACH_WORD(word, t) for (char *word = (t).data; word && word < (t).data + (t).size; word += strlen(word) + 1)

enum { MAX_TEMPORARIES = 4 };

// A command is a program that has just been started.
struct command {
	char key[17];
	char program[PATH_MAX], out[PATH_MAX], err[PATH_MAX];
	struct text words;
	// A compiler's passes hand on files of random names. Those are left out of the key.
	const char *temporaries[MAX_TEMPORARIES];
	int temporary_count, has_jobserver;
};

static int is_compiler_pass(struct text words) {
	const char *slash = strrchr(words.data, '/'), *name = slash ? slash + 1 : words.data;
	size_t first = strlen(words.data) + 1;
	return !strcmp(name, "cc1") || !strcmp(name, "cc1plus") || !strcmp(name, "as") ||
	       (first < words.size && !strcmp(words.data + first, "-cc1"));
}

// Reports whether a variable is one that Skipping, in steps.go, sets.
static int is_for_skipper(const char *pair) {
	return starts_with(pair, "LD_AUDIT=") || starts_with(pair, "PATCHBENCH_STEPS=") ||
	       !strcmp(pair, "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=65000");
}

static uint64_t hash_variable(char *pair, int *has_jobserver) {
	if (is_for_skipper(pair) || starts_with(pair, "_="))
		return 0;
	uint64_t h = 0;
	for (char *at; (at = strstr(pair, "--jobserver-")); pair = at + strcspn(at, " "))
		h = hash(h, pair, at - pair), *has_jobserver = 1;
	return hash_text(h, pair);
}

// The key covers all that a command starts with, but for files. The caller frees c->words.
static int read_command(int pid, struct command *c) {
	c->temporary_count = c->has_jobserver = 0;
	c->words = read_all(in_proc(pid, "cmdline"));
	if (!c->words.size)
		return 0;
	uint64_t h = 0;
	struct text environment = read_all(in_proc(pid, "environ"));
	EACH_WORD(pair, environment)
		h += hash_variable(pair, &c->has_jobserver); // in any order
	free(environment.data);
	int is_pass = is_compiler_pass(c->words);
	EACH_WORD(word, c->words) {
		const char *dot = strrchr(word, '.');
		int is_temporary = is_pass && c->temporary_count < MAX_TEMPORARIES && starts_with(word, "/tmp/") &&
		                   !strchr(word + 5, '/') && dot && (!strcmp(dot, ".s") || !strcmp(dot, ".o"));
		if (is_temporary)
			c->temporaries[c->temporary_count++] = word;
		h = hash_text(h, is_temporary ? dot : word);
	}
	h = hash_text(h, read_link(in_proc(pid, "cwd"), c->program));
	h = hash_text(h, read_link(in_proc(pid, "exe"), c->program));
	read_link(in_proc(pid, "fd/1"), c->out);
	read_link(in_proc(pid, "fd/2"), c->err);
	char streams[] = {!strcmp(c->out, "/dev/null"), !strcmp(c->err, "/dev/null"), !strcmp(c->out, c->err)};
	snprintf(c->key, sizeof c->key, "%016llx", (unsigned long long)hash(h, streams, sizeof streams));
	return 1;
}
