// The recorder runs a command and traces what each of its processes does with files and streams.
//
//	record FOLDER SCRIPT WATCHED...
//
// It exits as the script does, and leaves the files "trace" and "content" in FOLDER. A seccomp filter stops a
// process only for the calls that matter, and ptrace reads their arguments. Where that is not allowed, the script
// runs all the same, and the trace says why it is empty.

#include "steps.h"

#include "trace.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#if defined __x86_64__
#define ARCH AUDIT_ARCH_X86_64
#elif defined __aarch64__
#define ARCH AUDIT_ARCH_AARCH64
#else
#define ARCH 0 // then every call is foreign
#endif

// These are newer than the headers of some images. Calls from 403 on have one number everywhere.
enum { GET_SYSCALL_INFO = 0x420e, IO_URING_SETUP = 425, OPENAT2 = 437, FACCESSAT2 = 439, FCHMODAT2 = 452, EXCHANGE = 2 };

struct call_info {
	uint8_t op, pad[3];
	uint32_t arch;
	uint64_t ip, sp;
	union { int64_t number, result; };
	uint64_t args[6];
	uint32_t data;
};

enum { // what a call does, besides the kinds of use in trace.h
	OPENS = 'O', OPENS_HOW = 'H', MAKES = 'C', REMOVES = 'R', MOVES = 'M', LINKS = 'L',
	PRINTS = 'P', PRINTS_PARTS = 'V', USES_STREAM = 'I', COPIES_STREAM = 'Y', DUPLICATES = 'D',
	ESCAPES = 'G', CLONES = 'U',
};

enum { CWD = -1 };

// For a call on a path, folder and path are the numbers of its arguments; the second pair is for moves and links.
// For a call on descriptors, they are the numbers of those.
static const struct call {
	int number, action, folder, path, folder2, path2;
} calls[] = {
	{SYS_openat, OPENS, 0, 1}, {SYS_newfstatat, STATS, 0, 1}, {SYS_write, PRINTS}, {SYS_read, USES_STREAM},
	{OPENAT2, OPENS_HOW, 0, 1}, {SYS_faccessat, EXISTS, 0, 1}, {FACCESSAT2, EXISTS, 0, 1},
	{SYS_readlinkat, EXISTS, 0, 1}, {SYS_chdir, EXISTS, CWD, 0}, {SYS_getdents64, LISTS, 0, -1},
	{SYS_execve, READS, CWD, 0}, {SYS_execveat, READS, 0, 1},
	{SYS_mkdirat, MAKES, 0, 1}, {SYS_mknodat, MAKES, 0, 1}, {SYS_symlinkat, MAKES, 1, 2}, {SYS_unlinkat, REMOVES, 0, 1},
	{SYS_renameat2, MOVES, 0, 1, 2, 3}, {SYS_linkat, LINKS, 0, 1, 2, 3},
	{SYS_fchmodat, MODIFIES, 0, 1}, {FCHMODAT2, MODIFIES, 0, 1}, {SYS_fchmod, MODIFIES, 0, -1},
	{SYS_utimensat, MODIFIES, 0, 1}, {SYS_truncate, MODIFIES, CWD, 0},
	{SYS_writev, PRINTS_PARTS}, {SYS_readv, USES_STREAM}, {SYS_pread64, USES_STREAM}, {SYS_pwrite64, USES_STREAM},
	{SYS_sendfile, COPIES_STREAM, 0, 1}, {SYS_splice, COPIES_STREAM, 0, 2}, {SYS_tee, COPIES_STREAM, 0, 1},
	{SYS_dup, DUPLICATES}, {SYS_dup3, DUPLICATES}, {SYS_fcntl, DUPLICATES},
	{SYS_listen, ESCAPES}, {SYS_mount, ESCAPES}, {SYS_chroot, ESCAPES}, {SYS_ptrace, CLONES}, {SYS_clone, CLONES},
#ifdef SYS_statx
	{SYS_statx, STATS, 0, 1}, {SYS_copy_file_range, COPIES_STREAM, 0, 2},
#endif
#ifdef SYS_renameat
	{SYS_renameat, MOVES, 0, 1, 2, 3},
#endif
#ifdef SYS_open
	{SYS_open, OPENS, CWD, 0}, {SYS_creat, REPLACES, CWD, 0}, {SYS_stat, STATS, CWD, 0}, {SYS_lstat, STATS, CWD, 0},
	{SYS_access, EXISTS, CWD, 0}, {SYS_readlink, EXISTS, CWD, 0}, {SYS_getdents, LISTS, 0, -1},
	{SYS_mkdir, MAKES, CWD, 0}, {SYS_mknod, MAKES, CWD, 0}, {SYS_symlink, MAKES, CWD, 1},
	{SYS_unlink, REMOVES, CWD, 0}, {SYS_rmdir, REMOVES, CWD, 0},
	{SYS_rename, MOVES, CWD, 0, CWD, 1}, {SYS_link, LINKS, CWD, 0, CWD, 1},
	{SYS_chmod, MODIFIES, CWD, 0}, {SYS_utime, MODIFIES, CWD, 0}, {SYS_utimes, MODIFIES, CWD, 0},
	{SYS_futimesat, MODIFIES, 0, 1}, {SYS_dup2, DUPLICATES},
#endif
};

