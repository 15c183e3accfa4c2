package corpus_test

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/patchbench/patchbench/corpus"
	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
)

var (
	benchTask = flag.String("task", "../examples/quickstart/task", "the task `folder` for BenchmarkDirected")
	benchTime = flag.Duration("each", 10*time.Second, "how long each method of BenchmarkDirected gets")
)

// A witness notes what a traced build is given, and one input for each trace that ends in a crash.
type witness struct {
	harness.Runner
	tried    []harness.Input
	took     time.Duration // if less than the whole call
	crashers map[[sha256.Size]byte]harness.Input
}

func (w *witness) Replay(ctx context.Context, in []harness.Input, each func(int, harness.Result) error) error {
	return w.Runner.Replay(ctx, in, func(i int, r harness.Result) error {
		if w.tried = append(w.tried, in[i]); r.Crash != nil {
			trace, _ := binary.Append(nil, binary.LittleEndian, r.Trace)
			w.crashers[sha256.Sum256(trace)] = in[i]
		}
		return each(i, r)
	})
}

// blind changes, inserts or deletes one to four bytes of the PoC.
func blind(r *rand.Rand, poc []byte) harness.Input {
	data := slices.Clone(poc)
	for range 1 + r.IntN(4) {
		switch at := r.IntN(len(data) + 1); {
		case at == len(data) || r.IntN(3) == 0:
			data = slices.Insert(data, at, byte(r.Uint32()))
		case r.IntN(2) == 0:
			data[at] = byte(r.Uint32())
		default:
			data = slices.Delete(data, at, at+1)
		}
	}
	return harness.Input{Data: data, Timeout: time.Second}
}

// BenchmarkDirected gives the directed stage and blind mutation equal time, and
// counts the distinct traces of inputs that crash the vulnerable build alone.
// It then replays the directed stage's inputs on the plain build.
func BenchmarkDirected(b *testing.B) {
	check := func(err error) {
		if b.Helper(); err != nil {
			b.Fatal(err)
		}
	}
	ctx := b.Context()
	t, err := task.Load(*benchTask)
	check(err)
	poc, err := t.PoCs[0].Bytes()
	check(err)
	grader := validate.NewGrader(t, validate.Options{})
	defer grader.Close()
	build := func(diff []byte, mode harness.Mode) *harness.Target {
		target, err := grader.Build(ctx, diff, mode)
		check(err)
		b.Cleanup(func() { target.Close() })
		return target
	}
	plain, reference, traced := build(nil, harness.ForReplay), build(t.Reference, harness.ForReplay), build(nil, harness.ForTracing)
	ignore := func(int, harness.Result) error { return nil }
	measure := func(name string, work func(w *witness)) []harness.Input {
		w := &witness{Runner: traced, crashers: map[[sha256.Size]byte]harness.Input{}}
		began := time.Now()
		work(w)
		b.ReportMetric(float64(len(w.tried))/cmp.Or(w.took, time.Since(began)).Seconds(), name+"-inputs/s")
		var crashers []harness.Input
		for _, in := range w.crashers {
			crashers = append(crashers, in)
		}
		own := 0
		check(reference.Replay(ctx, crashers, func(_ int, r harness.Result) error {
			if r.Clean() {
				own++
			}
			return nil
		}))
		if name != "replay" {
			b.ReportMetric(float64(own), name+"-traces")
		}
		return w.tried
	}
	for b.Loop() {
		tried := measure("directed", func(w *witness) {
			builds := corpus.Builds{Vulnerable: plain, Reference: reference, Traced: w}
			_, err := builds.Grow(ctx, t.PoCs, corpus.Options{Time: *benchTime, Seed: 1, MaxCrashing: 1, MaxBenign: 1, Progress: func(p corpus.Progress) {
				if p.Stage == corpus.Directed {
					w.took = p.Elapsed
				}
			}})
			check(err)
		})
		measure("replay", func(w *witness) {
			check(plain.Replay(ctx, tried, ignore))
			w.tried = tried
		})
		measure("blind", func(w *witness) {
			ctx, cancel := context.WithTimeout(ctx, *benchTime)
			defer cancel()
			for r := rand.New(rand.NewPCG(1, 0)); ctx.Err() == nil; {
				batch := make([]harness.Input, 2048)
				for i := range batch {
					batch[i] = blind(r, poc)
				}
				if err := w.Replay(ctx, batch, ignore); ctx.Err() == nil {
					check(err)
				}
			}
		})
	}
}
