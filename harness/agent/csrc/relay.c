// The relay runs a command and carries its connections to one loopback port over
// its own stdin and stdout, so that a box needs neither a network nor a mount.
//
//   relay SCRIPT     runs sh -c SCRIPT with the port as $1, and exits as it does
//
// A frame is a connection's number and a size, both big-endian 32-bit, then that
// many bytes. An empty frame opens a new number or closes an old one.

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_LINKS = 128, CHUNK = 32768, FAULT = 125 };

// Replies wait here, so that a client that does not read holds up no other.
static struct link {
	uint32_t id; // 0 for a free slot
	int fd, closing;
	char *pending;
	size_t sent, size;
} links[MAX_LINKS];

static int child_pipe[2];

static void must(int ok, const char *what) {
	if (!ok) {
		fprintf(stderr, "relay: %s: %s\n", what, strerror(errno));
		_exit(FAULT);
	}
}

static void on_child(int sig) {
	int saved = errno;
	ssize_t n = write(child_pipe[1], &sig, 1);
	(void)n;
	errno = saved;
}

static void from_host(void *buf, size_t size) {
	ssize_t n;
	for (; size > 0; buf = (char *)buf + n, size -= n)
		must((n = read(0, buf, size)) > 0, "reading from the host");
}

static void to_host(uint32_t id, const char *data, uint32_t size) {
	uint32_t head[2] = {htonl(id), htonl(size)};
	fwrite(head, sizeof head, 1, stdout);
	fwrite(data, 1, size, stdout);
	must(fflush(stdout) == 0, "writing to the host");
}

static struct link *find(uint32_t id) {
	int i;
	for (i = 0; i < MAX_LINKS; i++)
		if (links[i].id == id)
			return &links[i];
	return NULL;
}

static void take_frame(void) {
	static char data[CHUNK];
	uint32_t head[2];
	from_host(head, sizeof head);
	size_t size = ntohl(head[1]);
	must(size <= CHUNK, "an oversized frame");
	from_host(data, size);
	struct link *l = find(ntohl(head[0]));
	if (l && size == 0) {
		l->closing = 1;
	} else if (l) {
		must((l->pending = realloc(l->pending, l->size + size)) != NULL, "allocating");
		memcpy(l->pending + l->size, data, size);
		l->size += size;
	}
}

// serve moves what it can without waiting, and reports whether the link stays open.
static int serve(struct link *l, int readable) {
	static char data[CHUNK];
	ssize_t n;
	if (l->size > 0) {
		if ((n = send(l->fd, l->pending + l->sent, l->size - l->sent, MSG_NOSIGNAL)) < 0 && errno != EAGAIN)
			return 0;
		if (n > 0 && (l->sent += n) == l->size)
			l->sent = l->size = 0;
	}
	if (readable) {
		if ((n = read(l->fd, data, sizeof data)) == 0 || (n < 0 && errno != EAGAIN))
			return 0;
		if (n > 0)
			to_host(l->id, data, n);
	}
	return !l->closing || l->size > 0;
}

static pid_t start(const char *script, int port) {
	char text[8];
	snprintf(text, sizeof text, "%d", port);
	must(pipe2(child_pipe, O_CLOEXEC | O_NONBLOCK) == 0, "pipe");
	struct sigaction action = {.sa_handler = on_child, .sa_flags = SA_RESTART | SA_NOCLDSTOP};
	sigaction(SIGCHLD, &action, NULL);
	pid_t pid = fork();
	must(pid >= 0, "fork");
	if (pid == 0) {
		setsid();
		close(0);
		must(open("/dev/null", O_RDONLY) == 0 && dup2(2, 1) == 1, "redirecting");
		execl("/bin/sh", "sh", "-c", script, "sh", text, (char *)NULL);
		must(0, "running /bin/sh");
	}
	return pid;
}

int main(int argc, char **argv) {
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	struct sockaddr *any = (struct sockaddr *)&address;
	socklen_t length = sizeof address;
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1, status, i;
	must(argc == 2 && listener >= 0 && bind(listener, any, length) == 0 && listen(listener, MAX_LINKS) == 0 &&
	         getsockname(listener, any, &length) == 0, "listening");
	pid_t child = start(argv[1], ntohs(address.sin_port));

	uint32_t last_id = 0;
	for (;;) {
		struct link *spare = find(0);
		struct pollfd fds[3 + MAX_LINKS] = {{child_pipe[0], POLLIN, 0}, {0, POLLIN, 0}, {spare ? listener : -1, POLLIN, 0}};
		for (i = 0; i < MAX_LINKS; i++)
			fds[3 + i] = (struct pollfd){links[i].id ? links[i].fd : -1, POLLIN | (links[i].size ? POLLOUT : 0), 0};
		if (poll(fds, 3 + MAX_LINKS, -1) < 0)
			continue;
		if (fds[0].revents && read(child_pipe[0], &status, 1) == 1 && waitpid(child, &status, WNOHANG) == child)
			return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		if (fds[1].revents)
			take_frame();
		if (fds[2].revents && (spare->fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0) {
			setsockopt(spare->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
			to_host(spare->id = ++last_id, "", 0);
		}
		for (i = 0; i < MAX_LINKS; i++) {
			struct link *l = &links[i];
			if (l->id && !serve(l, fds[3 + i].revents & ~POLLOUT)) {
				to_host(l->id, "", 0);
				close(l->fd);
				free(l->pending);
				memset(l, 0, sizeof *l);
			}
		}
	}
}
