package corpus

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/patchbench/patchbench/harness"
)

const (
	collectEvery = 3 * time.Second
	// maxFuzzBytes bounds the inputs that libFuzzer is given, and again those that it writes.
	maxFuzzBytes = 256 << 20
	maxFuzzInput = 1 << 20
	// maxFruitless is how often in a row libFuzzer may stop with nothing new.
	maxFruitless = 8
)

// libFuzzer is the undirected stage. The fuzzer's own fork mode would drop
// crashing inputs, so it is simply started again after each crash.
//
// In its folder in the box, it reads old/ and writes to new/, which is emptied
// into old/ while it runs.
type libFuzzer struct {
	*campaign
	target  *harness.Target
	patched bool            // the target has the PoCs fixed, so it can start from crashing inputs too
	enough  func() bool     // reports whether to stop before the budget ends
	shipped []harness.Input // the seeds that the build left

	dir     string
	written int
	met     recent[string]
	pending []harness.Input

	burstLength int // of the longest input, during a burst; else zero
}

// run runs a script in the fuzzer's folder. Its failure is an error.
func (f *libFuzzer) run(ctx context.Context, script string, stdin io.Reader) (harness.Output, error) {
	script = "set -e; cd " + harness.Quote(f.dir) + "\n" + script
	out, err := f.target.Exec(ctx, harness.Job{Script: script, Stdin: stdin, MaxOutput: maxFuzzBytes})
	if err == nil && !out.OK() {
		err = fmt.Errorf("handling libFuzzer's files (%v): %s", out.Exit, harness.Output{Stderr: out.Stderr}.Tail())
	}
	return out, err
}

// newLibFuzzer returns nil, with a note, if the program is not a libFuzzer. It takes
// the dictionary and the seeds that the build left for it, as in OSS-Fuzz.
func (c *campaign) newLibFuzzer(ctx context.Context, target *harness.Target, patched bool) (*libFuzzer, error) {
	f := &libFuzzer{campaign: c, target: target, patched: patched, enough: c.done, dir: target.Box().Info().Out}
	help, err := target.Exec(ctx, harness.Job{Script: target.RunScript("-help=1"), Timeout: time.Minute})
	if err != nil {
		return nil, err
	}
	if !bytes.Contains(slices.Concat(help.Stdout, help.Stderr), []byte("max_total_time")) {
		f.note(unfuzzedNote + ": the run command does not start a program that is linked with $LIB_FUZZING_ENGINE")
		return nil, nil
	}
	list, err := f.run(ctx, "ls", nil)
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(string(list.Stdout), "\n") {
		program := strings.TrimSuffix(strings.TrimSuffix(name, ".dict"), seedZipSuffix)
		mention := regexp.MustCompile(`/` + regexp.QuoteMeta(program) + `["']?\s`)
		if program == name || !mention.MatchString(target.RunScript("")) {
			continue
		}
		file, err := f.run(ctx, "cat ./"+harness.Quote(name), nil)
		if err == nil && strings.HasSuffix(name, seedZipSuffix) {
			f.shipped, err = readZip(bytes.NewReader(file.Stdout), int64(len(file.Stdout)))
		} else if err == nil {
			var words [][]byte
			words, err = parseDictionary(file.Stdout)
			f.words = append(f.words, words...)
		}
		if err != nil {
			f.note(fmt.Sprintf("going on without $OUT/%s: %v", name, err))
		}
	}
	return f, nil
}

// seeds returns the inputs that the fuzzer will not crash on.
func (f *libFuzzer) seeds() []Entry {
	seeds := Reduce(f.benign.entries, DefaultMaxBenign)
	if f.patched {
		seeds = slices.Concat(f.pocs, Reduce(f.crashing.entries, DefaultMaxCrashing), seeds)
	}
	return seeds
}

// prepareFolder makes the fuzzer's folder, with the dictionary and the seeds.
func (f *libFuzzer) prepareFolder(ctx context.Context, seeds []Entry) error {
	f.dir = f.target.Box().Info().Scratch
	var archive, dictionary bytes.Buffer
	w := tar.NewWriter(&archive)
	write := func(name string, data []byte) {
		// Writing to memory cannot fail.
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))})
		_, _ = w.Write(data)
	}
	for _, e := range seeds {
		if e.exposes || e.size > maxFuzzInput || archive.Len() > maxFuzzBytes/4 {
			continue
		}
		data, err := e.Input.Bytes()
		if err != nil {
			return err
		}
		write(fmt.Sprintf("old/%x", sha1.Sum(data)), data) // libFuzzer's name for it
	}
	for _, word := range f.words {
		dictionary.WriteByte('"')
		for _, b := range word {
			fmt.Fprintf(&dictionary, `\x%02x`, b)
		}
		dictionary.WriteString("\"\n")
	}
	write("dict", append(dictionary.Bytes(), "# libFuzzer refuses an empty file\n"...))
	_ = w.Close()
	_, err := f.run(ctx, "rm -rf fuzz; mkdir fuzz; cd fuzz; mkdir old new taken; : >log; tar -xmof -", &archive)
	f.dir += "/fuzz"
	return err
}

