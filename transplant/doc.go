// Package transplant applies changes to source trees.
//
// [Apply] takes a patch as it arrives from a person, a mail or a language
// model. It mends harmless damage and reports each repair, applies all of the
// patch or none, and never guesses between two places. [Diff] makes a patch
// from two trees. Trees are [io/fs.FS] values, and only [Applied.Write] writes.
package transplant
