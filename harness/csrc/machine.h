// What the runner (runner.c) and the job watcher (job.c) need to keep the
// machine's troubles apart from a program's: a fair clock, and the state of the disk.

#include <dirent.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

enum { POLL_MS = 50, SECOND_US = 1000000 };

static int64_t now_us(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * (int64_t)SECOND_US + t.tv_nsec / 1000;
}

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

// What a process and its descendants are doing at one moment.
struct sample {
	int running, waiting, stopped; // threads that want a processor, wait for a disk, or were stopped
	int64_t cpu_us, largest_kb;
};

// Returns the fields of a stat file that follow the name, or "".
static const char *read_stat(const char *path) {
	static char text[1024];
	FILE *f = fopen(path, "re");
	if (!f)
		return "";
	text[fread(text, 1, sizeof text - 1, f)] = 0;
	fclose(f);
	const char *name_end = strrchr(text, ')');
	return name_end && name_end[1] ? name_end + 2 : "";
}

static void take_sample(struct sample *s, int pid) {
	char path[64];
	long user, system, children_user, children_system, pages;
	snprintf(path, sizeof path, "/proc/%d/stat", pid);
	const char *format = "%*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %ld %ld %ld %*s %*s %*s %*s %*s %*s %ld";
	if (sscanf(read_stat(path), format, &user, &system, &children_user, &children_system, &pages) != 5)
		return;
	s->cpu_us += (int64_t)(user + system + children_user + children_system) * SECOND_US / sysconf(_SC_CLK_TCK);
	if (pages * (getpagesize() / 1024) > s->largest_kb)
		s->largest_kb = pages * (getpagesize() / 1024);

	snprintf(path, sizeof path, "/proc/%d/task", pid);
	DIR *threads = opendir(path);
	for (struct dirent *e; threads && (e = readdir(threads));) {
		int thread = atoi(e->d_name);
		if (!thread)
			continue;
		snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, thread);
		char state = *read_stat(path);
		s->running += state == 'R', s->waiting += state == 'D', s->stopped += state == 'T';
		snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, thread);
		FILE *children = fopen(path, "re");
		for (int child; children && fscanf(children, "%d", &child) == 1;)
			take_sample(s, child);
		if (children)
			fclose(children);
	}
	if (threads)
		closedir(threads);
}

// A stopwatch counts the time that a command would have taken on an idle machine.
// While all its threads sleep, that is the time that passes. Otherwise it is the
// processor time that they got, shared among the cores that they could have used.
struct stopwatch {
	int64_t began_us, read_us; // when it was started, and last advanced
	int64_t counted_us;
	int64_t stopped_us; // how long the command was stopped while its watcher ran
	int was_paused;     // for so long that the command's own timers may have fired
	struct sample last;
};

static struct stopwatch start_stopwatch(void) {
	int64_t now = now_us();
	return (struct stopwatch){.began_us = now, .read_us = now};
}

// A longer gap between two readings means that the watcher itself was kept from running.
enum { MAX_GAP_US = 2 * POLL_MS * 1000 };

// Advances the stopwatch of pid. Call it at least every POLL_MS. A command that
// is held up, because nobody reads its output, counts as stopped.
static void advance(struct stopwatch *w, int pid, int held_up) {
	int64_t now = now_us(), passed = now - w->read_us;
	if (passed < POLL_MS * 1000)
		return;
	struct sample s = {.stopped = held_up};
	take_sample(&s, pid);
	cpu_set_t allowed;
	int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
	if (!s.running && !s.waiting && !s.stopped)
		w->counted_us += smaller(passed, MAX_GAP_US);
	else if (s.cpu_us > w->last.cpu_us)
		w->counted_us += (s.cpu_us - w->last.cpu_us) / smaller(s.running ? s.running : 1, cores);
	w->counted_us = smaller(w->counted_us, now - w->began_us);
	if (s.stopped && !s.running)
		w->stopped_us += smaller(passed, MAX_GAP_US);
	w->was_paused |= passed > SECOND_US || w->stopped_us > SECOND_US;
	w->read_us = now, w->last = s;
}

// Adds the time since the last reading, once the command has ended.
static void finish(struct stopwatch *w) {
	int64_t passed = now_us() - w->read_us;
	w->counted_us += smaller(passed, MAX_GAP_US);
	w->was_paused |= passed > SECOND_US;
}

// A command that stops itself for good is given up too, but was_paused then says that it is no plain hang.
static int is_over(const struct stopwatch *w, int64_t limit_ms) {
	return w->counted_us > limit_ms * 1000 || w->stopped_us > limit_ms * 1000 + 60 * SECOND_US;
}

// The least room that was seen on a disk. Some file systems count no blocks or no inodes.
struct room {
	int64_t kb, inodes;
};

#define AMPLE_ROOM ((struct room){INT32_MAX, INT32_MAX})

static void measure_room(struct room *least, const char *path) {
	struct statvfs disk;
	if (!path || statvfs(path, &disk) != 0)
		return;
	if (disk.f_blocks)
		least->kb = smaller(least->kb, disk.f_bavail * disk.f_frsize >> 10);
	if (disk.f_files && disk.f_favail < INT32_MAX)
		least->inodes = smaller(least->inodes, disk.f_favail);
}
