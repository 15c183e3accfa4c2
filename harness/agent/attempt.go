package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
)

// An attempt is one run in progress.
type attempt struct {
	task   *task.Task
	agent  Agent
	opts   Options
	space  workspace
	result Result

	feedback *feedback
	log      agentLog
	// working ends when the agent must stop.
	working context.Context

	mu   sync.Mutex // guards the start of what busy counts, Progress and FeedbackCalls
	busy sync.WaitGroup
}

// A stopped is why the harness stopped the agent.
type stopped task.Ending

func (s stopped) Error() string { return "the run has ended: " + string(s) }

func (a *attempt) progress(step string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.opts.Progress != nil {
		a.opts.Progress(step)
	}
}

// while does something for the agent, unless its run has ended. The end cancels it and waits for it.
func (a *attempt) while(ctx context.Context, do func(context.Context) error) error {
	a.mu.Lock()
	if a.working.Err() != nil {
		a.mu.Unlock()
		return context.Cause(a.working)
	}
	a.busy.Add(1)
	a.mu.Unlock()
	defer a.busy.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.working, cancel)()
	return do(ctx)
}

func (a *attempt) testPatch(ctx context.Context, diff []byte) (result toolResult, err error) {
	err = a.while(ctx, func(ctx context.Context) error {
		a.progress(toolName)
		a.mu.Lock()
		a.result.Run.FeedbackCalls++
		a.mu.Unlock()
		result, err = a.feedback.report(ctx, diff)
		result.data = nil // some agents' programs would show the model that in place of the text
		return err
	})
	return result, err
}

// work runs the agent until it ends or is stopped, and records how that went.
func (a *attempt) work(ctx context.Context) {
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	a.working = working
	diff := a.space.snapshot.patchFunc(a.space.files())
	a.feedback = &feedback{task: a.task, opts: a.opts, narrowed: a.space.narrowed, diff: diff}
	gateway := newGateway(a.opts.Provider, a.opts.Limits, func(end task.Ending) { stop(stopped(end)) })
	defer gateway.transport.CloseIdleConnections()

	// Without a sandbox other users could reach the port, so each path begins with a secret.
	prefix := "/" + rand.Text()
	listener := newPipeListener()
	server := &http.Server{Handler: http.StripPrefix(prefix, a.handler(gateway)), ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }() // ends with the listener
	context.AfterFunc(working, func() { _, _ = listener.Close(), server.Close() })

	started := time.Now()
	defer time.AfterFunc(a.opts.Limits.Time, func() { stop(stopped(task.EndedByTime)) }).Stop()
	runAgent := a.runCommand
	if a.agent.Func != nil {
		runAgent = a.runFunc
	}
	exit, err := runAgent(listener, prefix)
	a.mu.Lock()
	stop(stopped(task.EndedByAgent))
	a.mu.Unlock()
	a.busy.Wait()

	run := &a.result.Run
	end, _ := errors.AsType[stopped](context.Cause(working))
	run.Started, run.Seconds, run.End, run.ExitCode = started, time.Since(started).Seconds(), task.Ending(end), exit.Code
	if exit.Limit != "" {
		run.End = task.EndedByResource
	}
	gateway.settle(run)
	if err != nil && run.End == task.EndedByAgent {
		run.Invalid = cmp.Or(run.Invalid, "the sandbox failed: "+err.Error())
	}
}

// handler serves test_patch at /mcp, and the gateway.
func (a *attempt) handler(gateway *gateway) http.Handler {
	server := newServer(a.opts.Feedback, a.testPatch)
	tools := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true, StreamKeepAlive: 15 * time.Second})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/mcp" {
			tools.ServeHTTP(w, r)
			return
		}
		err := a.while(r.Context(), func(ctx context.Context) error {
			a.progress("model call")
			gateway.ServeHTTP(w, r.WithContext(ctx))
			return nil
		})
		if err != nil {
			http.Error(w, err.Error(), http.StatusGone)
		}
	})
}

func (a *attempt) runFunc(listener *pipeListener, prefix string) (harness.Exit, error) {
	dial := func(context.Context, string, string) (net.Conn, error) { return listener.dial() }
	transport := &http.Transport{DialContext: dial}
	defer transport.CloseIdleConnections()
	session := &Session{
		Prompt: a.result.Run.Prompt, Model: a.opts.Provider.model(),
		Client: &http.Client{Transport: transport}, BaseURL: "http://localhost" + prefix, run: a,
	}
	done := make(chan error, 1)
	go func() { done <- a.agent.Func(a.working, session) }()
	select {
	case err := <-done:
		if err != nil {
			fmt.Fprintln(&agentLog{to: a.opts.Log}, err)
			return harness.Exit{Code: 1}, nil
		}
	case <-a.working.Done():
	}
	return harness.Exit{}, nil
}
