package study

import (
	"fmt"
	"strconv"
)

// How figures are written for people.

const absent = "-"

func percent(fraction float64) string {
	text := strconv.FormatFloat(100*fraction, 'f', 1, 64)
	if text == "-0.0" {
		return "0.0"
	}
	return text
}

func outOf(n, of int) string { return fmt.Sprint(n, "/", of) }

func (r Rate) interval() string {
	if r.Of == 0 {
		return absent
	}
	return r.estimate().String()
}

func (r Rate) fraction() string {
	if r.Of == 0 {
		return absent
	}
	return fmt.Sprintf("%s%% (%s)", percent(r.Value), outOf(r.Count, r.Of))
}

// points writes a difference between two shares.
func (e Estimate) points() string {
	return fmt.Sprintf("%s [%s, %s]", percent(e.Value), percent(e.Low), percent(e.High))
}

// optional formats a figure that may be absent.
func optional(value *float64, format func(float64) string) string {
	if value == nil {
		return absent
	}
	return format(*value)
}

func money(dollars float64) string {
	if dollars > 0 && dollars < 0.1 {
		return fmt.Sprintf("$%.4f", dollars)
	}
	return fmt.Sprintf("$%.2f", dollars)
}

func pValue(p float64) string {
	if p < 0.0001 {
		return "<0.0001"
	}
	return fmt.Sprintf("%.4f", p)
}
