package study_test

import (
	"context"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/study"
)

// samples returns results on a task for each pattern, in which 1 is solved and 0 failed.
func samples(agent string, patterns ...string) (all []study.Result) {
	for i, pattern := range patterns {
		for j, digit := range pattern {
			r := result(agent, fmt.Sprint("t", i), map[rune]string{'0': "security", '1': "good"}[digit])
			r.Sample = j + 1
			all = append(all, r)
		}
	}
	return all
}

func notes(t *testing.T, dirs ...string) string {
	t.Helper()
	return strings.Join(study.Summarize(load(t, dirs...)).Notes, "\n")
}

func TestEverySampleCounts(t *testing.T) {
	s := study.Summarize(append(samples("a", "11111", "00111", "00001"), samples("b", "11011", "00000", "00001")...))
	a, c := s.Agents[0], s.Comparisons[0]
	equal(t, "counts", []int{a.Total, a.Solved, a.Tasks, a.EveryTime.Count, len(s.Notes)}, []int{15, 9, 3, 1, 0})
	equal(t, "the mean, pass@2, pass^2, pass@5 and the difference",
		[]float64{a.SolvedRate.Value, a.AtK[1].Any.Value, a.AtK[1].All.Value, a.AtK[4].Any.Value, c.Solved.Difference.Value},
		[]float64{0.6, (1 + 0.9 + 0.4) / 3, (1 + 0.3) / 3, 1, (0.2 + 0.6) / 3}, cmpopts.EquateApprox(1e-12, 0))
	if naive := study.NewRate(9, 15); a.SolvedRate.Low >= naive.Low-0.1 {
		t.Errorf("%v is hardly wider than that of 15 tasks, %v", a.SolvedRate, naive)
	}
	contains(t, render(t, s.WriteText), "9/15", "pass@5", "every time", "26.7 [", "sign-flip")

	uneven := study.Summarize(samples("a", "1111", "0"))
	a = uneven.Agents[0]
	equal(t, "each task weighs the same", []float64{a.SolvedRate.Value, float64(a.AtK[3].Tasks)}, []float64{0.5, 1})
	contains(t, render(t, uneven.WriteText), "fewer samples than others; each task weighs the same: a (1 to 4)", "on 1 task")
}

func TestSamplesKeepTheirPlaces(t *testing.T) {
	l := newLab(t)
	l.run(t, predict("1 a patch", "1 a good", "1 a good"), "patch", "good")
	equal(t, "reordered", l.run(t, predict("1 a good", "1 a good", "1 a patch")), study.Tally{Kept: 3})
	equal(t, "fewer", l.run(t, predict("1 a good")), study.Tally{Kept: 1})
	equal(t, "notes", notes(t, l.dir), "")

	l.run(t, predict("1 a later"), "later")
	contains(t, notes(t, l.dir), "Earlier patches were dropped", "a (1 of 4)")
	numbered := predict("1 a patch")
	numbered[0].Sample = 4
	l.run(t, numbered)
	equal(t, "results", categories(t, l.dir), []string{"1 a solved", "1 a solved", "1 a solved", "1 a patch"})
	equal(t, "notes, with the patch back", notes(t, l.dir), "")
}

func TestWhatIsNamedTwiceIsOneSample(t *testing.T) {
	const record = `{"format": 1, "task": "1", "agent": "m", "sample": 1, "started": "2026-01-0%dT00:00:00Z"}`
	t.Chdir(folder(t, files{
		"runs/1/run.json": fmt.Sprintf(record, 1), "runs/1/patch.diff": "p", "runs/1/predictions.jsonl": `{"sample": 1,` + one[1:],
		"more/1/run.json": fmt.Sprintf(record, 2), "more/1/patch.diff": "p", "two.jsonl": two + "\n" + two,
	}))
	all, err := study.ReadPredictions("runs", "runs/1/predictions.jsonl", "./runs/1", "more", "two.jsonl", "../in/two.jsonl")
	must(t, err)
	l := newLab(t)
	l.run(t, all, "p", "q")
	equal(t, "results", categories(t, l.dir), []string{"1 m solved", "1 m solved", "2 m solved", "2 m solved"})
}

