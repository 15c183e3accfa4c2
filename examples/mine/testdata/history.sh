# Makes a recipe with no PoC, and a history of five bugs: one fixed with a test, one in a sweeping commit, one in passing, and two never.
mkdir -p recipe/overlay recipe/seeds repo/tests
printf 'ab^c' > recipe/seeds/plain
printf 'z?' > recipe/seeds/kind
printf 'a#' > recipe/seeds/past
printf '$' > recipe/seeds/last
cat > recipe/task.yaml <<'END'
format: 1
id: row
language: c
compiler: gcc
build: $CC $CFLAGS -O0 row.c target.c $LIB_FUZZING_ENGINE -o $OUT/target
run: $OUT/target {input}
test: $CC row.c tests/row_test.c -o $OUT/test && $OUT/test
END
cat > recipe/overlay/target.c <<'END'
#include <stdio.h>
int row(const char *, size_t);
int LLVMFuzzerTestOneInput(const char *data, size_t size) { return !printf("%d\n", row(data, size)); }
END
cd repo
git init -q
save() { git add -A; git -c user.name=test -c user.email=test@example.com commit -qm "$2"; git tag "$1"; }
cat > row.c <<'END'
#include <stdlib.h>
static char *cells, kinds[100];
static int count, cursor;

static void drop(void)
{
    count--;
    cells = realloc(cells, count);
}

static int kind(unsigned char c) { return kinds[c]; }

static int last(void) { return cells[count - 1]; }

int row(const char *script, size_t size)
{
    int sum = 0;
    cells = 0, count = 0, cursor = -1;
    for (size_t i = 0; i < size; i++) {
        if (script[i] == '^')
            cursor = count - 1;
        else if (script[i] == '-' && count > 1)
            drop();
        else if (script[i] == '?' && i > 0)
            sum += kind(script[i - 1]);
        else if (script[i] == '!')
            sum += cells[count - 2];
        else if (script[i] == '#')
            sum += cells[count];
        else if (script[i] == '$')
            sum += last();
        else {
            cells = realloc(cells, ++count);
            cells[count - 1] = script[i];
        }
    }
    sum += cursor < 0 ? 0 : cells[cursor];
    free(cells);
    return sum;
}
END
cat > tests/row_test.c <<'END'
#include <string.h>
int row(const char *, size_t);
#define CHECK(script, want) if (row(script, strlen(script)) != want) return 1
int main(void)
{
    CHECK("ab^", 'b');
    return 0;
}
END
for i in $(seq 70); do echo "int entry$i = $((i % 2));"; done > table.c
save start "A row of cells"
sed -i 's/^    cells = realloc(cells, count);/&\n    if (cursor >= count)\n        cursor = -1;/' row.c
sed -i 's/^    free(cells);/    sum += size > 99;\n&/' row.c
sed -i 's/^    return 0;/    if (row(memset((char[100]){0}, 65, 100), 100) != 1) return 1;\n&/' tests/row_test.c
sed -i 's/^    return 0;/    CHECK("ab^-", 0);\n    CHECK("ab^-c", 0);\n&/' tests/row_test.c
save tested "Fix an overflow after a drop"
echo '/* A note. */' >> row.c
save note "Add a note"
sed -i 's/kinds\[100\]/kinds[256]/' row.c
sed -i 's/= 1;/= 2;/' table.c
save untested "Know more kinds"
sed -i 's/sum += cells\[count - 2\]/sum++/' row.c
sed -i 's/^    return 0;/    CHECK("a!", 1);\n    CHECK("ab!", 1);\n&/' tests/row_test.c
save incidental "Count a mark as one"
echo '/* Another. */' >> row.c
save newest "Add another"
