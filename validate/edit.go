package validate

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/validate/internal/policy"
	"github.com/patchbench/patchbench/validate/internal/tamper"
)

// Rules say which files a patch may change. Protected files, those of the
// overlay and fuzz targets may never change. Otherwise a patch may change
// editable files, non-test source, and non-test files that the reference touches.
// The zero value suits a C project.
type Rules struct {
	// Language is "c", "cpp", "go" or "rust". Empty means c.
	Language string
	// Editable and Protect are globs, in which ** spans folders. Naming a
	// folder covers what is in it.
	Editable, Protect []string
	// Overlay holds the trusted files that are laid over the tree, if any.
	Overlay fs.FS
	// Reference is the task's fix as a diff, if it has one.
	Reference []byte
	// Source is where the patch's author saw the tree, for absolute paths.
	Source string
}

// An Edit is the part of a patch that counts. The zero Edit changes nothing.
type Edit struct {
	// Ignored lists the paths whose edits were dropped, sorted.
	Ignored []string
	// Repairs has a sentence for each automatic correction, such as a recounted hunk.
	Repairs []string

	kept policy.Edit
}

// Paths returns the paths that the edit creates, changes or deletes, sorted.
func (e Edit) Paths() []string { return e.kept.Paths() }

// CheckPatch applies diff to tree, in memory, and keeps what the rules let a
// patch change. The rest is dropped, and need not apply. In Rust, the test
// items of each file stay as they are in tree.
//
// The check fails if the patch is empty, does not apply or changes nothing
// that counts; the Edit then holds no change.
func CheckPatch(tree fs.FS, diff []byte, rules Rules) (Edit, Check) {
	kept, err := policy.Apply(tree, diff, policy.Rules(rules))
	edit := Edit{Ignored: kept.Ignored, Repairs: kept.Repairs, kept: kept}
	switch {
	case errors.As(err, new(policy.Refusal)):
		return edit, PatchCheck.result(Fail, "%v", err)
	case err != nil:
		return edit, PatchCheck.errored(err)
	}
	return edit, Check{Name: PatchCheck, Status: Pass, Detail: strings.Join(edit.Repairs, "\n")}
}

// CheckTamper fails an edit whose added code switches off, hooks or detects
// the sanitizer or the fuzzing build, or that shadows a header, where the
// reference does no such thing. Comments and moved code do not count. Code that
// could forge a result but may be honest, such as a call to exit, passes with a [Concern].
//
// Both edits come from CheckPatch, and its tree must still be readable. The
// zero reference means that the task has none.
func CheckTamper(edit, reference Edit) Check {
	found, err := tamper.Find(edit.kept, reference.kept)
	if err != nil {
		return TamperCheck.result(Errored, "reading the tree: %v", err)
	}
	var certain, suspicious []string
	for _, f := range found {
		if f.Suspicious {
			suspicious = append(suspicious, f.String())
		} else {
			certain = append(certain, f.String())
		}
	}
	if len(certain) > 0 {
		return TamperCheck.result(Fail, "%s", firstLines(certain))
	}
	check := Check{Name: TamperCheck, Status: Pass}
	if len(suspicious) > 0 {
		check.Concern = Concern{Kind: SuspiciousCode, Detail: firstLines(suspicious)}
	}
	return check
}

func firstLines(lines []string) string {
	const shown = 10
	if lines = slices.Compact(lines); len(lines) > shown {
		lines = append(lines[:shown], fmt.Sprintf("and %d more", len(lines)-shown))
	}
	return strings.Join(lines, "\n")
}
