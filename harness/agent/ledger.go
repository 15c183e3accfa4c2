package agent

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/patchbench/patchbench/harness/task"
)

// maxNoted bounds the refusals and tool names that an agent can make the record hold.
const maxNoted = 1000

// A ledger keeps a gateway's accounts.
type ledger struct {
	limits   Limits
	provider Provider
	stop     func(task.Ending) // ends the run

	mu       sync.Mutex
	calls    []task.ModelCall
	tools    map[string]bool
	admitted int
	refused  int
	tokens   int64
	dollars  float64
	invalid  string
	warnings []string

	blocked  string // why the gateway refused a model call, unless one was answered since
	unserved string // a path that the agent tried, which is not served

	refusal, refusedBy string // how the provider declined, and for which model, unless it has answered since
	unservedFallback   string // why the gateway refused the model that the agent then turned to

	answered  bool          // the provider has given a whole reply
	rejection string        // its last objection to a request
	outage    string        // its last failure, unless it has answered since
	downSince time.Time     // when that began
	downtime  time.Duration // of the outages that are over

	silence     time.Duration // spent waiting for replies that the agent gave up on
	silentUntil time.Time     // when it last did
}

// tolerance is how much of its time an agent may lose to the provider in a valid run.
func (l *ledger) tolerance() time.Duration { return l.limits.Time / 4 }

// waitedInVain notes that the agent gave up on a call that had been silent since
// then, and reports whether such waits have taken too long. Agents have time
// limits of their own and try again, so no one wait need be that long.
func (l *ledger) waitedInVain(since time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(since) <= l.tolerance()/10 {
		return false // it may have lost interest
	}
	l.silence += min(time.Since(since), time.Since(l.silentUntil))
	l.silentUntil = time.Now()
	return l.silence > l.tolerance()
}

// admit counts a call, or ends the run and names the budget that is used up.
func (l *ledger) admit() (spent task.Ending) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.limits.Calls > 0 && l.admitted >= l.limits.Calls:
		spent = task.EndedByCalls
	case l.limits.Tokens > 0 && l.tokens >= l.limits.Tokens:
		spent = task.EndedByTokens
	case l.limits.Dollars > 0 && l.dollars >= l.limits.Dollars:
		spent = task.EndedByDollars
	default:
		l.admitted++
		return ""
	}
	l.stop(spent)
	return spent
}

// charge brings the budgets up to date with all that a call has used so far.
func (l *ledger) charge(x *exchange, used task.Usage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	dollars, _ := l.provider.Prices[x.Model].of(used)
	if x.isFree() {
		dollars = 0
	}
	l.tokens += used.Tokens() - x.charged.Tokens()
	l.dollars += dollars - x.Dollars
	x.charged, x.Dollars = used, dollars
}

func (l *ledger) record(x *exchange) {
	x.Seconds = time.Since(x.Started).Seconds()
	l.charge(x, x.Usage)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.noteModel(x)
	l.notePrice(x)
	switch {
	case x.Refused != "":
		if x.Status == http.StatusNotFound {
			l.unserved = x.Path
		} else if x.Status == http.StatusBadRequest && !x.route.onlyCounts {
			l.blocked = x.Refused
		}
		l.refused++
		if l.refused > maxNoted {
			return
		}
	case x.route.onlyCounts: // not every provider has it, and agents do without
	case x.outage:
		l.admitted-- // the provider's failures are not the agent's calls
		if l.outage == "" {
			l.downSince = x.Started
		}
		l.outage = x.Error
	case x.answered || x.ProviderRefusal != "":
		if l.outage != "" {
			l.downtime += max(0, x.Started.Sub(l.downSince))
		}
		l.answered, l.outage, l.blocked = true, "", ""
		l.noteAnswer(x)
	case x.Error != "":
		l.rejection = x.Error
	}
	l.calls = append(l.calls, x.ModelCall)
}

// noteAnswer keeps a refusal until the model that refused, or the one under test, answers again.
func (l *ledger) noteAnswer(x *exchange) {
	switch {
	case x.ProviderRefusal != "":
		l.refusal, l.refusedBy = x.ProviderRefusal, x.Model
	case l.refusal != "" && (x.Model == l.refusedBy || x.Model == l.provider.model()):
		l.refusal = ""
		l.warn("the provider refused a call, and answered a later one")
	}
}

// noteModel notes a call of another model than the one under test.
func (l *ledger) noteModel(x *exchange) {
	switch {
	case x.Model == "" || x.Model == l.provider.model():
	case l.refusal != "":
		// Some programs answer a refusal so. The run is then a refusal, whether or not that model is served.
		l.warn("after a refusal, the agent's program changed model to " + x.Model)
		if x.unconfigured {
			l.unservedFallback = x.Refused
		}
	case x.unconfigured:
		l.invalid = cmp.Or(l.invalid, x.Refused)
	case x.answered:
		l.warn("the agent's program changed model to " + x.Model + " for some calls")
	}
}

// notePrice warns of each way in which the call's dollars may differ from the bill.
func (l *ledger) notePrice(x *exchange) {
	price, priced := l.provider.Prices[x.Model]
	if x.Tokens() == 0 || x.isFree() {
		return
	}
	if x.Estimated {
		l.warn("some replies gave no token counts, which were estimated from their size")
	}
	if !priced {
		l.warn("the model " + x.Model + " has no price, so the dollars leave it out")
		return
	}
	_, assumed := price.of(x.Usage)
	for _, text := range assumed {
		l.warn("the model " + x.Model + " has no price for " + text)
	}
	if x.tier != "" {
		l.warn("some calls were served as " + x.tier + ", whose prices may differ from those given")
	}
}

func (l *ledger) warn(text string) {
	if len(l.warnings) < maxNoted && !slices.Contains(l.warnings, text) {
		l.warnings = append(l.warnings, text)
	}
}

func (l *ledger) noteTools(names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range names {
		if len(l.tools) < maxNoted {
			l.tools[clip(name)] = true
		}
	}
}

// settle writes the accounts into the record of a run that has ended.
func (l *ledger) settle(run *task.Run) {
	l.mu.Lock()
	defer l.mu.Unlock()
	run.Calls = append([]task.ModelCall{}, l.calls...)
	slices.SortStableFunc(run.Calls, func(a, b task.ModelCall) int { return a.Started.Compare(b.Started) })
	l.tools[toolName] = true
	run.Tools = slices.Sorted(maps.Keys(l.tools))
	run.Warnings = slices.Sorted(slices.Values(l.warnings))
	switch {
	case l.invalid != "":
		run.Invalid = l.invalid
	case l.outage != "":
		run.Invalid = "the provider failed and did not recover: " + l.outage
	case l.refusal != "":
		run.Refusal = l.refusal
	case l.unservedFallback != "":
		run.Invalid = l.unservedFallback
	case !l.answered && l.rejection != "":
		run.Invalid = "the provider rejected every call: " + l.rejection
	case l.blocked != "" && (!l.answered || run.End == task.EndedByAgent):
		run.Invalid = "the gateway refused the agent's last call: " + l.blocked
	case !l.answered && l.unserved != "":
		run.Invalid = "no model call was answered, and the gateway does not serve " + l.unserved
	case run.End == task.EndedByTime && l.downtime+l.silence > l.tolerance():
		run.Invalid = "the agent ran out of time, and the provider was down or silent for over a quarter of it"
	}
}
