// What the library writes to files. /dev/null is swapped for a file in memory, which is read when the run ends.

#define DESCRIPTORS "/proc/self/fd/"

enum { MAX_SINKS = 8, MAX_FILE = 16 << 20 };

static struct sink {
	int fd;
	uint64_t inode;
	char path[32];
} sinks[MAX_SINKS];
static int sink_count;

static int get_status(int fd, struct stat *st) { return syscall(SYS_fstat, fd, st) == 0; }

static void name_descriptor(char path[32], int fd) {
	size_t end = sizeof DESCRIPTORS;
	copy(path, DESCRIPTORS, end);
	for (int rest = fd; rest >= 10; rest /= 10)
		end++;
	path[end] = 0;
	do
		path[--end] = '0' + fd % 10;
	while (fd /= 10);
}

static struct sink *add_sink(int fd) {
	struct stat st;
	struct sink *s = &sinks[sink_count];
	if ((s->fd = out_of_the_way(fd)) < 0 || !get_status(s->fd, &st))
		return NULL;
	s->inode = st.st_ino;
	name_descriptor(s->path, s->fd);
	sink_count++;
	return s;
}

static struct sink *new_sink(void) {
	return sink_count < MAX_SINKS ? add_sink(syscall(SYS_memfd_create, "null", 0)) : NULL;
}

// Returns a path to use in place of /dev/null. Like that, it is empty to a reader.
static const char *new_sink_path(void) {
	struct sink *s = new_sink();
	return s ? s->path : "/dev/null";
}

// Returns the bytes that a stream has not yet written out.
static size_t pending(const FILE *stream, const char **start) {
#ifdef __GLIBC__
	*start = stream->_IO_write_base;
	return stream->_IO_write_ptr - stream->_IO_write_base;
#else
	return *start = NULL, 0;
#endif
}

// Keeps hold of a file, if it is /dev/null or still empty. What has content is the library's input.
static void watch_descriptor(int fd) {
	struct stat st;
	if (fd <= STDERR_FILENO || sink_count == MAX_SINKS || !get_status(fd, &st))
		return;
	for (int i = 0; i < sink_count; i++)
		if (sinks[i].inode == st.st_ino)
			return;
	int access = syscall(SYS_fcntl, fd, F_GETFL) & O_ACCMODE;
	if (access == O_WRONLY && S_ISCHR(st.st_mode) && st.st_rdev == (1 << 8 | 3)) {
		struct sink *s = new_sink();
		if (s)
			syscall(SYS_dup3, s->fd, fd, 0);
	} else if (access != O_RDONLY && S_ISREG(st.st_mode) && st.st_size == 0) {
		char path[32];
		name_descriptor(path, fd);
		add_sink(open_file(path, O_RDONLY));
	}
}

static void watch_stream(FILE *stream) {
	const char *start;
	if (!pending(stream, &start))
		watch_descriptor(fileno_unlocked(stream));
}

static void note_file(struct node *n, int fd) {
	char piece[512];
	long size, done = 0;
	append_bytes(n, "", 0);
	while (done < MAX_FILE && (size = syscall(SYS_pread64, fd, piece, sizeof piece, done)) > 0)
		append_bytes(n, piece, size), done += size;
}

// Returns a number that changes when the file of that name is written, or 0 if there is none.
static uint64_t file_version(const char *path) {
	struct stat st;
	if (syscall(SYS_newfstatat, AT_FDCWD, path, &st, 0) != 0 || !S_ISREG(st.st_mode))
		return 0;
	for (int i = 0; i < sink_count; i++)
		if (sinks[i].inode == st.st_ino)
			return 0;
	return mix(mix(st.st_mtim.tv_sec, st.st_mtim.tv_nsec), st.st_size);
}

static void note_named_file(struct node *n, const char *path) {
	int fd = open_file(path, O_RDONLY);
	if (fd >= 0)
		note_file(n, fd), syscall(SYS_close, fd);
}

static void note_sinks(struct node *call) {
	static const char *const names[MAX_SINKS] = {
		"file 1", "file 2", "file 3", "file 4", "file 5", "file 6", "file 7", "file 8",
	};
	fflush(NULL); // as exit is about to
	for (int i = 0; i < sink_count; i++)
		note_file(child(call, names[i]), sinks[i].fd);
}
