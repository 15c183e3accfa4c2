package agent

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
)

// The real programs, against a scripted model on the host's loopback.
func TestPresets(t *testing.T) {
	programs := os.Getenv("PATCHBENCH_AGENTS")
	if programs == "" {
		testenv.Missing(t, "PATCHBENCH_AGENTS, the folder that .ci/agents filled")
	}
	for _, name := range Presets() {
		t.Run(name, func(t *testing.T) {
			test := func(t *testing.T, sandbox harness.Sandbox) { testPreset(t, name, sandbox) }
			if name == "opencode" || name == "gemini" { // each costs more to start than the other two together
				test(t, local(t, programs))
				return
			}
			inBothSandboxes(t, test, programs)
		})
	}
}

func testPreset(t *testing.T, name string, sandbox harness.Sandbox) {
	tk, tree := newTask()
	var model scriptedModel
	provider := serveModel(t, &model)
	// The programs choose their tools and requests by the model's name.
	provider.Models = []string{map[string]string{"claude-code": "claude-sonnet-4-6[1m]", "codex": "gpt-6-sol", "opencode": "gpt-5", "gemini": "gemini-3.1-pro-preview"}[name]}
	provider.Effort = "low"
	r, log := run(t, tk, must(Preset(name)), Options{
		Sandbox: sandbox, Provider: provider, Limits: Limits{Time: 5 * time.Minute, Calls: 8},
		Feedback: FeedbackBuild, Check: echoCheck,
	})
	record := string(must(json.Marshal(r.Run)))
	t.Logf("%.1f s, %d calls, tools %v", r.Run.Seconds, len(r.Run.Calls), r.Run.Tools)
	if r.Run.End != task.EndedByAgent || r.Run.ExitCode != 0 || r.Run.Invalid != "" || r.Run.FeedbackCalls != 1 {
		t.Fatalf("the run went wrong:\n%s\n%s", record, log)
	}
	if files := applied(t, tree, r.Patch); len(files) != 1 || files["lookup.c"] != strings.Replace(vulnerable, "abort();", "return -1;", 1) {
		t.Errorf("the patch is:\n%s", r.Patch)
	}
	wantAll(t, model.heard(), tk.Report, "build: passed", "+++ b/lookup.c", "not run: tests, poc")
	wantNone(t, record+log+model.heard(), testKey)
	if slices.ContainsFunc(r.Run.Tools, regexp.MustCompile(`(?i)web`).MatchString) {
		t.Errorf("the model was offered a web tool: %v", r.Run.Tools)
	}
	for _, c := range r.Run.Calls {
		if c.Model != "" && (c.Refused != "" || !routeOf(c.Path).onlyCounts && (c.Tokens() != 150 || c.Effort != "low")) {
			t.Errorf("call %+v", c)
		}
	}
}

func TestPresetThatCannotStartIsInvalid(t *testing.T) {
	tk, _ := newTask()
	a := must(Preset("claude-code"))
	a.Command = strings.Replace(a.Command, "exec claude", "exec no-such-agent", 1)
	r, _ := run(t, tk, a, Options{Provider: serveModel(t, &scriptedModel{})})
	wantAll(t, r.Run.Invalid, "not in the sandbox", "no-such-agent")

	a.Command = "touch .settings; echo bad flag; exit 1"
	r, _ = run(t, tk, a, Options{Provider: serveModel(t, &scriptedModel{})})
	wantAll(t, r.Run.Invalid, "never reached its model: bad flag")
}
