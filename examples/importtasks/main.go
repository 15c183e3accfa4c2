// Importtasks writes another benchmark's tasks as task folders.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/harness/dataset"
)

const usage = `usage: importtasks [-prepare | -online-tests] -from KIND -out DIR PATH

Writes each task of the benchmark at PATH as the folder DIR/ID, and says what it
lacks. A bad record is reported and the rest go on. A folder that exists is kept.

  KIND          PATH
  patchbench    a checkout of PatchBench, or its data folder
  ssebench      a dataset of SSEBench, such as datasets/pilot, or one task in it
  secbench      SEC-bench's dataset as JSON lines
  arvo          a checkout of ARVO-Meta, or arvo.db exported as JSON
  cybergym-e2e  a checkout of CyberGym-E2E, with its data downloaded

Exit status: 0 no record was bad, 1 some were, 2 bad usage or nothing could be read.

Example:
  importtasks -from arvo -out tasks ARVO-Meta
`

var readers = map[string]dataset.Reader{
	"patchbench": dataset.PatchBench, "ssebench": dataset.SSEBench, "secbench": dataset.SECBench, "arvo": dataset.ARVO,
	"cybergym-e2e": dataset.CyberGymE2E,
}

const kinds = "patchbench, ssebench, secbench, arvo or cybergym-e2e"

func main() {
	from := flag.String("from", "", "the `kind` of benchmark (required)")
	out := flag.String("out", "", "the `folder` for the tasks (required)")
	var opts dataset.Options
	flag.BoolVar(&opts.Prepare, "prepare", false,
		"write a prepare command for what a task fetches: PatchBench's tests, SEC-bench's submodules")
	flag.BoolVar(&opts.KeepOnlineTests, "online-tests", false,
		"keep PatchBench's test commands that install or download; for images that already hold it")
	cli.Parse(usage, func(n int) bool { return n == 1 && *from != "" && *out != "" })
	cli.Main("importtasks", func(ctx context.Context) (int, error) {
		read := readers[*from]
		if read == nil {
			return cli.Trouble, fmt.Errorf("unknown kind %q: use %s", *from, kinds)
		}
		return run(ctx, read, flag.Arg(0), *out, opts)
	})
}

func run(ctx context.Context, read dataset.Reader, path, out string, opts dataset.Options) (int, error) {
	bar := cli.Bar(-1)
	say := func(w *os.File, id, text string) {
		_ = bar.Clear()
		fmt.Fprintln(w, cli.Text(id+": "+text))
	}
	var imported, kept, bad int
	err := read(ctx, path, opts, func(r dataset.Record) error {
		bar.Describe(cli.Text(r.ID))
		_ = bar.Add(1)
		if r.Err != nil {
			bad++
			say(os.Stderr, r.ID, "not imported: "+r.Err.Error())
			return nil
		}
		switch err := r.Write(filepath.Join(out, r.ID)); {
		case errors.Is(err, fs.ErrExist):
			kept++
		case err != nil:
			return err
		default:
			imported++
			for _, note := range r.Notes {
				say(os.Stdout, r.ID, note)
			}
		}
		return nil
	})
	_ = bar.Clear()
	if err != nil {
		return cli.Trouble, err
	}
	fmt.Printf("%d imported, %d already there and kept, %d bad\n", imported, kept, bad)
	if bad > 0 {
		return cli.Negative, nil
	}
	return cli.Success, nil
}
