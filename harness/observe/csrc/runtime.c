// The runtime that is linked into an observed program. It is not sanitized, and must never change
// what the program does: it does not allocate, checks memory before it reads it, and keeps clear
// of the C library's functions that sanitizers intercept.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PATCHBENCH_RUNTIME
#include "target.h"

#define WEAK __attribute__((weak))

// Each part builds on those before it.
#include "memory.c"
#include "table.c"
#include "values.c"
#include "text.c"
#include "walk.c"
#include "files.c"
#include "arguments.c"
#include "callbacks.c"
#include "calls.c"

static int is_on, is_busy, record_fd;
static pthread_t main_thread;

// Tells the host which program to read the types of, and ends the run.
static void answer_probe(const char *file) {
	char program[4096];
	long size = syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program, sizeof program);
	syscall(SYS_write, open_file(file, O_WRONLY | O_CREAT | O_TRUNC), program, size > 0 ? size : 0);
	syscall(SYS_exit_group, 0);
}

// A path that names a descriptor is not opened again: the runner counts descriptors before it lets a program fork.
static int open_record(const char *path) {
	const char *digits = path;
	for (const char *prefix = DESCRIPTORS; *prefix; prefix++)
		if (*digits++ != *prefix)
			return out_of_the_way(open_file(path, O_WRONLY | O_CREAT | O_APPEND));
	int fd = 0;
	for (; *digits; digits++)
		fd = fd * 10 + *digits - '0';
	return fd;
}

static void write_record(const char *data, size_t size) {
	for (long n; size > 0 && (n = syscall(SYS_write, record_fd, data, size)) > 0; size -= n)
		data += n;
}

void patchbench_start(const char *table_path) {
	const char *probe = getenv("PATCHBENCH_PROBE"), *path = getenv("PATCHBENCH_RECORD");
	if (probe)
		answer_probe(probe);
	if (is_on || !path)
		return;
	int saved = errno;
	if (load_table(table_path) && (record_fd = open_record(path)) >= 0) {
		start_values(), start_text(write_record), start_walks(), start_calls();
		main_thread = pthread_self();
		is_on = !is_out_of_memory;
		if (is_on) // at once, so that a run which ends abruptly does not pass for one that is not observed
			write_record("# record\n", sizeof "# record\n" - 1);
	}
	errno = saved;
}

// Other threads are left out, since the order of their calls is luck.
static int may_record(void) { return is_on && !is_busy && pthread_self() == main_thread; }

// An address that the runtime left on the stack would make LeakSanitizer miss the block's leak.
__attribute__((noinline)) static void wipe_stack(void) {
	volatile uint64_t words[256];
	for (size_t i = 0; i < sizeof words / sizeof *words; i++)
		words[i] = 0;
}

#define RECORD(step) \
	do { \
		int saved = errno; \
		is_busy = 1; \
		forget_pages(); \
		step; \
		wipe_stack(); \
		is_busy = 0; \
		errno = saved; \
	} while (0)

void patchbench_input(const void *data, unsigned long size) {
	if (may_record())
		walk->input = data, walk->input_size = size;
}

int patchbench_begin(const char *site, int flags) { return may_record() ? begin_call(site, flags) : 0; }

void patchbench_argument(int call, const char *name, int flags, const volatile void *value, const void *type,
                         unsigned long extent) {
	RECORD(add_argument(call, name, flags, (const char *)value, type_at(type), extent));
}

void patchbench_end(int call, const volatile void *result, const void *type) {
	RECORD(end_call(call, (const char *)result, type ? type_at(type) : NULL));
}

const char *patchbench_null(void) {
	const char *path = "/dev/null";
	if (may_record())
		RECORD(path = new_sink_path());
	return path;
}

__attribute__((destructor)) static void finish(void) {
	if (may_record())
		RECORD(end_run());
}
