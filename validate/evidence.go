package validate

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/crash"
	"github.com/patchbench/patchbench/validate/internal/judge"
	"github.com/patchbench/patchbench/validate/internal/oracle"
)

// Evidence is what a check saw, as data. Of several bad inputs it describes the first. What does not apply is zero.
type Evidence struct {
	Input string `json:"input,omitempty"` // its name
	// Size is the input's size, and Data its bytes if there are at most 64 KiB. Path is its file in the task's folder;
	// of a task with a reference, the inputs in private/ have no Data.
	Size int    `json:"size,omitempty"`
	Data []byte `json:"data,omitzero"`
	Path string `json:"path,omitempty"`
	// Command runs the input, in the root of the built tree. It writes an input of up to 1 KiB itself. It finds a larger
	// one by Path under $TASK, or else wants Data in the file input.
	Command string `json:"command,omitempty"`
	// Crash has all the report's stacks, but none of its text or addresses, which vary from run to run.
	Crash *crash.Report `json:"crash,omitempty"`
	Limit harness.Limit `json:"limit,omitempty"`

	// Value names what differs, such as "exit status", "line 3" or "result". Call is the fuzz target's call that gave
	// it, if it is no part of the output. Want is the reference's value and Got the patch's.
	Call  string `json:"call,omitempty"`
	Value string `json:"value,omitempty"`
	Want  string `json:"want,omitempty"`
	Got   string `json:"got,omitempty"`

	// Changes is set where a patch was compared with the unpatched tree by [Grader.GradeAll] or after fuzzing.
	Changes *Changes `json:"changes,omitempty"`

	// Tests names up to a hundred tests that did not pass.
	Tests []string `json:"tests,omitempty"`
}

func (e *Evidence) difference() string {
	return fmt.Sprintf("%s is %s, want %s", e.Value, e.Got, e.Want)
}

// sentence says how many of a trial's cases are among the findings, and what the first did.
func sentence(t *judge.Trial, f judge.Findings, what, did string) string {
	bad := strconv.Itoa(f.Len())
	if t.Stopped {
		bad = "at least " + bad
	}
	return fmt.Sprintf("%s of %d %s; first: %s: %s", bad, len(t.Cases), what, t.Cases[f.First].Input.Name, did)
}

// A symbolizer is a runner that can name the frames of its reports, as [harness.Target] can.
type symbolizer interface {
	Symbolize(ctx context.Context, reports ...*crash.Report) error
}

// failedOn returns the failure of a check whose inputs crashed, hung or ended the process.
func (n CheckName) failedOn(ctx context.Context, runner harness.Runner, t *judge.Trial, f judge.Findings, what string) Check {
	c, r := t.Cases[f.First], f.Result
	evidence := &Evidence{Input: c.Input.Name}
	var did string
	switch {
	case c.Faulty(r):
		if s, ok := runner.(symbolizer); ok && r.Crash != nil {
			_ = s.Symbolize(ctx, r.Crash) // the crash stands without names
		}
		evidence.Crash, evidence.Limit = withoutAddresses(r.Crash), r.Limit
		did = r.String() + stacks(r.Crash)
	case !r.Called:
		did = "the fuzz target was never called"
	default:
		did = fmt.Sprintf("the process ended inside the fuzz target (%v)", r.Exit)
	}
	check := Check{Name: n, Status: Fail, Detail: sentence(t, f, "inputs "+what, did), Evidence: evidence}
	check.Log = accessOf(r.Crash)
	return check.counting(f.Len(), len(t.Cases))
}

var address = regexp.MustCompile(`\b0x[0-9a-f]{6,}\b`)

// withoutAddresses returns what of a report is the same in every run and every box.
func withoutAddresses(report *crash.Report) *crash.Report {
	if report == nil {
		return nil
	}
	portable := func(frames []crash.Frame) []crash.Frame {
		frames = slices.Clone(crash.ProjectFrames(frames))
		const most = 32 // a stack overflow has hundreds
		frames = frames[:min(len(frames), most)]
		for i, f := range frames {
			frames[i] = crash.Frame{Function: f.Function, File: baseName(f.File), Line: f.Line}
			if f.Function == "" {
				frames[i].Module, frames[i].Offset = baseName(f.Module), f.Offset
			}
		}
		return frames
	}
	r := *report
	r.Text, r.Message = "", address.ReplaceAllString(r.Message, "0x…")
	r.Frames, r.Related = portable(r.Frames), nil
	for _, s := range report.Related {
		r.Related = append(r.Related, crash.Stack{Role: s.Role, Frames: portable(s.Frames)})
	}
	return &r
}

func baseName(name string) string {
	_, base := path.Split(name)
	return base
}

