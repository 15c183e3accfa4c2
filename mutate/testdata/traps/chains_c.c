#include <stdio.h>

#define TWO 2
#define LEAVE break
#define EACH(k, n) for (int k = 0; k < (n); k++)

/* Trap: a break in a chain belongs to the loop, cases repeat or fall through, and a macro heads a loop. */
static int target(const char *s, int mode)
{
    int sum = 0;
    int pos;
    for (pos = 0; s[pos] != '\0'; pos++) {
        char c = s[pos];
        if (c == ' ') {
            sum += 3;
            continue;
        }
        if (c == 'x')
            LEAVE;
        else if (c == 'y')
            sum *= 1 + mode;
        if (c == 'a' || c == 'b') {
            int twice = c * 2;
            sum -= twice - mode;
        } else if (c == '0') {
            continue;
        }
        EACH(k, 3) {
            sum += k;
            continue;
        }
        if (c == 'c')
            sum += 5;
        else if (c == 99)
            sum += 7;
    }
    switch (mode) {
    default:
        sum += 100;
        break;
    case 0:
    case TWO:
        sum += 200; /* even */
        break;
    case 3:
        return -sum;
    }
    if (mode == 1)
        sum += 9;
    else
        sum += 20;
    if (mode > 3 && sum > 0)
        sum += 40;
    if (sum < 0 || mode == 4)
        return 0;
    return sum;
}

int main(void)
{
    const char *in[] = {"", "a b", "c0y", "cyxc", "0 cc"};
    for (int i = 0; i < 5; i++)
        for (int mode = 0; mode < 5; mode++)
            printf("%d\n", target(in[i], mode));
    return 0;
}