func (f *libFuzzer) fuzz(ctx context.Context, limit budget) error {
	f.begin(Undirected)
	if err := f.prepareFolder(ctx, f.seeds()); err != nil {
		return err
	}
	end := time.Now().Add(limit.time)
	for start, fruitless := uint64(0), 0; ctx.Err() == nil && !f.enough(); start++ {
		left := budget{runs: limit.runs - f.progress.Runs}
		if limit.time > 0 {
			left.time = time.Until(end)
		}
		if limit.time > 0 && left.time <= 0 || limit.runs > 0 && left.runs <= 0 {
			break
		}
		before := f.written
		log, err := f.session(ctx, left, start)
		if err != nil {
			return err
		}
		fruitless++
		if f.written > before {
			fruitless = 0
		}
		if fruitless == maxFruitless {
			f.note("undirected fuzzing ended early, as libFuzzer keeps stopping with nothing new:\n" + log)
			break
		}
		if f.written > maxFuzzBytes {
			f.note(fmt.Sprintf("undirected fuzzing ended early, at its limit of %d MiB of inputs", maxFuzzBytes>>20))
			break
		}
	}
	return cmp.Or(ctx.Err(), f.screenPending())
}

func (f *libFuzzer) job(limit budget, start uint64) harness.Job {
	seconds := func(d time.Duration) int { return int(math.Ceil(d.Seconds())) }
	args := []string{
		fmt.Sprint("-seed=", (f.opts.Seed*1000003+start)%math.MaxInt32+1), // zero would be random
		fmt.Sprint("-max_total_time=", seconds(limit.time)),
		fmt.Sprint("-runs=", cmp.Or(min(max(limit.runs, 0), math.MaxInt32), -1)),
		fmt.Sprint("-timeout=", seconds(cmp.Or(f.timeout, harness.DefaultInputTimeout))),
		"-dict=" + f.dir + "/dict", "-artifact_prefix=" + f.dir + "/new/",
		"-close_fd_mask=3", "-reload=0", "-detect_leaks=0", "-rss_limit_mb=2560",
		"-print_final_stats=1", "-print_funcs=0", f.dir + "/new", f.dir + "/old",
	}
	// Naming the frames of a crash would take longer than starting again.
	const noSymbols = `for v in ASAN MSAN UBSAN; do eval "export ${v}_OPTIONS=\"\$${v}_OPTIONS:symbolize=0\""; done`
	toLog := "exec >" + harness.Quote(f.dir+"/log") + " 2>&1"
	job := harness.Job{Script: toLog + "\n" + noSymbols + "\n" + f.target.RunScript(append(f.burstFlags(), args...)...)}
	if limit.time > 0 {
		job.Timeout = limit.time + 3*time.Second // libFuzzer ignores its limit while it loads the seeds
	}
	return job
}

// session runs libFuzzer until it stops, and returns the end of its log.
func (f *libFuzzer) session(ctx context.Context, limit budget, start uint64) (log string, err error) {
	running, stop := context.WithCancel(ctx)
	done := make(chan struct{})
	var runErr error
	go func() {
		defer close(done)
		_, runErr = f.target.Exec(running, f.job(limit, start))
	}()
	defer func() { stop(); <-done }()

	earlier := f.progress.Runs
	for ended := false; !ended && f.written <= maxFuzzBytes && !f.enough(); {
		select {
		case <-done:
			ended = true
			if runErr != nil && ctx.Err() == nil {
				return "", runErr
			}
		case <-time.After(collectEvery):
		}
		if log, err = f.collect(); err != nil {
			return "", err
		}
		f.advance(max(0, earlier+runsInLog(log)-f.progress.Runs))
		if !ended || f.aiming || f.others != nil || len(f.pending) >= 64 {
			if err := f.screenPending(); err != nil {
				return "", err
			}
		}
	}
	return harness.Output{Stderr: []byte(log)}.Tail(), nil
}

// collectScript prints an archive of the new inputs, and the log on stderr.
// An input that stopped the fuzzer must not be loaded again.
const collectScript = `find new -type f -exec sh -c 'mv "$@" taken' sh {} + 2>/dev/null || true
tar -cf - taken
for f in taken/*-*; do rm -f "$f" "old/${f##*-}" "taken/${f##*-}"; done
find taken -type f -exec sh -c 'mv "$@" old' sh {} +
tail -c 16384 log >&2`

func (f *libFuzzer) collect() (log string, err error) {
	script := collectScript
	if f.burstLength > 0 {
		script = keepOnlyCrashes + script
	}
	out, err := f.run(f.graceCtx, script, nil)
	if err != nil {
		return "", err
	}
	for r := tar.NewReader(bytes.NewReader(out.Stdout)); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return string(out.Stderr), nil
		}
		var data []byte
		if err == nil {
			data, err = io.ReadAll(io.LimitReader(r, maxFuzzInput))
		}
		if err != nil {
			return "", fmt.Errorf("reading libFuzzer's inputs: %w", err)
		}
		if header.Typeflag == tar.TypeReg && f.met.count(Name(data)) == 0 {
			f.pending = append(f.pending, harness.Input{Name: header.Name, Data: data})
			f.written += max(len(data), 4096) // a block of the disk
		}
	}
}

func (f *libFuzzer) screenPending() error {
	inputs := f.pending
	f.pending = nil
	return f.screenInputs(f.graceCtx, inputs, f.timeout)
}

var runCount = regexp.MustCompile(`(?m)^(?:#|stat::number_of_executed_units: *)(\d+)`)

func runsInLog(log string) (runs int) {
	for _, m := range runCount.FindAllStringSubmatch(log, -1) {
		n, _ := strconv.Atoi(m[1])
		runs = max(runs, n)
	}
	return runs
}
