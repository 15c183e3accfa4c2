package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/tree"
)

const toolName = "test_patch"

const toolArguments = `{"type": "object", "properties": {"diff": {"type": "string",
	"description": "Optional: a unified diff against the original tree, to try in place of your changes so far."}}}`

// newServer returns an MCP server whose one tool answers with report. That gets a nil diff if the call has none.
func newServer(level Level, report func(ctx context.Context, diff []byte) (toolResult, error)) *mcp.Server {
	description := "Tries your changes so far on a clean copy of the project. "
	switch level {
	case FeedbackNone:
		description = "Runs no check in this session."
	case FeedbackAll:
		description += "Says whether they fix the bug, what they break, and how to reproduce that."
	default:
		description += "Runs these checks: " + joinLevels(level.checks()) + "."
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "patchbench", Version: "1"}, nil)
	tool := &mcp.Tool{Name: toolName, Description: description, InputSchema: json.RawMessage(toolArguments)}
	server.AddTool(tool, func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var result toolResult
		diff, err := givenDiff(call.Params.Arguments)
		if err == nil {
			result, err = report(ctx, diff)
		}
		if err != nil {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: err.Error()}}, IsError: true}, nil
		}
		answer := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: result.text}}}
		if result.data != nil {
			answer.StructuredContent = result.data
		}
		return answer, nil
	})
	return server
}

// givenDiff refuses what it does not know, lest a caller take the result for that of a diff that was passed over.
func givenDiff(arguments json.RawMessage) ([]byte, error) {
	var given struct{ Diff, Patch string }
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&given); err != nil && len(arguments) > 0 {
		return nil, fmt.Errorf("%s takes one argument, the string diff, or none: %w", toolName, err)
	}
	if diff := cmp.Or(given.Diff, given.Patch); diff != "" {
		return []byte(diff), nil
	}
	return nil, nil
}

// ServeFeedback serves test_patch over MCP on in and out, such as stdin and
// stdout, until in ends. A call checks the diff that it is given, or else how the
// host folder dir, if not empty, differs from the task's tree. Of opts it uses
// Sandbox, CacheDir, Feedback, Check and PoC.
// Keeping the agent away from the task's folder is up to the caller.
func ServeFeedback(ctx context.Context, t *task.Task, dir string, in io.Reader, out io.Writer, opts Options) (err error) {
	opts = opts.withDefaults()
	if err := opts.validate(); err != nil {
		return err
	}
	f := &feedback{task: t, opts: opts, diff: func(context.Context) ([]byte, error) {
		return nil, errors.New("the server watches no folder, so pass the argument diff")
	}}
	if dir != "" {
		work, err := os.OpenRoot(dir)
		if err != nil {
			return fmt.Errorf("opening the agent's folder: %w", err)
		}
		defer work.Close()
		temp, err := tree.NewTemp(os.TempDir(), "patchbench-tree-")
		if err != nil {
			return err
		}
		defer temp.Close()
		if err := f.watch(ctx, work, filepath.Join(temp.Dir, "tree")); err != nil {
			return err
		}
	}
	server := newServer(opts.Feedback, func(call context.Context, diff []byte) (toolResult, error) {
		call, cancel := context.WithCancel(call)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		return f.report(call, diff)
	})
	return server.Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(in), Writer: nopCloser{out}})
}

// watch has the tool check how work differs from the task's tree, which it copies into spare if an image holds it.
func (f *feedback) watch(ctx context.Context, work *os.Root, spare string) error {
	original, _, err := f.task.Unpack(ctx, f.opts.Sandbox, spare)
	if err != nil {
		return err
	}
	if isSameFolder(original, work.FS()) {
		return fmt.Errorf("%s is the task's own tree: give the agent a copy", work.Name())
	}
	snap, err := newSnapshot(f.task, original, f.opts.CacheDir, func(ctx context.Context) (*harness.Builder, error) {
		return harness.NewBuilder(ctx, f.task.Recipe, harness.Options{Sandbox: f.opts.Sandbox, CacheDir: f.opts.CacheDir})
	})
	f.diff = snap.patchFunc(filesOfTree(tree.Root(work)))
	return err
}

func isSameFolder(a, b fs.FS) bool {
	infoA, errA := fs.Stat(a, ".")
	infoB, errB := fs.Stat(b, ".")
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }
