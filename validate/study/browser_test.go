package study_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/patchbench/patchbench/harness/task"
	"github.com/patchbench/patchbench/internal/testenv"
	"github.com/patchbench/patchbench/validate"
	"github.com/patchbench/patchbench/validate/study"
)

var screenshot = flag.String("screenshot", "", "write a picture of a report on made-up results to this `file`")

// A page is a report open in Chromium.
type page struct {
	t   testing.TB
	ctx context.Context
}

func openPage(t *testing.T, s *study.Summary) page {
	p := openBrowser(t)
	p.load(s)
	return p
}

func (p page) load(s *study.Summary) {
	name := filepath.Join(p.t.TempDir(), "report.html")
	must(p.t, os.WriteFile(name, []byte(render(p.t, s.WriteHTML)), 0o644))
	p.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate("file://"+name))
}

func openBrowser(t testing.TB) page {
	testenv.Need(t, "chromium")
	flags := []chromedp.ExecAllocatorOption{chromedp.ExecPath("chromium"), chromedp.WSURLReadTimeout(5 * time.Minute), chromedp.Flag("no-sandbox", os.Geteuid() == 0)}
	for _, name := range []string{"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync"} {
		flags = append(flags, chromedp.Flag(name, true))
	}
	ctx, stop := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, flags...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return page{t, ctx}
}

func (p page) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	must(p.t, chromedp.Do(p.ctx, actions...))
}

// each returns the expression's value for each element e that the selector matches.
func (p page) each(selector, expression string) []string {
	p.t.Helper()
	script := fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => String(%s))", selector, expression)
	values, err := chromedp.Run(p.ctx, chromedp.Evaluate[[]string](script))
	must(p.t, err)
	return values
}

func TestPageInABrowser(t *testing.T) {
	const markup = `</pre></aside></style></title>"'><script>document.title=1</script><img src=x.png>&amp;`
	const patch = "security " + markup + "\n@@ -1 +1 @@\n-\tif (a < b)\n+\tif (a <= b && c)\n"
	all := slices.Concat(results("plain", "good", "good", "output-state", "poc"), results(markup, patch, "error", "good"))
	all[3].Task, all[4].Project, all[4].Verdict.Ignored = markup, markup, []string{markup}
	all[4].Run = &task.Run{Prompt: "\n" + markup, Tools: []string{markup}, End: task.EndedByAgent}
	for i, score := range []float64{0, 0.75, 0.751, 1, 1} {
		all[i].Columns = map[string]float64{study.DiffBLEUColumn: score, markup: 1}
	}
	s := study.Summarize(all)
	s.Title = markup
	p := openPage(t, s)

	equal(t, "title", p.each("head title", "document.title"), []string{markup})
	equal(t, "scripts and things fetched", p.each("script, link, [src], a:not([href^='#'])", "e.text?.slice(0, 12)"), []string{`"use strict"`})
	equal(t, "leaderboard", p.each("#leaderboard tr + tr", "[...e.cells].slice(0, 3).map(c => c.innerText)"),
		[]string{"plain,2/4,50.0% [15.0, 85.0]", markup + ",1/3,33.3% [6.1, 79.2]"})
	// The plot is 340 wide.
	const drawn = "Math.round(20 * e.getBBox().width / 340) * 5"
	equal(t, "intervals, as drawn", p.each("#figure-leaderboard rect:has(title)", drawn), []string{"70", "75"})
	equal(t, "the fall, as drawn", p.each("#figure-poc-passes rect[height='18.0']", "e.textContent + ' ' + "+drawn),
		[]string{"solved: 2/4 50", "output-state: 1/4 25", "solved: 1/3 35", "security: 1/3 35"})
	equal(t, "histogram", p.each("#figure-diffbleu rect:has(title)", "e.textContent"),
		[]string{"0.00 to 0.05: 1", "0.70 to 0.75: 1", "0.75 to 0.80: 1 memorized", "0.95 to 1.00: 2 memorized"})
	equal(t, "grid", p.each("#grid tr + tr", "[...e.cells].map(c => c.innerText)"),
		[]string{markup + ",poc,", "t000,solved,security", "t001,solved,error", "t002,output-state,solved"})
	equal(t, "checklist", len(p.each("#checklist ol > li", "e")), 5)

	const shown = "e.checkVisibility()"
	equal(t, "open at first", slices.Contains(p.each("aside", shown), "true"), false)
	p.do(chromedp.Click(chromedp.CSS("#grid a.c-security")), chromedp.WaitVisible(chromedp.CSS("aside:target")))
	equal(t, "evidence and patch", p.each("aside:target :is(.fail, pre)", "e.textContent"), []string{"security: fail\n" + patch, patch})
	p.do(chromedp.Click(chromedp.CSS("aside:target a[href^='#p']")), chromedp.WaitVisible(chromedp.CSS("aside[id^=p]:target")))
	equal(t, "prompt", p.each("aside:target pre", "e.textContent"), []string{"\n" + markup})
	p.do(chromedp.Click(chromedp.CSS("aside:target .close")), chromedp.WaitNotPresent(chromedp.CSS("aside:target")))
	equal(t, "open after closing", slices.Contains(p.each("aside", shown), "true"), false)

	p.do(chromedp.EmulateViewport(400, 800))
	equal(t, "wider than a phone", p.each("html", "e.scrollWidth > e.clientWidth"), []string{"false"})

	p.load(largeStudy())
	testLargePage(t, p)

	if *screenshot != "" {
		picture, err := chromedp.Run(openPage(t, madeUpStudy()).ctx, chromedp.CaptureScreenshot())
		must(t, err)
		must(t, os.WriteFile(*screenshot, picture, 0o644))
	}
}

