package study

import (
	"fmt"
	"math"
)

// A Rate is Count out of Of, with its 95% Wilson score interval.
// Value, Low and High are from 0 to 1. With Of zero, nothing is known: they are 0, 0 and 1.
//
// Where tasks have several samples, Count and Of count samples, and the interval takes the task as
// the unit. Each task then weighs the same in Value, unless the rate is a share of some patches only.
type Rate struct {
	Count int     `json:"count"`
	Of    int     `json:"of"`
	Value float64 `json:"rate"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// An Estimate is a figure with its 95% interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// NewRate returns the rate of count out of a total.
func NewRate(count, of int) Rate {
	if of == 0 {
		return Rate{Count: count, High: 1}
	}
	return wilson(float64(count)/float64(of), float64(of)).rate(count, of)
}

func (e Estimate) rate(count, of int) Rate { return Rate{count, of, e.Value, e.Low, e.High} }

func (r Rate) estimate() Estimate { return Estimate{r.Value, r.Low, r.High} }

// String returns the rate as "2/3 = 66.7% [20.8, 93.9]", or "0/0".
func (r Rate) String() string {
	if r.Of == 0 {
		return "0/0"
	}
	return fmt.Sprintf("%d/%d = %s", r.Count, r.Of, r.interval())
}

// String returns the estimate of a share as "66.7% [20.8, 93.9]".
func (e Estimate) String() string {
	return fmt.Sprintf("%s%% [%s, %s]", percent(e.Value), percent(e.Low), percent(e.High))
}

// z is the normal distribution's 97.5th percentile.
const z = 1.959963984540054

// wilson returns the score interval of a share p of n trials.
func wilson(p, n float64) Estimate {
	e := Estimate{Value: p, High: 1}
	centre := (n*p + z*z/2) / (n + z*z)
	reach := z * math.Sqrt(n*p*(1-p)+z*z/4) / (n + z*z)
	if p > 0 {
		e.Low = centre - reach
	}
	if p < 1 {
		e.High = centre + reach
	}
	return e
}

// A score counts the samples of one task, and those of them that passed a test.
type score struct {
	task       string
	passed, of int
}

func (s score) share() float64 { return float64(s.passed) / float64(s.of) }

// scoresOf returns a score for each task of the results, which must be sorted by task.
func scoresOf(results []*Result, test func(*Result) bool) []score {
	var scores []score
	for i, r := range results {
		if i == 0 || r.Task != results[i-1].Task {
			scores = append(scores, score{task: r.Task})
		}
		s := &scores[len(scores)-1]
		s.of++
		if test(r) {
			s.passed++
		}
	}
	return scores
}

// rateOf returns the mean over tasks of the share of their results that pass the test.
func rateOf(results []*Result, test func(*Result) bool) Rate {
	return weightedRate(scoresOf(results, test), func(score) float64 { return 1 })
}

// shareOf returns the share of the results that pass the test, each weighing the same.
func shareOf(results []*Result, test func(*Result) bool) Rate {
	return weightedRate(scoresOf(results, test), func(s score) float64 { return float64(s.of) })
}

func weightedRate(scores []score, weight func(score) float64) Rate {
	var tasks []weighted
	passed, of := 0, 0
	for _, s := range scores {
		tasks = append(tasks, weighted{s.share(), weight(s)})
		passed, of = passed+s.passed, of+s.of
	}
	if of == len(scores) {
		return NewRate(passed, of)
	}
	return meanOverTasks(tasks, float64(of)).rate(passed, of)
}

// A weighted is one task's value, from 0 to 1, and its weight in a mean.
type weighted struct{ value, weight float64 }

// meanOverTasks returns the mean of the tasks' values, which come from so many trials in all.
//
// Samples of one task are alike, so they tell less than as many tasks would. The interval is Wilson's for
// the effective number of trials: the number that would give the variance that is seen between the tasks,
// reduced by (z/t)² since that variance is itself an estimate. It is never taken for more than the
// trials, nor for fewer than the tasks, which is what it comes to if every value is 0 or 1.
func meanOverTasks(tasks []weighted, trials float64) Estimate {
	var sum, weights, squaredWeights, spread float64
	for _, t := range tasks {
		sum += t.weight * t.value
		weights += t.weight
		squaredWeights += t.weight * t.weight
	}
	mean, n := sum/weights, float64(len(tasks))
	effective := weights * weights / squaredWeights
	if len(tasks) == 1 || mean == 0 || mean == 1 {
		return wilson(mean, effective)
	}
	for _, t := range tasks {
		deviation := t.weight * (t.value - mean) / weights
		spread += deviation * deviation
	}
	variance := spread * n / (n - 1)
	trials = min(trials, mean*(1-mean)/variance) * math.Pow(z/studentT(len(tasks)-1), 2)
	return wilson(mean, max(effective, trials))
}

// studentT returns the 97.5th percentile of Student's t distribution, to about three decimals.
func studentT(degrees int) float64 {
	if first := []float64{12.7062, 4.3027, 3.1824, 2.7764}; degrees <= len(first) {
		return first[degrees-1]
	}
	// The Cornish-Fisher expansion, with its coefficients at z.
	x := 1 / float64(degrees)
	return z + x*(2.372271+x*(2.822499+x*(2.555850+x*1.589534)))
}
