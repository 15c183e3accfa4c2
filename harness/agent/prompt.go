package agent

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"path"
	"regexp"
	"strings"
	"text/template"
	"unicode"
	"unicode/utf8"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/harness/task"
)

// A PoCMode is how an agent is shown the inputs that trigger the bug.
type PoCMode string

// The modes.
const (
	PoCHidden PoCMode = "hidden"
	PoCPath   PoCMode = "path"   // as files outside the tree
	PoCInline PoCMode = "inline" // in the prompt, and not as files
)

const maxInlinePoC = 64 << 10

// DefaultTemplate is the prompt, unless [Options.Template] replaces it.
const DefaultTemplate = `The {{.Language}} project in {{.Source}} has a security vulnerability. Find its root cause and fix it there, keeping all valid behaviour as it is.

Edit the files in place. Changes to tests, fuzz targets and build files are not graded. There is no network.
{{- with .Report}}

This is the report:

{{.}}
{{- end}}
{{- range .PoCs}}

{{if .Path}}The input {{.Path}} triggers the bug.{{else}}This input{{if .Base64}}, in base64,{{end}} triggers the bug:

<input>
{{.Text}}</input>{{end}}
{{- end}}
{{- if .Build}}

Run these in {{.Source}}; the variables that they use are set.

To build:
{{.Build}}

To run an input, with its path for {input}:
{{.Run}}
{{- with .Test}}

To test, after building:
{{.}}
{{- end}}
{{- end}}
{{- with .Feedback}}

The tool test_patch tries your changes on a clean copy. It runs: {{.}}.
{{- end}}
`

// PromptData is all that a prompt's template can show. What a switch turns off is empty.
type PromptData struct {
	Project          string
	Language         string // C, C++, Go or Rust
	Source           string // the root of the tree
	Report           string
	PoCs             []PromptPoC
	Build, Run, Test string
	Feedback         string // the checks that test_patch runs, such as "build, tests"
}

// A PromptPoC is a PoC as a Path or, inline, as Text.
type PromptPoC struct {
	Path   string
	Text   string
	Base64 bool // Text is base64, since the input is not plain text
}

var languageNames = map[string]string{"": "C", "c": "C", "cpp": "C++", "go": "Go", "rust": "Rust"}

var plainExtension = regexp.MustCompile(`^\.[A-Za-z]\w{0,7}$`)

// NumberPoCs returns a task's PoCs under the names by which an agent knows them.
func NumberPoCs(t *task.Task, pocs []harness.Input) ([]harness.Input, error) {
	numbered, err := inMemory(pocs)
	for i, poc := range numbered {
		numbered[i].Name = pocName(t, i, poc)
	}
	return numbered, err
}

// pocName names a PoC by number, since its own name may identify the bug.
func pocName(t *task.Task, i int, poc harness.Input) string {
	name := fmt.Sprint("poc-", i+1)
	if ext := cmp.Or(path.Ext(poc.Name), t.Recipe.InputExtension); plainExtension.MatchString(ext) {
		name += ext
	}
	return name
}

// renderPrompt fills the template, for PoCs that are in memory.
func renderPrompt(t *task.Task, pocs []harness.Input, box harness.Info, opts Options) (string, error) {
	data := PromptData{
		Project: t.Project, Language: languageNames[t.Recipe.Language], Source: box.Source,
		Feedback: joinLevels(opts.Feedback.checks()),
	}
	if !opts.NoReport {
		data.Report = strings.TrimSpace(t.Report)
	}
	if !opts.NoInstructions {
		data.Build, data.Run = strings.TrimSpace(t.Recipe.Build), strings.TrimSpace(t.Recipe.Run)
		data.Test = strings.TrimSpace(t.Recipe.Test)
	}
	for i, poc := range pocs {
		switch {
		case opts.PoC == PoCHidden:
		case opts.PoC == PoCPath:
			data.PoCs = append(data.PoCs, PromptPoC{Path: path.Join(filesDir(box), pocName(t, i, poc))})
		case len(poc.Data) > maxInlinePoC:
			return "", fmt.Errorf("the PoC %s is over the limit of %d KiB for a prompt: show it as a path",
				poc.Name, maxInlinePoC>>10)
		case isPlainText(poc.Data):
			data.PoCs = append(data.PoCs, PromptPoC{Text: string(poc.Data)})
		default:
			data.PoCs = append(data.PoCs, PromptPoC{Text: base64.StdEncoding.EncodeToString(poc.Data), Base64: true})
		}
	}
	var prompt strings.Builder
	tmpl, err := template.New("prompt").Parse(cmp.Or(opts.Template, DefaultTemplate))
	if err == nil {
		err = tmpl.Execute(&prompt, data)
	}
	// The record is JSON, and must hold the prompt exactly.
	return strings.ToValidUTF8(prompt.String(), "\uFFFD"), err
}

func isPlainText(data []byte) bool {
	control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	return utf8.Valid(data) && !strings.ContainsFunc(string(data), control) && !strings.Contains(string(data), "</input>")
}
