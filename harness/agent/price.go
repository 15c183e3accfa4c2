package agent

import (
	"fmt"
	"math"

	"github.com/patchbench/patchbench/harness/task"
)

// A Price is in dollars for a million tokens.
//
// A price of the cache that is zero is not known. The usual multiple of Input stands
// in for it, and if such tokens are used, the record has a warning that says so.
type Price struct {
	Input, Output  float64
	CacheRead      float64 // zero assumes 0.1 times Input
	CacheWrite     float64 // zero assumes 1.25 times Input
	CacheWriteHour float64 // of an entry that is kept for an hour; zero assumes 2 times Input
}

// Free is the price of cached tokens that are known to cost nothing.
const Free = math.SmallestNonzeroFloat64

func (p Price) valid() bool {
	return isAmount(p.Input) && isAmount(p.Output) &&
		isAmount(p.CacheRead) && isAmount(p.CacheWrite) && isAmount(p.CacheWriteHour)
}

// of returns what the tokens cost, and describes each price that it had to assume.
func (p Price) of(u task.Usage) (dollars float64, assumed []string) {
	dollars = float64(u.InputTokens)*p.Input + float64(u.OutputTokens)*p.Output
	for _, cached := range []struct {
		name         string
		tokens       int64
		price, usual float64
	}{
		{"cache reads", u.CacheReadTokens, p.CacheRead, 0.1},
		{"cache writes", u.CacheWriteTokens - u.HourWriteTokens, p.CacheWrite, 1.25},
		{"one-hour cache writes", u.HourWriteTokens, p.CacheWriteHour, 2},
	} {
		switch {
		case cached.tokens == 0 || cached.price == Free:
		case cached.price > 0:
			dollars += float64(cached.tokens) * cached.price
		case p.Input > 0:
			dollars += float64(cached.tokens) * cached.usual * p.Input
			assumed = append(assumed, fmt.Sprintf("%s, so %v times the input's was assumed", cached.name, cached.usual))
		}
	}
	return dollars / 1e6, assumed
}
