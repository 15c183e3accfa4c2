// Package mine finds fixed bugs in a history, each with an input that shows it, and has tasks made of them.
//
// [Find] takes inputs from what each commit adds to its tests, as [Inputs] does for one. It also fuzzes
// old versions, and bisects for the commit at which each crash ends. [Run] then has a task made of
// each bug, and writes the set's data sheet. Building, fuzzing and making are functions of the caller's.
package mine
