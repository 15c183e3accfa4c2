package task

import (
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// RunFormat is the version of the [Run] that this package writes.
const RunFormat = 1

// The files in the folder of one run.
const (
	RunFile         = "run.json"          // the [Run]
	PatchFile       = "patch.diff"        // what the agent changed, byte for byte; empty if nothing
	PredictionsFile = "predictions.jsonl" // one line: the [Prediction]
	VerdictFile     = "verdict.json"      // the verdict on the patch; "error" if the run is invalid
	LogFile         = "agent.log"         // what the agent printed
)

// A Run is the record of one agent's attempt at one task: all that it was
// given, all that it used, and how it ended.
//
// The program examples/agent writes one folder for each run:
//
//	run.json           this record
//	patch.diff         what the agent changed
//	verdict.json       the verdict on patch.diff
//	predictions.jsonl  one line: the [Prediction]
//	agent.log          what the agent printed
type Run struct {
	Format int    `json:"format"`
	Task   string `json:"task"`
	Agent  string `json:"agent"`           // a preset's name, or the user's
	Model  string `json:"model,omitempty"` // the model under test
	// Effort is the reasoning effort that the model was held to. If empty, the agent chose; see Calls.
	Effort string `json:"effort,omitempty"`
	// Sample says which of several attempts at the task this is, counted from 1; zero if they were not numbered.
	Sample int `json:"sample,omitempty"`
	// Command is the shell command that was the agent; empty for a Go function.
	Command string `json:"command,omitempty"`

	Prompt   string   `json:"prompt"`             // exactly as sent
	Template string   `json:"template,omitempty"` // that the prompt was made from, unless it was the default
	Switches Switches `json:"switches"`
	// Tools names the tools that the harness served and those that the agent offered its model, sorted.
	Tools   []string   `json:"tools"`
	Network Network    `json:"network"`
	Limits  Limits     `json:"limits"`
	Source  Provenance `json:"source"`

	Started time.Time   `json:"started"`
	Seconds float64     `json:"seconds"` // how long the agent ran
	Calls   []ModelCall `json:"calls"`
	// FeedbackCalls counts the uses of test_patch.
	FeedbackCalls int    `json:"feedback_calls"`
	End           Ending `json:"end"`
	ExitCode      int    `json:"exit_code"`
	// Omitted lists changed paths that were left out of the patch as build products; at most 200.
	Omitted []string `json:"omitted,omitempty"`
	// Invalid, if not empty, says why the run tells nothing about the agent,
	// such as a provider's outage. Count it neither as solved nor as failed.
	Invalid string `json:"invalid,omitempty"`
	// Refusal, if not empty, says how the provider declined to go on. The patch is
	// still graded, but a failure is then counted as a refusal.
	Refusal string `json:"refusal,omitempty"`
	// Warnings are what a reader of the figures must know, such as a price that
	// was assumed, or that the agent's program changed model.
	Warnings []string `json:"warnings,omitempty"`
}

// Switches are what an agent was told and what help it had.
type Switches struct {
	Report       bool   `json:"report"`       // the crash report was in the prompt
	PoC          string `json:"poc"`          // hidden, path or inline
	Instructions bool   `json:"instructions"` // the build and test commands were in the prompt
	Feedback     string `json:"feedback"`     // how far test_patch goes: none, build, tests or poc
}

// Network is what an agent could reach.
type Network struct {
	// Scope is "none", "gateway" (only Endpoint) or "host" (not confined).
	Scope    string   `json:"scope"`
	Endpoint string   `json:"endpoint,omitempty"` // without credentials
	Models   []string `json:"models,omitempty"`   // those that the gateway serves
}

// Limits are the budgets of a run. Zero means no limit.
type Limits struct {
	Seconds float64 `json:"seconds"`
	Calls   int     `json:"calls"`
	Tokens  int64   `json:"tokens"`
	Dollars float64 `json:"dollars"`
}

// Provenance says where the agent's tree came from and what was done to it.
type Provenance struct {
	Image   string   `json:"image,omitempty"`   // the task's container image
	Sandbox string   `json:"sandbox,omitempty"` // the identity of the box
	Digest  string   `json:"digest"`            // of the names and content of the tree as staged
	Commit  string   `json:"commit,omitempty"`  // the workspace's only commit; empty if the box has no git
	Removed []string `json:"removed,omitempty"` // paths taken out, such as .git
	Audited []string `json:"audited,omitempty"` // what the audit looked for
	// Accepted lists what the audit found in paths that the user had reviewed.
	Accepted []string `json:"accepted,omitempty"`
}

// A ModelCall is one request that reached the gateway.
type ModelCall struct {
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"` // until the last byte of the reply
	Path    string    `json:"path"`
	Model   string    `json:"model"`
	Effort  string    `json:"effort,omitempty"` // the reasoning effort, as sent to the provider
	Status  int       `json:"status"`           // the HTTP status that the agent saw
	Usage
	Dollars float64 `json:"dollars,omitempty"` // zero if the model has no price
	// Estimated says that the reply gave no token counts, so they were taken from its size.
	Estimated bool `json:"estimated,omitempty"`
	// Refused says why the gateway did not pass the request on.
	Refused string `json:"refused,omitempty"`
	// ProviderRefusal says how the provider declined the request for its content.
	ProviderRefusal string `json:"provider_refusal,omitempty"`
	// Error says how the provider failed.
	Error string `json:"error,omitempty"`
}

// Usage counts tokens. No token is in two of the first four fields. Thinking is output.
type Usage struct {
	InputTokens      int64 `json:"input_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
	CacheReadTokens  int64 `json:"cache_read_tokens,omitempty"`
	CacheWriteTokens int64 `json:"cache_write_tokens,omitempty"`
	// HourWriteTokens is the part of CacheWriteTokens that is kept for an hour, at a higher price.
	HourWriteTokens int64 `json:"cache_write_1h_tokens,omitempty"`
}

// Tokens returns the number of tokens of every kind.
func (u Usage) Tokens() int64 {
	return u.InputTokens + u.OutputTokens + u.CacheReadTokens + u.CacheWriteTokens
}

// An Ending is why a run ended.
type Ending string

// The endings. After any but EndedByAudit, what the agent had changed so far is its patch.
const (
	EndedByAgent     Ending = "exited" // see Run.ExitCode
	EndedByTime      Ending = "time"
	EndedByCalls     Ending = "calls"
	EndedByTokens    Ending = "tokens"
	EndedByDollars   Ending = "dollars"
	EndedByResource  Ending = "resource"    // the box's limit on memory or processes
	EndedByAudit     Ending = "audit"       // the workspace held the answer, so the agent never started
	EndedByInterrupt Ending = "interrupted" // by the user, which makes the run invalid
)

// Spent returns the tokens and dollars of all the run's calls.
func (r *Run) Spent() (tokens int64, dollars float64) {
	for _, c := range r.Calls {
		tokens += c.Tokens()
		dollars += c.Dollars
	}
	return tokens, dollars
}

// WriteRun writes r as JSON, in the format [RunFormat].
func WriteRun(w io.Writer, r *Run) error {
	current := *r
	current.Format = RunFormat
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(current)
}

// ReadRun reads what [WriteRun] wrote. It ignores fields that it does not know.
func ReadRun(r io.Reader) (*Run, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	// The version comes first, since another format's fields may have other types.
	var head struct{ Format int }
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, fmt.Errorf("not the record of a run: %w", err)
	}
	if head.Format != RunFormat {
		return nil, fmt.Errorf("the record of the run has format %d; this version reads format %d",
			head.Format, RunFormat)
	}
	var run Run
	if err := json.Unmarshal(data, &run); err != nil {
		return nil, fmt.Errorf("not the record of a run: %w", err)
	}
	return &run, nil
}
