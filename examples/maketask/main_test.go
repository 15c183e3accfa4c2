package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/examples/internal/maker"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/transplant"
	"github.com/patchbench/patchbench/validate"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "-sandbox" {
		main()
	}
	testenv.Main(m)
}

// A project is a folder with the recipe and the repository of testdata/history.sh.
type project struct {
	*testing.T
	dir string
}

func newProject(t *testing.T) project {
	script, err := os.ReadFile("testdata/history.sh")
	if err != nil {
		t.Fatal(err)
	}
	p := project{t, t.TempDir()}
	p.sh(string(script))
	return p
}

func (p project) sh(script string) string {
	p.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = p.dir, []string{"PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func (p project) command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], append([]string{"-sandbox", "none", "-repo", "repo", "-recipe", "recipe", "-fix", "fix", "-out", "tasks/pile"}, args...)...)
	cmd.Dir = p.dir
	return cmd
}

// expect runs the program, and checks its exit code and that its output has each pattern.
func (p project) expect(code int, args string, patterns ...string) {
	p.Helper()
	cmd := p.command(strings.Fields(args)...)
	out, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != code {
		p.Fatalf("exit %d, want %d:\n%s", got, code, out)
	}
	p.Log(string(out))
	p.match("the output", string(out), patterns...)
}

// match checks text against patterns. One that starts with ! must not match.
func (p project) match(what, text string, patterns ...string) {
	p.Helper()
	for _, pattern := range patterns {
		if bare, absent := strings.CutPrefix(pattern, "!"); regexp.MustCompile(bare).MatchString(text) == absent {
			p.Errorf("%s fails %q:\n%s", what, pattern, text)
		}
	}
}

func (p project) expectNoTask() {
	p.Helper()
	if _, err := os.Stat(filepath.Join(p.dir, "tasks/pile")); !errors.Is(err, fs.ErrNotExist) {
		p.Fatalf("there is a task: %v", err)
	}
}

func (p project) interruptAfter(step string, args ...string) {
	cmd := p.command(args...)
	stdout, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		p.Fatal(err)
	}
	var out string
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if out += lines.Text() + "\n"; strings.HasPrefix(lines.Text(), step+" ") {
			_ = cmd.Process.Signal(os.Interrupt)
		}
	}
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(out, step+" ") {
		p.Fatalf("%v:\n%s", cmd.ProcessState, out)
	}
}

func TestMakesAnAdmittedTask(t *testing.T) {
	p := newProject(t)
	const args = "-runs 60 -on-stack" // gdb may be missing
	p.interruptAfter("curate", strings.Fields(args)...)
	p.expectNoTask()
	p.expect(0, args, `curate +resumed +hunks: 2 kept, 1 unrelated, 2 of tests, 1 of notes`, `mutate +[\d.]+s .* no longer applies`,
		`may be incomplete.*pile_show`, `(?m)^pile: admitted`)
	p.match("tasks/", p.sh("ls -A tasks"), `^pile\n$`)

	read := func(name string) string { return p.sh("cat tasks/pile/" + name) }
	p.match("the source", read("src/pile.c"), `drop_top`, `"1.1"`, `!cursor = -1`)
	p.match("the change log", read("src/CHANGELOG.md"), `Rename drop`, `!Forget`)
	p.match("the tests", p.sh("cd tasks/pile/src/tests; ls; cat *"), `a\^b-`, `!abc\^-`, `!regression`)
	p.match("the reference", read("private/reference.diff"), `cursor = -1`, `cursor = \w+ - 1`, `!version`, `!tests/`)
	p.match("the developer tests", read("private/developer-tests.diff"), `\+ +check\("abc`, `regression.txt`, `!CHANGELOG`)
	p.match("the sheet", read(task.ReviewFile), `No person has audited`, `(?s)Kept.*without it, security fails.*Dropped.*pile_version`, `guard +1 +1 +1 `, `!survived`)
	p.match("the unfixed inputs", read("private/unfixed/*"), `/`)
	line := strings.TrimSpace(p.sh(`grep -n 'printf("at' tasks/pile/src/pile.c | cut -d: -f1`))
	p.match("the report", read("report.txt"), `in pile_show \S*pile.c:`+line+`\b`)
	var stored struct{ Made maker.Provenance }
	if err := json.Unmarshal([]byte(read(task.ProvenanceFile)), &stored); err != nil {
		t.Fatal(err)
	}
	made := stored.Made
	if want := p.sh("git -C repo rev-parse fix renamed"); read("private/fix-commits.txt")+made.Search.Commit+"\n" != want || made.Seed != 1 || len(made.Rewrites) == 0 || len(made.Tools) < 2 {
		t.Errorf("provenance: %+v", made)
	}

	loaded, err := task.Load(filepath.Join(p.dir, "tasks/pile"))
	if err != nil {
		t.Fatal(err)
	}
	// The new version number alone would keep the historical patch from applying, so it is left out.
	historical := p.sh(`cd repo; git checkout -q bug; git show fix:pile.c | sed 's/"1.1"/"1.0"/' > pile.c; git diff; git checkout -qf -`)
	if _, err := transplant.Apply(loaded.Tree, []byte(historical), transplant.ApplyOptions{}); err == nil || strings.Count(historical, "\n+ ") != 3 {
		t.Errorf("%v from applying\n%s", err, historical)
	}
	guard := slices.IndexFunc(loaded.Controls, func(c task.Control) bool { return c.Name == "fail-guard-pile_show.diff" })
	if guard < 0 {
		t.Fatalf("the guard is not among %d controls", len(loaded.Controls))
	}
	grader := validate.NewGrader(loaded, validate.Options{Sandbox: harness.None{}, Fast: true})
	defer grader.Close()
	if v := grader.Grade(t.Context(), "guard", loaded.Controls[guard].Diff); v.Failure != validate.OutputStateCheck {
		t.Errorf("the guard: %+v", v)
	}
	p.expect(2, args, `tasks/pile exists`)

	// Neither the interruption nor the fuzzing budget shows in the tree.
	p.sh("mv tasks/pile first")
	p.expect(0, "-time 0 -on-stack -shams=false", `!resumed`)
	p.sh("diff -r first/src tasks/pile/src; diff first/private/reference.diff tasks/pile/private/reference.diff")
}

