package observe

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness/observe/internal/debugtext"
)

// Go and Rust targets do not write a record themselves. They write events, from which we make one, so that
// the rules for both stand once and no build has to compile them. An event is a line of three parts,
// with tabs between: its kind, a label and a text. A text that is a value has the form of Rust's Debug.
//
//	start, finish        the target's entry function is entered, and is left or ends the process
//	layout               the text tells public fields from private ones; see [debugtext.Layout]
//	listening            the target has callbacks, so it is news if a call makes none
//	begin NAME at PLACE  a call starts; calls nest
//	resume NAME at PLACE in a target with goroutines, where they do not: this is the call that ends now
//	before LABEL         an argument as it went in
//	value LABEL          a result, or an argument as it came out
//	aside LABEL          the same, but incidental
//	display LABEL        what Display makes of the value with that label
//	status LABEL         a result that tells of success or failure
//	message LABEL        an error's contents
//	callback             a function of the target was called, or a loop was given an item
//	end HOW              ok, error, eof, panic, true, some, none, unknown if empty, or skipped if it was never made
//	open NAME            bytes may flow through a writer or reader from now on
//	close NAME           all that did
//	full                 the rest was too much to describe
const (
	startEvent  = "start\t\t\n"
	finishEvent = "finish\t\t\n"
	// A record of more calls is folded. Its size in bytes would depend on private fields.
	maxUnfoldedCalls = 200
)

// Interrupted reports whether a program that wrote this ended before its recorder did. If it crashed or
// met a limit, that may be the recorder's doing: to be sure, run the input again without [RecordEnv].
func Interrupted(written []byte) bool {
	return isEvents(written) && !bytes.HasSuffix(written, []byte(finishEvent))
}

func isEvents(written []byte) bool { return bytes.HasPrefix(written, []byte(startEvent)) }

// An eventReader makes calls of events.
type eventReader struct {
	layout     debugtext.Layout
	listening  bool
	concurrent bool
	calls      []call
	open       []*openCall
	succeeded  map[string]bool // by the name of a call
	streams    map[string]int  // how many calls had ended when each was opened
}

type openCall struct {
	name      string
	statuses  []value // all that is kept if the call fails
	values    []value
	before    map[string]string
	callbacks []string
	unordered bool // the latest value holds a map or set
}

func readEvents(written []byte) Record {
	r := eventReader{succeeded: map[string]bool{}, streams: map[string]int{}}
	cut := false
	for line := range strings.Lines(string(written)) {
		line, whole := strings.CutSuffix(line, "\n")
		kind, rest, _ := strings.Cut(line, "\t")
		label, text, _ := strings.Cut(rest, "\t")
		if !whole || kind == "full" {
			cut = true
			break
		}
		r.read(kind, label, text)
	}
	dropInitialStates(r.calls)
	if r.concurrent { // which call ended first is chance
		slices.SortStableFunc(r.calls, func(a, b call) int { return strings.Compare(a.name, b.name) })
	}
	if cut {
		r.calls = append(r.calls, call{name: masked})
	}
	if len(r.calls) > maxUnfoldedCalls {
		return format(fold(r.calls))
	}
	return format(r.calls)
}

var constructs = regexp.MustCompile(`^call (?:[Nn]ew|default|with)[A-Z_ ]`)

// dropInitialStates leaves out the inside of a handle that was made, without a chance of failing, to be used later.
// A fix may well start a parser in another state, and what it then does is recorded.
func dropInitialStates(calls []call) {
	used := false
	for i, c := range slices.Backward(calls) {
		if used && c.outcome == unknown && constructs.MatchString(c.name) {
			calls[i].values = slices.DeleteFunc(c.values, func(v value) bool { return v.incidental })
		}
		used = used || !cleansUp.MatchString(function(c))
	}
}

func (r *eventReader) read(kind, label, text string) {
	switch kind {
	case "layout":
		r.layout = debugtext.Layout(text)
	case "listening":
		r.listening = true
	case "begin":
		r.open = append(r.open, &openCall{name: "call " + label, before: map[string]string{}})
	case "resume":
		r.concurrent = true
		if i := slices.IndexFunc(r.open, func(c *openCall) bool { return c.name == "call "+label }); i >= 0 {
			c := r.open[i]
			r.open = append(slices.Delete(r.open, i, i+1), c)
		}
	case "open":
		r.streams[label] = len(r.calls)
	case "close":
		// How much got out before a failure is not behaviour.
		stream := call{name: label, values: []value{{name: "bytes", text: text}}}
		if slices.ContainsFunc(r.calls[r.streams[label]:], func(c call) bool { return c.outcome == rejected }) {
			stream.outcome, stream.values[0].incidental = rejected, true
		}
		r.calls = append(r.calls, stream)
	default:
		if len(r.open) > 0 {
			r.readWithin(r.open[len(r.open)-1], kind, label, text)
		}
	}
}