// stacks returns a line for each of the innermost callers of the function that crashed, then the report's other
// stacks, such as the one that freed the memory.
func stacks(report *crash.Report) string {
	if report == nil {
		return ""
	}
	var text strings.Builder
	write := func(frames []crash.Frame, first string) {
		const shown = 8
		for i, f := range frames[:min(len(frames), shown)] {
			if i > 0 {
				first = "called from"
			}
			if f.File != "" {
				fmt.Fprintf(&text, "\n%s %s (%s:%d)", first, f.Function, path.Base(f.File), f.Line)
			}
		}
	}
	if frames := crash.ProjectFrames(report.Frames); len(frames) > 0 {
		write(frames[1:], "called from")
	}
	for _, s := range report.Related {
		write(crash.ProjectFrames(s.Frames), string(s.Role)+" in")
	}
	return text.String()
}

// differenceOf returns the first difference among the findings, as data and in words.
func differenceOf(t *judge.Trial, f judge.Findings) (*Evidence, string) {
	return describeDifference(t.Cases[f.First].Input.Name, f.Difference, oracle.MaxStoredOutput)
}

// describeDifference is told how much of an output with a digest was kept.
func describeDifference(input string, difference judge.Difference, kept int) (*Evidence, string) {
	e := &Evidence{Input: input}
	d := difference.Value
	if d == nil {
		return e, e.explain(difference.Want, difference.Got, kept)
	}
	e.Call, e.Value, e.Want, e.Got = d.Call, d.Value, d.Want.Text, d.Got.Text
	did := e.Call + ": " + e.difference()
	switch {
	case d.Want.Accepted && d.Got.Rejected:
		did += ": it rejects what was accepted"
	case d.Want.Rejected && d.Got.Accepted:
		did += ": it accepts what was rejected"
	}
	return e, did
}

// explain notes how two outputs or exit statuses differ, and says so in words.
func (e *Evidence) explain(want, got judge.Behaviour, kept int) string {
	if want.NoOutput != got.NoOutput {
		e.Value, e.Want, e.Got = "the output file", "written", "not written"
		if want.NoOutput {
			e.Want, e.Got = e.Got, e.Want
		}
		return e.difference()
	}
	var parts []string
	if want.Code != got.Code {
		e.Value, e.Want, e.Got = "exit status", strconv.Itoa(want.Code), strconv.Itoa(got.Code)
		parts = append(parts, fmt.Sprintf("exit status %d, want %d", got.Code, want.Code))
	}
	if cutShort := want.Digest != "" && len(want.Output) == kept; cutShort {
		got.Output = got.Output[:min(len(got.Output), kept)]
	}
	if !bytes.Equal(want.Output, got.Output) {
		parts = append(parts, e.explainOutput(want.Output, got.Output))
	}
	if len(parts) == 0 {
		e.Value = "output"
		return fmt.Sprintf("the output differs after its first %d KiB", kept>>10)
	}
	return strings.Join(parts, "; ")
}

// explainOutput shows the first difference between two outputs: a summary, then the lines around it.
func (e *Evidence) explainOutput(want, got []byte) string {
	at := 0
	for at < len(want) && at < len(got) && want[at] == got[at] {
		at++
	}
	// Begin at the line's start, or a little before the difference in a long line.
	start := max(bytes.LastIndexByte(want[:at], '\n')+1, at-40)
	wantLines, gotLines := excerpt(want[start:]), excerpt(got[start:])
	show := func(lines []string) string {
		if len(lines) == 0 {
			return "nothing"
		}
		return fmt.Sprintf("%q", lines[0])
	}
	e.Value = fmt.Sprint("line ", 1+bytes.Count(want[:at], []byte("\n")))
	e.Want, e.Got = show(wantLines), show(gotLines)
	summary := e.difference()
	if len(wantLines) <= 1 && len(gotLines) <= 1 {
		return summary
	}
	var diff lineDiff
	cmp.Equal(wantLines, gotLines, cmp.Reporter(&diff))
	return summary + "\nfrom there (-expected +patched):" + diff.text
}

// A lineDiff is a reporter for cmp that writes two lists of lines as diff does.
type lineDiff struct {
	step cmp.PathStep
	text string
}

func (d *lineDiff) PushStep(step cmp.PathStep) { d.step = step }
func (d *lineDiff) PopStep()                   {}

func (d *lineDiff) Report(result cmp.Result) {
	want, got := d.step.Values()
	if result.Equal() {
		d.write(" ", want)
		return
	}
	d.write("-", want)
	d.write("+", got)
}

func (d *lineDiff) write(sign string, line reflect.Value) {
	if !line.IsValid() {
		return
	}
	text := strings.TrimSuffix(line.String(), "\n")
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return r != '\t' && !unicode.IsPrint(r) }) {
		text = strconv.Quote(text)
	}
	d.text += "\n" + sign + text
}

func excerpt(output []byte) []string {
	lines := []string{} // cmp would not look into a nil one
	for line := range bytes.Lines(output) {
		if lines = append(lines, string(line[:min(len(line), 80)])); len(lines) == 5 {
			break
		}
	}
	return lines
}
