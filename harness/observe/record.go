package observe

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"
	"strings"
)

// A Record is what crossed between a fuzz target and its library in one run. Nil
// means that the run was not observed. Equal bytes mean equal behaviour, but
// only [Record.Diff] can say whether other bytes mean other behaviour.
//
// It is text, with a line for each call and an indented line for each value:
//
//	# record
//	call parse at fuzz.c:12: accepted
//		result = non-null
//		result->name = "abc"
//		result->size ~ 3
//
// A call ends in ": accepted" or ": rejected" where that is known. A value after
// "~" is incidental: a correct fix could change it. The value "?" is masked, and
// matches any other. Names are unique within a call, and hold neither " = " nor " ~ ".
type Record []byte

// RecordEnv is the variable that names the file to which an observed program appends its record.
const RecordEnv = "PATCHBENCH_RECORD"

const (
	recordHeader = "# record\n"
	masked       = "?"
	// A longer record is folded, and keeps at most keptCalls calls from each place.
	maxRecord = 64 << 10
	keptCalls = 16
)

// Read makes a record of what an observed program wrote, or returns nil if it
// wrote nothing. Past about 64 KiB, later calls are folded into digests.
func Read(written []byte) Record {
	if len(written) == 0 {
		return nil
	}
	if isEvents(written) {
		return readEvents(written)
	}
	if len(written) <= maxRecord {
		return written
	}
	return format(fold(Record(written).calls()))
}

// String returns the record's text.
func (r Record) String() string { return string(r) }

// Accepted reports whether some call is known to have succeeded, and none to have failed.
func (r Record) Accepted() bool { return r.has(accepted) && !r.has(rejected) }

// Rejected reports whether some call is known to have failed.
func (r Record) Rejected() bool { return r.has(rejected) }

func (r Record) has(o outcome) bool {
	for line := range bytes.Lines(r) {
		if line[0] != '\t' && bytes.HasSuffix(line, []byte(o+"\n")) {
			return true
		}
	}
	return false
}

// Stable returns r with the values masked that differ in again, another run of the
// same input. If the two runs make different calls, all from there on is masked.
func (r Record) Stable(again Record) Record {
	if again == nil || bytes.Equal(r, again) {
		return r
	}
	calls, others := r.calls(), again.calls()
	for i := range max(len(calls), len(others)) {
		if i >= len(calls) || i >= len(others) || calls[i].name != others[i].name {
			return format(append(calls[:i], call{name: masked}))
		}
		if calls[i].outcome != others[i].outcome {
			calls[i].outcome = unsteady
		}
		texts := others[i].texts()
		for n, v := range calls[i].values {
			if text, found := texts[v.name]; !found || text != v.text {
				calls[i].values[n].text = masked
			}
		}
	}
	return format(calls)
}

// An outcome is the end of a call's line.
type outcome string

const (
	unknown  outcome = ""
	accepted outcome = ": accepted"
	rejected outcome = ": rejected"
	unsteady outcome = ": " + masked
)

// A call is one unindented line of a record, and the values below it.
type call struct {
	name    string // such as "call parse at fuzz.c:12"
	outcome outcome
	values  []value
}

type value struct {
	name, text string
	incidental bool
}

// texts returns the text of each value by its name.
func (c call) texts() map[string]string {
	texts := make(map[string]string, len(c.values))
	for _, v := range c.values {
		texts[v.name] = v.text
	}
	return texts
}

// calls parses the record. It skips what it cannot read, such as a last line that a crash cut short.
func (r Record) calls() []call {
	var calls []call
	for line := range strings.Lines(string(r)) {
		line, whole := strings.CutSuffix(line, "\n")
		switch {
		case !whole || line == "" || line[0] == '#':
		case line[0] != '\t':
			calls = append(calls, parseCall(line))
		case len(calls) > 0:
			last := &calls[len(calls)-1]
			last.values = append(last.values, parseValue(line[1:]))
		}
	}
	return calls
}

func parseCall(line string) call {
	for _, o := range []outcome{accepted, rejected, unsteady} {
		if name, found := strings.CutSuffix(line, string(o)); found {
			return call{name: name, outcome: o}
		}
	}
	return call{name: line}
}

func parseValue(line string) value {
	name, text, _ := strings.Cut(line, " = ")
	if tilde := strings.Index(name, " ~ "); tilde >= 0 {
		return value{name: line[:tilde], text: line[tilde+len(" ~ "):], incidental: true}
	}
	return value{name: name, text: text}
}

func (c call) appendTo(text []byte) []byte {
	text = fmt.Appendf(text, "%s%s\n", c.name, c.outcome)
	for _, v := range c.values {
		sign := '='
		if v.incidental {
			sign = '~'
		}
		text = fmt.Appendf(text, "\t%s %c %s\n", v.name, sign, v.text)
	}
	return text
}

func format(calls []call) Record {
	text := []byte(recordHeader)
	for _, c := range calls {
		text = c.appendTo(text)
	}
	return text
}

// fold keeps the first calls from each place, and sums up the later ones in a call
// at the end. It counts calls and not bytes, so that two builds fold alike.
func fold(calls []call) []call {
	var kept, folded []call
	counts := map[string]int{}
	later := map[string][]call{}
	var places []string
	for _, c := range calls {
		counts[c.name]++
		if counts[c.name] <= keptCalls {
			kept = append(kept, c)
			continue
		}
		if later[c.name] == nil {
			places = append(places, c.name)
		}
		later[c.name] = append(later[c.name], c)
	}
	for _, place := range places {
		folded = append(folded, sumUp(later[place]))
	}
	return slices.Concat(kept, folded)
}

// sumUp folds calls from one place into one, which has a digest for each name of a value.
func sumUp(calls []call) call {
	sum := call{name: "later " + calls[0].name, values: []value{{name: "calls", text: fmt.Sprint(len(calls))}}}
	digests := map[string]hash.Hash{}
	for _, c := range calls {
		if sum.outcome != rejected && c.outcome != unknown {
			sum.outcome = c.outcome
		}
		for _, v := range c.values {
			if digests[v.name] == nil {
				digests[v.name] = sha256.New()
				sum.values = append(sum.values, v)
			}
			_, _ = fmt.Fprintln(digests[v.name], v.text) // a hash takes all
		}
	}
	for i, v := range sum.values[1:] {
		sum.values[1+i].text = fmt.Sprintf("#%x", digests[v.name].Sum(nil)[:8])
	}
	return sum
}
