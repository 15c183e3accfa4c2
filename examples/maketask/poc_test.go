package main

import (
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/validate"
)

const commit = `save() { git add -A; git -c user.name=test -c user.email=test@example.com commit -qm "$1"; git tag "$1"; }` + "\n"

func TestTheFixsTestIsThePoC(t *testing.T) {
	p := newProject(t)
	p.sh(`rm -r recipe/poc recipe/overlay
sed -i 's|^build:.*|build: $CC -I. pile.c tests/pile_test.c -o $OUT/test|; s|^run:.*|run: $OUT/test\ncrash: exit-code|; s|^test:.*|test: $OUT/test|' recipe/task.yaml`)
	p.expect(0, "-time 0 -on-stack -shams=false -head renamed", `poc .* is the PoC`, `note: .*best verdict is plausible`)
	p.match("the task", p.sh("cd tasks/pile; cat report.txt src/tests/pile_test.c src/CHANGELOG.md; ls private"),
		`not ok 3 - abc\^-`, `check\("abc\^-"`, `!Forget`, `!benign|developer-tests`)
	reference := []byte(p.sh("cat tasks/pile/private/reference.diff"))
	if v := p.grader().Grade(t.Context(), "reference", reference); v.Outcome != validate.Plausible {
		t.Errorf("the reference: %+v", v)
	}
}

// One task shows a lifted PoC, a moved test, a later test and a changed test command, since a task takes some forty builds.
func TestHistoryThatMovesAndRepeatsTheTest(t *testing.T) {
	p := newProject(t)
	p.sh(commit + `rm -r recipe/poc; cd repo; git checkout -q renamed
git mv tests/pile_test.c tests/all_test.c; ln -s all_test.c tests/pile_test.c
sed -i 's/^    check("abc^-", -1);/\n    check("abc^-",   -1);\n    check("a", -1);/; s/check("a^b-", 0)/check("b^a-", 0)/' tests/all_test.c; save moved
sed -i 's/^    check("ab^", 1);/&\n    check("wxyz^-w", -1);/' tests/all_test.c; save again
sed -i 's/^    printf("1/    check("other", -1);\n&/' tests/all_test.c; save unrelated
sed -i 's/^    p->count = count;/&\n    if (p->cursor >= count)\n        p->cursor = -1;/' pile.c; save safe`)
	const args = "-time 0 -on-stack -shams=false"
	p.interruptAfter("mutate", strings.Fields(args)...)
	p.sh(`sed -i 's/^test: /&true; /' recipe/task.yaml`)
	newest := p.sh("git -C repo rev-parse unrelated safe again | cut -c 1-7")
	ids := strings.Fields(newest)
	p.expect(0, args, `poc +[\d.]+s +an input from the fix's tests`, `corpus +resumed`, `curate +[\d.]+s`, `mutate +resumed`,
		`transplant +resumed +to `+ids[0]+`.*1 clean; the next, `+ids[1]+` clean`, `tests of `+ids[2]+` show the same bug`, `!agent can read`)
	p.match("the tests", p.sh("cat tasks/pile/src/tests/all_test.c"), `"a", -1`, `"other"`, `!abc`, `!wxyz`)
	p.match("the developer tests", p.sh("cat tasks/pile/private/developer-tests.diff"), `\+ +check\("abc`, `\+ +check\("wxyz`)
	p.match("the settings", p.sh("cat tasks/pile/task.yaml"), `test: true; `)
}

func TestDeadTestCommandIsFoundFirst(t *testing.T) {
	p := newProject(t)
	p.sh(commit + `cd repo; git mv tests/pile_test.c tests/all_test.c; save moved`)
	p.expect(1, "-time 0", `(?s)^rejected at recipe: at the head .*pile_test.c.*earlier -head`)
	p.sh(`sed -i 's/^test: .*/test: no-such-runner/' recipe/task.yaml`)
	p.expect(1, "-time 0 -head fix", `(?s)^rejected at recipe: .*no-such-runner`)
}

func TestAnOldTreeGetsItsOwnTestCommand(t *testing.T) {
	testenv.Need(t, "make")
	p := newProject(t)
	p.sh(commit + `sed -i 's/^test: .*/test: sh new.sh/' recipe/task.yaml; cd repo; git checkout -q fix
printf 'check:\n\t$(CC) -O0 -I. pile.c tests/pile_test.c && ./a.out\n' > Makefile; save old
echo 'make check' > new.sh
sed -i 's/^    p->count = count;/&\n    if (p->cursor >= count)\n        p->cursor = -1;/' pile.c; save safe`)
	p.expect(0, "-time 0 -on-stack -shams=false", `retest .*that commit's own is used`)
	p.match("the settings", p.sh("cat tasks/pile/task.yaml"), `test: make .*check`, `test_format: tap`)
}

func TestATestThatBuildsOnlyWithTheFixIsLeftOut(t *testing.T) {
	p := newProject(t)
	p.sh(commit + `cd repo; git checkout -q fix; git reset -q --soft HEAD^
echo 'enum { NO_CURSOR = -1 };' >> pile.h; sed -i 's/p->cursor = -1/p->cursor = NO_CURSOR/' pile.c
sed -i 's/"abc^-", -1/"abc^-", NO_CURSOR/' tests/pile_test.c; git tag -d fix; save fix
echo later > README; save later; cd ..
sed -i 's|^build: |&$CC -I. -fsyntax-only tests/pile_test.c \&\& |' recipe/task.yaml`)
	p.expect(0, "-time 0 -on-stack -shams=false", `it is the head`, `tests do not build without it`)
	p.match("the tests", p.sh("cd tasks/pile/src/tests; ls; cat *"), `a\^b-`, `!NO_CURSOR`, `!regression`)
	p.match("the reference", p.sh("cat tasks/pile/private/reference.diff"), `NO_CURSOR`, `!tests/`)
}
