package study_test

import (
	"encoding/csv"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate/study"
)

func render(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	must(t, write(&out))
	return out.String()
}

func TestAnEmptyStudyHasEveryReport(t *testing.T) {
	s := study.Summarize(nil)
	for _, write := range []func(io.Writer) error{s.WriteText, s.WriteMarkdown, s.WriteHTML} {
		contains(t, render(t, write), "0 results of 0 agents on 0 tasks")
	}
	equal(t, "CSV", render(t, s.WriteCSV)+render(t, s.WriteResultsCSV), "")
}

func TestNamesStayTextInASpreadsheet(t *testing.T) {
	for name, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@a": "'@a", "\t=1": "'\t=1", "a,\"b\"\nc": "a,\"b\"\nc", "模型": "模型",
	} {
		r := result(name, name, "good")
		r.Columns = map[string]float64{name: -1}
		s := study.Summarize([]study.Result{r})
		agents, err := csv.NewReader(strings.NewReader(render(t, s.WriteCSV))).ReadAll()
		must(t, err)
		equal(t, "header", agents[0][:3], []string{"agent", "total", "solved"})
		equal(t, "agent", agents[1][:3], []string{want, "1", "1"})
		rows, err := csv.NewReader(strings.NewReader(render(t, s.WriteResultsCSV))).ReadAll()
		must(t, err)
		column := len(rows[0]) - 3
		equal(t, "result", []string{rows[1][0], rows[1][1], rows[0][column], rows[1][column]}, []string{want, want, want, "-1"})
	}
}

func TestNamesStayTextInTables(t *testing.T) {
	const name = "a|b\n<i>*c*\x1b[2J"
	s := study.Summarize(append(results(name, "poc"), results("模型", "poc")...))
	s.Title = name
	text, markdown := render(t, s.WriteText), render(t, s.WriteMarkdown)
	contains(t, text, "  a|b?<i>*c*?[2J     0/1", "  模型               0/1")
	contains(t, markdown, `| a\|b?\<i\>\*c\*?\[2J |`)
	if raw := regexp.MustCompile("\x1b|a\\|b|<i>").FindString(markdown); raw != "" || strings.Contains(text, "\x1b") {
		t.Errorf("%q or an escape code was written as it is", raw)
	}
}

func TestThePageHoldsAPromptOnceAndClipsWhatIsLong(t *testing.T) {
	all := []study.Result{result("a", "t", "good"), result("b", "t", "good"), result("c", "t", "good")}
	for i, prompt := range []string{"Fix it?", "Mend it.", "Fix it?"} {
		all[i].Run = &task.Run{Prompt: prompt}
	}
	all[0].Patch = strings.Repeat("+line\n", 1<<17)
	page := render(t, study.Summarize(all).WriteHTML)
	counts := []int{strings.Count(page, "Fix it?"), strings.Count(page, `href="#p0"`), strings.Count(page, `href="#p1"`), strings.Count(page, "+line\n")}
	equal(t, "a prompt, links to each, and lines", counts, []int{1, 2, 1, 64 << 10 / 6})
	contains(t, page, "[the rest is not shown]")
}

func TestChecklistComesFromTheRuns(t *testing.T) {
	all := results("a", "good", "security")
	for i := range all {
		all[i].Run = &task.Run{
			Switches: task.Switches{Report: true, PoC: "hidden", Feedback: "build"}, Tools: []string{"edit", "test_patch"},
			Network: task.Network{Scope: "gateway", Models: []string{"m"}}, Limits: task.Limits{Seconds: 600, Tokens: 2000000},
			Source: task.Provenance{Commit: "c0ffee", Audited: []string{"git history"}},
		}
	}
	contains(t, render(t, study.Summarize(all).WriteMarkdown),
		"- [x] The exact prompts", "Crash report: given. PoC: hidden. Build and test commands: withheld (2 runs of a)",
		`Tools: edit, test\_patch. Feedback: build. Network: gateway m. Limits: 600 seconds, 2000000 tokens`,
		"as one fresh commit", "Audited for: git history", "developer-tests 2", "with its evidence: security 1.")
	contains(t, render(t, study.Summarize(append(all, results("b", "good")...)).WriteMarkdown),
		"- [ ] The exact prompts", "Not recorded (1 run of b)")
}
