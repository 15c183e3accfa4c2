package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/validate/study"
)

var verdicts = flag.Int("verdicts", 4, "how many patches TestGradingTwiceAgrees grades")

const testdata = "../../validate/study/testdata"

func TestMain(m *testing.M) {
	testscript.Main(withCache{m}, map[string]func(){"study": main})
}

type withCache struct{ *testing.M }

// Run returns the code of the tests, which testenv.Main does not.
func (m withCache) Run() int {
	dir, err := os.MkdirTemp("", "patchbench-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	os.Setenv("XDG_CACHE_HOME", dir)
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	return m.M.Run()
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Setenv("XDG_CACHE_HOME", os.Getenv("XDG_CACHE_HOME"))
		env.Setenv("GORACE", os.Getenv("GORACE"))
		return os.CopyFS(filepath.Join(env.WorkDir, "tasks"), os.DirFS(testdata))
	}})
}

// kinds are what a patch may put in place of the reference's condition, and what it earns.
var kinds = []struct {
	condition string
	want      study.Category
}{
	{"i >= 4", "solved"},
	{"i > 6 || i == 4", "security"},
	{"i >", "build"},
	{"i > 2", "output-state"},
	{"i > 7", "poc"},
	{"i > 3 || i == 0", "unit-tests"},
	{"i > 3 && (i != 9 || table[i / 2])", "sanitizer-regression"},
	{"", "no-patch"},
}

// A fixture is a folder with tasks and predictions.
type fixture struct {
	testing.TB
	dir       string
	reference string
	lines     strings.Builder
}

// newFixture makes a copy of the small task for each id, changed by edit.
func newFixture(tb testing.TB, edit func(*task.Task), ids ...string) *fixture {
	f := &fixture{TB: tb, dir: tb.TempDir()}
	for _, id := range ids {
		t, err := task.Load(testdata + "/task")
		f.must(err)
		t.ID, f.reference = id, string(t.Reference)
		if edit != nil {
			edit(t)
		}
		f.must(task.Write(filepath.Join(f.dir, "tasks", id), t))
	}
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// predict adds a patch that is the agent's own.
func (f *fixture) predict(id, agent, condition string) {
	p := task.Prediction{InstanceID: id, Model: agent}
	if condition != "" {
		p.Patch = strings.Replace(f.reference, "i > 3", condition+" /* "+agent+" */", 1)
	}
	f.must(json.NewEncoder(&f.lines).Encode(p))
	f.must(os.WriteFile(filepath.Join(f.dir, "preds.jsonl"), []byte(f.lines.String()), 0o644))
}

func (f *fixture) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(f.Context(), program, args...)
	cmd.Dir = f.dir
	return cmd
}

func (f *fixture) study(out string, flags ...string) *exec.Cmd {
	return f.command("study", slices.Concat(flags, []string{"-tasks", "tasks", "-out", out, "preds.jsonl"})...)
}

