// A fork server for a program with its own main, loaded by LD_PRELOAD. It forks
// once the libraries are loaded, before any of the program's own code has run.

#include <stdlib.h>

#include "protocol.h"

__attribute__((constructor)) static void serve(void) {
	unsetenv("LD_PRELOAD");
	unsetenv("LD_BIND_NOW");
	serve_forks();
}
