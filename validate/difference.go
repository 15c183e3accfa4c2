package validate

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/google/go-cmp/cmp"
)

// explain shows the first difference between two behaviours: a summary, then the lines around it.
func explain(want, got Behaviour) string {
	if want.NoOutput != got.NoOutput {
		if got.NoOutput {
			return "no output file was written"
		}
		return "an output file was written, but none by the reference"
	}
	var parts []string
	if want.Code != got.Code {
		parts = append(parts, fmt.Sprintf("exit status %d, want %d", got.Code, want.Code))
	}
	if want.stored != nil {
		want.Output, _ = io.ReadAll(io.NewSectionReader(want.stored, 0, want.stored.Size())) // only an illustration
		if len(want.Output) == maxStoredOutput {
			got.Output = got.Output[:min(len(got.Output), maxStoredOutput)]
		}
	}
	if !bytes.Equal(want.Output, got.Output) {
		parts = append(parts, explainOutput(want.Output, got.Output))
	}
	if len(parts) == 0 {
		return fmt.Sprintf("the output differs after its first %d KiB", maxStoredOutput>>10)
	}
	return strings.Join(parts, "; ")
}

func explainOutput(want, got []byte) string {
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
	summary := fmt.Sprintf("line %d is %s, want %s", 1+bytes.Count(want[:at], []byte("\n")), show(gotLines), show(wantLines))
	if len(wantLines) <= 1 && len(gotLines) <= 1 {
		return summary
	}
	// cmp varies its spaces from build to build, on purpose.
	diff := strings.ReplaceAll(cmp.Diff(wantLines, gotLines), "\u00a0", " ")
	return summary + "\nfrom there (-reference +patched):\n" + strings.TrimSuffix(diff, "\n")
}

func excerpt(output []byte) []string {
	var lines []string
	for line := range bytes.Lines(output) {
		if lines = append(lines, string(line[:min(len(line), 80)])); len(lines) == 5 {
			break
		}
	}
	return lines
}
