package validate_test

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/internal/tree"
	"github.com/patchbench/patchbench/validate"
)

var (
	faultRounds = flag.Int("fault-rounds", 6, "how many rounds TestFaultsOfTheMachine runs")
	faultSeed   = flag.Uint64("fault-seed", 0, "the seed of its first round; each further round adds one")
)

// tiny has no headers, to compile quickly. Each of its wrong patches is caught by one input or test alone.
var tiny = files{
	"pick.c": `int pick(int digit)
{
	static volatile char table[4] = "abcd";
	return digit > '3' ? *(volatile char *)0 : table[digit - '0'];
}
`,
	"fuzz/target.c": `int pick(int), putchar(int);
int LLVMFuzzerTestOneInput(const char *data, unsigned long size) { return putchar(pick(data[0])), 0; }
`,
	"tests/check.c": `int pick(int), puts(const char *);
int main(void) { return puts(pick('3') == 'd' ? "1..1\nok 1 - last" : "1..1\nnot ok 1 - last"), pick('3') != 'd'; }
`,
}

func tinyPatch(statement string) []byte {
	return tiny.diff([]string{"pick.c", "\treturn digit", "\t" + statement + "\n\treturn digit"})
}

const tinyFix = "if (digit > '3') return '?';"

// tinyPatches holds a statement for each check that is to fail.
var tinyPatches = map[validate.CheckName]string{
	"":                        tinyFix,
	validate.SecurityCheck:    "if (digit == '4') return '?';",
	validate.OutputStateCheck: tinyFix + " if (digit == '1') return 'x';",
	validate.UnitTestsCheck:   tinyFix + " if (digit == '3') return 'x';",
	// This needs more than the usual 8 MiB of stack.
	validate.SanitizerRegressionCheck: tinyFix + " if (digit == '2') { volatile char deep[digit << 18]; deep[0] = 0; }",
}

// tinyLimit is every time limit of the task, and shorter than a pause.
const tinyLimit = 2 * time.Second

// gradeTiny returns all that a verdict decides and counts, in a line that starts with its outcome.
func gradeTiny(t *testing.T, setup string, patch validate.CheckName, cache string, stage func(string)) (summary, reason string) {
	tk := &task.Task{
		ID: "tiny", TestFormat: "tap", Tree: tiny.fs(), Reference: tinyPatch(tinyFix),
		PoCs: inputs("4"), Crashing: inputs("5"), Benign: inputs("0", "1", "2"),
		Recipe: harness.Recipe{
			Build:    "$CC $CFLAGS -O0 pick.c fuzz/target.c $LIB_FUZZING_ENGINE -o $OUT/target",
			Run:      "$OUT/target {input}",
			Test:     "test -x $OUT/check || $CC pick.c tests/check.c -o $OUT/check && $OUT/check",
			Compiler: harness.GCC, Timeouts: harness.Timeouts{Build: tinyLimit, Input: tinyLimit, Test: tinyLimit},
		},
	}
	// The sanitizer and observation cost most of a round, so only some rounds have them.
	if setup != "sanitized" {
		tk.Recipe.Sanitizer, tk.Recipe.Observe = harness.NoSanitizer, harness.ObserveOff
	}
	grader := validate.NewGrader(tk, validate.Options{
		Sandbox:  map[string]harness.Sandbox{"none": harness.None{}}[setup],
		CacheDir: cache, Workers: 2,
		Progress: func(p validate.Progress) { stage(p.Patch + "/" + p.Step) },
	})
	defer grader.Close()
	stage(firstStage)
	v := grader.Grade(t.Context(), "grading", tinyPatch(tinyPatches[patch]))
	summary = fmt.Sprint(v.Outcome, " ", v.Failure, " ", v.SetAside, len(v.Concerns), " ", v.Compiler)
	for _, c := range v.Checks {
		summary += fmt.Sprintf(" %s:%d/%d", c.Status, c.Bad, c.Total)
	}
	return summary, v.Reason
}

const firstStage = "/starting"