func (r *eventReader) readWithin(c *openCall, kind, label, text string) {
	switch kind {
	case "before":
		values, _ := r.tabulate(label, text)
		for _, v := range values {
			c.before[v.name] = v.text
		}
	case "value", "aside":
		var values []value
		values, c.unordered = r.tabulate(label, text)
		for _, v := range values {
			if before, known := c.before[v.name]; c.before[label] == masked {
				v.text = masked
			} else if known && before == v.text {
				v.text = "unchanged"
			}
			v.incidental = v.incidental || kind == "aside"
			c.values = append(c.values, v)
		}
	case "display":
		// It is the one public view of private fields, but it would show a hash map in any order.
		noDebug := len(c.values) == 0
		if !c.unordered && (noDebug || slices.ContainsFunc(c.values, func(v value) bool { return v.incidental })) {
			shown := value{name: label + " as text", text: debugtext.Shorten(text), incidental: noDebug}
			c.values = append(c.values, shown)
		}
	case "status":
		c.statuses = append(c.statuses, value{name: label, text: text})
	case "message":
		text = debugtext.Shorten(debugtext.WithoutAddresses(text))
		c.statuses = append(c.statuses, value{name: label, text: text, incidental: true})
	case "callback":
		c.callbacks = append(c.callbacks, text)
	case "end":
		r.open = r.open[:len(r.open)-1]
		if label != "skipped" {
			r.calls = append(r.calls, r.complete(c, label))
		}
	}
}

func (r *eventReader) tabulate(label, text string) (values []value, unordered bool) {
	columns, unordered := r.layout.Tabulate(label, text)
	for _, c := range columns {
		values = append(values, value{name: c.Name, text: c.Text, incidental: c.Private})
	}
	return values, unordered
}

var (
	// What such a function returns is an answer, and not a verdict on the input.
	asks = regexp.MustCompile(`^call (?:[Ii]s|[Hh]as|[Aa]s|[Gg]et|[Ff]ind|[Ll]ookup|[Cc]ontains|[Ee]qual|` +
		`[Ff]irst|[Ll]ast|[Pp]arent|[Cc]hild|[Pp]eek|[Cc]ompare|[Cc]mp|[Ii]ndex|Bool|Int|New|new)[A-Z_ ]`)
	tellsCapacity = regexp.MustCompile(`(?i)[ .:_]cap(?:acity)? at |ptr at `)
	tellsSize     = regexp.MustCompile(`(?i)(?:size|size_hint|bound|estimate\w*|max\w*len) at `)
)

func (r *eventReader) complete(c *openCall, how string) call {
	done := call{name: c.name, outcome: r.outcome(c.name, how), values: c.statuses}
	if how == "panic" {
		done.values = append(done.values, value{name: "panic", text: "raised"})
	}
	if done.outcome == rejected || done.outcome == unsteady || tellsCapacity.MatchString(c.name) {
		return done
	}
	for _, v := range c.values {
		v.incidental = v.incidental || tellsSize.MatchString(c.name)
		done.values = append(done.values, v)
	}
	label := "callbacks"
	if strings.HasPrefix(c.name, "call items of ") {
		label = "items"
	} else if !r.listening {
		return done
	}
	text := "[" + strings.Join(c.callbacks, ", ") + "]"
	if slices.Contains(c.callbacks, masked) {
		text = masked
	}
	heard, _ := r.tabulate(label, text)
	done.values = append(done.values, heard...)
	return done
}

func (r *eventReader) outcome(name, how string) outcome {
	switch {
	case how == "error", how == "panic":
		return rejected
	case how == "", how != "ok" && how != "eof" && asks.MatchString(name):
		return unknown
	case how != "eof" && how != "none":
		r.succeeded[name] = true
		return accepted
	case r.succeeded[name]:
		return unsteady // the end of a loop, which may be the end of good input or of bad
	}
	return rejected
}