func TestRejectionsNameTheStep(t *testing.T) {
	for _, tt := range []struct{ name, change, want string }{
		{"no test command", "sed -i /^test/d recipe/task.yaml", `rejected at start: .*no test command`},
		{"harmless input", "printf ab > recipe/poc/drop", `rejected at corpus: .*does not crash on the PoC drop`},
		{"another bug", "cp recipe/seeds/halve recipe/poc/drop", `rejected at corpus: .*does not fix the PoC drop: heap-buffer-overflow in pile_show`},
		{"broken recipe", "sed -i s/target.c/absent.c/ recipe/task.yaml", `rejected at corpus: building the vulnerable tree: the build failed`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p := newProject(t)
			p.sh(tt.change)
			p.expect(1, "-time 0 -on-stack -head fix", tt.want)
			p.expectNoTask()
		})
	}
}

func TestOffStackFilter(t *testing.T) {
	testenv.Need(t, "gdb")
	p := newProject(t)
	p.sh(`cd repo; git checkout -q bug; sed -i 's/^    if (p->cursor >= 0)/    if (p->cursor >= p->count)\n        exit(1);\n&/' pile.c
git -c user.name=test -c user.email=test@example.com commit -qam guard`)
	p.expect(1, "-time 0 -fix HEAD", `rejected at offstack: .*pile_show.*-on-stack`)
	// The guard rejects what crashed and changes no other output, so nothing tells it from a patch that hides the crash.
	p.expect(0, "-time 0 -fix HEAD -on-stack -shams=false", `curate +resumed`, `overridden`, `note: the reference is itself a guard`)
	p.match("the labels", p.sh("cat tasks/pile/private/labels.txt"), `^on-stack\nguard\n$`)
	if a := p.admit(); !a.Admitted || a.TellingInputs+a.TellingTests > 0 {
		t.Errorf("with the label: %+v", a)
	}
	if p.sh("rm tasks/pile/private/labels.txt"); p.admit().Admitted {
		t.Error("admitted without the label")
	}
}

func (p project) grader() *validate.Grader {
	p.Helper()
	loaded, err := task.Load(filepath.Join(p.dir, "tasks/pile"))
	if err != nil {
		p.Fatal(err)
	}
	grader := validate.NewGrader(loaded, validate.Options{Sandbox: harness.None{}, Fast: true})
	p.Cleanup(func() { _ = grader.Close() })
	return grader
}

func (p project) admit() validate.Admission {
	p.Helper()
	a, err := p.grader().Admit(p.Context())
	if err != nil {
		p.Fatal(err)
	}
	return a
}
