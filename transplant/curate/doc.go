// Package curate cuts a historical fix down to the source hunks that matter.
//
// [Split] gives each hunk of a fix a [Role], and runs nothing. [Fix.Minimize]
// then delta-debugs the source hunks with probes of the caller's.
// [Fix.Withdraw] takes the fix's tests and notes out of a later tree, and
// [Fix.Sheet] lists what was decided, for a person to review.
//
// Every tree here is the fixed one with some hunks undone. An unrelated hunk is
// never undone, so it is in the vulnerable tree and not in the reference.
package curate
