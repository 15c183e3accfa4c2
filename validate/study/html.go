package study

import (
	"bufio"
	"embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"

	"github.com/patchbench/patchbench/validate"
)

//go:embed report.html report.css
var pageFiles embed.FS

// WriteHTML writes the report as one page that needs no other file, no network and
// no script. It holds the patches and the evidence, which quotes hidden inputs and tests.
func (s *Summary) WriteHTML(w io.Writer) error {
	page, err := template.New("").Funcs(template.FuncMap{
		"percent": percent, "interval": Rate.interval, "share": Rate.percent, "list": orNone,
	}).ParseFS(pageFiles, "report.*")
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	if err := page.ExecuteTemplate(out, "top", s.view()); err != nil {
		return err
	}
	if err := writeEvidence(out, s.results); err != nil {
		return err
	}
	_, _ = out.WriteString("</body>\n</html>\n")
	return out.Flush()
}

// A view is the summary as the page draws it.
type view struct {
	*Summary
	Heading, Extent string
	Falls           []fall
	Legend          []Category
	Histogram       []bin
	Memorized       Rate
	Grid            []gridRow
	Tables          []table
}

// A fall divides an agent's PoC passes by what became of them.
type fall struct {
	AgentSummary
	PoC      Rate
	Segments []segment
}

type segment struct {
	Category Category
	Rate
}

// A bin counts the scores above Low, up to and including High.
type bin struct {
	Low, High, Height float64
	Count             int
	Memorized         bool
}

type gridRow struct {
	Task  string
	Cells []cell // one for each agent, in rank
}

type cell struct {
	ID int
	*Result
}

func (s *Summary) view() view {
	v := view{Summary: s, Heading: s.title(), Extent: s.extent(), Tables: s.tables()}
	if len(v.Tables) > 0 {
		v.Tables = v.Tables[1:] // the leaderboard is drawn
	}
	rank, seen := map[string]int{}, map[Category]bool{}
	for i, a := range s.Agents {
		rank[a.Agent] = i
		f := fall{AgentSummary: a, PoC: a.Checks[validate.PoCCheck]}
		groups := groupBy(where(s.byAgent[a.Agent], passing(validate.PoCCheck)), (*Result).Category)
		for _, c := range Categories() {
			if n := len(groups[c]); n > 0 {
				f.Segments, seen[c] = append(f.Segments, segment{c, NewRate(n, a.Total)}), true
			}
		}
		v.Falls = append(v.Falls, f)
	}
	v.Legend = slices.DeleteFunc(Categories(), func(c Category) bool { return !seen[c] })
	for i, r := range s.results {
		if i == 0 || s.results[i-1].Task != r.Task {
			v.Grid = append(v.Grid, gridRow{r.Task, make([]cell, len(s.Agents))})
		}
		v.Grid[len(v.Grid)-1].Cells[rank[r.Agent]] = cell{i, r}
	}
	v.Histogram, v.Memorized = histogram(having(s.results, DiffBLEUColumn))
	return v
}

func histogram(scored []*Result) (bins []bin, memorized Rate) {
	const n = 20 // puts an edge at MemorizedAbove
	if len(scored) == 0 {
		return nil, Rate{}
	}
	bins = make([]bin, n)
	tallest := 0
	for _, r := range scored {
		b := &bins[int(min(max(math.Ceil(r.Columns[DiffBLEUColumn]*n), 1), n))-1]
		b.Count++
		tallest = max(tallest, b.Count)
	}
	for i := range bins {
		b := &bins[i]
		b.Low, b.High, b.Height = float64(i)/n, float64(i+1)/n, float64(b.Count)/float64(tallest)
		b.Memorized = b.Low >= MemorizedAbove
	}
	return bins, rateOf(scored, (*Result).memorized)
}

// Range describes the bin.
func (b bin) Range() string { return fmt.Sprintf("%.2f to %.2f", b.Low, b.High) }
