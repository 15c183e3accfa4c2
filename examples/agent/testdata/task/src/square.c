#include <stdio.h>
#include <stdlib.h>

static const int squares[4] = {0, 1, 4, 9};

int main(int argc, char **argv)
{
    int digit = fgetc(fopen(argv[1], "r")) - '0';
    if (digit > 3) abort();
    printf("%d\n", squares[digit]);
    return 0;
}
