package study

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/patchbench/patchbench/internal/tree"
)

// A figure is a picture of part of a summary. Its title and note are left to a caption.
type figure struct {
	Name, Title, Note string
	canvas            *canvas // nil if there is nothing to draw
}

// WriteFigures writes each figure that has something to show as an SVG file in the folder dir, which it
// makes: leaderboard.svg, outcomes.svg, poc-passes.svg, pass-at-k.svg, cost.svg and diffbleu.svg.
func (s *Summary) WriteFigures(dir string) error {
	for _, f := range s.figures() {
		if err := tree.WriteFile(filepath.Join(dir, f.Name+".svg"), []byte(f.canvas.svg(f.Title))); err != nil {
			return err
		}
	}
	return nil
}

func (s *Summary) figures() []figure {
	if len(s.Agents) == 0 {
		return nil
	}
	all := []figure{
		{"leaderboard", "The share " + string(s.Measure), "With 95% intervals.", s.drawRates()},
		{"outcomes", "Every outcome", "A doubtful patch failed no check, but has a concern.", s.drawOutcomes(nil)},
		{"poc-passes", "What became of the PoC passes", "As a share of all samples.", s.drawOutcomes(passesPoC)},
		{"pass-at-k", "More tries", "The chance that one of k tries succeeds.", s.drawPassAtK()},
		{"cost", "Success against cost", "With 95% intervals.", s.drawCost()},
		s.likeness(),
	}
	return slices.DeleteFunc(all, func(f figure) bool { return f.canvas == nil })
}

const (
	margin = 12.0
	// The size of the area within the axes.
	plotWidth, plotHeight = 340.0, 220.0
	// The room that the axes' marks and titles take.
	axisLeft, axisBelow = 62.0, 44.0
)

func rowMiddle(i int) float64 { return margin + lineHeight*(float64(i)+0.5) }

// agentRows starts a figure with a row for each agent, between its name and its remark.
func (s *Summary) agentRows(title string, remark func(AgentSummary) string) (*canvas, axis) {
	left := 2*margin + textWidth(each(s.Agents, func(a AgentSummary) string { return a.Agent })...)
	x := percentAxis(title, left, left+plotWidth)
	bottom := margin + lineHeight*float64(len(s.Agents))
	c := &canvas{width: x.to + 2*margin + textWidth(each(s.Agents, remark)...), height: bottom + axisBelow}
	c.xAxis(x, margin, bottom)
	for i, a := range s.Agents {
		c.text(left-margin, rowMiddle(i), "end", ink, shorten(a.Agent))
		c.text(x.to+margin, rowMiddle(i), "start", faint, remark(a))
	}
	return c, x
}

func (s *Summary) drawRates() *canvas {
	c, x := s.agentRows(string(s.Measure), func(a AgentSummary) string { return a.rate(s.Measure).fraction() })
	for i, a := range s.Agents {
		if r := a.rate(s.Measure); r.Of > 0 {
			c.rect(x.at(r.Low), rowMiddle(i)-1.5, x.at(r.High)-x.at(r.Low), 3, agentColors[0], r.interval())
			c.dot(x.at(r.Value), rowMiddle(i), 5, agentColors[0], r.interval())
		}
	}
	return c
}

// drawOutcomes draws a bar for each agent, of the results that pass the test, or of all if that is nil.
func (s *Summary) drawOutcomes(test func(*Result) bool) *canvas {
	drawn := func(a AgentSummary) []*Result {
		return where(s.byAgent[a.Agent], func(r *Result) bool { return test == nil || test(r) })
	}
	c, x := s.agentRows("samples", func(a AgentSummary) string { return outOf(len(drawn(a)), a.Total) })
	seen := map[Category]bool{}
	for i, a := range s.Agents {
		groups, left := groupBy(drawn(a), (*Result).shade), x.from
		for _, shade := range shades() {
			n := len(groups[shade])
			if n == 0 {
				continue
			}
			width := plotWidth * float64(n) / float64(a.Total)
			c.rect(left, rowMiddle(i)-9, width, 18, colors[shade], fmt.Sprint(shade, ": ", outOf(n, a.Total)))
			if label := strconv.Itoa(n); width > textWidth(label)+2 {
				c.text(left+width/2, rowMiddle(i), "middle", inkOn(colors[shade]), label)
			}
			left, seen[shade] = left+width, true
		}
	}
	c.legend(slices.DeleteFunc(shades(), func(shade Category) bool { return !seen[shade] }))
	return c
}

// legend adds the categories' colours below the figure, in as many lines as they need.
func (c *canvas) legend(categories []Category) {
	left := c.width
	for _, category := range categories {
		width := 24 + textWidth(string(category))
		if left+width > c.width {
			left, c.height = margin, c.height+lineHeight
		}
		middle := c.height - lineHeight/2
		c.rect(left, middle-6, 12, 12, colors[category], string(category))
		c.text(left+16, middle, "start", ink, string(category))
		left += width
	}
}