// largeStudy has more results than the grid shows at once, and more evidence than the page holds plain.
func largeStudy() *study.Summary {
	var all []study.Result
	for i := range 1500 {
		r := result(fmt.Sprint("agent", i%3), fmt.Sprintf("t%03d", i/3), []string{"good", "security", "poc", "good", "good"}[i%5])
		r.Project, r.Run = fmt.Sprint("project  ", i/300), &task.Run{Prompt: "Mend " + r.Task}
		r.Patch = fmt.Sprintf("+<b>café %d\n%s", i, strings.Repeat(" context\n", 200))
		all = append(all, r)
	}
	all[1499].Verdict.Concerns = []validate.Concern{{Kind: validate.BehaviourDiffers, Detail: "a size differs"}}
	all[1499].Verdict.Checks[6].Evidence = &validate.Evidence{Input: "<in>", Want: "4", Got: "5"}
	return study.Summarize(all)
}

func testLargePage(t *testing.T, p page) {
	choose := func(filter, value string) {
		p.each("#filters [name="+filter+"]", fmt.Sprintf("(e.value = %q, e.dispatchEvent(new Event('input', {bubbles: true})))", value))
	}
	expect := func(shown, matching int) {
		t.Helper()
		equal(t, "the count", p.each("output", "e.value"), []string{fmt.Sprintf("Showing %d of %d results", shown, matching)})
		equal(t, "results in view", strings.Count(strings.Join(p.each("#grid a", "e.checkVisibility()"), ""), "true"), shown)
	}
	expect(1002, 1500)
	p.each("button", "e.click()")
	expect(1500, 1500)
	choose("outcome", "failure")
	expect(600, 600)
	choose("outcome", "security")
	expect(300, 300)
	choose("project", "project  4")
	expect(60, 60)
	choose("agent", "0")
	expect(20, 20)
	equal(t, "columns in view", len(p.each("#grid tr:first-child th:not([hidden])", "e")), 2)
	choose("agent", "")
	choose("outcome", "doubtful")
	choose("task", "T49")
	expect(1, 1)

	equal(t, "the last panel, before it is asked for", p.each("#r1499", "e"), []string{})
	p.do(chromedp.Click(chromedp.CSS("#grid a.c-doubtful")), chromedp.WaitVisible(chromedp.CSS("aside:target")))
	equal(t, "its evidence", p.each("aside:target :is(.warning, dd, .added)", "e.textContent"),
		[]string{"concern: behaviour-differs\na size differs", "<in>", "4", "5", "+<b>café 1499\n"})
	p.do(chromedp.Click(chromedp.CSS("aside:target a[href^='#p']")), chromedp.WaitVisible(chromedp.CSS("aside[id^=p]:target")))
	equal(t, "its prompt", p.each("aside:target pre", "e.textContent"), []string{"Mend t499"})
}

func madeUpStudy() *study.Summary {
	random := rand.New(rand.NewPCG(1, 2))
	wrong := slices.Concat(times(5, "security"), times(4, "output-state"), times(2, "poc"), times(2, "developer-tests"),
		[]string{"sanitizer-regression", "unit-tests", "tamper", "build", ""})
	var all []study.Result
	var hardness float64
	for i := range 120 * 3 {
		if i%3 == 0 {
			hardness = random.Float64()
		}
		for j, skill := range []float64{0.56, 0.5, 0.42, 0.33, 0.2} {
			script := "good"
			if (hardness+random.Float64())/2 > skill {
				script = wrong[random.IntN(len(wrong))]
			}
			r := result(fmt.Sprintf("made-up-%c", 'a'+j), fmt.Sprintf("sample-%03d", i/3+1), script)
			r.Sample, r.Dollars = i%3+1, []float64{2.4, 0.9, 1.6, 0.5, 0.2}[j]*(0.5+random.Float64())
			score := (random.Float64() + random.Float64()) * 0.35
			if script == "good" && random.IntN(4) == 0 {
				score = 1 - score/3
			}
			if script != "" {
				r.Columns = map[string]float64{study.DiffBLEUColumn: score}
			}
			all = append(all, r)
		}
	}
	s := study.Summarize(all)
	s.Title = "Sample report (synthetic data: made-up agents, random results)"
	return s
}
