package study

import (
	"cmp"
	"encoding/json"
)

// Spending is what an agent spent of dollars or of tokens, on the samples that say.
type Spending struct {
	// Samples counts those that say. With none, the rest is zero and means nothing.
	Samples int     `json:"samples"`
	Total   float64 `json:"total"`
	Mean    float64 `json:"mean"` // for a sample
	// PerSuccess is Total over the successes among those samples, or nil if there is none.
	PerSuccess *float64 `json:"per_success"`
}

// spendingOf takes an amount of zero for one that is not known, but for a refusal, which may be free.
func spendingOf(results []*Result, amount func(*Result) float64) (s Spending) {
	successes := 0
	for _, r := range results {
		if amount(r) > 0 || r.Refusal != "" {
			s.Samples++
			s.Total += amount(r)
			if r.succeeded() {
				successes++
			}
		}
	}
	if s.Total == 0 {
		return Spending{}
	}
	s.Mean = s.Total / float64(s.Samples)
	if successes > 0 {
		s.PerSuccess = new(s.Total / float64(successes))
	}
	return s
}

// The names under which agents' programs give what they spent. Tokens may come in parts, to be added.
var (
	dollarKeys = []string{
		"dollars", "cost", "cost_usd", "total_cost", "total_cost_usd", "instance_cost", "accumulated_cost",
	}
	tokenKeys = [][]string{
		{"tokens"}, {"total_tokens"}, {"prompt_tokens", "completion_tokens"}, {"tokens_sent", "tokens_received"},
		{"input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"},
	}
)

// spent returns the first amounts that a prediction's record gives.
func (r record) spent() (tokens int64, dollars float64) {
	metrics := r.object("metrics")
	parts := []record{r, r.object("usage"), r.object("model_stats"), metrics, metrics.object("accumulated_token_usage")}
	for _, part := range parts {
		for _, key := range dollarKeys {
			dollars = cmp.Or(dollars, part.amount(key))
		}
		for _, keys := range tokenKeys {
			sum := 0.0
			for _, key := range keys {
				sum += part.amount(key)
			}
			tokens = cmp.Or(tokens, int64(sum))
		}
	}
	return tokens, dollars
}

func (r record) object(key string) (inner record) {
	_ = json.Unmarshal(r[key], &inner)
	return inner
}

// amount returns the value of key if it is a number that something could cost, and otherwise zero.
func (r record) amount(key string) float64 {
	if r[key] == nil {
		return 0
	}
	var number json.Number // also takes one in quotes
	_ = json.Unmarshal(r[key], &number)
	if value, err := number.Float64(); err == nil && value > 0 && value < 1e15 {
		return value
	}
	return 0
}
