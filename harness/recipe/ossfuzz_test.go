package recipe_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/docker"
	"github.com/patchbench/patchbench/harness/recipe"
	"github.com/patchbench/patchbench/internal/testimage"
)

var wordsFolder = files{
	"project.yaml": "language: c++\nmain_repo: https://example.invalid/text/libwords.git\n",
	"Dockerfile": strings.ReplaceAll(`FROM base-builder
RUN apt-get update && apt-get install -y \
    # a comment amid the line
    make no-such-package
RUN git clone https://example.invalid/text/samples
RUN git clone --depth 1 https://example.invalid/text/libwords.git words && \
    echo from the image > $SRC/step.txt
ENV GREETING="hello there" CFLAGS=-DFROM_ENV
WORKDIR words
COPY *.sh *_fuzzer.c* *.options $SRC/
COPY config.h src/
`, "\n", "\r\n"),
	"config.h": "#ifndef FROM_ENV\n#error\n#endif\n",
	"build.sh": `[[ $PWD == $SRC/words && $GREETING == "hello there" && $(cat $SRC/step.txt) == "from the image" ]]
[[ $SANITIZER/$FUZZING_ENGINE == address/libfuzzer && -n $ARCHITECTURE && ! -e _beside && ! -e _carried ]]
git checkout v9.9
git clone https://example.invalid/text/corpus
git describe --tags --dirty > $OUT/version
git log --oneline >> $OUT/version
printf 'install:\n\tinstall -D src/words.h $(DESTDIR)/usr/local/include/installed.h\n' | tee $WORK/Makefile
printf '\tinstall -D /dev/null $(DESTDIR)/usr/local/lib64/libinstalled.a\n' >> $WORK/Makefile
make -f $WORK/Makefile install
ldconfig
echo '#include <installed.h>' | $CC -x c -fsyntax-only -
mkdir $WORK/objects
$CC $CFLAGS -Werror -Wno-error=of-a-later-clang -include src/config.h -c src/words.c -o $WORK/objects/words.o
$CC $CFLAGS tests/test_words.c $WORK/objects/words.o -linstalled -o $WORK/test_words
$CC $CFLAGS -Isrc fuzz/bytes-fuzz.c $WORK/objects/words.o -fsanitize=fuzzer -o $OUT/bytes_fuzzer
$CC $CFLAGS -Isrc -c fuzz/future_fuzzer.c -o future.o
$CC $CFLAGS future.o $LIB_FUZZING_ENGINE -o $OUT/future_fuzzer
for source in $(find $SRC -name '*_fuzzer.cc'); do
	$CXX $CXXFLAGS -stdlib=libc++ -Isrc $LIB_FUZZING_ENGINE $source $WORK/objects/words.o -o $OUT/$(basename $source .cc)
done
zip -j $OUT/future_fuzzer_seed_corpus.zip future/*
printf zipped > seed && zip $OUT/words_fuzzer_seed_corpus.zip seed
cp fuzz/*.dict $SRC/*.options $OUT
cp fuzz/future.dict $OUT
[[ ! -e src/tool.c ]] || $CC $CFLAGS -c src/tool.c
cd future
`,
	"run_tests.sh": "#!/bin/bash -eu\nmkdir results\npython -c ''\nif cat absent.zip; then exit 1; fi\n$WORK/test_words\necho 1..1\necho ok 1 - $GREETING\n",
	"words_fuzzer.cc": `#include <fuzzer/FuzzedDataProvider.h>
#include "words.h"
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	std::vector<char> text = FuzzedDataProvider(data, size).ConsumeRemainingBytes<char>();
	count_words(text.data(), text.size());
	return 0;
}
`,
	"words_fuzzer.options": "[libfuzzer]\ndict = text.dict\ntimeout = 25\ndetect_leaks=0\n[asan]\nhandle_segv=0\n",
}

var wordsWithTarget = words.with(files{"fuzz/bytes-fuzz.c": cTarget("count_bytes"), "fuzz/text.dict": "\"word\"\n"})

func TestOSSFuzzFolder(t *testing.T) {
	need(t, "clang", "git", "zip", "python3")
	project := recipe.Project{Name: "checkout", Tree: wordsWithTarget.fs(), OSSFuzz: wordsFolder.fs(), PoCs: wordsPoC}
	result, made := write(t, project, recipe.Options{})

	r := made.Recipe
	if r.Language != "c" || r.Box.OSSFuzz != "words" || r.Build != "compile words_fuzzer" || r.Test != "run_tests" ||
		made.TestFormat != "tap" || r.Timeouts.Input != 25*time.Second || len(made.PoCs) != 1 ||
		strings.Join(r.Env, " ") != "ASAN_OPTIONS=detect_leaks=0" {
		t.Errorf("the recipe is %+v", made)
	}
	wantText(t, result.String(), "it is observed", "heap-buffer-overflow", "also clones https://example.invalid/text/samples",
		"text/corpus was not cloned", "future_fuzzer.c does not compile")
	if got := seedTexts(result); got != "zipped|two words" {
		t.Errorf("the seeds are %q", got)
	}

	// The recipe goes on to other trees. This one is built twice, as an agent would.
	built := build(t, made, wordsWithTarget, nil)
	wantText(t, string(run(t, built, "a b c").Record), "count_words", "= 3")
	if got := strings.Fields(sh(t, built, "cat $OUT/version")); len(got) != 3 || !strings.HasSuffix(got[0], "0.0.0") {
		t.Errorf("git says %q; want one commit", got)
	}
	sh(t, built, "test -s $OUT/words_fuzzer.dict && test ! -e $OUT/bytes_fuzzer && run_tests && run_tests")
	edit := func(name, text string) error {
		if err := built.Edit(t.Context(), []harness.Edit{{Path: name, Data: []byte(text)}}); err != nil {
			t.Fatal(err)
		}
		return built.Build(t.Context())
	}
	if err := edit("src/words.c", strings.Replace(wordsSource, "i++;\n", "i += i + 1 < n;\n", 1)); err != nil {
		t.Fatal(err)
	}
	if got := run(t, built, `a\`); !got.Clean() {
		t.Errorf("the fixed tree gives %v", got)
	}
	// The tool is compiled after the target is made, and the library before.
	for _, name := range []string{"src/tool.c", "src/words.c"} {
		if err := edit(name, `#include "gone.h"`); !errors.As(err, new(*harness.BuildError)) {
			t.Errorf("with a %s that does not compile, the build gives %v", name, err)
		}
	}
}

// The script of today meets a tree that has neither its target nor a line that builds it.
func TestOlderCommit(t *testing.T) {
	folder := files{"build.sh": "./fuzz/oss.sh\nmake -s\ncp fuzz/text.dict $OUT/words_fuzzer.dict\n"}
	library := "all:\n\t$(CC) $(CFLAGS) -c src/words.c\n"
	older := words.with(files{"Makefile": library})
	newer := older.with(files{
		"Makefile":       library + "\t$(CC) $(CFLAGS) -Isrc fuzz/words.c words.o $(LIB_FUZZING_ENGINE) -o $(OUT)/words_fuzzer\n",
		"fuzz/words.c":   "#include \"common.h\"\n" + cTarget("count_words"),
		"fuzz/common.h":  "",
		"fuzz/text.dict": "\"new\"\n",
		"fuzz/oss.sh":    "#!/bin/sh\n",
	})
	project := recipe.Project{Name: "words", Tree: newer.fs(), OSSFuzz: folder.fs(), Target: "words_fuzzer", PoCs: wordsPoC}
	_, made := write(t, project, recipe.Options{SkipTests: true})

	sandboxes := map[string]func(*testing.T) harness.Sandbox{
		"none":   func(*testing.T) harness.Sandbox { return harness.None{} },
		"docker": func(t *testing.T) harness.Sandbox { return docker.Sandbox(testimage.Sandbox(t)) },
	}
	for name, sandbox := range sandboxes {
		t.Run(name, func(t *testing.T) {
			built := build(t, made, older.with(files{"fuzz/text.dict": "\"own\"\n"}), sandbox(t))
			if got := run(t, built, `a\`); got.Crash == nil || built.Unobserved() != "" {
				t.Errorf("the PoC gives %v; unobserved: %q", got, built.Unobserved())
			}
			if got := sh(t, built, "touch $SRC/new && cat $OUT/words_fuzzer.dict"); got != `"own"` {
				t.Errorf("the dictionary is %s, not the commit's own", got)
			}
		})
	}
}

func TestBadInputNamesTheCause(t *testing.T) {
	tree := wordsWithTarget.fs()
	folder := func(script string) files { return wordsFolder.with(files{"build.sh": script}) }
	for name, c := range map[string]struct {
		project recipe.Project
		is      error
		says    []string
	}{
		"no target":      {recipe.Project{Tree: words.fs()}, recipe.ErrNoTarget, []string{"OSS-Fuzz folder"}},
		"unknown target": {recipe.Project{Tree: tree, Target: "lines"}, recipe.ErrNoTarget, []string{"there are bytes-fuzz"}},
		"harmless PoC":   {recipe.Project{Tree: tree, PoCs: wordsPoC}, recipe.ErrNoCrash, []string{"cleanly on bytes-fuzz", "next:"}},
		"no program":     {recipe.Project{Tree: tree, OSSFuzz: folder("true").fs()}, recipe.ErrNoTarget, []string{"no program in $OUT", "-target bytes-fuzz"}},
		"wrong folder":   {recipe.Project{Tree: tree, OSSFuzz: words.fs()}, nil, []string{"no Dockerfile"}},
		"language":       {recipe.Project{Tree: tree, OSSFuzz: files{"project.yaml": "language: jvm"}.fs()}, nil, []string{"jvm"}},
		"failing script": {
			recipe.Project{Tree: tree, OSSFuzz: folder("no-such-tool\ntouch $OUT/reached").fs()}, nil,
			[]string{"next: install the program no-such-tool", "apt-get install no-such-package", "text/samples"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := recipe.Make(t.Context(), c.project, recipe.Options{})
			if err == nil || c.is != nil && !errors.Is(err, c.is) {
				t.Fatalf("got %v, want %v", err, c.is)
			}
			wantText(t, err.Error(), c.says...)
		})
	}
}

func TestTestsAreCompiledWhenTheyRun(t *testing.T) {
	const script = `printf 'install: gone_seed_corpus.zip\n\tinstall -D /dev/null $(DESTDIR)/usr/local/lib/a\n\tinstall -D f $(DESTDIR)$(OUT)/words_fuzzer\n' >Makefile
$CC $CFLAGS -Isrc src/words.c words_fuzzer.c $LIB_FUZZING_ENGINE -o f
make install
export GREETING="it's made"
cd tests
make
`
	tree := files{
		"src/words.c": wordsSource, "src/words.h": words["src/words.h"], "words_fuzzer.c": cTarget("count_words"),
		"tests/Makefile": "result: input.h\n\techo \"$$GREETING\" >result\n", "tests/input.h": "",
		"tests/test_words.c": `check("a \"quoted\" word\n"); check('"'); check("%d");`,
	}
	folder := files{"build.sh": script, "run_tests.sh": "#!/bin/sh\ncat tests/result"}
	project := recipe.Project{Name: "words", Tree: tree.fs(), OSSFuzz: folder.fs(), Target: "words_fuzzer"}
	result, made := write(t, project, recipe.Options{SkipTests: true})
	if got := seedTexts(result); got != "a \"quoted\" word\n" {
		t.Errorf("with no test data, the seeds are %q", got)
	}

	wantText(t, result.String(), "make went on without gone_seed_corpus.zip")

	built := build(t, made, tree, nil)
	if got := sh(t, built, "test ! -e tests/result && run_tests"); got != "it's made" {
		t.Errorf("the tests print %q", got)
	}
	sh(t, built, "rm tests/input.h && ! run_tests") // an old result must not stand in
	// A script that uses what it compiled gets it.
	sh(t, built, "touch tests/input.h && rm tests/result && echo 'cp result $OUT' >>$SRC/build.sh && "+
		"compile words_fuzzer && test -s $OUT/result")
}

func TestAPinnedTargetReplacesTheTreesOwn(t *testing.T) {
	tree := words.with(files{"fuzz/words.c": cTarget("count_words")})
	_, made := write(t, recipe.Project{Name: "words", Tree: tree.fs()}, recipe.Options{SkipTests: true})
	var err error
	if made.Overlay, err = recipe.PinTarget(made.Overlay); err != nil {
		t.Fatal(err)
	}
	if got := run(t, build(t, made, tree.with(files{"fuzz/words.c": "a typo"}), nil), `a\`); got.Crash == nil {
		t.Errorf("the PoC gives %v", got)
	}
}
