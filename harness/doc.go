// Package harness builds a target in a sandbox and runs inputs and tests on it.
//
// A [Recipe] says how. [NewBuilder] checks the toolchain once; each
// [Builder.Build] then gives a [Target] in a box of its own, which replays
// inputs on all cores, and runs the project's tests.
//
// There are three sandboxes: [Local] (Linux namespaces), package docker, and
// [None], which confines nothing.
//
// Importing this package links a C constructor that can take over the process.
// [Local] and [None] supervise each command by starting the calling program again
// with the variable PATCHBENCH_SUPERVISOR set. The constructor then runs the
// command and exits, before the Go runtime, any init function or main has run.
// Without that variable, or in a set-user-ID program, it does nothing.
package harness
