// Reading the program's memory without ever faulting, or being seen to read.

WEAK void *__asan_region_is_poisoned(const void *start, size_t size);
WEAK intptr_t __msan_test_shadow(const void *start, size_t size);
WEAK int __sanitizer_get_ownership(const void *block);
WEAK size_t __sanitizer_get_allocated_size(const void *block);

enum { PAGE = 4096, ASAN_FILL = 0xbe }; // AddressSanitizer fills new blocks with this byte

static int is_out_of_memory;

// Whatever may hold an address is mapped apart, where LeakSanitizer does not look for references.
static void *reserve(size_t size) {
	static char *next, *end;
	enum { TOTAL = 16 << 20 };
	if (!next) {
		next = (char *)syscall(SYS_mmap, NULL, TOTAL, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		syscall(SYS_madvise, next, TOTAL, MADV_NOHUGEPAGE); // or each fork would copy 2 MiB
		end = next + TOTAL;
	}
	if (next == MAP_FAILED || size > (size_t)(end - next)) {
		is_out_of_memory = 1;
		return NULL;
	}
	next += (size + 63) & ~(size_t)63;
	return next - ((size + 63) & ~(size_t)63);
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

// Without a sanitizer, freed and uninitialised memory looks like any other.
static int can_tell_garbage(void) { return __asan_region_is_poisoned || __msan_test_shadow; }

static uint32_t mapped_pages[32][2]; // the numbers of pages known to be readable, split so that none is an address
static int knows_pages;

static void forget_pages(void) { knows_pages = 0; }

static int is_mapped(const char *p) {
	uint64_t page = (uintptr_t)p / PAGE;
	if (page < 16)
		return 0;
	for (int i = 0; !knows_pages && i < 32; i++)
		mapped_pages[i][0] = mapped_pages[i][1] = 0;
	knows_pages = 1;
	uint32_t *slot = mapped_pages[page * 0x9e3779b97f4a7c15u >> 59];
	if (slot[0] == page >> 24 && slot[1] == (page & 0xffffff))
		return 1;
	// The kernel reads the set of signals before it finds the command to be invalid.
	if (syscall(SYS_rt_sigprocmask, -1, page * PAGE, NULL, 8) < 0 && errno == EFAULT)
		return 0;
	slot[0] = page >> 24, slot[1] = page & 0xffffff;
	return 1;
}

// Returns how many of the size bytes at p are allocated and, as far as a sanitizer knows, initialised.
static size_t readable(const char *p, size_t size) {
	size_t done = 0;
	while (done < size && is_mapped(p + done)) {
		const char *at = p + done, *bad;
		size_t step = smaller(size - done, PAGE - (uintptr_t)at % PAGE);
		intptr_t unset;
		if (__asan_region_is_poisoned && (bad = __asan_region_is_poisoned(at, step)))
			return bad - p;
		if (__msan_test_shadow && (unset = __msan_test_shadow(at, step)) >= 0)
			return done + unset;
		done += step;
	}
	return done;
}

// MemorySanitizer also marks padding, so there each field has to be checked alone.
static int holds_object(const char *p, size_t size) {
	if (!__msan_test_shadow)
		return readable(p, size) == size;
	for (size_t done = 0; done < size; done += PAGE)
		if (!is_mapped(p + done))
			return 0;
	return size == 0 || is_mapped(p + size - 1);
}

// Returns the size of the heap block that starts at p, or 0.
static size_t block_size(const char *p) {
	if (!can_tell_garbage() || !__sanitizer_get_ownership || !holds_object(p, 1) || !__sanitizer_get_ownership(p))
		return 0;
	return __sanitizer_get_allocated_size(p);
}

static uint64_t load(const char *p, size_t size) {
	typedef uint64_t __attribute__((aligned(1), may_alias)) word;
	if (size >= 8)
		return *(const word *)p;
	uint64_t value = 0;
	while (size > 0)
		value = value << 8 | (uint8_t)p[--size];
	return value;
}

static const char *load_pointer(const char *p) { return (const char *)load(p, 8); }

static void copy(char *to, const char *from, size_t size) {
	for (size_t i = 0; i < size; i++)
		to[i] = from[i];
}

static int is_heap_or_stack(uint64_t value) {
	return value >> 46 == 1 || (value >> 47 == 1 && is_mapped((char *)value));
}

static int looks_like_address(uint64_t value) {
	return is_heap_or_stack(value) || (value >= 0x400000 && value >> 48 == 0 && readable((char *)value, 1));
}

static int is_blank(char c) { return c == 0 || (uint8_t)c == ASAN_FILL; }

// Returns the length of the string at p, which ends early where memory does.
static size_t text_length(const char *p, size_t limit) {
	size_t n = 0;
	for (size_t step = 32, end; n < limit && (end = n + readable(p + n, smaller(step, limit - n))) > n; step *= 2)
		for (; n < end; n++)
			if (!p[n])
				return n;
	return n;
}

// Returns how much of a buffer is in use. A page of blanks ends it, so a large empty buffer costs little.
static size_t used_length(const char *p, size_t limit) {
	size_t n = 0, used = 0;
	for (size_t end; n < limit && n - used < PAGE && (end = n + readable(p + n, smaller(PAGE, limit - n))) > n;)
		for (; n < end; n++) {
			if (n + 8 <= end && (load(p + n, 8) == 0 || load(p + n, 8) == ASAN_FILL * 0x0101010101010101u))
				n += 7;
			else if (!is_blank(p[n]))
				used = n + 1;
		}
	return used;
}

static uint64_t mix(uint64_t a, uint64_t b) {
	uint64_t x = (a * 0x9e3779b97f4a7c15u ^ b) + 0x632be59bd9b4e019u;
	x = (x ^ x >> 31) * 0xbf58476d1ce4e5b9u;
	return x ^ x >> 29;
}

static int open_file(const char *path, int flags) {
	return syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0644);
}

// Moves a descriptor up, so that the program gets the numbers that it would have got.
static int out_of_the_way(int fd) {
	int moved = syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, 200);
	syscall(SYS_close, fd);
	return moved;
}
