package observe

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Difference is one way in which a run departs from the reference's.
type Difference struct {
	Call      string // the function, and its place in the target
	Value     string // which value: "result", "argument 3", "result->child->name"
	Want, Got Seen
	// Incidental says that a correct fix could plausibly make the difference: it
	// is in a reported size or capacity, or inside an opaque handle.
	Incidental bool
}

// Seen is one side of a [Difference].
type Seen struct {
	Text string
	// Accepted and Rejected say how the call went. Neither means that we cannot tell.
	Accepted, Rejected bool
}

// Decisive reports whether the difference is in acceptance or in the data produced.
// A call that fails in both runs may fail in different ways.
func (d Difference) Decisive() bool { return !d.Incidental && !d.bothRejected() }

func (d Difference) bothRejected() bool { return d.Want.Rejected && d.Got.Rejected }

// String describes the difference in a line.
func (d Difference) String() string {
	return fmt.Sprintf("%s: %s is %s, not %s", d.Call, d.Value, d.Got.Text, d.Want.Text)
}

// Diff compares got with r, which is the reference's record. It returns the strongest
// difference of each call, and stops where the sequences of calls part. A value that
// either record masks or lacks is no difference, so fields may come and go. Neither
// is there any if a record is nil.
func (r Record) Diff(got Record) []Difference {
	if r == nil || got == nil || bytes.Equal(r, got) {
		return nil
	}
	wants, gots := r.calls(), got.calls()
	var differences []Difference
	failed := false // a call has failed in both runs
	for i := range max(len(wants), len(gots)) {
		want, have := callAt(wants, i), callAt(gots, i)
		if want.name == masked || have.name == masked {
			break
		}
		if want.name != have.name {
			if len(differences) == 0 {
				d := parting(want, have)
				if i > 0 && wants[i-1].outcome == rejected && gots[i-1].outcome == rejected { // each in its own way
					d.Want.Rejected, d.Got.Rejected = true, true
				}
				differences = append(differences, d)
			}
			break
		}
		failed = failed || want.outcome == rejected && have.outcome == rejected
		if failed && describesError.MatchString(function(want)) {
			want.outcome, have.outcome = rejected, rejected
		}
		inferAcceptance(&want, &have, wants[i+1:], gots[i+1:])
		inferAcceptance(&have, &want, gots[i+1:], wants[i+1:])
		if d, found := strongest(want, have); found {
			// The call may have worked on what a failure left, or be in a loop that was to fail anyway.
			if failed && !opposed(want, have) || failsLater(want, wants[i+1:]) {
				d.Want.Accepted, d.Got.Accepted = false, false
			}
			differences = append(differences, d)
		}
	}
	return differences
}

func failsLater(c call, rest []call) bool {
	return slices.ContainsFunc(rest, func(later call) bool {
		return later.outcome == rejected && strings.HasSuffix(later.name, c.name)
	})
}

// describesError matches the names of functions that tell more of a failure.
var describesError = regexp.MustCompile(`(?i)err|fail|problem|message|what|descri|line|column|offset`)

// function returns what a call's line says before the place.
func function(c call) string {
	name, _, _ := strings.Cut(c.name, " at ")
	return name
}

func callAt(calls []call, i int) call {
	if i < len(calls) {
		return calls[i]
	}
	return call{name: "the end of the run"}
}

func (c call) title() string { return strings.TrimPrefix(c.name, "call ") }

func (c call) seen(text string) Seen {
	return Seen{Text: text, Accepted: c.outcome == accepted, Rejected: c.outcome == rejected}
}

// parting describes two runs that go different ways for no recorded cause. The target
// may have acted on anything, unless it is the library that calls or throws.
func parting(want, got call) Difference {
	byLibrary := func(c call) bool {
		return strings.HasPrefix(c.name, "callback ") || function(c) == "call (catch)"
	}
	return Difference{
		Call: want.title(), Value: "the next call", Want: Seen{Text: want.title()}, Got: Seen{Text: got.title()},
		Incidental: !byLibrary(want) && !byLibrary(got),
	}
}

// strongest returns the first difference of a call that is not incidental, or else the first.
func strongest(want, got call) (d Difference, found bool) {
	texts := got.texts()
	for _, v := range want.values {
		text, both := texts[v.name]
		if !both || text == v.text || text == masked || v.text == masked {
			continue
		}
		next := Difference{Call: want.title(), Value: v.name, Want: want.seen(v.text), Got: got.seen(text)}
		next.Incidental = v.incidental && !opposed(want, got)
		if !next.Incidental {
			return next, true
		}
		if !found && !next.bothRejected() { // what a failure leaves behind is nobody's concern
			d, found = next, true
		}
	}
	if (want.outcome == rejected) != (got.outcome == rejected) && want.outcome != unsteady && got.outcome != unsteady {
		d = Difference{Call: want.title(), Value: "outcome", Want: want.seen(want.how()), Got: got.seen(got.how())}
		return d, true
	}
	return d, found
}

func opposed(a, b call) bool {
	return a.outcome == accepted && b.outcome == rejected || a.outcome == rejected && b.outcome == accepted
}

func (c call) how() string {
	if c.outcome == rejected {
		return "a failure"
	}
	return "no failure"
}

// inferAcceptance marks c accepted if its result is a bare integer that the other run
// shows to mean success: the other's is negative, or is the other of 0 and 1 and failed,
// or made the target stop early. So it does if c returned something else where the other threw.
func inferAcceptance(c, other *call, rest, otherRest []call) {
	n, isInteger := c.integer()
	if other.threw() && !isInteger && c.outcome == unknown {
		c.outcome = accepted
	}
	m, otherIsInteger := other.integer()
	if c.outcome != unknown || !isInteger || !otherIsInteger || n < 0 || n == m {
		return
	}
	isFlag := n <= 1 && other.outcome != accepted
	if m < 0 || isFlag && (m <= 1 && other.outcome == rejected || goesFurther(rest, otherRest)) {
		c.outcome = accepted
	}
}

func (c call) threw() bool { return len(c.values) > 0 && c.values[len(c.values)-1].name == "exception" }

func (c call) integer() (n int64, ok bool) {
	for _, v := range c.values {
		if v.name == "result" {
			n, err := strconv.ParseInt(v.text, 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}

// goesFurther reports whether long makes all the calls of short, and others that do not handle an error.
func goesFurther(long, short []call) bool {
	further := false
	for _, c := range long {
		switch {
		case len(short) > 0 && short[0].name == c.name:
			short = short[1:]
		case c.outcome == rejected || describesError.MatchString(function(c)):
			return false
		case !cleansUp.MatchString(function(c)):
			further = true
		}
	}
	return further && len(short) == 0
}

// cleansUp matches the names of functions that a target may call on either path.
var cleansUp = regexp.MustCompile(`(?i)free|destroy|delete|close|clean|reset|release|log`)
