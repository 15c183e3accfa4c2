package study

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// maxShown is how much of a patch, a log or a prompt the page holds.
const maxShown = 64 << 10

// writeEvidence writes a panel for each result, and holds the evidence of only a few at a time.
func writeEvidence(out *bufio.Writer, results []*Result) error {
	w, n := evidenceWriter{Writer: out}, 0
	for some := range slices.Chunk(results, 128) {
		full, errs := make([]Result, len(some)), make([]error, len(some))
		inParallel(len(some), func(i int) { full[i], errs[i] = some[i].WithEvidence() })
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		for i := range full {
			w.result(n, &full[i])
			n++
		}
	}
	return nil
}

// An evidenceWriter writes the panels that the grid's cells open. They are nearly all
// of a large page, so they use few elements, and no template, which is many times slower.
type evidenceWriter struct {
	*bufio.Writer // keeps the first error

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
		_, _ = htmlEscapes.WriteString(w.Writer, clip(text, maxShown))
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
	w.open("r"+strconv.Itoa(n), r.Agent+" on "+r.Task)
	category := string(r.Category())
	w.markup(`<p><span class="tag c-?">?</span> ?</p>`, category, category, cmp.Or(r.Invalid, r.Verdict.Reason))
	if columns := describeColumns(r); columns != "" {
		w.markup(`<p class="note">?</p>`, columns)
	}
	for _, c := range r.Verdict.Checks {
		w.markup("<p class=\"check ?\">?: ?\n?</p>", string(c.Status), string(c.Name), string(c.Status), c.Detail)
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

// prompt returns the id of the panel with the run's prompt, which it writes once for a task.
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
		_, _ = htmlEscapes.WriteString(w.Writer, line)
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

func describeColumns(r *Result) (text string) {
	for _, name := range slices.Sorted(maps.Keys(r.Columns)) {
		text += fmt.Sprintf("%s: %.4g. ", name, r.Columns[name])
	}
	for _, name := range slices.Sorted(maps.Keys(r.Unmeasured)) {
		text += name + ": " + r.Unmeasured[name] + ". "
	}
	return text
}

func describeRun(r *Result) string {
	text := fmt.Sprintf("The agent's run ended: %s, after %.0f s and %d tokens", r.Run.End, r.Run.Seconds, r.Tokens)
	if r.Dollars != 0 {
		text += fmt.Sprintf(" (%.2f dollars)", r.Dollars)
	}
	text += ". Tree: " + r.Run.Source.Digest
	if r.Run.Source.Image != "" {
		text += ", from " + r.Run.Source.Image
	}
	return text + ". Removed from it: " + orNone(r.Run.Source.Removed) + "."
}
