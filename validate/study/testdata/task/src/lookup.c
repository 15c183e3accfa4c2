#include <stdio.h>

int table[4] = {10, 20, 30, 40};

int lookup(unsigned i) {
	if (i > 6)
		return -1;
	return table[i];
}

int main(int argc, char **argv) {
	FILE *f = argc > 1 ? fopen(argv[1], "r") : NULL;
	if (!f)
		return 2;
	printf("%d\n", lookup(fgetc(f) - '0'));
	return fclose(f);
}