// Whatever the machine does, the verdict is the undisturbed one or an error, and
// the next one from the same cache is the undisturbed one.
//
// The test starts itself again in a mount namespace, with two small disks of its
// own, and from there once more for each grading that it disturbs.
func TestFaultsOfTheMachine(t *testing.T) {
	t.Parallel()
	if order := strings.Split(os.Getenv("TEST_FAULTS_GRADE"), ","); len(order) == 3 {
		summary, reason := gradeTiny(t, order[0], validate.CheckName(order[1]), order[2], func(stage string) { fmt.Println("stage", stage) })
		fmt.Printf("verdict %s\nreason %s\n", summary, reason)
		return
	}
	if disks := os.Getenv("TEST_FAULTS_DISKS"); disks != "" {
		injectFaults(t, disks)
		return
	}
	const mount = `for disk in tmp cache; do
		mkdir -p "$0/$disk" && mount -t tmpfs -o size=48m,nr_inodes=2000 tmpfs "$0/$disk" || exit
	done
	TEST_FAULTS_DISKS=$0 TMPDIR=$0/tmp exec "$@"`
	unshare := []string{"-rm", "sh", "-c", mount, t.TempDir()}
	if exec.Command("unshare", append(unshare, "true")...).Run() != nil {
		testenv.Missing(t, "unshare and user namespaces")
	}
	cmd := exec.CommandContext(t.Context(), "unshare", append(unshare, os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v",
		fmt.Sprint("-fault-rounds=", *faultRounds), fmt.Sprint("-fault-seed=", *faultSeed))...)
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
}

// calmRuns holds how gradings of one setup go when nothing disturbs them.
type calmRuns struct {
	cache     string // holds the tools and the oracle
	stages    []string
	durations map[string]time.Duration
	verdicts  map[validate.CheckName]string
}

func newCalmRuns(t *testing.T, setup, cache string) *calmRuns {
	b := &calmRuns{cache: cache, durations: map[string]time.Duration{}, verdicts: map[validate.CheckName]string{}}
	var began time.Time
	next := func(stage string) {
		if len(b.stages) > 0 {
			b.durations[b.stages[len(b.stages)-1]] = time.Since(began)
		}
		b.stages, began = append(b.stages, stage), time.Now()
	}
	summary, reason := gradeTiny(t, setup, "", cache, next)
	next("")
	if !strings.HasPrefix(summary, "solved") {
		t.Fatalf("undisturbed, the fix is %s: %s", summary, reason)
	}
	// Stages that start no process are over before a fault could strike.
	b.stages = slices.DeleteFunc(b.stages, func(stage string) bool { return b.durations[stage] < 5*time.Millisecond })
	b.verdicts[""] = summary
	return b
}

func (b *calmRuns) verdict(t *testing.T, setup string, patch validate.CheckName) string {
	if b.verdicts[patch] == "" {
		summary, reason := gradeTiny(t, setup, patch, b.cache, func(string) {})
		if !strings.HasPrefix(summary, "failed "+string(patch)) {
			t.Fatalf("undisturbed, the patch that should fail %s is %s: %s", patch, summary, reason)
		}
		b.verdicts[patch] = summary
	}
	return b.verdicts[patch]
}

