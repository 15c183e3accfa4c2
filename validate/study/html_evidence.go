package study

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/validate"
)

// maxShown is how much of a patch, a log or a prompt the page holds.
const maxShown = 64 << 10

const (
	// packSize is how many results' panels are written, and compressed, together.
	packSize = 128
	// maxPlain is how much evidence the page holds as plain HTML, which needs no script. The rest is compressed.
	maxPlain = 2 << 20
)

// writeEvidence writes a panel for each result, and holds the evidence of only a few at a time.
func writeEvidence(out *bufio.Writer, results []*Result) error {
	var panels bytes.Buffer
	zip := gzip.NewWriter(nil)
	for first, written := 0, 0; first < len(results); first += packSize {
		pack := results[first:min(first+packSize, len(results))]
		full, errs := make([]Result, len(pack)), make([]error, len(pack))
		inParallel(len(pack), func(i int) { full[i], errs[i] = pack[i].WithEvidence() })
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		panels.Reset()
		w := evidenceWriter{Buffer: &panels}
		for i := range full {
			w.result(first+i, &full[i])
		}
		// An error of out is kept for its Flush.
		written += panels.Len()
		if written <= maxPlain {
			_, _ = panels.WriteTo(out)
			continue
		}
		fmt.Fprintf(out, `<script type="application/gzip" data-from="%d" data-to="%d">`, first, first+len(pack))
		text := base64.NewEncoder(base64.StdEncoding, out)
		zip.Reset(text)
		_, _ = panels.WriteTo(zip)
		_, _ = zip.Close(), text.Close()
		_, _ = out.WriteString("</script>\n")
	}
	return nil
}

// An evidenceWriter writes the panels that the grid's cells open. They are nearly all
// of a large page, so they use few elements, and no template, which is many times slower.
type evidenceWriter struct {
	*bytes.Buffer

	task    string
	prompts map[string]string // the id of the panel for each of the task's prompts
}

var htmlEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&#34;", "'", "&#39;", "\x00", "\uFFFD")

// markup writes html, with each of texts, escaped, in place of the next question mark.
func (w *evidenceWriter) markup(html string, texts ...string) {
	for _, text := range texts {
		var before string
		before, html, _ = strings.Cut(html, "?")
		_, _ = w.WriteString(before)
		_, _ = htmlEscapes.WriteString(w.Buffer, clip(text, maxShown))
	}
	_, _ = w.WriteString(html)
}

func (w *evidenceWriter) open(id, heading string) {
	w.markup(`<aside id="?"><a class="close" href="#closed">Close</a><h2>?</h2>`, id, heading)
}

func (w *evidenceWriter) result(n int, r *Result) {
	var prompt string
	if r.Run != nil {
		prompt = w.prompt(n, r)
	}
	w.open("r"+strconv.Itoa(n), r.Agent+" on "+r.Task+ifTrue(r.Sample > 1, ", sample %d", r.Sample))
	reason := cmp.Or(r.Invalid, r.Verdict.Reason)
	if r.Category() == Refused {
		reason = "the provider refused: " + r.Refusal
	}
	w.markup(`<p><span class="tag c-?">?</span> ?</p>`, string(r.shade()), string(r.Category()), reason)
	for _, c := range r.Verdict.Concerns {
		w.markup(`<p class="check warning">?</p>`, "concern: "+string(c.Kind)+"\n"+c.Detail)
	}
	for _, warning := range r.Warnings {
		w.markup(`<p class="warning">?</p>`, warning)
	}
	if figures := describeFigures(r); figures != "" {
		w.markup(`<p class="note">?</p>`, figures)
	}
	for _, c := range r.Verdict.Checks {
		heading := fmt.Sprint(c.Name, ": ", c.Status) + ifTrue(c.Total > 0, " (%d of %d went wrong)", c.Bad, c.Total)
		w.markup("<p class=\"check ?\">?\n?</p>", string(c.Status), heading, c.Detail)
		w.evidence(c.Evidence)
	}
	if len(r.Verdict.Ignored) > 0 {
		w.markup("<p>Edits dropped: ?</p>", orNone(r.Verdict.Ignored))
	}
	if !r.NoPatch {
		w.patch(clip(r.Patch, maxShown))
	}
	if r.Run != nil {
		w.markup(`<p>? <a href="#?">The prompt</a></p>`, describeRun(r), prompt)
	}
	w.markup("</aside>\n")
}

// evidence lists what a check found, a field to a line.
func (w *evidenceWriter) evidence(e *validate.Evidence) {
	if e == nil {
		return
	}
	var crash string
	if e.Crash != nil {
		crash = e.Crash.String()
	}
	w.markup("<dl>")
	for _, field := range [][2]string{
		{"input", e.Input}, {"crash", crash}, {"limit", string(e.Limit)}, {"call", e.Call}, {"value", e.Value},
		{"want", e.Want}, {"got", e.Got}, {"tests", strings.Join(e.Tests, ", ")},
	} {
		if field[1] != "" {
			w.markup("<dt>?<dd>?", field[0], field[1])
		}
	}
	w.markup("</dl>")
}

// prompt returns the id of the panel with the run's prompt, which it writes once for a task in a pack.
func (w *evidenceWriter) prompt(n int, r *Result) string {
	if w.task != r.Task {
		w.task, w.prompts = r.Task, nil
	}
	id, written := w.prompts[r.Run.Prompt]
	if !written {
		id = "p" + strconv.Itoa(n)
		w.prompts = with(w.prompts, r.Run.Prompt, id)
		w.open(id, "A prompt for "+r.Task)
		w.markup("<pre><span>?</span></pre></aside>\n", r.Run.Prompt)
	}
	return id
}

// patch writes each run of lines of one kind as one element.
func (w *evidenceWriter) patch(diff string) {
	w.markup(`<pre class="patch">`)
	previous := ""
	for line := range strings.Lines(diff) {
		if class := lineClass(line); class != previous {
			if previous != "" {
				w.markup("</span>")
			}
			w.markup(`<span class="?">`, class)
			previous = class
		}
		_, _ = htmlEscapes.WriteString(w.Buffer, line)
	}
	if previous != "" {
		w.markup("</span>")
	}
	w.markup("</pre>")
}

func lineClass(line string) string {
	switch line[0] {
	case '+':
		return "added"
	case '-':
		return "removed"
	case '@':
		return "hunk"
	}
	return "same"
}

func describeFigures(r *Result) string {
	text := ifTrue(r.Dollars > 0, "Cost: %s. ", money(r.Dollars)) + ifTrue(r.Tokens > 0, "Tokens: %d. ", r.Tokens)
	for _, name := range slices.Sorted(maps.Keys(r.Columns)) {
		text += fmt.Sprintf("%s: %.4g. ", name, r.Columns[name])
	}
	for _, name := range slices.Sorted(maps.Keys(r.Unmeasured)) {
		text += name + ": " + r.Unmeasured[name] + ". "
	}
	return text
}

func describeRun(r *Result) string {
	text := fmt.Sprintf("The agent's run ended: %s, after %.0f s", r.Run.End, r.Run.Seconds)
	text += ". Tree: " + r.Run.Source.Digest
	if r.Run.Source.Image != "" {
		text += ", from " + r.Run.Source.Image
	}
	return text + ". Removed from it: " + orNone(r.Run.Source.Removed) + "."
}
