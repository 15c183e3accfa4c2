// The runner lives in the box and runs one input after another, so that the
// harness pays for entering the sandbox once. It is not sanitized.
//
//	runner DIR OUTPUT-FILE MEMORY-KB TIMEOUT-MS [NAME=VALUE...] PROGRAM ARG...
//
// It reads requests from stdin and answers on stdout; worker.go is the other
// side. In the arguments, @INPUT@ stands for the input's path.

#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "machine.h"
#include "protocol.h"

struct request {
	uint32_t name_size, data_size, fresh, timeout_ms;
};

enum limit { NO_LIMIT, TIME_LIMIT, MEMORY_LIMIT, OUTPUT_LIMIT };

struct response {
	int64_t wall_us, cpu_us;
	int32_t code, signal, limit, progress, no_output, was_paused, padding;
	uint32_t output_size, stderr_size, report_size, trace_size, record_size;
};

enum { MAX_OUTPUT = 16 << 20, KEPT_STDERR = 128 << 10, QUICK_MS = 5 };

// A fork of a Go program has one thread, so it can be stuck where a new process
// would not be. It gets little time, and few such chances.
enum { GO_FORK_MS = 200, GO_MAX_STUCK = 3, GO_PANIC = 2 };

struct buffer {
	char *data;
	size_t size, capacity;
};

static const char *dir, *output_file;
static char **command;
static long memory_kb, timeout_ms; // timeout_ms is that of the run in progress
static enum { NO_SERVER, DRIVER, GO_SERVER, PRELOADED } server_kind;
static int is_script; // then exit status 128+n means signal n
static struct shared *shared;
static int out_pipe[2], err_pipe[2], child_pipe[2];
static struct buffer out, err, report, record;
static int is_observed;
static DIR *logs;
static struct stopwatch stopwatch; // of the run in progress
static struct room room;

static struct {
	int pid, orders, replies, pids, tried, stuck;
	char path[PATH_MAX];            // of the input, as its arguments have it
	struct buffer out, err, record; // written during start-up, so part of every run
} server;

static void must(int ok, const char *what) {
	if (!ok) {
		fprintf(stderr, "runner: %s: %s\n", what, strerror(errno));
		exit(125);
	}
}

static char *reserve(struct buffer *b, size_t more) {
	if (b->size + more >= b->capacity)
		must((b->data = realloc(b->data, b->capacity = 2 * (b->size + more) + 1)) != NULL, "allocating");
	return b->data + b->size;
}

static void append(struct buffer *b, const char *data, size_t size) {
	if (size)
		memcpy(reserve(b, size), data, size);
	b->size += size;
}

// Reads what fd has now, stopping once b is past limit.
static void slurp(struct buffer *b, int fd, size_t limit) {
	for (ssize_t n; b->size <= limit && (n = read(fd, reserve(b, 65536), 65536)) > 0;)
		b->size += n;
}

// Keeps the beginning and the end of stderr: a report is at one or the other.
static void drain(void) {
	slurp(&out, out_pipe[0], MAX_OUTPUT);
	slurp(&err, err_pipe[0], MAX_OUTPUT);
	if (err.size > 2 * KEPT_STDERR) {
		memmove(err.data + KEPT_STDERR, err.data + err.size - KEPT_STDERR, KEPT_STDERR);
		err.size = 2 * KEPT_STDERR;
	}
}

static int slurp_file(struct buffer *b, int folder, const char *name, size_t limit) {
	int fd = openat(folder, name, O_RDONLY | O_NONBLOCK);
	if (fd < 0)
		return 0;
	slurp(b, fd, limit);
	close(fd);
	unlinkat(folder, name, 0);
	return 1;
}

// Sanitizers write to files in DIR/log, out of reach of a redirected stderr.
static void collect_reports(void) {
	rewinddir(logs);
	for (struct dirent *e; (e = readdir(logs));)
		if (e->d_name[0] != '.')
			slurp_file(&report, dirfd(logs), e->d_name, 2 * KEPT_STDERR);
}

