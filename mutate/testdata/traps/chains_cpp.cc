#include <cstdio>

struct Loud {
    explicit Loud(int n) : n(n) {}
    ~Loud() { std::printf("~%d ", n); }
    explicit operator bool() const { return n > 1; }
    bool operator!() const { return n > 2; }
    int n;
};

static bool seen(int n)
{
    std::printf("seen ");
    return n > 2;
}

// Trap: a temporary lives through the whole condition, ! is overloaded, and a case may not skip a declaration.
static int target(int kind, int n)
{
    int sum = 0;
    if (Loud(n).n > 0 && seen(n) == true)
        sum += 1;
    if (Loud(n))
        sum += 2;
    else
        sum += 4;
    for (int i = 0; i < n; i++) {
        if (i == 1)
            continue;
        Loud guard(i);
        sum += guard.n;
    }
    switch (kind) {
    case 0:
        if (n > 1 && sum > 2)
            sum -= n - 1;
        break;
    case 1: {
        Loud guard(50);
        sum += guard.n;
        break;
    }
    }
    if (kind == 1) {
        Loud guard(60);
        sum += guard.n;
    } else if (kind == 2) {
        sum *= n + 1;
    }
    return sum;
}

int main()
{
    for (int kind = 0; kind < 3; kind++)
        for (int n = 0; n < 4; n++)
            std::printf("= %d\n", target(kind, n));
}
