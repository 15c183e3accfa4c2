package observe_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchbench/patchbench/harness/observe"
)

// record makes a record of lines separated by "|", in which ">" marks a value.
func record(text string) observe.Record {
	text = strings.NewReplacer("|>", "\n\t", "|", "\n").Replace("# record|" + text + "|")
	return observe.Record(text)
}

// summary gives each difference as its value, its weight, and how the call went in the two runs.
func summary(differences []observe.Difference) string {
	how := func(s observe.Seen) string {
		return map[[2]bool]string{{true, false}: "+", {false, true}: "-", {}: "?"}[[2]bool{s.Accepted, s.Rejected}]
	}
	var all []string
	for _, d := range differences {
		weight := map[bool]string{true: "decisive", false: "mild"}[d.Decisive()]
		all = append(all, fmt.Sprintf("%s %s %s%s", d.Value, weight, how(d.Want), how(d.Got)))
	}
	return strings.Join(all, "; ")
}

func TestDiff(t *testing.T) {
	for name, c := range map[string]struct{ want, got, summary string }{
		"other data":        {`call f: accepted|>n ~ 1|>a = "x"`, `call f: accepted|>n ~ 2|>a = "y"`, "a decisive ++"},
		"other size":        {"call f|>size ~ 1", "call f|>size ~ 2", "size mild ??"},
		"signs in a text":   {`call f|>a ~ "x = 1"|>b = "x ~ 1"`, `call f|>a ~ "x = 2"|>b = "x ~ 2"`, "b decisive ??"},
		"other layout":      {"call f|>a = 1|>b = 2|>old ~ 1", "call f|>new ~ 3|>b = 2|>a = 1", ""},
		"masked":            {"call f|>a = ?|>b = 1", "call f|>a = 1|>b = ?", ""},
		"newly rejected":    {"call f|>result = 0|call g", "call f: rejected|>result = -1", "result decisive +-"},
		"newly thrown":      {"call f", "call f: rejected|>exception = thrown", "outcome decisive +-"},
		"a size turned bad": {"call size|>result ~ 4", "call size: rejected|>result ~ -1", "result decisive +-"},
		"both rejected":     {"call f: rejected|>result = -1", "call f: rejected|>result = -2", "result mild --"},
		"left by a failure": {"call f: rejected|>a ~ 1", "call f: rejected|>a ~ 2", ""},
		"other message": {
			`call f: rejected|call last_error|>result = "a"`, `call f: rejected|call last_error|>result = "b"`,
			"result mild --",
		},
		"stopped early": {"call f|>result = 1|call g|call free", "call f|>result = 0|call free", "result decisive +?"},
		"after a failure": {
			`call f: rejected|call g: accepted|>a = 1`, `call f: rejected|call g: accepted|>a = 2`, "a decisive ??",
		},
		"rejected sooner": {"call f: accepted|call f: rejected", "call f: rejected", "outcome decisive ?-"},
		"thrown instead":  {"call f: rejected", "call f: rejected|call (catch): rejected", "the next call mild --"},
		"handled":         {"call f|>result = 0|call get_error", "call f|>result = 1", "result decisive ??"},
		"parted":          {"call f|call g|>a = 1", "call f|call h|call g|>a = 2", "the next call mild ??"},
		"no more to hear": {"callback f|callback f", "callback f", "the next call decisive ??"},
	} {
		if got := summary(record(c.want).Diff(record(c.got))); got != c.summary {
			t.Errorf("%s: got %q, want %q", name, got, c.summary)
		}
	}
	if d := record("call f").Diff(nil); d != nil {
		t.Errorf("a run that was not observed differs: %v", d)
	}
}

func TestAcceptance(t *testing.T) {
	for text, want := range map[string][2]bool{
		"call f|>a = x: rejected":           {false, false},
		"call f: accepted|call g":           {true, false},
		"call f: accepted|call g: rejected": {false, true},
	} {
		if r := record(text); [2]bool{r.Accepted(), r.Rejected()} != want {
			t.Errorf("%q: accepted %v, rejected %v", text, r.Accepted(), r.Rejected())
		}
	}
}

func TestStableMatchesBothRuns(t *testing.T) {
	calls := rapid.SliceOf(rapid.SampledFrom([]string{
		"call f|>result = 1", "call f|>result = 2", "call f: rejected|>result = -1",
		"call f: rejected", "call f", "call g|>a ~ 1",
	}))
	rapid.Check(t, func(t *rapid.T) {
		one := record(strings.Join(calls.Draw(t, "one"), "|"))
		other := record(strings.Join(calls.Draw(t, "other"), "|"))
		stable := one.Stable(other)
		if d := append(stable.Diff(one), stable.Diff(other)...); len(d) > 0 {
			t.Fatalf("%v in\n%s", d, stable)
		}
	})
	stable := record("call f|>time = 1|>a = 1").Stable(record("call f|>time = 2|>a = 1"))
	if got := summary(stable.Diff(record("call f|>time = 3|>a = 2"))); got != "a decisive ??" {
		t.Errorf("a steady value was masked too: %q", got)
	}
}

func TestLongRecordsAreFolded(t *testing.T) {
	long := func(last string) observe.Record {
		const call = "call next at f.c:1|>result = "
		return observe.Read(record(strings.Repeat(call+"1|", 9000) + call + last))
	}
	if r := long("1"); len(r) > 64<<10 {
		t.Errorf("%d bytes", len(r))
	}
	if got := summary(long("1").Diff(long("2"))); got != "result decisive ??" {
		t.Errorf("the last call's difference is %q", got)
	}
}
