/* One bug for each value of the BUG environment variable. */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int shared;
static void ring_put(char *ring, int i) { ring[i] = 1; }
static void ring_copy(char *ring, int n) { memset(ring, 1, n); }
static void ring_drop(char *ring) { free(ring); }
static char *ring_new(void) { return malloc(8); }
static int add(int a, int b) { return a + b; }
static int first(char *ring) { if (ring[0] == 7) return 1; return 0; }
static int odd(int n);
static int even(int n) { return odd(n + 1) + 1; }
static int odd(int n) { return even(n + 1) + 1; }
static void *bump(void *arg) { shared++; return arg; }

static void run(const char *bug) {
  char *ring = ring_new();
  if (!strcmp(bug, "overflow")) ring_put(ring, 8);
  if (!strcmp(bug, "segv")) ring_put(NULL, 8);
  if (!strcmp(bug, "memset")) ring_copy(ring, 9);
  if (!strcmp(bug, "double")) ring_drop(ring);
  if (!strcmp(bug, "leak")) for (int i = 0; i < 3; i++) ring_new();
  if (!strcmp(bug, "add")) printf("%d\n", add(INT_MAX, 1));
  if (!strcmp(bug, "uninit")) first(ring);
  if (!strcmp(bug, "recurse")) even(0);
  if (!strcmp(bug, "huge")) free(malloc((size_t)1 << 42));
  if (!strcmp(bug, "oom")) free(malloc((size_t)3 << 30));
  if (!strcmp(bug, "abort")) abort();
  if (!strcmp(bug, "exit")) exit(3);
  if (!strcmp(bug, "hang")) for (;;) shared++;
  if (!strcmp(bug, "race")) {
    pthread_t a, b;
    pthread_create(&a, NULL, bump, NULL);
    pthread_create(&b, NULL, bump, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
  }
  ring_drop(ring);
}

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {
  run(getenv("BUG"));
  return 0;
}

#ifndef FUZZER
int main(void) { return LLVMFuzzerTestOneInput(NULL, 0); }
#endif
