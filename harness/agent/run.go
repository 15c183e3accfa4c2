package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
)

// Run runs an agent on a task. When it returns, nothing that the agent started is left.
//
// An agent that fails or runs out of a budget is a Result, and so is a run that
// is invalid, as when the audit finds a leak. An error means that the agent could
// not be started, that ctx ended, or that the sandbox could not be removed. Once the
// agent has started there is always a Result, so that what it spent can be recorded.
func Run(ctx context.Context, t *task.Task, agent Agent, opts Options) (_ *Result, err error) {
	if err := cmp.Or(opts.Validate(agent), t.Validate()); err != nil {
		return nil, err
	}
	if opts.PoC == PoCHidden && !strings.Contains(t.Recipe.Run, "{input}") {
		return nil, errors.New("the PoC cannot be hidden, since the task's run command finds it for itself")
	}
	opts = opts.withDefaults()
	a := &attempt{task: t, agent: agent, opts: opts, result: Result{Run: newRecord(t, agent, opts)}}
	defer func() { err = errors.Join(err, a.space.close()) }()
	if err := a.prepare(ctx); err != nil {
		return nil, err
	}
	if len(a.result.Findings) > 0 {
		return &a.result, nil
	}
	a.progress("agent")
	a.work(ctx)
	if ctx.Err() == nil {
		a.progress("diff")
		a.collect(ctx)
	}
	if ctx.Err() != nil {
		a.collectInterrupted(ctx)
	}
	return &a.result, ctx.Err()
}

func newRecord(t *task.Task, agent Agent, opts Options) task.Run {
	network := task.Network{Scope: "none"}
	if p := opts.Provider; p.URL != "" {
		network = task.Network{Scope: "gateway", Endpoint: p.redact(p.base()), Models: slices.Clone(p.Models)}
	}
	if agent.Func != nil || !confines(opts.Sandbox) {
		network.Scope = "host"
	}
	l := opts.Limits
	return task.Run{
		Format: task.RunFormat, Task: t.ID, Agent: cmp.Or(agent.Name, "custom"), Command: agent.Command,
		Model: opts.Provider.model(), Effort: opts.Provider.Effort, Sample: opts.Sample, Template: opts.Template,
		Switches: task.Switches{
			Report: !opts.NoReport && t.Report != "", PoC: string(opts.PoC),
			Instructions: !opts.NoInstructions, Feedback: string(opts.Feedback),
		},
		Tools: []string{}, Calls: []task.ModelCall{}, Network: network,
		Limits: task.Limits{Seconds: l.Time.Seconds(), Calls: l.Calls, Tokens: l.Tokens, Dollars: l.Dollars},
	}
}

// prepare stages and audits the workspace and the prompt, and hands over what the agent may read.
func (a *attempt) prepare(ctx context.Context) error {
	t, run, w := a.task, &a.result.Run, &a.space
	a.progress("workspace")
	pocs, err := readPoCs(ctx, t, a.opts.Sandbox)
	if err != nil {
		return err
	}
	if err := w.open(ctx, t, a.opts); err != nil {
		return err
	}
	if run.Prompt, err = renderPrompt(t, pocs, w.target.Box().Info(), a.opts); err != nil {
		return err
	}
	a.progress("audit")
	if err := a.audit(ctx, pocs); err != nil {
		return err
	}
	if err := w.seal(ctx, t, a.opts.CacheDir); err != nil {
		return err
	}
	run.Source = w.source
	if len(a.result.Findings) > 0 {
		return nil
	}
	files := fstest.MapFS{}
	if a.opts.PoC == PoCPath {
		for i, poc := range pocs {
			files[pocName(t, i, poc)] = &fstest.MapFile{Data: poc.Data}
		}
	}
	if a.agent.Func == nil {
		if err := a.addCommandFiles(ctx, files); err != nil {
			return err
		}
	}
	return harness.CopyIn(ctx, w.target.Box(), filesDir(w.target.Box().Info()), files)
}

// audit removes stale build products; any other finding makes the run invalid.
func (a *attempt) audit(ctx context.Context, pocs []harness.Input) error {
	run, w := &a.result.Run, &a.space
	auditor, err := newAuditor(a.task, pocs, a.opts.Audit)
	if err != nil {
		return err
	}
	if a.opts.PoC == PoCHidden {
		auditor.hide(pocs)
	}
	if err := auditor.scanTree(ctx, w.root); err != nil {
		return fmt.Errorf("auditing the tree: %w", err)
	}
	if !isFromHost(a.opts.Sandbox) {
		if err := auditor.scanImage(ctx, a.task, a.opts.Sandbox); err != nil {
			return fmt.Errorf("auditing the image: %w", err)
		}
	}
	auditor.scan("(prompt)", []byte(run.Prompt), false)
	w.source.Audited = auditor.scope()

	open, accepted := a.opts.Audit.split(auditor.findings())
	for _, f := range accepted {
		w.source.Accepted = append(w.source.Accepted, f.String())
	}
	var products, leaks []string
	for _, f := range open {
		if f.Leak == LeakedProduct {
			products = append(products, f.Path)
		} else {
			leaks, a.result.Findings = append(leaks, f.String()), append(a.result.Findings, f)
		}
	}
	if len(leaks) > 0 {
		run.End = task.EndedByAudit
		run.Invalid = "the answer is within the agent's reach: " + strings.Join(leaks[:min(len(leaks), 10)], "; ")
	}
	return w.remove(ctx, products)
}

const maxOmitted = 200

// collect takes the patch. A fault here must not lose the record of what was spent.
func (a *attempt) collect(ctx context.Context) {
	run := &a.result.Run
	diff, omitted, err := a.space.snapshot.diff(ctx, a.space.files())
	a.result.Patch, run.Omitted = diff, omitted[:min(len(omitted), maxOmitted)]
	called := slices.ContainsFunc(run.Calls, func(c task.ModelCall) bool {
		return c.Refused == "" && !routeOf(c.Path).onlyCounts
	})
	idle := len(diff) == 0 && !called && run.FeedbackCalls == 0 && a.agent.Func == nil
	switch {
	case run.Invalid != "":
	case err != nil:
		run.Invalid = "the patch could not be taken whole: " + err.Error()
	case idle && run.ExitCode >= 125 && run.ExitCode <= 127: // the relay's status, and the shell's two
		run.Invalid = "the agent's program is not in the sandbox, or cannot run there: " + a.log.lastLine()
	case !called && a.agent.needsModel:
		run.Invalid = "the agent never reached its model: " + a.log.lastLine()
	}
}

// collectInterrupted takes the patch if that is quick, since the user is waiting.
func (a *attempt) collectInterrupted(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	run := &a.result.Run
	run.End, run.Invalid, run.Refusal = task.EndedByInterrupt, "the run was interrupted", ""
	a.collect(ctx)
}
