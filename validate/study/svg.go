package study

import (
	"fmt"
	"html"
	"math"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"
)

// A canvas is an SVG image that is being drawn. It uses attributes and no style sheet, so
// that it looks the same in the page, in a browser of its own and converted to PDF.
type canvas struct {
	strings.Builder
	width, height float64
}

const (
	ink       = "#1c2430"
	faint     = "#5b6675"
	gridColor = "#dde2e8"

	lineHeight = 22.0
	// letterWidth is generous, since the reader's font is not known.
	letterWidth = 7.2
	// maxLabel is how many columns of a name are drawn. Its tooltip holds the rest.
	maxLabel = 48
)

func xmlText(s string) string {
	return html.EscapeString(strings.Map(func(r rune) rune {
		if r == 0xFFFE || r == 0xFFFF { // XML does not allow them
			return '?'
		}
		return r
	}, oneLine(s)))
}

func shorten(name string) string {
	if letters := []rune(name); len(letters) > maxLabel {
		// Names often differ only at the end, in a label.
		return string(letters[:maxLabel/2]) + "…" + string(letters[len(letters)-maxLabel/2+1:])
	}
	return name
}

func textWidth(names ...string) (widest float64) {
	for _, name := range names {
		widest = max(widest, letterWidth*float64(uniseg.StringWidth(shorten(name))))
	}
	return widest
}

// svg returns the finished image.
func (c *canvas) svg(title string) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f" `+
		`role="img" aria-label="%[3]s" font-family="Helvetica, Arial, sans-serif" font-size="12">`+"\n"+
		`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%s</svg>\n", c.width, c.height, xmlText(title), c.String())
}

// text draws s with its middle at y. The anchor is start, middle or end.
func (c *canvas) text(x, y float64, anchor, color, s string) {
	fmt.Fprintf(c, `<text x="%.1f" y="%.1f" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y+4, anchor, color, xmlText(s))
}

func (c *canvas) line(x1, y1, x2, y2 float64, color string) {
	fmt.Fprintf(c, `<line x1="%.1f" y1="%.1f" x2="%.1f" y2="%.1f" stroke="%s"/>`+"\n", x1, y1, x2, y2, color)
}

func (c *canvas) rect(x, y, width, height float64, color, tooltip string) {
	fmt.Fprintf(c, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"><title>%s</title></rect>`+"\n",
		x, y, width, height, color, xmlText(tooltip))
}

func (c *canvas) dot(x, y, radius float64, color, tooltip string) {
	fmt.Fprintf(c, `<circle cx="%.1f" cy="%.1f" r="%.1f" fill="%s"><title>%s</title></circle>`+"\n",
		x, y, radius, color, xmlText(tooltip))
}

// A scale maps values to coordinates.
type scale struct{ low, high, from, to float64 }

func (s scale) at(value float64) float64 { return s.from + (s.to-s.from)*(value-s.low)/(s.high-s.low) }

// An axis is a scale with its marks.
type axis struct {
	scale
	title string
	ticks []float64
	label func(float64) string
}

func percentAxis(title string, from, to float64) axis {
	label := func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
	return axis{scale{0, 1, from, to}, title, []float64{0, 0.25, 0.5, 0.75, 1}, label}
}

// roundAxis runs from zero to a round number that is at least most, in steps of at least least.
func roundAxis(title string, most, least, from, to float64) axis {
	step := math.Pow(10, math.Floor(math.Log10(most/5)))
	for _, factor := range []float64{2, 2.5, 2} { // to 2, 5 and 10 times the power
		if most/step > 5 {
			step *= factor
		}
	}
	step = max(step, least)
	steps := math.Ceil(most / step)
	a := axis{scale: scale{0, steps * step, from, to}, title: title, label: shortNumber}
	for i := range int(steps) + 1 {
		a.ticks = append(a.ticks, float64(i)*step)
	}
	return a
}

// shortNumber returns three digits of a number, as 0.25, 12.5k or 3M.
func shortNumber(value float64) string {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	units := []string{"", "k", "M", "G"}
	for value >= 1000 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	return strconv.FormatFloat(value, 'f', -1, 32) + units[0]
}

// xAxis draws the marks below a plot that reaches from top to bottom.
func (c *canvas) xAxis(a axis, top, bottom float64) {
	for _, tick := range a.ticks {
		c.line(a.at(tick), top, a.at(tick), bottom, gridColor)
		c.text(a.at(tick), bottom+12, "middle", faint, a.label(tick))
	}
	c.text((a.from+a.to)/2, bottom+32, "middle", ink, a.title)
}

// yAxis draws the marks beside a plot that reaches from left to right.
func (c *canvas) yAxis(a axis, left, right float64) {
	for _, tick := range a.ticks {
		c.line(left, a.at(tick), right, a.at(tick), gridColor)
		c.text(left-6, a.at(tick), "end", faint, a.label(tick))
	}
	fmt.Fprintf(c, `<g transform="translate(12 %.1f) rotate(-90)">`, (a.from+a.to)/2)
	c.text(0, 0, "middle", ink, a.title)
	c.WriteString("</g>\n")
}
