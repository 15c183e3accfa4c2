#include "../lib/lib.h"

void helper(const char *text) { lib_total(text); }
