package study

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"maps"
	"slices"
)

var (
	//go:embed report.html report.css
	pageFiles embed.FS
	//go:embed report.js
	pageScript string
)

// WriteHTML writes the report as one page that needs no other file and no network. It holds the
// patches and the evidence, which quotes hidden inputs and tests. The page's own script filters
// the results, and unpacks the evidence of a large study when it is asked for.
func (s *Summary) WriteHTML(w io.Writer) error {
	page, err := template.ParseFS(pageFiles, "report.*")
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	if err := page.ExecuteTemplate(out, "top", s.view()); err != nil {
		return err
	}
	// Not through the template, which could change the text that the policy has the hash of.
	_, _ = out.WriteString("<script>" + pageScript + "</script>\n")
	if err := writeEvidence(out, s.results); err != nil {
		return err
	}
	_, _ = out.WriteString("</body>\n</html>\n")
	return out.Flush()
}

// A view is the summary as the page draws it.
type view struct {
	*Summary
	Heading, Extent, Nobody string
	Policy                  string
	Colors                  template.CSS
	Leaderboard, Tables     []table
	Figures                 []figure

	Grid     []gridRow
	Projects []string
	Shades   []Category // those that occur
	// Shown counts the results in the rows that are not hidden at first, and Total all of them.
	Shown, Total, PageSize int
}

// gridPage is about how many results the grid shows at a time. A browser takes seconds to lay out 25,000.
const gridPage = 1000

type gridRow struct {
	Task, Project string
	Hidden        bool
	Cells         [][]gridLink // for each agent, in rank, one for each sample
}

type gridLink struct {
	ID       int
	Category Category
	Doubtful bool
}

func (s *Summary) view() view {
	hash := sha256.Sum256([]byte(pageScript))
	v := view{
		Summary: s, Heading: s.title(), Extent: s.extent(), Nobody: s.nobody(), Figures: s.figures(),
		Colors: template.CSS(colorRules()), Total: len(s.results), PageSize: gridPage,
		Policy: "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-" +
			base64.StdEncoding.EncodeToString(hash[:]) + "'",
	}
	if tables := s.tables(); len(tables) > 0 {
		v.Leaderboard, v.Tables = tables[:1], tables[1:]
	}
	rank, projects, seen := map[string]int{}, map[string]bool{}, map[Category]bool{}
	for i, a := range s.Agents {
		rank[a.Agent] = i
	}
	for i, r := range s.results {
		if i == 0 || s.results[i-1].Task != r.Task {
			v.Grid = append(v.Grid, gridRow{Task: r.Task, Hidden: i >= gridPage, Cells: make([][]gridLink, len(s.Agents))})
		}
		row := &v.Grid[len(v.Grid)-1]
		row.Cells[rank[r.Agent]] = append(row.Cells[rank[r.Agent]], gridLink{i, r.Category(), r.doubtful()})
		if r.Project != "" {
			row.Project, projects[r.Project] = r.Project, true
		}
		if !row.Hidden {
			v.Shown++
		}
		seen[r.Category()], seen[r.shade()] = true, true
	}
	v.Projects = slices.Sorted(maps.Keys(projects))
	v.Shades = slices.DeleteFunc(shades(), func(c Category) bool { return !seen[c] })
	return v
}

// SVG returns the figure for the page. The canvas has escaped all text.
func (f figure) SVG() template.HTML { return template.HTML(f.canvas.svg(f.Title)) }
