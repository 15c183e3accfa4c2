// The supervisor: reads its orders from descriptor 3, confines itself, runs the
// command, watches its limits, and answers on the same descriptor.

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <net/if.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CALLER = 3, POLL_MS = 50 };

static int confining; // then a refusal means that the system restricts namespaces

static void must(int ok, const char *what, const char *path) {
	if (ok)
		return;
	const char *kind = confining && (errno == EPERM || errno == EACCES) ? "refused" : "error";
	dprintf(CALLER, "%s %s%s%s: %s", kind, what, *path ? " " : "", path, strerror(errno));
	_exit(125);
}

static char *orders, *orders_end;

static void read_fully(char *buf, size_t size) {
	for (ssize_t n; size > 0; buf += n, size -= n)
		must((n = read(CALLER, buf, size)) > 0, "reading orders", "");
}

static void read_orders(void) {
	char count[11] = {0};
	read_fully(count, 10);
	size_t size = strtoul(count, NULL, 10);
	must((orders = malloc(size)) != NULL, "allocating", "");
	read_fully(orders, size);
	orders_end = orders + size;
}

static char *next_field(void) {
	char *field = orders;
	orders += strlen(field) + 1;
	return field;
}

static void make_read_only(const char *path, int recursive) {
	// mount_setattr (Linux 5.12) also reaches the mounts below path.
	enum { MOUNT_SETATTR = 442, RECURSIVE = 0x8000, READ_ONLY_NOSUID = 3 };
	uint64_t attr[4] = {READ_ONLY_NOSUID};
	if (syscall(MOUNT_SETATTR, AT_FDCWD, path, recursive ? RECURSIVE : 0, attr, sizeof attr) == 0)
		return;
	// A remount in a user namespace must repeat the flags that the host set.
	struct statvfs fs;
	must(statvfs(path, &fs) == 0, "statvfs", path);
	unsigned long kept = fs.f_flag & (MS_NODEV | MS_NOEXEC);
	must(mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | kept, NULL) == 0, "remounting", path);
}

static void bind_mount(const char *host, const char *path) {
	must(mount(host, path, NULL, MS_BIND | MS_REC, NULL) == 0, "mounting", host);
}

