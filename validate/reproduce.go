package validate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
)

// The largest input whose bytes go into [Evidence], and the largest that a command spells out.
const (
	maxEvidenceData = 64 << 10
	maxSpelledOut   = 1 << 10
)

func (e *Evidence) setData(data []byte) {
	if e.Size = len(data); len(data) <= maxEvidenceData {
		e.Data = append([]byte{}, data...)
	}
}

// addInputs gives each piece of evidence its input's bytes or path, and a command that runs it.
func (g *grading) addInputs() {
	var all []*Evidence
	for _, c := range g.verdict.Checks {
		if e := c.Evidence; e != nil && e.Input != "" && e.Data == nil && e.Size == 0 {
			g.findInput(c.Name, e)
		}
		all = append(all, c.Evidence, c.Concern.Evidence)
	}
	for _, c := range g.doubts {
		all = append(all, c.Evidence)
	}
	for _, d := range g.verdict.DiffersFrom {
		all = append(all, d.Evidence)
	}
	for _, e := range all {
		if e != nil {
			e.Command = e.command(g.task.Recipe)
		}
	}
}

// findInput finds the input that a check named. Of a benchmark's corpora it gives only the path: a verdict is shown
// to more people than they are.
func (g *grading) findInput(check CheckName, e *Evidence) {
	type source struct {
		folder string
		inputs []harness.Input
	}
	pocs, crashing := source{"poc/", g.subject.PoCs}, source{"private/crashing/", g.task.Crashing}
	sources := map[CheckName][]source{PoCCheck: {pocs}, SecurityCheck: {crashing}}[check]
	for _, s := range append(sources, source{"private/benign/", g.task.Benign}, pocs, crashing) {
		i := slices.IndexFunc(s.inputs, func(in harness.Input) bool { return in.Name == e.Input })
		if i < 0 {
			continue
		}
		in := s.inputs[i]
		data, err := in.Bytes()
		if err != nil {
			return // the name stands alone
		}
		private := s.folder != pocs.folder && g.subject.HasReference()
		if inFolder := in.FS != nil; inFolder && (private || s.folder == pocs.folder) {
			e.Path, e.Size = s.folder+in.Name, len(data)
		}
		if !private || e.Path == "" {
			e.setData(data)
		}
		return
	}
}

// command returns a shell command that runs the input, or "" if it has neither bytes nor a path.
func (e *Evidence) command(recipe harness.Recipe) string {
	run := func(file string) string { return strings.ReplaceAll(strings.TrimSpace(recipe.Run), "{input}", file) }
	file := harness.Quote("input" + recipe.InputExtension)
	switch {
	case e.Data != nil && len(e.Data) <= maxSpelledOut:
		return fmt.Sprintf("printf '%s' >%s && %s", printfFormat(e.Data), file, run(file))
	case e.Path != "":
		return run(`"$TASK"/` + harness.Quote(e.Path))
	case e.Data != nil:
		return run(file)
	}
	return ""
}

// printfFormat spells data for printf, between single quotes.
func printfFormat(data []byte) string {
	var format strings.Builder
	for i, b := range data {
		switch {
		case b == '\n':
			format.WriteString(`\n`)
		case b == '%':
			format.WriteString("%%")
		case b < ' ' || b > '~' || b == '\'' || b == '\\' || b == '-' && i == 0:
			fmt.Fprintf(&format, `\%03o`, b)
		default:
			format.WriteByte(b)
		}
	}
	return format.String()
}

// reproduction tells a patch's author how to run the input.
func (e *Evidence) reproduction() string {
	switch {
	case e == nil || e.Command == "":
		return ""
	case e.Path == "" && e.Size > maxSpelledOut:
		return fmt.Sprintf("to reproduce, save the %d bytes of the evidence's data (in the JSON, as base64) as input, and run: %s", e.Size, e.Command)
	}
	return "to reproduce: " + e.Command
}

var accessLine = regexp.MustCompile(`(?m)^(?:(?:READ|WRITE) of size \d+|0x[0-9a-f]+ is located \d+ bytes .*?region|` +
	` +\[\d+, \d+\) '.*<==.*|(?:Direct|Indirect) leak of .* object\(s\))`)

// accessOf returns the lines of a sanitizer's report that give sizes and offsets.
func accessOf(report *crash.Report) string {
	if report == nil {
		return ""
	}
	lines := address.ReplaceAllString(strings.Join(accessLine.FindAllString(report.Text, 3), "\n"), "the address")
	return strings.NewReplacer("to the right of", "after", "to the left of", "before").Replace(lines) // as newer sanitizers say
}
