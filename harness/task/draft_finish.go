package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/harness"
)

// What a finished [Draft] holds besides what grading reads.
const (
	ReviewFile     = "private/review.md"
	ProvenanceFile = "private/provenance.json"
)

// remarks are what a draft holds besides its task and its provenance. They only grow.
type remarks struct {
	Notes, Sections []string
	Files           []attachment
}

type attachment struct {
	Name string
	Data []byte
}

func (r remarks) since(old remarks) remarks {
	return remarks{r.Notes[len(old.Notes):], r.Sections[len(old.Sections):], r.Files[len(old.Files):]}
}

func (r remarks) with(more remarks) remarks {
	return remarks{append(r.Notes, more.Notes...), append(r.Sections, more.Sections...), append(r.Files, more.Files...)}
}

// Note adds things that a person should look at. The same text counts once.
func (d *Draft[P]) Note(texts ...string) { d.remarks.Notes = append(d.remarks.Notes, texts...) }

// Notes returns what [Draft.Note] was given, in order.
func (d *Draft[P]) Notes() (notes []string) {
	for _, text := range d.remarks.Notes {
		if !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	return notes
}

// Review adds Markdown to the review sheet.
func (d *Draft[P]) Review(markdown string) { d.remarks.Sections = append(d.remarks.Sections, markdown) }

// Attach adds a file to private/, under a slash-separated name that the format does not use.
func (d *Draft[P]) Attach(name string, data []byte) {
	d.remarks.Files = append(d.remarks.Files, attachment{name, data})
}

// Finish writes the task with its review sheet and provenance, and removes the
// saved steps. The folder appears whole or not at all. Use [Load] to read it:
// the draft's own task may not be readable afterwards.
func (d *Draft[P]) Finish() error {
	provenance, err := json.MarshalIndent(struct {
		Format int      `json:"format"`
		Steps  []Step   `json:"steps"`
		Notes  []string `json:"notes"`
		Made   P        `json:"made"`
	}{Format, d.steps, d.Notes(), d.Provenance}, "", "  ")
	if err != nil {
		return err
	}
	whole := filepath.Join(d.journal.Dir, "task")
	if err := errors.Join(os.RemoveAll(whole), Write(whole, d.Task)); err != nil {
		return err
	}
	errs := []error{
		writeInput(whole, ".", harness.Input{Name: ReviewFile, Data: []byte(d.sheet())}),
		writeInput(whole, ".", harness.Input{Name: ProvenanceFile, Data: append(provenance, '\n')}),
	}
	latest := map[string][]byte{}
	for _, file := range d.remarks.Files {
		latest[file.Name] = file.Data
	}
	for name, data := range latest {
		errs = append(errs, writeInput(whole, privateDir, harness.Input{Name: name, Data: data}))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if info, err := os.Lstat(d.dir); err == nil && info.IsDir() {
		_ = os.Remove(d.dir) // only if it is empty; if not, Rename says so
	}
	if err := os.Rename(whole, d.dir); err != nil {
		return err
	}
	return os.RemoveAll(d.journal.Dir)
}

func (d *Draft[P]) sheet() string {
	var steps []string
	for _, s := range d.steps {
		steps = append(steps, fmt.Sprintf("%-10s  %s", s.Name, s.Summary))
	}
	return "# Review sheet\n\nA program made this task and this sheet. No person has audited either.\n\n" +
		section("To look at", d.Notes()) + section("Steps", steps) + strings.Join(d.remarks.Sections, "")
}

// section puts lines in an indented block, where they stay text.
func section(title string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	block := strings.NewReplacer("\r", "", "\n", "\n    ").Replace(strings.Join(lines, "\n"))
	return fmt.Sprintf("## %s\n\n    %s\n\n", title, block)
}
