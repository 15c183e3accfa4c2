// Package harness builds a target in a sandbox and runs inputs and tests on it.
//
// A [Recipe] says how. [NewBuilder] checks the toolchain once; each
// [Builder.Build] then gives a [Target] in a box of its own, which replays
// inputs on all cores, and runs the project's tests.
//
// There are three sandboxes: [Local] (Linux namespaces), package docker, and
// [None], which confines nothing.
package harness
