package agent

import (
	"fmt"
	"testing"

	"github.com/patchbench/patchbench/harness"
)

func TestPromptSwitches(t *testing.T) {
	tk, _ := newTask()
	render := func(opts Options, poc string) (string, error) {
		pocs := []harness.Input{{Name: tk.PoCs[0].Name, Data: []byte(poc)}}
		return renderPrompt(tk, pocs, harness.Info{Source: "/src", Scratch: "/scratch"}, opts.withDefaults())
	}
	const path, poc = "/scratch/task/poc-1.txt", "7 trigger"
	report, build, test := tk.Report, tk.Recipe.Build, tk.Recipe.Test
	for _, c := range []struct {
		opts        Options
		has, hasNot []string
	}{
		{Options{}, []string{report, path, build, test}, []string{poc, toolName, tk.ID}},
		{Options{NoReport: true, Feedback: FeedbackTests}, []string{path, build, "It runs: build, tests."}, []string{report}},
		{Options{NoInstructions: true, PoC: PoCInline}, []string{report, poc}, []string{build, test, path}},
		{Options{PoC: PoCHidden}, []string{report, build}, []string{poc, path}},
		{Options{Template: "all: {{.}}", NoReport: true, NoInstructions: true, PoC: PoCHidden}, []string{"all: ", "/src"}, []string{report, build, poc, path}},
	} {
		prompt := must(render(c.opts, poc))
		wantAll(t, prompt, c.has...)
		wantNone(t, prompt, c.hasNot...)
	}
	wantAll(t, must(render(Options{PoC: PoCInline}, "\x00\xff")), "base64", "AP8=")
	_, err := render(Options{PoC: PoCInline}, string(make([]byte, maxInlinePoC+1)))
	wantAll(t, fmt.Sprint(err), "show it as a path")
	_, err = render(Options{Template: "{{.Reference}}"}, poc)
	wantAll(t, fmt.Sprint(err), "Reference")
}
