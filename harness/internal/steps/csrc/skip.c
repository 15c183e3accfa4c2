// The skipper. The dynamic loader runs it (LD_AUDIT) before each program of a build. If a recorded step had the same
// key, and all that it read is as it was, the skipper makes the step's files, prints its output and exits in its place.
// Otherwise the program starts as if nothing had happened.
//
// $PATCHBENCH_STEPS lists folders. The first is the recording, which store.go writes: a file for each key, and the
// file "content". The rest are those in which a build makes programs.

#include "steps.h"

#include <poll.h>

static struct command command;
static const char *content;
static int64_t content_size;

static struct entry entry_at(const char *at) {
	struct entry e;
	memcpy(&e, at, sizeof e);
	return e;
}

static const char *next(const char *at) { return at + sizeof(struct entry) + entry_at(at).name_size + 1; }

// A name that is a digit stands for one of the command's temporary files.
static const char *path_at(const char *at) {
	const char *name = at + sizeof(struct entry);
	return *name == '/' ? name : command.temporaries[*name - '0'];
}

static int is_data(struct entry want, const char *data, int64_t size) {
	return data && size == want.size && memcmp(data, content + want.offset, size) == 0;
}

static int has_content(struct entry want, const char *path) {
	static char block[1 << 16];
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int64_t done = 0;
	for (ssize_t n; done < want.size && (n = read(fd, block, sizeof block)) > 0; done += n)
		if (n > want.size - done || memcmp(block, content + want.offset + done, n))
			break;
	close(fd);
	return fd >= 0 && done == want.size;
}

static int64_t fixed_date(int64_t time) { return time <= LAST_FIXED_DATE ? time : INT64_MAX; }

// Checks what is quick to check.
static int looks_as_recorded(struct entry want, const char *path) {
	struct stat st;
	struct entry got = state_of(path, &st);
	if (got.type != want.type || (got.type == REGULAR && got.mode != want.mode))
		return 0;
	return got.type != REGULAR || want.kind == 'e' || (got.size == want.size && fixed_date(got.time) == fixed_date(want.time));
}

static int reads_as_recorded(struct entry want, const char *path) {
	char target[PATH_MAX];
	if (want.type == LINK)
		return read_link(path, target), is_data(want, target, strlen(target));
	if (want.kind == 'l') {
		struct text names = list_folder(path);
		int same = is_data(want, names.data, names.size);
		free(names.data);
		return same;
	}
	return want.kind != 'r' || want.type != REGULAR || has_content(want, path);
}

static int all_inputs(const char *step, int (*check)(struct entry, const char *)) {
	for (const char *at = step; entry_at(at).kind != 'z'; at = next(at)) {
		struct entry e = entry_at(at);
		if (strchr("esrl", e.kind) && !check(e, path_at(at)))
			return 0;
	}
	return 1;
}

static void must(int ok, const char *path) {
	if (ok)
		return;
	dprintf(2, "patchbench: restoring %s: %s\n", path, strerror(errno));
	_exit(1);
}

static void write_data(int fd, struct entry e, const char *path) {
	for (ssize_t n; e.size > 0; e.offset += n, e.size -= n) {
		if ((n = write(fd, content + e.offset, e.size)) < 0 && errno == EAGAIN)
			n = 0, poll(&(struct pollfd){fd, POLLOUT}, 1, -1);
		must(n >= 0, path);
	}
}

static void restore(struct entry e, const char *path, int64_t date) {
	struct stat st;
	int found = state_of(path, &st).type;
	if (found != ABSENT && !(found == FOLDER && e.type == FOLDER))
		must(remove(path) == 0, path);
	if (e.type == FOLDER) // a command that runs beside this one may make it too
		must((mkdir(path, e.mode) == 0 || errno == EEXIST) && chmod(path, e.mode) == 0, path);
	if (e.type == LINK)
		must(symlink(strndup(content + e.offset, e.size), path) == 0, path);
	if (e.type != REGULAR)
		return;
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	must(fd >= 0, path);
	write_data(fd, e, path);
	struct timespec t = {date / 1000000000, date % 1000000000};
	must(fchmod(fd, e.mode) == 0 && futimens(fd, (struct timespec[]){t, t}) == 0 && close(fd) == 0, path);
}

// The files get today's date, in the order of their recorded ones, so that make sees what it would have seen.
static void act(const char *step) {
	int64_t date = read_clock(CLOCK_REALTIME), recorded = 0;
	const char *at = step;
	for (struct entry e; (e = entry_at(at)).kind != 'z'; at = next(at)) {
		if (e.kind == 'o')
			write_data(e.mode, e, "the output");
		if (e.kind != 'w')
			continue;
		date += e.time != recorded, recorded = e.time;
		restore(e, path_at(at), e.time <= LAST_FIXED_DATE ? e.time : date);
	}
	// The step's last entry names the file in which skipped steps are counted.
	int tally = open(path_at(at), O_WRONLY | O_APPEND | O_CREAT, 0644);
	dprintf(tally, "%lld\n", (long long)entry_at(at).time);
	// The kernel dates files by a coarser clock, and the next file must not seem older than these.
	while (recorded && read_clock(CLOCK_REALTIME_COARSE) < date && read_clock(CLOCK_REALTIME) >= date)
		usleep(500);
}

static int map_content(const char *path) {
	struct stat st;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	content_size = fstat(fd, &st) == 0 ? st.st_size : 0;
	content = mmap(NULL, content_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	return content != MAP_FAILED;
}

static void skip_if_recorded(const char *folder) {
	char path[PATH_MAX];
	snprintf(path, sizeof path, "%s/%s", folder, command.key);
	struct text steps = read_all(path);
	snprintf(path, sizeof path, "%s/content", folder);
	if (steps.size && map_content(path)) {
		for (const char *step = steps.data; step < steps.data + steps.size; step = next(step)) {
			if (all_inputs(step, looks_as_recorded) && all_inputs(step, reads_as_recorded)) {
				act(step);
				_exit(0);
			}
			while (entry_at(step).kind != 'z')
				step = next(step);
		}
		munmap((void *)content, content_size);
	}
	free(steps.data);
}

// A program that the build made starts again without the skipper, so that it runs exactly as in a clean build.
static void start_plainly(void) {
	char **words = calloc(command.words.size + 1, sizeof *words), **word_end = words, **kept = environ;
	EACH_WORD(word, command.words)
		*word_end++ = word;
	for (char **pair = environ; *pair; pair++)
		if (!is_for_skipper(*pair))
			*kept++ = *pair;
	*kept = NULL;
	execve(command.program, words, environ);
	must(0, command.program);
}

// With 0 the loader drops this library, and goes on.
unsigned la_version(unsigned version) {
	char *setting = getenv("PATCHBENCH_STEPS");
	if (!setting || !read_command(getpid(), &command))
		return 0;
	char *folders = strdup(setting);
	skip_if_recorded(strsep(&folders, ":"));
	for (const char *folder; (folder = strsep(&folders, ":"));)
		if (is_below(command.program, folder))
			start_plainly();
	free(command.words.data);
	return 0;
}
