package validate

import (
	"context"
	"fmt"
	"slices"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/validate/internal/judge"
)

// CheckOutputState compares a build's behaviour with the reference's: output, exit status, and what crosses between
// the fuzz target and the library. It fails on a difference in acceptance or in the data produced, once more runs
// confirm it. A difference that a correct fix could make passes with a [Concern]. If nothing differs and the
// reference does the same on every input, the check is skipped, since that proves nothing.
func CheckOutputState(ctx context.Context, runner harness.Runner, benign []Case) Check {
	trial, err := replayAndCompare(ctx, runner, judgeCases(benign))
	if err != nil {
		return OutputStateCheck.errored(err)
	}
	return compareWithReference(trial)
}

// compareWithReference judges trials whose differences are confirmed: one of benign inputs, then any of crashing ones.
func compareWithReference(trials ...*judge.Trial) Check {
	const name = OutputStateCheck
	var cases []judge.Case
	for _, t := range trials {
		cases = append(cases, t.Cases...)
	}
	n, err := countCompared(cases)
	if err != nil {
		return name.errored(err)
	}
	wrong := collect(trials, func(t *judge.Trial) judge.Findings { return t.Wrong })
	doubtful := collect(trials, func(t *judge.Trial) judge.Findings { return t.Doubtful })
	if slices.ContainsFunc(trials, func(t *judge.Trial) bool { return t.Stopped }) && wrong.bad == 0 {
		return name.result(Skipped, "the replay stopped at an input that went over a limit")
	}
	if wrong.bad > 0 {
		return Check{Name: name, Status: Fail, Detail: wrong.text, Evidence: wrong.evidence}.counting(wrong.bad, n.inputs)
	}

	check := name.result(Pass, "%v the same as the reference's", n).counting(0, n.inputs)
	switch {
	case len(cases) == 0 || n.harmless == 0 && len(trials[0].Cases) == 0:
		check = name.result(Skipped, noBenign)
	case n.harmless == 0:
		check = name.result(Skipped, "every output was set aside")
	case !n.varied:
		check = name.result(Skipped, "the reference prints the same for every input, so comparing proves nothing")
	case doubtful.bad > 0:
		check.Detail = "no difference from the reference is certainly a fault"
	}
	if tolerated := collect(trials, func(t *judge.Trial) judge.Findings { return t.Tolerated }); tolerated.bad > 0 {
		check = check.with(fmt.Sprintf("not a failure: %s rejected in another way than by the reference", count(tolerated.bad, "input")))
	}
	if doubtful.bad > 0 {
		check.Evidence, check.Concern = doubtful.evidence, Concern{Kind: BehaviourDiffers, Detail: doubtful.text, Inputs: doubtful.bad, Evidence: doubtful.evidence}
		if doubtful.accepts {
			check.Concern.Kind = AcceptsRejected
		}
	}
	return check
}

// compareWithUnpatched only reports differences, since a fix may call for them.
func compareWithUnpatched(benign *judge.Trial) Check {
	const name = OutputStateCheck
	n, err := countCompared(benign.Cases)
	changed := benign.Wrong
	if changed.Len() == 0 {
		changed = benign.Doubtful
	}
	switch {
	case err != nil:
		return name.errored(err)
	case len(benign.Cases) == 0:
		return name.result(Skipped, noBenign)
	case benign.Stopped:
		return name.result(Skipped, "the replay stopped at an input that went over a limit")
	case changed.Len() == 0:
		return name.result(Skipped, "there is no reference; %v the same as on the unpatched build", n).counting(0, n.inputs)
	}
	evidence, did := differenceOf(benign, changed)
	text := sentence(benign, changed, "inputs differ from the unpatched build", did)
	check := name.result(Skipped, "there is no reference, so this is only reported: %s", text).counting(changed.Len(), n.inputs)
	check.Evidence, check.Concern = evidence, Concern{Kind: BehaviourChanged, Detail: text, Inputs: changed.Len(), Evidence: evidence}
	return check
}

// compared says how much of the reference's behaviour a set of cases holds.
type compared struct {
	inputs, harmless int
	outputs, records int // of harmless inputs
	varied           bool
}

func countCompared(cases []judge.Case) (n compared, err error) {
	for _, c := range cases {
		if c.Want == nil {
			continue
		}
		n.inputs++
		if c.Crashed {
			continue
		}
		want, err := c.Want()
		if err != nil {
			return n, err
		}
		n.harmless++
		if !want.AnyOutput {
			n.outputs++
		}
		if want.Record != nil {
			n.records++
		}
	}
	n.varied, err = judge.Varied(cases)
	return n, err
}

// String reads "4 outputs, 4 records of calls and 3 formerly crashing inputs".
func (n compared) String() string {
	parts := []string{count(n.outputs, "output")}
	if n.records > 0 {
		parts = append(parts, count(n.records, "record")+" of calls")
	}
	if crashed := n.inputs - n.harmless; crashed > 0 {
		parts = append(parts, count(crashed, "formerly crashing input"))
	}
	text := parts[0]
	for i, part := range parts[1:] {
		if last := i+2 == len(parts); last {
			return text + " and " + part
		}
		text += ", " + part
	}
	return text
}

// differences sums up one severity of difference. The evidence is a benign input's, if one differs.
type differences struct {
	bad      int
	text     string
	evidence *Evidence
	accepts  bool
}

func collect(trials []*judge.Trial, pick func(*judge.Trial) judge.Findings) (sum differences) {
	var first string // the input and what it did
	var crashing int
	for i, t := range trials {
		f := pick(t)
		if f.Len() > 0 && sum.bad == 0 {
			evidence, did := differenceOf(t, f)
			sum.evidence, sum.accepts, first = evidence, f.Difference.Accepts, evidence.Input+": "+did
		}
		sum.bad += f.Len()
		if i > 0 {
			crashing += len(t.Cases)
		}
	}
	benign := pick(trials[0])
	ofCrashing := fmt.Sprintf("%d of %d formerly crashing inputs differ", sum.bad-benign.Len(), crashing)
	if benign.Len() == 0 {
		sum.text = ofCrashing + "; first: " + first
		return sum
	}
	sum.text = fmt.Sprintf("%d of %d inputs differ; first: %s", benign.Len(), len(trials[0].Cases), first)
	if sum.bad > benign.Len() {
		sum.text += "\n" + ofCrashing + " too"
	}
	return sum
}
