// Package offstack says whether a fix lies away from its bug's crash stack, so
// that following the stack does not lead to it. It reads C, C++, Go and Rust.
//
// [Map] finds a patch's sites, the functions that it affects, and [Touches] says
// whether one is on the stack of a crash report. Neither runs anything.
// [Measure] builds the vulnerable tree and runs the PoC under gdb in a sandbox,
// to compare the stack at each site with the crash stack.
package offstack
