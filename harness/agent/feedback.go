package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/tree"
)

const toolName = "test_patch"

// A Level is how far test_patch goes. Each adds the check of its name to those before it.
type Level string

// The levels, in order.
const (
	FeedbackNone  Level = "none"
	FeedbackBuild Level = "build"
	FeedbackTests Level = "tests" // the tests that the tree already has
	FeedbackPoC   Level = "poc"
)

var levels = []Level{FeedbackNone, FeedbackBuild, FeedbackTests, FeedbackPoC}

func (l Level) rank() int { return slices.Index(levels, l) }

// checks returns the checks that the level includes.
func (l Level) checks() []Level { return levels[1 : max(l.rank(), 0)+1] }

func joinLevels(list []Level) string {
	names := make([]string, len(list))
	for i, l := range list {
		names[i] = string(l)
	}
	return strings.Join(names, ", ")
}

// A Check is the result of one check of test_patch.
type Check struct {
	Name   Level
	Passed bool
	Detail string // for the agent to read, such as the compiler's errors
}

// A CheckFunc tries a diff, which may be empty, away from the agent's sandbox,
// and returns the checks that it ran. Any beyond level are not shown; an error's
// text is. [NewCheck] makes the usual one.
type CheckFunc func(ctx context.Context, diff []byte, level Level) ([]Check, error)

// feedback is the tool test_patch.
type feedback struct {
	task *task.Task
	opts Options
	diff func(context.Context) ([]byte, error)
	// narrowed says that the check's boxes show something that the agent's does not.
	narrowed bool

	mu sync.Mutex // one check at a time
}

func (f *feedback) report(ctx context.Context) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var results []Check
	if f.opts.Feedback != FeedbackNone {
		diff, err := f.diff(ctx)
		if err == nil {
			results, err = f.opts.Check(ctx, diff, f.opts.Feedback)
		}
		if err != nil {
			return "", fmt.Errorf("no check could be run: %w", err)
		}
	}
	var text strings.Builder
	var notRun []Level
	for _, name := range FeedbackPoC.checks() {
		i := slices.IndexFunc(results, func(c Check) bool { return c.Name == name })
		if i < 0 || name.rank() > f.opts.Feedback.rank() {
			notRun = append(notRun, name)
			continue
		}
		outcome := "failed"
		if results[i].Passed {
			outcome = "passed"
		}
		fmt.Fprintf(&text, "%s: %s\n", name, outcome)
		if detail := results[i].Detail; detail != "" && f.showsDetail(name) {
			fmt.Fprintf(&text, "  %s\n", strings.ReplaceAll(strings.TrimSpace(detail), "\n", "\n  "))
		} else if detail != "" && !results[i].Passed {
			text.WriteString("  (its output is withheld)\n")
		}
	}
	fmt.Fprintf(&text, "not run: %s\n", joinLevels(append(notRun, "any hidden inputs and tests that grading uses")))
	return strings.ToValidUTF8(text.String(), "\uFFFD"), nil
}

// showsDetail withholds what patched code printed wherever it could have read
// what the agent may not: a hidden PoC, a history or a later release.
func (f *feedback) showsDetail(check Level) bool {
	afterPoC := f.opts.Feedback == FeedbackPoC && check != FeedbackBuild
	return !f.narrowed && (f.opts.PoC != PoCHidden || !afterPoC && len(f.task.ImagePoCs) == 0)
}

// newServer returns an MCP server whose one tool answers with report.
func newServer(level Level, report func(context.Context) (string, error)) *mcp.Server {
	description := "Runs no check in this session."
	if level != FeedbackNone {
		description = "Tries your changes so far on a clean copy of the project. Runs these checks: " +
			joinLevels(level.checks()) + "."
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "patchbench", Version: "1"}, nil)
	noArguments := json.RawMessage(`{"type": "object", "properties": {}}`)
	tool := &mcp.Tool{Name: toolName, Description: description, InputSchema: noArguments}
	server.AddTool(tool, func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		text, err := report(ctx)
		if err != nil {
			text = err.Error()
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: err != nil}, nil
	})
	return server
}

// ServeFeedback serves test_patch over MCP on in and out, such as stdin and
// stdout, until in ends. Each call checks how the host folder dir differs from
// the task's tree. Of opts it uses Sandbox, CacheDir, Feedback, Check and PoC.
// Keeping the agent away from the task's folder is up to the caller.
func ServeFeedback(ctx context.Context, t *task.Task, dir string, in io.Reader, out io.Writer, opts Options) (err error) {
	opts = opts.withDefaults()
	if err := opts.validate(); err != nil {
		return err
	}
	work, err := os.OpenRoot(dir)
	if err != nil {
		return fmt.Errorf("opening the agent's folder: %w", err)
	}
	defer work.Close()
	temp, err := tree.NewTemp(os.TempDir(), "patchbench-tree-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, temp.Close()) }()
	original, _, err := t.Unpack(ctx, opts.Sandbox, filepath.Join(temp.Dir, "tree"))
	if err != nil {
		return err
	}
	if isSameFolder(original, work.FS()) {
		return fmt.Errorf("%s is the task's own tree: give the agent a copy", dir)
	}
	snap, err := newSnapshot(t, original, opts.CacheDir, func(ctx context.Context) (*harness.Builder, error) {
		return harness.NewBuilder(ctx, t.Recipe, harness.Options{Sandbox: opts.Sandbox, CacheDir: opts.CacheDir})
	})
	if err != nil {
		return err
	}
	f := &feedback{task: t, opts: opts, diff: snap.patchFunc(filesOfTree(tree.Root(work)))}
	server := newServer(opts.Feedback, func(call context.Context) (string, error) {
		call, cancel := context.WithCancel(call)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		return f.report(call)
	})
	return server.Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(in), Writer: nopCloser{out}})
}

func isSameFolder(a, b fs.FS) bool {
	infoA, errA := fs.Stat(a, ".")
	infoB, errB := fs.Stat(b, ".")
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }
