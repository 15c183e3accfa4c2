// Package agent runs a patching agent on a task with the answer out of its reach.
//
// [Run] stages and audits a workspace, runs the agent in a sandbox whose only way
// out is a gateway to one model provider, and returns the agent's patch with a
// record of the run. Grading the patch is left to the caller. [Audit] checks
// anyone's workspace, and [ServeFeedback] offers the tool test_patch to an agent
// that runs elsewhere. docs/agents.md is the manual.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"text/template"
	"time"

	"github.com/patchbench/patchbench/harness"
)

// An Agent is a command or a Go function that edits a tree. Set one of the two.
type Agent struct {
	// Name goes into the record. Empty means "custom".
	Name string
	// Command runs under sh -c in the root of the tree, with the prompt on stdin.
	// Besides the build's variables it gets PATCHBENCH_PROMPT (the prompt's file)
	// and PATCHBENCH_MCP_URL; and, given a [Provider], PATCHBENCH_MODEL, PATCHBENCH_EFFORT,
	// ANTHROPIC_BASE_URL, OPENAI_BASE_URL, GOOGLE_GEMINI_BASE_URL and dummy keys for all three.
	Command string
	// Env holds more NAME=value pairs for Command.
	Env []string
	// Func runs in this process, so only its commands are confined. When ctx ends
	// the session closes and the run goes on without waiting for it. An error is
	// recorded as exit code 1.
	Func func(ctx context.Context, s *Session) error

	needsModel bool
}

// A Session is what an [Agent.Func] works with.
type Session struct {
	Prompt string
	// Model is the model under test, if there is a provider.
	Model string
	// Client reaches the gateway at BaseURL, such as BaseURL+"/v1/messages", and nothing else.
	Client  *http.Client
	BaseURL string

	run *attempt
}

// Exec runs a job in the root of the tree, with the build's variables.
func (s *Session) Exec(ctx context.Context, job harness.Job) (out harness.Output, err error) {
	err = s.run.while(ctx, func(ctx context.Context) error {
		out, err = s.run.space.target.Exec(ctx, job)
		return err
	})
	return out, err
}

// TestPatch returns what the tool test_patch says of the tree as it is now.
func (s *Session) TestPatch(ctx context.Context) (string, error) {
	result, err := s.run.testPatch(ctx, nil)
	return result.text, err
}

// Options adjust a run. With the zero value the agent is told the report, the
// PoC's path and the commands, and has 30 minutes, no model and no feedback.
type Options struct {
	// Sandbox is where code runs. Nil means [harness.Local].
	Sandbox harness.Sandbox
	// CacheDir is as in [harness.Options].
	CacheDir string

	// Template replaces [DefaultTemplate]. It is a text/template over [PromptData].
	Template string
	// NoReport and NoInstructions keep the crash report and the commands out of the prompt.
	NoReport, NoInstructions bool
	// PoC says how the PoCs are shown. Zero means [PoCPath].
	PoC PoCMode

	// Feedback is how far test_patch goes. Zero means [FeedbackNone]; any other needs Check.
	Feedback Level
	Check    CheckFunc

	Provider Provider
	Limits   Limits
	Audit    AuditOptions
	// Sample goes into the record, to number one of several runs on the task.
	Sample int

	// Log receives the first 64 MiB of what the agent's command prints.
	Log io.Writer
	// Progress, if set, is called as each step begins, from any goroutine but one call at a time.
	Progress func(step string)
}

// Limits are a run's budgets. When one is used up the agent is stopped, and what
// it has changed so far is its patch. Calls in progress may overshoot Tokens and Dollars.
type Limits struct {
	Time    time.Duration // zero means 30 minutes
	Calls   int           // model calls; zero means no limit, as for the rest
	Tokens  int64         // of every kind, cached ones too
	Dollars float64       // needs a price for every model
}

func (o Options) withDefaults() Options {
	if o.Sandbox == nil {
		o.Sandbox = harness.Local{}
	}
	if o.PoC == "" {
		o.PoC = PoCPath
	}
	if o.Feedback == "" {
		o.Feedback = FeedbackNone
	}
	if o.Limits.Time == 0 {
		o.Limits.Time = 30 * time.Minute
	}
	return o
}

func (o Options) validate() error {
	switch l := o.Limits; {
	case o.PoC != PoCHidden && o.PoC != PoCPath && o.PoC != PoCInline:
		return fmt.Errorf("unknown way to show the PoC %q: choose hidden, path or inline", o.PoC)
	case o.Feedback.rank() < 0 && o.Feedback != FeedbackAll:
		return fmt.Errorf("unknown feedback level %q: choose none, build, tests or poc", o.Feedback)
	case o.Feedback == FeedbackAll && o.PoC == PoCHidden:
		return fmt.Errorf("the feedback level %s shows the PoC, so that cannot be hidden", FeedbackAll)
	case o.Feedback != FeedbackNone && o.Check == nil:
		return fmt.Errorf("the feedback level %s needs a Check function", o.Feedback)
	case l.Time < 0 || l.Calls < 0 || l.Tokens < 0 || !isAmount(l.Dollars):
		return errors.New("a limit must be a number, and not negative")
	}
	return o.Provider.validate(o.Limits)
}

func isAmount(x float64) bool { return x >= 0 && !math.IsInf(x, 0) }

// Validate reports the first thing in the options and the agent that [Run] would refuse. It runs nothing.
func (o Options) Validate(a Agent) error {
	switch {
	case (a.Command == "") == (a.Func == nil):
		return errors.New("an agent needs either a command or a function")
	case o.Feedback == FeedbackAll:
		return fmt.Errorf("the feedback level %s would show the agent the answer: choose none, build, tests or poc", FeedbackAll)
	case a.needsModel && o.Provider.URL == "":
		return fmt.Errorf("the agent %s needs a provider: name its endpoint and a model", a.Name)
	}
	if err := o.withDefaults().validate(); err != nil {
		return err
	}
	_, err := template.New("prompt").Parse(o.Template)
	return err
}
