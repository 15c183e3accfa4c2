#include <stdio.h>

int slot(int digit);
char table[8] = "abcdefgh";

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size)
{
	if (size > 0)
		printf("%c\n", table[slot(data[0])]);
	return 0;
}
