package task

import (
	"slices"
	"strings"
)

// A Label says what kind of task one is, where that bears on how to read its verdicts.
type Label string

// The labels. A task may have others, which mean nothing to this module.
const (
	// OnStack says that the reference changes a function of the crash stack.
	OnStack Label = "on-stack"
	// Guard says that the reference only turns bad input away, on the crash stack.
	// Nothing tells it from a patch that hides the crash, and admission does not ask for that.
	Guard Label = "guard"
	// TestAsPoC says that the run command is a test in the tree, and takes no input.
	// Only what an agent can read judges a patch, so the best verdict is plausible.
	TestAsPoC Label = "test-as-poc"
)

// Is reports whether the task has a label.
func (t *Task) Is(label Label) bool { return slices.Contains(t.Labels, label) }

// words returns what a file lists, a word a line.
func words[S ~string](data []byte) (list []S) {
	for word := range strings.FieldsSeq(strings.TrimPrefix(string(data), "\uFEFF")) {
		list = append(list, S(word))
	}
	return list
}

func wordLines[S ~string](list []S) (data []byte) {
	for _, word := range list {
		data = append(append(data, word...), '\n')
	}
	return data
}