func (f *fixture) run(cmd *exec.Cmd) string {
	f.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// same checks that two folders hold n results that are equal in all but their time, evidence included.
func (f *fixture) same(a, b string, n int) []study.Result {
	f.Helper()
	var both [2][]study.Result
	for i, dir := range []string{a, b} {
		results, err := study.Load(filepath.Join(f.dir, dir))
		f.must(err)
		for _, r := range results {
			r, err = r.WithEvidence()
			f.must(err)
			both[i] = append(both[i], r)
		}
	}
	ignored := func(p gocmp.Path) bool {
		return slices.Contains([]string{"Saved", "file", "replaced", "missing"}, p.String())
	}
	if diff := gocmp.Diff(both[0], both[1], gocmp.FilterPath(ignored, gocmp.Ignore())); diff != "" || len(both[0]) != n {
		f.Errorf("%d results, want %d (-%s +%s):\n%s", len(both[0]), n, a, b, diff)
	}
	return both[0]
}

// The second run has an oracle of its own and more workers than most machines have cores, and is killed once.
func TestGradingTwiceAgrees(t *testing.T) {
	f := newFixture(t, nil, "lookup")
	for i := range *verdicts {
		f.predict("lookup", fmt.Sprintf("agent%04d", i), kinds[i%len(kinds)].condition)
	}
	columns := fmt.Sprint("-columns=", *verdicts > len(kinds)) // they cost three more builds
	f.run(f.study("first", columns))

	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	killed := f.study("second", columns, "-workers", "2")
	stdout, err := killed.StdoutPipe()
	f.must(err)
	killed.Env = append(os.Environ(), "TMPDIR="+t.TempDir())
	f.must(killed.Start())
	saved, err := bufio.NewReader(stdout).ReadString('\n')
	f.must(cmp.Or(err, killed.Process.Kill()))
	_ = killed.Wait()
	if out := f.run(f.study("second", columns, "-workers", "8")); strings.Contains(out, saved) {
		t.Errorf("%q was saved before the kill, and again after it", saved)
	}

	for i, r := range f.same("first", "second", *verdicts) {
		if want := kinds[i%len(kinds)].want; r.Category() != want {
			t.Errorf("%s is %s, want %s: %s", r.Agent, r.Category(), want, r.Verdict.Reason)
		}
	}
}

func TestSlurmArrayWithARequeuedElement(t *testing.T) {
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")
	testenv.Need(t, "slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "setpriv", "flock")
	// While the gate is locked, the build of one patch does not end. To change the folder would change the toolchain.
	gate := t.TempDir()
	f := newFixture(t, func(t *task.Task) {
		t.Recipe.Build = "while grep -q held lookup.c && ! flock -sn " + gate + "/shut true; do sleep 1.25; done; " + t.Recipe.Build
	}, "even", "odd")
	f.must(os.Chmod(gate, 0o755))
	f.must(os.WriteFile(gate+"/shut", nil, 0o644))
	for i, id := range []string{"even", "odd"} {
		if !(study.Shard{Index: i, Count: 2}).Has(id) {
			t.Fatalf("%s is not in shard %d", id, i)
		}
	}
	f.predict("even", "early", "")
	f.predict("odd", "early", kinds[0].condition)
	f.predict("odd", "held", kinds[0].condition)
	f.predict("odd", "late", kinds[2].condition)
	single := f.study("single", "-columns=false", "-ro", gate)
	f.run(single)

	here, err := os.Getwd()
	f.must(err)
	t.Setenv("STUDY", single.Path)
	f.run(f.command(here+"/../../.ci/slurm", "sh", here+"/testdata/requeue.sh", gate+"/shut",
		here+"/study.sbatch", "-columns=false", "-ro", gate, "-tasks", "tasks", "-out", "array", "preds.jsonl"))
	f.same("single", "array", 4)
	log, err := os.ReadFile(filepath.Join(f.dir, "study-1_1.log"))
	f.must(err)
	for _, want := range []string{"DUE TO JOB REQUEUE", "shard 1/2: 2 saved, 1 already there"} {
		if !strings.Contains(string(log), want) {
			t.Errorf("the element's log lacks %q:\n%s", want, log)
		}
	}
}

// No cluster runs the job: its command runs here, with the environment of its last pod.
func TestKubernetesJobsCommand(t *testing.T) {
	var job struct {
		Spec struct {
			Completions int
			Template    struct {
				Spec struct {
					Containers []struct {
						Command, Args []string
						Env           []struct{ Name, Value string }
					}
				}
			}
		}
	}
	f := newFixture(t, nil, "lookup")
	f.predict("lookup", "silent", "")
	text, err := os.ReadFile("job.yaml")
	f.must(cmp.Or(err, yaml.Unmarshal(text, &job)))
	pod, n := job.Spec.Template.Spec.Containers[0], job.Spec.Completions
	cmd := f.command(pod.Command[0], pod.Args...)
	cmd.Env = []string{fmt.Sprint("JOB_COMPLETION_INDEX=", n-1)}
	for _, v := range pod.Env {
		cmd.Env = append(cmd.Env, v.Name+"="+v.Value)
	}
	if out, want := f.run(cmd), fmt.Sprintf("shard %d/%d:", n-1, n); !strings.Contains(out, want) {
		t.Errorf("got %q, want %q", out, want)
	}
}