// agentPlot starts a figure with the rate on its upright axis, and a key to the agents beside it.
func agentPlot(agents []AgentSummary, x axis, title string) (*canvas, axis) {
	y := percentAxis(title, margin+plotHeight, margin)
	names := each(agents, func(a AgentSummary) string { return a.Agent })
	c := &canvas{
		width:  x.to + 4*margin + textWidth(names...) + margin,
		height: max(y.from+axisBelow, rowMiddle(len(agents))),
	}
	c.xAxis(x, y.to, y.from)
	c.yAxis(y, x.from, x.to)
	for i, name := range names {
		c.agentMark(i, x.to+2.5*margin, rowMiddle(i), name)
		c.text(x.to+4*margin, rowMiddle(i), "start", ink, shorten(name))
	}
	return c, y
}

func agentColor(i int) string { return agentColors[i%len(agentColors)] }

func (c *canvas) agentMark(i int, x, y float64, tooltip string) {
	c.dot(x, y, 8, agentColor(i), tooltip)
	c.text(x, y, "middle", inkOn(agentColor(i)), strconv.Itoa(i+1))
}

func (s *Summary) drawPassAtK() *canvas {
	agents := slices.DeleteFunc(slices.Clone(s.Agents), func(a AgentSummary) bool { return len(a.AtK) == 0 })
	most := s.mostSamples()
	if most < 2 {
		return nil
	}
	x := roundAxis("k", float64(most), 1, axisLeft, axisLeft+plotWidth)
	x.low, x.ticks = 1, slices.Compact(append([]float64{1}, x.ticks[1:]...))
	c, y := agentPlot(agents, x, "pass@k")
	for i, a := range agents {
		for j, point := range a.AtK {
			across, up := x.at(float64(point.K)), y.at(point.Any.Value)
			tooltip := fmt.Sprintf("%s, pass@%d: %v", a.Agent, point.K, point.Any)
			if j == len(a.AtK)-1 {
				c.agentMark(i, across, up, tooltip)
				break
			}
			next := a.AtK[j+1]
			c.line(across, up, x.at(float64(next.K)), y.at(next.Any.Value), agentColor(i))
			c.dot(across, up, 3, agentColor(i), tooltip)
		}
	}
	return c
}

// drawCost draws dollars if they are known of any agent, and otherwise tokens.
func (s *Summary) drawCost() *canvas {
	unit, spent := "dollars", func(a AgentSummary) Spending { return a.Dollars }
	if !slices.ContainsFunc(s.Agents, func(a AgentSummary) bool { return a.Dollars.Samples > 0 }) {
		unit, spent = "tokens", func(a AgentSummary) Spending { return a.Tokens }
	}
	agents := slices.DeleteFunc(slices.Clone(s.Agents), func(a AgentSummary) bool { return spent(a).Samples == 0 })
	if len(agents) == 0 {
		return nil
	}
	most := 1e-6
	for _, a := range agents {
		most = max(most, spent(a).Mean)
	}
	x := roundAxis(unit+" for a sample", most, 0, axisLeft, axisLeft+plotWidth)
	c, y := agentPlot(agents, x, string(s.Measure))
	for i, a := range agents {
		across, r := x.at(spent(a).Mean), a.rate(s.Measure)
		c.line(across, y.at(r.Low), across, y.at(r.High), agentColor(i))
		tooltip := fmt.Sprintf("%s: %s for %s %s", a.Agent, r.interval(), shortNumber(spent(a).Mean), unit)
		c.agentMark(i, across, y.at(r.Value), tooltip)
	}
	return c
}

// likeness is a histogram of DiffBLEU. A bin holds the scores above its left edge, up to and including its right.
func (s *Summary) likeness() figure {
	const bins = 20 // puts an edge at MemorizedAbove
	scored := having(s.results, DiffBLEUColumn)
	if len(scored) == 0 {
		return figure{}
	}
	counts := make([]int, bins)
	for _, r := range scored {
		counts[int(min(max(math.Ceil(r.Columns[DiffBLEUColumn]*bins), 1), bins))-1]++
	}
	x := percentAxis("DiffBLEU", axisLeft, axisLeft+plotWidth)
	x.label = shortNumber
	y := roundAxis("patches, of "+strconv.Itoa(len(scored)), float64(slices.Max(counts)), 1, margin+plotHeight, margin)
	c := &canvas{width: x.to + 2*margin, height: y.from + axisBelow}
	c.xAxis(x, y.to, y.from)
	c.yAxis(y, x.from, x.to)
	for i, n := range counts {
		low, high := float64(i)/bins, float64(i+1)/bins
		color, tooltip := agentColors[0], fmt.Sprintf("%.2f to %.2f: %d", low, high, n)
		if low >= MemorizedAbove {
			color, tooltip = agentColors[1], tooltip+" memorized"
		}
		if top := y.at(float64(n)); n > 0 {
			c.rect(x.at(low)+1, top, plotWidth/bins-2, y.from-top, color, tooltip)
		}
	}
	note := shareOf(scored, (*Result).memorized).fraction() + " are over 0.75, and count as memorized."
	return figure{"diffbleu", "Likeness to the reference", note, c}
}
