// The tracer: what -fsanitize-coverage=trace-pc calls at each basic block. A
// traced build links it into every program, configure's probes included, and
// perhaps twice; so all that it exports is weak.

#define _GNU_SOURCE
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "protocol.h"

WEAK struct shared *patchbench_tracer;

enum { MAX_SEGMENTS = 64, ALWAYS_LISTED = 32 };

static struct segment {
	uintptr_t start, size;
} segments[MAX_SEGMENTS];
static unsigned segment_count;
static uint32_t previous;
static uint16_t times[1 << 16];

static int note_segments(struct dl_phdr_info *module, size_t size, void *unused) {
	(void)size, (void)unused;
	for (int i = 0; i < module->dlpi_phnum && segment_count < MAX_SEGMENTS; i++) {
		const ElfW(Phdr) *h = &module->dlpi_phdr[i];
		if (h->p_type == PT_LOAD && h->p_flags & PF_X)
			segments[segment_count++] = (struct segment){module->dlpi_addr + h->p_vaddr, h->p_memsz};
	}
	return 0;
}

__attribute__((constructor(101))) static void start_tracing(void) {
	dl_iterate_phdr(note_segments, NULL);
	if (patchbench_tracer || !getenv(SHARED_ENV))
		return;
	void *memory = mmap(NULL, sizeof *patchbench_tracer, PROT_READ | PROT_WRITE, MAP_SHARED, SHARED_FD, 0);
	if (memory != MAP_FAILED)
		patchbench_tracer = memory;
}

// Numbers a block alike wherever its module is loaded.
static uint32_t block_at(uintptr_t pc) {
	for (unsigned i = 0; i < segment_count; i++)
		if (pc - segments[i].start < segments[i].size)
			return pc - segments[i].start + (i << 26);
	return pc & 0xfff; // opened later; only its place in the page is fixed
}

WEAK void __sanitizer_cov_trace_pc(void) {
	struct shared *shared = patchbench_tracer;
	if (!shared)
		return;
	uint32_t block = block_at((uintptr_t)__builtin_return_address(0));
	uint32_t branch = ((uint64_t)previous << 32 | block) * 0x9e3779b97f4a7c15u >> 32;
	previous = block;
	uint16_t *count = &times[branch >> 16];
	if (*count == UINT16_MAX)
		return;
	unsigned n = ++*count;
	if (n > ALWAYS_LISTED && n & (n - 1))
		return;
	uint32_t at = __atomic_load_n(&shared->trace_size, __ATOMIC_RELAXED); // read once: threads race here
	if (at < MAX_TRACE)
		shared->trace[at] = branch, shared->trace_size = at + 1;
}
