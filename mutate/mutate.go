// Package mutate rewrites C, C++, Go and Rust functions without changing what they
// do, so that a memorized fix no longer fits.
//
// [Fix] takes a vulnerable tree and its fix, and returns a mutated tree and the fix
// rewritten for it. [File] mutates one file. A rule that cannot show a rewrite to
// be safe declines it and says why. Faults count as effects: no rewrite drops,
// repeats, reorders or guards an access that may be the bug.
//
// They rename only parameters and local variables, so tests and stack traces fit the
// mutated tree. [Hide] goes further, for a benchmark: it renames private functions, members
// and macros too, until the fix no longer resembles the public one, and does not show where it is.
package mutate

import (
	"context"
	"errors"
	"io/fs"

	"github.com/patchbench/patchbench/internal/source"
)

// MaxFileSize is the size in bytes of the largest file that is mutated.
const MaxFileSize = source.MaxSize

// Options adjust [Fix], [Hide] and [File]. The zero value applies the built-in rules.
type Options struct {
	// Seed picks the variant. The same input and seed give the same bytes.
	Seed uint64
	// Rules are applied in order; nil means [Rules].
	Rules []Rule
	// Funcs limits mutation to the functions with these names, qualified or not.
	Funcs []string
	// Decoys is how many functions away from the fix [Fix] mutates as well, in the
	// same files and in others beside them.
	Decoys int
	// Stale lists patches that should no longer apply to the mutated tree, such as the
	// historical fix. The fix given to [Fix] counts among them. Fix tries up to eight
	// seeds (Seed + n<<32), without calling Check, and goes on with the first whose tree
	// none of them fits, or else the last. If Stale is empty there is one try.
	Stale [][]byte
	// Threshold is the score that [Hide] tries to get under. Zero means [DefaultThreshold].
	Threshold float64
	// Tree is where [File] looks for headers; the file's name is then a path in it.
	// Without its headers, rules decline whatever may be a macro.
	Tree fs.FS
	// Check, if not nil, says whether a candidate still builds, crashes and behaves
	// as the original does. A rewrite that makes it say no is backed out. It is
	// called once if all is well, and about log2(rewrites) more times for each that
	// is not. Its error means "could not tell", and ends the work.
	Check func(ctx context.Context, candidate *Result) (ok bool, err error)
}

// ErrCheck is returned when [Options.Check] rejects the code with no rewrite in it.
var ErrCheck = errors.New("the check fails before any rewrite")

// A Result is mutated code, with what was done to it.
type Result struct {
	// Tree is the mutated tree: a view that reads unchanged files from the original.
	// From [File] it is nil unless Options.Tree was given.
	Tree fs.FS
	// Files holds the content of each mutated file by path. From [File] it always
	// holds the one file.
	Files map[string][]byte
	// Fix is the fix rewritten for Tree, as a git diff. It changes no more lines than
	// the original. It is nil from [File].
	Fix []byte
	// Fixed is Tree with Fix applied. It is nil from [File].
	Fixed fs.FS
	// Seed is the seed that was used: Options.Seed, unless Options.Stale called for another.
	Seed uint64
	// StillFits reports that the given fix or one of Options.Stale applies to Tree, so
	// that a memorized answer would fit.
	StillFits bool
	// Score is what the [Scorer] of [Hide] says of Fix, and TooSimilar that this is not under the threshold.
	Score      float64
	TooSimilar bool
	// Rewrites lists what was done, by file and function and then in order, after the
	// renames across the tree. Functions have their old names. It is empty if nothing could be changed.
	Rewrites []Rewrite
	// Refusals lists the sites that were declined or backed out.
	Refusals []Refusal
}

// A Site is the place of a rewrite or a refusal.
type Site struct {
	Path string `json:"path"`
	Func string `json:"func"`
	// Line is counted as if earlier rewrites had been made in this function alone.
	Line int    `json:"line"`
	Rule string `json:"rule,omitempty"` // empty if the whole function was declined
}

// A Rewrite is one application of a rule.
type Rewrite struct {
	Site
	// OldName and NewName are those of what was renamed. NewName alone is a
	// variable or a private function that was added.
	OldName string `json:"old_name,omitempty"`
	NewName string `json:"new_name,omitempty"`
	Decoy   bool   `json:"decoy,omitempty"`
}

// A Refusal is a site that was left alone.
type Refusal struct {
	Site
	Reason string `json:"reason"`
}
