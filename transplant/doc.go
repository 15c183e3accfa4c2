// Package transplant applies changes to source trees, and carries them to other versions.
//
// [Apply] takes a patch as it arrives from a person, a mail or a language
// model. It mends harmless damage and reports each repair, applies all of the
// patch or none, and never guesses between two places. [Diff] makes a patch
// from two trees. Trees are [io/fs.FS] values, and only [Applied.Write] writes.
//
// [Carry] applies a patch to code that has since been reformatted, renamed or
// moved, by turning it into search-and-replace blocks. [Replace] takes such
// blocks directly. Neither needs git or a sandbox.
//
// [Repo.Newest] searches a git history for the newest commit to which a fixed
// bug can be brought back, with a [Probe] of the caller's to build and run it.
package transplant