enum { CALL_COUNT = sizeof calls / sizeof *calls };

// Each call in the table is traced with its index. Calls on descriptors matter only for the three standard ones.
static int install_filter(void) {
	struct sock_filter code[8 * CALL_COUNT + 8], *at = code;
#define LOAD(field) *at++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define JUMP(test, value, yes, no) *at++ = (struct sock_filter)BPF_JUMP(BPF_JMP | test | BPF_K, value, yes, no)
#define RETURN(value) *at++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, value)
	LOAD(arch), JUMP(BPF_JEQ, ARCH, 1, 0), RETURN(SECCOMP_RET_TRACE | CALL_COUNT);
	LOAD(nr), JUMP(BPF_JEQ, IO_URING_SETUP, 0, 1), RETURN(SECCOMP_RET_ERRNO | ENOSYS);
	for (int i = 0; i < CALL_COUNT; i++) {
		struct sock_filter *other_call = at;
		JUMP(BPF_JEQ, calls[i].number, 0, 0);
		if (calls[i].number == SYS_newfstatat) // as fstat
			LOAD(args[3]), JUMP(BPF_JSET, AT_EMPTY_PATH, 1, 0);
		else if (calls[i].number == SYS_clone)
			LOAD(args[0]), JUMP(BPF_JSET, CLONE_UNTRACED, 0, 1);
		else if (strchr("PVID", calls[i].action))
			LOAD(args[0]), JUMP(BPF_JGT, 2, 1, 0);
		RETURN(SECCOMP_RET_TRACE | i), RETURN(SECCOMP_RET_ALLOW);
		other_call->jf = at - other_call - 1;
	}
	RETURN(SECCOMP_RET_ALLOW);
	struct sock_fprog program = {at - code, code};
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

// What is known of each thread, by its id.
static struct thread {
	int is_known, is_shell;
	int came_early; // it stopped before its parent told of it
	struct { int action, fd; uint64_t address, count; } print; // the write that it is in
} threads[1 << 22];

// Reads what it can of a process's memory. Docker does not allow process_vm_readv.
static ssize_t peek(int pid, uint64_t address, void *to, size_t size) {
	int memory = open(in_proc(pid, "mem"), O_RDONLY);
	if (memory < 0 && errno != ESRCH && errno != ENOENT)
		give_up("the memory of a process cannot be read");
	ssize_t n = pread(memory, to, size, address);
	close(memory);
	return n;
}

static char *descriptor(int pid, int fd, char *target) {
	char name[32];
	snprintf(name, sizeof name, fd == AT_FDCWD ? "cwd" : "fd/%d", fd);
	return read_link(in_proc(pid, name), target);
}

// Reads a path argument and resolves it. Looking into the system's own folders is frequent, and of no interest.
static int read_path(int pid, const uint64_t *args, int folder, int index, int action, char *path) {
	char name[PATH_MAX] = "";
	if (index >= 0 && args[index] && peek(pid, args[index], name, sizeof name - 1) <= 0)
		return 0;
	static const char *system[] = {"/usr/include/", "/usr/lib/", "/usr/bin/", "/usr/share/", "/lib/", "/etc/", NULL};
	for (const char **prefix = system; *prefix && strchr("esr", action); prefix++)
		if (starts_with(name, *prefix) && !is_watched(name))
			return 0;
	*path = 0;
	if (*name != '/' && *descriptor(pid, folder == CWD ? AT_FDCWD : (int)args[folder], path) != '/')
		return 0;
	if (strlen(path) + strlen(name) + 2 > PATH_MAX)
		return give_up("it uses a very long path"), 0;
	return resolve(pid, strcat(strcat(path, "/"), name), !strchr("CRM", action));
}

static int action_of_open(int pid, const struct call *c, const uint64_t *args) {
	uint64_t flags = args[c->path + 1];
	if (c->action == OPENS_HOW)
		peek(pid, args[2], &flags, sizeof flags);
	if (flags & (O_PATH | O_DIRECTORY))
		return EXISTS;
	if (flags & O_CREAT && flags & O_EXCL)
		return MAKES;
	return flags & O_TRUNC ? REPLACES : flags & (O_ACCMODE | O_CREAT) ? MODIFIES : READS;
}

static void on_path_call(int pid, const struct call *c, const uint64_t *args) {
	char path[PATH_MAX], second[PATH_MAX];
	int action = c->action == OPENS || c->action == OPENS_HOW ? action_of_open(pid, c, args) : c->action;
	if (!read_path(pid, args, c->folder, c->path, action, path))
		return;
	struct stat st;
	int type = strchr("CR", action) ? state_of(path, &st).type : 0;
	if (c->number == SYS_renameat2 && args[4] & EXCHANGE) {
		give_up("it exchanges two files");
	} else if (action == MOVES || action == LINKS) {
		if (read_path(pid, args, c->folder2, c->path2, MOVES, second))
			note_move(pid, path, second, action == LINKS);
	} else if ((action == MAKES && type != ABSENT) || (action == REMOVES && type == ABSENT)) {
		note(pid, EXISTS, path); // the call fails
	} else if (strchr("CRwm", action)) {
		if (type == FOLDER)
			note(pid, LISTS, path);
		note_write(pid, action == MODIFIES ? MODIFIES : REPLACES, path);
	} else {
		note(pid, action, path);
	}
}

static void use_stream(int pid, int fd) {
	char stream[PATH_MAX];
	if (fd > 2)
		return;
	note_stream(pid, descriptor(pid, fd, stream));
	if (fd > 0)
		note(pid, WRITES_OPEN_FILE, stream);
}

// A copy of a standard descriptor is used unseen. A shell only ever moves its copies back.
static int hides_stream(int pid, const struct call_info *info) {
	if (info->number == SYS_fcntl)
		return !threads[pid].is_shell && (info->args[1] == F_DUPFD || info->args[1] == F_DUPFD_CLOEXEC);
	return !threads[pid].is_shell && (info->number == SYS_dup || info->args[1] > 2);
}

// Returns whether the end of the call is wanted too.
static int on_call(int pid) {
	struct call_info info;
	if (ptrace(GET_SYSCALL_INFO, pid, sizeof info, &info) <= 0) {
		if (errno != ESRCH)
			give_up("recording needs Linux 5.3");
		return 0;
	}
	if (info.data >= CALL_COUNT)
		return give_up("it runs a program for another architecture"), 0;
	const struct call *c = &calls[info.data];
	if (c->action == CLONES) // as a debugger or a leak check does, which then fails
		put_named((struct entry){.kind = 'D'}, "it traces its own processes");
	else if (given_up)
		return 0;
	else if (c->action == ESCAPES)
		give_up("it starts a server, or mounts folders");
	else if (c->action == PRINTS || c->action == PRINTS_PARTS)
		return threads[pid].print = (typeof(threads[0].print)){c->action, info.args[0], info.args[1], info.args[2]}, 1;
	else if (c->action == COPIES_STREAM)
		use_stream(pid, info.args[c->folder]), use_stream(pid, info.args[c->path]);
	else if (c->action == USES_STREAM || (c->action == DUPLICATES && hides_stream(pid, &info)))
		use_stream(pid, info.args[0]);
	else if (c->action != DUPLICATES)
		on_path_call(pid, c, info.args);
	return 0;
}

// Only at its end does a write say how much it took.
static void on_print_ended(int pid) {
	struct call_info info;
	char stream[PATH_MAX];
	typeof(threads[0].print) p = threads[pid].print;
	if (ptrace(GET_SYSCALL_INFO, pid, sizeof info, &info) <= 0 || info.result <= 0 ||
	    !strcmp(descriptor(pid, p.fd, stream), "/dev/null"))
		return;
	struct iovec parts[IOV_MAX];
	parts[0] = (struct iovec){(void *)p.address, info.result};
	ssize_t count = p.action == PRINTS ? 1 : peek(pid, p.address, parts, p.count * sizeof *parts) / (ssize_t)sizeof *parts;
	struct text printed = {malloc(info.result)};
	for (ssize_t i = 0, left; i < count && (left = info.result - printed.size) > 0; i++) {
		ssize_t size = parts[i].iov_len < (size_t)left ? (ssize_t)parts[i].iov_len : left;
		if (peek(pid, (uint64_t)parts[i].iov_base, printed.data + printed.size, size) != size)
			break;
		printed.size += size;
	}
	if (printed.size == (size_t)info.result) {
		struct entry e = {.kind = 'o', .pid = pid};
		keep(&e, printed.data, printed.size);
		put_named(e, stream);
	} else {
		note_stream(pid, stream);
	}
	free(printed.data);
}

// Reports whether a command was handed descriptors besides the standard ones and make's.
static int has_more_descriptors(int pid, int has_jobserver) {
	char target[PATH_MAX];
	struct text names = list_folder(in_proc(pid, "fd"));
	int found = !names.data;
	EACH_WORD(name, names)
		found |= atoi(name) > 2 && !(has_jobserver && starts_with(descriptor(pid, atoi(name), target), "pipe:"));
	free(names.data);
	return found;
}

static void on_exec(int pid) {
	static struct command c;
	char in[PATH_MAX], *name;
	size_t size;
	if (given_up)
		return;
	if (!read_command(pid, &c))
		return give_up("a command could not be read");
	const char *base = strrchr(c.program, '/');
	threads[pid].is_shell = base && (!strcmp(base, "/dash") || !strcmp(base, "/bash"));
	struct entry e = {.kind = 'X', .pid = pid, .time = read_clock(CLOCK_MONOTONIC), .type = c.temporary_count};
	e.mode = has_more_descriptors(pid, c.has_jobserver);
	FILE *f = open_memstream(&name, &size);
	const char *fields[] = {c.key, is_watched(c.program) ? c.program : "", descriptor(pid, 0, in), c.out, c.err};
	for (int i = 0; i < 5 + c.temporary_count; i++)
		fprintf(f, "%s%c", i < 5 ? fields[i] : c.temporaries[i - 5], 0);
	fwrite(c.words.data, 1, c.words.size - 1, f);
	fclose(f);
	put(e, name, size);
	note(pid, READS, c.program);
	free(name), free(c.words.data);
}

static void adopt(int pid, int parent) {
	threads[pid] = (struct thread){.is_known = 1, .is_shell = threads[parent].is_shell};
	put_named((struct entry){.kind = 'N', .pid = pid, .offset = parent}, "");
}

static int parent_of(int pid) {
	struct text status = read_all(in_proc(pid, "status"));
	char *group = status.data ? strstr(status.data, "\nTgid:") : NULL, *parent = group ? strstr(group, "\nPPid:") : NULL;
	int found = !parent ? 0 : atoi(group + 6) != pid ? atoi(group + 6) : atoi(parent + 6);
	free(status.data);
	return found;
}

static void on_stop(int pid, int status) {
	int event = status >> 16, signal = WSTOPSIG(status), resume = PTRACE_CONT;
	unsigned long child;
	if (!threads[pid].is_known)
		adopt(pid, parent_of(pid)), threads[pid].came_early = 1;
	if (event == PTRACE_EVENT_SECCOMP)
		resume = on_call(pid) ? PTRACE_SYSCALL : PTRACE_CONT;
	else if (event == PTRACE_EVENT_EXEC)
		on_exec(pid);
	else if (event == PTRACE_EVENT_STOP)
		resume = signal == SIGTRAP ? PTRACE_CONT : PTRACE_LISTEN;
	else if (event && ptrace(PTRACE_GETEVENTMSG, pid, 0, &child) == 0)
		threads[child].came_early ? (void)(threads[child].came_early = 0) : adopt(child, pid);
	else if (signal == (SIGTRAP | 0x80))
		on_print_ended(pid);
	ptrace(resume, pid, 0, (long)(event || signal == (SIGTRAP | 0x80) ? 0 : signal));
}

// Follows the processes until the first has ended, and returns its status.
static int follow(int first) {
	for (;;) {
		struct rusage used;
		int status, pid = wait4(-1, &status, __WALL, &used);
		if (pid < 0)
			exit(125);
		if (WIFSTOPPED(status)) {
			on_stop(pid, status);
			continue;
		}
		threads[pid].is_known = 0;
		int64_t cpu_us = (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000000LL + used.ru_utime.tv_usec + used.ru_stime.tv_usec;
		put_named((struct entry){'E', 0, status, pid, read_clock(CLOCK_MONOTONIC), 0, cpu_us * 1000}, "");
		if (pid == first)
			return status;
	}
}

int main(int argc, char **argv) {
	char path[PATH_MAX];
	int attached[2];
	if (argc < 4 || pipe2(attached, O_CLOEXEC) != 0)
		return 125;
	int first = fork();
	if (first == 0) {
		char is_traced;
		if (read(attached[0], &is_traced, 1) == 1 && (!is_traced || install_filter()))
			execl("/bin/sh", "sh", "-c", argv[2], (char *)NULL);
		perror("starting the recorded shell");
		_exit(125);
	}
	watched = argv + 3;
	trace = fopen(strcat(strcpy(path, argv[1]), "/trace"), "w");
	content = fopen(strcat(strcpy(path, argv[1]), "/content"), "w");
	if (first < 0 || !trace || !content)
		return perror("starting the recorder"), 125;
	long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |
	               PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL;
	char is_traced = ptrace(PTRACE_SEIZE, first, 0, options) == 0;
	if (!is_traced)
		give_up("the sandbox does not allow ptrace");
	adopt(first, 0);
	if (write(attached[1], &is_traced, 1) != 1)
		return 125;

	int status = follow(first);
	for (size_t i = 0; i < written_count && !given_up; i++)
		note(0, LEFT, written[i]);
	if (ferror(content) || fclose(content) || (put_named((struct entry){.kind = 'Z'}, ""), ferror(trace)) || fclose(trace))
		perror("writing the trace");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