// Moves what the program has recorded to the end of b.
static void take_record(struct buffer *b) {
	off_t size = is_observed ? lseek(RECORD_FD, 0, SEEK_END) : 0;
	if (size <= 0)
		return;
	size = size < MAX_OUTPUT ? size : MAX_OUTPUT;
	ssize_t n = pread(RECORD_FD, reserve(b, size), size, 0);
	must(n >= 0 && ftruncate(RECORD_FD, 0) == 0, "reading the record");
	b->size += n;
}

static void on_child(int sig) {
	int saved = errno;
	write_all(child_pipe[1], &sig, 1);
	errno = saved;
}

static char *substitute(const char *word, const char *path) {
	struct buffer b = {0};
	for (const char *at; (at = strstr(word, "@INPUT@")); word = at + strlen("@INPUT@")) {
		append(&b, word, at - word);
		append(&b, path, strlen(path));
	}
	append(&b, word, strlen(word) + 1);
	return b.data;
}

// For a fork server, pipes holds its ends of the orders, replies and pids.
static int start(const char *path, const int *pipes) {
	int pid = fork();
	must(pid >= 0, "fork");
	if (pid > 0) {
		setpgid(pid, pid);
		return pid;
	}
	setpgid(0, 0);
	signal(SIGPIPE, SIG_DFL);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), 0);
	dup2(out_pipe[1], 1);
	dup2(err_pipe[1], 2);
	if (pipes) {
		dup2(pipes[0], ORDERS_FD);
		dup2(pipes[1], REPLIES_FD);
		dup2(pipes[2], PIDS_FD);
		if (server_kind == PRELOADED)
			setenv("LD_PRELOAD", getenv(PRELOAD_ENV), 1);
		else
			setenv(server_kind == DRIVER ? SERVE_ENV : SERVE_GO_ENV, "1", 1);
		setenv("LD_BIND_NOW", "1", 1); // once, and not again in every fork
	}
	for (char **word = command; *word; word++)
		*word = substitute(*word, path);
	execvp(command[0], command);
	fprintf(stderr, "%s: %s\n", command[0], strerror(errno));
	_exit(127);
}

