// What the runner (runner.c), the fork servers (driver.c, preload.c) and the tracer (trace.c)
// share. The fork server and the tracer for Go, in internal/goinject, follow it too.

#include <errno.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define WEAK __attribute__((weak))

// The driver holds this text, by which the runner knows that it can serve.
#define DRIVER_MARK "patchbench replay driver 1"
#define SHARED_ENV "PATCHBENCH_SHARED"
#define SERVE_ENV "PATCHBENCH_SERVE"
// A Go program that can serve holds this name.
#define SERVE_GO_ENV "PATCHBENCH_SERVE_GO"
// If this names preload.so, any other program is asked to serve through that.
#define PRELOAD_ENV "PATCHBENCH_PRELOAD"

// Descriptors that the runner passes to the driver. A fork server sends one
// byte when it is ready; then for each byte it reads it forks, and replies with
// a struct ended. The child's pid has a pipe of its own, so that it wakes nobody.
enum { INPUT_FD = 195, PIDS_FD = 196, SHARED_FD = 197, ORDERS_FD = 198, REPLIES_FD = 199 };

// An observed program appends its record here; see recordEnv in observe.go.
enum { RECORD_FD = 194 };

enum progress { NOT_CALLED, CALLED, RETURNED };

enum { MAX_TRACE = 1 << 18 };

// Memory that outlives the process which ran the input. Only a traced build
// touches more than its first page.
struct shared {
	uint32_t progress, trace_size, trace[MAX_TRACE];
};

struct ended {
	int64_t status, cpu_us, peak_kb;
};

static inline int read_all(int fd, void *buf, size_t size) {
	for (char *p = buf; size > 0;) {
		ssize_t n = read(fd, p, size);
		if (n <= 0 && !(n < 0 && errno == EINTR))
			return 0;
		if (n > 0)
			p += n, size -= n;
	}
	return 1;
}

static inline int write_all(int fd, const void *buf, size_t size) {
	for (const char *p = buf; size > 0;) {
		ssize_t n = write(fd, p, size);
		if (n < 0 && errno != EINTR)
			return 0;
		if (n > 0)
			p += n, size -= n;
	}
	return 1;
}

static inline struct ended wait_for(int pid) {
	int status = 0;
	struct rusage use = {0};
	while (wait4(pid, &status, 0, &use) < 0 && errno == EINTR) {
	}
	int64_t seconds = use.ru_utime.tv_sec + use.ru_stime.tv_sec;
	return (struct ended){status, seconds * 1000000 + use.ru_utime.tv_usec + use.ru_stime.tv_usec, use.ru_maxrss};
}

// Returns in each child, never in the server. It allocates nothing: each size
// of block would add page tables that every fork must copy.
static inline void serve_forks(void) {
	char order = 0;
	write_all(REPLIES_FD, &order, 1);
	while (read_all(ORDERS_FD, &order, 1)) {
		int pid = fork();
		if (pid == 0) {
			setpgid(0, 0);
			close(ORDERS_FD);
			close(PIDS_FD);
			close(REPLIES_FD);
			return;
		}
		if (pid < 0)
			break;
		setpgid(pid, pid);
		write_all(PIDS_FD, &pid, sizeof pid);
		struct ended ended = wait_for(pid);
		write_all(REPLIES_FD, &ended, sizeof ended);
	}
	_exit(0);
}