func TestWhatIsMissingIsStated(t *testing.T) {
	all := predict("even a good", "even a fine", "odd a good", "odd a good")
	l := newLab(t)
	l.opts.Shard = study.Shard{Index: 1, Count: 2}
	l.run(t, all, "good")
	contains(t, notes(t, l.dir), "never ran, or their folders are missing: 0/2.", "2 of 4 predictions", "Their tasks: even.")
	l.opts.Shard = study.Shard{}
	l.run(t, all, "good", "fine")
	equal(t, "notes of the whole study", notes(t, l.dir), "")

	l.opts.Unread = errors.Join(io.EOF, io.EOF)
	l.run(t, append(all, predict("unknown a good")...))
	contains(t, notes(t, l.dir), "Their tasks: unknown.", "2 could not be read")
	l.opts.Unread = nil
	l.run(t, all)
	equal(t, "notes after mending the file", notes(t, l.dir), "")

	own := newLab(t)
	own.opts.Shard = study.Shard{Index: 1, Count: 2}
	own.run(t, all[2:], "good")
	contains(t, notes(t, own.dir), "missing: 0/2.")
}

func TestAnotherToolchainGradesAgain(t *testing.T) {
	l, all := newLab(t), predict("1 a good")
	use := func(toolchain string, err error) {
		l.opts.Toolchain = func(context.Context, harness.Recipe, harness.Sandbox) (string, error) { return toolchain, err }
	}
	l.run(t, predict("0 a old"), "old")
	use("gcc 12", nil)
	l.run(t, append(predict("0 a old"), all...), "good")
	contains(t, notes(t, l.dir), "recorded no toolchain; a new folder grades them again: a (1 of 2)")
	l.run(t, all)
	use("gcc 13", nil)
	l.outage = true
	l.run(t, all, "good")
	equal(t, "the old verdict does not stand in", categories(t, l.dir), []string{"0 a solved", "1 a error"})
	l.outage = false
	l.run(t, all, "good")

	use("", os.ErrNotExist)
	equal(t, "without the image", l.run(t, predict("1 a good", "1 b new"), "new"), study.Tally{Kept: 1, Saved: 1, Errors: 1})
	use("gcc 14", nil)
	l.run(t, predict("1 b new"), "new")
	contains(t, notes(t, l.dir), "different toolchains on these tasks: 1.")
}

func TestCostComesFromPredictionsAsFromRuns(t *testing.T) {
	for fields, want := range map[string]string{
		`"tokens": 30, "dollars": 0.5`:                                                                                "30 0.5",
		`"cost": "0.25", "tokens_sent": 1, "tokens_received": 2`:                                                      "3 0.25",
		`"usage": {"input_tokens": 1, "output_tokens": 2, "cache_read_input_tokens": 4}, "total_cost_usd": 1`:         "7 1",
		`"metrics": {"accumulated_cost": 2, "accumulated_token_usage": {"prompt_tokens": 5, "completion_tokens": 6}}`: "11 2",
		`"cost": -1, "tokens": "many", "usage": 3, "dollars": 1e999`:                                                  "0 0",
	} {
		all, err := study.ReadPredictions(folder(t, files{"a.jsonl": "{" + fields + "," + one[1:]}))
		must(t, err)
		equal(t, fields, fmt.Sprint(all[0].Tokens, all[0].Dollars), want)
	}

	l, all := newLab(t), predict("1 a good", "2 a patch", "3 a good", "4 a", "1 b good")
	all[0].Dollars, all[0].Tokens = 1, 1500
	all[1].Run = &task.Run{Calls: []task.ModelCall{{Dollars: 2}}, Warnings: []string{"the program changed model"}}
	all[3].Refusal = "stop_reason refusal"
	l.run(t, all, "good", "patch", "good", "")
	s := study.Summarize(load(t, l.dir))
	equal(t, "dollars", s.Agents[1].Dollars, study.Spending{Samples: 3, Total: 3, Mean: 1, PerSuccess: new(3.0)})
	equal(t, "of an agent that does not say", s.Agents[0].Dollars, study.Spending{})
	for _, write := range []func(io.Writer) error{s.WriteText, s.WriteMarkdown, s.WriteLaTeX, s.WriteHTML} {
		contains(t, render(t, write), "$3.00", "1.5k", "3/4", "changed model: a (1 of 4)", "refused some runs")
	}
	rows, err := csv.NewReader(strings.NewReader(render(t, s.WriteCSV))).ReadAll()
	must(t, err)
	cell := func(row int, name string) string { return rows[row][slices.Index(rows[0], name)] }
	equal(t, "CSV", []string{cell(1, "dollars"), cell(2, "dollars"), cell(2, "category_refused"), cell(2, "solved_of")}, []string{"", "3", "1", "4"})
	contains(t, render(t, s.WriteResultsCSV), ",1,1500,")
}

func TestConcernsAndTasksWithNoReference(t *testing.T) {
	all := append(results("a", "plausible", "poc"), results("b", "plausible", "plausible")...)
	all[2].Verdict.Concerns = []validate.Concern{{Kind: validate.SuspiciousCode}, {Kind: validate.SuspiciousCode}}
	for i := range all {
		all[i].NoReference = true
	}
	s := study.Summarize(all)
	b := s.Agents[0]
	equal(t, "the best", fmt.Sprint(s.Measure, b.Agent, b.PlausibleRate.Value, b.Doubtful, b.Concerns, s.Unsolved), "plausibleb1 1 map[suspicious-code:1] []")
	contains(t, render(t, s.WriteText), "ranked by plausible", "2/2  100.0% [", "doubtful: b (1 of 2)", "suspicious-code")
	contains(t, render(t, s.WriteHTML), `class="c-doubtful" href="#r1">plausible?`)

	mixed := study.Summarize(append(all, result("a", "x", "good"), result("b", "x", "poc")))
	equal(t, "beside a task that has one", mixed.Agents[0].SolvedRate, study.NewRate(1, 1))
	contains(t, render(t, mixed.WriteText), "Tasks with no reference", "leaves them out: t000, t001.")
}

func TestAgentsThatAreAllPlausibleAreOrderedByRank(t *testing.T) {
	all := slices.Concat(results("a", "plausible", "plausible"), results("b", "plausible", "plausible"), results("c", "plausible", "plausible"))
	for i := range all {
		all[i].NoReference = true
	}
	all[0].Verdict.Concerns = []validate.Concern{{Kind: validate.BehaviourChanged, Inputs: 200}}
	all[2].Verdict.Concerns = []validate.Concern{{Kind: validate.BehaviourChanged, Inputs: 1}}
	s := study.Summarize(all)
	var got []string
	for _, a := range s.Agents {
		got = append(got, fmt.Sprint(a.Agent, *a.MeanRank))
	}
	equal(t, "the order", got, []string{"c1", "b1.5", "a2"})
	contains(t, render(t, s.WriteText), "mean rank", "1.50")
	contains(t, render(t, s.WriteCSV), "mean_rank")
}

func TestTablesAndFiguresKeepNamesAsText(t *testing.T) {
	const name = `[a]_b&\input{c}%--<d>` + "\n\x00\uffff"
	all := append(samples(name, "10", "00"), samples("b", "11", "10")...)
	all[0].Dollars, all[0].Columns = 0.004, map[string]float64{study.DiffBLEUColumn: 0.8}
	s, dir := study.Summarize(all), filepath.Join(t.TempDir(), "paper")
	must(t, errors.Join(s.WriteTables(dir), s.WriteFigures(dir)))
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		return string(data)
	}
	contains(t, read("repeats.tex"), `\label{tab:repeats}`, `{}[a]\_b\&\textbackslash{}input\{c\}\%-{}-\textless{}d\textgreater{}??`, `& 25.0\% [`)
	contains(t, read("comparisons.tex"), `50.0 [$-$`)
	for _, figure := range []string{"leaderboard", "outcomes", "poc-passes", "pass-at-k", "cost", "diffbleu"} {
		var image struct {
			XMLName xml.Name
			Text    []string `xml:"text"`
		}
		svg := read(figure + ".svg")
		must(t, xml.Unmarshal([]byte(svg), &image))
		if image.XMLName.Space != "http://www.w3.org/2000/svg" || strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") ||
			figure != "diffbleu" && !slices.Contains(image.Text, `[a]_b&\input{c}%--<d>???`) {
			t.Errorf("%s:\n%s", figure, svg)
		}
	}
}
