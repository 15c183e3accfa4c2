package study

import (
	"fmt"
	"strings"
)

// doubtful stands in figures and in the page for solved or plausible, where there is a concern.
const doubtful Category = "doubtful"

// shade returns the category whose colour the result has.
func (r *Result) shade() Category {
	if r.doubtful() {
		return doubtful
	}
	return r.Category()
}

// shades returns the categories that have a colour, in order.
func shades() []Category {
	return append([]Category{Solved, Plausible, doubtful}, Categories()[2:]...)
}

// colors differ in lightness as well as hue. Green is kept for patches that nothing speaks against.
var colors = map[Category]string{
	Solved: "#0b7a55", Plausible: "#9fe0bd", doubtful: "#a8a818",
	Timeout: "#767676", NoPatch: "#dcdcdc",
	"patch": "#7a4a12", "tamper": "#d81b8c", "build": "#dcb886", "poc": "#b81d24",
	"security": "#f58220", "sanitizer-regression": "#ffee66",
	"output-state": "#1f5fbf", "unit-tests": "#8fd3f7", "developer-tests": "#b58ae6",
	Ungraded: "#1e1e1e", InvalidRun: "#4b1d6b", Refused: "#ffa8b8",
}

// inkOn returns the colour of text that can be read on a background.
func inkOn(background string) string {
	var red, green, blue int
	_, _ = fmt.Sscanf(background, "#%2x%2x%2x", &red, &green, &blue)
	if 299*red+587*green+114*blue < 128_000 {
		return "#fff"
	}
	return ink
}

// colorRules returns the page's class for each colour.
func colorRules() string {
	var rules strings.Builder
	for _, c := range shades() {
		fmt.Fprintf(&rules, ".c-%s { background: %s; color: %s; }\n", c, colors[c], inkOn(colors[c]))
	}
	return rules.String()
}

// agentColors are Okabe and Ito's, which colour-blind readers can tell apart. Agents are numbered too.
var agentColors = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"}
