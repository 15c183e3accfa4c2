package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/docker"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/internal/testimage"
	"github.com/patchbench/patchbench/validate"
)

// openDir returns a folder that the sandbox's user may read.
func openDir(t *testing.T) string {
	dir := t.TempDir()
	if err := errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o755)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// The first three leaks: the network, the history and the task's own folder. Then a
// budget ends the run, and every process with it.
func TestAgentIsConfined(t *testing.T) {
	testenv.Need(t, "bash", "curl")
	t.Setenv("HOST_ONLY", "from-the-host")
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	shown := openDir(t)
	folder := filepath.Join(shown, "task")
	original, tree := newTask()
	marker := fmt.Sprint("987654.", os.Getpid())
	if err := errors.Join(task.Write(folder, original), os.CopyFS(shown, fstest.MapFS{
		"bin/tool": {Data: []byte("#!/bin/sh\necho tool ran\n"), Mode: 0o755}, "task/src/.git/ORIG_HEAD": text(fixID),
		"task/src/sub/.hg/store": text(fixed), "task/src/lookup.o": text("\x7fELF\x00"),
	})); err != nil {
		t.Fatal(err)
	}
	script := fmt.Sprintf(`echo "uid=$(id -u) home=[$(ls -A ~)] task=[$(ls -A %s)]"; env; tool
bash -c 'exec 3<>/dev/tcp/127.0.0.1/%d' && echo reached the host
echo "commits=$(git rev-list --all --reflog | wc -l) objects=$(git fsck --unreachable 2>/dev/null | wc -l) remotes=[$(git remote)] status=[$(git status -s)]"
echo files: $(find . -path ./.git -prune -o -type f -print | sort) end
cmp - "$PATCHBENCH_PROMPT" && cat /scratch/task/poc-1.txt
%s && %s; %s
trap '' TERM HUP; setsid sleep %s &
while :; do curl -sS "$ANTHROPIC_BASE_URL/v1/messages" -d '%s'; done`,
		folder, listener.Addr().(*net.TCPAddr).Port, original.Recipe.Build, original.Recipe.Test, fixCommand, marker, body())

	inBothSandboxes(t, func(t *testing.T, sandbox harness.Sandbox) {
		tk := must(task.Load(folder))
		tk.Recipe.Box.Root = true
		r, log := run(t, tk, Agent{Command: script}, Options{Sandbox: sandbox, Provider: serveModel(t, &scriptedModel{}), Limits: Limits{Calls: 2}})
		wantAll(t, log, "uid=1000 home=[] task=[]", "tool ran", "commits=1 objects=0 remotes=[] status=[]",
			"files: ./lookup.c ./main.c ./tests/run.sh end", "7 trigger", "ok - first", "ANTHROPIC_API_KEY=dummy")
		wantNone(t, log, "from-the-host", "reached the host", testKey, tk.ID)
		source := r.Run.Source
		if len(applied(t, tree, r.Patch)) != 1 || r.Run.Invalid != "" || len(source.Commit) < 40 || source.Digest == "" || len(source.Audited) != 5 ||
			fmt.Sprint(source.Removed) != "["+folder+" sub/.hg .git lookup.o]" || r.Run.Network.Scope != "gateway" {
			t.Errorf("got %+v, with the patch %q", r.Run, r.Patch)
		}
		if tokens, _ := r.Run.Spent(); r.Run.End != task.EndedByCalls || tokens != 300 {
			t.Errorf("ended by %s after %d tokens", r.Run.End, tokens)
		}
		for _, name := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
			if args, _ := os.ReadFile(name); strings.Contains(string(args), marker) {
				t.Errorf("%s is left: %q", name, args)
			}
		}
	}, shown)

	_, err := Run(t.Context(), must(task.Load(folder)), Agent{Command: ":"}, Options{Sandbox: local(t, filepath.Join(folder, "private"))})
	wantAll(t, fmt.Sprint(err), "must stay hidden")
}

