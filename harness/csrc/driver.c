// The replay driver: $LIB_FUZZING_ENGINE. Run plainly, it calls the fuzz target
// on each file named. Run by the runner, it initialises once and forks for each
// input; the child then does exactly what a plain run does.

#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
WEAK int LLVMFuzzerInitialize(int *argc, char ***argv);
WEAK int __lsan_do_recoverable_leak_check(void);
WEAK void __sanitizer_set_report_path(const char *path);
WEAK void __sanitizer_print_stack_trace(void);
WEAK int on_exit(void (*)(int, void *), void *);
WEAK int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t), void (*)(const volatile void *));

// Custom mutators refer to this; a replay never calls them.
WEAK size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size) {
	(void)data, (void)max_size;
	return size;
}

static struct shared *shared; // null in a plain run

// The leak check costs several times the rest of a run. It can find nothing if
// the input freed exactly the blocks that it allocated, which holds when the
// hashes of their addresses cancel out.
static uint64_t balance;
static int may_skip_leak_check;

static uint64_t hash(const volatile void *block) {
	uint64_t x = (uintptr_t)block * 0x9e3779b97f4a7c15u;
	return (x ^ x >> 29) * 0xbf58476d1ce4e5b9u;
}

static void on_malloc(const volatile void *block, size_t size) {
	(void)size;
	__atomic_fetch_add(&balance, hash(block), __ATOMIC_RELAXED);
}

static void on_free(const volatile void *block) { __atomic_fetch_sub(&balance, hash(block), __ATOMIC_RELAXED); }

// LeakSanitizer asks this at exit, after the target's destructors.
int __lsan_is_turned_off(void) { return may_skip_leak_check && balance == 0; }

// A leak made during start-up belongs to every input.
static int started_without_leaks(void) {
	if (!__lsan_do_recoverable_leak_check || !__sanitizer_set_report_path)
		return 0;
	int pid = fork();
	if (pid == 0) {
		dup2(open("/dev/null", O_WRONLY), 2);
		__sanitizer_set_report_path("stderr");
		_exit(__lsan_do_recoverable_leak_check());
	}
	return pid > 0 && wait_for(pid).status == 0;
}

static void serve(void) {
	int skippable = started_without_leaks() && __sanitizer_install_malloc_and_free_hooks &&
	                __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
	serve_forks();
	balance = 0;
	may_skip_leak_check = skippable;
}

static void run_file(const char *path) {
	struct stat st;
	int fd = open(path, O_RDONLY);
	// A block of the exact size, so that reading past the input is reported.
	uint8_t *data = fd >= 0 && fstat(fd, &st) == 0 ? malloc(st.st_size) : NULL;
	if (!data || !read_all(fd, data, st.st_size)) {
		fprintf(stderr, "%s: cannot read %s\n", DRIVER_MARK, path);
		exit(2);
	}
	close(fd);
	if (shared)
		shared->progress = CALLED, shared->trace_size = 0;
	LLVMFuzzerTestOneInput(data, st.st_size);
	if (shared)
		shared->progress = RETURNED;
	free(data);
}

// A project's own assertions may end in exit. The stack goes to the sanitizer's log.
static void patchbench_exit_stack(int status, void *unused) {
	(void)unused;
	if (status != 0 && shared->progress == CALLED)
		__sanitizer_print_stack_trace();
}

// Otherwise the first printf of each input would allocate a block that is never freed.
__attribute__((constructor(101))) static void buffer_stdout(void) {
	static char buffer[4096];
	setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
}

int main(int argc, char **argv) {
	if (getenv(SHARED_ENV)) {
		void *memory = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, SHARED_FD, 0);
		if (memory != MAP_FAILED)
			shared = memory;
		close(SHARED_FD);
	}
	if (shared && on_exit && __sanitizer_print_stack_trace)
		on_exit(patchbench_exit_stack, NULL);
	int serving = getenv(SERVE_ENV) != NULL;
	unsetenv(SHARED_ENV);
	unsetenv(SERVE_ENV);
	if (serving)
		unsetenv("LD_BIND_NOW");
	if (LLVMFuzzerInitialize)
		LLVMFuzzerInitialize(&argc, &argv);
	if (serving)
		serve();
	for (int i = 1; i < argc; i++)
		if (argv[i][0] != '-') // libFuzzer's flags
			run_file(argv[i]);
	fflush(stdout);
	return 0;
}
