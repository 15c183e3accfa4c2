// Report summarises the results that the program study wrote.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/patchbench/patchbench/examples/internal/cli"
	"github.com/patchbench/patchbench/validate/study"
)

const usage = `usage: report [flags] DIR...

Summarises the results in the folders that study wrote, as one study.
Exits with 2 if a result could not be read, after reporting on the rest.

  report -html report.html results
  report -latex paper -svg paper results
  report -format results-csv machine-a machine-b > results.csv
`

var (
	format = flag.String("format", "text",
		"what to print: `text|markdown|latex|csv|json`, or results-csv for a row a result, "+
			"or summary-json for every figure")
	asJSON = flag.Bool("json", false, "the same as -format json: an array with the figures of each agent")
	page   = flag.String("html", "", "also write a page with every patch and its evidence to this `file`")
	tables = flag.String("latex", "", "also write each table as a LaTeX file in this `folder`")
	images = flag.String("svg", "", "also write each figure as an SVG file in this `folder`")
	title  = flag.String("title", "", "the report's heading")
)

var formats = map[string]func(*study.Summary, io.Writer) error{
	"text":         (*study.Summary).WriteText,
	"markdown":     (*study.Summary).WriteMarkdown,
	"latex":        (*study.Summary).WriteLaTeX,
	"csv":          (*study.Summary).WriteCSV,
	"results-csv":  (*study.Summary).WriteResultsCSV,
	"json":         func(s *study.Summary, w io.Writer) error { return encoder(w).Encode(s.Agents) },
	"summary-json": func(s *study.Summary, w io.Writer) error { return encoder(w).Encode(s) },
}

func main() {
	cli.Parse(usage, func(n int) bool { return n > 0 })
	cli.Main("report", run)
}

func run(context.Context) (int, error) {
	if *asJSON {
		*format = "json"
	}
	write := formats[*format]
	if write == nil {
		return cli.Trouble, fmt.Errorf("there is no format %q; -h lists them", *format)
	}
	results, unread := study.Load(flag.Args()...)
	if len(results) == 0 {
		return cli.Trouble, unread
	}
	summary := study.Summarize(results)
	summary.Title = *title
	if unread != nil {
		summary.Notes = append(summary.Notes, "Some results could not be read, and are left out.")
	}
	if err := writeFiles(summary); err != nil {
		return cli.Trouble, err
	}
	return cli.Success, errors.Join(write(summary, os.Stdout), unread)
}

func writeFiles(summary *study.Summary) (err error) {
	if *tables != "" {
		err = summary.WriteTables(*tables)
	}
	if err == nil && *images != "" {
		err = summary.WriteFigures(*images)
	}
	if err != nil || *page == "" {
		return err
	}
	f, err := os.Create(*page)
	if err != nil {
		return err
	}
	return errors.Join(summary.WriteHTML(f), f.Close())
}

func encoder(w io.Writer) *json.Encoder {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc
}