// Covers a folder with a layer in memory that takes all writes. Where the kernel
// refuses, the folder stays shared. The new root must be the working folder, so
// that no host path with a comma or a colon is among the options.
static void make_private(const char *path, int uid) {
	if (mount("tmpfs", "dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, "size=1g") != 0)
		return;
	char options[256];
	snprintf(options, sizeof options, "lowerdir=%s,upperdir=dev/shm/upper,workdir=dev/shm/work,userxattr", path);
	if (mkdir("dev/shm/upper", 0755) == 0 && mkdir("dev/shm/work", 0755) == 0 && chown("dev/shm/upper", uid, uid) == 0)
		mount("overlay", path, "overlay", MS_NOSUID | MS_NODEV, options);
	must(umount2("dev/shm", MNT_DETACH) == 0, "detaching the layer of", path);
}

// Makes the working folder the root.
static void enter_root(void) {
	must(mount("proc", "proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0, "mounting", "/proc");
	must(mount("tmpfs", "dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, "size=256m") == 0, "mounting", "/dev/shm");
	must(mount("devpts", "dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, "newinstance,ptmxmode=666") == 0, "mounting", "/dev/pts");
	must(syscall(SYS_pivot_root, ".", ".") == 0, "pivot_root", "");
	must(umount2(".", MNT_DETACH) == 0, "detaching the host's files", "");
	make_read_only("/", 0);
	must(sethostname("sandbox", 7) == 0, "sethostname", "");

	int sock = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq lo = {.ifr_name = "lo"};
	must(sock >= 0 && ioctl(sock, SIOCGIFFLAGS, &lo) == 0, "finding the loopback device", "");
	if (!(lo.ifr_flags & IFF_UP)) { // the host's is up, and not ours to set
		lo.ifr_flags = IFF_UP;
		must(ioctl(sock, SIOCSIFFLAGS, &lo) == 0, "starting the loopback device", "");
	}
	close(sock);
}

// Commands of one box share /tmp, where programs name files for their pids.
// So each namespace starts counting somewhere else, if the kernel allows.
static void scatter_pids(void) {
	int fd = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);
	if (fd < 0)
		return;
	dprintf(fd, "%u", 1000 + *(const unsigned *)getauxval(AT_RANDOM) % 30000);
	close(fd);
}

static void drop_privileges(int uid, long processes) {
	// So that the command can open /dev/stdout and its kin.
	for (int fd = 0; fd <= 2; fd++) {
		struct stat st;
		if (fstat(fd, &st) == 0 && S_ISFIFO(st.st_mode))
			must(fchown(fd, uid, uid) == 0, "giving away a pipe", "");
	}
	struct rlimit limit;
	if (getrlimit(RLIMIT_NPROC, &limit) == 0 && limit.rlim_max > (rlim_t)processes + 1)
		setrlimit(RLIMIT_NPROC, &(struct rlimit){processes + 1, processes + 1});
	for (int cap = 0; prctl(PR_CAPBSET_DROP, cap, 0, 0, 0) == 0; cap++) {
	}
	must(setresgid(uid, uid, uid) == 0 && setresuid(uid, uid, uid) == 0, "changing user", "");
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
	struct __user_cap_data_struct none[2] = {{0}};
	must(syscall(SYS_capset, &header, none) == 0, "dropping capabilities", "");
	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "no_new_privs", "");
}

// Descriptors that the caller inherited must not reach the command.
static void close_inherited(void) {
	DIR *dir = opendir("/proc/self/fd");
	must(dir != NULL, "reading", "/proc/self/fd");
	for (struct dirent *e; (e = readdir(dir));)
		if (atoi(e->d_name) > 2)
			fcntl(atoi(e->d_name), F_SETFD, FD_CLOEXEC);
	closedir(dir);
}

struct process {
	int pid, parent, ours;
	long threads, pages;
};

// Lists every visible process and marks this one's descendants.
static struct process *survey(size_t *count) {
	static struct process *all;
	static size_t capacity;
	size_t n = 0;
	DIR *dir = opendir("/proc");
	must(dir != NULL, "reading", "/proc");
	for (struct dirent *e; (e = readdir(dir));) {
		struct process p = {.pid = atoi(e->d_name)};
		if (p.pid <= 0)
			continue;
		char text[1024];
		snprintf(text, sizeof text, "/proc/%d/stat", p.pid);
		int fd = open(text, O_RDONLY);
		if (fd < 0)
			continue;
		ssize_t size = read(fd, text, sizeof text - 1);
		close(fd);
		text[size > 0 ? size : 0] = 0;
		char *after_name = strrchr(text, ')');
		const char *format = ") %*c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %*s %*s %*s %ld";
		if (!after_name || sscanf(after_name, format, &p.parent, &p.threads, &p.pages) != 3)
			continue;
		if (n == capacity)
			must((all = realloc(all, (capacity = 2 * capacity + 64) * sizeof *all)) != NULL, "allocating", "");
		all[n++] = p;
	}
	closedir(dir);

	int self = getpid();
	for (int grew = 1; grew;) {
		grew = 0;
		for (size_t i = 0; i < n; i++) {
			if (all[i].ours || all[i].pid == self)
				continue;
			all[i].ours = self == 1 || all[i].parent == self;
			for (size_t j = 0; j < n && !all[i].ours; j++)
				all[i].ours = all[j].ours && all[j].pid == all[i].parent;
			grew |= all[i].ours;
		}
	}
	*count = n;
	return all;
}

static const char *limit_exceeded(long long memory, long processes) {
	size_t n;
	struct process *all = survey(&n);
	for (size_t i = 0; i < n; i++) {
		if (all[i].ours) {
			memory -= (long long)all[i].pages * getpagesize();
			processes -= all[i].threads;
		}
	}
	return memory < 0 ? "memory" : processes < 0 ? "process" : NULL;
}

// Orphans come to this process, so it is done when it has no child left.
static void kill_descendants(void) {
	if (getpid() == 1)
		return; // the kernel ends the namespace with its first process
	for (int pid; (pid = waitpid(-1, NULL, WNOHANG | __WALL)) >= 0;) {
		if (pid > 0)
			continue;
		size_t n;
		struct process *all = survey(&n);
		for (size_t i = 0; i < n; i++)
			if (all[i].ours)
				kill(all[i].pid, SIGKILL);
		usleep(1000);
	}
}

static long long now_ms(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000LL + t.tv_nsec / 1000000;
}

static void watch(int command, int signals, long long memory, long processes) {
	for (long long due = now_ms() + POLL_MS;;) {
		struct pollfd fds[] = {{CALLER, POLLIN, 0}, {signals, POLLIN, 0}};
		poll(fds, 2, POLL_MS);
		if (fds[0].revents)
			return;
		struct signalfd_siginfo info;
		while (read(signals, &info, sizeof info) > 0) {
		}
		for (int status, pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
			if (pid == command) {
				dprintf(CALLER, "exit %d", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
				return;
			}
		}
		if (now_ms() < due)
			continue;
		const char *limit = limit_exceeded(memory, processes);
		if (limit) {
			dprintf(CALLER, "limit %s", limit);
			return;
		}
		due = now_ms() + POLL_MS;
	}
}

__attribute__((constructor(101))) static void supervise(void) {
	if (!getenv("PATCHBENCH_SUPERVISOR") || getauxval(AT_SECURE))
		return;
	read_orders();
	char *root = next_field(), *dir = next_field(), *script = next_field();
	long long memory = atoll(next_field());
	long processes = atol(next_field());
	int uid = atoi(next_field());
	close_inherited();
	umask(022);
	clearenv();
	personality(PER_LINUX); // undoes setarch -R, which hides faults that depend on addresses
	confining = *root;
	if (*root) {
		must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0, "making mounts private", "");
		bind_mount(root, root);
		must(chdir(root) == 0, "entering", root);
	}
	while (orders < orders_end) {
		char *kind = next_field(), *value = next_field();
		if (strcmp(kind, "env") == 0) {
			putenv(value);
			continue;
		}
		char *path = next_field();
		bind_mount(value, path);
		if (strcmp(kind, "ro") == 0)
			make_read_only(path, 1);
		if (strcmp(kind, "private") == 0)
			make_private(path, uid);
	}
	if (*root) {
		enter_root();
		scatter_pids();
	}
	// This executable may embed the answer: keep /proc/1/exe and /proc/1/mem shut.
	prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

	sigset_t all, none;
	sigfillset(&all);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &all, NULL);
	for (int sig = 1; sig < NSIG; sig++)
		signal(sig, SIG_DFL);
	int signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
	must(signals >= 0, "signalfd", "");
	int command = fork();
	must(command >= 0, "fork", "");
	if (command == 0) {
		setsid();
		if (*root)
			drop_privileges(uid, processes);
		confining = 0;
		must(chdir(dir) == 0, "entering", dir);
		sigprocmask(SIG_SETMASK, &none, NULL);
		execl("/bin/sh", "sh", "-c", script, (char *)NULL);
		must(0, "running", "/bin/sh");
	}
	close(0);
	watch(command, signals, memory, processes);
	kill_descendants();
	_exit(0);
}
