package agent

import (
	"cmp"
	"context"
	_ "embed"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/cache"
)

//go:embed csrc/relay.c
var relaySource string

// addCommandFiles adds what runCommand needs in the box. The relay is built once for a toolchain.
func (a *attempt) addCommandFiles(ctx context.Context, files fstest.MapFS) error {
	root, err := cache.Root(a.opts.CacheDir)
	if err != nil {
		return err
	}
	var key cache.Key
	key.AddText(a.space.builder.Fingerprint(), relaySource)
	dir := filepath.Join(root, "relay", key.String())
	err = cache.Fill(dir, func(partial string) error {
		const script = `cd "$OUT" && "$(command -v gcc || command -v clang)" -x c - -o relay >&2 && cat relay && rm relay`
		program, err := a.space.sh(ctx, "building the relay", relaySource, script)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(partial, "relay"), []byte(program), 0o644)
	})
	if err != nil {
		return err
	}
	relay, err := os.ReadFile(filepath.Join(dir, "relay"))
	files["relay"] = &fstest.MapFile{Data: relay, Mode: 0o755}
	files["prompt.txt"] = &fstest.MapFile{Data: []byte(a.result.Run.Prompt)}
	files["agent.sh"] = &fstest.MapFile{Data: []byte(a.agent.Command)}
	return err
}

// runCommand runs the agent under the relay.
func (a *attempt) runCommand(listener *pipeListener, prefix string) (harness.Exit, error) {
	dir := filesDir(a.space.target.Box().Info())
	env := []string{"PATCHBENCH_PROMPT=" + dir + "/prompt.txt"}
	script := `url=http://127.0.0.1:$1` + prefix + `; export PATCHBENCH_MCP_URL="$url/mcp"`
	if model := a.opts.Provider.model(); model != "" {
		env = append(env, "PATCHBENCH_MODEL="+model, "PATCHBENCH_EFFORT="+a.opts.Provider.Effort,
			"ANTHROPIC_API_KEY=dummy", "OPENAI_API_KEY=dummy", "GEMINI_API_KEY=dummy")
		script += ` ANTHROPIC_BASE_URL="$url" OPENAI_BASE_URL="$url/v1" GOOGLE_GEMINI_BASE_URL="$url"`
	}
	// From a file, so that an agent which ends processes by their arguments does not match the relay.
	script += `; exec sh ` + harness.Quote(dir+"/agent.sh") + ` <"$PATCHBENCH_PROMPT"`

	stdin, toRelay := io.Pipe()
	fromRelay, stdout := io.Pipe()
	defer stdin.Close()
	running, cancel := context.WithCancel(a.working)
	defer cancel()
	carried := make(chan error, 1)
	go func() {
		err := (&tunnel{listener: listener, toRelay: toRelay}).carry(fromRelay)
		cancel()
		_, _ = io.Copy(io.Discard, fromRelay)
		carried <- err
	}()
	a.log.to = a.opts.Log
	out, err := a.space.target.Exec(running, harness.Job{
		Script: "exec " + harness.Quote(dir+"/relay") + " " + harness.Quote(script), Env: slices.Concat(env, a.agent.Env),
		Stdin: stdin, Stdout: stdout, Stderr: &a.log,
	})
	stdout.Close()
	stdin.Close()
	return out.Exit, cmp.Or(<-carried, err)
}

const maxLog = 64 << 20

// An agentLog passes on the start of what an agent prints, and keeps the end.
type agentLog struct {
	to      io.Writer // may be nil
	written int
	end     []byte
}

func (l *agentLog) Write(p []byte) (int, error) {
	if n := min(len(p), maxLog-l.written); l.to != nil && n > 0 {
		_, _ = l.to.Write(p[:n]) // a full disk must not look like the agent's failure
		l.written += n
	}
	l.end = append(l.end, p...)
	l.end = l.end[max(0, len(l.end)-2000):]
	return len(p), nil
}

func (l *agentLog) lastLine() string {
	text := strings.TrimSpace(string(l.end))
	return cmp.Or(clip(text[strings.LastIndexByte(text, '\n')+1:]), "it printed nothing")
}
