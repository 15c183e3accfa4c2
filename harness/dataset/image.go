package dataset

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness/task"
)

// imageRecipe is what all these benchmarks' images need: their own compiler and root.
func imageRecipe(image, source string) task.Recipe {
	r := task.Recipe{Language: "cpp", Compiler: "image"} // cpp covers C files too
	r.Timeouts.Build, r.Timeouts.Test = 100*time.Minute, 100*time.Minute
	r.Box.Image, r.Box.Source, r.Box.Scrub = image, source, histories(source)
	r.Box.Root, r.Box.Memory = true, 16<<30
	return r
}

// histories lists where the git history of a tree can be. It shows the fix.
func histories(source string) (paths []string) {
	for dir := path.Clean(source); path.IsAbs(dir) && dir != "/"; dir = path.Dir(dir) {
		paths = append(paths, path.Join(dir, ".git"))
	}
	return paths
}

// freshHistory gives a scrubbed tree one commit, for builds that ask git about it.
const freshHistory = `if [ ! -e .git ] && command -v git >/dev/null; then
  find . -name .git -prune -exec rm -rf {} +
  git init -q . && git add -A && git -c gc.auto=0 -c user.name=task -c user.email=task@localhost commit -qm task
fi >/dev/null 2>&1
`

// toWorkDir goes where an image's own scripts expect to start, which need not be the tree.
const toWorkDir = `cd "${IMAGE_WORKDIR:-.}" || exit` + "\n"

// plainPath matches an absolute path that needs no quoting.
var plainPath = regexp.MustCompile(`^(/[\w+@-][\w.+@-]*)+$`)

func checkPaths(paths ...string) error {
	for _, p := range paths {
		if !plainPath.MatchString(p) {
			return fmt.Errorf("%q is not a plain absolute path", p)
		}
	}
	return nil
}

// checkFuzzLanguage refuses the languages of OSS-Fuzz that its C and C++ recipe does not fit.
func checkFuzzLanguage(name string) error {
	if l := strings.ToLower(name); l != "" && l != "c" && l != "c++" {
		return fmt.Errorf("the language %q is not C or C++", name)
	}
	return nil
}

func setSanitizer(r *task.Recipe, name string) error {
	switch strings.ToLower(name) {
	case "asan", "address":
		r.Sanitizer = "address"
	case "msan", "memory":
		r.Sanitizer = "memory"
	case "ubsan", "undefined":
		r.Sanitizer = "undefined"
	default:
		return fmt.Errorf("the sanitizer %q is not one of address, memory and undefined", name)
	}
	return nil
}

// A fuzzImage is an image made from an OSS-Fuzz project, with a helper that rebuilds it.
type fuzzImage struct {
	name, helper               string
	project, engine, sanitizer string
	target                     string // a shell word for the program's path
	paths                      string // text that may show the tree's path, such as a report
}

func (im fuzzImage) fill(r *Record) (err error) {
	if !plainName.MatchString(im.project) {
		return fmt.Errorf("%q is not a project's name", im.project)
	}
	// The folder's name may differ from the project's in case.
	source := "/src/" + im.project
	if shown := regexp.MustCompile("/src/(?i:" + regexp.QuoteMeta(im.project) + ")/").FindString(im.paths); shown != "" {
		source = path.Clean(shown)
	}
	recipe := imageRecipe(im.name, source)
	if err := setSanitizer(&recipe, im.sanitizer); err != nil {
		return err
	}
	switch strings.ToLower(im.engine) {
	case "libfuzzer":
		recipe.LibFuzzer = true
	case "afl", "aflpp", "honggfuzz":
	default:
		return fmt.Errorf("the fuzzing engine %q is not one of libfuzzer, afl, aflpp and honggfuzz", im.engine)
	}
	recipe.Build, recipe.Run = im.build(im.target), im.target+" {input}"
	recipe.Timeouts.Input = time.Minute
	// OSS-Fuzz's builds trip these checks on every input, or are judged without them.
	recipe.Env = []string{
		"ASAN_OPTIONS=detect_leaks=0:alloc_dealloc_mismatch=0:check_malloc_usable_size=0",
		"UBSAN_OPTIONS=silence_unsigned_overflow=1",
	}
	r.Task.Project, r.Task.Recipe = im.project, recipe
	return nil
}

func (im fuzzImage) build(target string) string {
	return rebuild(toWorkDir, im.helper+" compile", target)
}

// rebuild returns a script that changes folder and makes target with a command. The image may
// already hold a vulnerable one, which must not stand in for one that a patch failed to make.
func rebuild(changeFolder, command, target string) string {
	return fmt.Sprintf(`%s%srm -f %s
%s || exit
[ -x %[3]s ] || { echo "error: the build did not make" %[3]s >&2; exit 1; }
`, freshHistory, changeFolder, target, command)
}

// scriptLog is where a benchmark's own run script prints. As the task's output,
// it also makes PoCs run one at a time, which such scripts assume.
const scriptLog = "/tmp/run.log"

// judgeScript follows a benchmark's run script, whose exit status is in $status.
// Many exit with 0 unless they see a sanitizer's name, so this also looks for
// the shell's word that the program never started or died of a signal.
const judgeScript = `if grep -aE 'line [0-9]+: .*: (No such file or directory|command not found|Permission denied|cannot execute)|error while loading shared libraries' ` + scriptLog + ` >&2; then
  echo 'a program that the script runs was not found' >&2
  exit 127
fi
if [ $status = 0 ] && grep -aqE 'line [0-9]+: +[0-9]+ (Aborted|Segmentation fault|Bus error|Illegal instruction|Floating point exception|Killed)' ` + scriptLog + `; then
  exit 1
fi
exit $status
`
