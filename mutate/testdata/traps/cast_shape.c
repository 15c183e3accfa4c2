#include <stdint.h>
#include <stdio.h>

typedef uintptr_t address;

#define SAME(x) x
#define FIELD(p, name) ((p)->name)
#define NUMBERED(n) part##n

struct pair {
    int low, high;
};

/* Trap: a cast parses as a conjunction, a macro exposes its argument, names a field or pastes a local's name. */
static int target(int low, int bits)
{
    struct pair pair = {7, 8};
    int part1 = bits;
    address mark = low > 0 ? (address)&pair : 0;
    int sum = FIELD(&pair, low) + low + NUMBERED(1);
    if ((address)&pair == mark)
        sum += 10;
    else
        sum += 20;
    if ((SAME(bits ? 0 : 2) == low))
        sum += 100;
    sum *= SAME(low + 2);
    while (bits > 0) {
        int step = 1;
        sum += bits;
        bits -= step;
    }
    return sum;
}

int main(void)
{
    for (int low = 0; low < 3; low++)
        printf("%d %d\n", target(low, 0), target(low, 3));
    return 0;
}
