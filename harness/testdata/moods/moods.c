// A fuzz target that does what each byte of its input says.

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int count, first_pid;
static void *volatile kept, *volatile lost;
static void **volatile older;

static void bye(void) { puts("bye"); }
static void *idle(void *arg) { return pause(), arg; }

static __attribute__((noinline)) void leak(void) {
	for (int i = 0; i < 16; i++)
		lost = malloc(24);
}

static __attribute__((noinline)) void poke(volatile char *block) { block[8] = 1; }

static __attribute__((noinline)) void make_older(void) {
	older = malloc(16 * sizeof *older);
	for (int i = 0; i < 16; i++)
		older[i] = malloc(24);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
	const char *start = getenv("START") ? getenv("START") : "";
	pthread_t thread;
	first_pid = getpid();
	make_older();
	atexit(bye);
	puts("init");
	if (!strcmp(start, "thread"))
		pthread_create(&thread, NULL, idle, NULL);
	if (!strcmp(start, "file"))
		open("moods.c", O_RDONLY);
	if (!strcmp(start, "mmap"))
		mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (!strcmp(start, "leak"))
		leak();
	if (!strcmp(start, "flush"))
		fflush(stdout);
	if (!strcmp(start, "crash"))
		abort();
	return 0;
}

static __attribute__((noinline)) void act(const uint8_t *mood, const uint8_t *end) {
	volatile int n = INT_MAX;
	switch (*mood) {
	case 'a': abort();
	case 'c': printf("count %d\n", ++count); break;
	case 'e': exit(139);
	case 'f': free(older), older = NULL; break; // loses blocks that start-up allocated
	case 'g': for (int i = 0; i < 400; i++) memset(kept = malloc(1 << 20), 1, 1 << 20); break;
	case 'h': for (;;) pause();
	case 'i': if (*(char *)(kept = malloc(1))) puts("set"); break;
	case 'k': free(kept), kept = malloc(8); break;
	case 'l': leak(); break;
	case 'm': free(lost = malloc(8)); break;
	case 'p': puts(getpid() == first_pid ? "own process" : "forked"); break;
	case 'q': close(2); // fall through
	case 'o': poke(malloc(8)); break;
	case 'r': n = *end; break;
	case 't': raise(SIGTERM); break;
	case 'u': n++; break;
	case 'x': exit(3);
	case 'y': for (;;) printf("%4096d", 0);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	for (size_t i = 0; i < size; i++)
		act(data + i, data + size);
	return 0;
}
