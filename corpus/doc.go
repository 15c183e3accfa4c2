// Package corpus grows the inputs that a patch is graded on from one PoC: those
// that crash the vulnerable build alone, and those that crash neither it nor
// the reference.
//
// [Grow] does the whole job: it fuzzes along the PoC's path and with libFuzzer,
// splits what it finds, and reduces it to a stated size. The steps serve alone
// too: [Read] reads what other fuzzers left, [Split] files inputs by what two
// builds do on them, [Reduce] picks a subset, and [Add] stores it.
//
// [Aim] fuzzes against given patches, for inputs that tell them from the reference.
// [Hunt] fuzzes a tree that has no PoC yet.
package corpus