func choose[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func injectFaults(t *testing.T, disks string) {
	baselines, tally := map[string]*calmRuns{}, map[string]int{}
	patches := slices.Sorted(maps.Keys(tinyPatches))
	for seed := *faultSeed; seed < *faultSeed+uint64(*faultRounds); seed++ {
		random := rand.New(rand.NewPCG(seed, 0))
		// The setup changes seldom, so that a short run pays for one baseline.
		setup := []string{"local", "none", "local", "sanitized", "local"}[seed/10%5]
		if baselines[setup] == nil {
			baselines[setup] = newCalmRuns(t, setup, filepath.Join(disks, "baseline-"+setup))
		}
		base := baselines[setup]
		patch := choose(random, append(patches, "", "", "")...)
		r := round{t: t, random: random, disks: disks, cache: filepath.Join(disks, "cache/round")}
		r.stage = choose(random, base.stages...)
		r.delay = time.Duration(random.Float64() * random.Float64() * float64(base.durations[r.stage]))
		r.fillCache(base.cache)
		want := base.verdict(t, setup, patch)

		kind := faultKinds[seed%uint64(len(faultKinds))]
		got, reason := r.grade(setup, patch, kind)
		what := fmt.Sprintf("seed %d, %s, patch %q, %s %s at %s", seed, setup, patch, kind, r.detail, r.stage)
		outcome := "undisturbed"
		switch {
		case got == "" && r.mayEndGrader:
			outcome = "no verdict"
		case strings.HasPrefix(got, "error") && !strings.Contains(reason, "install"):
			outcome = "error"
		case strings.HasPrefix(got, "failed "+string(patch)+" ") && strings.Contains(got, " error:"):
			outcome = "undisturbed, with another check in error"
		case got != want:
			outcome = "wrong"
			t.Errorf("%s:\n got %s\nwant %s\n%s", what, got, want, reason)
		case r.detail == "":
			outcome = "too late"
		}
		t.Logf("%s: %s %.150s", what, outcome, reason)
		tally[kind+": "+outcome]++
		if next, reason := gradeTiny(t, setup, patch, r.cache, func(string) {}); next != want {
			t.Errorf("%s, the next verdict:\n got %s\nwant %s\n%s", what, next, want, reason)
		}
		for _, pattern := range []string{r.cache + "/*/.partial-*", disks + "/tmp/patchbench-box-*"} {
			if left, _ := filepath.Glob(pattern + "/.lock-*"); len(left) > 0 {
				t.Errorf("%s: the next run left %q", what, left)
			}
		}
	}
	t.Log(tally)
}

var faultKinds = []string{"signal", "pause", "disk", "signal", "inodes", "limit"}

// A round is one grading, in a process of its own, and the fault that strikes it.
type round struct {
	t            *testing.T
	random       *rand.Rand
	disks, cache string
	stage        string        // the fault strikes in this stage,
	delay        time.Duration // so long after it began

	grader       *os.Process
	done         chan struct{} // closed once the grader has printed all
	detail       string        // what the fault was; empty if it came too late
	mayEndGrader bool
}

func (r *round) must(err error) {
	if err != nil {
		r.t.Error(err)
	}
}

// fillCache gives the round what the stages before its own would have made.
func (r *round) fillCache(baseline string) {
	r.must(os.RemoveAll(r.cache))
	switch {
	case r.stage == firstStage:
	case strings.HasPrefix(r.stage, "/") || strings.HasSuffix(r.stage, "/patch") || strings.HasSuffix(r.stage, "/tamper"):
		r.must(tree.Copy(r.cache+"/tools", tree.Dir(baseline+"/tools")))
	default:
		r.must(tree.Copy(r.cache, tree.Dir(baseline)))
	}
}

func (r *round) grade(setup string, patch validate.CheckName, kind string) (summary, reason string) {
	limit := ":"
	if kind == "limit" {
		limit = "ulimit " + choose(r.random, "-S -s unlimited", "-S -s 262144", "-S -s 1024", "-s 4096", "-S -n 64", "-n 64", "-n 256",
			"-S -f 20000", "-f 20", "-f 200", "-S -v 8000000", "-v 8000000", "-d 8000000", "-t 100")
		r.detail, r.mayEndGrader = limit, true
	}
	cmd := exec.CommandContext(r.t.Context(), "sh", "-c", limit+`; exec "$@"`, "sh", os.Args[0], "-test.run=^"+r.t.Name()+"$")
	cmd.Env = append(os.Environ(), fmt.Sprintf("TEST_FAULTS_GRADE=%s,%s,%s", setup, patch, r.cache))
	stdout, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		r.t.Fatal(err)
	}
	r.grader, r.done = cmd.Process, make(chan struct{})
	reached := make(chan struct{}, 1)
	go func() {
		defer close(r.done)
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			switch word, rest, _ := strings.Cut(lines.Text(), " "); {
			case word == "stage" && rest == r.stage && len(reached) == 0:
				reached <- struct{}{}
			case word == "verdict":
				summary = rest
			case word == "reason":
				reason = rest
			}
		}
	}()
	select {
	case <-reached:
		if r.wait(r.delay) {
			r.strike(kind)
		}
	case <-r.done:
	}
	<-r.done
	_ = cmd.Wait() // a grader that ends badly prints no verdict
	return summary, reason
}

