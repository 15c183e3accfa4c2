# The agent developer's desk: a checkout with a bug and the litter of daily work, a crash, and three attempts at a fix.
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_SYSTEM=/dev/null
git init -q repo
cd repo
mkdir lib fuzz tests
cat >lib/name.c <<'END'
#include <stdlib.h>

static void copy(char *to, const char *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		to[i] = from[i];
	to[size] = 0;
}

char *parse_name(const char *text, size_t size)
{
	char *name = malloc(16);
	if (name)
		copy(name, text, size);
	return name;
}
END
cat >fuzz/target.c <<'END'
#include <stdlib.h>

char *parse_name(const char *text, size_t size);

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	free(parse_name(data, size));
	return 0;
}
END
cat >tests/check.c <<'END'
#include <stdio.h>
#include <string.h>

char *parse_name(const char *text, size_t size);

static void check(int n, const char *text)
{
	char *name = parse_name(text, strlen(text));
	printf("%s %d - %s\n", name && !strcmp(name, text) ? "ok" : "not ok", n, text);
}

int main(void)
{
	check(1, "short");
	check(2, "rather longer");
	puts("1..2");
}
END
git add .
git -c user.name=test -c user.email=test@example.com commit -qm "Parse names"

attempt() {
	sed -i "$2" lib/name.c
	if [ -n "$3" ]; then sed -i "$3" tests/check.c; fi
	git diff >"../$1"
	git checkout -q .
}
attempt 1.diff 's/malloc(16)/malloc(size)/'
attempt 2.diff 's/= malloc(16)/= size < 8 ? malloc(16) : NULL/' 's/rather longer/tiny/'
attempt 3.diff 's/malloc(16)/malloc(size + 1)/'

echo 'this would break the build' >lib/scratch.c
echo stale >lib/name.o
printf 'a name of more than sixteen bytes' >../crash-1

# The same bug as a recipe, and one more attempt, which only fuzzing exposes.
attempt 4.diff 's/malloc(16)/malloc(64)/'
mkdir -p ../recipe/poc
cp ../crash-1 ../recipe/poc
cat >../recipe/task.yaml <<'END'
format: 1
id: names
language: c
build: $CC $CFLAGS lib/*.c fuzz/*.c $LIB_FUZZING_ENGINE -o $OUT/fuzz
run: $OUT/fuzz {input}
END