static int has_ended(int pid) {
	char scrap[64];
	while (read(child_pipe[0], scrap, sizeof scrap) > 0) {
	}
	siginfo_t info = {0};
	return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

// Gathers pid's output until done is readable, or until pid passes a limit.
static enum limit watch(int pid, int done) {
	for (;;) {
		struct pollfd fds[] = {{done, POLLIN, 0}, {out_pipe[0], POLLIN, 0}, {err_pipe[0], POLLIN, 0}};
		poll(fds, 3, POLL_MS);
		if (fds[1].revents || fds[2].revents)
			drain();
		if (fds[0].revents && (done != child_pipe[0] || has_ended(pid)))
			return NO_LIMIT;
		if (out.size > MAX_OUTPUT)
			return OUTPUT_LIMIT;
		advance(&stopwatch, pid, 0);
		if (is_over(&stopwatch, timeout_ms))
			return TIME_LIMIT;
		if (stopwatch.last.largest_kb > memory_kb)
			return MEMORY_LIMIT;
		measure_room(&room, dir);
	}
}

static void reset_buffers(void) {
	do {
		out.size = err.size = report.size = 0;
		drain();
	} while (out.size > MAX_OUTPUT);
	out.size = err.size = 0;
}

static void stop_server(void) {
	kill(-server.pid, SIGKILL);
	wait_for(server.pid);
	close(server.orders);
	close(server.replies);
	close(server.pids);
	server.pid = 0;
}

// Go's runtime keeps these open for itself: its poller, and the limit on processors.
static int is_go_runtime_file(DIR *listing, const char *name) {
	char to[PATH_MAX] = "";
	return server_kind == GO_SERVER && readlinkat(dirfd(listing), name, to, sizeof to - 1) > 0 &&
	       (strstr(to, "anon_inode:[event") == to || strstr(to, "/sys/fs/cgroup/") == to);
}

static int count_entries(int pid, const char *folder) {
	char path[64];
	snprintf(path, sizeof path, "/proc/%d/%s", pid, folder);
	DIR *listing = opendir(path);
	if (!listing)
		return -1;
	int n = 0;
	for (struct dirent *e; (e = readdir(listing));)
		n += e->d_name[0] != '.' && !is_go_runtime_file(listing, e->d_name);
	closedir(listing);
	return n;
}

// The driver and each copy of the tracer map the runner's own memory, which does not count.
static int count_shared_mappings(int pid) {
	char line[512];
	snprintf(line, sizeof line, "/proc/%d/maps", pid);
	FILE *maps = fopen(line, "re");
	if (!maps)
		return -1;
	int n = 0;
	while (fgets(line, sizeof line, maps))
		n += strstr(line, " rw-s ") && !strstr(line, "/memfd:patchbench ");
	fclose(maps);
	return n;
}

// A fork would lose threads, and would share open files and shared memory between
// inputs. Seven descriptors are ours: the standard three, three pipes, and the input
// or the shared memory. An observed program has the record too. Go's threads are its runtime's.
static int can_fork(int pid) {
	return (server_kind == GO_SERVER || count_entries(pid, "task") == 1) && count_entries(pid, "fd") == 7 + is_observed &&
	       count_shared_mappings(pid) == 0;
}

// Go initialises packages before it serves, and one of them could read the input. Returns a
// descriptor that is readable if that happens, or -1 if it cannot be known.
static int watch_input(const char *path) {
	int fd = inotify_init1(IN_CLOEXEC);
	if (fd >= 0 && inotify_add_watch(fd, path, IN_OPEN) < 0)
		close(fd), fd = -1;
	return fd;
}

static void start_server(const char *path) {
	int orders[2], replies[2], pids[2];
	must(pipe2(orders, O_CLOEXEC) == 0 && pipe2(replies, O_CLOEXEC) == 0 && pipe2(pids, O_CLOEXEC) == 0, "pipe");
	reset_buffers();
	stopwatch = start_stopwatch();
	int opened = server_kind == GO_SERVER ? watch_input(path) : -1;
	strcpy(server.path, path);
	server.pid = start(path, (int[]){orders[0], replies[1], pids[1]});
	server.orders = orders[1], server.replies = replies[0], server.pids = pids[0], server.tried = 1;
	close(orders[0]);
	close(replies[1]);
	close(pids[1]);
	char ready;
	int up = watch(server.pid, server.replies) == NO_LIMIT && read_all(server.replies, &ready, 1);
	if (server_kind == GO_SERVER)
		up &= opened >= 0 && poll(&(struct pollfd){opened, POLLIN, 0}, 1, 0) == 0, close(opened);
	drain();
	collect_reports();
	append(&server.out, out.data, out.size);
	append(&server.err, err.data, err.size);
	take_record(&server.record);
	// What start-up reports, or writes to the output file, would reach one input only.
	if (!up || !can_fork(server.pid) || report.size || (*output_file && access(output_file, F_OK) == 0))
		stop_server();
}

static int run_forked(struct response *r, struct ended *ended) {
	int pid;
	if (!write_all(server.orders, "", 1))
		return 0;
	// Most inputs end at once. Waking only then saves a good part of their cost.
	int quick = poll(&(struct pollfd){server.replies, POLLIN, 0}, 1, QUICK_MS) > 0;
	if (!read_all(server.pids, &pid, sizeof pid))
		return 0;
	append(&out, server.out.data, server.out.size);
	append(&err, server.err.data, server.err.size);
	append(&record, server.record.data, server.record.size);
	r->limit = quick ? NO_LIMIT : watch(pid, server.replies);
	kill(-pid, SIGKILL);
	if (r->limit)
		kill(pid, SIGKILL);
	return read_all(server.replies, ended, sizeof *ended);
}

static void run_process(const char *path, struct response *r, struct ended *ended) {
	int pid = start(path, NULL);
	r->limit = watch(pid, child_pipe[0]);
	kill(-pid, SIGKILL);
	kill(pid, SIGKILL);
	*ended = wait_for(pid);
}

// On a full disk a target's files and a sanitizer's report are cut short, so no result can be trusted.
static void need_disk_space(void) {
	measure_room(&room, dir);
	measure_room(&room, ".");
	errno = ENOSPC;
	must(room.kb >= 1 << 10, "the disk is full");
	must(room.inodes >= 8, "the disk has no free inodes");
}

static struct response run(const char *path, int forked) {
	reset_buffers();
	record.size = 0;
	if (*output_file)
		unlink(output_file);
	shared->progress = NOT_CALLED, shared->trace_size = 0;
	struct response r = {0};
	struct ended ended;
	stopwatch = start_stopwatch();
	if (!forked) {
		run_process(path, &r, &ended);
	} else if (!run_forked(&r, &ended)) {
		stop_server();
		take_record(&record);
		return run(path, 0);
	}
	finish(&stopwatch);
	r.wall_us = stopwatch.counted_us, r.was_paused = stopwatch.was_paused;
	r.cpu_us = ended.cpu_us, r.progress = shared->progress;
	need_disk_space();
	drain();
	collect_reports();
	take_record(&record);
	if (*output_file) {
		out.size = 0;
		r.no_output = !slurp_file(&out, AT_FDCWD, output_file, MAX_OUTPUT);
	}
	int status = ended.status;
	r.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	r.code = r.signal ? 128 + r.signal : WEXITSTATUS(status);
	if (is_script && r.code > 128 && r.code < 128 + 32)
		r.signal = r.code - 128;
	if (!r.limit && out.size > MAX_OUTPUT)
		r.limit = OUTPUT_LIMIT;
	// A container's own limit kills a process a little before it is that large.
	if (!r.limit && ended.peak_kb > (r.signal == SIGKILL ? memory_kb / 8 * 7 : memory_kb))
		r.limit = MEMORY_LIMIT;
	return r;
}

// Only an ordinary end counts in a fork of a Go program; after any other, the input gets a new process.
// A traced build's panics count too, since they only guide a search.
static struct response run_go(const char *path) {
	long limit_ms = timeout_ms;
	timeout_ms = smaller(limit_ms, GO_FORK_MS);
	struct response forked = run(path, 1);
	timeout_ms = limit_ms;
	if (!forked.limit && !forked.signal && (forked.code != GO_PANIC || shared->trace_size))
		return forked;
	struct response alone = run(path, 0);
	server.stuck += forked.limit == TIME_LIMIT && alone.wall_us < forked.wall_us / 2;
	if (server.pid && server.stuck == GO_MAX_STUCK)
		stop_server();
	return alone;
}

// Sets is_script and server_kind.
static void inspect_program(void) {
	struct stat st;
	int fd = strchr(command[0], '/') ? open(command[0], O_RDONLY) : -1;
	char *image = fd >= 0 && fstat(fd, &st) == 0 && st.st_size > 4 ? mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
	if (fd >= 0)
		close(fd);
	is_script = image == MAP_FAILED || memcmp(image, "\177ELF", 4) != 0;
	if (is_script)
		server_kind = NO_SERVER;
	else if (memmem(image, st.st_size, DRIVER_MARK, strlen(DRIVER_MARK)))
		server_kind = DRIVER;
	else if (memmem(image, st.st_size, SERVE_GO_ENV, strlen(SERVE_GO_ENV)))
		server_kind = GO_SERVER;
	else if (getenv(PRELOAD_ENV) && !getenv("LD_PRELOAD"))
		server_kind = PRELOADED;
	if (image != MAP_FAILED)
		munmap(image, st.st_size);
}

static void make_memory_file(int number, off_t size) {
	int fd = syscall(SYS_memfd_create, "patchbench", 0); // older images lack the wrapper
	must(fd >= 0 && ftruncate(fd, size) == 0, "making a file in memory");
	must(dup2(fd, number) >= 0 && close(fd) == 0, "the limit on open files (ulimit -H -n) is under 200");
}

static void set_up(void) {
	prctl(PR_SET_DUMPABLE, 0, 0, 0, 0); // the target may not open this process's pipes
	must(pipe2(out_pipe, O_CLOEXEC) == 0 && pipe2(err_pipe, O_CLOEXEC) == 0, "pipe");
	must(pipe2(child_pipe, O_CLOEXEC | O_NONBLOCK) == 0, "pipe");
	fcntl(out_pipe[0], F_SETFL, O_NONBLOCK);
	fcntl(err_pipe[0], F_SETFL, O_NONBLOCK);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, on_child);

	room = AMPLE_ROOM;
	char path[PATH_MAX];
	snprintf(path, sizeof path, "%s/log", dir);
	must((logs = opendir(path)) != NULL, path);
	make_memory_file(SHARED_FD, sizeof *shared);
	must((shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, SHARED_FD, 0)) != MAP_FAILED, "mmap");
	setenv(SHARED_ENV, "1", 1);
	is_observed = getenv("PATCHBENCH_RECORD") != NULL;
	if (is_observed) {
		make_memory_file(RECORD_FD, 0);
		fcntl(RECORD_FD, F_SETFL, O_APPEND);
	}
}

