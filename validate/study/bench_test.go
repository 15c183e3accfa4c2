//go:build linux

package study_test

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"
	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate/study"
)

// BenchmarkLargeStudy has 25 agents on 1,000 tasks. Each result has a patch of
// 2 KB and a run's record with a prompt of 4 KB; two in three have 1 KB of evidence.
func BenchmarkLargeStudy(b *testing.B) {
	predictions := func() (all []study.Prediction) {
		body := strings.Repeat("\n+\tif (length < sizeof header) return fail(\"short\");", 40)
		for id := range 1000 {
			run := &task.Run{Prompt: strings.Repeat(body, 2), Tools: strings.Fields("read write edit shell test_patch"), End: task.EndedByAgent}
			for agent := range 25 {
				script := fmt.Sprint([]string{"good", "security", "output-state"}[(id+agent*agent)%3], " ", agent, body)
				all = append(all, study.Prediction{Task: fmt.Sprint(id), Agent: fmt.Sprint("agent", agent), Patch: []byte(script), Run: run})
			}
		}
		return all
	}
	l := newLab(b)
	var shards errgroup.Group // side by side, since each holds back its failures for a moment
	all := predictions()
	for i := range 8 {
		part := &lab{dir: l.dir, opts: study.Options{Shard: study.Shard{Index: i, Count: 8}}}
		shards.Go(func() error {
			_, err := part.try(b.Context(), all...)
			return err
		})
	}
	must(b, shards.Wait())

	var baseline float64
	measure := func(name string, f func(*testing.B)) {
		b.Run(name, func(b *testing.B) {
			seconds := cost(b, f)
			if baseline = cmp.Or(baseline, seconds); seconds != baseline {
				b.ReportMetric(seconds/baseline, "x-baseline-cpu")
			}
		})
	}
	measure("baseline-read-files", func(b *testing.B) {
		files := os.DirFS(l.dir)
		must(b, fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
			if err == nil && !d.IsDir() {
				_, err = fs.ReadFile(files, name)
			}
			return err
		}))
	})
	measure("resume", func(b *testing.B) {
		tally, err := l.try(b.Context(), predictions()...)
		must(b, err)
		equal(b, "tally", tally, study.Tally{Kept: 25000})
	})
	measure("summarise", func(b *testing.B) { must(b, study.Summarize(load(b, l.dir)).WriteText(io.Discard)) })
	measure("page", func(b *testing.B) { must(b, study.Summarize(load(b, l.dir)).WriteHTML(io.Discard)) })
	b.Run("open-page", func(b *testing.B) { openLargePage(b, study.Summarize(load(b, l.dir))) })
	// Real patches repeat themselves less. These are random digits, which compress only by half.
	b.Run("open-page-random", func(b *testing.B) {
		all, random := load(b, l.dir), rand.NewChaCha8([32]byte{})
		for i := range all {
			full, err := all[i].WithEvidence()
			must(b, err)
			digits := make([]byte, 1000)
			_, _ = random.Read(digits)
			full.Patch = fmt.Sprintf("+%x\n", digits)
			all[i] = full
		}
		openLargePage(b, study.Summarize(all))
	})
}

// openLargePage reports the page's size, and the processor time that Chromium takes to load and draw it.
func openLargePage(b *testing.B, s *study.Summary) {
	name := filepath.Join(b.TempDir(), "report.html")
	html := render(b, s.WriteHTML)
	must(b, os.WriteFile(name, []byte(html), 0o644))
	seconds := map[string]float64{}
	for range b.N {
		p := openBrowser(b)
		p.do(chromedp.EmulateViewport(1280, 900))
		_, err := chromedp.Call(p.ctx, performance.Enable, performance.EnableParams{TimeDomain: "threadTicks"})
		must(b, err)
		p.do(chromedp.Navigate("file://" + name))
		_, err = chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		must(b, err)
		reply, err := chromedp.Call(p.ctx, performance.GetMetrics, cdp.Empty{})
		must(b, err)
		for _, m := range reply.Metrics {
			seconds[m.Name] += m.Value / float64(b.N)
		}
	}
	b.ReportMetric(float64(len(html))/1e6, "page-MB")
	b.ReportMetric(seconds["ThreadTime"], "main-thread-cpu-s")
	b.ReportMetric(seconds["ProcessTime"], "renderer-cpu-s")
}

// cost reports and returns the processor time of f, and reports the process's peak resident memory while it runs.
func cost(b *testing.B, f func(*testing.B)) float64 {
	seconds := func() float64 {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
	}
	debug.FreeOSMemory()
	must(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)) // resets the peak
	start := seconds()
	for b.Loop() {
		f(b)
	}
	each := (seconds() - start) / float64(b.N)
	b.ReportMetric(each, "cpu-s/op")
	status, err := os.ReadFile("/proc/self/status")
	must(b, err)
	peak, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	must(b, err)
	b.ReportMetric(peak*1024/1e6, "peak-MB")
	return each
}
