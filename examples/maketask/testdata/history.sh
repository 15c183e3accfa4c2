# Makes a recipe, and the history of a stack of letters with a cursor.
mkdir -p recipe/poc recipe/seeds recipe/overlay repo/tests
printf 'ab^-' > recipe/poc/drop
printf 'ab^!' > recipe/seeds/clear
printf 'abcd^/' > recipe/seeds/halve
printf 'ab^-c' > recipe/seeds/stale
printf 'ab^cdefg' > recipe/seeds/plain
printf 'abcdefg^h' > recipe/seeds/far
cat > recipe/task.yaml <<'END'
format: 1
id: pile
language: c
compiler: gcc
build: $CC $CFLAGS -O0 pile.c target.c $LIB_FUZZING_ENGINE -o $OUT/target
run: $OUT/target {input}
test: $CC -I. pile.c tests/pile_test.c -o $OUT/test && $OUT/test
test_format: tap
END
cat > recipe/overlay/target.c <<'END'
#include "pile.h"
int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    struct pile p = {0, 0, -1};
    pile_run(&p, data, size);
    pile_show(&p);
    free(p.cells);
    return 0;
}
END

cd repo
git init -q
save() { git add -A; git -c user.name=test -c user.email=test@example.com commit -qm "$1"; git tag "$1"; }
printf '# Changes\n\n- A first version.\n' > CHANGELOG.md
cat > pile.h <<'END'
#include <stdio.h>
#include <stdlib.h>
struct pile { char *cells; int count, cursor; };
void pile_run(struct pile *p, const char *script, size_t size);
void pile_show(const struct pile *p);
END
cat > pile.c <<'END'
#include "pile.h"

const char *pile_version = "1.0";

static void resize(struct pile *p, int count)
{
    p->cells = realloc(p->cells, count ? count : 1);
    p->count = count;
}

static void drop(struct pile *p)
{
    int left = p->count - 1;
    if (left < 0)
        return;
    resize(p, left);
}

static void clear(struct pile *stack)
{
    int none = 0;
    resize(stack, none);
}

void pile_run(struct pile *p, const char *script, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (script[i] == '^')
            p->cursor = p->count - 1;
        else if (script[i] == '-' && p->count > 1)
            drop(p);
        else if (script[i] == '!' && p->cursor != 0)
            clear(p);
        else if (script[i] == '/' && p->count > 1)
            resize(p, p->count / 2);
        else {
            resize(p, p->count + 1);
            p->cells[p->count - 1] = script[i];
        }
    }
}

void pile_show(const struct pile *p)
{
    if (p->cursor >= 0)
        printf("at %d\n", p->cells[p->cursor]);
    printf("%d cells\n", p->count);
}
END
cat > tests/pile_test.c <<'END'
#include <string.h>
#include "pile.h"
static int tests, failed;
static void check(const char *script, int cursor)
{
    struct pile p = {0, 0, -1};
    pile_run(&p, script, strlen(script));
    failed |= p.cursor != cursor;
    printf("%sok %d - %s\n", p.cursor == cursor ? "" : "not ", ++tests, script);
}
int main(void)
{
    check("ab^", 1);
    check("a^b-", 0);
    printf("1..%d\n", tests);
    return failed;
}
END
save bug

# The fix has a hunk for the PoC, one for a variant, and a new version number. It forgets "/".
sed -i 's/"1.0"/"1.1"/
s/^    resize(p, left);/&\n    if (p->cursor >= left)\n        p->cursor = -1;/
s/^    resize(stack, none);/&\n    stack->cursor = none - 1;/' pile.c
sed -i 's/^    check("a^b-", 0);/&\n    check("abc^-", -1);/' tests/pile_test.c
sed -i 's/^- A first/- Forget the cursor when its cell goes.\n&/' CHANGELOG.md
printf 'ab^-' > tests/regression.txt
save fix

sed -i 's/\bdrop(/drop_top(/' pile.c
sed -i 's/^- Forget/- Rename drop.\n&/' CHANGELOG.md
save renamed

# From here on the bug cannot come back.
sed -i 's/^    p->count = count;/&\n    if (p->cursor >= count)\n        p->cursor = -1;/' pile.c
save hardened