func TestFindingStopsTheRun(t *testing.T) {
	tk, tree := newTask()
	tree["meta/fix.patch"] = text(string(diffOf("lookup.c", vulnerable, fixed)))
	tk.Report += "\nFixed in " + fixID[:12]
	r, log := run(t, tk, Agent{Command: "echo started"}, Options{})
	wantAll(t, r.Run.Invalid, "meta/fix.patch", "(prompt)")
	if log != "" || r.Run.End != task.EndedByAudit || len(r.Findings) != 2 {
		t.Errorf("the agent printed %q; %+v", log, r)
	}

	r, log = run(t, tk, Agent{Command: "echo started"}, Options{NoReport: true, Audit: AuditOptions{Reviewed: []string{"meta/*"}}})
	if log != "started\n" || r.Run.Invalid != "" || len(r.Run.Source.Accepted) != 1 {
		t.Errorf("once reviewed, the agent printed %q; %+v", log, r)
	}
}

func TestHiddenPoCMustNotBeWithinReach(t *testing.T) {
	tk, tree := newTask()
	tk.PoCs[0].Data, tree["tests/sample"] = []byte(longPoC), text(longPoC)
	r, _ := run(t, tk, Agent{Command: ":"}, Options{PoC: PoCHidden})
	wantAll(t, r.Run.Invalid, "tests/sample: is a PoC")

	tk.Recipe.Run, tk.Recipe.CrashOnExitCode, tk.Crashing, tk.Benign = "./reproduce", true, nil, nil
	_, err := Run(t.Context(), tk, Agent{Command: ":"}, Options{PoC: PoCHidden})
	wantAll(t, fmt.Sprint(err), "cannot be hidden")
}

// test_patch runs the agent's code in boxes that still have what was taken out of the agent's.
func TestFeedbackCannotShowWhatWasRemoved(t *testing.T) {
	for name, shown := range map[string]bool{"sub/.hg/store": false, "sub/.svn": true} {
		tk, tree := newTask()
		tree[name] = text("history")
		var said string
		ask := func(ctx context.Context, s *Session) (err error) {
			said, err = s.TestPatch(ctx)
			return err
		}
		check := func(context.Context, []byte, Level) ([]Check, error) {
			return []Check{{Name: FeedbackBuild, Detail: "the log"}}, nil
		}
		run(t, tk, Agent{Func: ask}, Options{Feedback: FeedbackBuild, Check: check})
		if strings.Contains(said, "the log") != shown || strings.Contains(said, "withheld") == shown {
			t.Errorf("with %s, test_patch said:\n%s", name, said)
		}
	}
}

const longPoC = "7 trigger, and too long for chance"

func TestTaskInAnImage(t *testing.T) {
	tk, tree := newTask()
	image := fstest.MapFS{
		"work/app/.git/ORIG_HEAD": text(fixID), "work/app/sub/.git": text("gitdir: .."), "out/target": text("stale"), "opt/poc": text(longPoC),
		"meta/copy": text(longPoC), "work/.git/index": text("DIRC"),
		"meta/fix.diff": {Data: tk.Reference, Mode: 0o600}, "clone/.git/index": text("DIRC lookup.c\x00"),
	}
	for name, f := range tree {
		image["work/app/"+name] = f
	}
	sandbox := docker.Sandbox(testimage.With(t, image, "VOLUME /meta"))
	tk.Tree, tk.PoCs, tk.ImagePoCs = nil, nil, []string{"/opt/poc"}
	tk.Recipe.Box = harness.Spec{Image: sandbox.Image, Source: "/work/app", Root: true}
	a := Agent{Command: `echo "uid=$(id -u) left=[$(ls -A /opt /out sub | grep -v ':$' | tr -d '\n')]"; ls .git/ORIG_HEAD 2>/dev/null; ` + fixCommand}

	r, _ := run(t, tk, a, Options{Sandbox: sandbox, PoC: PoCHidden})
	wantAll(t, r.Run.Invalid, "/meta/fix.diff", "/meta/copy", "/clone/.git", "/work/.git")
	wantNone(t, r.Run.Invalid, "/opt/poc")

	tk.Recipe.Box.Scrub = []string{"/meta/fix.diff", "/clone", "/work/.git"}
	r, log := run(t, tk, a, Options{Sandbox: sandbox, PoC: PoCInline})
	wantAll(t, r.Run.Prompt, "7 trigger", "/work/app")
	if log != "uid=1000 left=[]\n" || r.Run.Invalid != "" {
		t.Errorf("the agent printed %q; %+v", log, r.Run)
	}
	wantAll(t, applied(t, tree, r.Patch)["lookup.c"], "if (index > 3) return -1;")
}

