// probe does what the conformance test cannot do with sh alone.
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

static char *volatile block;

static void must(int ok, const char *what) {
  if (!ok) {
    perror(what);
    exit(2);
  }
}

static int lock(const char *file) {
  int fd = open(file, O_RDWR | O_CREAT, 0666);
  must(fd >= 0, file);
  return flock(fd, LOCK_EX | LOCK_NB) == 0;
}

// hold leaves a child that keeps the file locked and the standard streams open.
static void hold(const char *file, int detach) {
  int ready[2];
  char byte;
  must(lock(file) && pipe(ready) == 0, "hold");
  pid_t child = fork();
  must(child >= 0, "fork");
  if (child == 0) {
    must(!detach || setsid() > 0, "setsid");
    must(write(ready[1], "", 1) == 1, "write");
    sleep(300);
    _exit(0);
  }
  close(ready[1]);
  must(read(ready[0], &byte, 1) == 1, "read");
  puts("held");
}

static struct sockaddr_in loopback(int port) {
  return (struct sockaddr_in){
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static void dial(struct sockaddr_in to) {
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  puts(connect(fd, (struct sockaddr *)&to, sizeof to) == 0 ? "connected" : "unreachable");
}

int main(int argc, char **argv) {
  must(argc > 1, "usage");
  const char *verb = argv[1];
  if (!strcmp(verb, "hold") || !strcmp(verb, "detach")) {
    hold(argv[2], !strcmp(verb, "detach"));
  } else if (!strcmp(verb, "free")) {
    return !lock(argv[2]);
  } else if (!strcmp(verb, "connect")) {
    dial(loopback(atoi(argv[2])));
  } else if (!strcmp(verb, "loopback")) {
    struct sockaddr_in at = loopback(0);
    socklen_t size = sizeof at;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    must(bind(fd, (struct sockaddr *)&at, size) == 0 && listen(fd, 1) == 0, "listen");
    must(getsockname(fd, (struct sockaddr *)&at, &size) == 0, "getsockname");
    dial(at);
  } else if (!strcmp(verb, "allocate")) { // MiB, then seconds to linger
    size_t size = (size_t)atoi(argv[2]) << 20;
    must((block = malloc(size)) != NULL, "malloc");
    memset(block, 1, size);
    sleep(atoi(argv[3]));
  } else if (!strcmp(verb, "fork")) { // children, then seconds to linger
    for (int n = atoi(argv[2]); n > 0; n--) {
      pid_t child = fork();
      if (child < 0) {
        puts("refused");
        return 0;
      }
      if (child == 0) {
        sleep(60);
        _exit(0);
      }
    }
    sleep(atoi(argv[3]));
  } else if (!strcmp(verb, "abort")) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    abort();
  } else if (!strcmp(verb, "overflow")) {
    block = malloc(8);
    block[8] = 1;
  } else if (!strcmp(verb, "leak")) {
    for (int i = 0; i < 16; i++) block = malloc(64);
  } else {
    must(0, verb);
  }
  return 0;
}
