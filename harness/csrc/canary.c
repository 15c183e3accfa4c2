// A fuzz target with known faults. If the sanitizer misses one, or stops a
// clean run, nothing that it says about a patch can be trusted.
// It also names its compiler, which is quicker than asking clang.

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void *volatile kept;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	volatile int n = INT_MAX;
	volatile char *block = kept = malloc(size);
	switch (data[0]) {
	case 'a': // address
		block[size] = 0;
		break;
	case 'm': // memory
		if (block[0])
			puts("set");
		break;
	case 'u': // undefined
		n += (int)size;
		break;
	case 'l': // leak
		for (int i = 0; i < 8; i++)
			kept = malloc(size);
		break;
	}
	free((void *)block);
	puts("alive");
#ifdef __clang__
	fprintf(stderr, "clang %d.%d.%d\n", __clang_major__, __clang_minor__, __clang_patchlevel__);
#else
	fprintf(stderr, "gcc %d.%d.%d\n", __GNUC__, __GNUC_MINOR__, __GNUC_PATCHLEVEL__);
#endif
	return 0;
}