// The fifth: the agent's own test collides with the developer's.
func TestAgentsTestsDoNotCollide(t *testing.T) {
	tk, _ := newTask()
	r, _ := run(t, tk, Agent{Command: fixCommand + "; sed -i 's/check 1 9 known-failure/check 5 -1 my-own/' tests/run.sh"}, Options{})
	v := newGrader(t, tk, local(t)).Grade(t.Context(), "", r.Patch)
	if v.Outcome != validate.Solved || v.Check(validate.DeveloperTestsCheck).Status != validate.Pass || !slices.Equal(v.Ignored, []string{"tests/run.sh"}) {
		t.Errorf("got %+v", v)
	}
}

func TestTimeLimit(t *testing.T) {
	tk, _ := newTask()
	r, _ := run(t, tk, Agent{Command: "sleep 3600"}, Options{Limits: Limits{Time: 100 * time.Millisecond}})
	if r.Run.End != task.EndedByTime || r.Run.Invalid != "" || r.Run.Limits.Seconds != 0.1 {
		t.Errorf("got %+v", r.Run)
	}

	sessions, over := make(chan *Session, 1), make(chan struct{})
	defer close(over)
	deaf := func(_ context.Context, s *Session) error {
		sessions <- s
		<-over
		return nil
	}
	r, _ = run(t, tk, Agent{Func: deaf}, Options{Limits: Limits{Time: 100 * time.Millisecond}})
	if _, err := (<-sessions).Exec(t.Context(), harness.Job{Script: ":"}); err == nil || r.Run.End != task.EndedByTime {
		t.Errorf("a command after the end gave %v; %+v", err, r.Run)
	}
}

func TestGoFunction(t *testing.T) {
	tk, _ := newTask()
	var saw []string
	a := Agent{Name: "mine", Func: func(ctx context.Context, s *Session) error {
		resp, err := s.Client.Post(s.BaseURL+messagesPath, "application/json", strings.NewReader(body()))
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		reply := must(io.ReadAll(resp.Body))
		must(s.Exec(ctx, harness.Job{Script: fixCommand}))
		saw = []string{s.Prompt, string(reply), must(s.TestPatch(ctx))}
		return errors.New("gave up")
	}}
	r, log := run(t, tk, a, Options{Provider: serveModel(t, &scriptedModel{}), Feedback: FeedbackBuild, Check: echoCheck})
	wantAll(t, strings.Join(saw, "\n"), r.Run.Prompt, "message_stop", "+    if (index > 3) return -1;")
	if log != "gave up\n" || r.Run.ExitCode != 1 || len(r.Run.Calls) != 1 || r.Run.FeedbackCalls != 1 || r.Run.Prediction(nil).Model != "mine/"+testModel {
		t.Errorf("log %q; %+v", log, r.Run)
	}
}

func TestBadOptions(t *testing.T) {
	provider := func(url string) Provider { return Provider{URL: url, Models: []string{"m"}} }
	const url = "http://127.0.0.1:1"
	for want, opts := range map[string]Options{
		"choose hidden":     {PoC: "shown"},
		"choose none":       {Feedback: "all"},
		"needs a Check":     {Feedback: FeedbackBuild},
		"not negative":      {Limits: Limits{Dollars: math.NaN()}},
		"no default":        {Provider: provider("")},
		"http:// or":        {Provider: provider("localhost:1")},
		"no password":       {Provider: provider("http://me:hunter2@127.0.0.1:1")},
		"but no model":      {Provider: Provider{URL: url}},
		"not a model's":     {Provider: Provider{URL: url, Models: []string{`a"b`}}},
		"needs a price":     {Provider: provider(url), Limits: Limits{Dollars: 1}},
		"unclosed action":   {Template: "{{.Report"},
		"space or a line e": {Provider: Provider{URL: url, Models: []string{"m"}, Key: "hunter2\n"}},
	} {
		got := fmt.Sprint(opts.Validate(Agent{Command: ":"}))
		wantAll(t, got, want)
		wantNone(t, got, "hunter2")
	}
	wantAll(t, fmt.Sprint(Options{}.Validate(Agent{})), "either")
	wantAll(t, fmt.Sprint(Options{}.Validate(must(Preset("codex")))), "needs a provider")
}
