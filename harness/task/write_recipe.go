package task

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/patchbench/patchbench/harness"
	"github.com/patchbench/patchbench/internal/tree"
)

const seedsDir = "seeds"

// WriteRecipe writes the new recipe folder dir, whole or not at all: the settings, overlay and
// PoCs of t, and its benign inputs as seeds. The comment goes at the top of task.yaml.
func WriteRecipe(dir string, t *Task, comment string) error {
	if err := t.settings().Validate(); err != nil {
		return err
	}
	var text strings.Builder
	for line := range strings.Lines(comment) {
		fmt.Fprintln(&text, strings.Join(append([]string{"#"}, strings.FieldsFunc(line, isNoText)...), " "))
	}
	settings := yaml.NewEncoder(&text)
	settings.SetIndent(2)
	if err := settings.Encode(t.settings()); err != nil {
		return err
	}
	files := map[string][]harness.Input{
		".": {{Name: settingsFile, Data: []byte(text.String())}}, pocDir: t.PoCs, seedsDir: t.Benign,
	}
	err := tree.CreateDir(dir, func(partial string) error {
		for sub, inputs := range files {
			for _, in := range inputs {
				if err := writeInput(partial, sub, in); err != nil {
					return err
				}
			}
		}
		return tree.Copy(filepath.Join(partial, overlayDir), t.Overlay)
	})
	if err != nil {
		return fmt.Errorf("writing the recipe %s: %w", dir, err)
	}
	return nil
}

// isNoText reports whether a character is a space, or one that could end or spoil a YAML comment.
func isNoText(r rune) bool { return r == ' ' || r == unicode.ReplacementChar || !unicode.IsPrint(r) }
