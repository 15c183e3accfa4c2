package harness

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/internal/tree"
)

// A prebuilt libFuzzer target cannot fork for each input, and may take far
// longer to start than to run one. So it is given many files at once. Only a
// spotless run counts: after any other, each of its inputs runs alone.

// The most inputs, and bytes of them, for one process.
const (
	maxTogether      = 256
	maxTogetherBytes = 64 << 20
)

// withLibFuzzerFlags returns Run with the flags that a replay needs. To look for
// leaks libFuzzer runs an input twice if it keeps any memory, which doubles its
// output. LeakSanitizer's own check at exit remains.
func (r Recipe) withLibFuzzerFlags() string {
	flags := fmt.Sprintf("-detect_leaks=0 -rss_limit_mb=%d", r.InputMemory>>20)
	return strings.ReplaceAll(r.Run, "{input}", flags+" {input}")
}

// inputsPerProcess says how many inputs a worker takes at a time.
func (r Recipe) inputsPerProcess(inputs, workers int) int {
	if !r.LibFuzzer || r.Output != "" || r.Observe == ObserveOn {
		return 1
	}
	return max(1, min(maxTogether, (inputs+workers-1)/workers))
}

var (
	libFuzzerRunning  = regexp.MustCompile(`Running: \S`)
	libFuzzerExecuted = regexp.MustCompile(`Executed (.+) in (\d+) ms\n`)
)

// asLibFuzzerSaw completes the result of an input that ran alone. It drops the
// processor time, which cannot be compared with that of a shared process.
func asLibFuzzerSaw(r Result) Result {
	r.Returned = libFuzzerExecuted.Match(r.Stderr)
	r.Called, r.CPU = r.Returned || libFuzzerRunning.Match(r.Stderr), 0
	return r
}

// runTogether runs the inputs in one process. It returns their results if every
// one returned in time, and none printed or was reported; otherwise nil.
func (w *worker) runTogether(ctx context.Context, inputs []Input) ([]Result, error) {
	if len(inputs) < 2 || slices.ContainsFunc(inputs, func(in Input) bool { return in.Fresh || in.Timeout > 0 }) {
		return nil, nil
	}
	t, dir := w.target, w.dir()+"-together"
	limit := t.recipe.Timeouts.Input
	// libFuzzer counts in whole seconds; the exact limit is applied below.
	words := []string{fmt.Sprintf("-timeout=%d", limit/time.Second+1)}
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	for n, in := range inputs {
		data, err := in.Bytes()
		if err != nil {
			return nil, fmt.Errorf("running input %s: %w", in.Name, err)
		}
		if files.Len()+len(data) > maxTogetherBytes {
			return nil, nil
		}
		if err := archiveFile(archive, tree.NewFile(strconv.Itoa(n), 0, data)); err != nil {
			return nil, err
		}
		words = append(words, Quote(fmt.Sprintf("%s/%d", dir, n)))
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	out, err := Exec(ctx, w.box(), Job{
		Script: fmt.Sprintf("rm -rf %s && mkdir -p %[1]s/tmp && tar -xof - -C %[1]s || exit\nexec </dev/null\n%s",
			Quote(dir), strings.ReplaceAll(t.recipe.Run, "{input}", strings.Join(words, " "))),
		Env:     w.env(dir, "stderr"),
		Stdin:   &files,
		Timeout: time.Duration(len(inputs)+1) * limit,
	})
	reported := crash.Parse(out.Stderr) != nil || crash.StartupFailure(out.Stderr) != ""
	if err != nil || !out.OK() || len(out.Stdout) > 0 || reported {
		return nil, err
	}
	return executed(out.Stderr, dir, len(inputs), limit), nil
}

// executed returns a result for each of the n files of dir, if the log shows that all returned well within limit.
// libFuzzer's times include pauses, so a slow input runs again under the runner's stopwatch.
func executed(log []byte, dir string, n int, limit time.Duration) []Result {
	lines := libFuzzerExecuted.FindAllSubmatch(log, -1)
	if len(lines) != n {
		return nil
	}
	results := make([]Result, n)
	for i, line := range lines {
		wall, err := time.ParseDuration(string(line[2]) + "ms")
		if err != nil || wall > limit/4 || string(line[1]) != fmt.Sprintf("%s/%d", dir, i) {
			return nil
		}
		results[i] = Result{Called: true, Returned: true, Wall: wall}
	}
	return results
}
