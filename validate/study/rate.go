package study

import (
	"fmt"
	"math"
)

// A Rate is Count out of Of, with its 95% Wilson score interval.
// Value, Low and High are from 0 to 1. With Of zero, nothing is known: they are 0, 0 and 1.
type Rate struct {
	Count int     `json:"count"`
	Of    int     `json:"of"`
	Value float64 `json:"rate"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// NewRate returns the rate of count out of a total.
func NewRate(count, of int) Rate {
	r := Rate{Count: count, Of: of, High: 1}
	if of == 0 {
		return r
	}
	const z = 1.959963984540054 // the normal distribution's 97.5th percentile
	n := float64(of)
	r.Value = float64(count) / n
	centre := (float64(count) + z*z/2) / (n + z*z)
	reach := z * math.Sqrt(n*r.Value*(1-r.Value)+z*z/4) / (n + z*z)
	if count > 0 {
		r.Low = centre - reach
	}
	if count < of {
		r.High = centre + reach
	}
	return r
}

// String returns the rate as "2/3 = 66.7% [20.8, 93.9]", or "0/0".
func (r Rate) String() string {
	if r.Of == 0 {
		return "0/0"
	}
	return fmt.Sprintf("%d/%d = %s", r.Count, r.Of, r.interval())
}

// rateOf returns how many of the results pass the test.
func rateOf(results []*Result, test func(*Result) bool) Rate {
	return NewRate(len(where(results, test)), len(results))
}
