// The job watcher runs a build or a test command under a stopwatch that a pause
// or a busy machine does not advance, and reports how the machine fared.
//
//	job TIMEOUT-MS SCRIPT
//
// It exits as the script does. Its report is a line on stderr; job.go is the other side.

#define _GNU_SOURCE
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "machine.h"

// How many processes the kernel has killed for want of memory, on the whole machine.
static long count_oom_kills(void) {
	long kills = 0;
	char line[256];
	FILE *f = fopen("/proc/vmstat", "re");
	while (f && fgets(line, sizeof line, f))
		sscanf(line, "oom_kill %ld", &kills);
	if (f)
		fclose(f);
	return kills;
}

// Ctrl-Z stops only the grader, and the script then waits to print.
static int output_is_full(void) { return poll((struct pollfd[]){{1, POLLOUT, 0}, {2, POLLOUT, 0}}, 2, 0) < 2; }

int main(int argc, char **argv) {
	if (argc != 3)
		return 125;
	long oom_kills = count_oom_kills();
	sigset_t child_ended;
	sigemptyset(&child_ended);
	sigaddset(&child_ended, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_ended, NULL);
	int pid = fork();
	if (pid == 0) {
		setsid(); // so that "kill 0" in a script spares the watcher
		sigprocmask(SIG_UNBLOCK, &child_ended, NULL);
		execl("/bin/sh", "sh", "-c", argv[2], (char *)NULL);
	}
	if (pid <= 0) {
		perror("starting the shell");
		exit(125);
	}

	struct stopwatch watch = start_stopwatch();
	struct room room = AMPLE_ROOM;
	int status = SIGKILL, timed_out = 0;
	for (int ended = 0; !ended && !timed_out;) {
		sigtimedwait(&child_ended, NULL, &(struct timespec){0, POLL_MS * 1000000});
		ended = waitpid(pid, &status, WNOHANG) == pid;
		measure_room(&room, ".");
		measure_room(&room, getenv("OUT"));
		if (!ended)
			advance(&watch, pid, output_is_full());
		timed_out = !ended && is_over(&watch, atoll(argv[1]));
	}
	finish(&watch);
	// The box ends what is still running.
	fprintf(stderr, "\npatchbench job: %d %d %d %ld %ld\n", timed_out, watch.was_paused,
	        count_oom_kills() != oom_kills, (long)room.kb, (long)room.inodes);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