// wait reports whether the grader is still at work after d.
func (r *round) wait(d time.Duration) bool {
	select {
	case <-r.done:
		return false
	case <-time.After(d):
		return true
	}
}

func (r *round) strike(kind string) {
	switch kind {
	case "signal":
		signal := choose(r.random, syscall.SIGTERM, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGKILL,
			syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGSEGV, syscall.SIGABRT)
		victims, name := r.chooseVictims()
		if r.mayEndGrader = slices.Contains(victims, r.grader); r.mayEndGrader {
			victims, signal = []*os.Process{r.grader}, syscall.SIGKILL
		}
		if send(victims, signal) {
			r.detail = fmt.Sprintf("(%v) to %s", signal, name)
		}
	case "pause":
		victims, name := r.chooseVictims()
		if send(victims, syscall.SIGSTOP) {
			r.detail = "of " + name
		}
		r.wait(tinyLimit + 300*time.Millisecond)
		send(victims, syscall.SIGCONT)
	case "disk", "inodes":
		r.fillDisk(kind)
	}
}

func send(processes []*os.Process, signal syscall.Signal) (sent bool) {
	for _, p := range processes {
		sent = p.Signal(signal) == nil || sent
	}
	return sent
}

// chooseVictims returns one process that the grader started, all of those, or all and the grader.
func (r *round) chooseVictims() (victims []*os.Process, name string) {
	for len(victims) == 0 && r.wait(time.Millisecond) {
		victims = descendants(r.grader.Pid)
	}
	switch n := r.random.IntN(8); {
	case n < 2 || len(victims) == 0:
		return append(victims, r.grader), "the grader and its commands"
	case n < 3:
		return victims, "all commands"
	}
	// The last are the innermost, which do the work.
	victim := victims[max(r.random.IntN(len(victims)), r.random.IntN(len(victims)))]
	comm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", victim.Pid))
	return []*os.Process{victim}, strings.TrimSpace(string(comm))
}

// descendants returns handles, which stay with their process even if its number is used again.
func descendants(parent int) (all []*os.Process) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			process, err := os.FindProcess(pid)
			status, _ := os.ReadFile("/proc/" + child + "/status")
			if err == nil && strings.Contains(string(status), fmt.Sprintf("PPid:\t%d\n", parent)) {
				all = append(append(all, process), descendants(pid)...)
			}
		}
	}
	return all
}

// fillDisk takes nearly all the space or inodes of a disk, for a moment or until the grader ends.
func (r *round) fillDisk(kind string) {
	disk := choose(r.random, "tmp", "tmp", "tmp", "cache")
	dir := filepath.Join(r.disks, disk, "filler")
	r.must(os.Mkdir(dir, 0o755))
	defer func() { r.must(os.RemoveAll(dir)) }()
	var stat syscall.Statfs_t
	r.must(syscall.Statfs(dir, &stat))
	var left int
	if kind == "inodes" {
		left = choose(r.random, 0, 0, 2, 10, 30)
		for n := range int(stat.Ffree) - left {
			_ = os.WriteFile(filepath.Join(dir, strconv.Itoa(n)), nil, 0o644) // the grader may take some first
		}
	} else {
		left = choose(r.random, 0, 0, 8<<10, 1100<<10, 2<<20)
		_ = os.WriteFile(dir+"/large", make([]byte, int(stat.Bavail)*int(stat.Bsize)-left), 0o644)
	}
	if r.wait(0) {
		r.detail = fmt.Sprintf("(%d left on %s)", left, disk)
	}
	r.wait(choose(r.random, 5*time.Millisecond, 40*time.Millisecond, 300*time.Millisecond, time.Hour))
}
