// Traces a command and all that it starts, to learn what a pipeline hides:
// whether one of them died of a given signal.
//
//	signals NUMBER PROGRAM ARG...
//
// It exits with 0 if none did. Any other status means that one did, or that it could not tell.

#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
	int status, command = argc > 2 ? fork() : -1;
	if (command == 0) {
		setenv("LSAN_OPTIONS", "detect_leaks=0", 1); // the leak check aborts a traced process
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
			execvp(argv[2], argv + 2);
		exit(2);
	}
	long follow = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
	if (command < 0 || waitpid(command, &status, 0) < 0 || ptrace(PTRACE_SETOPTIONS, command, NULL, follow) != 0)
		return 2;
	ptrace(PTRACE_CONT, command, NULL, NULL);
	for (int pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
		if (WIFSIGNALED(status) && WTERMSIG(status) == atoi(argv[1]))
			return 1;
		if (WIFSTOPPED(status)) {
			// Tracing stops a process at each event and at its birth. Other signals are its own.
			int from_tracing = status >> 16 || WSTOPSIG(status) == SIGSTOP;
			ptrace(PTRACE_CONT, pid, NULL, from_tracing ? 0L : WSTOPSIG(status));
		} else if (pid == command) {
			return 0;
		}
	}
	return 2;
}