// Stores an input and sets its path. A fuzz target never sees the file, so its input stays in memory.
static void store_input(char *path, const struct request *q, const char *name) {
	const char *data = name + q->name_size;
	if (server_kind == DRIVER) {
		snprintf(path, PATH_MAX, "/proc/self/fd/%d", INPUT_FD);
		must(pwrite(INPUT_FD, data, q->data_size, 0) == q->data_size && ftruncate(INPUT_FD, q->data_size) == 0, path);
		return;
	}
	snprintf(path, PATH_MAX, "%s/%.*s", dir, (int)q->name_size, name);
	unlink(path);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0644);
	must(fd >= 0 && write_all(fd, data, q->data_size) && close(fd) == 0, path);
}

int main(int argc, char **argv) {
	must(argc > 5, "too few arguments");
	dir = argv[1], output_file = argv[2], memory_kb = atol(argv[3]);
	long longest_ms = timeout_ms = atol(argv[4]);
	for (command = argv + 5; command[1] && command[0][strcspn(command[0], "=/")] == '='; command++)
		putenv(command[0]);
	set_up();
	inspect_program();
	if (server_kind == DRIVER)
		make_memory_file(INPUT_FD, 0);
	write_all(1, "", 1);
	need_disk_space();

	struct buffer in = {0};
	for (struct request q; read_all(0, &q, sizeof q);) {
		must(read_all(0, reserve(&in, q.name_size + q.data_size), q.name_size + q.data_size), "reading an input");
		char path[PATH_MAX];
		store_input(path, &q, in.data);
		if (server_kind && !q.fresh && !server.tried)
			start_server(path);
		if (q.timeout_ms && q.timeout_ms < longest_ms)
			timeout_ms = q.timeout_ms;
		int forked = server.pid && !q.fresh && strcmp(path, server.path) == 0;
		struct response r = forked && server_kind == GO_SERVER ? run_go(path) : run(path, forked);
		timeout_ms = longest_ms;
		uint32_t traced = __atomic_load_n(&shared->trace_size, __ATOMIC_RELAXED); // the target can write it
		r.trace_size = (traced < MAX_TRACE ? traced : MAX_TRACE) * sizeof *shared->trace;
		r.output_size = r.limit == OUTPUT_LIMIT ? 0 : out.size, r.stderr_size = err.size, r.report_size = report.size;
		r.record_size = record.size;
		in.size = 0;
		append(&in, (char *)&r, sizeof r);
		append(&in, out.data, r.output_size);
		append(&in, err.data, err.size);
		append(&in, report.data, report.size);
		append(&in, (char *)shared->trace, r.trace_size);
		append(&in, record.data, record.size);
		must(write_all(1, in.data, in.size), "answering");
		in.size = 0;
	}
	if (server.pid)
		stop_server();
	return 0;
}
